"""Thinning single cells, beside the loops that a user would write, on one core.

    bench/peers/run cells FILE.h5ad --label cell_type [--earlier PROGRAM]

Each contestant thins, normalises, keeps 2,000 genes, takes 10 components and clusters them.
latentsweep's time is that of the whole command, and the peers' leaves out importing and reading.
Each keeps the better of two rounds.
"""

import argparse
import csv
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scanpy
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import PCA
from sklearn.metrics.cluster import contingency_matrix
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

DEPTHS = (1, 0.5, 0.25, 0.1, 0.05)
GENES, COMPONENTS = 2000, 10

Loop = Callable[[Any, int, int], Any]  # from counts, a number of clusters and a seed to clusters


def thinned(counts: Any, depth: float, seed: int) -> Any:
    kept = counts.copy()
    if depth < 1:
        drawn = np.random.default_rng(seed).binomial(counts.data.astype(np.int64), depth)
        kept.data = drawn.astype(np.float32)
        kept.eliminate_zeros()
    return kept


def prepared(x: Any) -> Any:
    totals = np.asarray(x.sum(axis=1)).ravel()
    x.data = np.log1p(x.data * np.repeat(1e4 / np.maximum(totals, 1), np.diff(x.indptr)))
    means, squares = (
        np.bincount(x.indices, values, x.shape[1]) / x.shape[0] for values in (x.data, x.data**2)
    )
    return x[:, np.sort(np.argsort(means**2 - squares)[:GENES])]


def scipy_loop(x: Any, clusters: int, seed: int) -> Any:
    scores = PCA(COMPONENTS, svd_solver="arpack", random_state=seed).fit_transform(prepared(x))
    mixture = GaussianMixture(clusters, covariance_type="tied", n_init=10, random_state=seed)
    return mixture.fit_predict(scores)


def scanpy_loop(x: Any, clusters: int, seed: int) -> Any:
    """With its own choice of genes, and Leiden's resolution bisected for the number of clusters."""
    cells = scanpy.AnnData(x)
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    scanpy.pp.highly_variable_genes(cells, n_top_genes=GENES, subset=True)
    scanpy.pp.pca(cells, COMPONENTS, random_state=seed)
    scanpy.pp.neighbors(cells, 15, random_state=seed)
    low, high = 0.005, 2.0
    for _ in range(8):
        middle = (low * high) ** 0.5
        scanpy.tl.leiden(cells, middle, flavor="igraph", n_iterations=2, random_state=seed)
        if (found := cells.obs["leiden"].nunique()) == clusters:
            break
        low, high = (middle, high) if found < clusters else (low, middle)
    return cells.obs["leiden"]


def run_peer(loop: Loop, counts: Any, labels: Any, trials: int) -> tuple[float, list[float]]:
    clusters = len(set(labels))
    loop(thinned(counts, 0.5, 0), clusters, 0)  # compiles what it compiles
    errors = np.zeros((len(DEPTHS), trials))
    start = time.perf_counter()
    for level, seed in np.ndindex(errors.shape):
        found = loop(thinned(counts, DEPTHS[level], seed), clusters, seed)
        table = contingency_matrix(labels, found)
        right = table[linear_sum_assignment(table, maximize=True)].sum()
        errors[level, seed] = 1 - right / len(labels)
    return (time.perf_counter() - start) / errors.size, list(errors.mean(axis=1))


def run_program(words: list[Any], column: str) -> tuple[float, list[float]]:
    with tempfile.TemporaryDirectory() as out:
        command = [*map(str, words), "--device", "cpu", "--threads", "1", "--quiet", "--out", out]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        levels = list(csv.DictReader(Path(out, "noise/summary.csv").read_text().splitlines()))
    trials = sum(int(level["trials"]) for level in levels)
    return seconds / trials, [float(level[f"{column}_mean"]) for level in levels]


def show(name: str, result: tuple[float, list[float]]) -> None:
    seconds, errors = result
    print(f"| {name} | {seconds:.3g} |", " / ".join(f"{e:.3f}" for e in errors), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--label", required=True)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument(
        "--program", default=Path(__file__).parents[2] / "build/release/latentsweep"
    )
    parser.add_argument("--earlier", help="a build that fits the GPLVM to the whole dense table")
    given = parser.parse_args()
    cells = scanpy.read_h5ad(given.file)
    counts, labels = cells.X.tocsr().astype(np.float32), cells.obs[given.label].to_numpy()
    ours = [given.program, "noise", given.file, "--label", given.label]
    quick = [*ours, "--embedding", "pca", "--trials", given.trials, "--clustering"]

    print(f"| Contestant | Seconds a trial | Error at depth {' / '.join(map(str, DEPTHS))} |")
    print("|---|---|---|")
    contestants = {
        "latentsweep, tied mixture": partial(run_program, [*quick, "tied"], "p_false"),
        "SciPy and scikit-learn": partial(run_peer, scipy_loop, counts, labels, given.trials),
        "latentsweep, Leiden": partial(run_program, [*quick, "leiden"], "p_false"),
        "scanpy, Leiden": partial(run_peer, scanpy_loop, counts, labels, given.trials),
    }
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        rounds = [{name: run() for name, run in contestants.items()} for _ in range(2)]
    for name in contestants:
        show(name, min(results[name] for results in rounds))
    one_fit = ["--trials", 1, "--clustering", "full"]
    show("latentsweep, GPLVM", run_program([*ours, "--depths", 1, *one_fit], "p_false"))
    if given.earlier:
        with tempfile.TemporaryDirectory() as folder:
            np.save(table := Path(folder, "cells.npy"), prepared(counts).toarray())
            (classes := Path(folder, "labels.csv")).write_text("\n".join(["label", *labels]))
            words = [given.earlier, "noise", table, "--labels", classes, "--sigmas", 0, *one_fit]
            show("The earlier build, GPLVM", run_program(words, "p_false"))


if __name__ == "__main__":
    main()
