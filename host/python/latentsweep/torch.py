"""The GPLVM's bound inside PyTorch's autograd. Only this module needs PyTorch."""

from typing import Any

import torch

from . import kernels

__all__ = ["gplvm_elbo"]

_PARAMETERS = ("mu", "s", "z", "lengthscales", "kernel_variance", "noise_variance")


def gplvm_elbo(
    y: Any,
    mu: Any,
    s: Any,
    z: Any,
    lengthscales: Any,
    kernel_variance: Any,
    noise_variance: Any,
    jitter: Any,
    device: str = "cpu",
) -> torch.Tensor:
    """The ELBO of `latentsweep.kernels.gplvm_elbo`, with one value for each problem of a batch.

    It is a float64 tensor, on the device that `mu` lies on. It has a first derivative by every
    input but `y` and `jitter`.
    """
    for name, value in (("y", y), ("jitter", jitter)):
        if torch.is_grad_enabled() and getattr(value, "requires_grad", False):
            raise ValueError(f"{name} requires a gradient, and has none.\n  Give {name}.detach().")
    parameters = (mu, s, z, lengthscales, kernel_variance, noise_variance)
    for name, value in zip(_PARAMETERS, parameters, strict=True):
        if isinstance(value, list | tuple) and any(map(torch.is_tensor, value)):
            raise TypeError(f"{name} is a list of tensors.\n  Join them with torch.stack.")
    return _Elbo.apply(y, jitter, device, *parameters)


class _Elbo(torch.autograd.Function):  # type: ignore[misc,unused-ignore]
    @staticmethod
    def forward(context: Any, y: Any, jitter: Any, device: str, *parameters: Any) -> torch.Tensor:
        given = dict(zip(_PARAMETERS, parameters, strict=True))
        bound = kernels.gplvm_elbo(y, **given, jitter=jitter, device=device, psi=False)
        context.slopes = [
            (
                torch.tensor(bound[f"grad_{name}"], dtype=torch.float64, device=value.device),
                value.shape,
            )
            if torch.is_tensor(value)
            else None
            for name, value in given.items()
        ]
        place = given["mu"].device if torch.is_tensor(given["mu"]) else None
        return torch.tensor(bound["elbo"], dtype=torch.float64, device=place)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator,unused-ignore]
    def backward(context: Any, by_elbo: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        def gradient(slope: torch.Tensor, shape: torch.Size) -> torch.Tensor:
            weights = by_elbo.to(slope.device)[(...,) + (None,) * (slope.ndim - by_elbo.ndim)]
            return (weights * slope).sum_to_size(shape)  # over the problems that share it

        return None, None, None, *(kept and gradient(*kept) for kept in context.slopes)
