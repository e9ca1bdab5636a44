"""Each number predicted from the rest of its row, by linear regression."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

BLOCK_WIDTH = 128
"""Columns are predicted from at most this many adjacent ones, so that the cost is linear in their number."""
_RIDGE = 0.001


@dataclass(frozen=True)
class Regression:
    """The mean and inverse covariance of each block of numeric columns and the `extras`, which only predict."""

    means: tuple[np.ndarray, ...]
    precisions: tuple[np.ndarray, ...]
    noise: np.ndarray
    """For each numeric column, the spread of its residuals."""

    def residuals(self, numbers: np.ndarray, extras: np.ndarray) -> np.ndarray:
        """Seen less predicted; 0 where the value is missing."""
        residuals = np.empty_like(numbers)
        for (block, inputs), mean, precision in zip(_blocks(numbers, extras), self.means, self.precisions, strict=True):
            width = block.stop - block.start
            residuals[:, block] = _completed(inputs - mean, precision) @ (precision / precision.diagonal())[:, :width]
        return residuals

    def swap_gains(self, numbers: np.ndarray, extras: np.ndarray, kin: np.ndarray) -> np.ndarray:
        """rows x extras: how much the squared Mahalanobis distance would fall if the row had that category instead.

        `kin` says which extras are categories of one column.
        """
        gains, count = np.zeros(extras.shape), extras.shape[1]
        for (_, inputs), mean, precision in zip(_blocks(numbers, extras), self.means, self.precisions, strict=True):
            pulls = _completed(inputs - mean, precision) @ precision[:, -count:]
            gains += _swap_gains(pulls, precision[-count:, -count:], extras, kin)
        return gains


@dataclass(frozen=True)
class CategoryEffects:
    """Each number predicted from the row's categories alone. The methods are those of `Regression`."""

    shares: np.ndarray
    means: np.ndarray
    effects: np.ndarray
    """extras x numeric columns."""
    noise: np.ndarray

    def residuals(self, numbers: np.ndarray, extras: np.ndarray) -> np.ndarray:
        return np.nan_to_num(numbers - self.means - (extras - self.shares) @ self.effects, copy=False)

    def swap_gains(self, numbers: np.ndarray, extras: np.ndarray, kin: np.ndarray) -> np.ndarray:
        effects = self.effects / self.noise
        pulls = -(self.residuals(numbers, extras) / self.noise) @ effects.T
        return _swap_gains(pulls, effects @ effects.T, extras, kin)

    def explains(self, numbers: np.ndarray, extras: np.ndarray) -> np.ndarray:
        """The numeric columns of whose variance the categories account for more than half."""
        return self.residuals(numbers, extras).var(axis=0) < 0.5 * np.nan_to_num(numbers - self.means).var(axis=0)


def fit_category_effects(numbers: np.ndarray, extras: np.ndarray) -> CategoryEffects:
    present, shares = ~np.isnan(numbers), extras.mean(axis=0)
    means = np.nansum(numbers, axis=0) / present.sum(axis=0).clip(1)
    inputs, fitted = extras - shares, means
    solver = np.linalg.solve(inputs.T @ inputs + 0.1 * np.eye(len(shares)), inputs.T)
    for _ in range(1 if present.all() else 8):  # A gap takes its prediction, so that it dilutes no effect.
        filled = np.where(present, numbers, fitted)
        means, effects = filled.mean(axis=0), solver @ filled
        fitted = means + inputs @ effects
    return CategoryEffects(shares, means, effects, np.sqrt(np.nan_to_num(numbers - fitted).var(axis=0) + _RIDGE))


def fit_regression(numbers: np.ndarray, extras: np.ndarray) -> Regression:
    """`numbers` are centred and scaled already. NaN is missing."""
    means, precisions, noise = [], [], [np.empty(0)]
    for block, inputs in _blocks(numbers, extras):
        # A filled gap would blur a tight relation, so rows with gaps are left out if enough remain.
        whole = ~np.isnan(inputs).any(axis=1)
        inputs = inputs[whole] if whole.mean() > 0.5 else np.nan_to_num(inputs)
        mean = inputs.mean(axis=0)
        centred = inputs - mean
        covariance = centred.T @ centred / len(inputs)
        # With few rows for the columns, chance alone makes tight relations: trust them less.
        ridge = _RIDGE + covariance.diagonal() * (1e-9 + min(len(mean) / len(inputs), 1) ** 2)
        means.append(mean)
        precisions.append(np.linalg.inv(covariance + np.diag(ridge)))
        noise.append(precisions[-1].diagonal()[: block.stop - block.start] ** -0.5)
    return Regression(tuple(means), tuple(precisions), np.concatenate(noise))


def _swap_gains(pulls: np.ndarray, curvature: np.ndarray, extras: np.ndarray, kin: np.ndarray) -> np.ndarray:
    among = curvature * kin
    return (extras * (2 * pulls - among.diagonal())) @ kin - 2 * pulls - among.diagonal() + 2 * extras @ among


def _blocks(numbers: np.ndarray, extras: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    for start in range(0, numbers.shape[1], BLOCK_WIDTH):
        block = slice(start, min(start + BLOCK_WIDTH, numbers.shape[1]))
        yield block, np.hstack([numbers[:, block], extras]) if extras.shape[1] else numbers[:, block]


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
