"""A model's frozen dataclasses <-> JSON values, plain arrays and frames.

The type annotations alone say what is built. A file holds no code and can only choose among them, so it cannot choose
what runs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

Tables = dict[str, Any]
"""Arrays and frames, by the names that the JSON has for them."""
Functions = Callable[[str], Callable[..., Any]]
"""Gives the function of the dataclass that has this name. Functions are never saved."""

_ARRAY_KINDS = "biufMU"


def encode(value: Any, kind: Any, tables: Tables) -> Any:
    """`value`, annotated as `kind`, as a JSON value. Its arrays and frames go into `tables`."""
    origin = get_origin(kind) or kind
    if value is None or origin in (Any, Literal):
        return value
    if origin in (Union, UnionType):
        if classes := _classes(kind):
            return [name := type(value).__name__, encode(value, classes[name], tables)]
        return encode(value, _without_none(kind), tables)
    if origin is np.ndarray:
        if value.dtype.kind not in _ARRAY_KINDS:
            raise TypeError(f"an array of {value.dtype} cannot be saved")
        tables[name := f"a{len(tables)}"] = value
        return {"array": name, "dtype": value.dtype.str, "shape": list(value.shape)}
    if origin is pl.DataFrame:
        tables[name := f"frame{len(tables)}"] = value
        return name
    if origin in (tuple, list, Sequence):
        return [encode(item, item_kind, tables) for item, item_kind in _items(value, kind)]
    if origin in (dict, Mapping):
        return {key: encode(item, get_args(kind)[1], tables) for key, item in value.items()}
    if kind is float:
        return float(value) if np.isfinite(value) else str(value)  # JSON has no infinity.
    if kind in (bool, int, str):
        return kind(value)
    if isinstance(value, Enum):
        return value.name
    return {name: encode(getattr(value, name), hint, tables) for name, hint in _saved(kind).items()}


def decode(stored: Any, kind: Any, tables: Tables, functions: Functions | None = None) -> Any:
    """The reverse of `encode`. What does not fit the annotations raises ValueError, TypeError or KeyError."""
    origin = get_origin(kind) or kind
    if origin in (Any, Literal):
        return stored
    if origin in (Union, UnionType):
        if stored is not None and (classes := _classes(kind)):
            return decode(stored[1], classes[stored[0]], tables, functions)
        return None if stored is None else decode(stored, _without_none(kind), tables, functions)
    if origin is np.ndarray:
        array = tables[stored["array"]]
        if (array.dtype.str, list(array.shape)) != (stored["dtype"], stored["shape"]):
            raise ValueError(f"array {stored['array']} has another type or shape than its description")
        return array
    if origin is pl.DataFrame:
        return _as(pl.DataFrame, tables[stored])
    if origin in (tuple, list, Sequence):
        items = [decode(item, item_kind, tables, functions) for item, item_kind in _items(_as(list, stored), kind)]
        return items if origin is list else tuple(items)
    if origin in (dict, Mapping):
        return {key: decode(item, get_args(kind)[1], tables, functions) for key, item in _as(dict, stored).items()}
    if kind is float:
        return float(stored)
    if kind in (bool, int, str):
        return _as(kind, stored)
    if issubclass(kind, Enum):
        return kind[stored]
    # A default would pass off today's constant as the one that the model was fitted with.
    if _as(dict, stored).keys() != (hints := _saved(kind)).keys():
        raise ValueError(f"its {kind.__name__} has other fields")
    values = {name: decode(item, hints[name], tables, functions) for name, item in stored.items()}
    if functions:
        values |= {name: functions(values["name"]) for name in field_kinds(kind).keys() - hints.keys()}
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


def _saved(kind: Any) -> dict[str, Any]:
    return {name: hint for name, hint in field_kinds(kind).items() if get_origin(hint) is not Callable}


def _items(items: Sequence[Any], kind: Any) -> Any:
    kinds = get_args(kind)
    fixed = get_origin(kind) is tuple and kinds[-1] is not Ellipsis
    return zip(items, kinds if fixed else kinds[:1] * len(items), strict=True)


def _classes(union: Any) -> dict[str, Any]:
    """The dataclasses of a union of several, by name."""
    classes = {option.__name__: option for option in get_args(union) if is_dataclass(option)}  # type: ignore[union-attr]
    return classes if len(classes) > 1 else {}


def _without_none(kind: Any) -> Any:
    """Any other union of several types can only be one of JSON values."""
    others = [option for option in get_args(kind) if option is not NoneType]
    return others[0] if len(others) == 1 else Any


def _as(kind: type, stored: Any) -> Any:
    if type(stored) is not kind:
        raise TypeError(f"a {type(stored).__name__} stands where a {kind.__name__} belongs")
    return stored
