"""A sweep's arguments, sorted into options, tables in memory and a generator."""

import numbers
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._options import Options, to_options
from ._tables import Table, to_labels, to_matrix, to_table

Unmix = Callable[[int, NDArray[np.float64]], Any]

# What a generator may return, in the order of a tuple.
_PARTS = {"width": ("data", "aux", "sources", "labels"), "noise": ("data", "labels")}


@dataclass(frozen=True)
class Generator:
    """The user's functions, answering in tables."""

    kind: str
    draw_function: Callable[[int, int], Any]
    unmix_function: Unmix | None

    @property
    def unmixes(self) -> bool:
        return self.unmix_function is not None

    def draw(self, seed: int, rows: int) -> dict[str, Table]:
        tables = {part: Table([], [], []) for part in _PARTS["width"]}
        for part, values in self._parts(self.draw_function(seed, rows)).items():
            if values is not None or part == "data":
                tables[part] = _converted(part, values, f"the generator's {part}")
        return tables

    def unmix(self, seed: int, data: Table) -> Table:
        assert self.unmix_function is not None
        return to_table(self.unmix_function(seed, to_matrix(data)), "what unmix returned")

    def _parts(self, drawn: Any) -> Mapping[str, Any]:
        parts = _PARTS[self.kind]
        if isinstance(drawn, tuple):
            if 0 < len(drawn) <= len(parts):
                return dict(zip(parts, drawn, strict=False))
            fault = f"a tuple of {len(drawn)} items"
        elif isinstance(drawn, Mapping):
            if "data" in drawn and set(drawn) <= set(parts):
                return drawn
            fault = f"the keys {list(drawn)}"
        else:
            return {"data": drawn}
        raise ValueError(
            f"the generator returned {fault}.\nReturn the data, or a tuple ({', '.join(parts)}) "
            "or a dict with those keys, in which all but the data is optional."
        )


@dataclass(frozen=True)
class Study:
    kind: str
    options: Options
    tables: dict[str, Table]
    generator: Generator | None


def to_study(kind: str, data: Any, unmix: Unmix | None, arguments: Mapping[str, Any]) -> Study:
    given = {key: value for key, value in arguments.items() if value is not None}
    tables: dict[str, Table] = {}
    generator = None
    if unmix is not None and not (callable(unmix) and callable(data)):
        raise TypeError(
            "unmix goes with a generator.\n"
            "Give the data as a function f(seed, rows), and unmix as a function g(seed, x)."
        )
    if callable(data):
        generator = Generator(kind, data, unmix)
    elif _is_path(data):
        # In a list, a name with a comma stays whole.
        given["data"] = [data] if kind == "width" else data
    elif isinstance(data, list | tuple) and data and all(map(_is_path, data)):
        given["data"] = data
    elif data is not None:
        tables["data"] = to_table(data, "data")
        if "columns" not in given and (codes := _categories_of_numbers(data)):
            dropped = to_options(given).get("drop", [])
            names = dropped if isinstance(dropped, list) else str(dropped).split(",")
            given["drop"] = list(dict.fromkeys([*map(str, names), *codes]))

    side_tables = {"labels": "labels"}
    if kind == "width":
        side_tables |= {"aux_file": "aux", "sources": "sources"}
        if "aux" in given and not _names_columns(given["aux"], tables.get("data")):
            if "aux_file" in given:
                raise ValueError("both aux and aux_file hold u.\nGive one of them.")
            given["aux_file"] = given.pop("aux")
    for key, name in side_tables.items():
        if key in given and not _is_path(given[key]):
            tables[key] = _converted(key, given.pop(key), name)
    return Study(kind, to_options(given), tables, generator)


def _categories_of_numbers(data: object) -> list[str]:
    """A frame's columns that are declared categorical, though their cells would read as numbers."""
    if not isinstance(data, pd.DataFrame):
        return []
    return [
        str(name)
        for name, kind in data.dtypes.items()
        if isinstance(kind, pd.CategoricalDtype) and kind.categories.dtype.kind in "iuf"
    ]


def _converted(part: str, values: Any, name: str) -> Table:
    return to_labels(values, name) if part == "labels" else to_table(values, name)


def _is_path(value: object) -> TypeGuard[str | bytes | os.PathLike[str]]:
    return isinstance(value, str | bytes | os.PathLike)


def _names_columns(aux: object, data: Table | None) -> bool:
    """Whether `aux` names columns of the data, rather than holding u or naming its file."""
    if isinstance(aux, str):
        return (data is not None and aux in data.names) or not os.path.isfile(aux)
    if isinstance(aux, list | tuple | range | pd.Index):
        if data is not None and len(aux) == len(data.columns[0]):
            return False
        are_names = all(isinstance(item, str | numbers.Integral) for item in aux)
        return are_names and len(set(aux)) == len(aux)  # categories would repeat
    return isinstance(aux, numbers.Integral)
