"""How well the width study recovers the sources of the segment benchmark, given as a user's files.

    python bench/recovery.py build/release/latentsweep [CASE,...] [FIRST_SEED:COUNT] [OPTION ...]

The options go to `latentsweep width`. It needs NumPy and SciPy, and prints the figures in
docs/performance.md.
"""

import csv
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.stats import ortho_group

Floats = NDArray[np.float64]

ROWS = 500  # of a segment


@dataclass(frozen=True)
class Case:
    sources: int = 5
    segments: int = 40
    matrices: int = 2
    ice_beem: bool = False  # Gaussian sources, rotations, and a bend before the first of those


CASES = {
    "5-sources": Case(),
    "10-sources": Case(sources=10),
    "3-layers": Case(matrices=3),
    "20-sources": Case(sources=20, segments=100),
    "ice-beem-2": Case(segments=20, matrices=1, ice_beem=True),
    "ice-beem-4": Case(segments=20, matrices=3, ice_beem=True),
}


def draw(case: Case, seed: int) -> tuple[Floats, Floats]:
    """The observations and their sources, segment after segment."""
    random = np.random.default_rng(seed)
    size = case.sources
    shape = (case.segments, ROWS, size)
    unit = random.normal(size=shape) if case.ice_beem else random.laplace(size=shape) / np.sqrt(2)
    x = sources = (unit * random.uniform(0.01, 3, (case.segments, 1, size))).reshape(-1, size)
    for layer in range(case.matrices):
        if layer > 0 or case.ice_beem:
            x = np.maximum(x, 0.2 * x)
        left, right = ortho_group.rvs(size, 2, random_state=random)
        stretch = 1 if case.ice_beem else 10 ** random.uniform(-0.5, 0.5, size)
        x = x @ (left * stretch) @ right
    return x, sources


def pearson_mcc(components: Floats, sources: Floats) -> float:
    size = sources.shape[1]
    strength = np.abs(np.corrcoef(components.T, sources.T)[:size, size:])
    return float(strength[linear_sum_assignment(strength, maximize=True)].mean())


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def run_trial(program: str, case: Case, seed: int, options: list[str]) -> dict[str, float]:
    x, sources = draw(case, seed)
    segment = np.arange(len(x))[:, None] // ROWS
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, table in (("x", x), ("u", segment), ("s", sources)):
            header = ",".join(f"{name}{j}" for j in range(table.shape[1]))
            np.savetxt(folder / f"{name}.csv", table, "%.8g", ",", header=header, comments="")
        command = [program, "width", "x.csv", "--aux-file", "u.csv", "--sources", "s.csv"]
        command += ["--latents", str(case.sources), "--widths", "64", "--trials", "1"]
        command += ["--device", "cpu", "--threads", "1", "--quiet", "--out", "out", *options]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        trial = rows_of(folder / "out/width/trials.csv")[0]
        embedding = rows_of(folder / "out/width/embedding.csv")
    names = [f"latent_{j + 1}" for j in range(case.sources)]
    components = np.array([[float(row[name]) for name in names] for row in embedding])
    middle = np.arange(len(x)) % ROWS // (ROWS // 5) == 2  # held out by the default split
    scores = ("mcc", "mcc_abs", "fastica_mcc", "fastica_mcc_abs", "seconds")
    return {name: float(trial[name]) for name in scores} | {
        "pearson": pearson_mcc(components[middle], sources[middle])
    }


def main(program: str, names: str = ",".join(CASES), seeds: str = "1:20", *options: str) -> None:
    first, count = map(int, seeds.split(":"))
    print("| Case | Mean `mcc` | Median | Lowest | `mcc_abs` | Pearson | FastICA | CPU s |")
    print("|---|---|---|---|---|---|---|---|")
    for name in names.split(","):
        trials = [
            run_trial(str(Path(program).resolve()), CASES[name], seed, list(options))
            for seed in range(first, first + count)
        ]
        mcc = [trial["mcc"] for trial in trials]
        mean = {score: np.mean([trial[score] for trial in trials]) for score in trials[0]}
        print(
            f"| {name} | {mean['mcc']:.3f} | {np.median(mcc):.3f} | {min(mcc):.2f} "
            f"| {mean['mcc_abs']:.3f} | {mean['pearson']:.3f} "
            f"| {mean['fastica_mcc']:.2f} / {mean['fastica_mcc_abs']:.2f} "
            f"| {mean['seconds']:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
