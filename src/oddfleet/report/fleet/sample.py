"""A bounded sample of the fleet's readings: where a report finds honest peers, shared moves and the data's quality."""

from dataclasses import dataclass

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.peers import FEWEST_PEERS
from oddfleet.fleet.run import Run
from oddfleet.report.packing import mean_along

MOST_ENTITIES = 1200
MOST_READINGS = 4_000_000
PEERS = 3
SIZE_WEIGHT = 0.15
"""A peer of another size is still a fair comparison; one with another rhythm is not."""


@dataclass(frozen=True)
class Sample:
    panel: Panel
    main: np.ndarray
    """Entities x steps: the main channel."""
    groups: np.ndarray

    @classmethod
    def of(cls, run: Run) -> "Sample":
        peers = run.model.peers
        size = int(np.clip(MOST_READINGS // (len(run.model.channels) * len(run.calendar)), 30, MOST_ENTITIES))
        # The model's sample is in the order of a hash, so its head is a fair sample too.
        group = dict(zip(peers.entities[:size], peers.groups[:size], strict=True))
        panel = run.readings_of(sorted(group))
        panel = panel.take(np.flatnonzero((panel.values == panel.values).any(axis=(1, 2))))
        return cls(panel, main_by_step(run, panel), np.array([group[entity] for entity in panel.entities], int))

    def closed(self, rhythm: int) -> np.ndarray:
        """The steps on which under half as many entities work as usually do at that point of the week: holidays."""
        working = np.abs(self.main) > 0
        share = np.nan_to_num(mean_along(np.where(within_life(working), working, np.nan), axis=0))
        usual = np.array([np.median(share[phase::rhythm]) for phase in range(min(rhythm, len(share)))])
        return (share < np.resize(usual, len(share)) / 2) & (len(self.main) >= FEWEST_PEERS)

    def closest(self, main: np.ndarray, inside: np.ndarray, allowed: np.ndarray) -> list[np.ndarray]:
        """For each row of `main`, the `allowed` entities that moved most like it outside its period."""
        used = ordinary_steps(main, inside).astype(np.float64)
        (own, own_size), (theirs, their_size) = _relative(main, used > 0), _relative(self.main, self.main == self.main)
        present = (self.main == self.main).astype(np.float64)
        shared = used @ present.T
        # Over the steps that both have, for all pairs at once: the variance of their difference, as a share of their
        # own. The plain variance would make a flat line the closest peer of every noisy entity.
        count = np.maximum(shared, 1)
        own_mean, their_mean = own @ present.T / count, used @ theirs.T / count
        both = (own**2 @ present.T + used @ (theirs**2).T) / count - own_mean**2 - their_mean**2
        spread = 1 - 2 * (own @ theirs.T / count - own_mean * their_mean) / (np.maximum(both, 0) + 1e-6)
        unshared = 1 - shared / np.maximum(used.sum(axis=1, keepdims=True), 1)
        distance = spread + SIZE_WEIGHT * (own_size[:, None] - their_size) ** 2 + unshared
        distance = np.where(allowed & (unshared < 0.6), distance.round(5), np.inf)
        nearest = np.argsort(distance, axis=1, kind="stable")[:, :PEERS]
        return [places[np.isfinite(row[places])] for row, places in zip(distance, nearest, strict=True)]


def main_by_step(run: Run, panel: Panel) -> np.ndarray:
    """The main channel on the steps that are judged. A day with gaps is scaled up to a whole one."""
    timeline = run.model.observer.plan.timeline
    if timeline.stride == 1:
        return panel.values[:, 0]
    return mean_along(timeline.by_step(panel.values[:, 0])) * (timeline.stride if panel.additive[0] else 1)


def within_life(marks: np.ndarray) -> np.ndarray:
    """In each row, the steps from its first mark to its last."""
    return np.logical_or.accumulate(marks, axis=1) & np.logical_or.accumulate(marks[:, ::-1], axis=1)[:, ::-1]


def ordinary_steps(main: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The steps with a reading outside the period; all of them, if the period leaves too few."""
    read = main == main
    return read & (~inside | ((read & ~inside).sum(axis=1, keepdims=True) < 3))


def _relative(main: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The used steps against each entity's own size, 0 elsewhere; and the log of that size."""
    size = np.nan_to_num(mean_along(np.where(used, np.abs(main), np.nan))) + 1e-12
    return np.where(used, np.arcsinh(main / size[:, None]), 0).astype(np.float64), np.log(size)
