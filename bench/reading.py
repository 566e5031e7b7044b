"""Times `inspect` on tables of 200 MB, on one core. Usage: reading.py PROGRAM"""

import os
import random
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from timing import timed

FILE_BYTES = 200_000_000
RUNS = 5


@dataclass(frozen=True)
class Form:
    name: str
    columns: int
    cell: Callable[[random.Random], str]
    separator: str = ","


def six_decimals(draw: random.Random) -> str:
    return f"{draw.gauss():.6f}"


FORMS = [
    Form("Six decimals", 100, six_decimals),
    Form("17 digits", 100, lambda draw: repr(draw.gauss())),
    Form("Decimal commas", 100, lambda draw: six_decimals(draw).replace(".", ","), ";"),
    Form("Quoted", 100, lambda draw: f'"{six_decimals(draw)}"'),
    Form("Sparse counts", 2000, lambda draw: str(int(draw.expovariate(2)))),
    Form("Three columns", 3, six_decimals),
    Form("20,000 columns", 20_000, six_decimals),
]


def write(form: Form, file: Path) -> int:
    """Repeats a block of rows, and returns the number of cells."""
    draw = random.Random(1)
    rows = 1_000_000 // form.columns
    block = "".join(
        form.separator.join(form.cell(draw) for _ in range(form.columns)) + "\n"
        for _ in range(rows)
    )
    blocks = -(-FILE_BYTES // len(block))
    with file.open("w") as stream:
        stream.write(form.separator.join(f"g{j}" for j in range(form.columns)) + "\n")
        for _ in range(blocks):
            stream.write(block)
    return blocks * rows * form.columns


def measure(program: str, form: Form, file: Path) -> str:
    matrix = 8 * write(form, file) / 1e6
    runs = sorted(timed([program, "inspect", str(file)]) for _ in range(RUNS))
    speed = file.stat().st_size / 1e6 / runs[RUNS // 2][0]
    peak = max(memory for _, memory in runs)
    return f"| {form.name} | {speed:.0f} | {matrix:.0f} MB | {peak / matrix:.2f} |"


if __name__ == "__main__":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print("| Table | MB/s | Matrix | Peak memory / matrix |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        for table in FORMS:
            print(measure(sys.argv[1], table, Path(temporary) / "table.csv"), flush=True)
