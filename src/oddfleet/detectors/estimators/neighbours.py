"""Detectors that look at a row's nearest neighbours."""

from typing import Any, Self

import numpy as np

from oddfleet.detectors.base import ScaledDetector
from oddfleet.detectors.isolation_trees import column_medians
from oddfleet.detectors.nearest import nearest
from oddfleet.detectors.sampling import sample_rows


class _Neighbours(ScaledDetector):
    def __init__(
        self, n_neighbors: int = 20, max_samples: int = 50_000, scale: bool = True, random_state: int | None = 0
    ) -> None:
        self.n_neighbors = n_neighbors
        self.max_samples = max_samples
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = self._validated(X, reset=True)
        chosen = sample_rows(rows, self.max_samples, self._seed())
        self.medians_ = column_medians(rows[chosen[:4096]])
        sample = self._filled(rows[chosen])
        self.reference_ = self._standardise(sample) if self.scale else sample
        found = self._neighbours(sample)
        self._learn(*found)
        scores, others = np.empty(len(rows)), np.delete(np.arange(len(rows)), chosen)
        scores[chosen], scores[others] = self._judge(*found), self._score_rows(rows[others]) if len(others) else 0
        self._remember(rows, scores)
        return self

    def _score_rows(self, rows: np.ndarray) -> np.ndarray:
        return self._judge(*self._neighbours(self._filled(rows)))

    def _neighbours(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row is not its own neighbour: one exact copy of it in the reference is passed over."""
        count = min(self.n_neighbors + 1, len(self.reference_))
        distances, found = nearest(self.reference_, self._standard(rows) if self.scale else rows, count)
        if count == 1:
            return distances, found
        is_known = distances[:, :1] == 0
        return np.where(is_known, distances[:, 1:], distances[:, :-1]), np.where(is_known, found[:, 1:], found[:, :-1])

    def _learn(self, distances: np.ndarray, found: np.ndarray) -> None:
        pass

    def _judge(self, distances: np.ndarray, found: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class NeighbourDistance(_Neighbours):
    """The distance to the k-th nearest training row. Higher is stranger.

    It misses a clump of more than k odd rows. Exact up to `max_samples` rows; beyond, the neighbours are sought
    among a sample of that size. `scale` puts the columns in standard deviations.
    """

    def _judge(self, distances: np.ndarray, found: np.ndarray) -> np.ndarray:
        return distances[:, -1].copy()


class LocalOutlierFactor(_Neighbours):
    """How much sparser a row's surroundings are than its neighbours'. Higher is stranger; an ordinary row has about 1.

    It misses clumps of odd rows, and overrates rows beside a very dense spot. Rows with k or more copies count as
    only as dense as the densest other rows, not infinitely so. The parameters are those of `NeighbourDistance`.
    """

    def _learn(self, distances: np.ndarray, found: np.ndarray) -> None:
        radii = distances[:, -1]
        self.radii_ = np.maximum(radii, radii[radii > 0].min() if radii.any() else 1e-3)
        self.densities_ = self._density(distances, found)

    def _judge(self, distances: np.ndarray, found: np.ndarray) -> np.ndarray:
        return self.densities_[found].mean(axis=1) / self._density(distances, found)

    def _density(self, distances: np.ndarray, found: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(distances, self.radii_[found]).mean(axis=1)
