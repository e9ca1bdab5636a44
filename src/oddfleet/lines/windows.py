"""An entity's working steps in a few bins, and every run of those bins as a period that might be odd."""

from dataclasses import dataclass
from functools import cache

import numpy as np


@dataclass(frozen=True)
class Sign:
    """What one aspect of a book shows: its measures, and the steps that they are about."""

    values: tuple[float, ...]
    start: int = 0
    stop: int = 0
    """No later than `start` if there is nothing to tell."""
    operator: int = -1


@dataclass(frozen=True)
class Bins:
    first: np.ndarray
    """The first step of each bin, and `last` its last. Each bin has about as many working steps as any other."""
    last: np.ndarray
    of_rows: np.ndarray

    @classmethod
    def of(cls, steps: np.ndarray, most: int) -> "Bins":
        """`steps` are those of a book's rows, in order."""
        fresh = np.diff(steps, prepend=-1) > 0
        working = steps[fresh]
        count = min(most, len(working))
        bins = np.arange(len(working)) * count // max(1, len(working))
        edges = np.searchsorted(bins, np.arange(count + 1))
        return cls(working[edges[:-1]], working[edges[1:] - 1], bins[np.cumsum(fresh) - 1])

    def __len__(self) -> int:
        return len(self.first)

    @property
    def middle(self) -> np.ndarray:
        return (self.first + self.last) // 2

    def sums(self, rows: np.ndarray) -> np.ndarray:
        return np.add.reduceat(rows, np.searchsorted(self.of_rows, np.arange(len(self))), dtype=float)

    def windows(self, since: int) -> tuple[np.ndarray, np.ndarray]:
        """The first bin of each period that reaches the step `since`, and the bin after its last."""
        start, stop = _windows(len(self))
        reaching = self.last[stop - 1] >= since
        return start[reaching], stop[reaching]

    def steps(self, start: int, stop: int) -> tuple[int, int]:
        return int(self.first[start]), int(self.last[stop - 1]) + 1


@cache
def _windows(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Of two bins or more. None takes in the first bin: how an entity began is what it may have changed from."""
    start, stop = np.triu_indices(count + 1, 2)
    kept = (start > 0) & (stop - start <= min(0.85 * count, count - 2))
    return start[kept], stop[kept]


def within(by_bin: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Bins x anything -> the sums over each period."""
    so_far = np.zeros((len(by_bin) + 1, *by_bin.shape[1:]), by_bin.dtype)
    np.cumsum(by_bin, axis=0, out=so_far[1:])
    return so_far[stop] - so_far[start]


def sharpened(steps: np.ndarray, evidence: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    """The run of steps whose rows' evidence adds up highest, among those that overlap the rough one."""
    working, places = np.unique(steps, return_inverse=True)
    so_far = np.concatenate([[0], np.cumsum(np.bincount(places, evidence))])
    low, high = np.searchsorted(working, [start, stop])
    ends = np.arange(low + 1, len(so_far))
    last = int(ends[(so_far[ends] - np.minimum.accumulate(so_far)[np.minimum(ends, high) - 1]).argmax()])
    before = so_far[: min(last, high)]
    return int(working[len(before) - 1 - before[::-1].argmin()]), int(working[last - 1]) + 1
