"""The combined selection of "Formation of a feature space for the anomaly detection problems in the behavior of
objects with the use of data streams": three filters, then the removal of near copies."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from oddfleet.errors import InputError
from oddfleet.selection.two_groups import anova_p, ks_p, unit_rows

STAGES = ("correlation", "ks", "anova", "collinearity")


class CombinedSelector(SelectorMixin, BaseEstimator):
    """Keep the features that tell cases (label 1) from the others (0), and are no near copy of a better one.

    With very few cases nothing may pass. Every feature that varies is then kept, and `fell_back_` is true. Select
    inside each fold: features chosen on the labels that later judge them look good even if they are noise.

    `stages` run in the order of `STAGES`; give one to use it alone. They keep |r with the label| > `correlation`,
    Kolmogorov-Smirnov p < `ks`, ANOVA p < `anova`, and |r| <= `collinearity` with each stronger feature kept.
    `keep` forces a number of features: those that passed, then those that failed a filter, then near copies, each by
    correlation with the label. A missing value counts as its feature's median; a NaN label is left out.

    After fitting, `outcome_` is a sentence, and `record()` says why each feature was kept or dropped.

    >>> X = [[1, 5, 7], [2, 6, 7], [1, 6, 7], [2, 5, 7], [8, 5, 7], [9, 6, 7], [8, 6, 7], [9, 5, 7]]
    >>> CombinedSelector().fit(X, [0, 0, 0, 0, 1, 1, 1, 1]).record()["dropped_by"].to_list()
    [None, 'correlation', 'constant']
    """

    def __init__(
        self,
        stages: str | Sequence[str] = STAGES,
        *,
        correlation: float = 0.2,
        ks: float = 0.05,
        anova: float = 0.01,
        collinearity: float = 0.8,
        keep: int | None = None,
    ) -> None:
        self.stages = stages
        self.correlation = correlation
        self.ks = ks
        self.anova = anova
        self.collinearity = collinearity
        self.keep = keep

    def fit(self, X: Any, y: Any) -> Self:
        stages = self._checked_stages()
        values, cases = _labelled(validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan"), y)
        count = len(values)
        low, high = values.min(axis=1), values.max(axis=1)
        varies = high - low > 1e-12 * np.maximum(high, -low)
        with np.errstate(invalid="ignore", divide="ignore"):
            units = unit_rows(values)
        self.correlations_ = np.where(varies, units @ unit_rows(cases.astype(float)), np.nan)
        self.ks_pvalues_, self.anova_pvalues_ = np.full((2, count), np.nan)
        self.copy_of_ = np.full(count, -1)
        self.dropped_by_ = np.where(varies, "", "constant").astype(object)

        strength = abs(self.correlations_)
        if "correlation" in stages:
            self.dropped_by_[strength <= self.correlation] = "correlation"
        for stage, test, p in ("ks", ks_p, self.ks_pvalues_), ("anova", anova_p, self.anova_pvalues_):
            if stage in stages:
                alive = self.dropped_by_ == ""
                p[alive] = test(values[alive], cases)
                self.dropped_by_[p >= getattr(self, stage)] = stage
        # Rounded, so that a feature and its multiple tie, and the one with more variance stays.
        spread = np.einsum("ij,ij->i", units, values)
        best_first = np.lexsort((-spread.astype(np.float32), -strength.round(10)))
        if "collinearity" in stages:
            self._drop_copies(units, best_first[self.dropped_by_[best_first] == ""])
        self._settle(best_first[varies[best_first]])
        return self

    def record(self, names: Sequence[str] | None = None) -> pl.DataFrame:
        """A row per feature: kept or not, the stage that it failed, the figures of those that it met, and why."""
        check_is_fitted(self)
        if names is None:
            names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)])
        return pl.DataFrame(
            {
                "feature": list(names),
                "kept": self.support_,
                "dropped_by": pl.Series([stage or None for stage in self.dropped_by_], dtype=pl.String),
                "correlation": self.correlations_,
                "ks_p": self.ks_pvalues_,
                "anova_p": self.anova_pvalues_,
                "reason": [self._reason(index, names) for index in range(self.n_features_in_)],
            },
            nan_to_null=True,
        )

    def _checked_stages(self) -> Sequence[str]:
        stages = [self.stages] if isinstance(self.stages, str) else self.stages
        for stage in stages:
            if stage not in STAGES:
                raise InputError(f"There is no selection stage {stage!r}: choose from {', '.join(STAGES)}.")
            if not 0 <= getattr(self, stage) <= 1:
                raise InputError(f"The {stage} threshold is {getattr(self, stage)}: give one from 0 to 1.")
        if self.keep is not None and self.keep < 1:
            raise InputError(f"keep is {self.keep}: keep at least 1 feature.")
        return stages

    def _drop_copies(self, units: np.ndarray, best_first: np.ndarray) -> None:
        candidates = units[best_first]
        alike = abs(candidates @ candidates.T).round(12) > self.collinearity
        copied = np.zeros(len(best_first), bool)
        for place, feature in enumerate(best_first):
            if not copied[place]:
                copies = place + 1 + np.flatnonzero(alike[place, place + 1 :] & ~copied[place + 1 :])
                copied[copies], self.copy_of_[best_first[copies]] = True, feature
        self.dropped_by_[best_first[copied]] = "collinearity"

    def _settle(self, best_first: np.ndarray) -> None:
        passed = self.dropped_by_ == ""
        self.fell_back_ = self.keep is None and not passed.any()
        self.outcome_ = f"{passed.sum()} of {len(passed)} features passed selection"
        self.support_ = passed.copy()
        if self.keep is not None:
            tiers = np.where(passed, 0, np.where(self.copy_of_ < 0, 1, 2))[best_first]
            self.support_ = np.isin(np.arange(len(passed)), best_first[np.argsort(tiers, kind="stable")][: self.keep])
            self.outcome_ += f"; {self.support_.sum()} are kept, as {self.keep} were asked for"
        elif self.fell_back_:
            self.support_[best_first] = True
            self.outcome_ += f", so all {len(best_first)} that vary are kept"
        self.outcome_ += "."

    def _reason(self, index: int, names: Sequence[str]) -> str:
        reason = {
            "": "passed every stage",
            "constant": "does not vary among the labelled",
            "correlation": f"|r| with the label is {abs(self.correlations_[index]):.3g}, not above {self.correlation}",
            "ks": f"Kolmogorov-Smirnov p is {self.ks_pvalues_[index]:.3g}, not below {self.ks}",
            "anova": f"ANOVA p is {self.anova_pvalues_[index]:.3g}, not below {self.anova}",
            "collinearity": f"|r| is above {self.collinearity} with the stronger {names[self.copy_of_[index]]}",
        }[self.dropped_by_[index]]
        if self.support_[index] == (not self.dropped_by_[index]):
            return reason
        if self.fell_back_:
            return f"{reason}; kept because no feature passed"
        return f"{reason}; {'kept' if self.support_[index] else 'dropped'} to make {self.keep}"

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _labelled(features: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The labelled entities' values as features x entities, with gaps filled, and which of them are cases."""
    if y is None:
        raise InputError("The selector requires y to be passed, but the target y is None.")
    labels = np.asarray(y, float).ravel()
    if len(labels) != len(features):
        raise InputError(f"There are {len(labels)} labels for {len(features)} rows: give one each, NaN if unknown.")
    known = ~np.isnan(labels)
    classes = np.unique(labels[known])
    if len(classes) != 2:
        raise InputError(f"The labels have {len(classes)} class(es): selection needs two, 1 and 0, and NaN if unknown.")
    values = (features if known.all() else features[known]).T.copy()
    for row in np.flatnonzero(np.isnan(values.sum(axis=1))):
        missing = np.isnan(values[row])
        values[row, missing] = 0 if missing.all() else np.median(values[row, ~missing])
    return values, labels[known] == classes[1]
