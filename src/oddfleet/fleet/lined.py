"""Receipt lines as one more explanation of an entity, beside those of its totals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.measures.blocks import Column
from oddfleet.fleet.periods import marks_of
from oddfleet.fleet.reasons.clauses.lines import LineClause
from oddfleet.fleet.reasons.lines import Teller
from oddfleet.lines.books import Book
from oddfleet.lines.habits import OPERATOR
from oddfleet.lines.market import Market
from oddfleet.lines.model import LineModel, Signs
from oddfleet.lines.rates import HABITS, PRICES

BLOCK = "lines"
IN_LINES = 0.9
"""The share of cases that are taken to show best in their lines, where there are goods to look at; else half."""
ORDINARY_MEAN = -1.0
"""Likelihood ratios average 1 over an ordinary fleet, mostly through its top tenth. With that tenth cut down to the
rest, the log of their mean is about this. Where sales are few and erratic, the totals' come out well above it."""
NOTABLE, LIKELIER = 1.0, 0.0
"""The log likelihood ratios from which a sign is told, and from which it may name the date or the operator of one."""


@dataclass(frozen=True)
class Lined:
    odds: np.ndarray
    """The log likelihood ratio of a scheme in each entity's lines."""
    features: np.ndarray
    parts: np.ndarray
    marks: np.ndarray
    clauses: Mapping[int, list[LineClause]]

    def take(self, rows: slice) -> "Lined":
        clauses = {row - rows.start: self.clauses[row] for row in range(rows.start, rows.stop) if row in self.clauses}
        return Lined(self.odds[rows], self.features[rows], self.parts[rows], self.marks[rows], clauses)


def weights_of(model: LineModel, totals: np.ndarray) -> tuple[float, float]:
    """What to add to the totals' log-odds and to the lines', to mix them. `totals` are those of a sample."""
    share, top = IN_LINES if model.levels else 0.5, np.quantile(totals, 0.9)
    excess = top + np.log(np.exp(np.minimum(totals - top, 0)).mean()) - ORDINARY_MEAN
    return float(np.log1p(-share) - max(excess, 0)), float(np.log(share))


def columns_of(model: LineModel) -> list[Column]:
    """They come last among a run's features."""

    def hypothesis(topic: str, way: str) -> str:
        return (
            "operators" if way == OPERATOR else "prices" if topic in PRICES else "habits" if topic in HABITS else topic
        )

    return [
        Column(f"{topic} ({way}): {name}", hypothesis(topic, way), BLOCK, name) for (topic, way), name in model.measures
    ]


def judge_lines(model: LineModel, market: Market, panel: Panel, since: int) -> Lined:
    """A panel without tallies shows nothing."""
    dates, shape, done = model.dates(panel), (len(panel), len(model.measures)), 0
    odds, features, parts = np.full(len(panel), -np.inf), np.full(shape, np.nan, np.float32), np.zeros(shape)
    marks, clauses = np.zeros((len(panel), len(dates.times)), bool), {}
    for books in model.reading.batches(panel) if panel.tallies else ():
        signs = [model.signs(book, market, dates, since) for book in books]
        weighed, rows = model.judge(signs), slice(done, done := done + len(books))
        odds[rows], features[rows], parts[rows] = weighed.odds, weighed.features, weighed.parts
        for at in np.flatnonzero(weighed.odds > NOTABLE).tolist():
            told = Teller(books[at], market, dates).clauses(_telling(model, signs[at], weighed.strengths[at]))
            if told:
                clauses[rows.start + at], marks[rows.start + at] = told, _marks(told, books[at], marks.shape[1])
            else:  # What cannot be put into words accuses nobody.
                odds[rows.start + at] = NOTABLE
    return Lined(odds, features, parts, marks, clauses)


def _telling(model: LineModel, signs: Signs, strengths: np.ndarray) -> Signs:
    """The strongest sign, others that stand on their own, and those that say more of the same."""
    order = [(model.aspects[at], strengths[at]) for at in np.argsort(-strengths, kind="stable")]
    topics = {aspect[0] for aspect, strength in order if strength >= min(2 * NOTABLE, strengths.max())}
    least = min(LIKELIER, strengths.max())
    return {aspect: signs[aspect] for aspect, strength in order if aspect[0] in topics and strength >= least}


def _marks(told: list[LineClause], book: Book, steps: int) -> np.ndarray:
    return marks_of(told[0].when or [(book.shifts.step[0], book.shifts.step[-1] + 1)], steps)
