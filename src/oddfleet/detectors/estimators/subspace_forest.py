"""From the paper 基于密度子空间孤立森林的异常用电检测 (abnormal electricity use, by a density-subspace forest)."""

from typing import Any, Self

from oddfleet.detectors.estimators.forest import IsolationForest
from oddfleet.detectors.isolation_trees import grow_trees
from oddfleet.detectors.sampling import sample_rows
from oddfleet.selection.density_subspace import DensitySubspaceSelector


class SubspaceForest(IsolationForest):
    """An isolation forest on the columns that `DensitySubspaceSelector` keeps. Higher is stranger.

    It fails where the odd rows differ only in a column that depends on no other and has no long tail.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_samples: int = 256,
        n_features: int | None = None,
        n_bins: int = 12,
        published: bool = False,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_estimators, max_samples, random_state)
        self.n_features = n_features
        self.n_bins = n_bins
        self.published = published

    def fit(self, X: Any, y: Any = None) -> Self:
        rows, seed = self._validated(X, reset=True), self._seed()
        sample = rows if self.published else rows[sample_rows(rows, self._most_rows, seed)]
        self.selector_ = DensitySubspaceSelector(self.n_features, self.n_bins, self.published).fit(sample)
        self.trees_ = grow_trees(rows, self.n_estimators, self.max_samples, seed, self.selector_.weights_)
        self._remember(rows)
        return self
