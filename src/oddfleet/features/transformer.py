"""The hypothesis features as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from oddfleet.features.custom import CustomFeature, catalogue_with, custom_features
from oddfleet.features.hypothesis import hypothesis_features, peers_reported


class HypothesisFeatures(TransformerMixin, BaseEstimator):
    """Turn a table with a row per series and a column per step into a row of features per series.

    NaN is an absent reading in the input, and an undefined feature in the output. Fitting learns only `reported_`,
    the steps at which most series reported, so that a shared holiday is no absence: fit again for another period.

    >>> features = HypothesisFeatures().fit([[1.0, 2.0, 6.0]])
    >>> features.get_feature_names_out()[:2].tolist(), features.transform([[1.0, 2.0, 6.0]])[0, :2].tolist()
    (['mean', 'median'], [3.0, 2.0])
    """

    def __init__(self, days_per_step: float = 1.0, features: Sequence[CustomFeature] = ()) -> None:
        self.days_per_step = days_per_step
        self.features = features

    def fit(self, X: Any, y: Any = None) -> Self:
        self.reported_ = peers_reported(validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan"))
        self.catalogue_ = catalogue_with(self.features)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        series = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        built_in = hypothesis_features(series, self.days_per_step, self.reported_)
        return np.hstack([built_in, custom_features(series, self.features)])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([feature.name for feature in self.catalogue_], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
