"""Sweeps that are killed, stopped, shared out and resumed, through the real program.

Usage: long_runs_test.py PROGRAM [SUITE...]
"""

import collections
import csv
import json
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
import zipfile
from pathlib import Path

PROGRAM = Path(sys.argv.pop(1)).resolve()
STORES = Path(__file__).resolve().parent / "stores"

SPEC = """
device = "cpu"
trials = 3
[[width]]
generate = "tcl"
widths = [3, 20]
samples = 300
steps = 150
batch = 64
probe_points = 10
[[width]]
name = "recorded"
data = "cells.csv"
label = "kind"
widths = 5
steps = 100
batch = 32
restarts = 2
[[noise]]
data = "cells.csv"
label = 1
sigmas = "0:0.6:0.3"
inducing = 7
iterations = 25
[[noise]]
name = "unlabelled"
data = "cells.csv"
drop = "kind"
sigmas = [0, 0.5]
inducing = 5
iterations = 10
"""
TRIALS = 24

# One trial, of as many steps as follow.
ONE_TRIAL = ["width", "--generate", "tcl", "--widths", "4", "--samples", "200", "--device", "cpu"]
ONE_TRIAL += ["--probe-points", "0", "--out", "out", "--trials", "1", "--steps"]


def tables(folder):
    """Every table, without the times."""
    found = {}
    for path in folder.glob("*/*.csv"):
        with path.open(newline="") as file:
            rows = list(csv.DictReader(file))
        for row in rows:
            row.pop("seconds", None)
        found[path.relative_to(folder)] = rows
    return found


def committed(folder):
    """How often the store holds each trial, read as docs/store.md says."""
    trials = collections.Counter()
    for path in folder.glob("store/segments/*.zip"):
        with zipfile.ZipFile(path) as segment:
            assert segment.testzip() is None
            index = json.loads(segment.read("index.json"))
        trials.update((index["origins"][row[0]]["key"], row[1]) for row in index["trials"])
    return trials


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Sweeps(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.root / "out"
        draw = random.Random(1)
        rows = [
            f"k{row % 3}," + ",".join(str(8 * (row % 3 == j) + draw.random()) for j in range(4))
            for row in range(90)
        ]
        (self.root / "cells.csv").write_text("\n".join(["kind,a,b,c,d", *rows, ""]))
        (self.root / "sweep.toml").write_text(SPEC)

    def start(self, *arguments, before=lambda: None):
        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored
            before()

        process = subprocess.Popen(
            [PROGRAM, *arguments],
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=prepare,
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=600)
        self.assertEqual(process.returncode, status, err)
        return out + err

    def call(self, *arguments, status=0, **keywords):
        return self.finish(self.start(*arguments, **keywords), status)

    def counts(self):
        return json.loads(self.call("status", "out", "--json"))

    def wait_for(self, process, condition):
        deadline = time.monotonic() + 300
        while not condition():
            self.assertIsNone(process.poll())
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)

    def undisturbed(self):
        self.call("run", "sweep.toml", "--out", "whole", "--threads", "1")
        expected = tables(self.root / "whole")
        trials = [rows for path, rows in expected.items() if path.name == "trials.csv"]
        self.assertEqual(sum(map(len, trials)), TRIALS)
        return expected

    def survive_kills(self, kills):
        """Sweeps again and again, until that many kills have met a running process."""
        start = time.monotonic()
        expected = self.undisturbed()
        longest = (time.monotonic() - start) / 3
        moments = random.Random(7)
        command = ["run", "sweep.toml", "--out", "out", "--checkpoint-seconds", "0.005"]
        tally = collections.Counter()
        while tally["kills"] < kills:
            held = collections.Counter()
            while True:
                process = self.start(*command)
                if tally["kills"] < kills:
                    time.sleep(moments.uniform(0, longest))
                    process.kill()
                err = process.communicate()[1]
                tally["resumed from a checkpoint"] += "from a checkpoint" in err
                before, held = held, committed(self.out)
                self.assertLessEqual(before, held)
                if process.returncode != -signal.SIGKILL:
                    break
                tally["kills"] += 1
                if held:
                    counts = self.counts()
                    self.assertEqual((counts["done"], counts["running"]), (len(held), 0))
            self.assertEqual(process.returncode, 0, err)
            self.assertEqual(list(held.values()), [1] * TRIALS)  # none was computed twice
            self.assertEqual(tables(self.out), expected)
            self.assertEqual(list(self.out.glob("store/checkpoints/[!.]*")), [])
            shutil.rmtree(self.out)
            tally["sweeps"] += 1
        print(dict(tally))


class Resuming(Sweeps):
    def test_threads_shards_and_a_later_report_agree(self):
        expected = self.undisturbed()
        self.call("run", "sweep.toml", "--out", "two", "--threads", "2")
        self.assertEqual(tables(self.root / "two"), expected)
        command = ["run", "sweep.toml", "--out", "out", "--shard"]
        for shard in [self.start(*command, f"{i}/3") for i in range(3)]:
            self.finish(shard)
        (self.root / "cells.csv").unlink()
        self.assertNotIn("missing", self.call("report", "out"))
        self.assertEqual(tables(self.out), expected)
        self.assertEqual(list(committed(self.out).values()), [1] * TRIALS)

    def test_two_processes_may_do_the_same_work(self):
        expected = self.undisturbed()
        command = ["run", "sweep.toml", "--out", "out", "--checkpoint-seconds", "0.005"]
        for process in [self.start(*command), self.start(*command)]:
            self.finish(process)
        self.assertEqual(tables(self.out), expected)
        self.assertIn("Ran 0 of 0 trials", self.call(*command))
        self.assertEqual(tables(self.out), expected)

    def test_a_sweep_that_grew_equals_one_asked_for_at_once(self):
        expected = self.undisturbed()
        smaller = SPEC.replace("[3, 20]", "20").replace('"0:0.6:0.3"', "0.3")
        (self.root / "smaller.toml").write_text(smaller)
        self.call("run", "smaller.toml", "--trials", "2")
        self.assertIn("Resuming: 10 trials stored, 14 to run.", self.call("run", "sweep.toml"))
        self.assertEqual(tables(self.root / "results"), expected)
        self.assertIn("results-2/report.html", self.call("run", "smaller.toml", "--seed", "2"))
        (self.root / "results/store/manifest.json").write_text('{"format": 2}')
        self.assertIn("has format 2", self.call("run", "sweep.toml", status=2))

    def test_a_dry_run_counts_and_writes_nothing(self):
        said = self.call("run", "sweep.toml", "--out", "out", "--dry-run")
        self.assertRegex(said, r"24 to run, of 24; 0 stored.\nMemory: about .*B.\nTime: about \d")
        self.assertFalse(self.out.exists())
        self.call("run", "sweep.toml", "--out", "out", "--shard", "0/2")
        before = files(self.out)
        said = self.call("run", "out", "--dry-run")
        done = len(committed(self.out))
        self.assertIn(f"{TRIALS - done} to run, of 24; {done} stored.", said)
        self.assertEqual(files(self.out), before)

    def test_every_stored_format_opens_and_resumes(self):
        stores = sorted(STORES.iterdir())
        self.assertTrue(stores)
        for store in stores:
            shutil.rmtree(self.out, ignore_errors=True)
            shutil.copytree(store / "store", self.out / "store")
            self.call("report", "out")
            for path, rows in tables(store).items():
                for row, found in zip(rows, tables(self.out)[path], strict=True):
                    self.assertLessEqual(row.items(), found.items())
            said = self.call("run", store / "sweep.toml", "--out", "out")
            self.assertIn("Ran 0 of 0 trials", said)
            self.assertIn("made by another build", said)
            said = self.call("run", store / "sweep.toml", "--out", "out", "--recompute")
            self.assertNotIn("another build", said + self.call("run", "out"))


class Kills(Sweeps):
    def test_kills_lose_no_committed_trial(self):
        self.survive_kills(15)

    def test_a_long_trial_goes_on_from_its_checkpoint(self):
        self.call(*ONE_TRIAL, "60000")
        expected = tables(self.out)
        shutil.rmtree(self.out)
        process = self.start(*ONE_TRIAL, "60000", "--checkpoint-seconds", "0")
        self.wait_for(process, lambda: any(self.out.glob("store/checkpoints/[!.]*")))
        process.kill()
        self.finish(process, -signal.SIGKILL)
        self.assertIn("1 of them from a checkpoint", self.call("run", "out"))
        self.assertEqual(tables(self.out), expected)


class SlowKills(Sweeps):
    def test_200_kills_lose_no_committed_trial(self):
        self.survive_kills(200)


class Faults(Sweeps):
    def test_a_signal_writes_what_is_done_and_says_how_to_resume(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
            shutil.rmtree(self.out, ignore_errors=True)
            self.call(*ONE_TRIAL, "5")
            process = self.start(*ONE_TRIAL, "5,1e9")
            self.wait_for(process, lambda: self.counts()["running"] == 1)
            self.assertIn(f"Process {process.pid} on ", self.call("status", "out"))
            (self.out / "width/trials.csv").unlink()
            process.send_signal(number)
            self.assertIn("To resume, run the same command", self.finish(process, 128 + number))
            self.assertEqual(len(tables(self.out)[Path("width/trials.csv")]), 1)
            self.assertIn("1 done, 0 running, 0 failed, 1 left", self.call("status", "out"))

    def test_a_write_that_fails_ends_with_the_cause_and_loses_nothing(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

        command = ["width", "--generate", "tcl", "--samples", "100", "--steps", "2", "--batch", "8"]
        command += ["--probe-points", "0", "--device", "cpu", "--out", "out", "--widths"]
        self.call(*command, "4")
        before = committed(self.out)
        said = self.call(*command, "4,200", before=limit_files, status=1)
        self.assertRegex(said, r"holds 5 of 10 trials.*\nerror: cannot write .*File too large")
        self.assertEqual(committed(self.out), before)
        self.assertEqual(list(self.out.rglob("*.tmp")), [])
        self.assertIn("Ran 5 of 5 trials", self.call(*command, "4,200"))

    def test_failed_trials_are_listed_counted_and_retried(self):
        command = [*ONE_TRIAL, "30", "--learning-rate", "0.001,1e30"]
        self.call(*command, status=3)
        self.assertRegex(self.call("status", "out"), r"1 failed(.|\n)*width_4_200_30_1e\+30_t0: ")
        summary = tables(self.out)[Path("width/summary.csv")]
        self.assertEqual([row["failed"] for row in summary], ["0", "1"])
        self.assertIn("Ran 0 of 0", self.call(*command, status=3))
        self.assertIn("Ran 1 of 1", self.call(*command, "--retry-failed", status=3))
        self.call("report", "out", status=3)

    def test_bad_requests_are_explained(self):
        for shard in ("3/3", "1", "-1/2", "0/0", "a/2", "0/2/3", "/2", "0/99999999999999999999"):
            self.assertIn(
                "is not a shard", self.call(*ONE_TRIAL, "5", f"--shard={shard}", status=2)
            )
        for command in ("status", "report", "run"):
            self.assertIn("holds no sweep", self.call(command, ".", status=2))
        self.assertIn("holds no sweep", self.call("run", ".", "--trials", "2", status=2))
        stored = str(STORES / "format_1")
        self.assertIn("as it was recorded", self.call("run", stored, "--trials", "2", status=2))
        self.assertIn("to a folder", self.call("run", "sweep.toml", "--sweep", "a", status=2))
        self.assertFalse(self.out.exists())


if __name__ == "__main__":
    unittest.main()
