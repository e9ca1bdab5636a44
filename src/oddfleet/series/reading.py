"""Any table as one series: which column is the time, which are channels, and which readings are for training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.options import FileOptions, Names
from oddfleet.data.table import Table, find_time_column, parse_numbers, parse_times, read_table
from oddfleet.errors import InputError
from oddfleet.series.timeline import place_rows

FEWEST_READINGS = 12
MOST_CHANNELS = 500
TIME_NAMES = ("time", "timestamp", "datetime", "date", "step", "index", "t", "year", "day", "hour", "second", "seconds")


@dataclass(frozen=True)
class Rows:
    """The input, in its own order. `values` is channels x rows; without a `time_column`, `times` are row numbers."""

    source: str
    time_column: str | None
    times: pl.Series
    names: tuple[str, ...]
    values: np.ndarray
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Series:
    """`readings` is channels x even steps, with NaN for gaps; `steps` gives each input row's step, or -1.

    The first `train` steps are clean. They belong to no row if they came from a file of their own.
    """

    rows: Rows
    steps: np.ndarray
    readings: np.ndarray
    train: int
    notes: tuple[str, ...]

    def row_at(self) -> np.ndarray:
        """A row of each step, or -1."""
        rows = np.full(self.readings.shape[1], -1)
        rows[self.steps[self.steps >= 0]] = np.flatnonzero(self.steps >= 0)
        return rows


def read_rows(data: Any, time: str | None, values: Names, options: FileOptions) -> Rows:
    table = read_table(_as_table(data), options)
    frame = table.frame
    time = time or find_time_column(frame, options) or _numbered_time(frame)
    times = pl.int_range(len(frame), eager=True) if time is None else _times(table, time, options)
    if values is None:
        columns = [column for column in frame if column.name != time and _holds_numbers(column)]
    else:
        wanted = values if not isinstance(values, str) else [values] if values in frame else values.split(",")
        columns = [_numbers(table, name if name in frame else name.strip(), options) for name in dict.fromkeys(wanted)]
    arrays = {column.name: column.cast(pl.Float64).to_numpy() for column in columns}
    arrays = {name: np.where(np.abs(array) < 1e150, array, np.nan) for name, array in arrays.items()}
    arrays = {name: array for name, array in arrays.items() if not np.isnan(array).all()}
    if not arrays:
        raise InputError(f"{table.name}: no column holds readings; name one of {_listed(frame.columns)} with --values")
    if len(arrays) > MOST_CHANNELS:
        raise InputError(
            f"{table.name}: over {MOST_CHANNELS} channels; choose some with --values, or use oddfleet scan"
        )
    notes = [*table.notes, f"Time: {time or 'the row number, from 0'}. Channels: {_listed(list(arrays))}."]
    if unused := [name for name in frame.columns if name != time and name not in arrays and values is None]:
        notes.append(f"Not used, as they are not columns of numbers: {_listed(unused)}.")
    return Rows(table.name, time, times.alias("time"), tuple(arrays), np.array(list(arrays.values())), tuple(notes))


def on_steps(rows: Rows) -> Series:
    steps, notes = place_rows(rows.times) if rows.time_column else (np.arange(len(rows.times)), [])
    length = steps.max(initial=-1) + 1
    readings = np.full((len(rows.names), length), np.nan)
    for channel, values in enumerate(rows.values):
        kept = np.flatnonzero((steps >= 0) & ~np.isnan(values))
        counts = np.bincount(steps[kept], minlength=length)
        if counts.max(initial=0) > 1:  # Summed in an order of their own, so that the rows' order cannot matter.
            kept = kept[np.argsort(values[kept])]
        np.divide(np.bincount(steps[kept], values[kept], length), counts, out=readings[channel], where=counts > 0)
    if (count := np.count_nonzero(~np.isnan(readings).all(axis=0))) < FEWEST_READINGS:
        raise InputError(f"{rows.source}: {count} times have a reading; a series needs at least {FEWEST_READINGS}")
    return Series(rows, steps, readings, 0, (*rows.notes, *notes))


def _as_table(data: Any) -> Any:
    """Bare numbers are a series too."""
    if isinstance(data, pl.Series):
        return data.alias(data.name or "value").to_frame()
    if hasattr(data, "to_frame"):
        return data.to_frame(name="value" if data.name is None else str(data.name))
    numbers = isinstance(data, list | tuple) and all(cell is None or isinstance(cell, int | float) for cell in data)
    if not numbers and not (isinstance(data, np.ndarray) and data.dtype.kind in "biuf"):
        return data
    array = np.asarray(data, float)
    if array.ndim not in (1, 2):
        raise InputError(f"an array of {array.ndim} dimensions is no series; pass steps, or steps x channels")
    return pl.DataFrame({"value": array} if array.ndim == 1 else {f"value_{n}": own for n, own in enumerate(array.T)})


def _numbered_time(frame: pl.DataFrame) -> str | None:
    """A column of numbers that is named like a time and mostly distinct, or a first one that counts the rows."""
    numeric = [column for column in frame if column.dtype.is_numeric() or column.dtype.is_temporal()]
    if len(numeric) < 2:
        return None
    for column in numeric:
        named = column.name.strip().lower() in TIME_NAMES and column.n_unique() > len(column) / 4
        if named or column.dtype in (pl.Duration, pl.Time) and column.is_sorted():
            return column.name
    first = frame.to_series(0)
    counts = first.dtype.is_integer() and first.cast(pl.Int128).sort().diff().drop_nulls().n_unique() == 1
    return first.name if counts and first.n_unique() == len(first) else None


def _holds_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def _column(table: Table, name: str, option: str) -> pl.Series:
    if name not in table.frame.columns:
        raise InputError(f"{table.name}: no column {name!r}; give {option} one of {_listed(table.frame.columns)}")
    return table.frame[name]


def _times(table: Table, name: str, options: FileOptions) -> pl.Series:
    column = _column(table, name, "--time")
    times = parse_times(column, options)
    if times is None and not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        raise InputError(f"{table.name}: column {name!r} does not hold times; give --date-format or another --time")
    return column if times is None else times


def _numbers(table: Table, name: str, options: FileOptions) -> pl.Series:
    column = _column(table, name, "--values")
    numbers = column if _holds_numbers(column) else parse_numbers(column, options)
    if numbers is None:
        raise InputError(f"{table.name}: column {name!r} does not hold numbers; mend it, or change --values")
    return numbers


def _listed(names: list[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
