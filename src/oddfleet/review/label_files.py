"""Verdicts to and from a label file: entity, label (1 confirmed, 0 cleared), note and time."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.files.table import read_cells
from oddfleet.data.files.writing import unescaped
from oddfleet.data.known.labels import read_labels
from oddfleet.data.layout.ids import match_ids
from oddfleet.data.notes import counted
from oddfleet.data.options import FileOptions
from oddfleet.fleet.run import Run
from oddfleet.review.queue import as_seen
from oddfleet.store import verdicts
from oddfleet.store.daily import standing_labels
from oddfleet.store.verdicts import CLEARED, CONFIRMED, Verdict


def label_frame(folder: Path) -> pl.DataFrame:
    judged = sorted(verdicts.judgements(folder).items())
    rows = [(entity, verdicts.LABELS[verdict.action], verdict.note, verdict.time) for entity, verdict in judged]
    return pl.DataFrame(
        rows, {"entity": pl.String, "label": pl.Int64, "note": pl.String, "time": pl.String}, orient="row"
    )


def import_labels(run: Run, folder: Path, source: Any, options: FileOptions | None = None) -> list[str]:
    """Record a file's labels as verdicts, all or none, and say what was done. The same file twice adds nothing."""
    entities = run.blind["entity"]
    labels, notes = read_labels(source, entities, options), _notes(source, entities, options)
    places = np.flatnonzero(labels.values == labels.values)
    judged, pending, standing, new = verdicts.judgements(folder), verdicts.pending(folder), standing_labels(folder), []
    for place, (entity, end, last_seen) in zip(
        places, run.blind[places].select("entity", "end", "last_seen").rows(), strict=True
    ):
        action, note = CONFIRMED if labels.values[place] else CLEARED, notes.get(int(place), "")
        before = None if entity in pending or standing.get(entity) != labels.values[place] else judged.get(entity)
        if before is None or before.action != action or note not in ("", before.note.strip()):
            new.append(Verdict(entity, action, note, as_seen(end), as_seen(last_seen)))
    if new:
        verdicts.record(folder, new)
    told = [*labels.notes, f"Recorded {counted(len(new), 'verdict')}."]
    if len(new) < len(places):
        told.append(f"{len(places) - len(new):,} stood so already.")
    if turned := sum(v.entity in judged and judged[v.entity].action != v.action for v in new):
        told.append(f"{turned:,} reversed an earlier verdict, which stays in its history.")
    return told


def _notes(source: Any, entities: pl.Series, options: FileOptions | None) -> dict[int, str]:
    """By the entity's place, the `note` of a table that has our own `entity` and `note` columns."""
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
        return {}
    table = read_cells(source, options, allow_empty=True)
    columns = {column.name.strip().casefold(): column for column in table.frame}
    if "entity" not in columns or "note" not in columns:
        return {}
    notes, from_text = columns["note"].cast(pl.String), bool(table.separator)
    places = match_ids(columns["entity"], entities, from_text)[0].tolist()
    notes = (unescaped(notes) if from_text else notes).str.strip_chars()
    return {place: note for place, note in zip(places, notes, strict=True) if note}
