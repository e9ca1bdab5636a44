"""Which stretch of time a panel covers."""

import numpy as np
import polars as pl

from oddfleet.data.cells.times import to_ticks
from oddfleet.data.files import limits
from oddfleet.data.layout.settled import TIME, Layout
from oddfleet.data.layout.steps import Step
from oddfleet.data.notes import counted, listed
from oddfleet.data.panel.calendar import DAY, Calendar
from oddfleet.errors import InputError


def calendar_between(layout: Layout, first: object, last: object) -> Calendar:
    """The layout's calendar from one time to another: dates, datetimes or step numbers."""
    step = layout.step
    slots = step.slots(np.array([first, last], "M8[us]" if step.dated else np.int64).astype(np.int64))
    return _calendar(layout, int(slots[0]), int(slots[1]))


def find_calendar(times: pl.Series, counts: np.ndarray, layout: Layout) -> Calendar:
    """The calendar of these sorted, distinct times and their numbers of rows, less a few far from all the others."""
    step = layout.step
    slots, places = np.unique(step.slots(to_ticks(times)), return_inverse=True)
    rows = np.cumsum(np.bincount(places, counts))
    first, last = (int(np.searchsorted(rows, share * rows[-1])) for share in (0.1, 0.9))
    per_day = DAY / (step.seconds or DAY)
    gaps = np.diff(slots)
    wide = np.flatnonzero(gaps > max(6, 14 * per_day, 0.1 * (slots[last] - slots[first]))).tolist()

    def stray(gap: int, outer_rows: float, outer_slots: int) -> bool:
        # A mistyped year in a header moves a whole day's rows; anywhere else, it moves few.
        few_days = outer_slots <= 3 * max(1, per_day) and gaps[gap] > 300 * per_day
        return bool(outer_rows <= max(2, 0.001 * rows[-1]) or few_days)

    start = max((gap + 1 for gap in wide if gap < first and stray(gap, rows[gap], gap + 1)), default=0)
    stop = min((gap for gap in wide if gap >= last and stray(gap, rows[-1] - rows[gap], len(gaps) - gap)), default=-1)
    return _calendar(layout, int(slots[start]), int(slots[stop]))


def first_slot(calendar: Calendar, step: Step) -> int:
    tick = calendar.times[:1].astype("M8[us]" if calendar.dated else np.int64).astype(np.int64)
    return int(step.slots(tick - step.lead)[0])


def without_partial_ends(frame: pl.DataFrame, layout: Layout, notes: list[str]) -> pl.DataFrame:
    """Drop the first and last step if the export covers only part of them: their totals would look like a drop.

    A step is partial if over a tenth of the rows in other steps come at a time within theirs that it lacks.
    """
    step = layout.step
    if step == layout.reading_step or not any(layout.additive):
        return frame
    counts = frame[TIME].value_counts(name="rows").sort(TIME)
    ticks, rows = to_ticks(counts[TIME]), counts["rows"].to_numpy()
    slots = step.slots(ticks)
    starts = step.starts(slots)
    within = (ticks + step.lead - starts) / (step.starts(slots + 1) - starts)
    slack = 0 if step.width else 1.5 * DAY / (step.seconds or DAY)  # Months differ in length.
    inner = (slots > slots[0]) & (slots < slots[-1])
    if len(np.unique(slots[inner])) < 2:
        return frame
    for end, lacking, which in ((0, within < within[0] - slack, "first"), (-1, within > within[-1] + slack, "last")):
        own = slots == slots[end]
        alike = inner & (slots % 7 == slots[end] % 7)  # Shops keep other hours on some weekdays.
        others = alike if step.seconds == DAY and len(np.unique(slots[alike])) >= 2 else inner
        share = rows[others & lacking].sum() / rows[others].sum()
        by_chance = layout.reading_step is None and (1 - share) ** own.sum() > 0.01
        if share > 0.1 and not by_chance:
            notes.append(
                f"Left out {counted(int(rows[own].sum()), 'row')} of the {which} step, {step.labels(slots[[end]])[0]}: "
                f"it is incomplete, as the data {'ends' if end else 'starts'} at {counts[TIME][end]}."
            )
            frame = frame.filter(~pl.col(TIME).is_in(counts[TIME].filter(own).implode()))
    return frame


def _calendar(layout: Layout, first: int, last: int) -> Calendar:
    step = layout.step
    per_day = Calendar(np.empty(0), step.seconds).per_day
    first, stop = first // per_day * per_day, (last // per_day + 1) * per_day
    if stop - first > limits.CALENDAR_STEPS:
        ends = step.labels(np.array([first, stop - 1]))
        raise InputError(
            f"the times in {listed(layout.shape.time) or 'the header'} run from {ends[0]} to {ends[1]}, which is "
            f"{stop - first:,} steps of {step}, and the limit is {limits.CALENDAR_STEPS:,}; mend stray times, or take "
            "a longer step with --every"
        )
    return Calendar(step.labels(np.arange(first, stop)), step.seconds)
