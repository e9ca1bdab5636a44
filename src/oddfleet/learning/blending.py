"""How much to believe each kind of likeness beside the prior, judged on verdicts that it has not seen.

Ten verdicts cannot pick the best of many blends, so the blends are averaged, each by how well it ranks them.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from oddfleet.learning.calibration import TAIL_SHARE, chance_of

SHARES = (0.15, 0.3, 0.45, 0.6, 0.8, 1.0)
"""The weight of likeness beside the prior's."""
MIXES = {(1, 0, 0): 1, (0, 1, 0): 1, (0.5, 0.5, 0): 1, (0.5, 0, 0.5): 3, (0, 0.5, 0.5): 3, (0, 0, 1): 10}
"""Weights of the broad trait, the marked trait and the closest confirmed; and how plausible each mix is."""
SETBACKS = (0.0, 2.5, 5.0)
SETTLED = 3.5
"""With so many confirmed cases, it is as plausible that they teach something as that the prior is best left alone."""
MEANINGLESS = 0.3
"""How plausible it is, beside the blends, that the verdicts have nothing to do with the features."""
WRONG = 0.1
"""The share of verdicts that may be wrong. It bounds what any one of them can do."""
LEADS = 30
"""The prior's own leads count as this many confirmed cases at most, so that one kind of case cannot bury the others."""
STEEP_FROM = 1.2
FEWEST_CASES = 0.02
"""The share of rows that are taken to be cases, even where the prior flags none."""


@dataclass(frozen=True)
class Blends:
    """Ways to join views (rows x the prior, three kinds of likeness, and the discount) into scores."""

    weights: np.ndarray
    """4 x blends."""
    shift: np.ndarray
    steepness: np.ndarray
    setback: np.ndarray
    """How far a row that is like no confirmed one can fall below its prior."""
    floor: float
    """A prior below this says only that the row is ordinary."""

    @classmethod
    def of(cls, recipes: np.ndarray, sample: np.ndarray) -> "Blends":
        """A recipe is four weights that sum to 1, and a setback. `sample` holds the views of a fair sample."""
        floor = float(np.quantile(sample[:, 0], 0.1))
        views, weights = _floored(sample, floor), recipes[:, :4].T
        # Averaging narrows a score. Widen it again in part, or strong evidence would stop being flagged.
        weights = weights * np.sqrt((views.std(axis=0) @ weights + 1e-9) / ((views @ weights).std(axis=0) + 1e-9))
        shift = np.quantile(views @ weights, 1 - TAIL_SHARE, axis=0)
        return cls(weights, shift, (1 - recipes[:, 0]) ** 2, recipes[:, 4], floor)

    def scores(self, views: np.ndarray) -> np.ndarray:
        """Rows x blends."""
        blended = _floored(views, self.floor) @ self.weights - self.shift
        # Likeness has a bell curve's tail, where each further step is rarer than the last.
        blended += self.steepness * np.maximum(blended - STEEP_FROM, 0)
        return np.logaddexp(blended, views[:, :1] - self.setback) + views[:, 4:]


def choose_recipe(
    views: np.ndarray, labels: np.ndarray, sampled: np.ndarray, stands_for: np.ndarray, cut: float
) -> np.ndarray:
    """`views` are out of fold. Each row `stands_for` some of all rows; `cut` is where the prior alone would flag."""
    recipes, plausible = _recipes(int((labels == 1).sum()))
    share = max(np.average(views[:, 0] >= cut, weights=stands_for), FEWEST_CASES)
    places = _places(Blends.of(recipes, views[sampled]).scores(views), stands_for)
    # How quickly cases thin out down the ranking is not known, so several courses are tried.
    courses = [(1.5 * share, 1.5), (3 * share, 1.5), (0.2, 1.0)]
    fits = [
        _support(places[labels == 1], *course).sum(axis=0) + _support(places[labels == 0], *course, False).sum(axis=0)
        for course in courses
    ]
    leads = np.isnan(labels) & (places[:, 0] <= share)
    belief = stands_for[leads] * chance_of(views[leads, 0] - cut)
    kept = belief @ _support(places[leads], *courses[0]) * LEADS / max(belief.sum(), LEADS)
    fit = np.logaddexp.reduce(fits, axis=0) - np.log(len(fits)) + kept - kept[0] + np.log(plausible)
    fit[0] = np.logaddexp(fit[0], np.log(MEANINGLESS))
    return np.exp(fit - np.logaddexp.reduce(fit)) @ recipes


def _recipes(confirmed: int) -> tuple[np.ndarray, np.ndarray]:
    """The first is the prior alone."""
    choices = list(product(SHARES, MIXES, SETBACKS))
    recipes = [(1 - share, *(share * part for part in mix), setback) for share, mix, setback in choices]
    plausible = np.array([MIXES[mix] for _, mix, _ in choices])
    alone = 1 / (1 + (confirmed / SETTLED) ** 2)
    return np.array([(1, 0, 0, 0, 0), *recipes]), np.r_[alone, (1 - alone) * plausible / plausible.sum()]


def _floored(views: np.ndarray, floor: float) -> np.ndarray:
    return np.column_stack([np.maximum(views[:, 0], floor), views[:, 1:4]])


def _places(scores: np.ndarray, stands_for: np.ndarray) -> np.ndarray:
    """For each row and blend, the share of all rows that rank above it. Equal scores share a place."""
    places = np.empty(scores.T.shape)
    for place, column in zip(places, np.round(-scores.T, 6), strict=True):
        level = np.unique(column, return_inverse=True)[1]
        count = np.bincount(level, stands_for)
        place[:] = (count.cumsum() - count / 2)[level]
    return places.T / stands_for.sum()


def _support(places: np.ndarray, half: float, power: float, confirmed: bool = True) -> np.ndarray:
    """The log of how much likelier than chance these places are, if half the rows at the place `half` are cases."""
    chance, overall = (1 / (1 + (at / half) ** power) for at in (places, np.arange(0.0005, 1, 0.001)))
    ratio = chance / overall.mean() if confirmed else (1 - chance) / (1 - overall.mean())
    return np.log(WRONG + (1 - WRONG) * ratio)
