"""Verdicts as a label file: entity, label (1 confirmed, 0 cleared), note, time, and who found what."""

import polars as pl

from oddfleet.store.verdicts import ASSIGNED, LABELS
from oddfleet.verdicts import stamps
from oddfleet.verdicts.ranker import Scan
from oddfleet.verdicts.seen import is_before, respelled
from oddfleet.verdicts.standing import latest_judgements

_SCHEMA = pl.Schema(
    {"entity": pl.String(), "label": pl.Int64()}
    | dict.fromkeys(("note", "time", "reviewer", "inspector"), pl.String())
    | {"predicted": pl.Float64(), "recovered": pl.Float64(), stamps.COLUMN: pl.String()}
)


def label_frame(scan: Scan) -> pl.DataFrame:
    """The verdicts that stand, and those that the run has left behind, each with its latest note and amount."""
    held, kept = scan.standing(), scan.history()
    own = {verdict.id for verdict in held.history}
    present = {verdict.id for verdict in respelled(kept, scan.run.blind["entity"])}
    absent = [verdict for verdict in kept if verdict.id not in present or is_before(scan.run, verdict)]
    absent = [verdict for verdict in absent if verdict.id not in own]
    # What was found counts for more than what an inspector was told.
    history = sorted((v for v in (*absent, *held.history) if not v.undone), key=lambda v: v.action != ASSIGNED)
    notes = {verdict.entity: verdict.note for verdict in history if verdict.note}
    paid = {verdict.entity: verdict.recovered for verdict in history if verdict.recovered is not None}
    rows = [
        (
            id, LABELS[v.action], notes.get(id, ""), v.time, v.reviewer, v.inspector, v.predicted, paid.get(id),
            stamps.stamp_of(v),
        )
        for id, v in sorted({**latest_judgements(absent), **held.judged}.items())
    ]  # fmt: skip
    return pl.DataFrame(rows, _SCHEMA, orient="row")
