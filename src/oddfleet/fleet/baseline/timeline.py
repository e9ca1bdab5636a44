"""The steps on which a fleet is judged, and the cycles in them."""

from dataclasses import dataclass

import numpy as np

from oddfleet.data.panel.calendar import Calendar

FEWEST_STEPS = 10


@dataclass(frozen=True)
class Timeline:
    """Sub-daily readings are judged day by day if there are two weeks of them; otherwise a step is a reading."""

    stride: int
    """Readings in a step."""
    rhythm: int
    """Steps in the short cycle, usually a week; 1 if there is none, or too little of it to learn."""
    year: int
    """Steps in a year; 0 if unknown."""
    days_per_step: float

    @classmethod
    def of(cls, calendar: Calendar, main: np.ndarray) -> "Timeline":
        """`main` is the main channel, entities x time. It shows the cycle where the length of a step is unknown."""
        if calendar.seconds is None:
            cycle = _strongest_cycle(main)
            return cls(1, cycle, 364 * (cycle == 7), 1.0)  # Steps that repeat in sevens are days.
        stride = calendar.per_day if len(calendar) >= 14 * calendar.per_day else 1
        days = calendar.days_per_step * stride
        rhythm = 7 if abs(days - 1) < 1e-6 else calendar.per_day
        year = round(364 / days) if days < 28 else round(365.25 / days)
        return cls(stride, rhythm if len(calendar) // stride >= 3 * rhythm else 1, year, days)

    def reach(self, steps: int) -> int:
        """Steps on either side that count as an entity's recent level. Faster movement tells who its peers are."""
        return max(3, self.rhythm, min(steps // 12, 3 * max(self.rhythm, 7)))

    def by_step(self, readings: np.ndarray) -> np.ndarray:
        """Split the last axis into steps x readings in a step."""
        return readings.reshape(*readings.shape[:-1], readings.shape[-1] // self.stride, self.stride)


def _strongest_cycle(main: np.ndarray) -> int:
    moves = np.sign(np.nan_to_num(np.diff(main[:200], axis=1)))
    lags = range(2, min(60, moves.shape[1] // 4) + 1)
    likeness = np.array([np.mean(moves[:, lag:] * moves[:, :-lag]) for lag in lags])
    if not len(likeness) or likeness.max() < 0.1:
        return 1
    return lags[int(np.argmax(likeness > 0.8 * likeness.max()))]
