"""Any input as one typed table."""

import os
from dataclasses import dataclass
from typing import Any

import polars as pl

from oddfleet.data.numbers import parse_numbers
from oddfleet.data.options import FileOptions
from oddfleet.data.times import find_time_column, parse_times
from oddfleet.errors import InputError

__all__ = ["Table", "find_time_column", "parse_numbers", "parse_times", "read_table"]


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    notes: tuple[str, ...]
    name: str


def read_table(data: Any, options: FileOptions | None = None) -> Table:
    if isinstance(data, list | tuple):
        tables = [read_table(part, options) for part in data]
        return Table(pl.concat([table.frame for table in tables]), (), tables[0].name)
    if not isinstance(data, str | os.PathLike):
        return Table(pl.DataFrame(data), (), "the table")
    if not os.path.isfile(data):
        raise InputError(f"{data}: no such file")
    path = os.fspath(data)
    frame = pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path, infer_schema_length=10_000)
    times = (parse_times(column) for column in frame)
    return Table(frame.with_columns(column for column in times if column is not None), (), path)
