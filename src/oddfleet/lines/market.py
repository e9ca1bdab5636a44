"""What a sample of the fleet sells, at what prices and with what habits. Entities are held against it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.panel.calendar import Calendar
from oddfleet.lines.books import Book, Goods
from oddfleet.lines.rates import PRICES, habit_counts
from oddfleet.lines.terms import LEVELS, places_in, presence
from oddfleet.lines.windows import Bins

BINS, MOST_TERMS = 26, 60_000
FEWEST_SELLERS, FEWEST_IN_TRADE = 4, 4
LEEWAY = 0.04
"""A price is off the market this far, and half as far again as the others' quartiles lie apart, beyond a quartile."""
FULLY = 0.1
"""It counts in full from this much further on."""
RARE_HOUR = 0.05
"""Fewer than this share of the entities do a hundredth of their trade in a rare hour."""


@dataclass(frozen=True)
class Dates:
    """The steps of the calendar that books are on."""

    times: np.ndarray
    months: np.ndarray

    @classmethod
    def of(cls, calendar: Calendar, stride: int) -> "Dates":
        times = calendar.times[::stride]
        months = times.astype("M8[M]").astype(np.int64) if calendar.dated else times // 30
        return cls(times.astype(np.int64), months)


@dataclass(frozen=True)
class Assortments:
    """Who sells what, at one level of terms."""

    keys: np.ndarray
    seasons: np.ndarray
    """Terms x seasons: how much more than usual the fleet sells each. A last row, of ones, is for unknown terms."""
    starts: np.ndarray
    """With `sellers` and `leanings`, a sparse matrix of terms x sellers."""
    sellers: np.ndarray
    leanings: np.ndarray
    """The log of how much likelier a term is in a seller's book than if the seller had never sold it."""
    size: int

    @classmethod
    def of(cls, books: Sequence[Book], level: slice, season_of: np.ndarray) -> "Assortments":
        count = int(season_of.max()) + 1
        own = [presence(book.goods.terms[:, level], season_of[book.goods.step], count) for book in books]
        keys, spread = np.unique(np.concatenate([keys for keys, _ in own]), return_counts=True)
        keys = np.sort(keys[np.argsort(-spread, kind="stable")[:MOST_TERMS]])
        sold, found = np.zeros((len(keys) + 1, count), np.float32), []
        for seller, (its_keys, present) in enumerate(own):
            known = (places := places_in(keys, its_keys)) >= 0
            sold[places[known]] += present[known]
            # How often each was sold, against what the seller's size would have it sell by chance.
            often = present[known].sum(axis=1) / (0.3 * present.sum() + 10)
            found.append((places[known], np.full(len(often), seller, np.uint16), often))
        term, sellers, often = map(np.concatenate, zip(*found, strict=True))
        totals, busy = sold.sum(axis=1), (sold.sum(axis=0) + 1) / (sold.sum() + count)
        seasons = (sold + 20 * busy) / (totals[:, None] + 20) / busy
        order = np.argsort(term, kind="stable")
        leanings = np.log1p(often * totals.sum() / totals[term])[order].astype(np.float16)
        starts = np.searchsorted(term[order], np.arange(len(keys) + 2))
        return cls(keys, seasons.astype(np.float16), starts, sellers[order], leanings, len(books))

    def rows(self, places: np.ndarray) -> np.ndarray:
        """Terms x sellers: the leanings, and 0 where one does not sell it."""
        return np.asarray(self._matrix[places].toarray())

    @cached_property
    def breadth(self) -> np.ndarray:
        """How many terms each seller has."""
        return np.bincount(self.sellers, minlength=self.size)

    @cached_property
    def _matrix(self) -> Any:
        from scipy.sparse import csr_array

        matrix = csr_array(
            (self.leanings.astype(np.float32), self.sellers, self.starts), (len(self.seasons), self.size)
        )
        matrix.check_format()  # It may come from a file.
        return matrix


@dataclass(frozen=True)
class Prices:
    """What most sellers charge, by product and month, as logs."""

    keys: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, books: Sequence[Book], dates: Dates) -> "Prices":
        rows = pl.concat(
            pl.DataFrame({"key": _price_keys(book.goods, dates), "price": unit_prices(book.goods), "seller": seller})
            for seller, book in enumerate(books)
        )
        each = rows.lazy().drop_nans().group_by("key", "seller").agg(pl.median("price"))
        quartiles = {name: pl.quantile("price", at, "linear") for name, at in (("low", 0.25), ("high", 0.75))}
        found = each.group_by("key").agg(pl.len(), **quartiles).filter(pl.col("len") >= FEWEST_SELLERS)
        return cls(*(column.to_numpy() for column in found.sort("key").drop("len").collect()))

    def against(self, goods: Goods, dates: Dates) -> tuple[np.ndarray, np.ndarray]:
        """Rows x `PRICES`: how surely each is under, or over. Also its log over the usual price, or NaN."""
        keys, rows = np.unique(_price_keys(goods, dates), return_inverse=True)
        places = places_in(self.keys, keys)[rows]
        low, high = (
            np.where(places >= 0, edge[places], np.nan) if len(edge) else np.nan for edge in (self.low, self.high)
        )
        departure = unit_prices(goods) - (low + high) / 2
        beyond = np.column_stack([-departure, departure]) - np.reshape(2 * (high - low) + LEEWAY, (-1, 1))
        return np.nan_to_num(np.clip(beyond / FULLY, 0, 1)), departure

    def counts(self, goods: Goods, dates: Dates) -> tuple[np.ndarray, np.ndarray]:
        """As `habit_counts`. A product's price on a step counts once, however many lines have it."""
        off, departure = self.against(goods, dates)
        return off, np.repeat((departure == departure)[:, None], len(PRICES), axis=1)


def unit_prices(goods: Goods) -> np.ndarray:
    known = (goods.amount > 0) & (goods.items > 0) & (goods.terms[:, 0] > 0)
    return np.log(np.divide(goods.amount, goods.items, out=np.full(len(goods), np.nan, np.float32), where=known))


def _price_keys(goods: Goods, dates: Dates) -> np.ndarray:
    return dates.months[goods.step] << 32 | goods.terms[:, 0]


@dataclass(frozen=True)
class Norms:
    """How often the fleet does each of some things."""

    rate: np.ndarray
    """The median entity's, and `spread` how far the logs of ordinary ones lie above it."""
    spread: np.ndarray
    seasons: np.ndarray
    """Seasons x things: the rate against the usual one. `hours` is the same by hour of the day."""
    hours: np.ndarray

    @classmethod
    def of(cls, counts: Sequence[tuple[np.ndarray, ...]], seasons: int) -> "Norms":
        """Each entity has rows x things of times done, and of chances; and its rows' seasons and hours."""

        def summed(part: int, by: int, size: int) -> np.ndarray:
            return np.stack([[np.bincount(own[by], column, size) for column in own[part].T] for own in counts])

        done, chances = summed(0, 2, seasons), summed(1, 2, seasons)
        total, room = done.sum(axis=2), chances.sum(axis=2)
        own_rate = total / np.maximum(room, 1)
        rate = np.array(
            [np.median(one[had > 0]) if had.any() else 0 for one, had in zip(own_rate.T, room.T, strict=True)]
        )
        spread = np.maximum(np.quantile(np.log((total + 1) / (room * rate + 1)), 0.85, axis=0), 0.1)
        # An entity that does it far more than most must not make the fleet's seasons.
        weight = np.minimum(1, (np.median(total, axis=0) + 1) / (total + 1))[..., None]

        def against_usual(done: np.ndarray, chances: np.ndarray) -> np.ndarray:
            return (((weight * done).sum(axis=0) + 20) / ((weight * own_rate[..., None] * chances).sum(axis=0) + 20)).T

        return cls(rate, spread, against_usual(done, chances), against_usual(summed(0, 3, 24), summed(1, 3, 24)))


@dataclass(frozen=True)
class Market:
    sellers: tuple[str, ...]
    trades: tuple[str, ...]
    trade_of: np.ndarray
    """Each seller's place in `trades`, or -1."""
    season_starts: np.ndarray
    levels: dict[str, Assortments]
    prices: Prices
    rare_hours: np.ndarray
    habits: Norms
    pricing: Norms

    @classmethod
    def of(cls, books: Sequence[Book], dates: Dates, levels: Sequence[str]) -> "Market":
        seasons = Bins.of(np.arange(len(dates.times)), BINS)
        season_of, declared = seasons.of_rows, [book.trade for book in books]
        trades = tuple(sorted({trade for trade in declared if trade and declared.count(trade) >= FEWEST_IN_TRADE}))
        trades = trades if len(trades) > 1 else ()
        hours = np.array([np.bincount(book.shifts.hour, book.shifts.count("lines"), 24) for book in books])
        rare = (hours > 0.01 * hours.sum(axis=1, keepdims=True)).sum(axis=0) <= max(1, RARE_HOUR * len(books))
        rare &= len(books) >= 10
        prices = Prices.of(books, dates)
        habits = [(*habit_counts(book.shifts, rare), season_of[book.shifts.step], book.shifts.hour) for book in books]
        pricing = [(*prices.counts(b.goods, dates), season_of[b.goods.step], 0 * b.goods.step) for b in books]
        return cls(
            tuple(book.entity for book in books),
            trades,
            np.array([trades.index(trade) if trade in trades else -1 for trade in declared]),
            dates.times[seasons.first],
            {level: Assortments.of(books, LEVELS[level], season_of) for level in levels},
            prices,
            rare,
            Norms.of(habits, len(seasons)),
            Norms.of(pricing, len(seasons)),
        )

    def seasons_of(self, steps: np.ndarray, dates: Dates) -> np.ndarray:
        return np.maximum(np.searchsorted(self.season_starts, dates.times[steps], "right") - 1, 0)

    def others(self, *entities: str) -> np.ndarray:
        """Which sellers are none of these. Nobody is their own witness."""
        kept = np.ones(len(self.sellers), bool)
        kept[[self._places[entity] for entity in entities if entity in self._places]] = False
        return kept

    @cached_property
    def members(self) -> np.ndarray:
        """Sellers x trades."""
        return (self.trade_of[:, None] == np.arange(len(self.trades))).astype(np.float32)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {entity: at for at, entity in enumerate(self.sellers)}
