"""The two sweeps, and the folders that they leave."""

import os
from concurrent.futures import Executor
from contextlib import closing
from typing import Any, Unpack

from . import _core
from ._inputs import (
    Cluster,
    Functions,
    Unmix,
    is_path,
    names_columns,
    to_functions,
    to_source,
    with_data,
)
from ._option_types import NoiseOptions, WidthOptions
from ._options import listing, to_options
from ._progress import Display, warn
from ._result import SweepResult
from ._shards import count_shards, run_shards


@listing(WidthOptions)
def width_sweep(
    data: Any = None,
    *,
    aux: Any = None,
    sources: Any = None,
    labels: Any = None,
    unmix: Unmix | None = None,
    executor: Executor | None = None,
    shards: int | None = None,
    **options: Unpack[WidthOptions],
) -> SweepResult:
    """Train contrastive ICA networks over a grid of widths, several trials at each.

    Parameters
    ----------
    data
        An array, DataFrame or sparse matrix with a row a sample; a path, or a list of paths; or a
        function ``f(seed, rows)`` that returns each trial's ``x``, or ``(x, aux, sources)``.
        None with ``generate=``.
    aux
        The auxiliary variable u, in place of ``frames=``: an array, a path, or columns of the data.
    sources, labels
        The true components and the classes, for scoring: arrays or paths.
    unmix
        With a generator, ``g(seed, x)``: the sources of any rows under that seed's mixing.
    executor, shards
        Run the sweep as that many tasks of the executor, whose workers must all see ``out``.
    **options
        Those of ``latentsweep width --help``, with underscores for dashes. With ``out=`` the
        results stay in that folder, and the same call resumes.

    Raises
    ------
    TypeError, ValueError
        For an unknown option, and for bad input, with the command line's text.
    """
    functions = to_functions(data, ("data", "aux", "sources", "labels"), unmix)
    # In a list, a name with a comma stays whole.
    given = with_data([data] if is_path(data) else data, labels, dict(options))
    if aux is not None and not names_columns(aux, given.get("data")):
        if given.get("aux_file") is not None:
            raise ValueError("both aux and aux_file hold u.\nGive one of them.")
        aux, given["aux_file"] = None, aux
    given["aux_file"] = to_source(given.get("aux_file"), "aux")
    given["sources"] = to_source(sources, "sources")
    return _run("width", functions, executor, shards, aux=aux, **given)


@listing(NoiseOptions)
def noise_sweep(
    data: Any = None,
    *,
    labels: Any = None,
    cluster: Cluster | None = None,
    executor: Executor | None = None,
    shards: int | None = None,
    **options: Unpack[NoiseOptions],
) -> SweepResult:
    """Cluster the data under growing noise, by several methods and several trials at each level.

    Parameters
    ----------
    data
        An array, DataFrame, sparse matrix or AnnData with a row a sample; a path; or a function
        ``f(seed, rows)`` that returns ``y``, or ``(y, labels)``. None with ``generate=``.
    labels
        The rows' classes, of any type, or a path. ``label=`` names a column of the data instead,
        or of an AnnData's ``obs``.
    cluster
        Your own pipeline, ``f(x, seed)``, which returns a cluster for each row of a noisy array.
        It joins the methods as ``custom``.
    executor, shards, **options
        As for `width_sweep`, whose errors it raises too, with the options of
        ``latentsweep noise --help``.
    """
    functions = to_functions(data, ("data", "labels"), cluster=cluster)
    return _run("noise", functions, executor, shards, **with_data(data, labels, dict(options)))


def load(folder: str | os.PathLike[str]) -> SweepResult:
    """The results in a sweep's folder, whichever language wrote it. Computes and writes nothing."""
    return SweepResult(_core.load(folder))


def _run(
    kind: str, functions: Functions, pool: Executor | None, shards: int | None, /, **given: Any
) -> SweepResult:
    tables = {key: value for key, value in given.items() if isinstance(value, _core.Table)}
    options = to_options({key: value for key, value in given.items() if key not in tables})
    count = count_shards(options, pool, shards)
    with closing(Display(quiet=options.get("quiet") is True)) as display:
        if pool is None or options.get("dry_run") is True:
            result = SweepResult(_core.run_sweep(kind, options, tables, functions, display))
        else:
            plan = _core.plan_sweep(kind, options, tables, functions, display)
            result = SweepResult(run_shards(plan, options, functions, pool, count, display), plan)
    result._temporary = "out" not in options
    if "data" in tables:
        result._numbered = not tables["data"].row_names
    for study in result._studies:
        if study.failed:
            warn("\n  ".join(["Failed trials, which retry_failed=True runs again:", *study.failed]))
    return result
