"""A case's receipt lines as plain data: goods gained and lost, hours, and operators."""

from dataclasses import replace
from typing import Any

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.run import Run
from oddfleet.lines.books import Book, Shifts
from oddfleet.lines.ranges import Range
from oddfleet.lines.rates import HABITS

MOST_GOODS, MOST_OPERATORS, LONGEST_NAME = 6, 8, 60
_OF_OPERATORS = ("voids", "refunds", "discounts", "gaps")


def lines_of(run: Run, panel: Panel, inside: np.ndarray) -> dict[str, dict[str, Any]]:
    """By entity. `inside` is entities x steps: the periods. An entity without one is shown over its whole history."""
    if run.model.lines is None or panel.tallies is None:
        return {}
    books = (book for batch in replace(run.model.lines.reading, kinds=None).batches(panel) for book in batch)
    habits = [habit for habit in _OF_OPERATORS if any(topic == habit for topic, _ in run.model.lines.aspects)]
    return {
        book.entity: _of_book(book, steps if steps[book.shifts.step].any() else np.ones_like(steps), habits)
        for book, steps in zip(books, inside, strict=True)
        if len(book.shifts)
    }


def _of_book(book: Book, steps: np.ndarray, habits: list[str]) -> dict[str, Any]:
    shifts, sold = book.shifts, Range.of(book, steps[book.goods.step])
    during = steps[shifts.step]
    whole, largest = bool(during.all()), np.argsort(-sold.inside, kind="stable")
    goods = {"main": largest[sold.named[largest] & (sold.inside[largest] > 0)]}
    if not whole and len(sold.gained) + len(sold.lost):
        goods = {"gained": sold.gained, "lost": sold.lost}
    hours = np.array([np.bincount(shifts.hour, shifts.count("lines") * side, 24) for side in (during, ~during)])
    return {
        "whole": whole,
        "goods": {kind: _goods(sold, rows[:MOST_GOODS]) for kind, rows in goods.items() if len(rows)},
        "hours": (hours / np.maximum(hours.sum(axis=1, keepdims=True), 1)).round(3) if np.ptp(shifts.hour) else None,
        "habits": habits,
        "till": [_rates(shifts, side, habits) for side in (during, ~during)[: 2 - whole]],
        "operators": _operators(book, during, habits),
    }


def _goods(sold: Range, rows: np.ndarray) -> list[tuple[str, float, float]]:
    shown = zip(sold.names(rows), sold.inside[rows].round(4), sold.outside[rows].round(4), strict=True)
    return [(name[:LONGEST_NAME], inside, outside) for name, inside, outside in shown]


def _operators(book: Book, during: np.ndarray, habits: list[str]) -> list[list[Any]]:
    """The busiest in the period, and whoever leads in a habit."""
    who = book.shifts.operator
    found = [
        [book.operators[int(one)][:LONGEST_NAME], *_rates(book.shifts, during & (who == one), habits)]
        for one in np.unique(who[during & (who >= 0)])
    ]
    most = [max(found, key=lambda row: row[1] * row[2 + at]) for at in range(len(habits) if found else 0)]
    return sorted(found, key=lambda row: (row not in most, -row[1]))[:MOST_OPERATORS]


def _rates(shifts: Shifts, rows: np.ndarray, habits: list[str]) -> list[float]:
    """The number of lines, then each habit's rate."""
    counts = [[float(shifts.count(name)[rows].sum(dtype=float)) for name in HABITS[habit]] for habit in habits]
    return [int(shifts.count("lines")[rows].sum(dtype=float)), *(round(done / max(of, 1), 4) for done, of in counts)]
