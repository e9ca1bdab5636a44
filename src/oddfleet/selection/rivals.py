"""The combined selector, each of its stages, and its rivals from scikit-learn, by name."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.feature_selection import (
    RFECV,
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
    mutual_info_classif,
)
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline

from oddfleet.errors import InputError
from oddfleet.selection.combined import STAGES, CombinedSelector

RIVALS = ("pca", "rfecv", "sequential", "lasso")
SELECTORS = ("none", *STAGES, "combined", *RIVALS)
INNER_FOLDS = 3
# Sequential selection fits a model per candidate, step and fold, so mutual information leaves it few candidates.
_CANDIDATES = 20


def make_selector(name: str, random_state: int = 0, **settings: Any) -> Any:
    """An unfitted scikit-learn transformer. `settings` are `CombinedSelector`'s, for those that use its stages.

    The `RIVALS` want finite, standardised features: put `learning.classifiers.make_scaler` before them.
    """
    if name not in SELECTORS:
        raise InputError(f"There is no selector {name!r}: choose from {', '.join(SELECTORS)}.")
    folds = StratifiedKFold(INNER_FOLDS, shuffle=True, random_state=random_state)
    judge = LogisticRegression(solver="liblinear", random_state=random_state)
    match name:
        case "none":
            return CombinedSelector(())
        case "pca":
            return PCA(0.99, svd_solver="full")
        case "rfecv":
            recursive = _Recursive(judge, step=0.1, cv=folds, scoring="roc_auc")
            return Pipeline([("filter", CombinedSelector("correlation", **settings)), ("search", recursive)])
        case "sequential":
            informative = _Best(partial(mutual_info_classif, random_state=random_state), k=_CANDIDATES)
            forward = SequentialFeatureSelector(judge, tol=1e-3, cv=folds, scoring="roc_auc")
            return Pipeline([("filter", informative), ("search", forward)])
        case "lasso":
            return SelectFromModel(LassoCV(alphas=20, eps=0.02, tol=1e-3, max_iter=5000, cv=folds), threshold=1e-10)
    return CombinedSelector(STAGES if name == "combined" else name, **settings)


class _Best(SelectKBest):
    """The k best, or all where there are fewer."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Any:
        self.k: int = min(self.k, X.shape[1])
        return super().fit(X, y)


class _Recursive(RFECV):
    """RFECV refuses a single feature, which the filter before it may well leave."""

    def fit(self, X: np.ndarray, y: np.ndarray, **params: Any) -> Any:
        if X.shape[1] > 1:
            return super().fit(X, y, **params)
        self.n_features_in_, self.support_ = 1, np.ones(1, bool)
        return self
