"""A trained h with its scaling, as a module of PyTorch."""

from itertools import pairwise

import torch
from torch import nn

from ._tables import Floats

_LEAKY_SLOPE = 0.2


class Encoder(nn.Module):  # type: ignore[misc,unused-ignore]
    """The weights are its parameters, and the scaling is in buffers."""

    def __init__(self, arrays: dict[str, Floats], recording: int) -> None:
        super().__init__()
        used = torch.tensor(arrays["features_used"])
        self.features = len(used)
        self.register_buffer("columns", used.nonzero().ravel())
        for step in ("lower", "upper", "means", "factors", "to_white", "to_columns"):
            values = arrays[f"scaling_{recording}_{step}"]
            self.register_buffer(step, torch.tensor(values) if values.size else None)

        inputs, width, depth, outputs, activation, *linear = map(int, arrays["h_shape"])
        self.activation = (nn.ReLU(), nn.LeakyReLU(_LEAKY_SLOPE), nn.Tanh())[activation]
        layers = list(pairwise([inputs, *[width] * depth, outputs]))
        sizes = [size for before, after in layers for size in (after * before, after)]
        *parts, path = torch.tensor(arrays["h"]).split([*sizes, len(linear) * outputs * inputs])
        self.weights = nn.ParameterList(
            part.view(after, before).clone()
            for part, (before, after) in zip(parts[::2], layers, strict=True)
        )
        self.biases = nn.ParameterList(part.clone() for part in parts[1::2])
        self.linear = nn.Parameter(path.view(outputs, inputs).clone()) if linear else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.shape[-1] != self.features:
            raise ValueError(
                f"x has {x.shape[-1]} columns.\n  Give the {self.features} that h was fitted to."
            )
        x = x[..., self.columns].to(self.biases[-1].dtype)
        if self.lower is not None:
            x = x.clamp(self.lower, self.upper)
        if self.means is not None:
            x = x - self.means
        if self.factors is not None:
            x = x * self.factors
        if self.to_white is not None:
            x = x @ self.to_white @ self.to_columns
        y = x
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            y = nn.functional.linear(self.activation(y) if layer else y, weights, biases)
        return y if self.linear is None else y + x @ self.linear.T
