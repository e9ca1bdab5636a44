"""The table of parents: what each loses, and how much of that is technical, explained, or neither."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.notes import Note, noted
from oddfleet.fleet.reasons.clauses.links import Mismapped
from oddfleet.fleet.reasons.phrases import amount, listed, percent
from oddfleet.fleet.run import Run
from oddfleet.links.feeders import FEWEST_READINGS
from oddfleet.links.leads import Lead

TECHNICAL, MOST_TECHNICAL = 0.05, 0.12
"""The usual and the highest share of technical losses, where too few parents show their own."""
NEGLIGIBLE = 0.005


def balance_sheet(run: Run, rows: list[dict[str, Any]], leads: list[Lead]) -> pl.DataFrame:
    """What is left of a loss is technical, unless it is far more than other parents have."""
    rest = np.array([1 - (row["metered"] + row["explained"] + row["unexplained"]) / row["total"] for row in rows])
    usual, most = TECHNICAL, MOST_TECHNICAL
    if len(rows) >= 5:
        usual = min(float(np.median(rest)), MOST_TECHNICAL)
        most = usual + max(0.03, 5 * float(np.median(np.abs(rest - np.median(rest)))))
    wrong: dict[str | None, list[str]] = {}
    for lead in leads:
        if isinstance(clause := lead.clause, Mismapped):
            wrong.setdefault(clause.listed, []).append(f"{run.blind['entity'][lead.row]} ({clause.found or 'unknown'})")
    for row, share in zip(rows, rest, strict=True):
        row["unexplained"] += (share - usual) * row["total"] if share > most else 0
        row["unexplained"] *= row["unexplained"] > NEGLIGIBLE * row["total"]
        lost = row["lost"] = row["explained"] + row["unexplained"]
        row |= {"technical": row["total"] - row["metered"] - lost, "share": lost / row["total"]}
        parts = [f"{entity} explains {percent(hidden / lost)}" for hidden, entity in row["suspects"]]
        parts += (
            [f"no meter explains {percent(row['unexplained'] / lost)}"] if row["unexplained"] > 0.005 * lost else []
        )
        loses = f"loses {amount(lost)} {run.model.channels[0]} ({percent(row['share'])}) beyond technical losses"
        row["finding"] = f"{loses}; {listed(parts)} of it" if lost else "balances"
        row["finding"] = "its meters read more than its total" if share < -0.02 and not lost else row["finding"]
        row |= {
            "suspects": ", ".join(entity for _, entity in row["suspects"]),
            "mismapped": ", ".join(sorted(wrong.get(row["parent"], ()))),
        }
    amounts = dict.fromkeys(("total", "metered", "technical", "lost", "share", "explained", "unexplained"), pl.Float64)
    texts = dict.fromkeys(("suspects", "mismapped", "finding"), pl.String)
    table = pl.DataFrame(rows, {"parent": pl.String, "meters": pl.Int64, **amounts, "since": pl.Int64, **texts})
    table = table.with_columns(pl.col(pl.Float64).round(4), since=pl.Series(run.phrases.starts).gather(table["since"]))
    return table.sort("lost", "parent", descending=[True, False])


def balance_notes(table: pl.DataFrame, lacking: pl.Series, parents: int, leads: list[Lead]) -> Iterator[Note]:
    yield noted(
        "balances",
        "Balanced {parents:#parent}: {losing:,} lose more than technical losses, {unexplained:,} of them in ways "
        "that no meter explains. Wrongly mapped: {wrong:#meter}.",
        parents=len(table), losing=(table["lost"] > 0).sum(), unexplained=(table["unexplained"] > 0).sum(),
        wrong=sum(isinstance(lead.clause, Mismapped) for lead in leads),
    )  # fmt: skip
    if len(lacking):
        yield noted(
            "no totals",
            "No totals for {parents:#parent}, such as {example:quoted}.",
            parents=len(lacking),
            example=lacking[0],
        )
    if short := parents - len(table):
        wording = "Not balanced: {parents:#parent} with fewer than {least} totals on the readings' dates."
        yield noted("few totals", wording, parents=short, least=FEWEST_READINGS)
