"""What the user knows about a series: a clean training stretch, and labelled stretches."""

import os
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.files.databases.addresses import is_database, public_name
from oddfleet.data.files.table import parse_numbers, parse_times, read_table
from oddfleet.data.notes import listed, noted
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.data.single import read_single
from oddfleet.errors import InputError
from oddfleet.series.gaps import bridge
from oddfleet.series.period import find_period
from oddfleet.series.reading.series import FEWEST_READINGS, Series, on_steps
from oddfleet.series.reading.timeline import as_numbers

_SEAM = 64
_DAY = 86_400e6


def with_training(series: Series, train: Any, options: ReadOptions) -> Series:
    """`train` is a number of rows from the start, the time before which all is clean, or readings of its own."""
    if isinstance(train, str) and train.strip().lstrip("-").isdecimal():
        train = int(train)
    if train is None or (isinstance(train, Integral) and train == 0):
        return series
    source, steps = series.rows.source, np.sort(series.steps[series.steps >= 0])
    if isinstance(train, Integral):
        count = int(train)
    elif isinstance(train, Real | date | np.datetime64) or (
        isinstance(train, str) and not (os.path.exists(train) or is_database(train))
    ):
        cells = np.array([train], "datetime64[us]") if isinstance(train, np.datetime64) else [train]
        until = _moments(pl.Series("train", cells), series, options) if _dated(series) else None
        if until is None:
            forms = "a whole number of rows, a date" if _dated(series) else "a whole number of rows"
            raise InputError(f"{source}: --train {public_name(str(train))} is neither {forms} nor a file that exists")
        count = int(np.sum(as_numbers(series.rows.times) < until[0]))
    else:
        alike = replace(options, query=None, time=series.rows.time_columns, cumulative=series.rows.dials or "none")
        return _after(on_steps(read_single(train, alike)), series)
    if not FEWEST_READINGS <= count < len(steps) or steps[count - 1] == steps[-1]:
        raise InputError(
            f"{source}: --train {train} takes {count:,} of {len(steps):,} rows; "
            f"it must take at least {FEWEST_READINGS}, and leave some to be judged"
        )
    notes = (*series.notes, noted("training", "The first {count:,} rows in time were taken as clean.", count=count))
    return replace(series, train=int(steps[count - 1]) + 1, notes=notes)


def step_labels(series: Series, labels: Any, options: FileOptions) -> np.ndarray:
    """1, 0 or NaN for each step, from a table of start, end (both included) and, if not all are 1, label."""
    if isinstance(labels, list | tuple) and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in labels):
        labels = pl.DataFrame({"start": [pair[0] for pair in labels], "end": [pair[1] for pair in labels]})
    table = read_table(labels, replace(options, query=None))
    frame = table.frame.rename(lambda name: name.strip().lower())
    if not {"start", "end"} <= set(frame.columns):
        raise InputError(f"{table.name}: labels need the columns start and end, and may have label (1 odd, 0 ordinary)")
    starts, ends = (_moments(frame[name], series, options) for name in ("start", "end"))
    if starts is None or ends is None or np.isnan([starts, ends]).any():
        raise InputError(f"{table.name}: every start and end must be a time like those of {series.rows.source}")
    if _dated(series) and not (ends % _DAY).any() and not (starts % _DAY).any():
        ends = ends + _DAY - 1  # A date stands for its whole day.
    verdicts = frame["label"].cast(pl.Float64, strict=False).to_list() if "label" in frame else [1] * len(frame)
    if not set(verdicts) <= {0, 1}:
        raise InputError(f"{table.name}: column 'label' must hold 1 for an odd stretch, or 0 for an ordinary one")
    known, times = np.full(series.readings.shape[1], np.nan), as_numbers(series.rows.times)
    known[: series.train] = 0
    for verdict, start, end in sorted(zip(verdicts, starts, ends, strict=True)):
        known[series.steps[(times >= start) & (times <= end)]] = verdict
    if not (known == 1).any():
        raise InputError(f"{table.name}: no stretch labelled 1 holds a row of {series.rows.source}; check its times")
    return known


def _dated(series: Series) -> bool:
    return series.rows.times.dtype in (pl.Date, pl.Datetime)


def _moments(column: pl.Series, series: Series, options: FileOptions) -> np.ndarray | None:
    """The column on the scale of the series' times, or None if it holds something else."""
    if not _dated(series):
        numbers = None if column.dtype.is_temporal() else parse_numbers(column, options)
        return None if numbers is None else as_numbers(numbers)
    if column.dtype == pl.String:
        with suppress(ValueError, TypeError):  # ISO dates are understood whatever the format of the file.
            column = pl.Series(column.name, [datetime.fromisoformat(cell) for cell in column])
    times = parse_times(column, options)
    return None if times is None else as_numbers(times)


def _after(clean: Series, series: Series) -> Series:
    """The clean readings, a gap, then the series. The gap's length keeps the cycle in phase."""
    if absent := [name for name in series.rows.names if name not in clean.rows.names]:
        raise InputError(f"{clean.rows.source}: it has no readings of {listed(absent)}; choose channels with --values")
    known = clean.readings[[clean.rows.names.index(name) for name in series.rows.names]]
    seam, before, after = _SEAM, bridge(known[0]), np.nan_to_num(bridge(series.readings[0]))
    if period := find_period(before):
        last, first = before[-2 * period :], after[:period]
        fit = np.correlate(last - last.mean(), first - first.mean())[:period]
        seam += (int(fit.argmax()) - _SEAM) % period
    train = known.shape[1] + seam
    readings = np.hstack([known, np.full((len(known), seam), np.nan), series.readings])
    wording = "The {count:,} rows of {file} were taken as clean."
    notes = (*series.notes, noted("training", wording, count=len(clean.steps), file=clean.rows.source))
    return Series(series.rows, np.where(series.steps >= 0, series.steps + train, -1), readings, train, notes)
