"""Entities' static attributes, such as a tariff or a district, as numbers that a classifier can use."""

from dataclasses import dataclass

import numpy as np
import polars as pl

SMOOTHING = 20.0
"""Each level starts with so many labels' worth of the overall share of cases."""
MOST_LEVELS = 5000
QUANTILES = np.linspace(0, 1, 33)
_BLANK = "\0"


@dataclass(frozen=True)
class Attribute:
    """A category stands for how common cases are in it, and a number for its rank. 0 is the usual entity's."""

    name: str
    levels: tuple[str, ...] | None
    edges: np.ndarray
    """A number's quantiles."""
    values: np.ndarray
    """Of each level or quantile."""

    def of(self, attributes: pl.DataFrame) -> np.ndarray:
        """Neutral for a missing column, a missing number and a level that was never seen."""
        if self.name not in attributes.columns:
            return np.zeros(len(attributes))
        column = attributes.get_column(self.name)
        if self.levels is None:
            return np.nan_to_num(np.interp(_numbers(column), self.edges, self.values))
        return _texts(column).replace_strict(self.levels, self.values, default=0.0, return_dtype=pl.Float64).to_numpy()


def learn_attributes(
    attributes: pl.DataFrame, target: np.ndarray, weight: np.ndarray, folds: np.ndarray
) -> tuple[tuple[Attribute, ...], np.ndarray]:
    """Those that can tell entities apart, and the rows' own values, to which no row's own fold contributes."""
    learnt = [
        _number(column)
        if column.dtype.is_numeric() or column.dtype.is_temporal()
        else _category(column, target, weight, folds)
        for column in attributes.iter_columns()
        if not column.dtype.is_nested()
    ]
    useful = [(attribute, own) for attribute, own in learnt if own.std() > 1e-9]
    return tuple(one for one, _ in useful), np.array([own for _, own in useful]).reshape(-1, len(target)).T


def _number(column: pl.Series) -> tuple[Attribute, np.ndarray]:
    numbers = _numbers(column)
    known = numbers[numbers == numbers]
    edges, place = np.unique(np.quantile(known if len(known) else [0], QUANTILES), return_inverse=True)
    ranks = np.bincount(place, QUANTILES) / np.bincount(place)
    attribute = Attribute(column.name, None, edges, (ranks - ranks[place[len(place) // 2]]) * np.sqrt(12))
    return attribute, attribute.of(column.to_frame())


def _category(
    column: pl.Series, target: np.ndarray, weight: np.ndarray, folds: np.ndarray
) -> tuple[Attribute, np.ndarray]:
    levels = (texts := _texts(column)).unique().sort()
    code = levels.search_sorted(texts).to_numpy().astype(int)

    def lift(seen: np.ndarray) -> np.ndarray:
        share, count = np.average(target, weights=seen), np.bincount(code, seen)
        return np.log((np.bincount(code, seen * target) / share + SMOOTHING) / (count + SMOOTHING))

    own = np.empty(len(code))
    for fold in np.unique(folds):
        own[folds == fold] = lift(weight * (folds != fold))[code[folds == fold]]
    # A column of names has a level for each entity, and says nothing of any other.
    sizes, spread = np.bincount(code), own.std() + 1e-12
    kept = np.argsort(-sizes, kind="stable")[: min(MOST_LEVELS, (sizes > 1).sum())]
    usual = np.quantile((lifts := lift(weight))[code[target == 0]], 0.5, method="lower")
    attribute = Attribute(column.name, tuple(levels.gather(kept)), np.zeros(0), (lifts[kept] - usual) / spread)
    return attribute, (own - usual) / spread * (spread > 1e-6)


def _numbers(column: pl.Series) -> np.ndarray:
    column = column.cast(pl.Datetime("us")) if column.dtype in (pl.Date, pl.Datetime) else column
    numbers = column.to_physical().cast(pl.Float64, strict=False) if column.dtype.is_temporal() else column
    values = numbers.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _texts(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).fill_null(_BLANK)
