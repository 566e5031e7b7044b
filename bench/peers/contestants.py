"""Starts and questions the programs that are compared."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}


@dataclass(frozen=True)
class Case:
    kernel: str  # a family of `latentsweep bench`
    case: str  # a width, or NxDxQxM
    trials: int
    precision: str


class Peer:
    """One process serves all of a peer's cases, and sleeps while another program is timed."""

    def __init__(self, name: str, device: str) -> None:
        self.name = name
        # JAX would otherwise take most of the card, which the others need too.
        settings = ONE_THREAD if device == "cpu" else {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("worker.py"), name, device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **settings, "JAX_PLATFORMS": device},
            text=True,
        )

    def ask(self, action: str, **arguments: object) -> Record:
        self.send(action, **arguments)
        return self.receive()

    def send(self, action: str, **arguments: object) -> None:
        assert self.process.stdin
        print(json.dumps({"do": action, **arguments}), file=self.process.stdin, flush=True)

    def receive(self) -> Record:
        assert self.process.stdout
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"error: {self.name} stopped. Its message is above.")
        return dict(json.loads(answer))


class Ours:
    def __init__(self, program: Path, device: str) -> None:
        self.program = program
        self.options = ["--device", device] + (["--threads", "1"] if device == "cpu" else [])

    def call(self, *arguments: object) -> None:
        command = [str(self.program), *map(str, arguments), *self.options]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode != 0:
            sys.exit(f"error: {' '.join(command)} failed:\n{run.stderr}")

    def time(self, case: Case, seconds: float) -> Record:
        """The whole file of `latentsweep bench`, which checks the kernel before it times it."""
        shape = ["--shapes", case.case]
        if case.kernel != "elbo":
            shape = ["--widths", case.case, "--precision", case.precision]
        return self.bench(case.kernel, *shape, "--trials", case.trials, "--seconds", seconds)

    def filling(self, width: str) -> int:
        """The trials that fill the device at this width."""
        (result,) = self.bench("step", "--widths", width, "--seconds", 0.001)["results"]
        return int(result["trials"])

    def bench(self, kernel: str, *options: object) -> Record:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "bench.json")
            self.call("bench", "--kernels", kernel, *options, "--json", file)
            return dict(json.loads(file.read_text()))

    def fit(self, file: Path, latents: int, inducing: int, target: float) -> Record:
        """The whole command, from reading the file to the report, with just enough iterations."""

        def attempt(iterations: int) -> Record:
            options = f"--label 1 --sigmas 0 --trials 1 --latents {latents} --inducing {inducing}"
            with tempfile.TemporaryDirectory() as folder:
                out = Path(folder, "fit")
                began = time.perf_counter()
                self.call("noise", file, *options.split(), "--iterations", iterations, "--out", out)
                seconds = time.perf_counter() - began
                (row,) = csv.DictReader((out / "noise/trials.csv").read_text().splitlines())
            elbo = float(row["elbo"])
            form = f"{iterations} iterations"
            return {"form": form, "seconds": seconds, "elbo": elbo, "reached": elbo >= target}

        too_few, enough = 0, 100
        while not (best := attempt(enough))["reached"]:
            if enough > 5000:
                return best
            too_few, enough = enough, 2 * enough
        while enough - too_few > max(1, enough // 20):
            middle = (too_few + enough) // 2
            if (result := attempt(middle))["reached"]:
                best, enough = result, middle
            else:
                too_few = middle
        return best
