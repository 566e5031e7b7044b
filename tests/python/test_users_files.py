"""A sweep loses no file of the user's, keeps within its memory, and resumes as it began."""

import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import QUICK_NOISE

OLD = Path(__file__).parent / "format_1_sweep"


@pytest.fixture
def table(cli):
    return cli.save(pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3))).add_prefix("g"))


@pytest.fixture
def sweep(cli, table):
    cli("noise", table, *QUICK_NOISE, "--out", "o")
    return cli.folder / "o"


def test_sweeps_that_start_together_take_their_own_folders(cli, table):
    started = [cli.start("noise", table, *QUICK_NOISE, "--seed", seed) for seed in range(6)]
    assert [(process.communicate(), process.returncode)[1] for process in started] == [0] * 6
    seeds = [cli.rows(path)[0]["seed"] for path in cli.folder.glob("results*/noise/trials.csv")]
    assert sorted(seeds) == list("012345")


@pytest.mark.parametrize("command", ["run", "report"])
def test_an_edited_spec_is_kept_and_can_be_run(cli, sweep, command):
    spec = sweep / "spec.toml"
    edit = spec.read_text().replace("trials = 1", "trials = 3")
    spec.write_text(edit)
    assert "latentsweep run o/spec.toml --out o" in cli(command, "o")
    assert spec.read_text() == edit
    cli("run", "o/spec.toml", "--out", "o")
    assert len(cli.rows("o/noise/trials.csv")) == 3
    assert "was edited" not in cli(command, "o")


@pytest.mark.parametrize("link", [False, True])
def test_an_input_is_never_replaced(cli, sweep, link):
    path = sweep / "noise/embedding.csv"
    before = path.read_bytes()
    if link:
        (path := cli.folder / "link.csv").symlink_to(sweep / "noise/embedding.csv")
    assert "is an input" in cli("noise", path, *QUICK_NOISE, "--out", "o", status=2)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["other/summary.csv", "other/embedding.csv", "report.html"])
def test_a_users_file_is_never_replaced(cli, table, sweep, name):
    (sweep / "other").mkdir()
    (sweep / name).write_text("mine")
    words = ["noise", table, *QUICK_NOISE, "--name", "other", "--out", "o"]
    assert name in cli(*words, status=2)
    assert (sweep / name).read_text() == "mine"
    (sweep / name).unlink()
    cli(*words)


def test_a_spec_stops_at_changed_data(cli, table, sweep):
    cli("run", "o/spec.toml", "--out", "same")
    cli.save(pd.read_csv(cli.folder / table)[1:])
    assert "--accept changed-data" in cli("run", "o/spec.toml", "--out", "new", status=2)
    assert not (cli.folder / "new").exists()
    cli("run", "o/spec.toml", "--out", "new", "--accept", "changed-data")
    cli.save(pd.read_csv(cli.folder / table)[1:])
    cli("run", "new/spec.toml", "--out", "newer", status=2)


def test_a_fresh_volume_counts_as_empty(cli, table):
    (cli.folder / "volume/lost+found").mkdir(parents=True)
    cli("noise", table, *QUICK_NOISE, "--out", "volume")


def limited(which):
    return {"preexec_fn": lambda: resource.setrlimit(which, (2_000_000 << 10,) * 2)}


@pytest.mark.parametrize(
    "limit",
    [
        limited(resource.RLIMIT_AS),
        limited(resource.RLIMIT_DATA),
        {"env": {**os.environ, "SLURM_MEM_PER_NODE": "2000"}},
        {"env": {**os.environ, "SLURM_MEM_PER_CPU": "500", "SLURM_CPUS_PER_TASK": "4"}},
    ],
)
def test_limits_on_memory_count_in_the_budget(cli, limit):
    words = ["width", "--generate", "tcl", "--widths", "8", "--device", "cpu", "--threads", "2"]
    assert "budget is 1." in cli(*words, "--samples", "50000000", status=2, **limit)


@pytest.mark.parametrize("by", ["folder", "spec", "command"])
def test_a_sweep_of_format_1_keeps_its_columns_and_defaults(cli, by):
    """Its table has a year, a code and two units."""
    shutil.copytree(OLD, cli.folder / "o")
    command = ["noise", "-", *QUICK_NOISE[:2], *QUICK_NOISE[4:]]
    words = {"folder": ["run", "o"], "spec": ["run", "o/spec.toml"], "command": command}[by]
    if by != "folder":
        words = [*words, "--trials", "2", "--out", "o"]
    with (OLD / "table.csv").open() as table:
        said = cli(*words, stdin=table)
    assert f"1 trial stored, {0 if by == 'folder' else 1} to run" in said
    assert ("began in format 1" in said) == (by != "folder")
    with (OLD / "table.csv").open() as table:
        assert "--accept codes" in cli(*command, "--out", "new", status=2, stdin=table)


def test_an_edit_that_an_older_folder_cannot_show_is_copied(cli):
    shutil.copytree(OLD, cli.folder / "o")
    (cli.folder / "o/report.html").write_text("mine")
    cli("report", "o")
    assert (cli.folder / "o/store/earlier/report.html").read_text() == "mine"
