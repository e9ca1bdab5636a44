"""What a scan of a table found: the ranking, and what the report needs to show it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.notes import counted
from oddfleet.detectors.sampling import content_order
from oddfleet.table.encoding import Encoded
from oddfleet.table.modes import Findings
from oddfleet.table.reasons import reasons


@dataclass(frozen=True)
class TableRun:
    name: str
    ranking: pl.DataFrame
    ids: tuple[str, ...]
    """The ranking's columns that were carried over from the table."""
    table: Encoded
    findings: Findings
    notes: tuple[str, ...]


def rank_rows(
    table: Encoded, findings: Findings, carried: list[pl.Series], labels: np.ndarray | None, top: int | None
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """The ranking, and the names that the `carried` columns have in it. Equal scores are ordered by content."""
    rows = table.rows[: len(findings.scores)]
    order = content_order(rows)
    order = order[np.argsort(-findings.scores[order], kind="stable")]
    ranking = pl.DataFrame(
        {
            "row": np.arange(len(rows)),
            "score": findings.scores,
            "flagged": findings.flagged,
            "reason": reasons(rows, table.columns, findings.blame, findings.rules_met),
        }
    )
    if findings.p_values is not None:
        ranking = ranking.with_columns(p_value=findings.p_values)
    if labels is not None:
        ranking = ranking.with_columns(label=pl.Series(labels, nan_to_null=True).cast(pl.Int8))
    taken = {"rank", "p_value", "label", *ranking.columns}
    ids = [
        column.alias(f"{column.name} (input)" if column.name.lower() in taken else column.name) for column in carried
    ]
    ranking = ranking.with_columns(ids)[order].insert_column(1, pl.Series("rank", np.arange(1, len(rows) + 1)))
    if top is not None:
        open_rows = pl.repeat(True, pl.len()) if labels is None else pl.col("label").ne_missing(0)
        ranking = ranking.with_columns(flagged=open_rows & (open_rows.cum_sum() <= top))
    return ranking, tuple(column.name for column in ids)


def describe(table: Encoded, count: int) -> str:
    kinds = {"number": "numeric", "category": "categorical"}
    found = [kinds.get(column.kind, "of times") for column in table.columns]
    parts = ", ".join(f"{found.count(kind):,} {kind}" for kind in (*kinds.values(), "of times") if kind in found)
    return f"Scored {counted(count, 'row')} on {counted(len(found), 'column')}: {parts}."
