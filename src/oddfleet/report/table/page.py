"""The report of a table's scan."""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from oddfleet.report.page import render_page
from oddfleet.report.table.pictures import spread_of
from oddfleet.table.reasons import texts, worth_telling
from oddfleet.table.run import TableRun

CASES = 100
MOST_CELLS = 200
"""Of a row; those that its reason names are shown besides."""
_IDS = 3


def render_table(run: TableRun, cases: int = CASES) -> str:
    """The whole of report.html, with the first `cases` rows of the ranking."""
    ranking, columns, blame = run.ranking, run.table.columns, run.findings.blame
    rows, flagged = run.table.rows[: len(ranking)], ranking.filter("flagged")
    told = worth_telling(rows, blame)
    spread = cache(lambda place: spread_of(run.table.rows[:, place], columns[place]))
    top = ranking.head(cases)

    def case(entry: dict[str, Any]) -> dict[str, Any]:
        row = entry["row"]
        causes = dict(zip(blame.columns[row, told[row]].tolist(), blame.expected[row, told[row]], strict=True))
        shown = [place for at, place in enumerate(run.table.as_given) if at < MOST_CELLS or place in causes]
        cells = texts(columns, np.array(shown), rows[row, shown])
        return {
            **{name: entry.get(name) for name in ("rank", "row", "score", "flagged", "label", "reason")},
            "ids": ["" if entry[name] is None else str(entry[name]) for name in run.ids[:_IDS]],
            "attributes": [(columns[place].name, text) for place, text in zip(shown, cells, strict=True)],
            "blamed": [columns[place].name for place in causes],
            "pictures": [spread(place).picture(rows[row, place], expected) for place, expected in causes.items()],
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
        "table/table.html",
        title=f"{len(flagged):,} of {len(ranking):,} rows {'is' if len(flagged) == 1 else 'are'} flagged",
        data={
            "scores": {"edges": edges, "counts": counts, "cut": cut},
            "ids": run.ids[:_IDS],
            "columns": len(run.table.as_given),
            "rows": [case(entry) for entry in top.to_dicts()],
        },
        scripts=["table/table.js"],
        styles=["table/table.css"],
        run=run,
        flagged=len(flagged),
        leading=len(leading),
        blamed=[(columns[place].name, count) for place, count in blamed],
        cases=top.select("rank", "row", pl.when("flagged").then(pl.lit("yes")), "reason").rows(),
    )
