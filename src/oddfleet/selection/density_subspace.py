"""Columns chosen without labels, by what they say about where the rows are dense (mRMRD)."""

from typing import Any, Self

import numpy as np
from scipy.special import chdtrc
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from oddfleet.parallel import map_threads
from oddfleet.selection.information import equal_bins, mutual_information

_MOST_PUBLISHED = 30
_PAIRS = 40_000
"""Up to about 280 columns all pairs are tried; in a wider table, this many, or 16 a column if that is more."""
_FALSE_LINKS = 0.02
"""The chance that a column of noise is taken to depend on some other."""


class DensitySubspaceSelector(SelectorMixin, BaseEstimator):
    """Keep the columns that shape the density of the rows, and drop those that are noise.

    As `published`, density is the number of rows in a cell of the grid over all the columns. With many columns each
    row has a cell to itself, and the choice is arbitrary. By default, density is counted in coarse cells over pairs
    of columns, which stay full however wide the table is. A column is kept if those cells are fuller or emptier than
    its independence would make them, or if it has a long tail of its own. Where none is, all are kept.

    Args:
        n_features: Keep this many, each in turn the one whose information about density most exceeds its mean
            information about those before it. As published, the default is half the columns, at most 30.
        n_bins: Equal bins per column.

    Attributes:
        order_: The chosen columns.
        weights_: For each column, how much attention it deserves; 0 if it is dropped.
    """

    def __init__(self, n_features: int | None = None, n_bins: int = 12, published: bool = False) -> None:
        self.n_features = n_features
        self.n_bins = n_bins
        self.published = published

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        rows = _filled(rows)
        codes = equal_bins(rows, rows.min(axis=0), rows.max(axis=0), self.n_bins)
        if self.published:
            cells, density = np.unique(codes, axis=0, return_counts=True)
            count = self.n_features or min(max(rows.shape[1] // 2, 1), _MOST_PUBLISHED)
            self.order_, weights = _most_relevant(cells.T, density, count), np.ones(rows.shape[1])
        else:
            weights, partners = _attention(rows)
            self.order_ = np.flatnonzero(weights)
            if self.n_features:
                density = _pair_density(codes, partners, weights, self.n_bins)
                self.order_, weights = _most_relevant(codes.T, density, self.n_features), np.ones(rows.shape[1])
        self.weights_ = np.zeros(rows.shape[1])
        self.weights_[self.order_] = weights[self.order_]
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.weights_ > 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _filled(rows: np.ndarray) -> np.ndarray:
    missing = np.isnan(rows)
    if not missing.any():
        return rows
    return np.where(missing, np.nanmedian(np.where(missing.all(axis=0), 0, rows), axis=0), rows)


def _most_relevant(columns: np.ndarray, density: np.ndarray, count: int) -> np.ndarray:
    columns = np.ascontiguousarray(columns)
    relevance = mutual_information(columns, np.unique(density, return_inverse=True)[1])
    redundancy, taken = np.zeros(len(columns)), list[int]()
    for _ in range(min(count, len(columns))):
        merit = (relevance - redundancy / max(len(taken), 1)).round(12)
        merit[taken] = -np.inf
        taken.append(int(merit.argmax()))
        redundancy += mutual_information(columns, columns[taken[-1]])
    return np.array(taken)


def _attention(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A weight for each column, and the column on which it depends most."""
    ordered = np.sort(rows, axis=0)
    chances, partners = _dependence(_coarse_cells(rows, ordered))
    linked = chances < _FALSE_LINKS
    tails = _tail_lengths(rows, ordered)
    lone = ~linked & (tails > np.sqrt(2 * np.log(len(rows) * rows.shape[1] + 1)) + 1)
    weights = linked * np.clip(tails / 3, 1, 4)  # Odd rows show most where a column has a long tail.
    # Noise may have long tails too, so lone columns together get only a part of the attention.
    weights[lone] = min(1, 0.25 * weights.sum() / max(lone.sum(), 1)) if linked.any() else 1
    return (weights if weights.any() else np.ones(len(weights))), partners


def _coarse_cells(rows: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """columns x rows: two to four bins that hold about as many rows each. A very common value gets its own."""
    count = int(np.clip(np.sqrt(len(rows) / 12), 2, 4))
    codes = np.zeros(rows.shape, np.int32)
    for step in range(1, count):
        edge = ordered[step * len(rows) // count]
        codes += np.where(edge == ordered[-1], rows >= edge, rows > edge)
    return np.ascontiguousarray(codes.T)


def _dependence(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the chance that noise would depend as much on one of the others (a G-test), and that other."""
    width, length = codes.shape
    freedom = np.array([np.count_nonzero(np.bincount(column)) - 1 for column in codes])
    chances, tried, partners = np.ones(width), np.zeros(width), np.arange(width)

    def test(column: int, others: slice | np.ndarray) -> np.ndarray:
        degrees = freedom[others] * freedom[column]
        statistic = 2 * length * mutual_information(codes[others], codes[column]).clip(0)
        return np.where(degrees > 0, chdtrc(degrees.clip(1), statistic), 1)

    def meet(pairs: list[tuple[int, slice]]) -> None:
        for (column, others), found in zip(pairs, map_threads(lambda pair: test(*pair), pairs), strict=True):
            found[np.arange(width)[others] == column] = 1
            tried[column] += len(found)
            tried[others] += 1
            partners[others] = np.where(found < chances[others], column, partners[others])
            chances[others] = np.minimum(chances[others], found)
            if found.min() < chances[column]:
                chances[column], partners[column] = found.min(), others.start + found.argmin()

    reach = width if width * (width - 1) <= 2 * _PAIRS else max(_PAIRS // width, 16)
    meet([(column, slice(column + 1, column + 1 + reach)) for column in range(width - 1)])
    if reach < width:
        # The columns with the plainest links then meet all the others.
        meet([(column, slice(0, width)) for column in np.argsort(chances, kind="stable")[:32]])
    return chances * tried.clip(1), partners


def _tail_lengths(rows: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """How far each column's most extreme value is from its median, in the deviations of a bell curve."""
    median = ordered[len(rows) // 2]
    spread = 1.25 * np.abs(ordered - median).mean(axis=0)
    return np.maximum(ordered[-1] - median, median - ordered[0]) / np.where(spread > 0, spread, 1)


def _pair_density(codes: np.ndarray, partners: np.ndarray, weights: np.ndarray, bins: int) -> np.ndarray:
    """Each row's mean log count in the cells that each kept column makes with its partner, in eight grades."""
    density = np.zeros(len(codes))
    for column in np.flatnonzero(weights):
        cells = codes[:, column] * bins + codes[:, partners[column]]
        density += weights[column] * np.log(np.bincount(cells)[cells])
    return np.searchsorted(np.quantile(density, np.arange(1, 8) / 8), density)
