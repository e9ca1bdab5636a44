"""The steps on which each entity was odd: any number of runs within its life."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Periods:
    """All positions are steps. A stop is the step after the last.

    >>> periods = Periods.between(np.array([2]), np.array([5]), np.array([0]), np.array([8]), steps=8)
    >>> periods.runs(0)
    [(2, 5)]
    """

    inside: np.ndarray
    """bool, entities x steps."""
    first: np.ndarray
    """The start of each entity's life, and `last` its stop."""
    last: np.ndarray

    @classmethod
    def between(cls, start: np.ndarray, stop: np.ndarray, first: np.ndarray, last: np.ndarray, steps: int) -> "Periods":
        """One period for each entity, or none where `stop` is not after `start`."""
        return cls(within(start, stop, steps), first, last)

    def __len__(self) -> int:
        return len(self.inside)

    @property
    def start(self) -> np.ndarray:
        """The start of each entity's first period, and `stop` that of its last. Both are 0 if it has none."""
        return extent(self.inside)[0]

    @property
    def stop(self) -> np.ndarray:
        return extent(self.inside)[1]

    @property
    def life(self) -> np.ndarray:
        """bool, entities x steps."""
        return within(self.first, self.last, self.inside.shape[1])

    def runs(self, row: int) -> list[tuple[int, int]]:
        """The start and stop of each of one entity's periods, in order."""
        return runs_of(self.inside[row])

    def take(self, rows: np.ndarray | slice) -> "Periods":
        return Periods(self.inside[rows], self.first[rows], self.last[rows])


def within(start: np.ndarray, stop: np.ndarray, steps: int) -> np.ndarray:
    """Marks, rows x steps, from each row's start to its stop."""
    return (np.arange(steps) >= start[:, None]) & (np.arange(steps) < stop[:, None])


def extent(marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's first mark, and the position after its last; 0 and 0 if it has none."""
    return marks.argmax(axis=1), np.where(marks.any(axis=1), marks.shape[1] - marks[:, ::-1].argmax(axis=1), 0)


def runs_of(marks: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each unbroken run in one row of marks."""
    padded = np.concatenate(([False], marks, [False]))
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def marks_of(runs: Iterable[Sequence[int]], steps: int) -> np.ndarray:
    """One row of marks, from the start and stop of each run."""
    marks = np.zeros(steps, bool)
    for start, stop in runs:
        marks[start:stop] = True
    return marks


def joined(runs: Sequence[tuple[int, int]], most: int, near: int = 0) -> list[tuple[int, int]]:
    """At most so many runs, by closing the shortest gaps, and all gaps of up to `near` steps.

    >>> joined([(0, 2), (3, 5), (9, 10), (20, 22)], most=2)
    [(0, 10), (20, 22)]
    """
    gaps = {at: gap for at in range(1, len(runs)) if (gap := runs[at][0] - runs[at - 1][1]) > near}
    kept = sorted(sorted(gaps, key=gaps.__getitem__, reverse=True)[: most - 1])
    edges = zip([0, *kept], [*kept, len(runs)], strict=True)
    return [(runs[first][0], runs[after - 1][1]) for first, after in edges if runs]
