"""`result.answer` says what the tables and the conclusion say."""

import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from small_sweeps import NOISE, WIDTH, clusters, mixture

import latentsweep as ls

Y, CLASSES = clusters(rows=60)
X, U, _ = mixture(rows=2000)
BUDGETS = ["budget", "budget_low", "budget_high"]


def noise(**options: Any) -> ls.SweepResult:
    options = {**NOISE, "sigmas": [0, 0.5, 3, 9], "trials": 4, "iterations": 30, **options}
    options.setdefault("labels", [f"class {k}" for k in CLASSES])
    return ls.noise_sweep(Y, scale="center", **options)


def answer_of(result: ls.SweepResult) -> dict[str, Any]:
    """Having checked that every way to it gives the same values, of the same types."""
    written = json.loads((result.folder / result.studies[0] / "answer.json").read_text())
    for copy in result, ls.load(result.folder), pickle.loads(pickle.dumps(result)):
        assert json.dumps(copy.answer, sort_keys=True) == json.dumps(written, sort_keys=True)
        assert copy.status == result.status
    assert written["trial"] == result.recommended
    return result.answer


@pytest.mark.parametrize("max_error", [None, 0.3])
def test_the_budget_is_where_the_mean_rate_crosses_the_limit(max_error: float | None) -> None:
    result = noise(max_error=max_error)
    answer = answer_of(result)
    columns = {
        "auto": "p_false",
        "full": "p_false_full",
        "leiden": "p_false_leiden",
        "pca": "pca_p_false",
    }
    means = {method: result.summary[f"{column}_mean"] for method, column in columns.items()}
    best = min(means, key=lambda method: means[method].mean())
    sigmas, rates = result.summary["sigma"].to_numpy(), means[best].to_numpy()
    limit = max_error or rates[0] + 0.05
    over = np.flatnonzero(rates >= limit)[0]
    crossing = np.interp(limit, rates[over - 1 : over + 1], sigmas[over - 1 : over + 1])
    assert answer["budget"] == pytest.approx(crossing)
    assert 0 < answer["budget_low"] <= crossing <= answer["budget_high"]
    assert f"up to sigma {crossing:.3g} " in result.conclusion
    assert answer["error"] == pytest.approx(rates[0])
    assert answer["beyond_grid"] is False and answer["reason"] is None
    assert (answer["method"], answer["clusters"]) == (best, 3)
    assert answer["weakest_class"] in set(result.table("classes")["class"])
    assert result.trials.set_index("id").loc[answer["trial"], "sigma"] == 0


def test_a_grid_within_the_limit_gives_its_end() -> None:
    result = noise(sigmas=[0, 0.25], max_error=0.5)
    answer = answer_of(result)
    assert (result.summary["p_false_mean"] < 0.5).all()
    assert answer["beyond_grid"] is True and answer["reason"] is None
    assert [answer[name] for name in BUDGETS] == [0.25] * 3
    assert "up to sigma 0.25 at least" in result.conclusion


def test_a_grid_over_the_limit_gives_no_budget() -> None:
    result = noise(sigmas=[0, 0.5], max_error=0.01, labels=[*CLASSES[:50], *[0] * 10])
    answer = answer_of(result)
    lowest = result.summary["p_false_mean"][0]
    assert answer["error"] == pytest.approx(lowest) and lowest > 0.01
    assert [answer[name] for name in BUDGETS] == [None] * 3
    assert all(f"already {lowest:.3f}" in text for text in (answer["reason"], result.conclusion))
    assert result.model().transform(Y).shape == (60, 2)


def test_a_fit_that_finds_only_noise_gives_no_budget() -> None:
    result = noise(sigmas=[9, 12], clustering="full")
    answer = answer_of(result)
    assert (result.trials["active_dims"] == 0).all()
    assert [answer[name] for name in BUDGETS] == [None] * 3
    assert "everything as noise" in answer["reason"] and answer["reason"][1:] in result.conclusion


def test_the_width_is_the_one_that_learns() -> None:
    options = {**WIDTH, "widths": [1, 16], "steps": 500, "learning_rate": 0.005, "trials": 3}
    result = ls.width_sweep(X, aux=U, recipe="paper", **options)
    answer = answer_of(result)
    losses = result.summary.set_index("width")["test_loss_mean"]
    assert answer["width"] == losses.idxmin() == 16 and type(answer["width"]) is int
    assert answer["trial"] == result.trials.set_index("id").query("width == 16").test_loss.idxmin()
    assert answer["reason"] is None
    assert result.conclusion.startswith("Use width 16.")


def test_losses_at_chance_give_no_width() -> None:
    result = ls.width_sweep(X, aux=np.random.default_rng(0).permutation(U), **WIDTH)
    answer = answer_of(result)
    assert (result.summary["test_loss_mean"] > 0.69).all()
    assert answer["width"] is None
    assert "guessing" in answer["reason"] and answer["reason"] in result.conclusion
    assert result.model().transform(X).shape == X.shape


@pytest.mark.filterwarnings("ignore:Failed trials")
def test_failed_trials_give_neither_a_width_nor_a_trial(tmp_path: Path) -> None:
    answer = answer_of(ls.width_sweep(X, aux=U, learning_rate=1e30, out=tmp_path, **WIDTH))
    assert answer["width"] is None and answer["trial"] is None
    assert "no trial succeeded" in answer["reason"]
