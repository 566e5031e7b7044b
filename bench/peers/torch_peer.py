"""PyTorch: all trials' networks stacked into batched products, with fused Adam."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch_tuned
from problems import BETA1, RATE, Array, Runner, Training, Tree

VERSION = torch.__version__


def mlp(net: Tree, a: Array) -> Array:
    for w, b in net[:-1]:
        a = torch.relu_(torch.baddbmm(b, a, w))
    return torch.baddbmm(net[-1][1], a, net[-1][0])


def trainer(
    problem: Training,
    device: str,
    precision: str,
    compiled: bool,
    graph: bool,
    look_up: bool = False,
) -> Runner:
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("highest" if precision == "fp32" else "high")
    x, u = torch.tensor(problem.x, device=device), torch.tensor(problem.u, device=device)
    index = torch.tensor(problem.index, device=device).long().transpose(0, 1).contiguous()
    trials, batch, latents = len(x), index.shape[-1], problem.phi[0][0].shape[1]

    def leaf(a: Array) -> Array:
        return torch.tensor(a.reshape(-1, *a.shape[-2:]).copy(), device=device, requires_grad=True)

    h, phi = ([[leaf(a) for a in layer] for layer in net] for net in (problem.h, problem.phi))
    weights = [a for layer in h + phi for a in layer]
    optimiser = torch.optim.Adam(weights, lr=RATE, fused=True, capturable=graph)
    sign = torch.tensor([1.0, -1.0], device=device).repeat_interleave(batch)
    trial = torch.arange(trials, device=device)[:, None]
    categories = u.argmax(-1)
    tables = 1 + (1 + u.shape[-1]) * torch.arange(trials * latents, device=device)[:, None]

    def loss_of(rows: Array) -> Array:
        with torch.autocast(device, torch.bfloat16, precision == "bf16", cache_enabled=False):
            y = mlp(h, x[trial, rows[:, 0]]).repeat(1, 2, 1).transpose(1, 2)[..., None]
            if look_up:
                w, b = phi[0]
                codes = categories[trial, rows.flatten(1)].repeat_interleave(latents, 0)
                tilts = torch.nn.functional.embedding(codes + tables, w.flatten(0, 1))
                r = mlp(phi[1:], torch.relu_(torch.addcmul(tilts + b, y.flatten(0, 1), w[:, :1])))
            else:
                aux = u[trial, rows.flatten(1)][:, None].expand(-1, latents, -1, -1)
                r = mlp(phi, torch.cat([y, aux], 3).flatten(0, 1))
        r = r.view(trials, latents, -1)
        return torch.nn.functional.softplus(-sign * r.float().sum(1)).mean(1).sum()

    forward: Callable[[Array], Array] = loss_of
    if compiled:
        torch.compiler.reset()  # past a few shapes, it would fall back to eager
        forward = torch.compile(loss_of, dynamic=False)

    def eager_step(rows: Array) -> Array:
        optimiser.zero_grad()
        loss = forward(rows)
        loss.backward()
        optimiser.step()
        return loss.detach()

    step = captured(eager_step, index[0].clone(), weights, optimiser) if graph else eager_step
    last = 0.0

    def run() -> None:
        nonlocal last
        for rows in index:
            loss = step(rows)
        last = loss.item()

    def result() -> list[Array]:
        return [last, *(optimiser.state[a]["exp_avg"].cpu().numpy() / (1 - BETA1) for a in weights)]

    return Runner(run, result)


def captured(
    step: Callable[[Array], Array], rows: Array, weights: list[Array], optimiser: Any
) -> Callable[[Array], Array]:
    """The whole step as one CUDA graph. The steps that warm it up are undone."""
    start = [a.detach().clone() for a in weights]
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step(rows)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    optimiser.zero_grad()
    with torch.cuda.graph(graph):
        loss = step(rows)
    for weight, first in zip(weights, start, strict=True):
        weight.detach().copy_(first)
        for value in optimiser.state[weight].values():
            value.zero_()

    def replay(next_rows: Array) -> Array:
        rows.copy_(next_rows)
        graph.replay()
        return loss

    return replay


def forms(kernel: str, device: str, precision: str) -> dict[str, Callable[[Any], Runner]]:
    if kernel == "tuned_step":
        return torch_tuned.FORMS
    graph = device == "cuda"
    train = partial(trainer, device=device, precision=precision, graph=graph)
    suffix = ", CUDA graph" if graph else ""
    found: dict[str, Callable[[Any], Runner]] = {
        f"eager{suffix}": partial(train, compiled=False),
        f"compiled{suffix}": partial(train, compiled=True),
    }
    if kernel == "category_step":
        found |= {f"{name}, looked up": partial(form, look_up=True) for name, form in found.items()}  # type: ignore[call-arg]
    return found
