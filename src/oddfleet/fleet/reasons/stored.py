"""Scored entities' rows -> their typed reasons."""

import polars as pl

from oddfleet.fleet.reasons.clauses import PARTS, Reason
from oddfleet.fleet.reasons.clauses.context import Stored
from oddfleet.fleet.reasons.phrases import Phrases


def reasons_in(rows: pl.DataFrame, phrases: Phrases) -> list[Reason]:
    """A row that has only the ranking's columns gives its words as they are, and one period from start to end."""
    parts = rows[PARTS] if PARTS in rows.columns else [None] * len(rows)
    return [Reason.from_json(text) if text else _from_columns(rows[at], phrases) for at, text in enumerate(parts)]


def _from_columns(row: pl.DataFrame, phrases: Phrases) -> Reason:
    told = [Stored("", row["reason"].item() or "")]
    if row["start"].item() is None:
        return Reason(told)
    start, end = (row[edge].to_numpy()[0] for edge in ("start", "end"))
    return Reason(told, [(int(phrases.starts.searchsorted(start)), int(phrases.starts.searchsorted(end, "right")))])
