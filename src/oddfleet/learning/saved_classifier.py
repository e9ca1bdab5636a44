"""The published method's classifier, saved as the rows that it learnt from.

Ten kinds of classifier from three libraries share no safe saved form, and each is quickly fitted again.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddfleet.learning.chances import Chances
from oddfleet.learning.classifiers import classifier_scores, fit_classifier


@dataclass(frozen=True)
class SavedClassifier:
    name: str
    seed: int
    columns: np.ndarray
    """The selected features."""
    features: np.ndarray
    """Their values in the rows that it learns from."""
    labels: np.ndarray
    """Of those rows, after spreading."""
    chances: Chances | None = None

    def scores(self, features: np.ndarray) -> np.ndarray:
        return classifier_scores(self._fitted, features[:, self.columns].astype(float))

    @cached_property
    def _fitted(self) -> Any:
        return fit_classifier(self.name, self.features.astype(float), self.labels, self.seed)
