"""Runs both studies through an installed package and its command, with none of the extras."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np

import latentsweep as ls


def command(*arguments):
    ending = subprocess.run(["latentsweep", *arguments], capture_output=True, text=True)
    assert ending.returncode == 0, ending.stderr
    return ending.stdout + ending.stderr


package = Path(ls.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
assert not any(map(importlib.util.find_spec, ["sklearn", "scipy", "matplotlib", "dask"]))
assert ls.__version__ in command("--version")

random = np.random.default_rng(1)
classes = np.arange(300) // 100
x = random.normal(size=(300, 4)) * (1 + classes[:, None])
y = x[::5] + 10 * classes[::5, None]
results = {
    "width": ls.width_sweep(x, frames=3, latents=2, widths=[4, 8], steps=20, trials=1, out="width"),
    "noise": ls.noise_sweep(
        y, labels=classes[::5], sigmas=[0, 0.5], latents=2, inducing=8, trials=1, out="noise"
    ),
}
for folder, result in results.items():
    assert len(result.trials) == 2 and result.trials["status"].ne("failed").all(), result.trials
    said = command("run", folder)
    assert "Ran 0 of 0 trials" in said and "another build" not in said, said

np.savetxt("table.csv", x, delimiter=",", header="a,b,c,d", comments="")
for file, noise in {"table.csv": ["--sigmas", "0"], "cells.h5ad": ["--label", "kind"]}.items():
    for study, *options in (
        ["width", "--frames", "3", "--widths", "4", "--steps", "20"],
        ["noise", "--inducing", "8", *noise],
    ):
        out = f"{study} of {file}"
        command(study, file, *options, "--latents", "2", "--trials", "1", "--out", out)
        assert ls.load(out).status.done > 0 and Path(out, "report.html").exists()
assert ls.noise_sweep("cells.h5ad", label="kind", embedding="pca", trials=1).status.done > 0

# A GPU or not, the plug-in that was built must be the one that is tried.
if (package / "liblatentsweep_cuda.so").exists():
    arguments = ["latentsweep", "run", "width", "--device", "cuda", "--recompute"]
    ending = subprocess.run(arguments, capture_output=True, text=True)
    assert ending.returncode == 0 or "NVIDIA driver" in ending.stderr, ending.stderr
    try:
        ls.width_sweep(x, frames=3, latents=2, widths=[4], steps=1, trials=1, device="cuda")
    except Exception as error:
        assert "NVIDIA driver" in str(error), error
print(f"Both studies ran from {package}")
