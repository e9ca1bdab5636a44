"""Random attribute sampling, from the Chinese patent application 一种高维数据异常检测方法 (2023)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from oddfleet.detectors.base import Detector
from oddfleet.detectors.bins import fit_bins
from oddfleet.detectors.estimators.generalisation import Lineages, tree_distances
from oddfleet.detectors.ordinary.coordinates import places
from oddfleet.detectors.sampling import uniforms
from oddfleet.selection.information import equal_bins

_NUMERIC_BINS = 10


@dataclass(frozen=True)
class _Histogram:
    """One way to bin the rows of a set of columns: by their norm, or by their distance to a reference row."""

    distances: tuple[np.ndarray, ...] | None
    """For each column of the set, the weighted distance from each code to the reference row's."""
    low: np.ndarray
    high: np.ndarray
    scores: np.ndarray


class AttributeSampling(Detector):
    """The weighted sum of a row's scores in many small random sets of columns. Higher is stranger.

    A numeric set bins the rows by their norm; a set with a categorical column, by their distance to a random row.
    Rows that differ but have the same norm or distance look alike to it.

    As `published`, norms follow the column with the largest unit, a numeric set scores 1 / rows in the bin, and a
    categorical one scores the bin's entropy, by which a row alone in its bin is the most normal of all. By default,
    columns are centred and scaled, and both kinds score minus the log of the bin's share of the rows; a categorical
    set adds that of the row's own combination of values.

    Args:
        n_sets: Sets of columns. Those that vary more (by range, or by entropy) are drawn more often.
        set_size: The most columns in a set.
        n_repeats: Binnings of each set.
        categorical: Positions of the columns that hold codes of categories.
        trees: For a categorical column's position, its generalisation tree: each code's ancestors, nearest first.
        column_weights: What each column adds to the distance between two rows.
        set_weights: A weight for each of `sets_`; or see `learn_weights`.
    """

    _most_rows = 65_536
    _takes_gaps = _levels_off = True

    def __init__(
        self,
        n_sets: int = 100,
        set_size: int = 3,
        n_repeats: int = 3,
        categorical: Sequence[int] = (),
        trees: Mapping[int, Lineages] | None = None,
        column_weights: Sequence[float] | None = None,
        set_weights: Sequence[float] | None = None,
        published: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.n_sets = n_sets
        self.set_size = set_size
        self.n_repeats = n_repeats
        self.categorical = categorical
        self.trees = trees
        self.column_weights = column_weights
        self.set_weights = set_weights
        self.published = published
        self.random_state = random_state

    def learn_weights(self, X: Any, y: Any) -> Self:
        """Fit on `X`, and weigh the sets by logistic regression on `y`: 1 confirmed, 0 cleared, NaN unknown.

        Unknown rows stand in, weakly, for cleared ones. No set gets a negative weight.
        """
        self.fit(X)
        rows, labels = self._validated(X, reset=False), np.asarray(y, dtype=float)
        if not 0 < (labels == 1).sum() < len(labels):
            raise ValueError("learning weights needs a confirmed row and another row")
        scores = self.set_scores(rows)
        spreads = np.where(np.ptp(scores, axis=0) > 0, scores.std(axis=0), 1)
        model = LogisticRegression(C=0.05, class_weight="balanced", max_iter=1000, tol=1e-8)
        model.fit((scores - scores.mean(axis=0)) / spreads, labels == 1, np.where(np.isnan(labels), 0.3, 1))
        if (weights := model.coef_[0].clip(0) / spreads).any():
            self.set_weights_ = weights / weights.sum()
            self._remember(rows)
        return self

    def set_scores(self, X: Any) -> np.ndarray:
        """rows x sets: the scores that are weighted and added."""
        check_is_fitted(self)
        return self._set_scores(self._validated(X, reset=False))

    def _fit(self, sample: np.ndarray) -> None:
        self.bins_ = fit_bins(sample, _NUMERIC_BINS, self.categorical)
        filled = np.where(np.isnan(sample), self.medians_, sample)
        self.spreads_ = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 1)
        numbers, codes = self._columns(sample)
        chances, seed = self._chances(numbers, codes), self._seed()
        self.sets_, self.histograms_, self.combinations_ = [], [], {}
        for index in range(self.n_sets):
            luck = uniforms(1 + 2 * self.n_repeats + len(chances), seed, salt=10 + index)
            size = min(1 + int(luck[0] * self.set_size), np.count_nonzero(chances))
            race = np.log1p(-luck[-len(chances) :]) / np.maximum(chances, 1e-300)
            columns = np.sort(np.argsort(-race)[:size])
            draws = luck[1 : 1 + 2 * self.n_repeats].reshape(-1, 2)
            self.sets_.append(columns)
            self.histograms_.append([self._histogram(numbers, codes, columns, *draw) for draw in draws])
            if not self.published and self.histograms_[-1][0].distances:
                known, counts = np.unique(self._combined(codes, columns), return_counts=True)
                self.combinations_[index] = known, -np.log((np.append(counts, 0) + 0.5) / (len(sample) + 0.5))
        given = np.full(self.n_sets, 1 / self.n_sets) if self.set_weights is None else self.set_weights
        self.set_weights_ = np.asarray(given, dtype=float)
        if self.set_weights_.shape != (self.n_sets,):
            raise ValueError(f"set_weights needs {self.n_sets} values, one for each set")

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return (self._set_scores(rows) * self.set_weights_).sum(axis=1)

    def _columns(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both columns x rows: the numbers whose norm is taken, and every value's bin or category."""
        numbers = np.where(np.isnan(rows), self.medians_, rows)
        numbers = numbers if self.published else (numbers - self.medians_) / self.spreads_
        return np.ascontiguousarray(numbers.T), np.ascontiguousarray(self.bins_.codes(rows).T)

    def _chances(self, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
        is_category = np.isin(np.arange(len(codes)), self.categorical)
        variety = np.ptp(numbers, axis=1) if self.published else np.sqrt(np.ptp(numbers, axis=1))
        variety[is_category] = [_entropies(np.zeros_like(column), column, 1)[0] for column in codes[is_category]]
        # Ranges and entropies have no common unit, so each kind gets its share of the draws.
        for kind in (is_category, ~is_category):
            variety[kind] /= variety[kind].mean() if variety[kind].any() else 1
        return variety if variety.any() else variety + 1

    def _histogram(
        self, numbers: np.ndarray, codes: np.ndarray, columns: np.ndarray, fineness: float, choice: float
    ) -> _Histogram:
        length = codes.shape[1]
        count = max(int(length / 20 * (1 + fineness)), 1 if self.published else 4)
        distances = None
        if any(column in self.bins_.categories for column in columns):
            distances = tuple(self._distances(column, codes[column, int(choice * length)]) for column in columns)
        elif not self.published:
            count = min(count, int(np.sqrt(length) * (1 + fineness) / 2) + 2)
        measure = _measure(numbers, codes, columns, distances)
        low, high = measure.min(), measure.max()
        bins = equal_bins(measure, low, high, count)
        sizes = np.bincount(bins, minlength=count)
        if not self.published:
            return _Histogram(distances, low, high, -np.log((sizes + 0.5) / (length + 0.5)))
        if distances is None:
            return _Histogram(None, low, high, 1 / sizes.clip(1))
        combinations = np.unique(self._combined(codes, columns), return_inverse=True)[1]
        return _Histogram(distances, low, high, _entropies(bins, combinations, count))

    def _combined(self, codes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return (codes[columns] * np.cumprod([1, *self.bins_.sizes[columns[:-1]]])[:, None]).sum(axis=0)

    def _distances(self, column: int, reference: int) -> np.ndarray:
        weight = 1.0 if self.column_weights is None else self.column_weights[column]
        if self.trees and column in self.trees:
            return weight * tree_distances(self.trees[column], self.bins_.categories[column], reference)
        return weight * (np.arange(self.bins_.sizes[column]) != reference)

    def _set_scores(self, rows: np.ndarray) -> np.ndarray:
        numbers, codes = self._columns(rows)
        scores = np.zeros((len(self.sets_), len(rows)))
        for total, columns, histograms in zip(scores, self.sets_, self.histograms_, strict=True):
            for turn, histogram in enumerate(histograms):
                if not turn or histogram.distances:
                    measure = _measure(numbers, codes, columns, histogram.distances)
                total += histogram.scores[equal_bins(measure, histogram.low, histogram.high, len(histogram.scores))]
        for index, (known, surprises) in self.combinations_.items():
            own = surprises[places(known, self._combined(codes, self.sets_[index]))]
            scores[index] = (scores[index] + self.n_repeats * own) / 2
        return np.ascontiguousarray(scores.T)


def _measure(
    numbers: np.ndarray, codes: np.ndarray, columns: np.ndarray, distances: tuple[np.ndarray, ...] | None
) -> np.ndarray:
    if distances is None:
        return np.linalg.norm(numbers[columns], axis=0)
    return np.sum([to_reference[codes[c]] for c, to_reference in zip(columns, distances, strict=True)], axis=0)


def _entropies(bins: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The entropy of the values in each of `count` bins."""
    span = int(values.max()) + 1
    pairs, sizes = np.unique(bins.astype(np.int64) * span + values, return_counts=True)
    shares = sizes / np.bincount(bins)[pairs // span]
    return np.bincount(pairs // span, -shares * np.log(shares), count)
