"""Times a sweep of 100,000 tiny trials, and its resumption. Usage: many_trials.py PROGRAM"""

import csv
import random
import sys
import tempfile
from pathlib import Path

from timing import timed

TRIALS = 100_000
STUDIES = {
    "width": "--label k --frames 2 --depth 1 --steps 2 --batch 4 --widths 2",
    "noise": "--label k --latents 1 --inducing 2 --iterations 1 --sigmas 0.1",
}
ROWS = {"width": 40, "noise": 8}


def measure(program: str, study: str, folder: Path) -> str:
    draw = random.Random(1)
    rows = [f"{i % 2},{draw.gauss()},{draw.gauss()}\n" for i in range(ROWS[study])]
    data = folder / "data.csv"
    data.write_text("k,a,b\n" + "".join(rows))
    command = [program, study, str(data), *STUDIES[study].split(), "--trials", str(TRIALS)]
    command += ["--device", "cpu", "--threads", "1", "--out", str(folder / "out")]
    seconds, memory = timed(command)
    with (folder / "out" / study / "trials.csv").open() as table:
        in_trials = sum(float(row["seconds"]) for row in csv.DictReader(table))
    resuming, resumed_memory = timed(command)
    return (
        f"{study}: {seconds:.1f} s, of which {1e3 * (seconds - in_trials) / TRIALS:.3f} ms a trial "
        f"outside the trials; resumed in {resuming:.1f} s; {max(memory, resumed_memory):.0f} MB"
    )


if __name__ == "__main__":
    for name in STUDIES:
        with tempfile.TemporaryDirectory() as temporary:
            print(measure(sys.argv[1], name, Path(temporary)), flush=True)
