"""The rows of one series, as channels on even steps."""

from dataclasses import dataclass

import numpy as np

from oddfleet.data.notes import Note
from oddfleet.data.single import Single
from oddfleet.errors import InputError
from oddfleet.series.reading.timeline import place_rows

FEWEST_READINGS = 12


@dataclass(frozen=True)
class Series:
    """`readings` is channels x even steps, with NaN for gaps; `steps` gives each input row's step, or -1.

    The first `train` steps are clean. They belong to no row if they came from a file of their own.
    """

    rows: Single
    steps: np.ndarray
    readings: np.ndarray
    train: int
    notes: tuple[Note, ...]

    def row_at(self) -> np.ndarray:
        """A row of each step, or -1."""
        rows = np.full(self.readings.shape[1], -1)
        rows[self.steps[self.steps >= 0]] = np.flatnonzero(self.steps >= 0)
        return rows


def on_steps(rows: Single) -> Series:
    steps, notes = place_rows(rows.times, rows.values) if rows.time_columns else (np.arange(len(rows.times)), [])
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
