"""The isolation forest as an estimator."""

from typing import Any, Self

import numpy as np

from oddfleet.detectors.base import Detector
from oddfleet.detectors.isolation_trees import grow_trees


class IsolationForest(Detector):
    """A row that few random cuts set apart is strange. Higher is stranger; an average row has about 0.5.

    It fails where most columns are noise, and on rows that break a relation while each value stays in range.

    >>> IsolationForest().fit([[1], [2], [3], [2], [40]]).training_scores_.argmax().item()
    4
    """

    _levels_off = True

    def __init__(self, n_estimators: int = 100, max_samples: int = 256, random_state: int | None = 0) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = self._validated(X, reset=True)
        self.trees_ = grow_trees(rows, self.n_estimators, self.max_samples, self._seed())
        self._remember(rows)
        return self

    def _score_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.trees_.score(rows)
