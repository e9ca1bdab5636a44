"""Detectors that fit an ellipsoid to the rows that a forest finds most ordinary, so that odd rows cannot stretch it."""

import numpy as np

from oddfleet.detectors.base import ScaledDetector
from oddfleet.detectors.isolation_trees import grow_trees

_MOST_AXES = 1024


class _Ellipsoid(ScaledDetector):
    support_fraction: float

    def _fit(self, sample: np.ndarray) -> None:
        sample = self._standardise(sample)
        scores = grow_trees(sample, seed=self._seed()).score(sample)
        ordinary = sample[scores <= np.quantile(scores, self.support_fraction)]
        # In a very wide table fewer rows are used, which keeps the cost linear in the columns.
        ordinary = ordinary[:_MOST_AXES] if sample.shape[1] > _MOST_AXES else ordinary
        self.location_ = ordinary.mean(axis=0)
        # NumPy's, like the products below: SciPy has a BLAS of its own, whose idle threads would spin against them.
        _, lengths, self.components_ = np.linalg.svd(ordinary - self.location_, full_matrices=False)
        self.variances_ = lengths**2 / len(ordinary)

    def _score_rows(self, rows: np.ndarray) -> np.ndarray:
        """One chunk after another: the matrix products have threads of their own."""
        parts = np.array_split(rows, 1 + rows.size // (1 << 17))
        return np.concatenate([self._score(self._filled(part)) for part in parts])

    def _split(self, rows: np.ndarray, axes: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows along the first axes, and the squared length of what those leave."""
        centred = self._standard(rows) - self.location_
        along = centred @ self.components_[:axes].T
        centred -= along @ self.components_[:axes]
        return along, np.einsum("ij,ij->i", centred, centred)


class RobustGaussian(_Ellipsoid):
    """The Mahalanobis distance from the most ordinary `support_fraction` of the rows. Higher is stranger.

    It misses odd rows that lie between two clusters. `ridge` is added to the variance in every direction.
    """

    def __init__(self, support_fraction: float = 0.7, ridge: float = 1e-3, random_state: int | None = 0) -> None:
        self.support_fraction = support_fraction
        self.ridge = ridge
        self.random_state = random_state

    def _score(self, rows: np.ndarray) -> np.ndarray:
        along, rest = self._split(rows, len(self.variances_))
        return np.sqrt((along**2 / (self.variances_ + self.ridge)).sum(axis=1) + rest / self.ridge).round(10)


class PCAResidual(_Ellipsoid):
    """The distance from the principal axes that hold `variance_share` of the variance. Higher is stranger.

    It sees broken relations between columns, and hardly sees a row that is far out along the axes.
    """

    _levels_off = True

    def __init__(
        self, variance_share: float = 0.9, support_fraction: float = 0.9, random_state: int | None = 0
    ) -> None:
        self.variance_share = variance_share
        self.support_fraction = support_fraction
        self.random_state = random_state

    def _score(self, rows: np.ndarray) -> np.ndarray:
        held = np.concatenate([[0], self.variances_.cumsum()])
        axes = min(int(np.searchsorted(held, self.variance_share * held[-1])), rows.shape[1] - 1)
        return np.sqrt(self._split(rows, axes)[1]).round(10)
