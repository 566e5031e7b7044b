"""JAX: compiled, with a scan over the steps and vmap over the trials."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import jax_tuned
import numpy as np
from jax_elbo import VARIANTS, elbo_function
from problems import BETA1, BETA2, EPSILON, RATE, Array, Gplvm, Runner, Training, Tree
from tuned_problems import TunedTraining

VERSION = jax.__version__
tree_map = jax.tree_util.tree_map
# Puts the whole scan into a CUDA graph, which XLA does not do unasked.
GRAPH = {"xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,CUSTOM_CALL,CUDNN,WHILE"}


def over_trials(function: Callable[..., Tree], arguments: Tree) -> tuple[Any, Tree]:
    """A single trial runs without vmap, whose batched products are slower on a CPU."""
    if len(jax.tree_util.tree_leaves(arguments)[0]) > 1:
        return jax.vmap(function), jax.device_put(arguments)
    return function, jax.device_put(tree_map(lambda a: a[0], arguments))


def trainer(
    problem: Training, precision: str, stack: bool, graph: bool = False, look_up: bool = False
) -> Runner:
    jax.config.update("jax_enable_x64", False)
    products = {"fp32": "highest", "tf32": "tensorfloat32", "bf16": "bfloat16"}[precision]
    working = jnp.bfloat16 if precision == "bf16" else jnp.float32
    sign = np.repeat(np.array([1, -1], "f4"), problem.index.shape[-1])

    def mlp(net: Tree, a: Array) -> Array:
        for w, b in net[:-1]:
            a = jax.nn.relu(a @ w + b)
        return a @ net[-1][0] + net[-1][1]

    def loss_of(weights: Tree, x: Array, u: Array) -> Array:
        (h, phi), x = tree_map(lambda a: a.astype(working), (weights, x))

        def score(net: Tree, latent: Array) -> Array:
            if look_up:
                w, b = net[0]
                out = mlp(net[1:], jax.nn.relu(latent[:, None] * w[0] + w[1 + u] + b))
            else:
                out = mlp(net, jnp.concatenate([latent[:, None], u.astype(working)], 1))
            return out[:, 0].astype(jnp.float32)

        y = jnp.tile(mlp(h, x), (2, 1)).T
        r = jax.vmap(score)(phi, y).sum(0) if stack else sum(map(score, phi, y))
        return jax.nn.softplus(-sign * r).mean()

    def train(state: Tree, x: Array, u: Array, index: Array) -> Tree:
        def step(state: Tree, rows: Array) -> Tree:
            w, m, v, t = state
            loss, g = jax.value_and_grad(loss_of)(w, x[rows[0]], u[rows.reshape(-1)])
            m = tree_map(lambda m, g: BETA1 * m + (1 - BETA1) * g, m, g)
            v = tree_map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, v, g)
            c1, c2 = 1 - BETA1**t, 1 - BETA2**t
            w = tree_map(lambda w, m, v: w - RATE * m / c1 / (jnp.sqrt(v / c2) + EPSILON), w, m, v)
            return (w, m, v, t + 1), loss

        return jax.lax.scan(step, state, index)

    phi = problem.phi
    if not stack:
        phi = [[(w[:, i], b[:, i]) for w, b in phi] for i in range(phi[0][0].shape[1])]
    weights = (problem.h, phi)
    moments = (tree_map(np.zeros_like, weights) for _ in range(2))
    start = (weights, *moments, np.ones(len(problem.x), "f4"))
    aux = problem.u.argmax(-1).astype("i4") if look_up else problem.u
    function, (state, *data) = over_trials(train, (start, problem.x, aux, problem.index))
    with jax.default_matmul_precision(products):
        lowered = jax.jit(function, donate_argnums=0).lower(state, *data)
    compiled = lowered.compile(GRAPH if graph else None)
    losses = None

    def run() -> None:
        nonlocal state, losses
        state, losses = jax.block_until_ready(compiled(state, *data))

    def result() -> list[Array]:
        h, phi = tree_map(lambda m: np.asarray(m) / (1 - BETA1), state[1])
        phi = phi if stack else tree_map(lambda *a: np.stack(a), *phi)
        return [np.asarray(losses), *jax.tree_util.tree_leaves((h, phi))]

    return Runner(run, result)


def tuned_trainer(problem: TunedTraining, joined: bool) -> Runner:
    jax.config.update("jax_enable_x64", False)
    moments = (tree_map(np.zeros_like, problem.weights) for _ in range(2))
    start = (problem.weights, *moments, np.ones(len(problem.x), "f4"))
    arguments = (start, problem.x, problem.u, problem.rows, problem.noise, problem.rates)
    function, (state, *data) = over_trials(jax_tuned.training(problem.decay, joined), arguments)
    compiled = jax.jit(function, donate_argnums=0).lower(state, *data).compile()

    def run() -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(state, *data))

    return Runner(run, lambda: [np.asarray(w) for w in state[0]])


def evaluator(problem: Gplvm, variant: str) -> Runner:
    jax.config.update("jax_enable_x64", True)
    evaluate = jax.value_and_grad(elbo_function(variant))
    function, arguments = over_trials(evaluate, (problem.parameters, problem.y))
    compiled = jax.jit(function).lower(*arguments).compile()

    def run() -> Tree:
        return jax.block_until_ready(compiled(*arguments))

    return Runner(run, lambda: list(jax.tree_util.tree_leaves(run())))


def forms(kernel: str, device: str, precision: str) -> dict[str, Callable[[Any], Runner]]:
    if kernel == "elbo":
        return {name: partial(evaluator, variant=name) for name in VARIANTS}
    if kernel == "tuned_step":
        return {
            "separate products": partial(tuned_trainer, joined=False),
            "joined products": partial(tuned_trainer, joined=True),
        }
    train = partial(trainer, precision=precision)
    found: dict[str, Callable[[Any], Runner]] = {
        "separate scorers": partial(train, stack=False),
        "stacked scorers": partial(train, stack=True),
    }
    if kernel == "category_step":
        found["separate scorers, looked up"] = partial(train, stack=False, look_up=True)
        found["stacked scorers, looked up"] = partial(train, stack=True, look_up=True)
    if device == "cuda":
        found["stacked, CUDA graph"] = partial(train, stack=True, graph=True)
    return found
