"""Sweeps of contrastive ICA and Bayesian GPLVM models, on the CPU or on NVIDIA GPUs."""

import importlib
from typing import TYPE_CHECKING

from . import _core, kernels, metrics
from ._result import SweepResult
from ._sweeps import load, noise_sweep, width_sweep

__version__ = _core.version()
__all__ = [
    "BayesianGPLVM",
    "ContrastiveICA",
    "PrincipalComponents",
    "SweepResult",
    "kernels",
    "load",
    "metrics",
    "noise_sweep",
    "width_sweep",
]

if TYPE_CHECKING:
    from . import torch as torch
    from ._estimators import BayesianGPLVM, ContrastiveICA, PrincipalComponents
else:

    def __getattr__(name):
        """scikit-learn and PyTorch are slow to import, so what needs them loads on first use."""
        if name == "torch":
            return importlib.import_module(".torch", __name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("._estimators", __name__), name)
