"""A sweep's arguments that may be tables in memory, files or functions."""

import numbers
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ._core import Table
from ._options import to_options
from ._sparse import to_data
from ._tables import Floats, to_labels, to_matrix, to_table

Unmix = Callable[[int, Floats], Any]
Cluster = Callable[[Floats, int], Any]
# The user's functions, to draw, unmix and cluster, in the core's types. They pickle if those do.
Functions = tuple[
    partial[dict[str, Table]] | None, partial[Table] | None, partial[list[int]] | None
]


def to_functions(
    data: Any, parts: tuple[str, ...], unmix: Unmix | None = None, cluster: Cluster | None = None
) -> Functions:
    """`parts` are what `data` may return, if it is a function, in the order of a tuple."""
    if unmix is not None and not (callable(unmix) and callable(data)):
        raise TypeError(
            "unmix goes with a generator.\n"
            "Give the data as a function f(seed, rows), and unmix as a function g(seed, x)."
        )
    if cluster is not None and not callable(cluster):
        raise TypeError(
            f"cluster is of type {type(cluster).__name__}.\n"
            "Give a function f(x, seed), or clusters for their number, or clustering for a method."
        )
    return (
        partial(_draw, data, parts) if callable(data) else None,
        None if unmix is None else partial(_unmix, unmix),
        None if cluster is None else partial(_cluster, cluster),
    )


def _draw(draw: Any, parts: tuple[str, ...], seed: int, rows: int) -> dict[str, Table]:
    drawn = draw(seed, rows)
    remedy = (
        f"Return the data, or a tuple ({', '.join(parts)}) or a dict with those keys, in which all "
        "but the data is optional."
    )
    if isinstance(drawn, tuple):
        if not 0 < len(drawn) <= len(parts):
            raise ValueError(f"the generator returned a tuple of {len(drawn)} items.\n{remedy}")
        drawn = dict(zip(parts, drawn, strict=False))
    elif not isinstance(drawn, Mapping):
        drawn = {"data": drawn}
    if not {"data"} <= set(drawn) <= set(parts):
        raise ValueError(f"the generator returned the keys {list(drawn)}.\n{remedy}")
    return {
        part: (to_labels if part == "labels" else to_table)(values, f"the generator's {part}")
        for part, values in drawn.items()
        if values is not None or part == "data"
    }


def _unmix(unmix: Unmix, seed: int, data: Table) -> Table:
    return to_table(unmix(seed, to_matrix(data)), "what unmix returned")


def _cluster(cluster: Cluster, x: Table, seed: int) -> list[int]:
    clusters = np.asarray(cluster(to_matrix(x), seed))
    if clusters.ndim == 0 or clusters.size != len(clusters):
        raise ValueError(
            f"cluster returned an array of shape {clusters.shape}.\n"
            "Return one cluster for each row, as fit_predict does."
        )
    return list(map(int, pd.factorize(clusters.ravel())[0]))


def with_data(data: Any, labels: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options, with the labels and any data that is no function, as tables or paths."""
    given = dict(options)
    if isinstance(data, list | tuple) and data and all(map(is_path, data)):
        given["data"] = data
    elif not callable(data):
        given["data"] = to_source(data, "data", partial(to_data, layer=options.get("layer")))
    if isinstance(data, pd.DataFrame) and options.get("columns") is None:
        # Columns that are declared categorical, though their cells would read as numbers.
        kinds = data.select_dtypes("category").dtypes
        if codes := [name for name, kind in kinds.items() if kind.categories.dtype.kind in "iuf"]:
            dropped = to_options({"drop": options.get("drop")}).get("drop", [])
            names = dropped if isinstance(dropped, list) else str(dropped).split(",")
            given["drop"] = list(dict.fromkeys(map(str, [*names, *codes])))
    return given | {"labels": to_source(labels, "labels", to_labels)}


def to_source(value: Any, name: str, convert: Callable[[Any, str], Table] = to_table) -> Any:
    """A table, unless it is None or a path."""
    return value if value is None or is_path(value) else convert(value, name)


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def names_columns(aux: object, data: object) -> bool:
    """Whether `aux` names columns of the data, rather than holding u or naming its file."""
    if isinstance(aux, str):
        columns = data.columns if isinstance(data, Table) else []
        return any(column.name == aux for column in columns) or not os.path.isfile(aux)
    if isinstance(aux, list | tuple | range | pd.Index):
        if isinstance(data, Table) and len(aux) == data.rows():
            return False
        are_names = all(isinstance(item, str | numbers.Integral) for item in aux)
        return are_names and len(set(aux)) == len(aux)  # categories would repeat
    return isinstance(aux, numbers.Integral)
