"""A category that another determines: a vendor has one expense category, and a town one region."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.table.causes import Departures, Unexpected
from oddfleet.table.encoding import Encoded
from oddfleet.table.relations.pairs import TELLING, Pairs

_DETERMINING = 0.3
_PURE = 0.8
_FEWEST_ROWS = 5
_PLENTY = 100
"""However large a group is, a dozen exceptions in it are a habit."""
_MOST_RULES = 32


@dataclass(frozen=True)
class CategoryRule:
    place: int
    grouping: str
    usual: np.ndarray
    """For each group, its category; NaN if it has several, or too few rows. The last is for unknown groups."""
    surprises: np.ndarray
    """For each group, of a row with any other category."""

    def departures(self, table: Encoded) -> Departures:
        groups = table.groupings[self.grouping].clip(max=len(self.usual) - 1)
        expected = self.usual[groups]
        departs = np.abs(table.rows[:, self.place] - expected) > 0
        return Departures(
            np.where(departs, self.surprises[groups], 0),
            lambda row: Unexpected(self.place, expected[row], self.grouping),
        )


def learn_categories(table: Encoded, pairs: list[Pairs]) -> tuple[list[CategoryRule], set[str]]:
    """The rules, and the names of all the groupings that are related to another, however loosely."""
    places, found, related = table.categorical, [], set()
    for pair in pairs:
        own, *others = pair.values(table, places)
        within, across = ((np.abs(own - other) > 0).sum(axis=0) for other in others)
        # The added rows keep a column that hardly varies from looking determined by luck.
        for place, share in zip(places, (within + 4) / (across + 1), strict=True):
            if share < TELLING and (name := table.columns[place].name) != pair.grouping:
                related |= {name, pair.grouping}
                found += [(share, place, pair.grouping)] if share < _DETERMINING else []
    found.sort(key=lambda rule: rule[0])
    return [_fit(table, place, grouping) for _, place, grouping in found[:_MOST_RULES]], related


def _fit(table: Encoded, place: int, grouping: str) -> CategoryRule:
    groups = table.groupings[grouping]
    frame = pl.DataFrame({"group": groups, "value": table.rows[:, place]}).drop_nans().filter(pl.col("group") >= 0)
    counts = frame.group_by("group", "value").len()
    pure = counts.with_columns(size=pl.sum("len").over("group")).filter(
        pl.col("len") >= _PURE * pl.col("size"), pl.col("size") >= _FEWEST_ROWS
    )
    codes, sizes = pure["group"].to_numpy(), pure["size"].to_numpy().astype(float)
    exceptions = sizes - pure["len"].to_numpy()
    usual, surprises = np.full(groups.max() + 2, np.nan), np.zeros(groups.max() + 2)
    usual[codes] = pure["value"].to_numpy()
    # A lone exception cannot be rarer than one in the table, yet it is a mistake far more often than one row in so
    # many is. So both count: how strictly the table keeps the rule, and how strictly the row's own group does.
    strictness = np.log((sizes.sum() + 1) / max(exceptions.sum(), 1))
    loneliness = np.minimum(sizes, _PLENTY) / np.maximum(exceptions - 0.5, 0.5)
    surprises[codes] = np.where(loneliness >= 2 * _FEWEST_ROWS, strictness + np.log(loneliness), 0)
    return CategoryRule(place, grouping, usual, surprises)
