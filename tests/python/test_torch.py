"""The bridges to PyTorch."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from small_sweeps import WIDTH, mixture

import latentsweep as ls

torch = pytest.importorskip("torch", reason="PyTorch is optional, and not installed")


def bound_inputs(noise_shape):
    random = np.random.default_rng(0)
    parameters = [
        random.normal(size=(7, 2)),
        random.uniform(0.2, 1, (7, 2)),
        random.normal(size=(3, 2)),
        random.uniform(1, 2, 2),
        1.3,
        random.uniform(0.3, 1, noise_shape),
    ]
    tensors = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in parameters]
    return torch.tensor(random.normal(size=(7, 4))), tensors


@pytest.mark.parametrize("noise_shape", [(), (1,), (2,), (3,)])
def test_the_bound_passes_gradcheck(noise_shape):
    y, parameters = bound_inputs(noise_shape)
    assert torch.autograd.gradcheck(lambda *x: ls.torch.gplvm_elbo(y, *x, 1e-6), parameters)


def test_float32_and_plain_numbers():
    y, (mu, s, z, *_) = bound_inputs(())
    single = mu.detach().float().requires_grad_()
    ls.torch.gplvm_elbo(y, single, s, z, [1, 2], 1, 0.5, 1e-6).backward()
    expected = ls.kernels.gplvm_elbo(y, single, s, z, [1, 2], 1, 0.5, 1e-6)["grad_mu"]
    np.testing.assert_allclose(single.grad, expected, rtol=1e-6)


def test_a_gradient_that_would_be_lost_is_refused():
    y, (mu, s, z, lengthscales, *variances) = bound_inputs(())
    with pytest.raises(TypeError, match="torch.stack"):
        ls.torch.gplvm_elbo(y, mu, s, z, list(lengthscales), *variances, 1e-6)
    with pytest.raises(ValueError, match="y.detach"):
        ls.torch.gplvm_elbo(y.requires_grad_(), mu, s, z, lengthscales, *variances, 1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [
        {"width": 0},
        {"activation": "leaky_relu", "scale": "standard"},
        {"activation": "tanh", "scale": "none", "depth": 1},
        {"recipe": "paper", "scale": "whiten"},
    ],
)
def test_the_module_matches_transform(options):
    x, frames, _ = mixture()
    x = np.insert(x, 1, 7, axis=1)  # a constant column, which h leaves out
    model = ls.ContrastiveICA(**{"width": 8, "steps": 50, **options}).fit(x, frames)
    new = 3 * x[:40]
    np.testing.assert_allclose(
        model.to_torch()(torch.tensor(new)).detach(), model.transform(new), atol=1e-10
    )


@pytest.mark.filterwarnings("ignore")
def test_each_recording_has_its_scaling(tmp_path):
    recordings = [mixture(0)[0], 5 * mixture(1)[0]]
    files = [tmp_path / "a.npy", tmp_path / "b.npy"]
    for file, x in zip(files, recordings, strict=True):
        np.save(file, x)
    model = ls.width_sweep(files, frames=5, **WIDTH).model()
    with pytest.raises(ValueError, match="from 0 to 1"):
        model.to_torch()
    found = model.to_torch(1)(torch.tensor(recordings[1])).detach()
    np.testing.assert_allclose(found, model.transform(recordings[1]), atol=1e-10)


def test_the_example_learns_the_curve(capsys):
    runpy.run_path(
        str(Path(__file__).parents[2] / "examples/train_encoder.py"), run_name="__main__"
    )
    assert float(capsys.readouterr().out.split()[-1]) > 0.9
