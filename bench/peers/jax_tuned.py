"""The tuned recipe in JAX, as one trial's steps."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from problems import BETA1, BETA2, EPSILON, Array, Tree
from tuned_problems import DECAYS


def cross_entropy(weights: Tree, x: Array, u: Array, joined: bool) -> Array:
    w1, b1, w2, b2, w3, b3, linear, m, a, c = weights
    h = jax.nn.relu(jax.nn.relu(x @ w1 + b1) @ w2 + b2) @ w3 + b3 + x @ linear
    if joined:
        z = jnp.concatenate([h, jnp.abs(h)], 1) @ jnp.concatenate([m, -jnp.exp(a)])
    else:
        z = h @ m - jnp.abs(h) @ jnp.exp(a)
    z += c + a.sum(0)
    own = jnp.where(u[:, None] == jnp.arange(z.shape[1]), z, 0).sum(1)
    return (jax.nn.logsumexp(z, 1) - own).mean()


def training(decay: float, joined: bool) -> Callable[..., Tree]:
    """`joined` takes the head's two products as one."""

    def train(state: Tree, x: Array, u: Array, *steps: Array) -> Tree:
        def step(state: Tree, drawn: Tree) -> Tree:
            (weights, firsts, seconds, t), (rows, noise, rates) = state, drawn
            slopes = jax.grad(cross_entropy)(weights, x[rows] + noise, u[rows], joined)
            firsts = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, firsts, slopes)
            seconds = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, seconds, slopes)
            c1, c2 = 1 - BETA1**t, 1 - BETA2**t
            weights = [
                w * (1 - rates[k] * decay * DECAYS[k])
                - rates[k] / c1 * m / (jnp.sqrt(v / c2) + EPSILON)
                for k, (w, m, v) in enumerate(zip(weights, firsts, seconds, strict=True))
            ]
            return (weights, firsts, seconds, t + 1), None

        return jax.lax.scan(step, state, steps)[0]

    return train
