"""A query's result as tables, a batch at a time."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import polars as pl

from oddfleet.data.files.databases.addresses import Address
from oddfleet.data.files.databases.connections import Batch, Connection, connected
from oddfleet.data.files.frames import flat
from oddfleet.data.files.grid import Cells
from oddfleet.data.files.header import distinct_names
from oddfleet.data.notes import listed, naming
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_NATIVE = ({int}, {float}, {int, float}, {str}, {bool}, {bytes}, {dt.date}, {dt.time}, {dt.timedelta}, {dt.datetime})


@dataclass(frozen=True)
class Since:
    """Rows whose `column` is before `first`, a date or a step's number, are not needed."""

    column: str
    first: dt.date | int


def read_query(given: Any, options: FileOptions, since: Since | None = None) -> Iterator[Cells]:
    address = Address.of(given)
    with naming(address.name), connected(address) as database:
        sql = _sql(database, address.query or options.query)
        for batch in database.select(_recent(database, sql, since) if since else sql):
            cells = flat(_frame(batch))
            # SQLite keeps whatever it was given, and is often given a CSV file's text.
            yield Cells(cells.frame, cells.notes, written=address.scheme == "sqlite")


def _sql(database: Connection, query: str | None) -> str:
    if not query:
        if len(tables := database.tables()) != 1:
            raise InputError(
                f"it has the tables {listed(tables, 12) or 'none'}; choose rows with --query 'SELECT ...', or put "
                "#TABLE after the URL"
            )
        query = tables[0]
    is_table = re.fullmatch(r"[\w$.-]+", query) or re.fullmatch(r"[\w -]+", query) and query in database.tables()
    return f"SELECT * FROM {database.quoted(query)}" if is_table else re.sub(r";\s*(?:--[^\n']*\s*)?$", "", query)


def _recent(database: Connection, sql: str, since: Since) -> str:
    """The query, narrowed only where the database sorts the column as times. Text like 31/01/2024 it does not."""
    column, rows = f"q.{database.quoted_column(since.column)}", f"FROM (\n{sql}\n) q"
    if since.column not in next(database.select(f"SELECT * {rows} WHERE 1 = 0"))[0]:
        return sql
    ends = next(database.select(f"SELECT min({column}), max({column}) {rows}"))[1][0]
    if isinstance(since.first, int):
        ordered, first = all(type(end) is int for end in ends), str(since.first)
    else:
        ordered, first = all(re.match(r"\d{4}-\d\d-\d\d", str(end)) for end in ends), f"'{since.first}'"
    return f"SELECT * {rows} WHERE {column} >= {first} OR {column} IS NULL" if ordered else sql


def _frame(batch: Batch) -> pl.DataFrame:
    names, rows = batch
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pl.DataFrame(
        [_column(cells).alias(name) for name, cells in zip(distinct_names(names), columns, strict=True)]
    )


def _column(cells: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {Decimal}:
        text = pl.Series([None if cell is None else f"{cell:f}" for cell in cells])
        whole = text.cast(pl.Int64, strict=False)
        if whole.null_count() == text.null_count():
            return whole
        return text if text.str.contains(r"^\d{16,}$").any() else text.cast(pl.Float64)  # Such digits are ids.
    zoned = kinds <= {dt.datetime, dt.time} and any(cell.tzinfo for cell in cells[:1000] if cell is not None)
    if not kinds or (kinds in _NATIVE and not zoned):
        return pl.Series(cells, dtype=pl.Float64 if float in kinds else None)
    # As text, a time keeps the clock and the offset that the database gave it.
    return pl.Series([None if cell is None else str(cell) for cell in cells])
