"""Any table as the readings of one meter or sensor, by the same rules as a fleet's."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.columns import is_bookkeeping, typed_columns
from oddfleet.data.cells.numbers import parse_numbers, without_placeholders
from oddfleet.data.cells.text import as_text, is_text, tidied
from oddfleet.data.cells.times import Times, read_times
from oddfleet.data.files.table import Table, read_cells
from oddfleet.data.layout.registers import (
    MOST_REGISTERS,
    names_registers,
    register_columns,
    run_side_by_side,
    with_block_titles,
)
from oddfleet.data.layout.rows import own_columns, to_rows
from oddfleet.data.layout.settled import TIME, VALUE, Shape
from oddfleet.data.layout.shape import with_slots
from oddfleet.data.layout.steps import usual_gap
from oddfleet.data.layout.timecolumns import find_time_columns, times_of
from oddfleet.data.layout.wide import are_times_of_day, clock_header, numbered_header
from oddfleet.data.notes import Note, listed, naming, noted, quoted
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.dials import dial_notes, dial_use, is_dial, named_dials
from oddfleet.errors import InputError

MOST_CHANNELS = 500
HUGE = 1e150  # Larger readings cannot be squared, and count as missing.
_METER = "\x1fmeter"


@dataclass(frozen=True)
class Single:
    """The input, in its own order. `values` is channels x rows; without `time_columns`, `times` are row numbers."""

    source: str
    time_columns: tuple[str, ...]
    times: pl.Series
    names: tuple[str, ...]
    values: np.ndarray
    notes: tuple[Note, ...]
    dials: tuple[str, ...] = ()
    """The channels that are running totals."""


def read_single(data: Any, options: ReadOptions) -> Single:
    """A row of one register is NaN in the others' channels. A dial's row holds its use per step."""
    table = with_block_titles(read_cells(_as_table(data), options))
    with naming(table.name):
        frame, typing = typed_columns(table.frame, options, table.separator, table.written)
        notes = [*table.notes, *typing]
        wanted = words.find_columns(frame.columns, options.values, "--values")
        timed = words.find_columns(frame.columns, options.time, "--time")
        timed = timed or _time_columns(frame.drop(wanted), wanted, options)
        times = _times(frame, timed, options) if timed else Times(pl.int_range(len(frame), eager=True))
        notes += times.notes
        others, when = frame.drop(timed), times.values
        register = _register_column(others.drop(wanted, strict=False), others, when, options) if timed else None
        if not wanted and when.dtype == pl.Date and (days := _day_rows(others, when, register, options)) is not None:
            others, when, register = days.select(own_columns(days)), days[TIME], None
            notes = [note for note in notes if note.kind != "numbers"]
        columns = [_numbers(frame[name], options) for name in wanted]
        numeric = [
            one for one in others if (one.dtype.is_numeric() or one.dtype == pl.Boolean) and one.name != register
        ]
        columns = columns or [one for one in numeric if not is_bookkeeping(one)] or numeric
        arrays = {column.name: _array(column, notes) for column in columns}
        arrays = _by_register(arrays, others[register]) if register else arrays
        arrays = {name: array for name, array in arrays.items() if not np.isnan(array).all()}
        if not arrays:
            raise InputError(f"no column holds readings; name one of {listed(frame.columns)} with --values")
        if len(arrays) > MOST_CHANNELS:
            raise InputError(f"it has over {MOST_CHANNELS} channels; choose some with --values, or use oddfleet scan")
        named = named_dials(list(arrays), options.cumulative)
    wording = "Time: {time:listed}." if timed else "Time: the row number, from 0."
    notes.append(noted("layout", wording + " Channels: {channels:listed12}.", time=timed, channels=list(arrays)))
    used = {register, *(column.name for column in columns)}
    if not wanted and (unused := [name for name in others.columns if name not in used]):
        notes.append(noted("unused", "Not used, as they are not columns of readings: {column:listed}.", column=unused))
    ticks = when.to_physical().cast(pl.Float64).to_numpy()
    dials = {}
    for name, array in arrays.items():
        # Bare numbers that rise are a trend unless they are named as a dial.
        guess = named is None and (name in words.DIAL or (when.dtype.is_temporal() and not words.is_average(name)))
        if (guess or name in (named or ())) and (use := _dial_use(name, array, ticks, guess, notes)) is not None:
            dials[name] = use
    values = np.array(list((arrays | dials).values()))
    return Single(table.name, timed, when.alias("time"), tuple(arrays), values, tuple(notes), tuple(dials))


def _as_table(data: Any) -> Any:
    """A list of bare numbers is a series too, and an array is steps x channels."""
    if isinstance(data, list | tuple) and data and all(cell is None or isinstance(cell, Real) for cell in data):
        return np.asarray(data, float)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return {f"value_{number}": column for number, column in enumerate(data.T)}
    return data


def _time_columns(frame: pl.DataFrame, wanted: tuple[str, ...], options: ReadOptions) -> tuple[str, ...]:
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


def _times(frame: pl.DataFrame, names: tuple[str, ...], options: ReadOptions) -> Times:
    """Numbers become dates only if all of them can: the steps 0 to 50,000 are not the days since 1900."""
    column = frame[names[0]]
    if len(names) > 1 or not (column.dtype.is_numeric() or column.dtype in (pl.Duration, pl.Time)):
        return times_of(frame, names, options)
    dates = read_times(column, options) if column.dtype.is_numeric() else None
    if dates is None or dates.values.null_count() > column.null_count():
        return Times(column)
    guessed = dates.form == "serial" and options.date_format != "excel"
    return Times(column) if guessed and (dates.values.dt.year() < 1970).any() else dates


def _register_column(free: pl.DataFrame, others: pl.DataFrame, times: pl.Series, options: ReadOptions) -> str | None:
    """One meter has no other entity, so whatever sets apart the rows of one time is a register."""
    if options.channel:
        return words.find_column(others.columns, options.channel, "--channel")
    rows = others.with_columns(times.alias(TIME))
    found = [name for name in register_columns(others) if name in free and names_registers(rows, name, (), [TIME])]
    if not found and times.is_duplicated().any():
        rows = rows.unique()
        coded = [one for one in free if is_text(one) or one.name in words.CODE or words.ENTITY.is_all_of(one.name)]
        few = [one.name for one in coded if 1 < one.n_unique() <= MOST_REGISTERS and not is_bookkeeping(one)]
        found = [name for name in few if run_side_by_side(rows, name, (), [TIME])]
    return next(iter(found), None)


def _day_rows(others: pl.DataFrame, days: pl.Series, register: str | None, options: ReadOptions) -> pl.DataFrame | None:
    """A row per day and a column per time of day, as a row per reading."""
    if not are_times_of_day(slots := clock_header(others.columns) or numbered_header(others.columns)):
        return None
    shape = with_slots(Shape("long", (_METER,), ("\x1fday",), register, decimal=options.decimal), slots, days, options)
    if shape.form != "slots":
        return None
    frame = others.select(*slots, *([register] if register else []), pl.lit("one").alias(_METER), days.alias("\x1fday"))
    return to_rows(Table(frame, (), ""), replace(shape, decimal_hint="usual")).frame.sort(TIME, maintain_order=True)


def _numbers(column: pl.Series, options: ReadOptions) -> pl.Series:
    numbers = column if column.dtype == pl.Boolean else parse_numbers(column, options)
    if numbers is None:
        raise InputError(f"column {quoted(column.name)} does not hold numbers; mend it, or change --values")
    return numbers


def _array(column: pl.Series, notes: list[Note]) -> np.ndarray:
    array = without_placeholders(column.cast(pl.Float64).fill_nan(None), notes).to_numpy()
    return np.where(np.abs(array) < HUGE, array, np.nan)


def _by_register(arrays: dict[str, np.ndarray], registers: pl.Series) -> dict[str, np.ndarray]:
    kinds = tidied(as_text(registers)).fill_null(VALUE)
    if kinds.n_unique() > MOST_CHANNELS:
        raise InputError(f"{quoted(registers.name)} names over {MOST_CHANNELS} channels; check --channel")
    return {
        kind if len(arrays) == 1 else f"{kind} {name}": np.where(kinds == kind, array, np.nan)
        for kind in sorted(kinds.unique(), key=lambda kind: (words.is_returned(kind), kind))
        for name, array in arrays.items()
    }


def _dial_use(name: str, values: np.ndarray, ticks: np.ndarray, guess: bool, notes: list[Note]) -> np.ndarray | None:
    rows = np.flatnonzero(~np.isnan(values + ticks))
    times, when = np.unique(ticks[rows], return_inverse=True)
    shown, meter = np.full(len(times), -np.inf), np.zeros(len(times), int)
    np.maximum.at(shown, when, values[rows])
    if len(times) < 2 or (guess and not is_dial(name, meter, shown)):
        return None
    dial = dial_use(meter, times, shown)
    notes += dial_notes(name, shown, dial, name)
    gaps, step = np.diff(times[dial.rows], prepend=np.nan), usual_gap(np.diff(times))
    use, result = np.full(len(times), np.nan), np.full(len(values), np.nan)
    use[dial.rows] = dial.use / (np.maximum(np.rint(gaps / step), 1) if step else gaps / np.nanmedian(gaps))
    result[rows] = use[when]
    return result
