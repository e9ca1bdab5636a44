"""Rows with any times, put on evenly spaced steps."""

import numpy as np
import polars as pl

from oddfleet.data.layout.steps import SECOND, WEEK, step_text, usual_gap
from oddfleet.data.notes import Note, noted

_WEEK = WEEK * SECOND
_LONGEST_WEEK = 50_000


def as_numbers(times: pl.Series) -> np.ndarray:
    """Microseconds for dates and times, else the numbers themselves; NaN where there is none."""
    if times.dtype in (pl.Date, pl.Datetime):
        times = times.dt.epoch("us")
    elif times.dtype == pl.Duration:
        times = times.dt.total_microseconds()
    numbers = times.to_physical().cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def place_rows(times: pl.Series, values: np.ndarray) -> tuple[np.ndarray, list[Note]]:
    """Each row's step, or -1 if it has no time, and notes on what that took. Rows of one time share a step."""
    numbers, dated = as_numbers(times), times.dtype in (pl.Date, pl.Datetime)
    timed = ~np.isnan(numbers)
    distinct, position = np.unique(numbers[timed], return_inverse=True)
    steps, notes = _spaced(distinct, dated)
    if (np.diff(position) < 0).any():
        notes.append(noted("unsorted", "The rows were put in time order."))
    # Rows of different registers share a time, but no channel.
    if repeats := max(
        int(own.sum()) - np.count_nonzero(np.bincount(position[own])) for own in ~np.isnan(values[:, timed])
    ):
        wording = "{count:,} rows repeat a time; the readings of one time were averaged, and share a score."
        if repeats >= len(distinct):
            wording += " If they belong to several entities, `oddfleet scan` is the command that compares them."
        notes.append(noted("repeats", wording, count=repeats))
    if not timed.all():
        notes.append(noted("untimed", "{count:,} rows have no time, and so no score.", count=int(np.sum(~timed))))
    placed = np.full(len(numbers), -1)
    placed[timed] = steps[position]
    return placed, notes


def _spaced(times: np.ndarray, dated: bool) -> tuple[np.ndarray, list[Note]]:
    """Leave room for the readings that are absent, so that cycles keep their phase."""
    if len(times) < 2:
        return np.arange(len(times)), []
    apart = np.diff(times)
    if (step := usual_gap(apart)) is None:
        wording = "The times are irregular, so the readings were taken one after another."
        return np.arange(len(times)), [noted("irregular", wording)]
    advance = np.clip(np.rint(apart / step), 1, 1e12 / len(times))
    notes = [noted("step", "The step is {step}.", step=step_text(step / SECOND) if dated else f"{step:g}")]
    steps = np.concatenate([[0], np.cumsum(advance.astype(np.int64))])
    week = round(_WEEK / step) if dated and _WEEK % step == 0 else 0
    if 1 < week <= _LONGEST_WEEK and steps[-1] >= 3 * week:
        open_hours = np.bincount(steps % week, minlength=week) > 0
        if not open_hours.all():
            notes.append(noted("closed", "Times of the week that never have a reading were left out."))
            steps = steps // week * open_hours.sum() + np.cumsum(open_hours)[steps % week] - 1
    gaps = np.diff(steps) - 1
    if gaps.any():
        wording = "{count:,} readings are absent, in {gaps:#gap}; no gap is an event."
        notes.append(noted("gaps", wording, count=int(gaps.sum()), gaps=np.count_nonzero(gaps)))
    while gaps.sum() > 2 * len(times) + 1000:  # One mistyped year must not cost a year of memory.
        gaps = np.minimum(gaps, gaps.max() // 2)
    return np.concatenate([[0], np.cumsum(gaps + 1)]), notes
