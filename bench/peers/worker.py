"""One peer's process: worker.py PEER cpu|cuda. It answers each JSON line with another."""

import importlib
import json
import math
import os
import statistics
import sys
import time
from functools import cache
from typing import Any

import problems
import tuned_problems
from problems import Runner

# For the worst array of the golden case.
TOLERANCES = {"fp64": 1e-8, "fp32": 1e-4, "tf32": 5e-2, "bf16": 2e-1}
# A call of this much work hides the cost of making it.
FLOPS_PER_CALL = {"cpu": 6e9, "cuda": 2e12}

TRAINING = {**dict.fromkeys(problems.U_COLUMNS, problems), "tuned_step": tuned_problems}

Record = dict[str, Any]


class Worker:
    def __init__(self, peer: str, device: str) -> None:
        self.module = importlib.import_module(f"{peer}_peer")
        self.device = device
        self.runners: dict[str, Runner] = {}
        self.units = 0  # one problem's steps or evaluations in a call
        self.golden_error = cache(self.find_golden_error)

    def version(self) -> Record:
        return {"version": self.module.VERSION}

    def find_golden_error(self, kernel: str, precision: str, form: str) -> float:
        golden = TRAINING[kernel].golden_training if kernel in TRAINING else problems.golden_gplvm
        problem, expected = golden()
        runner = self.module.forms(kernel, self.device, precision)[form](problem)
        runner.run()
        return problems.worst_error(runner.result(), expected)

    def prepare(self, kernel: str, case: str, trials: int, precision: str) -> Record:
        """Checks, compiles and warms up each form. One that cannot run is reported and left out."""
        self.runners = {}
        forms = self.module.forms(kernel, self.device, precision)
        problem: object
        if kernel in TRAINING:
            kind = TRAINING[kernel]
            steps = FLOPS_PER_CALL[self.device] / (trials * kind.step_flops(int(case)))
            steps = int(max(5, min(steps, 200, 50_000 / trials)))
            self.units = trials * steps
            if kind is problems:
                problem = problems.random_training(kernel, int(case), trials, steps)
            else:
                problem = tuned_problems.random_training(int(case), trials, steps)
        else:
            problem, self.units = problems.random_gplvm(case, trials), trials
        report: Record = {}
        for form, build in forms.items():
            try:
                error = self.golden_error(kernel, precision, form)
                began = time.perf_counter()
                runner = build(problem)
                runner.run()
            except Exception as failure:
                report[form] = {"failure": f"{type(failure).__name__}: {failure}"[:300]}
                continue
            report[form] = {"error": error, "warm_up_seconds": time.perf_counter() - began}
            if math.isfinite(error) and error <= TOLERANCES[precision]:
                self.runners[form] = runner
            else:
                report[form]["failure"] = f"differs from the golden case by {error:.1e}"
                report[form]["disagrees"] = True
        return report

    def time(self, seconds: float) -> Record:
        """Each form's median, in microseconds for one problem's one step."""
        medians = {}
        for form, runner in self.runners.items():
            times: list[float] = []
            while len(times) < 3 or sum(times) < seconds:
                began = time.perf_counter()
                runner.run()
                times.append(time.perf_counter() - began)
            medians[form] = 1e6 * statistics.median(times) / self.units
        return medians

    def fit(self, **arguments: Any) -> Record:
        return dict(self.module.fit(**arguments))


def main() -> None:
    # The libraries may print, and that must not get among the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    worker = Worker(*sys.argv[1:])
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(getattr(worker, request.pop("do"))(**request)), file=answers, flush=True)


if __name__ == "__main__":
    main()
