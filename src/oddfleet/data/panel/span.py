"""Which stretch of time a panel covers."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells.times import to_ticks
from oddfleet.data.files import limits
from oddfleet.data.layout.settled import Layout
from oddfleet.data.layout.steps import Step
from oddfleet.data.notes import Note, listed, noted
from oddfleet.data.panel.calendar import DAY, Calendar
from oddfleet.data.panel.repeats import main_total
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


def whole_calendar(times: pl.Series, counts: np.ndarray, layout: Layout) -> Calendar:
    """As `find_calendar`, and less the first and last step if they are partial."""
    kept = np.ones(len(times), bool)
    for own, _ in partial_ends(times, counts, layout):
        kept &= ~own
    return find_calendar(times.filter(kept), counts[kept], layout)


def partial_ends(times: pl.Series, rows: np.ndarray, layout: Layout) -> list[tuple[np.ndarray, Note]]:
    """Which of these sorted, distinct times are in a first or last step that the export covers only in part.

    Its totals would look like a drop. A step is partial if over a tenth of the `rows` in other steps come at a time
    within theirs that it lacks. Dials and bills show for themselves which steps they cover.
    """
    step, found = layout.step, []
    if not may_end_partway(layout):
        return []
    ticks = to_ticks(times)
    slots = step.slots(ticks)
    starts = step.starts(slots)
    within = (ticks + step.lead - starts) / (step.starts(slots + 1) - starts)
    slack = 0 if step.width else 1.5 * DAY / (step.seconds or DAY)  # Months differ in length.
    inner = (slots > slots[0]) & (slots < slots[-1])
    if len(np.unique(slots[inner])) < 2:
        return []
    for end, lacking, which in ((0, within < within[0] - slack, "first"), (-1, within > within[-1] + slack, "last")):
        own = slots == slots[end]
        alike = inner & (slots % 7 == slots[end] % 7)  # Shops keep other hours on some weekdays.
        others = alike if step.seconds == DAY and len(np.unique(slots[alike])) >= 2 else inner
        share = rows[others & lacking].sum() / rows[others].sum()
        by_chance = layout.reading_step is None and (1 - share) ** own.sum() > 0.01
        if share > 0.1 and not by_chance:
            note = noted(
                "partial step",
                "Left out {count:#row} of the {column} step, {step}: it is incomplete, as the data {ends} at {time}.",
                count=int(rows[own].sum()),
                column=which,
                step=str(step.labels(slots[[end]])[0]),
                ends="ends" if end else "starts",
                time=str(times[end]),
            )
            found.append((own, note))
    return found


def may_end_partway(layout: Layout) -> bool:
    amounts = any(additive and not dial for additive, dial in zip(layout.additive, layout.cumulative, strict=True))
    return amounts and layout.step != layout.reading_step and not layout.billed


def without_partial_ends(frame: pl.DataFrame, layout: Layout, notes: list[Note]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Typed rows: those of whole steps, and the others."""
    ends = [frame.clear()]
    if may_end_partway(layout) and frame.height:
        counts = frame["time"].value_counts(name="rows").sort("time")
        for own, note in partial_ends(counts["time"], counts["rows"].to_numpy(), layout):
            partial = pl.col("time").is_in(counts["time"].filter(own).implode())
            ends.append(frame.filter(partial))
            notes.append(replace(note, lost=main_total(ends[-1], layout)))
            frame = frame.filter(~partial)
    return frame, pl.concat(ends)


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
