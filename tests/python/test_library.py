"""What a caller of the package expects of its types, pickles and threads."""

import gc
import os
import pickle

import numpy as np
import pandas as pd
import pytest
from small_sweeps import NOISE, assert_same_trials, clusters

import latentsweep as ls

X, CLASSES = clusters()
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_the_bound_without_its_statistics():
    random = np.random.default_rng(0)
    inputs = X, random.normal(size=(30, 2)), np.full((30, 2), 0.1), X[:4, :2], [1, 2], 1, [1, 2], 0
    whole, short = ls.kernels.gplvm_elbo(*inputs), ls.kernels.gplvm_elbo(*inputs, psi=False)
    assert set(whole) - set(short) == {"psi0", "psi1", "psi2"}
    for name, value in short.items():
        np.testing.assert_array_equal(value, whole[name])


def curve(rows=60):
    random = np.random.default_rng(1)
    clean = np.sin(random.uniform(-2, 2, (rows, 1)) * [0.5, 1, 1.5, 2])
    return (clean + 0.05 * random.normal(size=clean.shape)) * [1, 3, 0.5, 2] + [0, 10, -5, 1]


def test_prediction_is_the_sparse_posterior_mean():
    y = curve()
    model = ls.BayesianGPLVM(latents=2, inducing=6, scale="center", iterations=30).fit(y)
    z, variance = model.inducing_points_, model.kernel_variance_
    q = model.latent_means_, model.latent_variances_
    psi = ls.kernels.gplvm_elbo(y, *q, z, model.lengthscales_, variance, 1, 1e-6)

    def kernel(x):
        return variance * np.exp(-0.5 * (((x[:, None] - z) / model.lengthscales_) ** 2).sum(-1))

    jitter = 1e-6 * y.var(axis=0).mean() * np.eye(6)
    weights = np.linalg.solve(
        model.noise_variance_ * (kernel(z) + jitter) + psi["psi2"], psi["psi1"].T @ (y - y.mean(0))
    )
    points = np.random.default_rng(2).normal(size=(9, 2))
    expected = kernel(points) @ weights + y.mean(0)
    np.testing.assert_allclose(model.inverse_transform(points), expected, atol=1e-5)
    with pytest.raises(ValueError, match="rows of 2 latent"):
        model.inverse_transform(y)


@pytest.mark.parametrize(
    "options",
    [
        *({"scale": scale} for scale in ("none", "standard", "whiten", "robust")),
        {"missing": "model"},
        {"fit_rows": 40, "fit_columns": 3},
    ],
)
def test_prediction_returns_to_the_tables_units(options):
    # Of rank 2, so that whitening has no noise to blow up.
    y = curve()[:, :2] @ [[1, 0, 2, -1], [0, 1, 0.5, 3]]
    given = np.insert(y, 2, 7, axis=1)
    if "missing" in options:
        given[:3, 0] = given[5, 3] = np.nan
    model = ls.BayesianGPLVM(latents=2, inducing=10, **options).fit(given)
    found = model.inverse_transform(model.latent_means_)
    assert np.isnan(found[:, 2]).all()
    assert ((np.delete(found, 2, axis=1) - y) ** 2).mean() < 0.05 * y.var(axis=0).mean()


def test_an_estimator_uses_every_column_under_its_name():
    frame = pd.DataFrame(X, columns=["id", " a", "", "b"])
    named, plain = (ls.PrincipalComponents(latents=2).fit(x).transform(x) for x in (frame, X))
    np.testing.assert_array_equal(named, plain)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_sweeps_take_dlpack():
    found = ls.noise_sweep(OnlyDlpack(X), labels=OnlyDlpack(CLASSES), **NOISE)
    assert_same_trials(found.trials, ls.noise_sweep(X, labels=CLASSES, **NOISE).trials)


def test_an_unknown_type_is_not_walked_through():
    class Slices:
        def __len__(self):
            return 1000

        def __getitem__(self, index):
            pytest.fail("it was read")

    with pytest.raises(TypeError, match="of type Slices"):
        ls.noise_sweep(Slices(), **NOISE)


@pytest.mark.parametrize("protocol", [0, 1, pickle.HIGHEST_PROTOCOL])
def test_a_pickled_result_keeps_its_models(protocol):
    result = ls.noise_sweep(X, labels=CLASSES, **NOISE)
    trials = None, result.trials["id"].iloc[-1]
    expected = [result.model(trial).transform(X) for trial in trials]
    saved, folder = pickle.dumps(result, protocol), result.folder
    del result
    gc.collect()
    assert not folder.exists()
    again = pickle.loads(pickle.dumps(pickle.loads(saved), protocol))
    np.testing.assert_array_equal([again.model(trial).transform(X) for trial in trials], expected)


def test_a_shard_leaves_an_equal_manifest_in_place(cli):
    words = ["noise", "--generate", "clusters", "--embedding", "pca", "--out", "o", "--shard"]
    cli(*words, "0/2")
    os.link(cli.folder / "o/store/manifest.json", cli.folder / "held")
    cli(*words, "1/2")
    assert (cli.folder / "held").samefile(cli.folder / "o/store/manifest.json")


def test_openmps_variable_caps_the_default_threads(cli, monkeypatch):
    words = ["noise", "--generate", "clusters", "--dry-run", "--device", "cpu"]
    most = cli(*words, "--threads", 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "1,4")
    assert "1 thread." in cli(*words)
    assert ("2 threads" in cli(*words, "--threads", 2)) == ("2 threads" in most)
