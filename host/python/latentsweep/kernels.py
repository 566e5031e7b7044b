"""The tuned kernels that sweeps run, on your own arrays.

An input is a NumPy array of any real type or layout, a nested list, or anything with DLPack, such
as a tensor of PyTorch or JAX. Results are NumPy arrays, and floats where they have no axis.

Any input may have one more axis in front, for a batch of problems; those without it are shared.
Every result then has that axis too, and a shared input gets a gradient from each problem.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import to_floats
from ._progress import Display

__all__ = ["contrastive_loss", "gplvm_elbo"]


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
    psi: bool = True,
) -> dict[str, Any]:
    """The bound of a Bayesian GPLVM with an ARD RBF kernel, and its gradients, in float64.

    Args:
        y: The data, N × D.
        mu: The latent means, N × Q.
        s: Their variances, N × Q.
        z: The inducing points, M × Q.
        lengthscales: One for each of the Q latents.
        kernel_variance: A number above 0.
        noise_variance: A number above 0.
        jitter: Added to the diagonal of Kmm as it stands.
        device: "cpu", "cuda", "cuda:N" or "auto", or a `torch.device`.
        psi: False leaves the Psi statistics out of the result, which is quicker.

    Returns:
        `psi0` and `psi2` (M × M), summed over the rows; `psi1` (N × M); `kl`; `elbo`; and the
        ELBO's gradients `grad_mu`, `grad_s`, `grad_z`, `grad_lengthscales`, `grad_kernel_variance`
        and `grad_noise_variance`. A problem that is singular or overflows has NaN for its ELBO and
        gradients, and a warning names it.
    """
    inputs = {
        "y": y,
        "mu": mu,
        "s": s,
        "z": z,
        "lengthscales": lengthscales,
        "kernel_variance": kernel_variance,
        "noise_variance": noise_variance,
        "jitter": jitter,
    }
    arrays = {name: to_floats(value, name, np.float64) for name, value in inputs.items()}
    return _core.gplvm_elbo(arrays, bool(psi), str(device), Display(quiet=True))


def contrastive_loss(
    x: Any,
    u: Any,
    u_negative: Any,
    h: Sequence[Mapping[str, Any]],
    phi: Sequence[Sequence[Mapping[str, Any]]],
    device: str = "cpu",
) -> dict[str, Any]:
    """The logistic loss of r(x, u) = Σᵢ φᵢ(hᵢ(x), u), and its gradients, in float32.

    A network is a list of layers `{"w": outputs × inputs, "b": outputs}` with ReLU between them.
    All have the same number of hidden layers, at least one, and all those have the same width.

    Args:
        x: The data, rows × features.
        u: The auxiliary variable of the true pairs, rows × columns. Categories are one-hot.
        u_negative: That of the shuffled pairs.
        h: The network from features to latents.
        phi: A network for each latent, from that latent and then u to one score.
        device: "cpu", "cuda", "cuda:N" or "auto", or a `torch.device`.

    Returns:
        `y`, which is h(x); the scores `r_positive` and `r_negative`; `loss`, the mean over all
        pairs; and its gradients `grad_h` and `grad_phi`, laid out as `h` and `phi`. A problem that
        overflows has NaN for its loss and gradients, and a warning names it.
    """
    inputs = {"x": x, "u": u, "u_negative": u_negative}
    arrays = {name: to_floats(value, name, np.float32) for name, value in inputs.items()}
    encoder = _network(h, "h")
    scorers = [
        _network(scorer, f"phi[{i}]") for i, scorer in enumerate(_items(phi, "phi", "networks"))
    ]
    return _core.contrastive_loss(arrays, encoder, scorers, str(device), Display(quiet=True))


def _items(value: object, name: str, what: str) -> Sequence[Any]:
    if not isinstance(value, Sequence) or isinstance(value, str | bytes):
        raise TypeError(f"{name} is of type {type(value).__name__}.\n  Give a list of {what}.")
    return value


def _network(layers: object, name: str) -> list[dict[str, NDArray[np.float32]]]:
    return [_layer(layer, f"{name}[{i}]") for i, layer in enumerate(_items(layers, name, "layers"))]


def _layer(layer: object, name: str) -> dict[str, NDArray[np.float32]]:
    remedy = 'Give a layer as {"w": weights, "b": biases}.'
    if not isinstance(layer, dict) and not isinstance(layer, Mapping):  # the first is quicker
        raise TypeError(f"{name} is of type {type(layer).__name__}.\n  {remedy}")
    if len(layer) != 2 or "w" not in layer or "b" not in layer:
        raise ValueError(f"{name} has the keys {list(layer)}.\n  {remedy}")
    return {
        "w": to_floats(layer["w"], name + ".w", np.float32),
        "b": to_floats(layer["b"], name + ".b", np.float32),
    }
