"""Dataframes of any library as ours, and a ranking as a pandas frame. Neither way needs pyarrow."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from oddfleet.data.files import limits
from oddfleet.data.files.grid import Cells
from oddfleet.data.files.header import PATTERN, distinct_names
from oddfleet.data.notes import first_line, noted
from oddfleet.errors import InputError


def read_frame(data: Any) -> Cells:
    """A polars, pandas or Arrow table; also a single column, an array, or a dict of columns."""
    try:
        if isinstance(data, pl.LazyFrame):
            frame = data.collect()
        elif any(kind.__module__.startswith("pandas") for kind in type(data).__mro__):
            frame = _from_pandas(data)
        elif isinstance(data, pl.DataFrame):
            frame = data
        elif isinstance(data, pl.Series):
            frame = data.to_frame(data.name or "value")
        elif isinstance(data, np.ndarray) and data.ndim == 1 and not data.dtype.names:
            frame = pl.DataFrame({"value": data})
        elif isinstance(data, np.ndarray | dict | list | tuple) or hasattr(data, "__arrow_c_stream__"):
            frame = pl.DataFrame(data)
        else:
            raise TypeError(f"it is a {type(data).__name__}")
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"cannot be read ({first_line(error)}); give a path, or a pandas, polars or Arrow table"
        ) from error
    return flat(frame)


def to_pandas(ranking: pl.DataFrame, ids: Mapping[str, bool]) -> Any:
    """The ranking, with the input's id columns to merge on. `ids` says of each whether it may hold numbers."""
    import pandas

    parts = ranking["entity"].str.splitn(" / ", max(1, len(ids))).struct.unnest()
    own = [
        (_as_numbers(part) if numeric else part).alias(name)
        for part, (name, numeric) in zip(parts, ids.items(), strict=False)
    ]
    ranking = ranking.with_columns(own).with_columns(*([own[0].alias("entity")] if len(own) == 1 else []))

    def cells(column: pl.Series) -> Any:
        if column.has_nulls() and (column.dtype.is_integer() or column.dtype == pl.Boolean):
            return pandas.array(column.to_list(), dtype=str(column.dtype).replace("Boolean", "boolean"))
        return column.to_numpy()

    return pandas.DataFrame({column.name: cells(column) for column in ranking})


def _as_numbers(ids: pl.Series) -> pl.Series:
    numbers = ids.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(ids) else ids


def _from_pandas(data: Any) -> pl.DataFrame:
    """Column by column, so that neither pyarrow nor columns of one type are needed."""
    frame = data.to_frame(data.name or "value") if data.ndim == 1 else data
    index = frame.index
    columns = [(name, column) for name, column in frame.items()]
    if any(index.names) or index.dtype.kind not in "iu":
        levels = [(name or "index", index.get_level_values(level)) for level, name in enumerate(index.names)]
        columns = [(name, level.to_series()) for name, level in levels if name not in frame.columns] + columns
    names = distinct_names([" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name, _ in columns])
    return pl.DataFrame(
        [_from_pandas_column(column).alias(name) for name, (_, column) in zip(names, columns, strict=True)]
    )


def _from_pandas_column(column: Any) -> pl.Series:
    column = column.dt.start_time if str(column.dtype).startswith("period") else column
    if not str(column.dtype).startswith("interval"):
        with suppress(TypeError, ValueError, ImportError, OverflowError, pl.exceptions.PolarsError):
            return pl.Series(pl.from_pandas(column.rename("column")))
    return pl.Series(
        [None if absent else str(cell) for cell, absent in zip(column, column.isna(), strict=True)], dtype=pl.String
    )


def flat(frame: pl.DataFrame) -> Cells:
    """A frame whose cells are single values."""
    limits.check_columns(frame.width)
    if any(PATTERN.fullmatch(name) for name in frame.columns):
        frame = frame.clone()
        frame.columns = distinct_names(frame.columns)
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    odd = [name for name, kind in frame.schema.items() if kind in (pl.Binary, pl.Object, pl.Extension)]
    frame = frame.with_columns(_as_names(frame[name]) for name in odd) if odd else frame
    unusable = [name for name, dtype in frame.schema.items() if dtype.is_nested() or dtype in (pl.Object, pl.Binary)]
    if not unusable:
        return Cells(frame)
    note = noted("objects", "Left out {names:listed}: lists or objects, not single values.", names=unusable)
    return Cells(frame.drop(unusable), (note,))


def _as_names(column: pl.Series) -> pl.Series:
    """UUIDs, and text that was stored as bytes, as text. Any other column stays as it is."""
    if column.dtype == pl.Object:
        named = all(cell is None or isinstance(cell, UUID) for cell in column)
        return pl.Series(column.name, [cell and str(cell) for cell in column], pl.String) if named else column
    if (column := column.ext.storage()).dtype != pl.Binary:
        return column
    if column.count() and (column.bin.size() == 16).all():
        return column.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    with suppress(pl.exceptions.PolarsError):
        return column.cast(pl.String)
    return column
