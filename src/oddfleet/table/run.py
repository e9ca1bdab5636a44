"""What a scan of a table found: the ranking, and what the report needs to show it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.notes import counted
from oddfleet.detectors.sampling import content_order
from oddfleet.table.encoding import Encoded
from oddfleet.table.modes import RowScores
from oddfleet.table.source import SourceTable
from oddfleet.table.wording import NOTHING, BlamedCell, RowReason, Wording

_EXPLAINED = 0.1
"""The share of the rows that get causes without a flag. To blame a cell of an ordinary row would mislead."""
_MOST_EXPLAINED = 5000
_OWN_COLUMNS = {"row", "rank", "score", "flagged", "reason", "p_value", "label"}


@dataclass(frozen=True)
class TableRun:
    source: SourceTable
    ranking: pl.DataFrame
    ids: tuple[str, ...]
    """The ranking's columns that were carried over from the table."""
    table: Encoded
    reasons: dict[int, RowReason]
    """By row, for the strangest rows."""
    notes: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.source.name

    def cells(self, rows: Sequence[int], names: Sequence[str] | None = None) -> pl.DataFrame:
        """Those rows of the user's columns, or of the named ones, as text and as they stand."""
        return pl.DataFrame([self.source.quoted(name, np.array(rows)) for name in names or self.source.frame.columns])

    def blamed(self, row: int) -> list[BlamedCell]:
        return self.reasons[row].cells if row in self.reasons else []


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
    leads = np.arange(count) < min(_EXPLAINED * count, _MOST_EXPLAINED)
    if scored.p_values is not None:  # Against known-normal rows, all may be strange, or none.
        leads = (scored.p_values[order] < _EXPLAINED) & (np.arange(count) < _MOST_EXPLAINED)
    explained = order[leads | flagged[order]]
    causes = dict(zip(explained.tolist(), scored.explain(explained), strict=True)) if len(explained) else {}
    reasons = Wording(source, table.rows, table.columns).reasons(causes, flagged)
    sentences, which = pl.Series([NOTHING, *(reason.sentence for reason in reasons.values())]), np.zeros(count, int)
    which[explained] = np.arange(1, len(sentences))
    ranking = pl.DataFrame(
        {"row": np.arange(count), "score": scored.scores, "flagged": flagged, "reason": sentences[which]}
    )
    if scored.p_values is not None:
        ranking = ranking.with_columns(p_value=scored.p_values)
    if labels is not None:
        ranking = ranking.with_columns(label=pl.Series(labels, nan_to_null=True).cast(pl.Int8))
    ids = [source.frame[name].alias(f"{name} (input)" if name.lower() in _OWN_COLUMNS else name) for name in carried]
    taken = {column.name.lower() for column in ids}
    origins = [own.alias(f"{own.name} (origin)" if own.name in taken else own.name) for own in source.origins]
    ranking = ranking.with_columns(*ids, *origins)[order].insert_column(1, pl.Series("rank", np.arange(1, count + 1)))
    return TableRun(source, ranking, tuple(column.name for column in ids), table, reasons, notes)


def describe(table: Encoded, count: int) -> str:
    kinds = {"number": "numeric", "category": "categorical"}
    found = [kinds.get(column.kind, "of times") for column in table.columns]
    parts = ", ".join(f"{found.count(kind):,} {kind}" for kind in (*kinds.values(), "of times") if kind in found)
    return f"Scored {counted(count, 'row')} on {counted(len(found), 'column')}: {parts}."
