"""Time and memory of a sweep over depths, as the cells grow in number. Needs NumPy and h5py.

    python bench/many_cells.py build/release/latentsweep [CELLS ...]

The cells are generated: eight types, 20,000 genes, and counts in 1,000 of them in each cell.
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from timing import timed

GENES, STORED, TYPES = 20_000, 1000, 8
RUNS = {
    "the default sweep with --embedding pca": ["--embedding", "pca"],
    "one trial with the GPLVM": ["--depths", "0.5", "--trials", "1"],
}


def write_cells(path: Path, cells: int) -> None:
    rng = np.random.default_rng(1)
    markers = rng.random((TYPES, GENES)) < 0.03
    rates = np.exp(rng.normal(-4.3, 1.8, GENES) + 1.5 * markers).astype(np.float32)
    types = rng.integers(TYPES, size=cells)
    places = np.empty((cells, STORED), np.int32)
    counts = np.empty((cells, STORED), np.float32)
    for rows in np.array_split(np.arange(cells), max(1, cells // 500)):
        own = rates[types[rows]]
        # The genes whose first molecule comes soonest.
        waits = rng.standard_exponential(own.shape, np.float32) / own
        places[rows] = np.sort(np.argpartition(waits, STORED)[:, :STORED])
        counts[rows] = 1 + rng.poisson(np.take_along_axis(own, places[rows], 1))
    with h5py.File(path, "w") as file:
        file["X/data"], file["X/indices"] = counts.ravel(), places.ravel()
        file["X/indptr"] = STORED * np.arange(cells + 1)
        file["X"].attrs.update({"encoding-type": "csr_matrix", "shape": (cells, GENES)})
        file["obs/type"] = types
        for frame, size in (("obs", cells), ("var", GENES)):
            file[f"{frame}/name"] = [f"{frame}{k}" for k in range(size)]
            file[frame].attrs["_index"] = "name"
        file["obs"].attrs["column-order"] = ["type"]


def main() -> None:
    program, *sizes = sys.argv[1:]
    for cells in map(int, sizes or ["10000", "100000"]):
        with tempfile.TemporaryDirectory() as folder:
            # In another process, since a child's peak memory starts at its parent's.
            path = Path(folder, "cells.h5ad")
            writer = multiprocessing.Process(target=write_cells, args=(path, cells))
            writer.start()
            writer.join()
            for number, (name, options) in enumerate(RUNS.items()):
                where = ["--device", "cpu", "--threads", "1", "--out", f"{folder}/{number}"]
                seconds, peak = timed(
                    [program, "noise", str(path), "--label", "type", *options, *where]
                )
                print(f"{cells} cells, {name}: {seconds:.1f} s, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
