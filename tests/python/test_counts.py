"""Thinning, batches, and the GPLVM on wide and long tables."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from command_line import DATA, needs_shared
from single_cells import QUICK, counts, logged
from sklearn.decomposition import PCA
from small_sweeps import clusters

import latentsweep as ls

GPLVM = {"latents": 2, "inducing": 8, "iterations": 30}


def same_up_to_sign(actual, expected, atol):
    actual = np.asarray(actual)
    np.testing.assert_allclose(
        actual * np.sign((actual * expected).sum(axis=0)), expected, atol=atol
    )


@pytest.mark.parametrize("noise", ["thinning", "gaussian"])
@pytest.mark.parametrize("scale", ["center", "standard"])
@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_the_steps_are_numpys(noise, scale, batched, form):
    x, types = counts(genes=60)
    batches = np.arange(len(x)) // 45 * batched
    y = logged(x)
    y -= pd.DataFrame(y).groupby(batches).transform("mean").to_numpy()
    y = y[:, np.argsort(-y.var(axis=0))[:25]]
    expected = PCA(2).fit_transform(y / (y.std(axis=0) if scale == "standard" else 1))

    data = form(x)
    if batched:
        anndata = pytest.importorskip("anndata")
        data = (
            pd.DataFrame(x).add_prefix("g").assign(batch=batches)
            if form is np.asarray
            else anndata.AnnData(data, {"batch": batches})
        )
    level = {"depths": [1]} if noise == "thinning" else {"sigmas": [0], "normalize": "library-log"}
    options = {
        "top_variable": 25,
        "scale": scale,
        "latents": 2,
        "group": "batch" if batched else None,
    }
    result = ls.noise_sweep(data, labels=types, **level, **options, **QUICK)
    same_up_to_sign(result.embedding.filter(like="latent"), expected, 1e-8)
    same_up_to_sign(result.model().transform(data), expected, 1e-8)


def test_the_budget_is_a_share_of_the_counts():
    x, types = counts(rows=240)
    options = {**QUICK, "trials": 4, "max_error": 0.1, "depths": [0.01, 1, 0.2, 0.04]}
    result = ls.noise_sweep(scipy.sparse.csr_matrix(x), labels=types, **options)
    answer, summary = result.answer, result.summary.sort_values("depth", ascending=False)
    median = np.median(x.sum(axis=1))
    assert list(summary["counts_per_row"]) == pytest.approx(
        list(summary["depth"] * median), abs=1.5
    )
    crossing = np.exp(np.interp(0.1, summary["p_false_mean"], np.log(summary["depth"])))
    assert answer["budget"] == pytest.approx(crossing)
    assert answer["budget_low"] < answer["budget"] < answer["budget_high"]
    assert answer["counts_per_row"] == pytest.approx(crossing * median)
    assert answer["error"] == summary["p_false_mean"].iloc[0]
    assert (
        f"about {float(f'{crossing * median:.2g}'):g} counts a cell are enough" in result.conclusion
    )
    assert "sigma" not in summary and "bound" not in summary

    enough = ls.noise_sweep(x, labels=types, **{**options, "depths": [1, 0.7]}).answer
    assert (enough["budget"], enough["beyond_grid"]) == (0.7, True)


@pytest.mark.parametrize("embedding", ["pca", "gplvm"])
def test_a_row_that_loses_all_its_counts_is_wrong(embedding):
    # One class has a single count in each row, and would be a perfect cluster of empty rows.
    x, types = counts(depth=3000)
    x[types == "T"] = np.eye(1, x.shape[1])
    options = {**QUICK, "embedding": embedding, "clustering": "auto,leiden", "depths": [1, 0.001]}
    trials = ls.noise_sweep(x, labels=types, **options, **GPLVM).trials
    for column in ("p_false", "p_false_leiden", "pca_p_false"):
        assert trials[column][0] == 0 and trials[column][1] >= 29 / 90


def test_nothing_left_is_no_error():
    x, types = counts()
    trials = ls.noise_sweep(
        x, labels=types, **{**QUICK, "clustering": None, "depths": [1e-9]}
    ).trials
    assert (trials["status"][0], trials["counts_per_row"][0]) == ("ok", 0)
    assert trials["p_false"][0] == pytest.approx(87 / 90)


def test_without_labels_depths_are_compared_with_the_whole():
    seen = []

    def own(y, seed):
        seen.append(y.shape)
        return y[:, :3].argmax(axis=1)

    summary = ls.noise_sweep(counts()[0], depths=[0.02], cluster=own, clusters=3, **QUICK).summary
    assert list(summary["depth"]) == [1, 0.02] and set(seen) == {(90, 40)}
    assert summary["disagreement_mean"][0] == 0 < summary["disagreement_custom_mean"][1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"noise": ["thinning", "gaussian"]}, "a sweep of its own"),
        ({"noise": "thinning", "sigmas": [0]}, "--depths"),
        ({"noise": "laplace", "depths": [1], "normalize": "log1p"}, "--depths is for thinning"),
        ({"depths": [1.5]}, "--depths"),
        ({"depths": [1], "scale": "whiten"}, "mixes the columns"),
        ({"depths": [1], "top_variable": 41}, "--top-variable 40 or fewer"),
        ({"depths": [1], "embedding": "gplvm", "fit_rows": 5}, "--fit-rows is 5"),
        ({"depths": [1], "embedding": "gplvm", "fit_columns": 5}, "--fit-columns is 5"),
    ],
)
def test_options_that_do_not_go_together(options, words):
    with pytest.raises(ValueError, match=words):
        ls.noise_sweep(counts()[0], **{**QUICK, **options})


def test_batches_are_centred_on_their_own():
    x, classes = clusters(rows=120)
    frame = pd.DataFrame(x).add_prefix("x").assign(site=np.repeat(["a", "b"], 60))
    frame.iloc[60:, :4] += [30, 0, -20, 10]
    options = {**QUICK, "sigmas": [0], "labels": classes, "clustering": "kmeans"}
    assert ls.noise_sweep(frame, **options).answer["error"] > 0.3
    result = ls.noise_sweep(frame, group="site", **options)
    assert result.answer["error"] < 0.03

    model, fitted = result.model(), result.embedding.filter(like="latent").to_numpy()
    np.testing.assert_allclose(model.transform(frame[60:63]), fitted[60:63], atol=1e-9)
    elsewhere = frame[60:].assign(site="c", x1=frame["x1"] + 99)
    np.testing.assert_allclose(model.transform(elsewhere), fitted[60:], atol=1e-9)
    with pytest.raises(ValueError, match='lacks the column "site"'):
        model.transform(frame.drop(columns="site"))
    with pytest.warns(UserWarning, match="different mixes of the classes"):
        ls.noise_sweep(frame.assign(site=classes), group="site", **options)


def whole_elbo(y, model):
    """At the model's parameters, with the best q(U) for every row and column."""
    scale = np.sqrt(y.var(axis=0).mean())
    found = ls.kernels.gplvm_elbo(
        y=y - y.mean(axis=0),
        mu=model.latent_means_,
        s=model.latent_variances_,
        z=model.inducing_points_,
        lengthscales=model.lengthscales_,
        kernel_variance=model.kernel_variance_,
        noise_variance=model.noise_variance_,
        jitter=1e-6 * scale**2,
    )
    return found["elbo"]


@pytest.mark.parametrize(
    ("part", "slack"),
    [
        ({"fit_columns": 4}, 1e-5),
        ({"fit_rows": 100}, 0.05),
        ({"fit_columns": 3, "fit_rows": 100}, 0.05),
    ],
)
def test_a_partial_fit_bounds_the_whole_table(part, slack):
    x, classes = clusters(rows=150)
    y = x @ np.linalg.qr(np.random.default_rng(0).normal(size=(12, 4)))[0].T  # of rank 4
    options = {**QUICK, **GPLVM, "embedding": "gplvm", "sigmas": [0], "scale": "center"}
    result = ls.noise_sweep(y, labels=classes, **options, **part)
    model = result.model()
    assert result.answer["error"] < 0.05
    assert -1e-5 < (whole_elbo(y, model) - model.elbo_) / y.size < slack
    # A row of a fit this short may have a better optimum than the one that it is in.
    assert np.median(np.abs(model.transform(y) - model.latent_means_)) < 0.02


def test_only_large_tables_are_fitted_in_part():
    def sizes(rows, columns):
        y = np.random.default_rng(0).normal(size=(rows, columns))
        options = (
            ls.BayesianGPLVM(latents=1, inducing=2, iterations=1, device="cpu").fit(y).options_
        )
        return options.get("fit_rows", 0), options.get("fit_columns", 0)

    assert [sizes(1000, 200), sizes(2001, 3), sizes(30, 201)] == [(0, 0), (2000, 0), (0, 100)]


@needs_shared
def test_the_sorted_blood_cells():
    options = {**QUICK, "trials": 2, "clustering": "tied,leiden", "max_error": 0.1}
    result = ls.noise_sweep(DATA / "pbmc_sorted.h5ad", label="cell_type", **options)
    summary = result.summary
    assert list(summary["counts_per_row"]) == pytest.approx([1512, 754, 377, 152, 76], abs=4)
    assert list(summary["pca_p_false_mean"][:4]) == pytest.approx(
        [0.028, 0.033, 0.038, 0.076], abs=0.02
    )
    assert list(summary["p_false_leiden_mean"][:4]) == pytest.approx(
        [0.023, 0.024, 0.038, 0.068], abs=0.02
    )
    assert result.answer["counts_per_row"] == pytest.approx(130, abs=10)
    assert result.answer["weakest_class"] == "CD34+"


@pytest.mark.parametrize("seed", range(4))
def test_one_population_at_many_depths_is_one_cluster(seed):
    random = np.random.default_rng(seed)
    x = random.poisson(random.lognormal(0, 0.5, (400, 1)) * random.gamma(0.7, 2, 300))
    answer = ls.noise_sweep(x, depths=[1, 0.5], **{**QUICK, "clustering": None}).answer
    assert (answer["clusters"], answer["budget"]) == (1, None)
