"""Single values that cannot be right: far out for their column, or at odds with the rest of their row.

A distance over many columns hardly notices one such value. Here each number is predicted from the others, once as a
sum of them and once as a product, and its residual is judged by that column's own tail of residuals. Numbers that
follow the row's categories are also predicted from those alone: a wrong price agrees with the total worked out from it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.ordinary.coordinates import Coordinates, Points
from oddfleet.detectors.ordinary.regression import CategoryEffects, Regression, fit_category_effects, fit_regression

_CHANCE = 4.5
"""A surprise (in nats) counts only beyond this, which about one row in 500 reaches by chance."""
_MOST_CATEGORIES = 64
_EXACT, _TIED = 0.15, 0.25
"""The noise, in spreads, of a column that is worked out from others, and of those others."""
_Fit = Callable[[np.ndarray, np.ndarray], Regression | CategoryEffects]


@dataclass(frozen=True)
class Breaches:
    """For each row, its worst value."""

    surprises: np.ndarray
    """In nats beyond chance; 0 for most rows."""
    places: np.ndarray
    """Among the numeric columns followed by the categorical ones."""
    expected: np.ndarray
    """What the rest of the row predicts, in the column's units; NaN if it predicts nothing."""


@dataclass(frozen=True)
class _Scale:
    """Numbers as (value - centre) / spread, after taking the log of the `logged` columns."""

    logged: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        if self.logged.any():
            values = np.log(values, out=np.where(self.logged, np.nan, values), where=self.logged & (values > 0))
        with np.errstate(over="ignore"):
            return ((values - self.centres) / self.spreads).clip(-1e12, 1e12)

    def restore(self, places: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        values = numbers * self.spreads[places] + self.centres[places]
        return np.where(self.logged[places], np.exp(values.clip(max=700)), values)


@dataclass(frozen=True)
class _Check:
    """A regression, and a generalised Pareto tail for the size of each column's residuals."""

    scale: _Scale
    regression: Regression | CategoryEffects
    starts: np.ndarray
    """Infinite for a column with too few distinct values to have a tail."""
    rates: np.ndarray
    shapes: np.ndarray

    def raise_breaches(self, table: np.ndarray, points: Points, of: "Relations", found: Breaches) -> None:
        predictors, categories = of.predictors, of.coordinates.categories
        numbers, members = self.scale.of(of.coordinates.numbers_of(table)), members_of(points, predictors)
        residuals = self.regression.residuals(numbers, members)
        # The more columns are looked at, the likelier that one is far out by chance.
        chance = _CHANCE + np.log(max(np.isfinite(self.starts).sum(), 1))
        limits = self.starts + np.expm1(chance * self.shapes) / (self.shapes * self.rates)
        rows = np.flatnonzero((np.abs(residuals) > limits).any(axis=1))
        sizes = np.abs(residuals[rows])
        surprises = np.log1p(np.maximum(sizes - self.starts, 0) * self.shapes * self.rates) / self.shapes - chance
        worse = surprises.max(axis=1) > found.surprises[rows]
        rows = rows[worse]
        found.surprises[rows] = surprises.max(axis=1)[worse]
        # One wrong value spoils the others' predictions too. The culprit is the one whose correction helps most.
        gains = (sizes[worse] / self.regression.noise) ** 2 * np.isfinite(self.starts)
        found.places[rows] = places = gains.argmax(axis=1)
        found.expected[rows] = self.scale.restore(places, numbers[rows, places] - residuals[rows, places])
        if members.size:
            swaps = self.regression.swap_gains(numbers[rows], members[rows], predictors[0] == predictors[0, :, None])
            helps = swaps.max(axis=1) > gains.max(axis=1)
            columns, levels = predictors[:, swaps.argmax(axis=1)[helps]]
            found.places[rows[helps]] = numbers.shape[1] + columns
            found.expected[rows[helps]] = [categories[c][level] for c, level in zip(columns, levels, strict=True)]


@dataclass(frozen=True)
class Relations:
    coordinates: Coordinates
    predictors: np.ndarray
    """See `common_categories`."""
    checks: tuple[_Check, ...]

    @property
    def derived(self) -> list[int]:
        """Among the numeric columns, a sum or product of others. Of the columns in such a tie, it varies most."""
        ties = (check for check in self.checks if isinstance(check.regression, Regression))
        noises = (np.where(np.isfinite(check.starts), check.regression.noise, np.inf) for check in ties)
        return [int(noise.argmin()) for noise in noises if noise.min() < _EXACT]

    def breaches(self, rows: np.ndarray, points: Points) -> Breaches:
        found = Breaches(np.zeros(len(rows)), np.zeros(len(rows), np.int64), np.full(len(rows), np.nan))
        count, categorical = points.numbers.shape[1], points.levels.shape[1]
        for place, (shares, levels) in enumerate(zip(self.coordinates.tail_shares, points.levels.T, strict=True)):
            # A lone category among common ones is more than a rare event: it is most often a wrong one.
            surprises = (-1.5 * np.log(5 * shares) - np.log(categorical) - _CHANCE)[levels]
            found.places[surprises > found.surprises] = count + place
            np.maximum(found.surprises, surprises, out=found.surprises)
        for check in self.checks:
            check.raise_breaches(rows, points, self, found)
        return found


def fit_relations(sample: np.ndarray, points: Points, coordinates: Coordinates, trusted: np.ndarray) -> Relations:
    """`trusted` marks the rows to learn from: all but the very strangest."""
    values, predictors = coordinates.numbers_of(sample), common_categories(points)
    scales = [_Scale(np.zeros(values.shape[1], bool), coordinates.medians, coordinates.spreads)] if values.size else []
    if (logged := ((values <= 0).mean(axis=0) < 0.005) & (coordinates.medians > 0)).any():
        centres = np.log(coordinates.medians, out=coordinates.medians.copy(), where=logged)
        spreads = np.log1p(coordinates.spreads / np.where(logged, coordinates.medians, 1))
        scales.append(_Scale(logged, centres, np.where(logged, spreads, coordinates.spreads)))
    distinct = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    has_tail = (distinct > 2) & ((np.abs(values - coordinates.medians) > 0).mean(axis=0) > 0.2)
    members = members_of(points, predictors)
    plans: list[tuple[_Fit, _Scale, np.ndarray]] = [(fit_regression, scale, has_tail) for scale in scales]
    if members.size and scales:
        known = scales[-1].of(values[trusted]), members[trusted]
        plans.append((fit_category_effects, scales[-1], has_tail & fit_category_effects(*known).explains(*known)))
    checks = [_fit_check(fit, scale, values, members, trusted, judged) for fit, scale, judged in plans if judged.any()]
    if len(scales) == 2 and has_tail.any():
        # A product is a poor sum, and a sum a poor product: the errors of the wrong form are the form's own.
        for own, other in (checks[:2], checks[1::-1]):
            own.starts[other.regression.noise < np.minimum(own.regression.noise / 2, _TIED)] = np.inf
    return Relations(coordinates, predictors, tuple(checks))


def common_categories(points: Points) -> np.ndarray:
    """2 x predictors: the column and the level of the categories that are common enough to predict numbers from."""
    counted = ((column, np.bincount(levels)) for column, levels in enumerate(points.levels.T))
    found = [
        (-counts[level], column, level)
        for column, counts in counted
        for level in np.flatnonzero((counts >= 10) & (counts < len(points)))
    ]
    return np.array(sorted(found)[:_MOST_CATEGORIES], np.int64).reshape(-1, 3).T[1:]


def members_of(points: Points, categories: np.ndarray) -> np.ndarray:
    return points.levels[:, categories[0]] == categories[1]


def _fit_check(
    fit: _Fit, scale: _Scale, values: np.ndarray, members: np.ndarray, trusted: np.ndarray, has_tail: np.ndarray
) -> _Check:
    numbers = scale.of(values)
    regression = fit(numbers[trusted], members[trusted])
    worst = np.abs(regression.residuals(numbers, members) / regression.noise).max(axis=1)
    trusted = trusted & (worst <= max(np.quantile(worst, 0.97), 4))
    regression = fit(numbers[trusted], members[trusted])
    sizes = np.sort(np.abs(regression.residuals(numbers, members)), axis=0)
    # Pickands' estimate, from three quantiles with at least four rows beyond the last.
    present = (~np.isnan(numbers)).sum(axis=0)
    step = np.clip((present / 4) ** (1 / 3), 1.25, 5)
    low, middle, high = (sizes[-1 - (present / step**power).astype(int), np.arange(len(step))] for power in (1, 2, 3))
    gaps = np.maximum([middle - low, high - middle], 1e-9)
    shapes = np.clip(np.log(gaps[1] / gaps[0]) / np.log(step), 0.01, 2)
    widths = np.maximum(gaps.sum(axis=0) * shapes / (step ** (2 * shapes) - 1), np.maximum(0.12 * low, 0.01))
    return _Check(scale, regression, np.where(has_tail, low, np.inf), 1 / widths, shapes)
