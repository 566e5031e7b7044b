"""The threads and dynamic shared memory of each kernel, as the emulator sees it launched."""

import os
import random
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ptxas import short_name

WIDTHS = (4, 8, 16, 32, 64, 128)
TENSOR_WIDTHS = (32, 64, 128)
ROWS, COLUMNS, LATENTS, INDUCING = 437, 48, 10, 50
# The emulated card has few multiprocessors: one trial leaves some idle, and four fill it.
TRIALS = (1, 4)


@dataclass(frozen=True, order=True)
class Launch:
    kernel: str
    threads: int
    shared_bytes: int


def write_table(file: Path) -> None:
    draw = random.Random(1).gauss
    rows = ([f"{draw(0, 1):.3f}" for _ in range(COLUMNS)] for _ in range(ROWS))
    header = [f"x{column}" for column in range(COLUMNS)]
    file.write_text("".join(",".join(row) + "\n" for row in (header, *rows)))


def record_launches(emulated_build: Path) -> dict[Launch, list[str]]:
    """Runs one step of each benchmark shape, and returns the cases that make each launch."""
    symbols = subprocess.check_output(
        ["nm", "--demangle", "--defined-only", emulated_build / "liblatentsweep_cuda.so"], text=True
    )
    names = {int(line[:16], 16): line[19:] for line in symbols.splitlines()}
    launches: dict[Launch, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        table, log = Path(folder, "table.csv"), Path(folder, "launches")
        write_table(table)
        brief = "--generate tcl --samples 300 --steps 1 --probe-points 1"
        # Generated data is scored on 10,000 rows, which emulated tensor cores take minutes for.
        tensor = f"{table.name} --frames 5 --latents 2 --recipe paper --steps 1 --batch 33"
        tensor += " --precision tf32 --probe-points 0"
        sweeps = [
            (str(width), f"width {brief} --widths {width}", trials)
            for width in WIDTHS
            for trials in TRIALS
        ]
        noise = f"noise {table.name} --latents {LATENTS} --inducing {INDUCING} --iterations 1"
        sweeps += [
            (f"{width} in TF32", f"width {tensor} --widths {width}", trials)
            for width in TENSOR_WIDTHS
            for trials in TRIALS
        ]
        noise += " --sigmas 0 --clusters 2"
        sweeps += [("ELBO", noise, 1), ("split ELBO", f"{noise} --precision split", 1)]
        for case, arguments, trials in sweeps:
            log.unlink(missing_ok=True)
            command = [str(emulated_build.resolve() / "latentsweep"), *arguments.split()]
            run = subprocess.run(
                [*command, "--trials", str(trials), "--device", "cuda", "--quiet"],
                cwd=folder,
                env={
                    **os.environ,
                    "LATENTSWEEP_EMULATOR_LAUNCHES": str(log),
                    "LATENTSWEEP_SMALL_ALGEBRA": str(int("split" in arguments)),
                },
                capture_output=True,
                text=True,
            )
            if run.returncode != 0 or not log.exists():
                raise SystemExit(f"error: the emulator did not run {arguments}:\n{run.stderr}")
            for line in set(log.read_text().splitlines()):
                offset, threads, shared_bytes = map(int, line.split())
                launch = Launch(short_name(names[offset]), threads, shared_bytes)
                if case not in launches.setdefault(launch, []):
                    launches[launch].append(case)
    return launches
