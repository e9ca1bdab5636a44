"""Line schemes: ways to misbehave that show in receipt lines, planted in copies of the fleet's own books."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
import polars as pl

from oddfleet.data.notes import listed, quoted
from oddfleet.data.panel.tallies import COUNTS
from oddfleet.errors import InputError
from oddfleet.lines.books import Book, Goods, Reading
from oddfleet.lines.goods import GOODS, TRADE
from oddfleet.lines.habits import CHANGE, OPERATOR, STANDING, Aspect
from oddfleet.lines.rates import BASKETS, HABITS, HOURS, PRICES

_WEIGHTS = {"low prices": 4, "voids": 2, "refunds": 2, "round totals": 0.5, "totals under a limit": 0.5}


@dataclass(frozen=True)
class LineScene:
    """An entity's book, and a period. Each method gives the scene with that period tampered, so they can be chained."""

    book: Book
    other: Book
    """Another entity's, of another trade if trades are declared."""
    start: int
    stop: int
    rng: np.random.Generator
    reading: Reading

    def between(self, low: float, high: float) -> float:
        """A draw that is even on the log scale."""
        return float(low * (high / low) ** self.rng.random())

    def selling(self, share: float, products: Sequence[str] | None = None) -> "LineScene":
        """This share of its goods become the named products, or else those that the other entity sells."""
        goods, source = self.book.goods, self.other.goods
        rows = np.flatnonzero(self._during(goods.step) & (self.rng.random(len(goods)) < share))
        changed = Goods(*(getattr(goods, field.name).copy() for field in fields(goods)))
        if products is not None:
            names = pl.Series([products] if isinstance(products, str) else list(products), dtype=pl.String)
            changed.terms[rows] = self.rng.choice(self.reading.terms(names), len(rows))
        elif len(source):
            # From about the same time of year, or the season would give it away.
            near = np.searchsorted(source.step, goods.step[rows]) + self.rng.normal(0, 10 + len(source) / 8, len(rows))
            picked = np.abs(near).astype(int) % len(source)
            changed.terms[rows] = source.terms[picked]
            changed.amount[rows], changed.items[rows] = source.amount[picked], source.items[picked]
        return replace(self, book=replace(self.book, goods=changed))

    def repriced(self, factor: float, share: float = 1) -> "LineScene":
        """This share of its products cost `factor` times as much."""
        goods = self.book.goods
        chosen = self._during(goods.step) & ((goods.terms[:, 0] / 2**32 + self.rng.random()) % 1 < share)
        goods = replace(goods, amount=np.where(chosen, goods.amount * factor, goods.amount))
        return replace(self, book=replace(self.book, goods=goods))

    def declared(self, trade: str | None = None) -> "LineScene":
        """It is registered under this trade, or else under the other entity's."""
        return replace(self, book=replace(self.book, trade=trade.lower() if trade else self.other.trade))

    def with_habit(self, habit: str, share: float, operator: bool = False) -> "LineScene":
        """A further `share` of its lines or receipts show the habit; or of those of one `operator`."""
        if habit not in HABITS:
            raise InputError(f"there is no habit {quoted(habit)}; choose from {listed(HABITS, len(HABITS))}")
        shifts = self.book.shifts
        rows = self._during(shifts.step)
        if operator and len(named := shifts.operator[rows & (shifts.operator >= 0)]):
            rows &= shifts.operator == self.rng.choice(named)
        if habit in HOURS:
            lines = np.bincount(shifts.hour, shifts.count("lines"), 24)
            quiet = np.argmin(sum(np.roll(lines, shift) for shift in range(-3, 4)))
            moved = rows & (self.rng.random(len(shifts)) < share)
            hour = np.where(moved, (quiet + self.rng.integers(-1, 2, len(shifts))) % 24, shifts.hour)
            return replace(self, book=replace(self.book, shifts=replace(shifts, hour=hour)))
        done, chances = (shifts.count(name)[rows].astype(int) for name in HABITS[habit])
        counts = shifts.counts.copy()
        more = self.rng.binomial(done if habit == BASKETS[0] else np.maximum(chances - done, 0), min(share, 1))
        counts[rows, COUNTS.index(HABITS[habit][0])] += more
        return replace(self, book=replace(self.book, shifts=replace(shifts, counts=counts)))

    def _during(self, steps: np.ndarray) -> np.ndarray:
        return (steps >= self.start) & (steps < self.stop)


@dataclass(frozen=True)
class LineScheme:
    """A way to misbehave that shows in receipt lines. `tamper` takes a LineScene, and returns it as it would then be.

    >>> spirits = LineScheme("spirits at night", lambda scene: scene.selling(0.3, ["gin"]).with_habit("new hours", 0.3))
    """

    name: str
    tamper: Callable[[LineScene], LineScene]
    weight: float = 5.0
    """How likely it is, against the others. The built-in schemes weigh 20 to 40 together."""
    lifelong: bool = False
    """Whether its period is the entity's whole life."""
    shows_in: tuple[Aspect, ...] = ()
    """By default, whatever it is seen to move."""


def built_in(aspects: Sequence[Aspect]) -> list[LineScheme]:
    """Those that can show in these aspects."""
    schemes = [
        LineScheme("another's goods", lambda scene: scene.selling(1), 4, shows_in=(GOODS,)),
        LineScheme("a sideline", lambda scene: scene.selling(scene.between(0.25, 0.7)), 4, shows_in=(GOODS,)),
        LineScheme("unheard-of goods", _unheard_of, 2, shows_in=(GOODS,)),
        LineScheme("a false trade", LineScene.declared, 4, True, (TRADE,)),
    ]
    for topic, way in (aspect for aspect in aspects if aspect not in (GOODS, TRADE)):
        tamper = partial(_off_market, topic) if topic in PRICES else partial(_habit, topic, way == OPERATOR)
        weight = _WEIGHTS.get(topic, 1) / (1 if way == CHANGE else 2)
        schemes.append(LineScheme(f"{topic}: {way}", tamper, weight, way == STANDING, ((topic, way),)))
    return [scheme for scheme in schemes if scheme.shows_in[0] in aspects]


def _unheard_of(scene: LineScene) -> LineScene:
    letters = scene.rng.integers(ord("a"), ord("z") + 1, (round(scene.between(1, 30)), 8))
    return scene.selling(scene.between(0.3, 1), ["".join(map(chr, word)) for word in letters])


def _off_market(topic: str, scene: LineScene) -> LineScene:
    return scene.repriced(scene.between(1.15, 2) ** (-1 if topic == PRICES[0] else 1), scene.between(0.1, 1))


def _habit(topic: str, operator: bool, scene: LineScene) -> LineScene:
    done, chances = (scene.book.shifts.count(name).sum() for name in HABITS[topic])
    usual = 0 if topic in HOURS else min(done / max(chances, 1), 0.25)
    return scene.with_habit(topic, max(usual * scene.between(1, 4), scene.between(0.04, 0.5)), operator)
