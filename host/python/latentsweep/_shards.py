"""A planned sweep's shards, spread over a `concurrent.futures.Executor`."""

import concurrent.futures
import contextlib
import numbers
import os
import time
import uuid
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from . import _core
from ._core import Result
from ._inputs import Functions
from ._options import Options
from ._progress import Display

_POLL_SECONDS = 0.2
_STOP_SECONDS = 1.5
_SHARDS_FOR_UNKNOWN_WORKERS = 8


def _run_shard(marker: Path, options: Options, functions: Functions) -> list[str]:
    if not marker.exists():
        raise FileNotFoundError(
            f"a worker on {os.uname().nodename} cannot see the sweep in {marker.parent}.\n"
            "Give as out a folder that every worker shares, under the same path."
        )

    def watch(*progress: float) -> None:
        if not marker.exists():
            raise concurrent.futures.CancelledError

    # The warnings are for the caller, who has had the remarks from the plan.
    warnings: list[str] = []
    display: Any = SimpleNamespace(progress=watch, warn=warnings.append, remark=lambda *_: None)
    with contextlib.suppress(concurrent.futures.CancelledError):
        _core.resume(marker.parent, options, functions, display)
    return warnings


def run_shards(
    plan: Result, given: Options, functions: Functions, pool: Executor, count: int, display: Display
) -> Result:
    def chosen(*keys: str) -> Options:
        return {"sweep": plan.status.sweep} | {key: given[key] for key in keys if key in given}

    count = min(count, plan.status.trials) if plan.status.left > 0 else 0
    options = chosen("device", "threads", "memory", "checkpoint_seconds")
    if count > 0 and isinstance(pool, ThreadPoolExecutor | ProcessPoolExecutor):
        # These share one machine, and each shard would take all its cores.
        cores = len(os.sched_getaffinity(0))
        options.setdefault("threads", max(cores // min(_worker_count(pool), count), 1))

    # It is there for as long as the caller waits. An executor cannot stop a task that runs, so
    # removing this does. It also tells the folder from another of its name.
    marker = plan.folder / f".running-{uuid.uuid4().hex}"
    futures: list[Future[list[str]]] = []
    try:
        marker.touch()
        for index in range(count):
            # In one piece, or Dask would take the functions' tuple for a task of its own.
            task = partial(_run_shard, marker, {**options, "shard": f"{index}/{count}"}, functions)
            futures.append(pool.submit(task))
        _follow(futures, plan, display)
    finally:
        running = [future for future in futures if not future.cancel()]
        marker.unlink(missing_ok=True)
        concurrent.futures.wait(running, _STOP_SECONDS)

    for warning in dict.fromkeys(text for future in futures for text in future.result()):
        display.warn(warning)
    result = _core.report(plan.folder, chosen("threads", "memory"), functions, display)
    if (status := result.status).done + status.failed < status.trials:
        raise RuntimeError(
            f"the shards have ended, but {plan.folder} holds only {status.done + status.failed} "
            f"of {status.trials} trials.\nRun the same sweep again for the rest."
        )
    return result


def count_shards(options: Options, executor: Executor | None, shards: int | None) -> int:
    if executor is None:
        if shards is not None:
            raise ValueError("shards goes with an executor.\nGive executor, or leave shards out.")
        return 0
    if not isinstance(executor, Executor):
        raise TypeError(
            f"executor is of type {type(executor).__name__}.\n"
            "Give a concurrent.futures.Executor: from a Dask client, client.get_executor()."
        )
    if shards is not None and (not isinstance(shards, numbers.Integral) or shards < 1):
        raise ValueError(f"shards is {shards!r}.\nGive a whole number from 1.")
    if "shard" in options:
        raise ValueError("both shard and executor are given.\nAn executor runs all the shards.")
    return shards or _worker_count(executor)


def _worker_count(executor: Executor) -> int:
    """Executors have no public way to tell, so this knows Python's own and Dask's."""
    count = getattr(executor, "_max_workers", None)
    if count is None and hasattr(client := getattr(executor, "_client", None), "nthreads"):
        count = len(client.nthreads())  # type: ignore[union-attr]
    return count or _SHARDS_FOR_UNKNOWN_WORKERS


def _follow(futures: list[Future[list[str]]], plan: Result, display: Display) -> None:
    """Until all are done, or one raises."""
    to_run = plan.status.left
    pending = set(futures)
    next_look = 0.0
    while pending:
        concurrent.futures.wait(pending, _POLL_SECONDS, concurrent.futures.FIRST_EXCEPTION)
        # `wait` overlooks the tasks that an executor cancels as it shuts down.
        for future in [future for future in pending if future.done()]:
            future.result()
            pending.remove(future)
        if pending and (start := time.monotonic()) >= next_look:
            status = _core.status(plan.folder, {"sweep": plan.status.sweep})
            finished = max(to_run - status.left - status.running, 0)
            display.progress(finished / to_run, finished, to_run)
            # A large store is slow to count, and the shards need the file system more.
            next_look = start + 10 * (time.monotonic() - start)
