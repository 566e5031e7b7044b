"""Gathers the sweeps' trials into two small tables, from which the intervals and figures come."""

import argparse
import csv
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "bench/results/papers"
# For each kind of study, what says where a trial stands, and the scores that are kept.
AXES = {"width": ["width", "samples", "steps", "negatives"], "noise": ["sigma"]}
SCORES = {
    "width": [
        *("train_loss", "test_loss", "mi", "mcc", "fastica_mi", "log_bound"),
        *("svm_error", "logistic_error", "knn_error"),
        *("raw_svm_error", "raw_logistic_error", "raw_knn_error", "majority_error"),
    ],
    "noise": [
        *("p_false", "p_false_tied", "p_false_diagonal", "p_false_spherical", "p_false_kmeans"),
        *("pca_p_false", "nn_errors_2d", "active_dims", "elbo"),
    ],
}


def read_rows(file: Path) -> list[dict[str, str]]:
    with file.open(newline="") as stream:
        return list(csv.DictReader(stream))


def write_rows(file: Path, rows: Iterable[Mapping[str, object]]) -> None:
    cells = [{k: f"{v:.6g}" if isinstance(v, float) else v for k, v in row.items()} for row in rows]
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(cells[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(cells)


@dataclass(frozen=True)
class Trials:
    rows: list[dict[str, str]]

    @staticmethod
    def load(kind: str) -> "Trials":
        return Trials(read_rows(RESULTS / f"{kind}.csv"))

    def where(self, **wanted: object) -> "Trials":
        rows = [r for r in self.rows if all(r[k] == str(v) for k, v in wanted.items())]
        if not rows:
            raise LookupError(f"no trial has {wanted}")
        return Trials(rows)

    def levels(self, axis: str) -> list[str]:
        return sorted({row[axis] for row in self.rows}, key=float)

    def scores(self, score: str) -> Values:
        """One grid point's scores, indexed by trial, so that two grid points pair by position."""
        rows = sorted(self.rows, key=lambda row: int(row["trial"]))
        if [int(row["trial"]) for row in rows] != list(range(len(rows))):
            raise LookupError(f"trials are missing or repeated in {rows[0]['study']}")
        return np.array([float(row[score]) for row in rows])

    def curve(self, axis: str, score: str) -> dict[float, Values]:
        return {float(x): self.where(**{axis: x}).scores(score) for x in self.levels(axis)}


def gather(sweeps: Path, kind: str) -> list[dict[str, object]]:
    """Studies that share trials give one row for each, named after the sweep's folder."""
    rows: dict[tuple[object, ...], dict[str, object]] = {}
    for spec in sorted(sweeps.glob("*/spec.toml")):
        for study in tomllib.loads(spec.read_text()).get(kind, []):
            for trial in read_rows(spec.parent / study["name"] / "trials.csv"):
                row: dict[str, object] = {"study": study.get("generate", spec.parent.name)}
                if kind == "width":
                    row["split"] = study.get("split", "")
                for axis in AXES[kind]:
                    row[axis] = trial[axis] if axis in trial else only(study[axis])
                row["trial"] = trial["trial"]
                place = tuple(row.values())
                row["status"] = trial["status"]
                for score in SCORES[kind]:
                    row[score] = float(trial[score]) if trial.get(score) else ""
                rows[place] = row
    return list(rows.values())


def only(value: object) -> object:
    return value[0] if isinstance(value, list) else value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", type=Path, help="the folder that holds the sweeps' folders")
    sweeps = parser.parse_args().sweeps
    for kind in AXES:
        rows = gather(sweeps, kind)
        if not rows:
            parser.error(f"{sweeps} holds no {kind} sweep. Run bench/papers/run.")
        write_rows(RESULTS / f"{kind}.csv", rows)


if __name__ == "__main__":
    main()
