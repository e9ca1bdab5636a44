"""The space in which rows are compared with judged ones, and three ways to resemble the confirmed."""

from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.isolation_trees import column_medians

AXES = 32
FARTHEST = 8.0
"""No value counts as more spreads from the median than this, or one gross case would set the traits of all."""
MOST_CONFIRMED, MOST_CLEARED = 64, 32
"""Rows kept as examples. Traits come from all the confirmed."""
TRAIT_RIDGE, LIKENESS_RIDGE = 2.0, 4.0
RECRUITS = 20
SHARPNESS = 2.0
CLOSE, CLOSE_RATE = 0.4, 10.0
"""The cosine at which a cleared row begins to speak for another, and how quickly its weight grows."""
GOOD_FAITH = 3.0
"""The prior starts with so many leads to its credit."""


@dataclass(frozen=True)
class Space:
    """Features on one scale, with long tails drawn in, and the main axes along which they move together."""

    middle: np.ndarray
    spread: np.ndarray
    mean: np.ndarray
    gain: np.ndarray
    axes: np.ndarray
    """Features x axes."""
    variances: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray) -> "Space":
        sample = np.where(np.isfinite(sample), sample, np.nan).astype(float)
        middle = column_medians(sample)
        away = np.nan_to_num(sample - middle)
        low, high = np.quantile(away, [0.16, 0.84], axis=0)
        spread = np.maximum((high - low) / 2, 0.2 * away.std(axis=0))
        spread[spread == 0] = np.inf
        drawn = _drawn_in(sample, middle, spread)
        mean, deviation = drawn.mean(axis=0), drawn.std(axis=0)
        gain = 1 / np.where(deviation > 0, deviation, np.inf)
        return cls(middle, spread, mean, gain, *_main_axes((drawn - mean) * gain))

    def place(self, features: np.ndarray) -> np.ndarray:
        """A missing value is placed at the median."""
        points = _drawn_in(features, self.middle, self.spread)
        points -= self.mean
        points *= self.gain
        return points

    def whiten(self, points: np.ndarray, ridge: float) -> np.ndarray:
        """Shrink the main axes, so that twenty features that say one thing do not outvote one that says another."""
        return points - (points @ self.axes * self.variances / (self.variances + ridge)) @ self.axes.T


@dataclass(frozen=True)
class Likeness:
    """What the judged rows are like. Each is a set of directions in a `Space`, one a row."""

    traits: np.ndarray
    """What the confirmed share: over all features, and over their few most marked ones."""
    confirmed: np.ndarray
    """Each confirmed row by itself, since they may be of several kinds."""
    usual: np.ndarray
    """The mean and standard deviation of all rows' cosines with each of those."""
    cleared: np.ndarray
    surprise: np.ndarray
    """From 0 to 1: how much each cleared row looked like a case."""
    doubt: float
    """The share of the judged leads that were cleared. While most leads hold, a few that fail say little."""

    @classmethod
    def of(cls, space: Space, points: np.ndarray, labels: np.ndarray, suspicion: np.ndarray) -> "Likeness":
        """`suspicion` is each row's chance of being a case, before any verdict."""
        cases, cleared = np.flatnonzero(labels == 1), np.flatnonzero(labels == 0)
        cases, cleared = cases[:MOST_CONFIRMED], cleared[np.argsort(-suspicion[cleared], kind="stable")[:MOST_CLEARED]]
        confirmed, honest = (space.whiten(points[at], LIKENESS_RIDGE) / _lengths(points[at]) for at in (cases, cleared))
        cosines = points @ confirmed.T / _lengths(points)
        usual = np.array([cosines.mean(axis=0), cosines.std(axis=0) + 1e-9])
        doubt = float(suspicion[labels == 0].sum() / (suspicion[labels >= 0].sum() + GOOD_FAITH))
        return cls(_traits(space, points, labels), confirmed, usual, honest, suspicion[cleared], doubt)

    def views(self, points: np.ndarray) -> np.ndarray:
        """Rows x 4: the two traits; likeness to the closest confirmed; and a discount for being like the cleared."""
        products = points @ np.vstack([self.traits, self.confirmed, self.cleared]).T
        confirmed, cleared = np.split(products[:, 2:] / _lengths(points), [len(self.confirmed)], axis=1)
        like = np.log(self._pulls(confirmed).sum(axis=1) + 1e-9)
        accused = 1 + np.exp(CLOSE_RATE * (confirmed - CLOSE)).sum(axis=1)
        excused = np.exp(CLOSE_RATE * (cleared - CLOSE)) @ self.surprise
        return np.column_stack([products[:, :2], like, -self.doubt * np.log1p(excused / accused)])

    def directions(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row, the direction along which the first three views, so weighted, measure it."""
        pulls = self._pulls(points @ self.confirmed.T / _lengths(points))
        pulls *= SHARPNESS / self.usual[1] / (pulls.sum(axis=1, keepdims=True) + 1e-9) / _lengths(points)
        return weights[:2] @ self.traits + weights[2] * pulls @ self.confirmed

    def _pulls(self, cosines: np.ndarray) -> np.ndarray:
        return np.exp(SHARPNESS * np.clip((cosines - self.usual[0]) / self.usual[1], -30, 30))


def _traits(space: Space, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if not (labels == 1).any():
        return np.zeros((2, points.shape[1]))
    shared, unknown = points[labels == 1].mean(axis=0), np.flatnonzero(np.isnan(labels))
    broad, confirmed = space.whiten(shared, TRAIT_RIDGE), (labels == 1).sum()
    # The mean of a few cases is noisy. The unknown rows most like them are probably cases too, and steady it.
    for _ in range(2):
        recruits = unknown[np.argsort(-(points @ broad)[unknown], kind="stable")[: min(RECRUITS, 2 * confirmed)]]
        steadied = (confirmed * shared + points[recruits].sum(axis=0) / 2) / (confirmed + len(recruits) / 2)
        broad = space.whiten(steadied, TRAIT_RIDGE)
    marked = np.sign(shared) * np.maximum(np.abs(shared) - np.abs(shared).max() / 2, 0)
    return np.array([broad, marked])


def _lengths(points: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", points, points) + 1e-9)[:, None]


def _drawn_in(features: np.ndarray, middle: np.ndarray, spread: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        away = np.clip((features - middle) * (0.5 / spread), -FARTHEST / 2, FARTHEST / 2)
    away[away != away] = 0
    return np.arcsinh(away, out=away)


def _main_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first principal axes and their variances, by subspace iteration from the first rows."""
    basis = np.linalg.qr(points[: AXES + 8].T)[0]
    for _ in range(3):
        basis = np.linalg.qr(points.T @ (points @ basis))[0]
    inside = points @ basis
    variances, turn = np.linalg.eigh(inside.T @ inside / len(points))
    return basis @ turn[:, -AXES:], np.maximum(variances[-AXES:], 0)
