"""One channel of a series, made ready for the detectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddfleet.series.gaps import bridge
from oddfleet.series.period import find_period

LEAST_DIFFERENCE = 1e-3  # Of a channel's spread: noiseless data still has rounding.
_FAR = 100.0


@dataclass(frozen=True)
class Scale:
    """A channel's usual level and spread."""

    centre: float
    spread: float

    @classmethod
    def of(cls, readings: np.ndarray) -> "Scale":
        present = readings[np.isfinite(readings)]
        if not len(present):
            return cls(0.0, 1.0)
        centre, trimmed = float(np.median(present)), len(present) // 200 + 1
        low, high = np.sort(present)[[min(trimmed, len(present) // 2), -1 - min(trimmed, len(present) // 2)]]
        away = (np.clip(present, low, high) if high > low else present) - centre
        widest = np.abs(away).max()
        spread = float(widest * np.std(away / widest)) if widest else 0.0
        return cls(centre, max(spread, 1e-9 * abs(centre)) or 1.0)

    def __call__(self, readings: np.ndarray | float) -> np.ndarray:
        """In units of the spread. Wild values are pulled in, so that they cannot swamp the sums they enter."""
        return _FAR * np.arcsinh((readings - self.centre) / self.spread / _FAR)

    def undo(self, values: np.ndarray | float) -> np.ndarray:
        return self.centre + self.spread * _FAR * np.sinh(values / _FAR)


@dataclass(frozen=True)
class Channel:
    """`readings` are in the user's units, with NaN for gaps; `values` are bridged and scaled.

    `tick` is the step between neighbouring values that both recur, as in counts, or 0. The first `train` steps are
    known to be clean; it is 0 if none are.
    """

    readings: np.ndarray
    values: np.ndarray
    missing: np.ndarray
    tick: float
    period: int | None
    train: int

    @classmethod
    def of(cls, readings: np.ndarray, train: int = 0, period: int | None = None) -> "Channel":
        values = np.nan_to_num(bridge(Scale.of(readings)(readings)))
        missing = np.isnan(readings)
        levels, counts = np.unique(values[~missing].round(6), return_counts=True)
        recurring = counts >= 4
        coarse = recurring.sum() > 1 and counts[recurring].sum() > 0.9 * counts.sum()
        tick = float(np.diff(levels[recurring]).min()) if coarse else 0.0
        return cls(readings, values, missing, tick, period or find_period(values), train)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def bridged(self) -> np.ndarray:
        return bridge(self.readings)

    @cached_property
    def least_noise(self) -> float:
        """In the user's units."""
        return Scale.of(self.readings).spread * max(LEAST_DIFFERENCE, self.tick / 3)


@dataclass(frozen=True)
class View:
    """How odd some windows of one channel are in one respect, and the limit that noise stays under.

    `oddness` is NaN for a window that could not be judged. A reading also sways windows up to `reach` steps away.
    """

    aspect: str
    window: int
    starts: np.ndarray
    oddness: np.ndarray
    limit: float
    reach: int = 0

    def by_step(self, length: int) -> np.ndarray:
        """The mean oddness of the windows that hold each step."""
        oddness = self.oddness
        if len(self.starts) < length - self.window + 1:
            oddness = np.interp(np.arange(length - self.window + 1), self.starts, oddness)
        judged = ~np.isnan(oddness)
        with np.errstate(invalid="ignore"):
            return self._covering(np.where(judged, oddness, 0.0)) / self._covering(judged)

    def _covering(self, values: np.ndarray) -> np.ndarray:
        if self.window == 1:
            return values
        totals = np.cumsum(values, dtype=float)
        totals = np.concatenate([np.zeros(self.window), totals, np.full(self.window - 1, totals[-1])])
        return totals[self.window :] - totals[: -self.window]


def window_starts(length: int, window: int) -> np.ndarray:
    """Four to a window's length, and the last."""
    return np.append(np.arange(0, length - window, max(1, window // 4)), length - window)
