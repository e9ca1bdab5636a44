"""An entity's book and its strongest signs -> clauses. Every figure comes from the book, for the period told."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from oddfleet.fleet.reasons.clauses.lines import Habit, LineClause, OffMarket, OtherGoods
from oddfleet.lines.books import Book, Shifts
from oddfleet.lines.goods import GOODS, TRADE
from oddfleet.lines.habits import CHANGE, OPERATOR, SHIFT_HOURS, STANDING, Aspect
from oddfleet.lines.market import Dates, Market
from oddfleet.lines.ranges import Range, period_of_goods
from oddfleet.lines.rates import BASKETS, HABITS, HOURS, PRICES, habit_counts
from oddfleet.lines.terms import places_in
from oddfleet.lines.windows import Sign, sharpened

NAMED, MOST_CLAUSES = 3, 3
APART, FEWEST_CHANCES = 1.5, 30
"""An operator is named only with this many times the rate of colleagues, who had at least so many chances."""
RARELY = 0.2
"""Goods do not fit a trade if no more than this share of it sell them, and other trades sell them more."""


@dataclass(frozen=True)
class Teller:
    book: Book
    market: Market
    dates: Dates

    def clauses(self, signs: dict[Aspect, Sign]) -> list[LineClause]:
        """The strongest sign comes first. Each subject is told once, with an operator or a date if it has one."""
        subjects: dict[object, list[Aspect]] = {}
        for aspect in signs:
            subjects.setdefault(HOURS if aspect[0] in HOURS else aspect[0], []).append(aspect)
        found: list[LineClause] = []
        for aspects in subjects.values():
            aspects.sort(key=lambda aspect: (OPERATOR, CHANGE, STANDING).index(aspect[1]))
            found += islice((clause for aspect in aspects for clause in self._of(*aspect, signs[aspect])), 1)
        # Goods that came in at some date are no false declaration from the start.
        changed = any(isinstance(clause, OtherGoods) and clause.when for clause in found)
        return [one for one in found if one.when or not (changed and isinstance(one, OtherGoods))][:MOST_CLAUSES]

    def _of(self, topic: str, way: str, sign: Sign) -> Iterator[LineClause]:
        if (topic, way) == GOODS:
            return self._other_goods(sign)
        if (topic, way) == TRADE:
            return self._other_trade()
        return self._prices(topic, way, sign) if topic in PRICES else self._habit(topic, way, sign)

    def _other_goods(self, sign: Sign) -> Iterator[LineClause]:
        goods = self.book.goods
        start, stop = period_of_goods(goods, sign.start, sign.stop)
        sold, when = Range.of(self.book, (goods.step >= start) & (goods.step < stop)), [(start, stop)]
        gained, lost, sold_by = sold.gained, sold.lost, self._sold_in_trade(sold)
        foreign = gained[sold_by[gained] <= RARELY]
        if len(foreign) and 2 * sold.inside[foreign].sum() >= sold.inside[gained].sum():
            trade = {"trade": str(self.book.trade), "sold_by": float(sold_by[foreign].max())}
            yield OtherGoods("", *_shares(sold, foreign), **trade, when=when)  # type: ignore[arg-type]
        elif len(gained):
            yield OtherGoods("", *_shares(sold, gained), when=when)
        elif len(lost):
            yield OtherGoods("", *_shares(sold, lost), lost=True, when=when)

    def _other_trade(self) -> Iterator[LineClause]:
        sold = Range.of(self.book, np.ones(len(self.book.goods), bool))
        sold_by = self._sold_in_trade(sold)
        order = np.argsort(-sold.inside, kind="stable")
        if len(foreign := order[(sold_by[order] <= RARELY) & sold.named[order] & (sold.inside[order] > 0)]):
            names, more, share, _ = _shares(sold, foreign)
            yield OtherGoods("", names, more, share, None, str(self.book.trade), float(sold_by[foreign].max()))

    def _sold_in_trade(self, sold: Range) -> np.ndarray:
        """For each product, the share of the others in its trade who sell it; NaN unless that sets the trade apart."""
        market, shares = self.market, np.full(len(sold.keys), np.nan)
        if self.book.trade in market.trades:
            known, others = market.levels["names"], market.others(self.book.entity)
            members, own = market.members * others[:, None], market.trades.index(self.book.trade)
            each = (known.rows(places_in(known.keys, sold.keys)) > 0) @ members / np.maximum(members.sum(axis=0), 1)
            apart = (each.max(axis=1) >= 2 * each[:, own]) & (each.max(axis=1) > 0)
            # What nobody else sells fits no trade, but next to goods of another trade it would only blur the point.
            telling = apart if sold.inside[apart].sum() >= 0.15 else apart | (each.max(axis=1) == 0)
            shares[telling] = each[telling, own]
        return shares

    def _prices(self, topic: str, way: str, sign: Sign) -> Iterator[LineClause]:
        goods = self.book.goods
        off, departure = self.market.prices.against(goods, self.dates)
        done, priced = off[:, PRICES.index(topic)], departure == departure
        start, stop = _period(goods.step, done, priced, sign) if way == CHANGE else (sign.start, sign.stop)
        inside = (goods.step >= start) & (goods.step < stop)
        if (chosen := inside & (done > 0)).any():
            taken, usual = goods.amount[chosen].sum(), (goods.amount * np.exp(-departure))[chosen].sum()
            sold = Range.of(self.book, chosen)
            names, more, *_ = _shares(sold, np.argsort(-sold.inside, kind="stable")[: np.count_nonzero(sold.inside)])
            share, when = float(taken / goods.amount[inside].sum()), [(start, stop)] * (way == CHANGE)
            yield OffMarket("", names, more, share, float(taken / usual - 1), when=when)

    def _habit(self, topic: str, way: str, sign: Sign) -> Iterator[LineClause]:
        shifts, at = self.book.shifts, list(HABITS).index(topic)
        done, chances = (counts[:, at].astype(float) for counts in habit_counts(shifts, self.market.rare_hours))
        own = shifts.operator == sign.operator if way == OPERATOR else np.ones(len(shifts), bool)
        against, (start, stop) = ~own & (shifts.operator >= 0), (sign.start, sign.stop)
        if way == OPERATOR:
            rates = _rate(done, chances, own), _rate(done, chances, against)
            start, stop = sharpened(shifts.step[own], _evidence(done[own], chances[own], *rates), start, stop)
        elif way == CHANGE:
            start, stop = _period(shifts.step, done, chances, sign)
        inside = own & (shifts.step >= start) & (shifts.step < stop)
        against = _colleagues(shifts, inside, against, chances) if way == OPERATOR else ~inside
        hours: tuple[int, ...] = ()
        if topic in HOURS:
            first, count = _span_of(np.bincount(shifts.hour[inside], done[inside], 24))
            hours, done = (first, (first + count) % 24), chances * ((shifts.hour.astype(int) - first) % 24 < count)
        rate = _rate(done, chances, inside)
        usual = float(self.market.habits.rate[at]) if way == STANDING else _rate(done, chances, against)
        if rate > (APART if way == OPERATOR else 1) * usual and (usual or topic not in BASKETS):
            rate, usual = (1 / rate, 1 / usual) if topic == BASKETS[1] else (rate, usual)
            operator = self.book.operators[sign.operator] if way == OPERATOR else ""
            yield Habit("", topic, rate, usual, operator, hours, when=[(start, stop)] * (way != STANDING))


def _shares(sold: Range, chosen: np.ndarray) -> tuple[list[str], int, float, float]:
    shares = (min(1.0, round(float(side[chosen].sum()), 6)) for side in (sold.inside, sold.outside))
    return sold.names(chosen[:NAMED]), max(0, len(chosen) - NAMED), next(shares), next(shares)


def _colleagues(shifts: Shifts, own: np.ndarray, others: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Their rows in the operator's period and shifts, as far as those are enough to compare with."""
    steps, shift = shifts.step[own], shifts.hour // SHIFT_HOURS
    for alike in ((shifts.step >= steps[0]) & (shifts.step <= steps[-1]), np.isin(shift, shift[own])):
        if chances[others & alike].sum() >= FEWEST_CHANCES:
            others = others & alike
    return others


def _rate(done: np.ndarray, chances: np.ndarray, rows: np.ndarray) -> float:
    return float(done[rows].sum() / max(chances[rows].sum(), 1))


def _evidence(done: np.ndarray, chances: np.ndarray, rate: float, usual: float) -> np.ndarray:
    """Each row's log likelihood ratio for the higher rate."""
    usual = max(usual, 0.02 * rate, 1e-9)
    return done * np.log(max(rate, usual) / usual) - chances * (rate - usual)


def _period(steps: np.ndarray, done: np.ndarray, chances: np.ndarray, sign: Sign) -> tuple[int, int]:
    inside = (steps >= sign.start) & (steps < sign.stop)
    evidence = _evidence(done, chances, _rate(done, chances, inside), _rate(done, chances, ~inside))
    return sharpened(steps, evidence, sign.start, sign.stop)


def _span_of(by_hour: np.ndarray) -> tuple[int, int]:
    """The first hour and the length of the shortest stretch of the clock that holds nearly all."""
    so_far = np.concatenate([[0], np.cumsum(np.tile(by_hour, 2))])
    for count in range(1, 24):
        if (held := so_far[count : count + 24] - so_far[:24]).max() >= 0.95 * by_hour.sum():
            return int(held.argmax()), count
    return 0, 24
