"""What releases stored still opens, whole. The samples are in `shared/released`."""

import csv
import io
import json
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentsweep as ls

RELEASED = Path(__file__).resolve().parents[3] / "shared/released"
if not RELEASED.is_dir():
    pytest.skip(f"{RELEASED} is absent.", allow_module_level=True)

STUDIES = ["noise", "width"]
# The commands that began the sweeps, whose tables came from standard input.
COMMANDS = {
    "noise": "--label kind --sigmas 0,1 --latents 3 --inducing 10 --iterations 60",
    "width": "--widths 6,12 --steps 200 --frames 11",
}
NEW_ROWS = {"noise": "new_cells", "width": "new_recording"}


@pytest.fixture(params=sorted(path.name for path in RELEASED.iterdir() if path.is_dir()))
def release(request, tmp_path):
    """A copy that may be written to."""
    copy = shutil.copytree(RELEASED / request.param, tmp_path / "release")
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o755)
    return copy


@pytest.fixture
def run(program, release):
    def run(*arguments, text=""):
        done = subprocess.run(
            [program, *arguments], cwd=release, input=text, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


def records(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def compares_trials(column):
    return column == "agreement" or column.startswith("between_")


def assert_keeps(found, expected, columns=None):
    by_id = {row["id"]: row for row in found}
    for row in expected:
        for column in columns or row:
            cell = by_id[row["id"]][column]
            if compares_trials(column) and row[column]:
                assert float(cell) == pytest.approx(float(row[column]), rel=1e-4, abs=1e-4)
            else:
                assert cell == row[column], (row["id"], column)


def segments(sweep):
    return {path.name: path.read_bytes() for path in (sweep / "store/segments").iterdir()}


def stored_table(sweep):
    """The sweep's data as CSV again, read as docs/store.md describes it."""
    (path,) = (sweep / "store/data").glob("*.json")
    about = json.loads(path.read_text())
    values = np.fromfile(path.with_suffix(".bin"), "<f8").reshape(about["rows"], -1)
    frame = pd.DataFrame(values, columns=about["columns"])
    if (labels := about["labels"])["names"]:
        frame.insert(0, "kind", np.array(labels["names"])[labels["classes"]])
    return frame.to_csv(index=False)


def test_every_sample_is_covered(release):
    known = {f"{study}_sweep" for study in STUDIES}
    known |= {name + end for name in NEW_ROWS.values() for end in (".csv", "_placed.csv")}
    known |= {name + end for name in ("gplvm", "ica") for end in (".pickle", "_placed.csv")}
    assert {path.name for path in release.iterdir()} == known


@pytest.mark.parametrize("command", ["report", "run"])
@pytest.mark.parametrize("study", STUDIES)
def test_a_sweep_keeps_its_trials_and_computes_nothing(release, run, study, command):
    sweep = release / f"{study}_sweep"
    table = sweep / study / "trials.csv"
    expected, stored = records(table), segments(sweep)
    table.unlink()
    run(command, sweep)
    assert len(records(table)) == len(expected)
    assert_keeps(records(table), expected)
    assert segments(sweep) == stored
    assert (sweep / "report.html").is_file()


@pytest.mark.parametrize("study", STUDIES)
def test_report_adds_the_answer(release, run, study):
    sweep = release / f"{study}_sweep"
    before = ls.load(sweep)
    assert set(before.answer) == {"trial", "reason"} and "report" in before.answer["reason"]
    assert before.answer["trial"] == before.recommended is not None
    run("report", sweep)
    after = ls.load(sweep)
    answer = after.answer
    assert answer == json.loads((sweep / study / "answer.json").read_text())
    assert answer["trial"] == before.recommended
    for name in before.tables:
        numbers = before.table(name).dropna(axis=1, how="all").select_dtypes("number")
        assert after.table(name)[numbers.columns].dtypes.equals(numbers.dtypes)
    if study == "noise":
        assert answer["error"] == pytest.approx(before.summary["p_false_mean"][0])
    elif answer["width"] is None:
        assert answer["reason"] in after.conclusion
        assert np.linalg.eigvalsh(before.embedding.filter(like="latent").corr())[0] < 0.01
    else:
        assert f"Use width {answer['width']}." in before.conclusion


@pytest.mark.parametrize("by_spec", [False, True])
@pytest.mark.parametrize("study", STUDIES)
def test_more_trials_use_the_method_that_a_sweep_began_with(release, run, study, by_spec):
    sweep = release / f"{study}_sweep"
    table = sweep / study / "trials.csv"
    expected, data = records(table), stored_table(sweep)
    command = ["run", sweep / "spec.toml"] if by_spec else [study, "-", *COMMANDS[study].split()]
    command += ["--device", "cpu", "--trials", "3", "--out", sweep]

    assert "4 trials stored, 2 to run" in run(*command, text=data).stderr
    own = [column for column in expected[0] if not compares_trials(column)]
    assert_keeps(records(table), expected, [c for c in own if c != "message"])

    # Made afresh, the added trials repeat, and the released ones show the method by their numbers.
    added = [row for row in records(table) if row["trial"] == "2"]
    run(*command, "--recompute", text=data)
    score, tolerance = {"noise": ("elbo", 1e-2), "width": ("train_loss", 1e-4)}[study]
    again = {row["id"]: float(row[score]) for row in records(table)}
    assert [again[row["id"]] for row in added] == [float(row[score]) for row in added] != []
    for row in expected:
        assert again[row["id"]] == pytest.approx(float(row[score]), rel=tolerance)


@pytest.mark.parametrize(
    ("study", "trial"), [("noise", "noise_gaussian_0_t1"), ("width", "width_12_935_200_t1")]
)
def test_a_sweep_places_new_rows(release, run, study, trial):
    rows = NEW_ROWS[study]
    placed = run("transform", f"{study}_sweep", f"{rows}.csv", "--trial", trial).stdout
    expected = pd.read_csv(release / f"{rows}_placed.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(placed)), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(("model", "rows"), [("gplvm", "new_cells"), ("ica", "new_recording")])
def test_a_pickled_estimator_places_new_rows(release, model, rows):
    estimator = pickle.loads((release / f"{model}.pickle").read_bytes())
    frame = pd.read_csv(release / f"{rows}.csv").drop(columns="kind", errors="ignore")
    expected = np.loadtxt(release / f"{model}_placed.csv", delimiter=",")
    np.testing.assert_allclose(estimator.transform(frame), expected, rtol=0, atol=1e-5)
