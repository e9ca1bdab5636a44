"""Rows with any times, put on evenly spaced steps."""

from datetime import timedelta

import numpy as np
import polars as pl

_WEEK = 7 * 86_400e6
_LONGEST_WEEK = 50_000


def as_numbers(times: pl.Series) -> np.ndarray:
    """Microseconds for dates and times, else the numbers themselves; NaN where there is none."""
    if times.dtype in (pl.Date, pl.Datetime):
        times = times.dt.epoch("us")
    elif times.dtype == pl.Duration:
        times = times.dt.total_microseconds()
    numbers = times.to_physical().cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def place_rows(times: pl.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's step, or -1 if it has no time, and notes on what that took. Rows of one time share a step."""
    numbers, dated = as_numbers(times), times.dtype in (pl.Date, pl.Datetime)
    timed = ~np.isnan(numbers)
    distinct, position = np.unique(numbers[timed], return_inverse=True)
    steps, notes = _spaced(distinct, dated)
    if (np.diff(position) < 0).any():
        notes.append("The rows were put in time order.")
    if repeats := len(position) - len(distinct):
        notes.append(f"{repeats:,} rows repeat a time; the readings of one time were averaged, and share a score.")
        if repeats >= len(distinct):
            notes.append("If these rows belong to several entities, `oddfleet scan` is the command that compares them.")
    if not timed.all():
        notes.append(f"{np.count_nonzero(~timed):,} rows have no time, and so no score.")
    placed = np.full(len(numbers), -1)
    placed[timed] = steps[position]
    return placed, notes


def _spaced(times: np.ndarray, dated: bool) -> tuple[np.ndarray, list[str]]:
    """Leave room for the readings that are absent, so that cycles keep their phase."""
    if len(times) < 2:
        return np.arange(len(times)), []
    apart = np.diff(times)
    step = float(np.quantile(apart, 0.5, method="lower"))
    advance = np.clip(np.rint(apart / step), 1, 1e12 / len(times))
    if np.mean(np.abs(apart / step - advance) < 0.25) < 0.75:
        return np.arange(len(times)), ["The times are irregular, so the readings were taken one after another."]
    notes = [f"The step is {_length(step) if dated else f'{step:g}'}."]
    steps = np.concatenate([[0], np.cumsum(advance.astype(np.int64))])
    week = round(_WEEK / step) if dated and _WEEK % step == 0 else 0
    if 1 < week <= _LONGEST_WEEK and steps[-1] >= 3 * week:
        open_hours = np.bincount(steps % week, minlength=week) > 0
        if not open_hours.all():
            notes.append("Times of the week that never have a reading were left out.")
            steps = steps // week * open_hours.sum() + np.cumsum(open_hours)[steps % week] - 1
    gaps = np.diff(steps) - 1
    if gaps.any():
        notes.append(f"{gaps.sum():,} readings are absent, in {np.count_nonzero(gaps):,} gaps; no gap is an event.")
    while gaps.sum() > 2 * len(times) + 1000:  # One mistyped year must not cost a year of memory.
        gaps = np.minimum(gaps, gaps.max() // 2)
    return np.concatenate([[0], np.cumsum(gaps + 1)]), notes


def _length(microseconds: float) -> str:
    span = timedelta(microseconds=microseconds)
    if 28 <= span.days <= 31:
        return "a month"
    for unit, name in ((timedelta(days=1), "d"), (timedelta(hours=1), "h"), (timedelta(minutes=1), "min")):
        if not span % unit:
            return f"{span // unit} {name}"
    return f"{span.total_seconds():g} s"
