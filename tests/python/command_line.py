"""The program, run in a test's own folder."""

import csv
import json
import subprocess
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"
FAULTS, DATA = SHARED / "cases/faults", SHARED / "data"
needs_shared = pytest.mark.skipif(not any(DATA.glob("*")), reason=f"{DATA} has no files.")

QUICK_NOISE = ["--sigmas", "0", "--trials", "1", "--inducing", "4", "--iterations", "2"]
QUICK_WIDTH = ["--widths", "4", "--trials", "1", "--steps", "5"]


class CommandLine:
    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def start(self, *words, **more):
        return subprocess.Popen(
            [self.program, *map(str, words)],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **more,
        )

    def __call__(self, *words, status=0, **more):
        """What it printed on standard error."""
        process = self.start(*words, **more)
        self.output, said = process.communicate()
        assert process.returncode == status, said
        return said

    def save(self, frame, name="table.csv", **form):
        frame.to_csv(self.folder / name, **{"index": False, **form})
        return name

    def inspect(self, *words):
        self("inspect", *words, "--json")
        return json.loads(self.output)

    def checks(self, *words):
        return [found["check"] for found in self.inspect(*words)["checks"]]

    def plan(self, study, *words, status=0):
        quick = {"noise": QUICK_NOISE, "width": QUICK_WIDTH}[study]
        return self(study, *words, *quick, "--dry-run", "--device", "cpu", status=status)

    def rows(self, path):
        return list(csv.DictReader((self.folder / path).read_text().splitlines()))

    def error_rate(self, *words):
        self("noise", *words, "--sigmas", "0", "--trials", "1", "--device", "cpu", "--out", "o")
        return float(self.rows("o/noise/summary.csv")[0]["p_false_mean"])
