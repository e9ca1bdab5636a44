"""Three classifiers that err in different ways, and their mean opinion."""

from dataclasses import dataclass

import numpy as np

from oddfleet.learning.boosting import Binned, BoostedTrees, boost
from oddfleet.learning.calibration import chance_of
from oddfleet.learning.committee.forest import Forest, grow_forest
from oddfleet.parallel import map_threads

RIDGE = 100.0
FAVOURED_GAIN, FAVOURED_DRAWS = 2.0, 0.04
"""A favoured column, such as the label-free score or an attribute, must not drown among hundreds of measures.
It is stretched for the linear model, and gets this share of the forest's tries."""
FEW_CASES = 100
"""With so many confirmed cases, the boosted trees are halfway from slow stumps to full depth."""


@dataclass(frozen=True)
class Committee:
    slopes: np.ndarray
    forest: Forest
    boosted: BoostedTrees
    rare: float
    """A vote below this is as good as none."""
    usual: np.ndarray
    """The mean and the spread of each member's opinion."""

    def opinions(self, points: np.ndarray) -> np.ndarray:
        """In standard deviations of the fleet, more or less."""
        votes = self.forest.votes(points).mean(axis=0, dtype=float)
        each = np.column_stack([points @ self.slopes, np.log(votes + self.rare), self.boosted.log_odds(points)])
        return ((each - self.usual[0]) / self.usual[1]).mean(axis=1)

    def parts(self, points: np.ndarray) -> np.ndarray:
        """Rows x columns: what each added to the linear model's opinion and the boosted trees'."""
        return (points * self.slopes / self.usual[1, 0] + self.boosted.explain(points)[1] / self.usual[1, 2]) / 2


def convene(
    points: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    folds: np.ndarray,
    favoured: np.ndarray,
    stands_for: np.ndarray,
) -> tuple[Committee, np.ndarray]:
    """The committee, and its opinion of each row from members that did not see it.

    Columns are on one scale, and some are `favoured`. The linear model and the boosted trees are the means of
    those fitted without each fold, so that what is held out is judged by the very models that are kept.
    """
    columns, count = points.shape[1], folds.max() + 1
    gain, binned = np.where(favoured, FAVOURED_GAIN, 1).astype(np.float32), Binned.of(points)
    share, grown = np.average(target, weights=weight), target.sum() / (target.sum() + FEW_CASES)
    start = np.full(len(target), np.log(share / (1 - share)))

    def fit(fold: int) -> tuple[np.ndarray, BoostedTrees]:
        seen = weight * (folds != fold)
        trees = boost(
            binned, target, seen, trees=round(60 + 90 * grown), depth=round(2 + 3 * grown), rate=0.05,
            feature_share=0.02 + 0.08 * grown, damping=3 + 17 * grown, start=start, favoured=favoured, seed=fold,
        )  # fmt: skip
        return _logistic(points, target, seen, gain), trees

    fits, each = map_threads(fit, range(count)), np.empty((len(points), 3))
    for fold, (slopes, trees) in enumerate(fits):
        each[folds == fold, ::2] = np.column_stack([(own := points[folds == fold]) @ slopes, trees.log_odds(own)])
    repeats = round(min(FAVOURED_DRAWS, 0.3 / favoured.sum()) * columns)
    forest, votes = grow_forest(points, target, weight, np.repeat(np.arange(columns), 1 + repeats * favoured))
    each[:, 1] = np.log(votes + share / 2)
    mean = np.average(each, axis=0, weights=stands_for)
    usual = np.array([mean, np.sqrt(np.average((each - mean) ** 2, axis=0, weights=stands_for)) + 1e-6])
    feature, threshold, value = map(np.concatenate, zip(*(vars(trees).values() for _, trees in fits), strict=True))
    boosted, slopes = BoostedTrees(feature, threshold, value / count), np.mean([fit[0] for fit in fits], axis=0)
    return Committee(slopes, forest, boosted, float(share / 2), usual), ((each - usual[0]) / usual[1]).mean(axis=1)


def _logistic(points: np.ndarray, target: np.ndarray, weight: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The slopes of a ridge logistic regression, whose penalty is lighter on columns of greater `gain`."""
    from scipy.optimize import minimize

    ridge = RIDGE * max(1, weight @ target / FEW_CASES) ** 0.5

    def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, odds = terms[1:], points @ (terms[1:] * gain).astype(points.dtype) + 5 * terms[:1]
        error = weight * (chance_of(odds) - target)
        value = weight @ (np.logaddexp(0, odds) - target * odds) + ridge * slopes @ slopes / 2
        return value, np.r_[5 * error.sum(), error.astype(points.dtype) @ points * gain + ridge * slopes]

    return minimize(loss, np.zeros(len(gain) + 1), jac=True, method="L-BFGS-B", options={"maxiter": 30}).x[1:] * gain
