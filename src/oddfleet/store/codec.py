"""Frozen dataclasses <-> JSON values and plain arrays.

The type annotations alone say what is built. A file names no class and holds no code, so it cannot choose what runs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

Arrays = dict[str, np.ndarray]
Functions = Callable[[str], Callable[..., Any]]
"""Gives the function of the dataclass that has this name. Functions are never saved."""

_ARRAY_KINDS = "biufMU"


def encode(value: Any, kind: Any, arrays: Arrays) -> Any:
    """`value`, annotated as `kind`, as a JSON value. Its arrays go into `arrays`."""
    origin = get_origin(kind) or kind
    if value is None or kind is Any:
        return value
    if origin in (Union, UnionType):
        return encode(value, _without_none(kind), arrays)
    if origin is np.ndarray:
        if value.dtype.kind not in _ARRAY_KINDS:
            raise TypeError(f"an array of {value.dtype} cannot be saved")
        arrays[name := f"a{len(arrays)}"] = value
        return {"array": name, "dtype": value.dtype.str, "shape": list(value.shape)}
    if origin in (tuple, list, Sequence):
        return [encode(item, item_kind, arrays) for item, item_kind in _items(value, kind)]
    if origin in (dict, Mapping):
        return {key: encode(item, get_args(kind)[1], arrays) for key, item in value.items()}
    if kind is float:
        return float(value) if np.isfinite(value) else str(value)  # JSON has no infinity.
    if kind in (bool, int, str):
        return kind(value)
    saved = {name: hint for name, hint in field_kinds(kind).items() if get_origin(hint) is not Callable}
    return {name: encode(getattr(value, name), hint, arrays) for name, hint in saved.items()}


def decode(stored: Any, kind: Any, arrays: Mapping[str, np.ndarray], functions: Functions | None = None) -> Any:
    """The reverse of `encode`. What does not fit the annotations raises ValueError, TypeError or KeyError."""
    origin = get_origin(kind) or kind
    if kind is Any:
        return stored
    if origin in (Union, UnionType):
        return None if stored is None else decode(stored, _without_none(kind), arrays, functions)
    if origin is np.ndarray:
        array = arrays[stored["array"]]
        if (array.dtype.str, list(array.shape)) != (stored["dtype"], stored["shape"]):
            raise ValueError(f"array {stored['array']} has another type or shape than its description")
        return array
    if origin in (tuple, list, Sequence):
        items = [decode(item, item_kind, arrays, functions) for item, item_kind in _items(_as(list, stored), kind)]
        return items if origin is list else tuple(items)
    if origin in (dict, Mapping):
        return {key: decode(item, get_args(kind)[1], arrays, functions) for key, item in _as(dict, stored).items()}
    if kind is float:
        return float(stored)
    if kind in (bool, int, str):
        return _as(kind, stored)
    hints = field_kinds(kind)
    values = {name: decode(item, hints[name], arrays, functions) for name, item in _as(dict, stored).items()}
    if functions:
        values |= {name: functions(values["name"]) for name, hint in hints.items() if get_origin(hint) is Callable}
    return kind(**values)


@cache
def field_kinds(kind: Any) -> dict[str, Any]:
    """The annotations of one of oddfleet's own frozen dataclasses. No other class is saved or built."""
    if not (
        is_dataclass(kind) and kind.__module__.startswith("oddfleet.") and vars(kind)["__dataclass_params__"].frozen
    ):
        raise TypeError(f"a {kind} cannot be saved")
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind) if field.init}


def _items(items: Sequence[Any], kind: Any) -> Any:
    kinds = get_args(kind)
    fixed = get_origin(kind) is tuple and kinds[-1] is not Ellipsis
    return zip(items, kinds if fixed else kinds[:1] * len(items), strict=True)


def _without_none(kind: Any) -> Any:
    """A union of several types can only be one of JSON values."""
    others = [option for option in get_args(kind) if option is not NoneType]
    return others[0] if len(others) == 1 else Any


def _as(kind: type, stored: Any) -> Any:
    if type(stored) is not kind:
        raise TypeError(f"a {type(stored).__name__} stands where a {kind.__name__} belongs")
    return stored
