"""gpu-check's own logic, with stand-ins for the program and for NVIDIA's tools."""

import os
import re
import shutil
import signal
import subprocess
import tarfile
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

PROGRAM = """
echo "latentsweep $*" >>"$CALLS"
case "$1 $*" in
  $HANGS) touch hanging; exec sleep 100 ;;
  $FAILS) printf 'Testing card (x) against cpu\\nelbo 1x1: FAILED\\n'; exit 1 ;;
  selftest*) printf 'Testing cpu (x) against reference\\na: ok, 0.9\\n'
             printf 'Testing card (x) against cpu\\na: ok, 0.25\\nb: ok, 3e-05\\n' ;;
  bench*) echo 'step 64 1056 fp32 1.500 0.1% 666666.7 9000.0 12.0 41.0%' ;;
  run*) cp "$2" spec.toml; echo 'Ran 3 of 3 trials in 1 s.'
        for out; do :; done; mkdir -p "$out/tcl"
        (cd "$out" && touch report.html spec.toml tcl/trials.csv tcl/summary.csv)
        printf '\\ntcl: conclusion\\n  Use width 0.5, which\\n  is best. More words.\\n' ;;
esac
"""
SANITIZER = """
echo "compute-sanitizer $*" >>"$CALLS"
echo "========= ${REPORT:-ERROR SUMMARY: 0 errors}"
[ -z "$REPORT" ]
"""
PROFILER = """
echo "ncu $*" >>"$CALLS"
[ "$1" != --import ] || exec cat profile.csv
[ -z "$REPORT" ] || { echo "==ERROR== $REPORT"; exit 1; }
while [ "$1" != --export ]; do shift; done
touch "$2"
"""
# As ncu 2026.1 lays it out: the metrics in its own order, and a row of units.
PROFILE = """\
"ID","Kernel Name","Grid Size","gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",\
"gpu__time_duration.sum","sm__throughput.avg.pct_of_peak_sustained_elapsed",\
"sm__warps_active.avg.pct_of_peak_sustained_active"
"","","","%","ns","%","%"
"0","a::<unnamed>::add_slabs(a::Work)","(5, 1, 1)","1","9000","2","3"
"1","void a::<unnamed>::fused<a::Layers<32>>(a::Pass, int)","(660, 1, 1)","46","31,800","77.7","16"
"""


class GpuCheck(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.archive = shutil.copytree(ROOT / "scripts/archive", self.folder / "an archive")
        (self.archive / "BUILD").write_text("cuda: 13\nglibc: 2.17\n")
        (self.archive / "examples/data").mkdir(parents=True)
        for example in (ROOT / "examples").glob("*.toml"):
            shutil.copy(example, self.archive / "examples")
        (self.archive / "bin").mkdir()
        tools = {"latentsweep": PROGRAM, "compute-sanitizer": SANITIZER, "ncu": PROFILER}
        for name, text in {**tools, "python": "exit 1"}.items():
            (self.archive / "bin" / name).write_text("#!/bin/sh\n" + text)
            (self.archive / "bin" / name).chmod(0o755)
        (self.folder / "profile.csv").write_text(PROFILE)

    def start(self, options, **variables):
        path = f"{self.archive}/bin:{os.environ['PATH']}"
        return subprocess.Popen(
            [self.archive / "gpu-check", "--python", "python", *options.split()],
            cwd=self.folder,
            env={**os.environ, "PATH": path, "CALLS": "calls", "REPORT": "", **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def check(self, status, options, **variables):
        process = self.start(options, **variables)
        out, err = process.communicate()
        self.assertEqual(process.returncode, status, out + err)
        return out or err

    def read(self, name):
        return (self.folder / name).read_text()

    def test_the_first_run_ends_with_its_figures(self):
        out = self.check(0, "--only selftest,sanitizers")
        self.assertIn("| card: 2 passed, 0 failed; largest error 0.25 of its tolerance |", out)
        self.assertTrue(out.endswith("| racecheck | 0 errors | 0 errors |\n"), out)
        self.assertIn(out[out.index("## Steps") :], self.read("gpu-check-selftest-sanitizers.md"))
        self.assertNotIn("bench", self.read("calls"))
        filtered = re.findall(r"--tool (\w+) --kernel-name kns=latentsweep", self.read("calls"))
        self.assertEqual(filtered, ["memcheck", "initcheck", "synccheck", "racecheck"])

    def test_the_second_run_times_every_family(self):
        out = self.check(0, "--only bench,peers")
        self.assertIn("| step 64, fp32, 1056 trials | 1.500 µs each, 41.0% of peak | 40% of", out)
        self.assertIn("| beside JAX and PyTorch | skipped |", out)
        timed = set(",".join(re.findall(r"--kernels (\S+)", self.read("calls"))).split(","))
        self.assertLessEqual({"step", "elbo", "algebra", "lbfgs", "probes", "mixture"}, timed)

    def test_the_third_run_has_all_grids_and_a_profile(self):
        for name in ("eeg_eye_state.csv", "guo_qpcr.csv"):
            (self.archive / "examples/data" / name).touch()
        out = self.check(0, "--only grids,profile")
        self.assertEqual(len(re.findall(r"^\[\[", self.read("spec.toml"), re.MULTILINE)), 5)
        self.assertIn("| tcl | Use width 0.5, which is best. |", out)
        self.assertTrue(
            out.endswith(
                "| 31.8 | 77.7 | 46 | 16 | (660, 1, 1) | `fused<Layers<32>>` |\n"
                "| 9.0 | 2 | 1 | 3 | (5, 1, 1) | `add_slabs` |\n"
            ),
            out,
        )
        self.assertIn("ncu --clock-control none ", self.read("calls"))
        with tarfile.open(self.folder / "gpu-check-grids-profile.tar.gz") as tables:
            self.assertIn("grids/tcl/trials.csv", tables.getnames())

    def test_an_empty_profile_fails(self):
        (self.folder / "profile.csv").write_text("==WARNING== No kernels were profiled.")
        self.assertIn("| profile | failed |", self.check(3, "--only profile"))

    def test_grids_without_their_data_are_named(self):
        self.assertIn("without eeg.toml qpcr-gaussian.toml", self.check(0, "--only grids"))

    def test_each_documented_run_has_under_nine_minutes(self):
        runs = re.findall(r"gpu-check --only ([a-z,]+)", (ROOT / "docs/gpu-check.md").read_text())
        self.assertEqual(len(runs), 3)
        # A stand-in for timeout notes the limits. Nothing takes time, so the last is the whole.
        clock = self.archive / "bin/timeout"
        clock.write_text(
            '#!/bin/sh\ncase $1 in --kill*) echo "$2" >>limits; shift ;; esac; shift; exec "$@"\n'
        )
        clock.chmod(0o755)
        (self.archive / "bin/python").write_text("#!/bin/sh\n")
        for steps in runs:
            self.check(0, f"--only {steps}")
            self.assertIn(int(self.read("limits").split()[-1]), range(400, 525))

    def test_a_failed_self_test_stops_nothing(self):
        out = self.check(1, "--only selftest,bench", FAILS="*gplvm")
        self.assertIn("| self-test, gplvm | failed |", out)
        self.assertIn("| **failed**; card: 0 passed, 1 failed;", out)
        self.assertIn("| self-test, probes | passed |", out)
        self.assertIn("| bench, bf16, 5 trials | passed |", out)

    def test_a_time_out_fails_and_leaves_time_for_the_rest(self):
        out = self.check(3, "--only grids,profile --seconds 20", HANGS="run*grids*")
        self.assertIn("| the papers' grids | timed out |", out)
        self.assertIn("| profile | passed |", out)

    def test_a_sanitizers_finding_fails_and_its_refusal_does_not(self):
        out = self.check(3, "--only sanitizers --out a.md", REPORT="ERROR SUMMARY: 2 errors")
        self.assertIn("| initcheck | **failed**; 2 errors |", out)
        out = self.check(0, "--only sanitizers --out b.md", REPORT="Error: Device not supported")
        self.assertIn("| memcheck | skipped |", out)
        out = self.check(0, "--only profile", REPORT="ERR_NVGPUCTRPERM - no permission")
        self.assertIn("| profile | skipped |", out)

    def test_the_results_survive_a_signal(self):
        for number, state in ((signal.SIGTERM, "stopped"), (signal.SIGKILL, "running")):
            (self.folder / "hanging").unlink(missing_ok=True)
            process = self.start(f"--only selftest --seconds 30 --out {state}.md", HANGS="*probes")
            while not (self.folder / "hanging").exists():
                self.assertIsNone(process.poll())
                time.sleep(0.02)
            process.send_signal(number)
            process.communicate()
            self.assertNotEqual(process.returncode, 0)
            results = self.read(f"{state}.md")
            self.assertIn("| Self-test, gplvm | card: 2 passed", results)
            self.assertIn(f"| self-test, probes | {state} |", results)
            self.assertIn("| self-test, sweep | not run |", results)

    def test_bad_usage_runs_nothing_and_keeps_earlier_results(self):
        (self.folder / "gpu-check.md").write_text("earlier")
        self.assertIn('"grid" is no step', self.check(2, "--only bench,grid"))
        self.assertIn('"" is no step', self.check(2, "--only ,"))
        self.assertIn("gpu-check.md exists", self.check(2, ""))
        self.assertEqual(self.read("gpu-check.md"), "earlier")
        self.assertFalse((self.folder / "calls").exists())


if __name__ == "__main__":
    unittest.main()
