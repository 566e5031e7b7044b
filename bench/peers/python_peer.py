"""latentsweep's own kernels as Python calls them, with NumPy's arrays in and out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from problems import JITTER, PARAMETERS, Array, Gplvm, Runner, Training, Tree

import latentsweep as ls

VERSION = ls.__version__


def evaluator(problem: Gplvm, psi: bool) -> Runner:
    arguments = {name: x[0] for name, x in zip(PARAMETERS, problem.parameters, strict=True)}
    arguments |= {"y": problem.y[0], "jitter": JITTER}

    def run() -> dict[str, Any]:
        return ls.kernels.gplvm_elbo(**arguments, psi=psi)

    keys = ["elbo", *(f"grad_{name}" for name in PARAMETERS)]
    return Runner(run, lambda: [run()[key] for key in keys])


def loss(problem: Training, joined: bool) -> Runner:
    """The loss and gradient of each step's batch, or of all those rows in one call."""

    def network(layers: Tree, *place: int) -> Tree:
        return [{"w": w[place].T.copy(), "b": b[place][0]} for w, b in layers]

    h = network(problem.h, 0)
    phi = [network(problem.phi, 0, i) for i in range(problem.phi[0][0].shape[1])]
    steps = [np.hstack(problem.index[0])] if joined else problem.index[0]
    batches = [(problem.x[0, i], problem.u[0, i], problem.u[0, j]) for i, j in steps]

    def run() -> dict[str, Any]:
        for batch in batches:
            value = ls.kernels.contrastive_loss(*batch, h=h, phi=phi)
        return value

    def result() -> list[Array]:
        value = run()
        layers = [[layer] for layer in value["grad_h"]] + [*zip(*value["grad_phi"], strict=True)]
        slopes = [np.stack([one[key].T for one in layer]) for layer in layers for key in "wb"]
        return [value["loss"], *slopes]

    return Runner(run, result)


def forms(kernel: str, device: str, precision: str) -> dict[str, Callable[[Any], Runner]]:
    if kernel == "elbo":
        return {f"psi={psi}": partial(evaluator, psi=psi) for psi in (False, True)}
    return {"256 rows": partial(loss, joined=False), "all rows": partial(loss, joined=True)}
