"""An amount that a category sets, alone or times a quantity: a meal costs about 25, and value = quantity x price."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.table.causes import Departures, Unexpected
from oddfleet.table.encoding import Encoded
from oddfleet.table.relations.pairs import FEWEST_PAIRS, TELLING, Pairs

_MOST_AMOUNTS = 16
_MOST_GROUPINGS = 3
_FEWEST_ROWS = 4
_TIER = 8
_SMALL_COUNT = 5
_LEAST_SLOPE = 0.02
"""Even under a fixed price list, a few percent are rounding."""
_START, _END = 0.8, 0.97
"""The tail is drawn through these quantiles of the errors, so what one row in thirty does is ordinary."""


@dataclass(frozen=True)
class AmountRule:
    """Errors are logs of seen over expected, and their tail is exponential."""

    place: int
    per: int | None
    grouping: str
    centres: np.ndarray
    """For each group, the median log of the amount or rate; NaN with too few rows. The last is for unknown ones."""
    widths: np.ndarray
    """Above 1 for a group that varies far more than the others."""
    start: float
    slope: float
    tiers: np.ndarray
    """The errors that many rows of a group share. Such a rate is a second price, and no mistake."""

    def errors(self, table: Encoded) -> np.ndarray:
        """NaN for a row that the rule cannot judge."""
        return _log_rates(table.rows, self.place, self.per) - self.centres[self._groups(table)]

    def departures(self, table: Encoded, errors: np.ndarray, allowance: float) -> Departures:
        """`allowance` is how much of each surprise to overlook."""
        beyond = (np.abs(errors) / self.widths[self._groups(table)] - self.start) / self.slope
        far = np.flatnonzero(beyond > 0)
        beyond[far[np.isin(errors[far].round(6), self.tiers)]] = 0
        return Departures(
            np.where(beyond > 0, beyond - np.log(1 - _START) - allowance, 0),
            lambda row: Unexpected(
                self.place, table.rows[row, self.place] / np.exp(errors[row]), self.grouping, self.per
            ),
        )

    def _groups(self, table: Encoded) -> np.ndarray:
        return table.groupings[self.grouping].clip(max=len(self.centres) - 1)


def amount_places(table: Encoded, sample: np.ndarray) -> list[int]:
    """The columns of mostly one sign: first those most like a sum of money, and last those most like a count."""
    places = [place for place, column in enumerate(table.columns) if column.kind == "number"]
    values = np.sort(table.rows[np.ix_(sample, np.array(places, int))], axis=0)
    distinct = 1 + (values[1:] > values[:-1]).sum(axis=0)
    one_sign = np.maximum((values > 0).sum(axis=0), (values < 0).sum(axis=0)) > 0.8 * (values == values).sum(axis=0)
    names = [table.columns[place].name for place in places]
    order = sorted(
        np.flatnonzero(one_sign & (distinct > 1)),
        key=lambda at: (names[at] not in words.AMOUNT, names[at] in words.QUANTITY, -distinct[at]),
    )
    return [places[at] for at in order[:_MOST_AMOUNTS]]


def learn_amounts(table: Encoded, pairs: list[Pairs]) -> list[list[AmountRule]]:
    """For each amount that some grouping sets, its rules, the tightest first."""
    places = amount_places(table, pairs[0].rows) if pairs else []
    differences = []
    for pair in pairs:
        own, *others = map(_logs, pair.values(table, places))
        differences.append([own - other for other in others])
    rules: list[list[AmountRule]] = []
    for at, place in enumerate(places):
        if _is_small_count(table.rows[pairs[0].rows, place]):
            continue
        found, pers = [], [None, *places[at + 1 :]]
        for pair, both in zip(pairs, differences, strict=True):
            within, across = (_mean_sizes(logs[:, at:]) for logs in both)
            fits = (within < TELLING * across) & np.r_[True, within[1:] < 0.98 * within[0]]
            if fits.any():
                best = np.where(fits, within, np.inf).argmin()
                found.append((within[best], pers[best], pair.grouping))
        found.sort(key=lambda rule: rule[0])
        if fitted := [rule for _, per, name in found[:_MOST_GROUPINGS] if (rule := _fit(table, place, per, name))]:
            rules.append(fitted)
    return rules


def _is_small_count(values: np.ndarray) -> bool:
    """From one to two is a doubling, and no error."""
    values = values[~np.isnan(values)]
    return not (values % 1).any() and (np.abs(values) <= _SMALL_COUNT).mean() > 0.5


def _logs(values: np.ndarray) -> np.ndarray:
    """A refund, or a bank's debit, is as large as the price."""
    return np.log(np.abs(values), out=np.full(values.shape, np.nan), where=values != 0)


def _log_rates(rows: np.ndarray, place: int, per: int | None) -> np.ndarray:
    return _logs(rows[:, place]) - (0 if per is None else _logs(rows[:, per]))


def _mean_sizes(differences: np.ndarray) -> np.ndarray:
    """Of the first column, and of it less each of the others. NaN where too few pairs have both."""
    sizes = np.abs(np.column_stack([differences[:, 0], differences[:, :1] - differences[:, 1:]]))
    counts = (~np.isnan(sizes)).sum(axis=0)
    return np.nansum(sizes.round(9), axis=0) / np.where(counts >= FEWEST_PAIRS, counts, np.nan)


def _fit(table: Encoded, place: int, per: int | None, grouping: str) -> AmountRule | None:
    groups = table.groupings[grouping]
    frame = pl.DataFrame({"group": groups, "rate": _log_rates(table.rows, place, per)}).drop_nans()
    frame = frame.filter(pl.col("group") >= 0, pl.len().over("group") >= _FEWEST_ROWS)
    if len(frame) < FEWEST_PAIRS:
        return None
    frame = frame.with_columns(centre=pl.median("rate").over("group"))
    frame = frame.with_columns(error=(pl.col("rate") - pl.col("centre")).abs())
    # A group's own spread is a noisy guess, and grows with the very errors that are sought: mostly the table's is used.
    reach = pl.col("error").quantile(0.75, "lower")
    frame = frame.with_columns(width=(reach.over("group") / (2 * reach).clip(_LEAST_SLOPE)).clip(1))
    centres, widths = np.full(groups.max() + 2, np.nan), np.ones(groups.max() + 2)
    codes = frame["group"].to_numpy()
    centres[codes], widths[codes] = frame["centre"].to_numpy(), frame["width"].to_numpy()
    start, end = np.quantile((frame["error"] / frame["width"]).to_numpy(), [_START, _END])
    # In a small table the upper quantile may be low by luck; no tail is taken to be steeper than a bell curve's.
    slope = max((end - start) / np.log((1 - _START) / (1 - _END)), start / 3, _LEAST_SLOPE)
    far = frame.filter(pl.col("error") > start).select("group", error=(pl.col("rate") - pl.col("centre")).round(6))
    tiers = far.filter(pl.len().over("group", "error") >= _TIER)["error"].unique().to_numpy()
    return AmountRule(place, per, grouping, centres, widths, float(start), float(slope), tiers)
