"""Any detector, fitted on an encoded table, as a function from rows to scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from oddfleet.detectors import make_detector
from oddfleet.detectors.estimators.generalisation import Lineages
from oddfleet.table.encoding import Encoded

Scorer = Callable[[np.ndarray], np.ndarray]

# Distances and their like have a long tail even among ordinary rows, so they are calibrated on a log scale.
# For each, the steepest tail that is believed there. One over a bin's count is the slowest to fall: any column has a
# few ordinary rows alone in their bins.
_LONG_TAILED = dict.fromkeys(["knn", "lof", "kmeans", "svm", "autoencoder", "pca"], 0.1)
_LONG_TAILED["attribute-sampling-published"] = 0.5


@dataclass(frozen=True)
class Method:
    """A detector other than the default, with its settings."""

    name: str
    seed: int
    trees: Mapping[int, Lineages] | None = None

    @property
    def is_long_tailed(self) -> bool:
        return self.name in _LONG_TAILED

    @property
    def least_tail_scale(self) -> float:
        return _LONG_TAILED.get(self.name, 0.0)

    @property
    def learns_weights(self) -> bool:
        return self.name.startswith("attribute-sampling")

    def fit(self, table: Encoded, rows: np.ndarray, labels: np.ndarray | None = None) -> tuple[Scorer, np.ndarray]:
        """The scorer, and the scores of `rows`. `labels` are only for a method that `learns_weights`."""
        detector = make_detector(self.name, self.seed)
        if "categorical" not in detector.get_params():
            detector.fit(table.as_numbers(rows))
            return lambda other: detector.anomaly_score(table.as_numbers(other)), detector.training_scores_
        detector.set_params(categorical=table.categorical, **({"trees": self.trees} if self.trees else {}))
        detector = detector.fit(rows) if labels is None else detector.learn_weights(rows, labels)
        return detector.anomaly_score, detector.training_scores_
