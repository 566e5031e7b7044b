"""The methods of the noise study, the answer that they give, and the user's own among them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from command_line import DATA, FAULTS, needs_shared
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from small_sweeps import COMMON, NOISE, clusters

import latentsweep as ls

QUICK = {**COMMON, "embedding": "pca"}


def k_means(x, seed):
    return KMeans(3, n_init=3, random_state=seed).fit_predict(x)


def rings(rows=300):
    classes = np.arange(rows) % 2
    random = np.random.default_rng(0)
    angles = random.uniform(0, 2 * np.pi, rows)
    x = (1 + 3 * classes[:, None]) * np.column_stack([np.cos(angles), np.sin(angles)])
    return x + 0.05 * random.normal(size=x.shape), classes


def test_the_answer_and_the_tables_are_the_best_methods():
    x, classes = rings()
    result = ls.noise_sweep(x, labels=classes, sigmas=[0, 0.1, 1], max_error=0.1, **QUICK)
    answer, methods = result.answer, result.table("methods").set_index("method")
    assert list(methods.index) == ["auto", "full", "leiden", "pca"]
    assert answer["method"] == methods["mean_error"].idxmin() == "leiden"
    assert answer["error"] == 0
    assert 0.1 < answer["budget_low"] <= answer["budget"] <= answer["budget_high"] < 1
    assert answer["budget"] == methods["budget"]["leiden"] == result.summary["noise_budget"][0]
    assert np.isnan(methods["budget"]["pca"])
    assert ls.metrics.misclustering_rate(classes, result.embedding["cluster"]) == 0
    assert list(result.table("classes").query("sigma == 0")["p_false_mean"]) == [0, 0]

    alone = ls.noise_sweep(x, labels=classes, sigmas=[0], clustering="kmeans", **QUICK).answer
    assert alone["method"] == "kmeans"
    assert alone["error"] > 0.3


def test_without_labels_each_method_is_held_to_its_own_clean_clustering():
    result = ls.noise_sweep(rings()[0], clusters=2, sigmas=[0], **QUICK)
    first = result.trials.iloc[0]
    assert first["disagreement"] == first["disagreement_leiden"] == first["pca_disagreement"] == 0
    assert result.answer["method"] == "auto"


@pytest.mark.parametrize("options", [{}, {"clusters": 3}])
def test_one_cloud_gets_no_budget(options):
    cloud = np.random.default_rng(0).normal(size=(200, 5)) * [3, 2, 1, 1, 1]
    answer = ls.noise_sweep(cloud, **QUICK, **options).answer
    assert (answer["clusters"], answer["budget"]) == (options.get("clusters", 1), None)
    assert "one cluster" in answer["reason"]


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("embedding", ["gplvm", "pca"])
def test_every_method_takes_missing_cells(labelled, embedding):
    random = np.random.default_rng(1)
    classes = np.arange(90) % 3
    x = random.normal(size=(90, 12)) + 6 * (np.arange(12) % 3 == classes[:, None])
    x[random.uniform(size=x.shape) < 0.05] = np.nan
    options = NOISE | {"clustering": ["auto", "pooled", "leiden"], "embedding": embedding}
    result = ls.noise_sweep(x, labels=classes if labelled else None, missing="model", **options)
    assert list(result.table("methods")["error"]) == [0, 0, 0, 0]
    assert ls.metrics.misclustering_rate(classes, result.embedding["cluster"]) == 0


def test_the_quick_embedding_is_pca_and_places_new_rows():
    x, classes = clusters()
    result = ls.noise_sweep(x, labels=classes, sigmas=[0], latents=2, missing="model", **QUICK)
    assert "elbo" not in result.trials
    assert result.answer["gplvm_gained"] is None
    model, peer, new = result.model(), PCA(2).fit(x), clusters(1)[0]
    signs = np.sign((model.latent_means_ * peer.transform(x)).sum(axis=0))
    np.testing.assert_allclose(
        result.embedding[["latent_1", "latent_2"]] * signs, peer.transform(x)
    )
    np.testing.assert_allclose(model.transform(new) * signs, peer.transform(new))
    in_plane = peer.inverse_transform(peer.transform(new))
    in_plane[:, 1] = np.nan
    np.testing.assert_allclose(model.transform(in_plane) * signs, peer.transform(new), atol=0.01)


def test_the_users_function_sees_each_noisy_table_and_gets_a_budget():
    x, classes = clusters(rows=600)
    x[:, 1] += 7
    seen = []

    def watched(noisy, seed):
        seen.append(np.std(noisy - (x - x.mean(axis=0))))
        return pd.Series(k_means(noisy, seed)).map({0: "a", 1: "b", 2: None})

    options = QUICK | {"sigmas": [0, 3], "clustering": "custom", "cluster": watched}
    result = ls.noise_sweep(x, labels=classes, **options)
    np.testing.assert_allclose(sorted(seen[-4:]), [0, 0, 3, 3], rtol=0.05, atol=1e-9)
    assert result.answer["method"] == "custom"
    assert 0 < result.answer["budget"] < 3


def test_a_function_that_loses_is_still_reported_and_another_is_not_taken_for_it(tmp_path):
    x, classes = clusters()
    options = NOISE | {"labels": classes, "out": tmp_path}
    poor = ls.noise_sweep(x, cluster=lambda noisy, _: noisy[:, 3] > 0, **options)
    assert poor.trials["p_false_custom"].min() > 0.3
    assert poor.answer["method"] != "custom"
    assert "By your own function, there is no budget" in poor.conclusion
    with ThreadPoolExecutor(2) as pool:
        good = ls.noise_sweep(x, cluster=k_means, executor=pool, **options)
    assert good.trials["p_false_custom"].max() < 0.1


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"cluster": 3}, TypeError, "clusters for their number"),
        ({"cluster": lambda x, _: x}, ValueError, r"shape \(30, 4\)"),
        ({"cluster": lambda x, _: [0, 1]}, ValueError, "2 values for 30 rows"),
        ({"cluster": lambda x, _: 1 / 0}, ZeroDivisionError, "division"),
        ({"clustering": "custom"}, ValueError, "needs your function"),
    ],
)
def test_a_faulty_function_is_refused_before_anything_is_written(options, error, text, tmp_path):
    with pytest.raises(error, match=text):
        ls.noise_sweep(clusters()[0], out=tmp_path / "o", **NOISE, **options)
    assert not (tmp_path / "o").exists()


@needs_shared
@pytest.mark.parametrize(
    ("name", "label", "most"), [("wine", "cultivar", 0.04), ("breast_cancer", "benign", 0.08)]
)
def test_real_tables_are_clustered_well_by_default(name, label, most):
    answer = ls.noise_sweep(DATA / f"{name}.csv", label=label, **COMMON).answer
    assert answer["error"] <= most
    assert answer["budget"] > 0
    assert answer["gplvm_gained"] is False


@needs_shared
def test_oil_gets_the_iterations_that_it_needs_and_gains_from_the_gplvm():
    oil = {"labels": DATA / "oil_train_labels.txt", "sigmas": [0], **COMMON}
    result = ls.noise_sweep(DATA / "oil_train.txt", **oil)
    assert set(result.trials["status"]) == {"ok"}
    assert result.trials["iterations"].min() > 400
    assert result.trials["p_false"].max() <= 0.09
    assert result.answer["gplvm_gained"] is True
    held = ls.noise_sweep(DATA / "oil_train.txt", iterations=400, **oil).trials
    assert set(held["status"]) == {"not_converged"}


@needs_shared
@pytest.mark.parametrize(
    ("path", "options", "count", "reason"),
    [
        (FAULTS / "cloud_rare_labels.csv", {"label": "kind"}, 2, "chance"),
        (FAULTS / "one_cloud.csv", {}, 1, "one cluster"),
        (FAULTS / "one_cloud.csv", {"clustering": "full"}, 1, "one cluster"),
        (FAULTS / "gaussian.csv", {}, 1, "one cluster"),
        (FAULTS / "blobs.csv", {"drop": "kind"}, 3, None),
        (DATA / "wine.csv", {"label": "cultivar", "clustering": "full", "trials": 5}, 3, "falls"),
    ],
)
def test_a_budget_is_given_only_where_the_data_supports_one(path, options, count, reason):
    result = ls.noise_sweep(path, **COMMON | options)
    assert result.answer["clusters"] == count
    assert (result.answer["budget"] is None) == (reason is not None)
    assert ("survives" in result.conclusion) == (reason is None)
    assert reason is None or reason in result.answer["reason"]
