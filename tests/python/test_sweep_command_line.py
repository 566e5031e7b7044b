"""Python and the command line are one engine."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pytest
from small_sweeps import NOISE, WIDTH, assert_same_trials, clusters, mixture, run_program

import latentsweep as ls

STUDIES: dict[str, tuple[Any, dict[str, Any]]] = {
    "width": (ls.width_sweep, WIDTH | {"frames": 4}),
    "noise": (ls.noise_sweep, NOISE),
}


def write_data(kind: str, path: Path) -> pd.DataFrame:
    values, classes = mixture()[:2] if kind == "width" else clusters()
    frame = pd.DataFrame(values).add_prefix("x").assign(kind=classes)
    frame.to_csv(path, index=False)
    return frame


@pytest.mark.parametrize("kind", STUDIES)
def test_same_numbers(kind: str, program: Path, tmp_path: Path) -> None:
    sweep, options = STUDIES[kind]
    file, out = tmp_path / "data.csv", tmp_path / "out"
    frame = write_data(kind, file)
    run_program(program, kind, file, label="kind", out=out, **options).check_returncode()

    loaded = ls.load(out)
    for name in loaded.tables:
        written = pd.read_csv(out / kind / f"{name}.csv", dtype=str)
        numbers = loaded.table(name).select_dtypes("number").astype(float)
        pd.testing.assert_frame_equal(
            numbers, written[numbers.columns].astype(float), check_exact=True
        )
    for result in (
        sweep(file, label="kind", **options),
        sweep(frame, label="kind", **options),
        sweep(frame.to_numpy()[:, :-1], labels=frame["kind"].to_numpy(), **options),
    ):
        assert_same_trials(result.trials, loaded.trials)
        pd.testing.assert_frame_equal(result.summary, loaded.summary, check_exact=True)


def test_python_resumes_the_command_lines_folder(program: Path, tmp_path: Path) -> None:
    file, out = tmp_path / "data.csv", tmp_path / "out"
    write_data("noise", file)
    run_program(program, "noise", file, out=out, **NOISE).check_returncode()
    before = ls.load(out)
    after = ls.noise_sweep(file, out=out, **{**NOISE, "trials": 3}).trials
    assert len(after) == 6
    # A trial that ran again would have taken another time.
    assert list(after.query("trial < 2")["seconds"]) == list(before.trials["seconds"])


def test_the_command_line_resumes_pythons_folder(program: Path, tmp_path: Path) -> None:
    y, classes = clusters()
    half = ls.noise_sweep(y, labels=classes, out=tmp_path, shard="0/2", **NOISE)
    assert (half.status.done, half.status.left, half.studies) == (2, 2, [])
    with pytest.raises(ValueError, match="unfinished"):
        half.table("trials")
    assert "Ran 2 of 2 trials" in run_program(program, "run", tmp_path).stderr
    assert_same_trials(ls.load(tmp_path).trials, ls.noise_sweep(y, labels=classes, **NOISE).trials)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"sigma": 1}, TypeError),
        ({"latents": 0}, ValueError),
        ({"noise": "gausian"}, ValueError),
        ({"label": "knid"}, ValueError),
        ({"device": "gpu"}, ValueError),
        ({"labels": "absent.csv"}, ValueError),
    ],
)
def test_same_errors(
    options: dict[str, Any], error: type[Exception], program: Path, tmp_path: Path
) -> None:
    file = tmp_path / "data.csv"
    write_data("noise", file)
    with pytest.raises(error) as raised:
        ls.noise_sweep(file, **options)
    assert run_program(program, "noise", file, **options).stderr == f"error: {raised.value}\n"


def test_several_studies(program: Path, tmp_path: Path) -> None:
    study = 'generate = "tcl"\nsamples = 400\nsteps = 5\n'
    spec = tmp_path / "two.toml"
    spec.write_text(
        f'trials = 1\n[[width]]\nname = "a"\nwidths = [4]\n{study}'
        f'[[width]]\nname = "b"\nwidths = [8]\n{study}'
    )
    run_program(program, "run", spec, out=tmp_path / "out", device="cpu").check_returncode()
    result = ls.load(tmp_path / "out")
    assert result.studies == ["a", "b"]
    assert [list(result[name].trials["width"]) for name in result.studies] == [[4], [8]]
    assert result.model(result["b"].trials["id"][0]).get_params()["width"] == 8
    assert result["a"].model().get_params()["width"] == 4
    for name in result:
        assert result[name].answer == json.loads((result.folder / name / "answer.json").read_text())
    assert result["a"].answer["trial"] != result["b"].answer["trial"]
    assert "a: means" in repr(result) and "a: means" not in repr(result["b"])
    with pytest.raises(ValueError, match=r"result\['a'\]"):
        result.table("trials")
    with pytest.raises(KeyError, match="no study 'c'"):
        result["c"]


def test_load_refuses_other_folders(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match=str(tmp_path)):
        ls.load(tmp_path)


def test_version(program: Path) -> None:
    assert ls.__version__ in run_program(program, "--version").stdout.split()
