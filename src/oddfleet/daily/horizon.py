"""The stretch of the history that an update ranks, and the entities whose readings for its end are still to come."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.notes import Note, noted
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.engines.disk import StoredFleet
from oddfleet.errors import InputError
from oddfleet.fleet.reasons.status import ACTIVE, STOPPED, last_true
from oddfleet.fleet.run import Run
from oddfleet.store.history import History

YEAR, FEWEST_STEPS = 365, 36
"""The default horizon is the longest of the scan's, a year, and this many steps."""
THIN, WEEKS = 0.7, 8
"""A step is incomplete with under this share of the entities that report on its weekday, by the median of so many
weeks. A lasting loss therefore becomes the usual after four weeks, and the missing entities count as stopped."""


def horizon_of(days: int | None, calendar: Calendar) -> int:
    """In readings."""
    if days is None:
        return max(len(calendar), horizon_of(YEAR, calendar), FEWEST_STEPS)
    if days < 1:
        raise InputError(f"--horizon is how many days to rank on: give 1 or more, not {days}")
    return max(1, round(days / calendar.days_per_step))


def latest(history: History, horizon: int, unfinished: bool = False) -> Calendar:
    """From its first day with a reading to the last, as a file of its readings would give it."""
    calendar = history.contents.calendar
    days = np.flatnonzero(history.contents.filled.reshape(-1, calendar.per_day).any(axis=1))
    days = days[:-1] if unfinished and calendar.per_day == 1 else days
    start = days[-1] + 1 - max(1, horizon // calendar.per_day)
    start = days[days >= start][0] if start > 0 else 0  # A dial's first day has a row, but no reading.
    return Calendar(calendar.times[start * calendar.per_day : (days[-1] + 1) * calendar.per_day], calendar.seconds)


class AwaitingFleet(StoredFleet):
    """When much of the fleet lacks the last steps, the feed is more likely short than the entities silent."""

    waiting_from: int | None = None

    def __call__(self, entities: Sequence[str]) -> Panel:
        panel = super().__call__(entities)
        if self.waiting_from is None:
            return panel
        last = last_true((panel.values == panel.values).any(axis=1))
        awaited = np.arange(len(self.calendar)) >= np.maximum(last + 1, self.waiting_from)[:, None]
        return replace(panel, exempt=awaited if panel.exempt is None else awaited | panel.exempt)

    def find_wait(self, sample: Panel, previous: np.generic) -> list[Note]:
        """`previous` is the last time before this feed, whose own days cannot show what is usual."""
        calendar, per_day = self.calendar, self.calendar.per_day
        reported = (sample.values == sample.values).any(axis=1).reshape(len(sample), -1, per_day).any(axis=2)
        counts, week = reported.sum(axis=0), 7 if calendar.dated and calendar.days_per_step <= 1 else 1
        known = int(calendar.times.searchsorted(previous, "right")) // per_day
        for day in range(len(counts) - 1, -1, -1):
            if not len(alike := counts[day % week : min(day, known) : week][-WEEKS:]):
                break
            usual = float(np.median(alike))
            if counts[day] < min(THIN * usual, usual - 3 - 3 * np.sqrt(usual * (1 - usual / len(sample)))):
                self.waiting_from = day * per_day
            elif 2 * usual >= np.median(counts[:known][-WEEKS * week :]):  # A day of rest tells nothing.
                break
        if self.waiting_from is None:
            return []
        wording = "Much of the fleet has no readings from {time} on. They are awaited, and that is no sign of silence."
        return [noted("awaited", wording, time=calendar.times[self.waiting_from])]

    def with_statuses(self, run: Run, before: pl.DataFrame) -> Run:
        """Nobody stops while readings are awaited. `before` is the last ranking."""
        if self.waiting_from is None:
            return run
        was_active = pl.col("entity").is_in(before.filter(status=ACTIVE)["entity"].implode())
        since = pl.lit(self.calendar.times[max(0, self.waiting_from - 7 * self.calendar.per_day)].item())
        awaited = (
            was_active
            & (pl.col("status") == STOPPED)
            & (pl.col("last_seen") >= since.cast(run.blind["last_seen"].dtype))
        )
        return replace(
            run, blind=run.blind.with_columns(status=pl.when(awaited).then(pl.lit(ACTIVE)).otherwise("status"))
        )
