"""Why a row scored as it did: the few causes that weigh most."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from oddfleet.detectors.ordinary.model import Blame, OrdinaryRows
from oddfleet.table.causes import Cause, CellCause, Rare, Unexpected
from oddfleet.table.encoding import Encoded
from oddfleet.table.model import RowEvidence, beyond_bulk
from oddfleet.table.scorers import Scorer

Explainer = Callable[[np.ndarray], list[tuple[Cause, ...]]]
"""From the positions of rows, the strangest first, to the causes of each."""

_TOLD = 2
_WEIGHED = 4
_WORTH_TELLING = 0.3
"""A cause is told if it weighs this much beside the heaviest."""
_REAL_RELIEF = 0.2
"""Of a row's score above the median."""
_RARE = 0.2
"""Of the number of rows in a typical row's category."""
_TESTED_ROWS = 1000
_TESTED_COLUMNS = 32
_TESTED_CELLS = 20_000_000


def explainer(table: Encoded, evidence: RowEvidence, ranker: tuple[Scorer, np.ndarray] | None = None) -> Explainer:
    """`table` starts with the rows of the `evidence`. A `ranker` is another scorer, and its scores."""
    model = evidence.model
    cause_in = _cell_causes(table, model.related)

    def explain(rows: np.ndarray) -> list[tuple[Cause, ...]]:
        blame = model.ordinary.blame(evidence.rows[rows], _WEIGHED)
        weighed: list[list[tuple[float, CellCause | None]]] = [[] for _ in rows]
        for found in evidence.departures:
            weights = beyond_bulk(found.surprises[rows])
            for at in np.flatnonzero(weights):
                weighed[at].append((weights[at], found.cause(int(rows[at]))))
        seen = np.take_along_axis(evidence.rows[rows], blame.columns, axis=1)
        if ranker:
            for at in _blame_by_replacing(table.rows, rows, *ranker, model.ordinary, blame):
                # Only a relation that is about the value which matters to the ranker is kept.
                first = (cause for _, cause in weighed[at] if cause and cause.place == blame.columns[at, 0])
                weighed[at] = [(blame.weights[at, 0], cause) for cause in first]
                seen[at] = table.rows[rows[at], blame.columns[at]]
        cells = (part.tolist() for part in (blame.weights, blame.columns, seen, blame.expected))
        for own, weights, *terms in zip(weighed, *cells, strict=True):
            own += [(weight, cause_in(*cell)) for weight, *cell in zip(weights, *terms, strict=True) if weight > 0]
        return [tuple(_heaviest(own, table))[:_TOLD] for own in weighed]

    return explain


def _heaviest(weighed: list[tuple[float, CellCause | None]], table: Encoded) -> Iterator[CellCause]:
    weighed.sort(key=lambda pair: -pair[0])
    unexpected = [cause for _, cause in weighed if isinstance(cause, Unexpected)]
    if len(unexpected) > 2:  # One wrong category is a simpler story than several amounts that are all wrong for it.
        givens = [cause.given for cause in unexpected]
        weighed[:0] = [
            (weighed[0][0], cause) for cause in unexpected if givens.count(table.columns[cause.place].name) > 1
        ]
    told = set()
    for weight, cause in weighed:
        if cause and cause.place not in told and weight >= _WORTH_TELLING * weighed[0][0]:
            told.add(cause.place)
            yield cause


def _cell_causes(table: Encoded, related: frozenset[str]) -> Callable[[int, float, float], CellCause | None]:
    """Nothing predicts the weekday, or who the clerk was. Such a category is blamed only if few rows have it."""

    @cache
    def counts(place: int) -> tuple[np.ndarray, float]:
        sizes = np.bincount(table.groupings[table.columns[place].name] + 1)
        return sizes, _RARE * float((sizes**2.0).sum() / sizes.sum())

    def cause_in(place: int, seen: float, expected: float) -> CellCause | None:
        column, differs = table.columns[place], abs(seen - expected) > 0
        if column.kind == "category" and not (differs and column.name in related):
            sizes, few = counts(place)
            size = int(sizes[int(seen) + 1 if seen == seen else 0])
            return Rare(place, size - 1) if size < few else None
        return Unexpected(place, expected) if differs else None

    return cause_in


def _blame_by_replacing(
    table: np.ndarray, chosen: np.ndarray, scorer: Scorer, ranked: np.ndarray, model: OrdinaryRows, blame: Blame
) -> np.ndarray:
    """In `blame`, put the columns whose expected value would lower the scorer's score the most; return for which rows.

    Only the first rows are tried. Where no single value brings real relief (correcting one may break a relation),
    the default's blame stays.
    """
    count = min(_TESTED_COLUMNS, table.shape[1])
    rows = table[chosen[: int(np.clip(_TESTED_CELLS // (count * table.shape[1]), 50, _TESTED_ROWS))]]
    suspects, each, scores = model.blame(rows, count), np.arange(len(rows)), scorer(rows)
    trials = np.repeat(rows[None], count, axis=0)
    for trial, columns, expected in zip(trials, suspects.columns.T, suspects.expected.T, strict=True):
        trial[each, columns] = np.where(np.isnan(trial[each, columns]), np.nan, expected)
    relief = (scores - scorer(trials.reshape(-1, rows.shape[1])).reshape(count, -1)).T.clip(0).round(9)
    height = np.maximum(ranked[chosen[: len(rows)]] - np.median(ranked), 0)
    relieved = np.flatnonzero(relief.max(axis=1) > _REAL_RELIEF * height)
    best = np.argsort(-relief, axis=1, kind="stable")[:, : blame.columns.shape[1]]
    for ours, theirs in (
        (blame.columns, suspects.columns),
        (blame.weights, relief),
        (blame.expected, suspects.expected),
    ):
        ours[relieved] = np.take_along_axis(theirs, best, axis=1)[relieved]
    return relieved
