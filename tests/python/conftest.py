from pathlib import Path

import pytest
from command_line import CommandLine

import latentsweep


@pytest.fixture(scope="session")
def program() -> Path:
    """The command line's program, of the same build as the package."""
    return Path(latentsweep.__file__).parents[2] / "latentsweep"


@pytest.fixture
def cli(program, tmp_path):
    return CommandLine(program, tmp_path)
