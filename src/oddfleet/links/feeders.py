"""A parent's totals and its meters' readings, on the same steps and without gaps."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.data.cells.times import DAY_TICKS
from oddfleet.data.layout.steps import Step
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.dials import is_dial
from oddfleet.data.panel.span import first_slot
from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.links.losses import Feeder

FEWEST_READINGS = 6
MOST_GUESSED = 0.3
"""A step on which more of the load than this would be guessed is left out."""


@dataclass(frozen=True)
class Totals:
    """A parent's total from each `start` to its `stop`, which are positions on the calendar."""

    start: np.ndarray
    stop: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, rows: pl.DataFrame, calendar: Calendar, step: Step) -> "Totals":
        """Totals that come more often than the readings are added up. Others reach from their time to the next."""
        ticks, values = rows["tick"].to_numpy(), rows["value"].to_numpy()
        if len(ticks) < 2:
            return cls(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
        gaps, alone = np.diff(ticks), np.zeros(len(ticks), int)
        usual = int(np.median(gaps))
        ends = ticks + np.r_[np.where(gaps < 1.5 * usual, gaps, usual), usual]
        if 28 <= usual / DAY_TICKS <= 31:  # Months differ in length.
            months = ticks.astype("M8[us]").astype("M8[M]")
            ends = ticks + ((months + 1).astype("M8[us]") - months).astype(np.int64)
        if len(ticks) > FEWEST_READINGS and (np.diff(values) >= 0).mean() > 0.95 and is_dial("reading", alone, values):
            ticks, ends, values = ticks[:-1], ticks[1:], np.diff(values)
            values = np.where(values < 0, np.nan, values)
        first = first_slot(calendar, step)
        start, stop = step.slots(ticks) - first, step.slots(ends) - first
        if (stop == start).any():
            start, slot, count = np.unique(start, return_inverse=True, return_counts=True)
            whole = count == np.bincount(count).argmax()
            stop, values = start + 1, np.where(whole, np.bincount(slot, values), np.nan)
        kept = (start >= 0) & (stop <= len(calendar)) & (stop > start) & (values == values)
        return cls(start[kept], stop[kept], values[kept])

    def summed(self, readings: np.ndarray) -> np.ndarray:
        if (self.stop - self.start == 1).all():
            return readings[..., self.start]
        running = np.concatenate([0 * readings[..., :1], readings.cumsum(axis=-1)], axis=-1)
        return np.asarray(running[..., self.stop] - running[..., self.start])

    def where(self, kept: np.ndarray) -> "Totals":
        return replace(self, start=self.start[kept], stop=self.stop[kept], values=self.values[kept])


@dataclass(frozen=True)
class Meters:
    """Meters x the calendar."""

    use: np.ndarray
    """The readings, and in gaps what is usual at that time of day. Before its first reading a meter uses nothing."""
    guessed: np.ndarray
    drops: np.ndarray

    @classmethod
    def of(cls, readings: np.ndarray, periods: np.ndarray, stopped: np.ndarray, per_day: int) -> "Meters":
        """`periods` marks the readings that made each odd. One that has `stopped` shows nothing from then on."""
        read = readings == readings
        alive = np.logical_or.accumulate(read, axis=1)
        alive[stopped] &= np.logical_or.accumulate(read[stopped, ::-1], axis=1)[:, ::-1]
        guessed, use, drops = alive & ~read, np.nan_to_num(readings), np.zeros(readings.shape, np.float32)
        if (rows := np.flatnonzero(guessed.any(axis=1) | periods.any(axis=1))).size:
            use[rows] += guessed[rows] * _usual(readings, rows, np.zeros_like(periods[rows]), per_day)
            drops[rows] = (_usual(readings, rows, periods[rows], per_day) - use[rows]) * periods[rows]
            drops[(drops.sum(axis=1) <= 0) | ((read & ~periods).sum(axis=1) < 3 * per_day)] = 0
        return cls(use, guessed, drops)

    def under(self, totals: Totals, rows: np.ndarray, there: np.ndarray, per_day: int) -> tuple[Totals, Feeder] | None:
        """`there` marks when each of these meters was under the parent. Also gives the totals that can be used."""
        use = self.use[rows] * there
        guesses = np.abs(use) * self.guessed[rows]
        enough = totals.summed(guesses.sum(axis=0)) <= MOST_GUESSED * totals.summed(np.abs(use).sum(axis=0))
        totals = totals.where(enough & (totals.values != 0) & (totals.summed(np.abs(use).sum(axis=0)) > 0))
        if len(totals.values) < FEWEST_READINGS:
            return None
        phase = totals.start % per_day * 24 // max(per_day, 24) * (len(totals.values) >= 4 * min(per_day, 24))
        doubt = (totals.summed(guesses) ** 2).sum(axis=0) / 2
        return totals, Feeder(totals.values, totals.summed(use), totals.summed(self.drops[rows] * there), doubt, phase)


def _usual(readings: np.ndarray, rows: np.ndarray, hidden: np.ndarray, per_day: int) -> np.ndarray:
    """Each one's mean at that time of day, outside what is hidden, moving from day to day as the others do."""
    some = readings[:: -(-len(readings) // 500)]
    days = mean_of(some.reshape(len(some), -1, per_day)) / np.maximum(mean_of(np.abs(some)), 1e-12)[:, None]
    course = np.repeat(np.maximum(np.median(days, axis=0), 0.2), per_day)
    own = np.where(hidden, np.nan, readings[rows] / course).reshape(len(rows), -1, per_day)
    return np.asarray(np.tile(mean_of(own.swapaxes(1, 2)), own.shape[1]) * course)
