"""The default detector as an estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from oddfleet.detectors.base import Detector
from oddfleet.detectors.ordinary.model import fit_ordinary_rows


class OrdinaryNeighbours(Detector):
    """Distance to the nearest ordinary rows, plus any broken relation between columns. Higher is stranger.

    It fails where the odd rows are only odd beside their closest neighbours (use `LocalOutlierFactor`), and it takes
    a small but honest cluster for odd.

    Args:
        categorical: Positions of the columns that hold codes of categories.
        all_normal: The training rows are known to be normal, so none is set aside.
    """

    def __init__(self, categorical: Sequence[int] = (), all_normal: bool = False, random_state: int | None = 0) -> None:
        self.categorical = categorical
        self.all_normal = all_normal
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = self._validated(X, reset=True)
        self.model_ = fit_ordinary_rows(rows, self.categorical, self._seed(), self.all_normal)
        self._remember(rows)
        return self

    def _score_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.model_.score(rows)
