"""Arrays of any library, type and layout, as dense NumPy arrays."""

import numbers
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Float = TypeVar("Float", np.float32, np.float64)

# How libraries say that they cannot export or import an array.
_REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)


def to_floats(value: Any, name: str, dtype: type[Float]) -> NDArray[Float]:
    """Masked cells become NaN. `name` is what messages call the argument."""
    if type(value) is np.ndarray and value.dtype == dtype and value.flags.carray:
        return value  # what follows would cost more than a small problem's kernel
    given = to_numpy(value, name)
    if given.dtype.kind == "O":
        given = _from_objects(given, name)
    elif not np.can_cast(given.dtype, np.longdouble):
        raise TypeError(f"{name} holds values of type {given.dtype}.\n  Give real numbers.")
    with np.errstate(over="ignore"):
        floats: NDArray[Float] = np.require(given, dtype, ["C", "A"])
    if given.dtype.itemsize > floats.dtype.itemsize and np.isinf(floats).any():
        for index in np.argwhere(np.isinf(floats) & np.isfinite(given))[:1]:
            raise _too_large(place(name, index), given[tuple(index)], floats.dtype)
    if np.ma.is_masked(value):
        floats = np.where(value.mask, dtype(np.nan), floats).copy(order="C")
    return floats


def to_numpy(value: Any, name: str) -> NDArray[Any]:
    """Of whatever type it has, and without a copy where none is needed."""
    if is_tensor(value):
        return _from_tensor(value, name)
    if hasattr(value, "toarray"):  # SciPy's sparse matrices
        value = value.toarray()
    if isinstance(value, list | tuple) and _holds_tensors(value):
        value = [to_numpy(item, f"{name}[{i}]") for i, item in enumerate(value)]
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(
            f"{name} is not an array: {error}\n  Give rows of the same length."
        ) from error


def is_tensor(value: Any) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)


def place(name: str, index: Any) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if len(index) else name


def _holds_tensors(items: list[Any] | tuple[Any, ...]) -> bool:
    """At either of the first two levels, which is as deep as a list of rows goes."""
    kinds = set(map(type, items))
    if kinds & {list, tuple}:
        kinds.update(type(cell) for row in items if isinstance(row, list | tuple) for cell in row)
    return any(hasattr(kind, "__dlpack__") and not issubclass(kind, np.ndarray) for kind in kinds)


def _from_tensor(tensor: Any, name: str) -> NDArray[Any]:
    if hasattr(tensor, "detach"):  # PyTorch exports nothing that requires grad
        tensor = tensor.detach()
    if hasattr(tensor, "resolve_neg"):  # and it exports a lazily negated view without its sign
        tensor = tensor.resolve_neg()
    try:
        return np.from_dlpack(tensor)
    except _REFUSALS as error:
        refusal = error
    # It lies on a GPU, or has a type that NumPy lacks, such as bfloat16. Its library may copy it.
    for copy in (
        lambda: np.from_dlpack(tensor, device="cpu", copy=True),
        lambda: np.from_dlpack(tensor.cpu().double()),  # PyTorch
        lambda: np.asarray(tensor.__array__()),  # JAX
    ):
        try:
            return copy()
        except (*_REFUSALS, AttributeError):
            continue
    raise ValueError(
        f"{name}, of type {type(tensor).__name__}, cannot be read through DLPack: {refusal}\n"
        "  Copy it to the CPU first, as a dense array of float32 or float64."
    ) from refusal


def _from_objects(cells: NDArray[Any], name: str) -> NDArray[np.float64]:
    floats = np.empty(cells.shape)
    for index, cell in np.ndenumerate(cells):
        if not isinstance(cell, numbers.Real | Decimal | np.bool_):
            raise TypeError(f"{place(name, index)} is {cell!r:.60}.\n  Give real numbers.")
        try:
            floats[index] = float(cell)
        except OverflowError:
            raise _too_large(place(name, index), "over 1e308 in size", floats.dtype) from None
    return floats


def _too_large(where: str, value: object, dtype: np.dtype[Any]) -> ValueError:
    return ValueError(f"{where} is {value!s}, which {dtype} cannot hold.\n  Scale the values down.")
