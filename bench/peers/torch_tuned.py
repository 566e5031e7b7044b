"""The tuned recipe in PyTorch, with all trials stacked into batched products."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from problems import BETA1, BETA2, EPSILON, Array, Runner, Tree
from tuned_problems import DECAYS, TunedTraining


def cross_entropy(weights: Tree, x: Array, u: Array) -> Array:
    w1, b1, w2, b2, w3, b3, linear, m, a, c = weights
    hidden = torch.relu(torch.baddbmm(b2, torch.relu(torch.baddbmm(b1, x, w1)), w2))
    h = torch.baddbmm(torch.baddbmm(b3, x, linear), hidden, w3)
    factors = torch.cat([m, -a.exp()], 1)
    z = torch.baddbmm(c + a.sum(1, keepdim=True), torch.cat([h, h.abs()], 2), factors)
    return torch.nn.functional.cross_entropy(z.flatten(0, 1), u.flatten()) * len(x)


def with_optimiser(weights: Tree, decay: float, compiled: bool) -> Callable[..., None]:
    groups = [
        {"params": [w.requires_grad_()], "weight_decay": decay * decays}
        for w, decays in zip(weights, DECAYS, strict=True)
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    forward = torch.compile(cross_entropy, dynamic=False) if compiled else cross_entropy

    def step(x: Array, u: Array, rates: Array) -> None:
        for group, rate in zip(optimiser.param_groups, rates.tolist(), strict=True):
            group["lr"] = rate
        optimiser.zero_grad()
        forward(weights, x, u).backward()
        optimiser.step()

    return step


def as_one_graph(weights: Tree, decay: float) -> Callable[..., None]:
    firsts, seconds = ([torch.zeros_like(w) for w in weights] for _ in range(2))
    t = torch.zeros(())

    def step(x: Array, u: Array, rates: Array) -> None:
        slopes = torch.func.grad(cross_entropy)(weights, x, u)
        t.add_(1)
        c1, c2 = 1 - BETA1**t, 1 - BETA2**t
        for k, (w, m, v, g) in enumerate(zip(weights, firsts, seconds, slopes, strict=True)):
            m.lerp_(g, 1 - BETA1)
            v.lerp_(g * g, 1 - BETA2)
            w.mul_(1 - rates[k] * decay * DECAYS[k])
            w.sub_(rates[k] / c1 * m / ((v / c2).sqrt() + EPSILON))

    compiled: Callable[..., None] = torch.compile(step, dynamic=False, fullgraph=True)
    return compiled


def trainer(problem: TunedTraining, stepper: Callable[..., Callable[..., None]]) -> Runner:
    torch.set_flush_denormal(True)
    torch.compiler.reset()  # past a few shapes, it would fall back to eager
    weights = [torch.tensor(w) for w in problem.weights]
    trial = torch.arange(len(problem.x))[:, None, None]
    rows = torch.tensor(problem.rows).long()
    # Even the gathering is done beforehand.
    x = (torch.tensor(problem.x)[trial, rows] + torch.tensor(problem.noise)).transpose(0, 1)
    u = torch.tensor(problem.u).long()[trial, rows].transpose(0, 1)
    steps = list(zip(x.contiguous(), u.contiguous(), torch.tensor(problem.rates[0]), strict=True))
    step = stepper(weights, problem.decay)

    def run() -> None:
        for drawn in steps:
            step(*drawn)

    return Runner(run, lambda: [w.detach().numpy() for w in weights])


FORMS: dict[str, Callable[[Any], Runner]] = {
    "eager": partial(trainer, stepper=partial(with_optimiser, compiled=False)),
    "compiled": partial(trainer, stepper=partial(with_optimiser, compiled=True)),
    "whole step compiled": partial(trainer, stepper=as_one_graph),
}
