"""The default for a table: the distance to its ordinary rows, and the relations that an auditor would check."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from oddfleet.detectors.ordinary.model import OrdinaryRows, fit_ordinary_rows
from oddfleet.learning.calibration import TAIL_SHARE, Tail
from oddfleet.table.causes import Departures
from oddfleet.table.encoding import Encoded
from oddfleet.table.relations.amounts import AmountRule, learn_amounts
from oddfleet.table.relations.categories import CategoryRule, learn_categories
from oddfleet.table.relations.pairs import draw_pairs

_ALLOWANCE = 4
"""The surprise that is overlooked in a quantity, since to buy many is seldom an error, and in an amount that the
distance sees too."""


@dataclass(frozen=True)
class RowEvidence:
    model: "TableModel"
    scores: np.ndarray
    breaches: np.ndarray
    """The least score that each row earns by breaking a strict rule; minus infinity if it breaks none."""
    rows: np.ndarray
    """As the distance saw them: without an amount that a rule has judged instead."""
    departures: tuple[Departures, ...]
    tail: Tail
    """Of the ordinary rows' scores."""


@dataclass(frozen=True)
class TableModel:
    ordinary: OrdinaryRows
    amounts: list[list[AmountRule]]
    categories: list[CategoryRule]
    related: frozenset[str]
    """The names of the categories that tell something of another column."""

    def assess(self, table: Encoded, also: Iterable[Departures] = (), tail: Tail | None = None) -> RowEvidence:
        """`also` is what was found between these rows. `tail` is that of the rows to compare their scores with."""
        # What its rule accounts for is not odd for its size. But several such amounts may have to add up.
        pers = {rule.per for rules in self.amounts for rule in rules}
        replaces = sum(rules[0].place not in pers for rules in self.amounts) == 1
        rows, amounts = table.rows.copy() if replaces else table.rows, []
        for rules in self.amounts:
            judged = np.zeros(len(table), bool)
            for rule in rules:  # A vendor with too few rows is judged by its category.
                errors = np.where(judged, np.nan, rule.errors(table))
                amounts.append(rule.departures(table, errors, _ALLOWANCE * (rule.place in pers or not replaces)))
                judged |= ~np.isnan(errors)
            if replaces:
                rows[judged, rules[0].place] = np.nan
        scores = self.ordinary.score(rows)
        scores += beyond_bulk(_worst(amounts, len(table)) - np.log(max(len(self.amounts), 1)))
        tail = tail or ordinary_tail(scores, least_scale=float(replaces))
        strict = [*(rule.departures(table) for rule in self.categories), *also]
        beyond = beyond_bulk(_worst(strict, len(table)))
        breaches = np.where(beyond > 0, tail.anchor + tail.scale * beyond, -np.inf)
        return RowEvidence(self, np.maximum(scores, breaches).round(9), breaches, rows, (*amounts, *strict), tail)


def fit_table(table: Encoded, seed: int, all_normal: bool = False) -> TableModel:
    pairs = draw_pairs(table, seed)
    amounts, (categories, related) = learn_amounts(table, pairs), learn_categories(table, pairs)
    related |= {rule.grouping for rules in amounts for rule in rules}
    times = [place for place, column in enumerate(table.columns) if column.kind not in ("number", "category")]
    ordinary = fit_ordinary_rows(table.rows, table.categorical, seed, all_normal, times)
    return TableModel(ordinary, amounts, categories, frozenset(related))


def beyond_bulk(surprises: np.ndarray) -> np.ndarray:
    return np.maximum(surprises + np.log(TAIL_SHARE), 0)


def ordinary_tail(scores: np.ndarray, least_scale: float = 0) -> Tail:
    tail = Tail.of(scores)
    # Where many rows score the same, the bulk says nothing about how fast the tail falls.
    is_tied = np.unique(scores.round(9), return_counts=True)[1].max() > max(len(scores) / 10, 1)
    # A tail that is drawn through few rows may be too steep by luck.
    scale = max(tail.scale * (1 + 10 / len(scores)), least_scale, scores.std() if is_tied else 0)
    return Tail(tail.anchor, float(scale))


def _worst(departures: list[Departures], count: int) -> np.ndarray:
    return reduce(np.maximum, (found.surprises for found in departures), np.zeros(count))
