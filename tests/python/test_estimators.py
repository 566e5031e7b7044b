import io
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import latentsweep as ls

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ROWS = 60
U = np.arange(ROWS) % 5


def ica(**given: Any) -> ls.ContrastiveICA:
    return ls.ContrastiveICA(**{"width": 4, "steps": 5, "batch": 8, **given})


def gplvm(**given: Any) -> ls.BayesianGPLVM:
    return ls.BayesianGPLVM(**{"inducing": 3, "iterations": 5, **given})


both = pytest.mark.parametrize("make", [ica, gplvm])


@pytest.fixture
def frame() -> pd.DataFrame:
    random = np.random.default_rng(0)
    t = random.uniform(-2, 2, ROWS)
    curve = np.column_stack([t, np.sin(t), np.cos(t)]) + 0.05 * random.normal(size=(ROWS, 3))
    return pd.DataFrame(curve, columns=["a", "b", "c"])


def run(program: Path, *arguments: object) -> str:
    command = [str(word) for word in (program, *arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def in_new_process(script: str, given: object, **environment: str) -> Any:
    """Pickles go in on standard input, and come out on standard output."""
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps(given),
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        check=True,
    )
    return pickle.loads(done.stdout)


def read_csv(text: str) -> pd.DataFrame:
    """As text, since not every release of pandas reads numbers exactly."""
    return pd.read_csv(io.StringIO(text), dtype=object)


@pytest.mark.filterwarnings("ignore:column .* of the variance")
@estimator_checks.parametrize_with_checks(  # type: ignore[untyped-decorator]
    [ica(), ica(frames=2), gplvm(), gplvm(missing="model")]
)
def test_scikit_learns_checks(estimator: Any, check: Callable[[Any], None]) -> None:
    check(estimator)


@both
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_scikit_learns_checks_of_names(make: Any, check: str) -> None:
    getattr(estimator_checks, check)(type(make()).__name__, make())


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (ica(), "width --widths 4 --steps 5 --batch 8 --split none"),
        (gplvm(), "noise --sigmas 0 --inducing 3 --iterations 5"),
    ],
)
def test_numbers_and_defaults_are_the_command_lines(
    estimator: Any, options: str, frame: pd.DataFrame, program: Path, tmp_path: Path
) -> None:
    file, out = tmp_path / "x.csv", tmp_path / "out"
    frame.to_csv(file, index=False)
    run(program, *options.split(), file, "--trials", 1, "--out", out)
    expected = read_csv(run(program, "transform", out, file)).filter(like="latent").astype(float)

    fitted = clone(estimator).set_output(transform="pandas").fit(frame)
    pd.testing.assert_frame_equal(fitted.transform(frame), expected, check_exact=True)
    swept = ls.load(out).model()
    assert type(swept) is type(estimator)
    apart = {"data": "", "clusters": ""}  # a single model clusters nothing
    assert swept.options_ | apart == fitted.options_ | apart
    assert {key: swept.scores_[key] for key in fitted.scores_} == fitted.scores_
    for rows in (file, frame.to_numpy(), frame[["c", "a", "b"]].assign(note="text")):
        assert_array_equal(swept.transform(rows), expected)
    assert_array_equal(clone(swept).fit_transform(frame), expected)


def test_a_sweeps_model_has_its_own_grid_point(program: Path, tmp_path: Path) -> None:
    options = "width --generate tcl --samples 50 --widths 2,3 --steps 2 --probe-points 0 --trials 1"
    run(program, *options.split(), "--out", tmp_path)
    trials = read_csv((tmp_path / "width" / "trials.csv").read_text())
    model = ls.load(tmp_path).model(trials["id"][1])
    assert isinstance(model, ls.ContrastiveICA)
    assert (model.width, model.test_loss_) == (3, float(trials["test_loss"][1]))
    assert model.transform(pd.DataFrame({"p": [1.0], "q": [2.0]})).shape == (1, 2)
    with pytest.raises(ValueError, match="has no trial"):
        ls.load(tmp_path).model("nonesuch")


def test_u_is_y_unless_u_or_frames_is_given(frame: pd.DataFrame) -> None:
    with_u = ica().fit(frame, U).transform(frame)
    assert_array_equal(ica().fit(frame, [f"class {u}" for u in U]).transform(frame), with_u)
    assert ica().fit(frame, frame[["a", "b"]]).options_["aux_type"] == "continuous"

    target = frame["a"] > 0
    pipeline = make_pipeline(ica(), LogisticRegression()).fit(frame, target, contrastiveica__u=U)
    assert_array_equal(pipeline[0].transform(frame), with_u)
    assert pipeline.predict(frame).shape == (ROWS,)
    framed = ica(frames=5).fit_transform(frame, target)
    assert_array_equal(framed, ica(frames=5).fit_transform(frame))
    assert not np.allclose(framed, with_u)
    with pytest.raises(ValueError, match="has 59 rows"):
        ica().fit(frame, U[1:])


def test_rows_are_held_out_only_on_request(frame: pd.DataFrame) -> None:
    whole, cut = ica().fit(frame), ica(split="blocked").fit(frame)
    assert whole.test_loss_ is None
    assert np.isnan(whole.loss_curve_[:, 2]).all()
    assert (cut.loss_curve_[-1, 0], cut.loss_curve_[-1, 2]) == (5, cut.test_loss_)


def test_a_gplvms_attributes_are_in_the_datas_units_and_order(frame: pd.DataFrame) -> None:
    model = gplvm(latents=2, inducing=8, iterations=1000).fit(frame)  # until the means settle
    means, variances = model.transform(frame, return_variance=True)
    assert_allclose(means, model.latent_means_, atol=0.05)
    assert_allclose(variances, model.latent_variances_, rtol=0.2)
    assert model.lengthscales_[0] < model.lengthscales_[1]
    assert model.inducing_points_.shape == (8, 2)
    assert model.noise_variance_ == pytest.approx(0.05**2, rel=0.5)

    larger = clone(model).fit(4 * frame)
    assert larger.kernel_variance_ == pytest.approx(16 * model.kernel_variance_)
    assert larger.elbo_ == pytest.approx(model.elbo_ - frame.size * np.log(4))


def test_missing_cells(frame: pd.DataFrame) -> None:
    frame.iloc[0, 1] = np.nan
    with pytest.raises(ValueError, match="--missing model"):
        gplvm().fit(frame)
    model = gplvm(missing="model").fit(frame)
    assert len(model.latent_means_) == ROWS
    assert np.isfinite(model.transform(frame)).all()
    dropped = np.isnan(ica(missing="drop").fit_transform(frame, U)).any(axis=1)
    assert list(np.flatnonzero(dropped)) == [0]


@both
def test_random_state(make: Any, frame: pd.DataFrame) -> None:
    def seed(state: object) -> object:
        return make(random_state=state).fit(frame).options_["seed"]

    assert seed(np.int64(3)) == 3
    for kind in (np.random.RandomState, np.random.default_rng):
        assert seed(kind(0)) == seed(kind(0)) != seed(kind(1))
    assert seed(None) != seed(None)


def test_bad_parameters_and_poor_fits_are_reported(frame: pd.DataFrame) -> None:
    model = ica().fit(frame)
    with pytest.raises(ValueError, match="--latents is 9, but <data> has only 3 columns"):
        model.set_params(latents=9).fit(frame)
    with pytest.raises(NotFittedError):
        model.transform(frame)
    with pytest.raises(ValueError, match="--widths has several values"):
        ica(width=[2, 4]).fit(frame)
    with pytest.raises(RuntimeError, match="Training diverged"):
        ica(learning_rate=1e30).fit(frame)
    with pytest.warns(ConvergenceWarning, match="Nothing was learnt"):
        ica(recipe="paper").fit(frame)


def test_a_model_from_a_gpu_unpickles_without_one(
    frame: pd.DataFrame, program: Path, tmp_path: Path
) -> None:
    if "emulated" not in run(program, "devices"):
        pytest.skip("needs the emulated GPU")
    models: list[Any] = [ica(device="cuda").fit(frame), gplvm(device="cuda").fit(frame)]
    assert [model.device_ for model in models] == ["emulated"] * 2
    script = """
import pickle, sys, pytest
models, rows = pickle.load(sys.stdin.buffer)
pickle.dump([model.transform(rows) for model in models], sys.stdout.buffer)
pytest.raises(RuntimeError, models[0].fit, rows).match("no GPU is usable")
"""
    without_cuda = shutil.ignore_patterns("*cuda*")
    shutil.copytree(Path(ls.__file__).parent, tmp_path / "latentsweep", ignore=without_cuda)
    placed = in_new_process(script, (models, frame), PYTHONPATH=str(tmp_path))
    assert_array_equal(placed, [model.transform(frame) for model in models])


def test_a_damaged_or_newer_pickle_is_refused(frame: pd.DataFrame) -> None:
    saved = pickle.dumps(ica().fit(frame))
    with pytest.raises(ValueError, match="damaged model"):
        pickle.loads(saved.replace(b'"relu"', b'"tanh"'))
    with pytest.raises(ValueError, match="newer latentsweep"):
        pickle.loads(saved.replace(b"latentsweep model 1", b"latentsweep model 2"))


def test_ctrl_c_from_another_thread_stops_a_fit(frame: pd.DataFrame) -> None:
    """The fit would take hours, and the timer runs only if the GIL is free."""
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    model = ica(steps=10**9)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        model.fit(frame)
    assert not hasattr(model, "scores_")


def test_the_models_work_without_scikit_learn(frame: pd.DataFrame) -> None:
    script = """
import pickle, sys
sys.modules["sklearn"] = None
import latentsweep
model, rows = pickle.load(sys.stdin.buffer)
fresh = latentsweep.BayesianGPLVM().set_params(**model.get_params()).fit(rows)
pickle.dump([model.transform(rows.to_numpy()), fresh.transform(rows)], sys.stdout.buffer)
"""
    model = gplvm().fit(frame)
    assert_array_equal(in_new_process(script, (model, frame)), [model.transform(frame)] * 2)


def test_masked_cells_are_missing(frame: pd.DataFrame) -> None:
    masked = np.ma.array(frame.to_numpy(), mask=np.eye(*frame.shape))
    expected = gplvm(missing="model").fit(masked.filled(np.nan)).elbo_
    assert gplvm(missing="model").fit(masked).elbo_ == expected


def test_a_u_in_another_order_is_refused(frame: pd.DataFrame) -> None:
    with pytest.raises(ValueError, match="the names do not join the two"):
        ica().fit(frame, pd.Series(U, index=frame.index)[::-1])


def test_a_result_keeps_its_models_when_its_folder_is_used_again(
    frame: pd.DataFrame, tmp_path: Path
) -> None:
    options = {"widths": 4, "steps": 5, "batch": 8, "trials": 1, "quiet": True, "out": tmp_path}
    first = ls.width_sweep(frame, **options)
    second = ls.width_sweep(frame[::-1], **options)
    assert first.model().train_loss_ == first.trials.train_loss[0] != second.model().train_loss_
    with pytest.raises(ValueError, match="another sweep has replaced"):
        first.table("curves")


def test_the_model_of_a_transposed_sweep_takes_rows(frame: pd.DataFrame) -> None:
    options = {"widths": 4, "steps": 5, "batch": 8, "trials": 1, "quiet": True}
    model = ls.width_sweep(frame.T, transpose=True, **options).model()
    assert_array_equal(
        model.transform(frame), ls.width_sweep(frame, **options).model().transform(frame)
    )
