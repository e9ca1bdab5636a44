"""Parquet files, with their times as the writer meant them."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from oddfleet.data.files import limits
from oddfleet.data.files.frames import flat
from oddfleet.data.files.grid import Cells
from oddfleet.data.files.sources import Source
from oddfleet.data.notes import first_line, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_MAGIC = b"PAR1"
_ARROW, _HIDDEN = b"ARROW:schema", b"ARROW:hidden"
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_SECONDS = {"D": 86_400, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}


@dataclass(frozen=True)
class TimeColumn:
    """What a file's footer tells of a column of times."""

    zone: str | None = None
    offset: str | None = None
    """Such as +05:30, in place of a zone's name."""
    period: str | None = None
    """The frequency of pandas periods, which are stored as their numbers."""

    def read(self, name: str, stored: pl.DataType, options: FileOptions) -> pl.Expr:
        column = pl.col(name).ext.storage() if isinstance(stored, pl.Extension) else pl.col(name)
        if self.period:
            return _period_starts(column, self.period, name).alias(name)
        column = column.cast(pl.Datetime("ns")) if stored.is_integer() else column  # As Spark gives nanoseconds.
        if self.offset is None:
            return column.dt.convert_time_zone(self.zone) if self.zone else column
        instants, ahead = column.dt.convert_time_zone("UTC"), datetime.strptime(self.offset, "%z").utcoffset()
        return instants if options.timezone else instants.dt.replace_time_zone(None) + ahead


def is_parquet(source: Source) -> bool:
    return source.read(4) == _MAGIC


def read_parquet(source: Source, options: FileOptions) -> Cells:
    rows, height = scan_parquet(source, options)
    with _reading():
        limits.check_packed_cells(height, len(rows.collect_schema()), source.size)
        return flat(rows.collect())


def scan_parquet(source: Source, options: FileOptions) -> tuple[pl.LazyFrame, int]:
    """The rows, not yet read, and their number."""
    with _reading():
        times, content = time_columns(source), source.content
        if any(column.offset for column in times.values()):
            content = _HIDDEN.join(source.read().rsplit(_ARROW, 1))
        rows = pl.scan_parquet(content, glob=False, hive_partitioning=False)
        schema, height = rows.collect_schema(), rows.select(pl.len()).collect().item()
        return rows.with_columns(column.read(name, schema[name], options) for name, column in times.items()), height


def time_columns(source: Source) -> dict[str, TimeColumn]:
    with source.open() as file:
        file.seek(max(0, source.size - 8))
        file.seek(max(0, source.size - 8 - int.from_bytes(file.read(4), "little")))
        footer = _MAGIC + file.read()
    arrow = base64.b64decode(pl.read_parquet_metadata(footer).get(_ARROW.decode(), ""))
    # polars cannot name a zone that is no whole number of hours. Without Arrow's schema, it sees the instants.
    offset = re.search(rb"\x06\0\0\0([-+]\d\d:(?!00)\d\d)\0", arrow)
    schema = pl.Schema(pl.read_parquet_schema(footer.replace(_ARROW, _HIDDEN) if offset else footer))
    times = {}
    for name, kind in schema.items():
        if isinstance(kind, pl.Extension) and kind.ext_name() == "pandas.period":
            times[name] = TimeColumn(period=json.loads(kind.ext_metadata() or "")["freq"])
        elif isinstance(kind, pl.Datetime) and kind.time_zone:
            times[name] = TimeColumn(kind.time_zone, offset[1].decode() if offset else None)
        elif kind == pl.Datetime:
            times[name] = TimeColumn("UTC" if _is_int96(footer, name) else None)
    return times


def _is_int96(footer: bytes, name: str) -> bool:
    """Spark and Hive keep instants so, with no zone. polars does not tell the type: this finds it before the name."""
    return re.search(rb"(?s)\x15\x06(?:[\x15\x25].){1,2}\x18.%b" % re.escape(name.encode()), footer) is not None


def _period_starts(number: pl.Expr, frequency: str, name: str) -> pl.Expr:
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if months := {"M": 1, "Q": 3, "Y": 12, "A": 12}.get(unit):
        month = number * months + _MONTHS.index(end or "DEC") - 11
        return pl.date(1970 + month // 12, month % 12 + 1, 1)
    if unit == "W":
        return (7 * number - 10 + _WEEKDAYS.index(end or "SUN")).cast(pl.Date)
    if unit not in _SECONDS:
        raise InputError(
            f"column {quoted(name)} has periods of {quoted(frequency)}; save it after `.dt.to_timestamp()`"
        )
    return number.cast(pl.Date) if unit == "D" else pl.from_epoch(number * _SECONDS[unit])


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"cannot be read as Parquet ({first_line(error)}); export it again") from error
