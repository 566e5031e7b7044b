"""Arrays, DataFrames, sparse matrices and labels as the engine's tables, and back."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._arrays import is_tensor, to_numpy
from ._core import Column, Table

Floats = NDArray[np.float64]

_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
_LARGEST_EXACT = 2**53
_TABLE_REMEDY = "Give a table with a row a sample and a column a feature."
_RAGGED = f"has rows of different lengths, or lists in its cells.\n{_TABLE_REMEDY}"


def to_table(data: Any, name: str) -> Table:
    """A vector is one column. `name` is what messages call the argument."""
    if hasattr(data, "get_columns"):  # Polars, whose to_pandas needs pyarrow
        data = {column.name: column.to_numpy() for column in data.get_columns()}
    elif hasattr(data, "to_frame") and hasattr(data, "to_arrow"):  # and its Series
        data = pd.Series(data.to_numpy(), name=data.name)
    elif hasattr(data, "to_pandas"):  # Arrow, xarray
        data = data.to_pandas()
    if isinstance(data, Mapping) or getattr(getattr(data, "dtype", None), "names", None):
        data = pd.DataFrame(data)
    if isinstance(data, pd.Series):
        data = data.to_frame("" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        check_shape(data.shape, name)
        columns = [Column(_text(title), _cells(cells, name)) for title, cells in data.items()]
        return Table(columns, row_names(data))
    return Table([Column("", _cells(cells, name)) for cells in _array(data, name).T], [])


def to_annotations(frame: pd.DataFrame, name: str) -> Table:
    """As an .h5ad's obs is read: True and False are text, and so is whatever is no number."""
    columns = [
        Column(_text(title), _cells(cells, name) if cells.dtype.kind in "iuf" else _texts(cells))
        for title, cells in frame.items()
    ]
    return Table(columns, row_names(frame))


def to_labels(labels: Any, name: str) -> Table:
    """One column of text, from classes of any type. Several columns pass as one-hot."""
    if is_tensor(labels):
        labels = to_numpy(labels, name)
    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if isinstance(labels, list | tuple):
        if any(isinstance(label, list | np.ndarray) for label in labels):
            return to_table(labels, name)
        labels = np.fromiter(labels, dtype=object)  # NumPy would turn 1 and "1" into the same text
    if np.ndim(labels) != 1 or np.ma.isMaskedArray(labels) or hasattr(labels, "toarray"):
        return to_table(labels, name)
    check_shape((len(labels), 1), name)
    return Table([Column("", _class_names(np.asarray(labels), name))], row_names(labels))


def row_names(data: object) -> list[str]:
    return list(map(_text, data.index)) if isinstance(data, pd.Series | pd.DataFrame) else []


def to_matrix(table: Table) -> Floats:
    return np.column_stack([column.numbers for column in table.columns])


def to_frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame({column.name: _values(column) for column in table.columns})


def _values(column: Column) -> Any:
    if len(column.numbers) == 0:  # a seed is text where a float would round it
        return list(map(int, column.texts)) if column.whole else column.texts
    if not column.whole:
        return column.numbers
    return pd.Series(column.numbers).astype("Int64" if np.isnan(column.numbers).any() else "int64")


def _array(data: Any, name: str) -> NDArray[Any]:
    if is_tensor(data) or hasattr(data, "toarray"):
        data = to_numpy(data, name)
    # NumPy would walk through any other sequence, one item at a time.
    if not isinstance(data, Sequence) and not any(hasattr(data, way) for way in _ARRAY_PROTOCOLS):
        raise TypeError(f"{name} is of type {type(data).__name__}, not a table.\n{_TABLE_REMEDY}")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} {_RAGGED}") from error
    if array.ndim == 0:
        raise TypeError(f"{name} is of type {type(data).__name__}, not a table.\n{_TABLE_REMEDY}")
    if array.dtype.kind in "US" and isinstance(data, list | tuple):
        array = np.asarray(data, dtype=object)  # keeps the numbers among the text
    if np.ma.is_masked(data):
        array = np.where(
            data.mask, np.nan, array if array.dtype.kind in "biuf" else array.astype("O")
        )
    check_shape(array.shape, name)
    return array.reshape(len(array), -1)


def check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) > 2:
        raise ValueError(f"{name} has {len(shape)} dimensions, {shape}.\n{_TABLE_REMEDY}")
    if 0 in shape:
        raise ValueError(f"{name} is empty: its shape is {shape}.\n{_TABLE_REMEDY}")


def _is_exact(values: Any) -> bool:
    """As floats, long IDs would merge. They go as text, which is read as a file's cells are."""
    whole = values.dtype.kind in "iu"
    return not (whole and ((values > _LARGEST_EXACT) | (values < -_LARGEST_EXACT)).any())


def _cells(column: "pd.Series[Any] | NDArray[Any]", name: str) -> Floats | list[str]:
    """NaN and "" are missing cells."""
    if column.dtype.kind in "biuf" and _is_exact(column):
        if isinstance(column, pd.Series):
            column = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.require(column, np.float64, ["C", "A"])
    cells = pd.Series(column).astype(object)
    types = set(map(type, cells))
    if any(issubclass(kind, list | np.ndarray) for kind in types):
        raise ValueError(f"{name} {_RAGGED}")
    if any(issubclass(kind, complex | np.complexfloating) for kind in types):
        raise ValueError(
            f"{name} holds complex numbers.\n"
            "Give their real and imaginary parts as columns of their own."
        )
    return _texts(cells)


def _texts(cells: "pd.Series[Any]") -> list[str]:
    return ["" if gap else _text(cell) for cell, gap in zip(cells, cells.isna(), strict=True)]


def _text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="surrogateescape")
    if isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral):
        return repr(float(cell))
    return str(cell)


def _class_names(labels: NDArray[Any], name: str) -> list[str]:
    try:
        codes, classes = pd.factorize(labels.astype(object))
    except TypeError as error:
        raise TypeError(
            f"{name} holds classes that cannot be told apart: {error}.\n"
            "Give numbers, text or other hashable values."
        ) from error
    # Classes that print alike, or as a file's missing cell does, must stay classes of their own.
    names: list[str] = []
    taken = {"", "NA", "?", "NaN", "nan", "N/A", "#N/A", "<NA>"}
    for label in classes:
        text = _text(label)
        if text in taken and text:
            text = f"{text} ({len(names) + 1})"
        taken.add(text)
        names.append(text)
    return [names[code] if code >= 0 else "" for code in codes]
