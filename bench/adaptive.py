"""What --adaptive saves and loses against whole sweeps, as in docs/performance.md.

    python bench/adaptive.py PROGRAM FOLDER width --generate tcl
    python bench/adaptive.py PROGRAM FOLDER noise FILE --label COLUMN [OPTION ...]

The folder keeps every trial, so an adaptive sweep replays those of the whole one, and a run that
is cut short goes on.
"""

import csv
import json
import resource
import subprocess
import sys
from math import nan
from pathlib import Path
from statistics import fmean
from typing import Any

SEEDS = range(1, 11)
WIDTHS = (4, 8, 16, 32, 64, 128, 256, 512)
REFERENCE_SEED, REFERENCE_TRIALS, REFERENCE_LEVELS = 1000, 50, 7


class Sweep:
    """One run of the program, with its answer, summary and CPU time."""

    def __init__(self, words: list[str], folder: Path, seed: int, *more: object) -> None:
        out = folder / str(seed)
        command = [*words, *map(str, more), "--seed", str(seed), "--out", str(out), "--quiet"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        subprocess.run([*command, "--device", "cpu"], check=True, capture_output=True)
        self.seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        self.answer: dict[str, Any] = json.loads((out / words[1] / "answer.json").read_text())
        self.rows = list(csv.DictReader((out / words[1] / "summary.csv").read_text().splitlines()))

    def fits(self) -> int:
        return sum(int(row["trials"]) for row in self.rows)


def trial_seconds(words: list[str], folder: Path, seed: int) -> dict[str, float]:
    """Of one trial at each width. Each is run alone, since a replay takes no time."""
    file = folder / f"{seed}.json"
    known: dict[str, float] = json.loads(file.read_text()) if file.exists() else {}
    for width in (0, *WIDTHS) if "segments" in words else WIDTHS:
        if str(width) not in known:
            sweep = Sweep(words, folder, seed, "--widths", width, "--threads", 1)
            known[str(width)] = sweep.seconds / sweep.fits()
            file.write_text(json.dumps(known))
    return known


def compare_widths(words: list[str], folder: Path) -> None:
    score = "mcc_mean" if "segments" in words else "mi_mean"
    results = []
    for seed in SEEDS:
        seconds = trial_seconds(words, folder, seed)
        whole, adaptive = Sweep(words, folder, seed), Sweep(words, folder, seed, "--adaptive")
        scores = {
            row["width"]: float(row[score])
            for row in whole.rows + adaptive.rows
            if row["width"] not in seconds or row in whole.rows
        }
        widths = [str(sweep.answer["width"]) for sweep in (whole, adaptive)]
        # What the adaptive sweep ran itself, beyond the grid, is in its own time.
        times = [
            extra + sum(int(row["trials"]) * seconds.get(row["width"], 0) for row in sweep.rows)
            for sweep, extra in ((whole, 0), (adaptive, adaptive.seconds))
        ]
        results.append([*times, *map(scores.__getitem__, widths)])
        print(f"seed {seed}: widths {widths}, {times[1] / times[0]:.1%} of the time", flush=True)
    whole_time, time, whole_score, own_score = map(fmean, zip(*results, strict=True))
    print(f"{time / whole_time:.1%} of the CPU time; {score} {own_score:.3f} for {whole_score:.3f}")


def compare_budgets(words: list[str], folder: Path) -> None:
    wholes = [Sweep(words, folder, seed) for seed in SEEDS]
    axis = "depth" if "depth" in wholes[0].rows[0] else "sigma"
    # A fine grid over all the budgets that were found, beside the level without noise.
    found = [sweep.answer["budget"] for sweep in wholes]
    low, high = 0.8 * min(found), 1.2 * max(found)
    steps = range(REFERENCE_LEVELS)
    levels = [
        wholes[0].rows[0][axis],
        *(f"{low + (high - low) * k / steps[-1]:.3g}" for k in steps),
    ]
    fine = [f"--{axis}s", ",".join(levels), "--trials", REFERENCE_TRIALS]
    reference = Sweep(words, folder, REFERENCE_SEED, *fine).answer
    truth = reference["budget"]
    print(f"The reference is {truth:.4g}, by {reference['method']}.")
    adaptives = [Sweep(words, folder, seed, "--adaptive") for seed in SEEDS]
    for name, sweeps in (("Default", wholes), ("Adaptive", adaptives)):
        answers = [sweep.answer for sweep in sweeps]
        error = fmean((answer["budget"] - truth) ** 2 for answer in answers) ** 0.5
        # An end that is absent counts as a miss.
        covered = sum(
            (a["budget_low"] or nan) <= truth <= (a["budget_high"] or nan) for a in answers
        )
        print(
            f"{name}: {fmean(sweep.fits() for sweep in sweeps):.1f} fits, a root mean square error "
            f"of {error:.2g}, and an interval that covers it in {covered} of {len(SEEDS)} seeds."
        )


def main() -> None:
    program, folder, *words = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    compare = compare_widths if words[0] == "width" else compare_budgets
    compare([program, *words], Path(folder))


if __name__ == "__main__":
    main()
