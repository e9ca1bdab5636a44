"""An entity's range of goods in a period, against its other times."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.lines.books import Book, Goods
from oddfleet.lines.windows import sharpened

CLEAR = 1.5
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
    leaning: np.ndarray
    """1 if its name or one of its words is sold in the period more often than by chance, -1 if outside it, else 0."""

    @classmethod
    def of(cls, book: Book, inside: np.ndarray) -> "Range":
        """`inside` marks rows of the book's goods."""
        goods = book.goods
        keys, first, rows = np.unique(goods.terms[:, 0], return_index=True, return_inverse=True)
        taken = (np.bincount(rows, goods.amount * side, len(keys)) for side in (inside, ~inside))
        during, otherwise = (side / (side.sum() or 1) for side in taken)
        return cls(keys, during, otherwise, goods.product[first], book.products, _leanings(goods, inside)[first])

    @property
    def named(self) -> np.ndarray:
        return self.keys > 0

    @property
    def gained(self) -> np.ndarray:
        """The largest gain first."""
        return self._risen(self.outside, self.inside, 1)

    @property
    def lost(self) -> np.ndarray:
        return self._risen(self.inside, self.outside, -1)

    def names(self, rows: np.ndarray) -> list[str]:
        return self.products.gather(self.spelling[rows]).to_list()

    def _risen(self, before: np.ndarray, after: np.ndarray, leaning: int) -> np.ndarray:
        """A product that was sold once lies on one side in any case, so it counts only if nothing clearer does."""
        order, risen = np.argsort(before - after, kind="stable"), (after > TIMES * before) & self.named
        clear = risen & (self.leaning == leaning)
        return order[(clear if clear.any() else risen)[order]]


def _leanings(goods: Goods, inside: np.ndarray) -> np.ndarray:
    keys, terms = np.unique(goods.terms, return_inverse=True)
    terms, share = terms.reshape(goods.terms.shape), inside.mean() if len(inside) else 0
    often, during = (np.bincount(terms[rows].ravel(), minlength=len(keys)) for rows in (slice(None), inside))
    apart = (during - share * often) / np.sqrt(share * (1 - share) * often + 1e-9)
    odds = during * (1 - share), (often - during) * share
    clear = (np.abs(apart) >= CLEAR) & (np.maximum(*odds) >= TIMES * np.minimum(*odds)) & (often > 1) & (keys > 0)
    return np.asarray(np.sign((np.sign(apart) * clear)[terms].sum(axis=1)))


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
