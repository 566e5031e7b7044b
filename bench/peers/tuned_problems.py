"""The tuned recipe as the peers train it: h(x) = xW + MLP(x) with a softmax head, by AdamW.

The rows and their noise are drawn beforehand, and the peers leave out the loss of pairs that our
step also reports. See docs/kernels.md for the model.
"""

import json
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from problems import BATCH, GOLDEN, RATE, ROWS, Array

LATENTS, CATEGORIES = 5, 40
# For the three layers' matrices and biases, W, m, a and c: the share of the rate, whether it warms
# up, and whether the array decays.
SHARES = (1, 1, 1, 1, 1, 1, 1, 0.3, 3, 3)
WARMS = (1, 1, 1, 1, 1, 0, 0, 0, 0, 0)
DECAYS = (1, 0, 1, 0, 1, 0, 0, 0, 0, 0)


@dataclass(frozen=True)
class TunedTraining:
    """Every array's first axis is the trial. Matrices are in × out, and vectors 1 × out."""

    weights: list[Array]
    x: Array
    u: Array
    rows: Array  # trials × steps × batch
    noise: Array  # the same × features
    rates: Array  # trials × steps × arrays
    decay: float


def step_flops(width: int) -> int:
    return 6 * BATCH * ((2 * LATENTS + width) * width + 2 * LATENTS * CATEGORIES)


def rates(rate: float, steps: int, cosine: int, warm_up: int) -> Array:
    step = np.arange(steps)[:, None]
    warm = np.minimum(1, (step + 1) / warm_up) ** np.array(WARMS)
    return (rate * np.array(SHARES) * warm * (1 + np.cos(np.pi * step / cosine)) / 2).astype("f4")


def shapes(features: int, width: int, latents: int, categories: int) -> list[tuple[int, int]]:
    sizes = pairwise([features, width, width, latents])
    layers = [shape for a, b in sizes for shape in ((a, b), (1, b))]
    return [*layers, (features, latents), *[(latents, categories)] * 2, (1, categories)]


def random_training(width: int, trials: int, steps: int) -> TunedTraining:
    rng = np.random.default_rng(0)
    u = rng.integers(CATEGORIES, size=(trials, ROWS), dtype=np.int32)
    x = rng.laplace(size=(trials, ROWS, LATENTS)) * rng.random((CATEGORIES, LATENTS))[u]
    weights = [
        (rng.uniform(-1, 1, (trials, a, b)) / np.sqrt(a)).astype("f4")
        for a, b in shapes(LATENTS, width, LATENTS, CATEGORIES)
    ]
    rows = rng.integers(ROWS, size=(trials, steps, BATCH), dtype=np.int32)
    noise = 0.75 * rng.standard_normal((*rows.shape, LATENTS), np.float32)
    schedule = np.tile(rates(RATE, steps, 3000, 1), (trials, 1, 1))
    return TunedTraining(weights, x.astype("f4"), u, rows, noise, schedule, 1.0)


def golden_training() -> tuple[TunedTraining, list[Array]]:
    """The golden case's steps, and the weights that they must end with."""
    case = json.loads((GOLDEN / "tuned_plain.json").read_text())
    sizes = shapes(case["features"], case["width"], case["latents"], case["categories"])

    def arrays(flat: list[float]) -> list[Array]:
        parts = np.split(np.array(flat, "f4"), np.cumsum([a * b for a, b in sizes])[:-1])
        # The encoder's matrices are stored as out × in.
        return [
            (part.reshape(b, a).T if k < len(sizes) - 3 else part.reshape(a, b)).copy()[None]
            for k, (part, (a, b)) in enumerate(zip(parts, sizes, strict=True))
        ]

    x, noise = (np.array([case[key]], "f4") for key in ("x", "noise"))
    u, rows = (np.array([case[key]], "i4") for key in ("u", "rows"))
    schedule = rates(case["rate"], rows.shape[1], case["cosine"], case["warm_up"])[None]
    problem = TunedTraining(arrays(case["weights"]), x, u, rows, noise, schedule, case["decay"])
    return problem, arrays(case["expected"]["trained"])
