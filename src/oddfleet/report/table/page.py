"""The report of a table's scan."""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from oddfleet.report.page import render_page
from oddfleet.report.table.pictures import spread_of
from oddfleet.table.run import TableRun

CASES = 100
MOST_CELLS = 200
"""Of a row; those that its reason names are shown besides."""
_IDS = 3


def render_table(run: TableRun, cases: int = CASES) -> str:
    """The whole of report.html, with the first `cases` rows of the ranking."""
    ranking, columns = run.ranking, run.table.columns
    flagged, names = ranking.filter("flagged"), run.source.frame.columns
    spread = cache(lambda place: spread_of(run.table.rows[:, place], columns[place]))
    top = ranking.head(cases)
    cells = run.cells(top["row"].to_list(), names[:MOST_CELLS])

    def case(entry: dict[str, Any], values: dict[str, str]) -> dict[str, Any]:
        blamed = run.blamed(entry["row"])
        return {
            **{name: entry.get(name) for name in ("rank", "row", "score", "flagged", "label", "reason")},
            "where": run.source.where(entry["row"]),
            "ids": ["" if entry[name] is None else str(entry[name]) for name in run.ids[:_IDS]],
            "attributes": [
                *values.items(),
                *((cell.column, cell.seen_text) for cell in blamed if cell.column not in values),
            ],
            "blamed": [cell.column for cell in blamed],
            "pictures": [spread(cell.place).picture(cell.seen, cell.expected) for cell in blamed],
        }

    leading = (flagged if len(flagged) > 1 else top)["row"].to_list()
    blamed = Counter(cell.place for row in leading for cell in run.blamed(row)).most_common(8)
    scores = ranking["score"].to_numpy()
    counts, edges = np.histogram(
        scores, 60, (scores.min(), max(scores.max(), scores.min() + 1e-3 * (1 + abs(scores.min()))))
    )
    cut, lowest = None, flagged["score"].to_numpy().min(initial=np.inf)
    if len(flagged):  # Halfway down to the next score, so that the bar of a lone flagged row is inside the shading.
        cut = (lowest + scores[scores < lowest].max(initial=scores.min())) / 2
    return render_page(
        "table/table.html",
        title=f"{len(flagged):,} of {len(ranking):,} rows {'is' if len(flagged) == 1 else 'are'} flagged",
        data={
            "scores": {"edges": edges, "counts": counts, "cut": cut},
            "ids": run.ids[:_IDS],
            "columns": len(names),
            "rows": [case(entry, row) for entry, row in zip(top.to_dicts(), cells.to_dicts(), strict=True)],
        },
        scripts=["table/table.js"],
        styles=["table/table.css"],
        run=run,
        flagged=len(flagged),
        leading=len(leading),
        blamed=[(columns[place].name, count) for place, count in blamed],
        cases=top.select("rank", "row", pl.when("flagged").then(pl.lit("yes")), "reason").rows(),
    )
