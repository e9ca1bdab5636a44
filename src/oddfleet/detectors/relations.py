"""How far each number is from what the rest of its row predicts, by linear regression on ordinary rows."""

from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.coordinates import Points

_WIDTH = 128
"""Columns are predicted from at most this many adjacent ones, so that the cost is linear in their number."""
_MOST_CATEGORIES = 64
_RIDGE = 0.003


@dataclass(frozen=True)
class Relations:
    categories: np.ndarray
    """2 x predictors: the categorical column and the level of each category that serves as a predictor."""
    means: tuple[np.ndarray, ...]
    precisions: tuple[np.ndarray, ...]
    """For each block of numeric columns followed by the categories: the inverse covariance."""

    def residuals(self, points: Points) -> np.ndarray:
        """rows x numeric columns: seen less predicted; 0 where the value is missing."""
        residuals = np.empty_like(points.numbers)
        for (block, inputs), mean, precision in zip(
            _blocks(points, self.categories), self.means, self.precisions, strict=True
        ):
            width = block.stop - block.start
            centred = _completed(inputs - mean, precision)
            residuals[:, block] = centred @ (precision[:, :width] / precision.diagonal()[:width])
        return residuals


@dataclass(frozen=True)
class ResidualTails:
    """For each column, a generalised Pareto tail of the residuals' sizes: what is far out for this column?"""

    starts: np.ndarray
    """Infinite for a column with too few distinct values to have a tail."""
    scales: np.ndarray
    shapes: np.ndarray

    def worst(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the log of the odds against its most surprising residual, and that residual's column."""
        if not len(self.starts):
            return np.zeros(len(residuals)), np.zeros(len(residuals), np.int64)
        beyond = np.maximum(np.abs(residuals) - self.starts, 0)
        surprises = np.log1p(beyond * (self.shapes / self.scales)) / self.shapes
        # The more columns are looked at, the likelier that one is far out by chance.
        return surprises.max(axis=1) - np.log(max(np.isfinite(self.starts).sum(), 1)), surprises.argmax(axis=1)


def fit_tails(residuals: np.ndarray, numbers: np.ndarray) -> ResidualTails:
    """Pickands' estimate, from three quantiles with at least four rows beyond the last."""
    step = np.clip((len(residuals) / 4) ** (1 / 3), 1.25, 5)
    low, middle, high = np.quantile(np.abs(residuals), 1 - step ** -np.arange(1.0, 4), axis=0)
    distinct = 1 + (np.diff(np.sort(numbers, axis=0), axis=0) > 0).sum(axis=0)
    usable = (distinct > 2) & ((np.abs(numbers) > 0).mean(axis=0) > 1 / step) & (middle > 1e-9)
    gaps = np.maximum([middle - low, high - middle], 1e-9)
    shapes = np.clip(np.log(gaps[1] / gaps[0]) / np.log(step), 0.01, 2)
    scales = np.maximum(gaps.sum(axis=0) * shapes / (step ** (2 * shapes) - 1), np.maximum(0.25 * low, 0.01))
    return ResidualTails(np.where(usable, low, np.inf), scales, shapes)


def fit_relations(ordinary: Points) -> Relations:
    found = [
        (-n, column, level)
        for column, levels in enumerate(ordinary.levels.T)
        for level, n in enumerate(np.bincount(levels))
        if 10 <= n < len(ordinary)
    ]
    categories = np.array(sorted(found)[:_MOST_CATEGORIES], np.int64).reshape(-1, 3).T[1:]
    means, precisions = [], []
    for _, inputs in _blocks(ordinary, categories):
        inputs = np.nan_to_num(inputs)
        mean = inputs.mean(axis=0)
        covariance = (inputs - mean).T @ (inputs - mean) / len(inputs)
        # With few rows for the columns, chance alone makes tight relations: trust them less.
        ridge = _RIDGE + covariance.diagonal() * min(len(mean) / len(inputs), 1) ** 2
        means.append(mean)
        precisions.append(np.linalg.inv(covariance + np.diag(ridge)))
    return Relations(categories, tuple(means), tuple(precisions))


def _blocks(points: Points, categories: np.ndarray) -> list[tuple[slice, np.ndarray]]:
    count = points.numbers.shape[1]
    members = points.levels[:, categories[0]] == categories[1]
    blocks = (slice(start, min(start + _WIDTH, count)) for start in range(0, count, _WIDTH))
    return [(block, np.hstack([points.numbers[:, block], members])) for block in blocks]


def _completed(centred: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Fill each gap with the value that the rest of the row predicts, so that a gap breaks no relation."""
    missing = np.isnan(centred)
    if not missing.any():
        return centred
    centred[missing] = 0
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, 1 + len(alike) * count**2 // 2**22):
            gaps = np.nonzero(missing[rows])[1].reshape(len(rows), count)
            pull = np.take_along_axis(centred[rows] @ precision, gaps, axis=1)
            solved = np.linalg.solve(precision[gaps[:, :, None], gaps[:, None, :]], pull[:, :, None])
            centred[rows[:, None], gaps] = -solved[:, :, 0]
    return centred
