"""Keyword arguments as the plain values that the engine checks."""

import inspect
import numbers
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping, Set
from inspect import Parameter
from typing import TypeVar, get_args

import numpy as np

Item = bool | int | float | str
Options = dict[str, Item | list[Item]]
Function = TypeVar("Function", bound=Callable[..., object])


def listing(options: type) -> Callable[[Function], Function]:
    """Shows a TypedDict's keys, in place of ``**options``, to `help` and to a notebook."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[:-1]
        text = inspect.cleandoc(function.__doc__ or "") + "\n\nOther Parameters\n----------------"
        for key, hint in options.__annotations__.items():
            kind, meaning = get_args(hint)
            parameters.append(Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=kind))
            text += f"\n{key}\n" + textwrap.indent(textwrap.fill(meaning, 92), "    ")
        function.__doc__ = text
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        return function

    return decorate


def to_options(given: Mapping[str, object]) -> Options:
    """None stands for an option's default."""
    return {key: _value(key, value) for key, value in given.items() if value is not None}


def _value(key: str, value: object) -> Item | list[Item]:
    if hasattr(value, "__array__") and np.ndim(np.asarray(value)) == 0:
        value = np.asarray(value)[()]
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return _item(key, value)
    items = [_item(key, item) for item in value]
    # A set's own order may differ from run to run.
    return sorted(items, key=lambda x: (isinstance(x, str), x)) if isinstance(value, Set) else items


def _item(key: str, item: object) -> Item:
    if isinstance(item, bool | np.bool_):
        return bool(item)
    if isinstance(item, numbers.Integral):
        # As text, a number that is too large gets the command line's message.
        return int(item) if abs(int(item)) < 2**63 else str(item)
    if isinstance(item, np.floating):
        return float(str(item))  # float32(0.1) means 0.1
    if isinstance(item, numbers.Real):
        return float(item)
    if isinstance(item, str | bytes | os.PathLike):
        text = os.fsdecode(item)
        if "\0" in text:
            raise ValueError(f"{key}: {text!r} holds a null character.\nRemove it.")
        return text
    raise TypeError(
        f"{key}: a value of type {type(item).__name__} is no option's value.\n"
        "Give a real number, text, a path, True or False, or a flat list of them."
    )
