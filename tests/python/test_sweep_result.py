"""A result's tables, figures and summaries, and what shows while a sweep runs."""

import base64
import html
import inspect
import io
import pickle
import pydoc
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from small_sweeps import NOISE, WIDTH, clusters, mixture

import latentsweep as ls

Y, CLASSES = clusters()


@pytest.fixture(scope="module")
def noise() -> ls.SweepResult:
    return ls.noise_sweep(Y, labels=CLASSES, **{**NOISE, "sigmas": [0, 1], "seed": 2**62 + 1})


def test_types_of_columns(noise: ls.SweepResult) -> None:
    trials = noise.trials
    assert list(trials["seed"]) == [2**62 + 1] * 4
    assert {trials[name].dtype.name for name in ("trial", "seed", "iterations")} == {"int64"}
    assert trials["sigma"].dtype == np.float64
    assert all(isinstance(message, str) for message in trials["message"])
    assert all(isinstance(problem, str) for problem in noise.summary["bound_problem"])
    assert noise.embedding["cluster"].dtype == np.int64
    assert noise.recommended in set(trials["id"])
    assert noise.status.done == 4
    with pytest.raises(ValueError, match="Its tables are trials, summary"):
        noise.table("trails")


def test_failed_trials_warn() -> None:
    with pytest.warns(UserWarning, match="Failed trials") as caught:
        result = ls.width_sweep(mixture()[0], frames=4, learning_rate=[1e-3, 1e30], **WIDTH)
    assert caught[-1].filename == __file__
    assert result.status.failed == (result.trials["status"] == "failed").sum() == 4
    assert result.trials["steps"].dtype.kind == "i"
    assert "4 failed" in repr(result)


def test_plot_draws_the_summary(noise: ls.SweepResult) -> None:
    ax = noise.plot("p_false", Figure().subplots())
    assert np.array_equal(ax.lines[0].get_xydata(), noise.summary[["sigma", "p_false_mean"]])
    ax = noise.plot(ax=Figure().subplots())
    assert ax.lines[0].get_ydata().mean() == noise.table("methods")["mean_error"].min()
    assert len(ax.get_legend().texts) == 4
    with pytest.raises(ValueError, match="The scores are elbo"):
        noise.plot("elbow")


def test_plot_has_a_line_for_each_value_of_another_axis() -> None:
    result = ls.width_sweep(mixture()[0], frames=4, depth=[1, 2], **WIDTH)
    ax = result.plot("train_loss", Figure().subplots())
    assert [bars.get_label() for bars in ax.containers] == ["depth 1", "depth 2"]
    assert list(np.asarray(ax.containers[1][0].get_ydata())) == list(
        result.summary.query("depth == 2")["train_loss_mean"]
    )
    assert ax.get_xscale() == "log"
    for score in "test_loss", None:
        result.plot(score, (figure := Figure()).subplots())
        figure.savefig(io.BytesIO(), format="svg")


def test_summaries(tmp_path: Path) -> None:
    result = ls.noise_sweep(Y, labels=[f"<b>{k}" for k in CLASSES], out=tmp_path / "<b>", **NOISE)
    assert "4 of 4 trials done" in repr(result) and "p_false" in repr(result)
    page = result._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page and "p_false" in page


def test_dry_run(tmp_path: Path) -> None:
    result = ls.noise_sweep(Y, dry_run=True, out=tmp_path / "out", **NOISE)
    assert result.estimate is not None and result.estimate.host_bytes > 0
    assert repr(result).startswith("Dry run: 4 of 4 trials to run")
    assert not (tmp_path / "out").exists()


def test_a_temporary_folder_goes_with_its_result_but_a_pickle_keeps_the_tables() -> None:
    result = ls.width_sweep(mixture()[0], frames=4, **WIDTH)
    folder, pickled, trials = result.folder, pickle.dumps(result), result.trials
    assert (folder / "report.html").exists()
    del result
    assert not folder.exists()
    copy = pickle.loads(pickled)
    pd.testing.assert_frame_equal(copy.trials, trials)
    assert len(copy.table("curves")) > 0


def test_warnings_show_even_when_quiet(capfd: pytest.CaptureFixture[str]) -> None:
    with pytest.warns(UserWarning, match='^column "a" dominates'):
        ls.noise_sweep(
            pd.DataFrame(np.tile(Y, 5) * [1000, *[1] * 19]).rename(columns={0: "a"}),
            scale="center",
            **NOISE,
        )
    assert capfd.readouterr() == ("", "")


def test_bar_on_a_terminal(monkeypatch: pytest.MonkeyPatch) -> None:
    class Terminal(io.StringIO):
        def isatty(self) -> bool:
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    ls.noise_sweep(Y, **{**NOISE, "quiet": False})
    shown = terminal.getvalue()
    assert "30 rows of 4 features" in shown and "of 4 trials" in shown and "%|" in shown
    assert shown.endswith(" \r")


def test_a_notebook_gets_the_bar_and_then_the_answer_with_its_figure(monkeypatch, capsys):
    shell = SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    result = ls.noise_sweep(Y, **{**NOISE, "quiet": False})
    assert "of 4 trials" in capsys.readouterr().err
    page = pickle.loads(pickle.dumps(result))._repr_html_()
    before, image = re.fullmatch(r'(.*)<img .*base64,([^"]*)".*', page, re.DOTALL).groups()
    assert html.escape(result.conclusion[:40]) in before
    figures = {file.read_bytes(): file.stem for file in result.folder.glob("noise/figures/*")}
    assert (
        f'href="noise/figures/{figures[base64.b64decode(image)]}.svg"'
        in ((result.folder / "report.html").read_text().partition("</figure>")[0])
    )


def test_the_main_figure_shows_whichever_method_wins():
    classes = np.repeat([0, 1, 2], 20)
    y = np.random.default_rng(0).normal(size=(60, 4)) + 9 * np.eye(3, 4)[classes]
    options = {"clustering": ["custom", "tied"], "embedding": "pca", "quiet": True}
    result = ls.noise_sweep(y, labels=classes, cluster=lambda x, seed: np.arange(60) % 3, **options)
    assert result.answer["method"] != "custom" and '<img alt="p_false"' in result._repr_html_()


def test_the_bar_leaves_the_start_method_open():
    script = (
        "import latentsweep as ls, multiprocessing\n"
        "ls.width_sweep(generate='tcl', samples=400, widths=4, steps=2000, trials=1)\n"
        "multiprocessing.set_start_method('spawn')"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("sweep, key", [(ls.width_sweep, "widths"), (ls.noise_sweep, "sigmas")])
def test_help_shows_each_option_with_its_type_and_meaning(sweep, key):
    parameters = inspect.signature(sweep).parameters
    assert {key, "trials", "out", "device"} <= set(parameters) and "options" not in parameters
    assert parameters["trials"].annotation == int | None
    assert re.search(rf"\n    {key}\n +\w+", pydoc.render_doc(sweep, renderer=pydoc.plaintext))


def test_import_needs_no_extras() -> None:
    script = (
        "import sys; sys.modules.update(sklearn=None, matplotlib=None, scipy=None)\n"
        "from latentsweep import *\n"
        "print(width_sweep(generate='tcl', samples=400, widths=4, steps=2, trials=1,"
        " device='cpu').status.done)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
