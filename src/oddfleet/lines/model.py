"""The three steps for receipt lines: `fit_lines` on a sample, find the `market`, and `judge` any books."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.layout.details import NONE
from oddfleet.data.layout.settled import Lines
from oddfleet.data.notes import quoted
from oddfleet.data.panel.array import Panel
from oddfleet.errors import InputError
from oddfleet.hashing import id_keys
from oddfleet.lines.books import BATCH_ROWS, Book, Reading, sizes_of
from oddfleet.lines.goods import GOODS, SIZE, TRADE, measure_goods, measures_of
from oddfleet.lines.habits import MEASURES, Aspect, measure_habits, measure_prices, ways_of
from oddfleet.lines.kinds import Kinds
from oddfleet.lines.market import Dates, Market
from oddfleet.lines.rates import HABITS, PRICES, topics_of
from oddfleet.lines.rehearsal import Explanation, moved
from oddfleet.lines.schemes import LineScene, LineScheme, built_in
from oddfleet.lines.windows import Sign

FEWEST_SELLERS, MOST_SELLERS, MOST_ROWS = 200, 600, 4 * BATCH_ROWS
"""The market is as many sellers as fit a batch, within these limits."""
COPIES, COPIES_A_WEIGHT = 24, 24
Signs = dict[Aspect, Sign]


@dataclass(frozen=True)
class Explained:
    """What the explanations make of some books."""

    odds: np.ndarray
    """The log likelihood ratio of any scheme against none; minus infinity where there is nothing to tell."""
    features: np.ndarray
    parts: np.ndarray
    """Each feature's part in the odds."""
    strengths: np.ndarray
    """Books x aspects: the log-odds of the schemes that rest on each."""


@dataclass(frozen=True)
class LineModel:
    reading: Reading
    levels: tuple[str, ...]
    aspects: tuple[tuple[str, str], ...]
    explanations: tuple[Explanation, ...] = ()

    @cached_property
    def measures(self) -> list[tuple[Aspect, str]]:
        """The features, in order."""
        return [
            (aspect, name)
            for aspect in self.aspects
            for name in (measures_of(aspect, self.levels) if aspect in (GOODS, TRADE) else MEASURES)
        ]

    @cached_property
    def aspect_of(self) -> np.ndarray:
        return np.array([self.aspects.index(aspect) for aspect, _ in self.measures])

    def market(self, sample: Panel, seed: int) -> Market:
        return Market.of(self.reading.books(_sellers(sample, seed)), self.dates(sample), self.levels)

    def dates(self, panel: Panel) -> Dates:
        return Dates.of(panel.calendar, self.reading.stride)

    def signs(
        self, book: Book, market: Market, dates: Dates, since: int = 0, only: Sequence[Aspect] = (), unheard: str = ""
    ) -> Signs:
        topics = {topic for topic, _ in only or self.aspects}
        signs: Signs = {}
        if topics & {GOODS[0], TRADE[0]}:
            signs |= measure_goods(book, market, dates, since, unheard)
        if topics & set(PRICES):
            signs |= measure_prices(book, market, dates, since)
        if topics & set(HABITS):
            signs |= measure_habits(book, market, dates, since)
        return signs

    def features(self, signs: Sequence[Signs]) -> np.ndarray:
        features = np.full((len(signs), len(self.measures)), np.nan)
        for at, aspect in enumerate(self.aspects):
            if rows := [row for row, own in enumerate(signs) if aspect in own]:
                features[np.ix_(rows, self.aspect_of == at)] = [signs[row][aspect].values for row in rows]
        return features

    def judge(self, signs: Sequence[Signs]) -> Explained:
        features, rows = self.features(signs), np.arange(len(signs))
        told = np.array(
            [[aspect in own and own[aspect].stop > own[aspect].start for aspect in self.aspects] for own in signs]
        )
        strengths, each = np.full(told.shape, -np.inf), []
        for explanation in self.explanations:
            parts, aspects = explanation.parts(features), self.aspect_of[explanation.columns]
            odds = parts.sum(axis=1) + explanation.offset + explanation.prior
            shares = np.nan_to_num(parts) @ (aspects[:, None] == np.arange(len(self.aspects)))
            shares = np.where(told & np.isin(np.arange(len(self.aspects)), aspects), shares, -np.inf)
            leading = shares.argmax(axis=1)
            odds = np.where((odds == odds) & np.isfinite(shares[rows, leading]), odds, -np.inf)
            strengths[rows, leading] = np.logaddexp(strengths[rows, leading], odds)
            each.append((explanation.columns, np.nan_to_num(parts), odds))
        total, parts = np.logaddexp.reduce(strengths, axis=1), np.zeros(features.shape)
        for columns, own, odds in each:
            parts[:, columns] += own * np.exp(odds - np.maximum(total, -1e9))[:, None]
        return Explained(total, features, parts, strengths)


@dataclass(frozen=True)
class Fitted:
    model: LineModel
    market: Market
    odds: np.ndarray
    """Those of the market's sellers."""
    notes: tuple[str, ...]


def fit_lines(sample: Panel, stride: int, schemes: Sequence[LineScheme], seed: int) -> Fitted:
    assert sample.tallies is not None and sample.tallies.layout.lines is not None
    lines, sample = sample.tallies.layout.lines, _sellers(sample, seed)
    reading = Reading(stride, _trade_column(lines, sample.attributes.columns), _kinds(sample, lines, seed))
    levels = ("names", "words", *["kinds"] * bool(reading.kinds)) if lines.product else ()
    books, dates = reading.books(sample), Dates.of(sample.calendar, stride)
    market = Market.of(books, dates, levels)
    clocked = any(len(np.unique(book.shifts.hour)) > 1 for book in books)
    aspects = [GOODS] * bool(levels) + [TRADE] * bool(levels and market.trades)
    aspects += [(topic, way) for topic in topics_of(lines, clocked) for way in ways_of(topic, bool(lines.operator))]
    model = LineModel(reading, levels, tuple(aspects))
    signs, all_schemes = [model.signs(book, market, dates) for book in books], [*built_in(aspects), *schemes]
    model = replace(
        model, explanations=_rehearse(model, books, model.features(signs), market, dates, all_schemes, seed)
    )
    return Fitted(model, market, model.judge(signs).odds, _notes(model, market, schemes))


def _rehearse(
    model: LineModel,
    books: Sequence[Book],
    real: np.ndarray,
    market: Market,
    dates: Dates,
    schemes: Sequence[LineScheme],
    seed: int,
) -> tuple[Explanation, ...]:
    rng, found = np.random.default_rng(seed), []
    free, weights = np.array([name == SIZE for _, name in model.measures]), sum(scheme.weight for scheme in schemes)
    usable = np.flatnonzero([len(book.shifts) > 0 for book in books])
    for scheme in schemes if len(usable) > 1 else ():
        sources = rng.choice(usable, min(max(COPIES, round(COPIES_A_WEIGHT * scheme.weight)), 10 * COPIES))
        signs = []
        for scene in (_scene(books, usable, at, scheme.lifelong, model.reading, rng) for at in sources):
            if not isinstance(tampered := scheme.tamper(scene), LineScene):
                raise InputError(f"line scheme {scheme.name!r} must return a LineScene, as the scene's methods do")
            # The business whose goods these are need not be among the market's sellers.
            unheard = scene.other.entity if rng.random() < 0.3 else ""
            signs.append(model.signs(tampered.book, market, dates, 0, scheme.shows_in, unheard))
        copies = model.features(signs)
        shown = [model.aspects.index(aspect) for aspect in scheme.shows_in]
        columns = np.flatnonzero(np.isin(model.aspect_of, shown or model.aspect_of[moved(real[sources], copies)]))
        found.append(
            Explanation.learn(scheme.name, float(np.log(scheme.weight / weights)), columns, real, copies, free)
        )
    return tuple(filter(None, found))


def _scene(
    books: Sequence[Book], usable: np.ndarray, at: int, lifelong: bool, reading: Reading, rng: np.random.Generator
) -> LineScene:
    book, drawn = books[at], [books[other] for other in rng.choice(usable[usable != at], 12)]
    other = next((other for other in drawn if other.trade not in (None, book.trade)), drawn[0])
    length = 1 if lifelong else rng.uniform(0.1, 0.65)
    start = 1 - length if lifelong or rng.random() < 0.4 else rng.uniform(0.1, 1 - length)
    first, last = book.shifts.step[(np.array([start, start + length]) * (len(book.shifts) - 1)).round().astype(int)]
    return LineScene(book, other, int(first), int(last) + 1, rng, reading)


def _sellers(sample: Panel, seed: int) -> Panel:
    sample = sample.take(np.argsort(id_keys(sample.entities, seed), kind="stable")[:MOST_SELLERS])
    fitting, at_most = np.searchsorted(np.cumsum(sizes_of(sample)), [BATCH_ROWS, MOST_ROWS], "right")
    return sample.take(slice(max(fitting, min(FEWEST_SELLERS, at_most), 20)))


def _trade_column(lines: Lines, columns: Sequence[str]) -> str | None:
    if not lines.product or (lines.trade == NONE and NONE not in columns):
        return None
    if lines.trade is None:
        return min((name for name in columns if name in words.TRADE), key=lambda n: (n in words.CODE, n), default=None)
    if not columns:
        raise InputError(f"no column {quoted(lines.trade)} for --trade; give a table that has it with --sites")
    return words.find_column(columns, lines.trade, "--trade")


def _kinds(sample: Panel, lines: Lines, seed: int) -> Kinds | None:
    if not lines.embedding or sample.tallies is None:
        return None
    names = sample.tallies.of(sample.entities.tolist()).goods.drop_nulls("product").group_by("product")
    common = names.agg(pl.len()).sort("len", "product", descending=[True, False]).head(100_000).collect()["product"]
    return Kinds.fit(lines.embedding, common, seed) if len(common) else None


def _notes(model: LineModel, market: Market, own: Sequence[LineScheme]) -> tuple[str, ...]:
    learnt: Mapping[str, Explanation] = {explanation.scheme: explanation for explanation in model.explanations}
    if not learnt:
        return ("Too few entities have enough lines to compare their goods and habits: only the totals are judged.",)
    notes = [f"Lines: rehearsed {len(learnt)} schemes on the goods and habits of {len(market.sellers):,} entities."]
    if column := model.reading.trade:
        trades = f"{len(market.trades)} trades in {quoted(column)}"
        notes.append(
            f"Goods are held against {trades}; {np.mean(market.trade_of < 0):.0%} of the entities are in none of them."
            if market.trades
            else f"Fewer than two trades in {quoted(column)} have enough entities, so trades are not judged."
        )
    return (
        *notes,
        *(f"The line scheme {s.name!r} changes nothing that these lines show." for s in own if s.name not in learnt),
    )
