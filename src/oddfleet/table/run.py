"""What a scan of a table found: the ranking, and what the report needs to show it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.notes import counted
from oddfleet.detectors.sampling import content_order
from oddfleet.table.causes import Cause, MeetsRule
from oddfleet.table.encoding import Encoded
from oddfleet.table.modes import RowScores
from oddfleet.table.source import SourceTable
from oddfleet.table.wording import NOTHING, BlamedCell, Wording

_EXPLAINED = 0.1
"""The share of the rows that get causes without a flag. To blame a cell of an ordinary row would mislead."""
_OWN_COLUMNS = {"row", "rank", "score", "flagged", "reason", "p_value", "label"}


@dataclass(frozen=True)
class TableRun:
    source: SourceTable
    ranking: pl.DataFrame
    ids: tuple[str, ...]
    """The ranking's columns that were carried over from the table."""
    table: Encoded
    causes: dict[int, tuple[Cause, ...]]
    """By row, for those that have any."""
    notes: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.source.name

    def cells(self, rows: Sequence[int], names: Sequence[str] | None = None) -> pl.DataFrame:
        """Those rows of the user's columns, or of the named ones, as text and as they stand."""
        return pl.DataFrame([self.source.quoted(name, np.array(rows)) for name in names or self.source.frame.columns])

    def blamed(self, row: int) -> list[BlamedCell]:
        told = [(row, cause) for cause in self.causes.get(row, ()) if not isinstance(cause, MeetsRule)]
        return Wording(self.source, self.table.rows, self.table.columns).cells(told)


def rank_rows(
    source: SourceTable,
    table: Encoded,
    scored: RowScores,
    carried: Sequence[str],
    labels: np.ndarray | None,
    top: int | None,
    notes: tuple[str, ...],
) -> TableRun:
    """Equal scores are ordered by content."""
    count, flagged = len(scored.scores), scored.flagged
    order = content_order(table.rows[:count])
    order = order[np.argsort(-scored.scores[order], kind="stable")]
    if top is not None:
        flagged = np.isin(np.arange(count), (order if labels is None else order[labels[order] != 0])[:top])
    leads = np.arange(count) < _EXPLAINED * count if scored.p_values is None else scored.p_values[order] < _EXPLAINED
    explained = order[leads | flagged[order]]
    causes = dict(zip(explained.tolist(), scored.explain(explained), strict=True)) if len(explained) else {}
    sentences = Wording(source, table.rows, table.columns).reasons(causes, flagged)
    reasons = pl.repeat(NOTHING, count, eager=True).scatter(explained, sentences) if sentences else NOTHING
    ranking = pl.DataFrame({"row": np.arange(count), "score": scored.scores, "flagged": flagged, "reason": reasons})
    if scored.p_values is not None:
        ranking = ranking.with_columns(p_value=scored.p_values)
    if labels is not None:
        ranking = ranking.with_columns(label=pl.Series(labels, nan_to_null=True).cast(pl.Int8))
    ids = [source.frame[name].alias(f"{name} (input)" if name.lower() in _OWN_COLUMNS else name) for name in carried]
    taken = {column.name.lower() for column in ids}
    origins = [own.alias(f"{own.name} (origin)" if own.name in taken else own.name) for own in source.origins]
    ranking = ranking.with_columns(*ids, *origins)[order].insert_column(1, pl.Series("rank", np.arange(1, count + 1)))
    return TableRun(source, ranking, tuple(column.name for column in ids), table, causes, notes)


def describe(table: Encoded, count: int) -> str:
    kinds = {"number": "numeric", "category": "categorical"}
    found = [kinds.get(column.kind, "of times") for column in table.columns]
    parts = ", ".join(f"{found.count(kind):,} {kind}" for kind in (*kinds.values(), "of times") if kind in found)
    return f"Scored {counted(count, 'row')} on {counted(len(found), 'column')}: {parts}."
