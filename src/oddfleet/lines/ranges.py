"""An entity's range of goods in a period, against its other times."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.lines.books import Book, Goods
from oddfleet.lines.windows import sharpened

TIMES = 4
"""Goods are gained, or lost, if their share of the takings changes by this factor."""


@dataclass(frozen=True)
class Range:
    """A row for each product. Spellings that differ only in case, accents or punctuation are one."""

    keys: np.ndarray
    inside: np.ndarray
    """Shares of the takings in the period, and `outside` of those at other times."""
    outside: np.ndarray
    spelling: np.ndarray
    products: pl.Series

    @classmethod
    def of(cls, book: Book, inside: np.ndarray) -> "Range":
        """`inside` marks rows of the book's goods."""
        goods = book.goods
        keys, first, rows = np.unique(goods.terms[:, 0], return_index=True, return_inverse=True)
        taken = (np.bincount(rows, goods.amount * side, len(keys)) for side in (inside, ~inside))
        during, otherwise = (side / (side.sum() or 1) for side in taken)
        return cls(keys, during, otherwise, goods.product[first], book.products)

    @property
    def named(self) -> np.ndarray:
        return self.keys > 0

    @property
    def gained(self) -> np.ndarray:
        """The largest gain first."""
        return self._risen(self.outside, self.inside)

    @property
    def lost(self) -> np.ndarray:
        return self._risen(self.inside, self.outside)

    def names(self, rows: np.ndarray) -> list[str]:
        return self.products.gather(self.spelling[rows]).to_list()

    def _risen(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        order = np.argsort(before - after, kind="stable")
        return order[((after > TIMES * before) & self.named)[order]]


def period_of_goods(goods: Goods, start: int, stop: int) -> tuple[int, int]:
    """A rough period's edges, to the step. Each term votes by where else it is sold, its own step left out."""
    rows, column = np.nonzero(goods.terms)
    terms = np.unique(goods.terms[rows, column], return_inverse=True)[1]
    pairs = np.unique(goods.step[rows] * len(rows) + terms)
    steps, terms = pairs // len(rows), pairs % len(rows)
    for _ in range(2):
        inside = (steps >= start) & (steps < stop)
        if inside.all() or not inside.any():
            break
        share = inside.mean()
        during, otherwise = (np.bincount(terms, side)[terms] - side for side in (inside, ~inside))
        votes = np.log((during / share + 1) / (otherwise / (1 - share) + 1))
        # Halfway between the two sides' mean votes, so that a sideline among the usual goods has edges too.
        start, stop = sharpened(steps, votes - (votes[inside].mean() + votes[~inside].mean()) / 2, start, stop)
    return start, stop
