"""Input that already has named columns: dataframes, Parquet and JSON."""

import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells.distinct import blocks
from oddfleet.data.files import limits
from oddfleet.data.files.grid import Cells
from oddfleet.data.files.header import PATTERN, distinct_names
from oddfleet.data.files.sources import Source
from oddfleet.data.notes import first_line, listed
from oddfleet.errors import InputError


def read_frame(data: Any) -> Cells:
    """A polars, pandas or Arrow table; also a single column, an array, or a dict of columns."""
    try:
        if isinstance(data, pl.LazyFrame):
            frame = data.collect()
        elif type(data).__module__.startswith("pandas"):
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
    return _flat(frame)


def read_parquet(source: Source) -> Cells:
    try:
        rows = pl.scan_parquet(source.content, glob=False, hive_partitioning=False)
        limits.check_packed_cells(rows.select(pl.len()).collect().item(), len(rows.collect_schema()), source.size)
        return _flat(rows.collect())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"cannot be read as Parquet ({first_line(error)}); export it again") from error


def read_json(content: bytes) -> Cells:
    """JSON Lines, or one array of rows."""
    keys: set[bytes] = set()
    rows = content.count(b"{")
    for block in blocks(len(content)):  # Every key becomes a column, however late it comes.
        keys.update(re.findall(rb'"([^"]{0,200})"\s*:', content[block]))
        limits.check_rectangle(rows, len(keys), len(content))
    lines = not content.lstrip().startswith(b"[")
    try:
        if lines:
            frame = pl.read_ndjson(content, infer_schema_length=None)
        else:
            frame = pl.read_json(content, infer_schema_length=None)
    except (pl.exceptions.PolarsError, TypeError, RuntimeError) as error:
        frame = _read_json_slowly(content, lines, error)
    lists = [name for name, kind in frame.schema.items() if isinstance(kind, pl.List) and kind.inner == pl.Struct]
    if frame.height == 1 and len(lists) == 1:  # An envelope around the rows.
        frame = frame[lists[0]][0].struct.unnest()
    flat = _flat(frame)
    return Cells(flat.frame, flat.notes, written=True)


def _read_json_slowly(content: bytes, lines: bool, cause: Exception) -> pl.DataFrame:
    """For NaN, which programs write though JSON has none; for one object over many lines; and to name a bad line."""
    with suppress(ValueError, RecursionError, pl.exceptions.PolarsError):
        return pl.read_json(json.dumps(json.loads(content, parse_constant=str)).encode(), infer_schema_length=None)
    rows = []
    for number, line in enumerate(content.splitlines() if lines else (), 1):
        try:
            rows += [json.dumps(json.loads(line, parse_constant=str))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {number:,} is not JSON ({first_line(error)}); mend or remove it") from error
    with suppress(pl.exceptions.PolarsError):
        if rows:
            return pl.read_ndjson("\n".join(rows).encode(), infer_schema_length=None)
    raise InputError(f"cannot be read as JSON ({first_line(cause)}); give one object for each row") from cause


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
    if not str(column.dtype).startswith(("period", "interval")):
        with suppress(TypeError, ValueError, ImportError, OverflowError, pl.exceptions.PolarsError):
            return pl.Series(pl.from_pandas(column.rename("column")))
    return pl.Series(
        [None if absent else str(cell) for cell, absent in zip(column, column.isna(), strict=True)], dtype=pl.String
    )


def _flat(frame: pl.DataFrame) -> Cells:
    limits.check_columns(frame.width)
    if any(PATTERN.fullmatch(name) for name in frame.columns):
        frame = frame.clone()
        frame.columns = distinct_names(frame.columns)
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    unusable = [name for name, dtype in frame.schema.items() if dtype.is_nested() or dtype in (pl.Object, pl.Binary)]
    if not unusable:
        return Cells(frame)
    return Cells(frame.drop(unusable), (f"Left out {listed(unusable)}: lists or objects, not single values.",))
