"""Any table as one series: which column is the time, which are channels, and which readings are for training."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.times import Times, read_times
from oddfleet.data.files.table import find_time_columns, parse_numbers, read_table, times_of
from oddfleet.data.notes import listed, naming, quoted
from oddfleet.data.options import FileOptions, Names
from oddfleet.errors import InputError
from oddfleet.series.reading.timeline import place_rows

FEWEST_READINGS = 12
MOST_CHANNELS = 500
HUGE = 1e150  # Larger readings cannot be squared, and count as missing.


@dataclass(frozen=True)
class Rows:
    """The input, in its own order. `values` is channels x rows; without `time_columns`, `times` are row numbers."""

    source: str
    time_columns: tuple[str, ...]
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


def read_rows(data: Any, time: Names, values: Names, options: FileOptions) -> Rows:
    table = read_table(_as_table(data), options)
    frame = table.frame
    with naming(table.name):
        wanted = words.find_columns(frame.columns, values, "--values")
        timed = words.find_columns(frame.columns, time, "--time") or _time_columns(frame.drop(wanted), wanted, options)
        times = _times(frame, timed, options) if timed else Times(pl.int_range(len(frame), eager=True))
        others = [column for column in frame if column.name not in timed]
        columns = [_numbers(frame[name], options) for name in wanted] or list(filter(_holds_numbers, others))
        arrays = {column.name: column.cast(pl.Float64).to_numpy() for column in columns}
        arrays = {name: np.where(np.abs(array) < HUGE, array, np.nan) for name, array in arrays.items()}
        arrays = {name: array for name, array in arrays.items() if not np.isnan(array).all()}
        if not arrays:
            raise InputError(f"no column holds readings; name one of {listed(frame.columns)} with --values")
        if len(arrays) > MOST_CHANNELS:
            raise InputError(f"it has over {MOST_CHANNELS} channels; choose some with --values, or use oddfleet scan")
    notes = [*table.notes, *times.notes]
    notes.append(f"Time: {listed(timed) or 'the row number, from 0'}. Channels: {listed(arrays, 12)}.")
    if not wanted and (unused := [column.name for column in others if column.name not in arrays]):
        notes.append(f"Not used, as they are not columns of numbers: {listed(unused)}.")
    readings = np.array(list(arrays.values()))
    return Rows(table.name, timed, times.values.alias("time"), tuple(arrays), readings, tuple(notes))


def on_steps(rows: Rows) -> Series:
    steps, notes = place_rows(rows.times) if rows.time_columns else (np.arange(len(rows.times)), [])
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
    """A list of bare numbers is a series too, and an array is steps x channels."""
    if isinstance(data, list | tuple) and data and all(cell is None or isinstance(cell, Real) for cell in data):
        return np.asarray(data, float)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return {f"value_{number}": column for number, column in enumerate(data.T)}
    return data


def _time_columns(frame: pl.DataFrame, wanted: tuple[str, ...], options: FileOptions) -> tuple[str, ...]:
    """Numbers are a time only if readings remain, and they rise or are named just so: a response time is a reading."""
    found = find_time_columns(frame, options) if frame.width else ()
    if found and (len(found) > 1 or not frame[found[0]].dtype.is_numeric()):
        return found
    numeric = [column for column in frame if column.dtype.is_numeric() or column.dtype in (pl.Duration, pl.Time)]
    for column in numeric if wanted or len(numeric) > 1 else []:
        name, rising = column.name, column.drop_nulls().is_sorted()
        named = words.TIME.is_all_of(name) or name.lower() == "t" or column.dtype.is_temporal()
        counts = name == frame.columns[0] and column.dtype.is_integer() and (column.diff().drop_nulls() == 1).all()
        if counts or (column.n_unique() > len(column) / 4 and (named or (rising and name in found))):
            return (name,)
    return ()


def _times(frame: pl.DataFrame, names: tuple[str, ...], options: FileOptions) -> Times:
    """Numbers become dates only if all of them can: the steps 0 to 50,000 are not the days since 1900."""
    column = frame[names[0]]
    if len(names) > 1 or not (column.dtype.is_numeric() or column.dtype in (pl.Duration, pl.Time)):
        return times_of(frame, names, options)
    dates = read_times(column, options) if column.dtype.is_numeric() else None
    if dates is None or dates.values.null_count() > column.null_count():
        return Times(column)
    guessed = dates.form == "serial" and options.date_format != "excel"
    return Times(column) if guessed and (dates.values.dt.year() < 1970).any() else dates


def _holds_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def _numbers(column: pl.Series, options: FileOptions) -> pl.Series:
    numbers = column if _holds_numbers(column) else parse_numbers(column, options)
    if numbers is None:
        raise InputError(f"column {quoted(column.name)} does not hold numbers; mend it, or change --values")
    return numbers
