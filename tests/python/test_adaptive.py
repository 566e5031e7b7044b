"""Sweeps that choose their own trials."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from small_sweeps import assert_same_trials, clusters

import latentsweep as ls

X, CLASSES = clusters(rows=600)
NOISE = {
    "labels": CLASSES,
    "embedding": "pca",
    "clustering": "tied",
    "device": "cpu",
    "quiet": True,
}
WIDTH = {
    "generate": "tcl",
    "samples": 1000,
    "steps": 300,
    "learning_rate": 0.003,
    "probe_points": 0,
    "device": "cpu",
    "quiet": True,
}


def test_levels_are_refined_around_the_budget():
    options = {**NOISE, "sigmas": [0, 1, 2, 4, 8, 16], "max_error": 0.2, "trials": 6}
    result = ls.noise_sweep(X, adaptive=True, **options)
    answer, summary = result.answer, result.summary.set_index("sigma")
    assert result.status.trials == result.status.done == summary["trials"].sum() == 18
    fine = {"sigmas": "1.6:2.6:0.2", "trials": 20, "seed": 2}
    truth = ls.noise_sweep(X, **{**options, **fine}).answer["budget"]
    assert answer["budget_low"] < truth < answer["budget_high"]
    near = summary["trials"][abs(summary.index - truth) <= 0.5]
    assert len(near) >= 2 and near.sum() > 18 / 2
    assert "did not run sigma" in repr(result._studies[0].notes) and 16 not in summary.index
    assert result.model().transform(X).shape == (600, 4)


def test_a_grid_within_the_limit_is_followed_to_its_end():
    result = ls.noise_sweep(X, adaptive=True, sigmas="0:0.3:0.05", max_error=0.2, **NOISE)
    assert (result.answer["budget"], result.answer["beyond_grid"]) == (0.3, True)


def test_without_labels_and_with_several_curves():
    result = ls.noise_sweep(
        X, adaptive=True, noise="gaussian,laplace", sigmas="0:3:0.5", **{**NOISE, "labels": None}
    )
    assert list(result.summary.groupby("noise")["trials"].sum()) == [17, 17]
    assert result.table("methods")["budget"].between(0.5, 2).all()


def test_it_claims_no_more_than_it_ran():
    options = {**NOISE, "adaptive": True, "generate": "clusters", "samples": 120, "labels": None}
    single = ls.noise_sweep(trials=1, **options).answer
    assert single["budget"] > 0 and single["budget_low"] is single["budget_high"] is None
    assert "The rate jumps" in str(ls.noise_sweep(sigmas=[0, 3], **options).conclusion)


def test_a_sweep_that_was_cut_short_says_so(cli):
    words = ["width", "--generate", "tcl", "--samples", 600, "--adaptive", "--probe-points", 0]
    process = cli.start(*words, "--device", "cpu", "--threads", 1, "--out", "cut")
    while len(list((cli.folder / "cut/store/segments").glob("*"))) < 1:
        time.sleep(0.002)
    process.terminate()
    process.communicate()
    report = (cli.folder / "cut/report.html").read_text()
    assert "rounds have not ended" in report and "did not run width" not in report


def test_another_methods_budget_needs_its_own_levels():
    truth = np.unique(CLASSES, return_inverse=True)[1]

    def fragile(x, seed):
        clean = np.corrcoef(x[:, 0], X[:, 0])[0, 1] > 0.9999
        return truth if clean else np.arange(len(x)) // 200

    options = {**NOISE, "sigmas": "0:3:0.5", "max_error": 0.2, "cluster": fragile}
    methods = ls.noise_sweep(X, adaptive=True, **options).table("methods").set_index("method")
    assert methods["budget"]["tied"] > 1 and np.isnan(methods["budget"]["custom"])
    assert "did not run" in methods["reason"]["custom"]


def test_widths_go_past_the_edge_while_they_gain():
    result = ls.width_sweep(widths=[1, 2, 3], adaptive=True, **WIDTH)
    assert list(result.summary["width"]) == [1, 2, 3, 6, 12]
    assert result.answer["width"] == 12 and "went on to width 12" in repr(result._studies[0].notes)


def test_a_width_that_may_be_the_best_gets_all_its_trials():
    for seed in range(1, 5):
        result = ls.width_sweep(widths=[8, 12, 16, 24], adaptive=True, seed=seed, **WIDTH)
        losses = result.trials.pivot(index="trial", columns="width", values="test_loss")
        excess = losses.sub(losses[losses[:3].mean().idxmin()], axis=0)
        for _, own in excess.loc[:, (losses.count() < 5) & (excess != 0).iloc[0]].items():
            assert stats.ttest_1samp(own.dropna(), 0).confidence_interval().low > 0


def test_widths_stop_where_they_gain_nothing(tmp_path):
    random = np.random.default_rng(0)
    frames = np.arange(3000) % 5
    x = random.normal(size=(3000, 2)) * random.uniform(0.2, 3, (5, 2))[frames]
    options = {"aux": frames, "steps": 150, "widths": [0, 4, 8, 16, 32, 256, 512], "device": "cpu"}
    result = ls.width_sweep(x, adaptive=True, out=tmp_path, quiet=True, **options)
    assert result.summary["width"].max() < 256
    assert "did not run width 256, 512" in (tmp_path / "report.html").read_text()


def test_a_killed_sweep_resumes_to_the_same_numbers(cli):
    words = [
        "noise",
        "--generate",
        "clusters",
        "--adaptive",
        "--inducing",
        8,
        "--iterations",
        60,
        "--device",
        "cpu",
        "--threads",
        1,
        "--checkpoint-seconds",
        0,
    ]
    cli(*words, "--out", "whole")
    expected = ls.load(cli.folder / "whole")
    process = cli.start(*words, "--out", "cut")
    while len(list((cli.folder / "cut/store/segments").glob("*"))) < 3:
        time.sleep(0.002)
    process.kill()
    process.communicate()
    assert "Resuming" in cli("run", "cut")
    # Trials beyond its rounds, from a whole sweep in the same folder, change nothing either.
    cli(*[word for word in words if word != "--adaptive"], "--trials", 2, "--out", "shared")
    cli("run", "whole/spec.toml", "--out", "shared")
    cli(*words, "--recompute", "--out", "whole")
    for folder in ("cut", "shared", "whole"):
        found = ls.load(cli.folder / folder)
        assert_same_trials(found.trials, expected.trials)
        pd.testing.assert_frame_equal(found.summary, expected.summary)
        assert found.answer == expected.answer and found.status.left == 0


def test_shards_are_refused(cli):
    words = ["noise", "--generate", "clusters", "--adaptive", "--out", "o"]
    (cli.folder / "sweep.toml").write_text('adaptive = true\n[[noise]]\ngenerate = "clusters"\n')
    assert "adaptive" in cli(*words, "--shard", "0/2", status=2)
    assert "adaptive" in cli("submit", "sweep.toml", "--shards", 2, "--dry-run", status=2)
    with ThreadPoolExecutor(2) as pool, pytest.raises(ValueError, match="adaptive"):
        ls.noise_sweep(X, adaptive=True, executor=pool, **NOISE)
    assert not (cli.folder / "o").exists()
