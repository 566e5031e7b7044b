"""What the peers compute on: random problems to time, and the golden cases to agree with.

The contrastive model is r(x, u) = sum_i phi_i(h_i(x), u), with three hidden ReLU layers in each
network. Row indices are drawn beforehand, so random numbers are not charged to a peer.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

Array = Any  # of NumPy, JAX or PyTorch
Tree = Any  # nested lists and tuples of arrays

GOLDEN = Path(__file__).resolve().parents[2] / "tests/golden"
LATENTS, FRAMES, ROWS, BATCH, RATE = 2, 5, 5000, 256, 5e-4
U_COLUMNS = {"step": FRAMES, "continuous_step": LATENTS, "category_step": 60}
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
JITTER = 1e-8  # GPy's, which is a constant
PARAMETERS = ("mu", "s", "z", "lengthscales", "kernel_variance", "noise_variance")


@dataclass(frozen=True)
class Training:
    """Every array's first axis is the trial. A layer is (weights: in × out, bias: 1 × out)."""

    h: Tree
    phi: Tree  # the second axis is the scorer
    x: Array
    u: Array
    index: Array  # trials × steps × (true, shuffled) × batch


@dataclass(frozen=True)
class Gplvm:
    """Every array's first axis is the trial."""

    y: Array
    parameters: Tree  # in the order of PARAMETERS


@dataclass(frozen=True)
class Runner:
    # Takes all the steps, or evaluates once, and waits for the device.
    run: Callable[[], object]
    # After one step or evaluation of one trial: the loss or the ELBO, and its gradient's arrays.
    result: Callable[[], list[Array]]


def step_flops(width: int) -> int:
    return 6 * BATCH * (1 + 2 * LATENTS) * (FRAMES + 2 * width) * width


def random_training(kernel: str, width: int, trials: int, steps: int) -> Training:
    rng = np.random.default_rng(0)
    columns = U_COLUMNS[kernel]
    frame = np.arange(ROWS) % columns
    x = rng.normal(size=(trials, ROWS, LATENTS)) + rng.normal(size=(columns, LATENTS))[frame]
    u = np.tile(np.eye(columns, dtype="f4")[frame], (trials, 1, 1))
    if kernel == "continuous_step":
        u = (x + rng.normal(size=x.shape)).astype("f4")

    def layers(sizes: list[int], *lead: int) -> Tree:
        def draw(fan_in: int, *shape: int) -> Array:
            return (2 * rng.random(lead + shape, np.float32) - 1) / np.float32(fan_in**0.5)

        return [(draw(a, a, b), draw(a, 1, b)) for a, b in pairwise(sizes)]

    h = layers([LATENTS, width, width, width, LATENTS], trials)
    phi = layers([1 + columns, width, width, width, 1], trials, LATENTS)
    index = rng.integers(ROWS, size=(trials, steps, 2, BATCH), dtype=np.int32)
    return Training(h, phi, x.astype("f4"), u, index)


def random_gplvm(shape: str, trials: int) -> Gplvm:
    n, d, q, m = map(int, shape.split("x"))
    rng = np.random.default_rng(0)
    mu = rng.normal(size=(trials, n, q))
    y = np.sin(mu @ rng.normal(size=(q, d)) / np.sqrt(q)) + 0.3 * rng.normal(size=(trials, n, d))
    s = rng.uniform(0.05, 0.5, mu.shape)
    z = 1.3 * rng.normal(size=(trials, m, q))
    lengthscales = np.full((trials, q), 0.5 * np.sqrt(q))
    return Gplvm(y, (mu, s, z, lengthscales, np.ones(trials), np.full(trials, 0.2)))


def golden_training() -> tuple[Training, list[Array]]:
    """One step on the golden case's pairs, with the loss and gradient that it must find."""
    case = json.loads((GOLDEN / "contrastive_width4_frames.json").read_text())

    def network(layers: Tree) -> Tree:
        return [
            (np.array(layer["w"], "f4").T[None], np.array(layer["b"], "f4")[None, None])
            for layer in layers
        ]

    def stacked(networks: Tree) -> Tree:
        return [
            tuple(np.stack(arrays, 1) for arrays in zip(*layer, strict=True))
            for layer in zip(*map(network, networks), strict=True)
        ]

    x, u = np.array([case["x"]], "f4"), np.array([case["u"] + case["u_negative"]], "f4")
    index = np.arange(u.shape[1], dtype="i4").reshape(1, 1, 2, -1)
    expected = case["expected"]
    slopes = network(expected["grad_h"]) + stacked(expected["grad_phi"])
    problem = Training(network(case["h"]), stacked(case["phi"]), x, u, index)
    return problem, [expected["loss"], *(array for layer in slopes for array in layer)]


def golden_gplvm() -> tuple[Gplvm, list[Array]]:
    case = json.loads((GOLDEN / "gplvm_plain.json").read_text())
    expected = case["expected"]
    problem = Gplvm(np.array([case["y"]]), tuple(np.array([case[key]]) for key in PARAMETERS))
    return problem, [expected["elbo"], *(expected[f"grad_{key}"] for key in PARAMETERS)]


def worst_error(found: Iterable[Array], expected: Iterable[Array]) -> float:
    """The largest max|difference| / max|expected| of any array; NaN if there is one."""
    return float(
        np.max(
            [
                np.abs(np.ravel(a) - np.ravel(b)).max() / np.abs(b).max()
                for a, b in zip(found, expected, strict=True)
            ]
        )
    )
