"""Slow changes that many entities share, such as a price rise or a season: one event, and no case against any of them.

Cheats of one kind look alike too, but begin on days of their own. So a cohort counts only if its pattern, moved to
other dates, fits far fewer entities. That also keeps wear, which looks the same whenever it is seen, from being one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from oddfleet.fleet.baseline.filters import local_mean, mean_of

FEWEST_MEMBERS = 10
MOST_COHORTS, MOST_CANDIDATES, BLOCKS = 6, 500, 36
ALIKE = 0.85
"""The cosine between a member's departures and the cohort's pattern."""


@dataclass(frozen=True)
class Cohorts:
    patterns: np.ndarray
    """Cohorts x signals x steps, on the compressed scale."""
    scale: np.ndarray
    """How far each signal ordinarily strays over a block of steps."""
    members: tuple[int, ...] = ()
    """How many of the sample are in each."""

    @classmethod
    def none(cls, signals: int, steps: int) -> "Cohorts":
        return cls(np.zeros((0, signals, steps), np.float32), np.ones(signals, np.float32))

    @classmethod
    def among(cls, departure: np.ndarray, floor: np.ndarray, watched: int) -> "Cohorts":
        """The cohorts in a sample's departures from its peers' course, sought in each of the first few signals."""
        blocks = _blocks(departure)
        scale = np.maximum(np.median(np.sqrt(mean_of(blocks**2)), axis=0), 0.3 * floor).astype(np.float32)
        points, free, members = np.nan_to_num(blocks), np.ones(len(blocks), bool), []
        patterns: list[np.ndarray] = []
        for signal in reversed(range(watched)):  # Ratios come last, and stray least.
            for rows in islice(_alike(points[:, signal], free), MOST_COHORTS - len(patterns)):
                patterns.append(np.ma.median(np.ma.masked_invalid(departure[rows]), axis=0).filled(0))
                members.append(len(rows))
                free[rows] = False
        return cls(np.array(patterns, np.float32).reshape(-1, *departure.shape[1:]), scale, tuple(members))

    def start(self, cohort: int) -> int | None:
        """The step on which the cohort's change came, if it came at once."""
        pattern = self.patterns[cohort] / self.scale[:, None]
        pattern = pattern - pattern.mean(axis=1, keepdims=True)
        before = np.arange(1, pattern.shape[1])
        explained = (np.cumsum(pattern, axis=1)[:, :-1] ** 2).sum(axis=0) * (1 / before + 1 / before[::-1])
        return int(explained.argmax()) + 1 if explained.max() > 0.85 * (pattern**2).sum() else None

    def explain(self, departure: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """Each entity's cohort, or -1; and the part of its departure that the cohort accounts for."""
        cohort, best = np.full(len(departure), -1), np.full(len(departure), ALIKE**2)
        if not len(self.patterns):
            return cohort, 0.0
        blocks, part = _blocks(departure), np.zeros_like(departure)
        for at, pattern in enumerate(self.patterns):
            # What an entity does in signals that the cohort leaves alone has no bearing on whether it belongs.
            weight = _blocks(pattern).std(axis=1, keepdims=True) / self.scale[:, None] ** 2
            own = blocks * weight
            # A member may be somewhat earlier or later than the others, as well as milder or stronger.
            shapes = np.stack([pattern, np.gradient(local_mean(pattern, 1 + pattern.shape[1] // BLOCKS), axis=1)])
            seen = _blocks(shapes)[None] * weight + 0 * own[:, None]
            seen = np.nan_to_num(seen - mean_of(seen)[..., None]).reshape(len(own), 2, -1).astype(float)
            flat = np.nan_to_num(own).reshape(len(own), -1, 1).astype(float)
            overlap = seen @ flat
            degree = np.linalg.solve(seen @ seen.swapaxes(1, 2) + 1e-6 * np.eye(2), overlap)
            share = (degree * overlap).sum(axis=(1, 2)) / ((flat**2).sum(axis=(1, 2)) + 1e-9)
            size, lag = degree[:, 0, 0], degree[:, 1, 0]
            follows = (share > best) & (size > 0.4) & (size < 2.5) & (np.abs(lag) < size * pattern.shape[1] / 10)
            fitted = np.tensordot(degree[follows, :, 0], shapes, 1)
            cohort[follows], best[follows] = at, share[follows]
            part[follows] = fitted - mean_of(fitted + 0 * departure[follows])[..., None]
        return cohort, part


def _blocks(series: np.ndarray) -> np.ndarray:
    """The means of even stretches; NaN for one with no value."""
    starts = np.unique(np.arange(BLOCKS) * series.shape[-1] // BLOCKS)
    count = np.add.reduceat(series == series, starts, axis=-1, dtype=np.float32)
    return np.add.reduceat(np.where(series == series, series, 0), starts, axis=-1) / np.where(count > 0, count, np.nan)


def _alike(points: np.ndarray, free: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of each cohort among those that are `free`, in entities x blocks."""
    size = np.linalg.norm(points, axis=1)
    rows = np.argsort(-size, kind="stable")[:MOST_CANDIDATES]
    rows = rows[(size[rows] > 1.5 * np.median(size)) & free[rows]]
    units, blocks = _unit(points[rows]), points.shape[1]
    near = (units @ units.T > ALIKE**2) & (np.abs(np.log(size[rows, None] / size[rows])) < 1)
    left = np.ones(len(rows), bool)
    for _ in range(3 * MOST_COHORTS if len(rows) else 0):
        seed = near[((near & left).sum(axis=1) * left).argmax()] & left
        if seed.sum() < FEWEST_MEMBERS:
            return
        middle = np.median(points[rows[seed]], axis=0)
        moved = np.stack([middle[(np.arange(blocks) + by * (blocks // 6)).clip(0, blocks - 1)] for by in (0, 1, -1)])
        fits = (units @ _unit(moved - moved.mean(axis=1, keepdims=True)).T > ALIKE) & left[:, None]
        cohort = fits[:, 0] & (np.abs(np.log(size[rows] / (np.linalg.norm(middle) + 1e-12))) < 0.9)
        if cohort.sum() >= max(FEWEST_MEMBERS, 4 * fits[:, 1:].sum(axis=0).max() + 5):
            yield rows[cohort]
        left &= ~seed & ~cohort


def _unit(points: np.ndarray) -> np.ndarray:
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9)
