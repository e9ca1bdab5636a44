"""The report of a table's scan."""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from oddfleet.detectors.columns import Column
from oddfleet.report.page import render_page
from oddfleet.table.reasons import texts, worth_telling
from oddfleet.table.run import TableRun

CASES = 100
_VALUES_SHOWN = 40
_BARS = 30
_BAR_HEIGHT = 26


def render_table(run: TableRun, cases: int = CASES) -> str:
    """The whole of report.html, with the first `cases` rows of the ranking."""
    ranking, columns, blame = run.ranking, run.table.columns, run.findings.blame
    rows, flagged = run.table.rows[: len(ranking)], ranking.filter("flagged")
    told = worth_telling(rows, blame)
    spread = cache(lambda place: _Spread(run.table.rows[:, place], columns[place]))
    shown = run.table.as_given[:_VALUES_SHOWN]
    top = ranking.head(cases)
    cells = texts(columns, np.tile(shown, len(top)), rows[top["row"].to_numpy()][:, shown].ravel()).to_list()

    def case(at: int, entry: dict[str, Any]) -> dict[str, Any]:
        row = entry["row"]
        causes = zip(blame.columns[row, told[row]], blame.expected[row, told[row]], strict=True)
        values = zip(shown, cells[at * len(shown) : (at + 1) * len(shown)], strict=True)
        return {
            "entry": entry,
            "causes": [spread(place).picture(rows[row, place], expected) for place, expected in causes],
            "cells": [(columns[place].name, text) for place, text in values],
        }

    leading = (flagged if len(flagged) > 1 else top)["row"].to_numpy()
    blamed = Counter(blame.columns[leading][told[leading]].tolist()).most_common(8)
    scores = run.findings.scores
    counts, edges = np.histogram(
        scores, 60, (scores.min(), max(scores.max(), scores.min() + 1e-3 * (1 + abs(scores.min()))))
    )
    cut, lowest = None, scores[flagged["row"]].min(initial=np.inf)
    if len(flagged):  # Halfway down to the next score, so that the bar of a lone flagged row is inside the shading.
        cut = (lowest + scores[scores < lowest].max(initial=scores.min())) / 2
    return render_page(
        "table.html",
        title=f"{len(flagged):,} of {len(ranking):,} rows {'is' if len(flagged) == 1 else 'are'} flagged",
        data={"edges": edges, "counts": counts, "cut": cut},
        scripts=["table.js"],
        styles=["table.css"],
        run=run,
        flagged=len(flagged),
        leading=len(leading),
        blamed=[(columns[place].name, count) for place, count in blamed],
        cases=[case(at, entry) for at, entry in enumerate(top.to_dicts())],
        hidden_columns=len(columns) - len(shown),
    )


class _Spread:
    """A column's values as a small bar chart: a histogram, or its categories from the commonest down."""

    def __init__(self, values: np.ndarray, column: Column) -> None:
        present, self.column = values[~np.isnan(values)], column
        self.low, self.high = (float(present.min()), float(present.max())) if len(present) else (0.0, 0.0)
        self.logged = column.kind == "number" and self.low > 0 and self.high > 20 * np.median(present)
        self.bars = min(len(column.categories), _BARS) or _BARS
        counts = np.bincount(self._bar(present), minlength=self.bars)
        # By the square root, so that a few rows show beside thousands.
        self.heights = np.ceil(_BAR_HEIGHT * np.sqrt(counts / max(counts.max(), 1))).astype(int).tolist()
        self.ends = ("common", "rare") if column.categories else tuple(column.texts(np.array([self.low, self.high]), 3))

    def picture(self, seen: float, expected: float) -> dict[str, Any]:
        marks = {"seen": seen, "expected": expected}
        return {
            "name": self.column.name,
            "logged": self.logged,
            "heights": self.heights,
            "ends": self.ends,
            "marks": {
                mark: (self._bar(np.array(value)) + 0.5) / self.bars for mark, value in marks.items() if value == value
            },
        }

    def _bar(self, values: np.ndarray) -> np.ndarray:
        scale = np.log if self.logged else np.asarray
        low, high, along = scale(self.low), scale(self.high), scale(values.clip(self.low, self.high))
        places = values if self.column.categories else (along - low) / (high - low or 1) * self.bars
        return places.clip(0, self.bars - 1).astype(int)
