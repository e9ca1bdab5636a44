"""A folder's last results, options and ledger of flags. Their schemas are spelled out here, and need no model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from oddfleet import __version__
from oddfleet.data.notes import retold
from oddfleet.data.panel.calendar import Calendar
from oddfleet.fleet.run import Run
from oddfleet.store.disk import Folder
from oddfleet.store.folder import Change, read_state
from oddfleet.store.state import State, checking

NEW, STILL, RECOVERED, CLEARED, SILENT, GONE = CHANGES = (
    "newly flagged", "still flagged", "recovered", "cleared", "silent", "gone",
)  # fmt: skip
BY_SCAN = "scan"

_TIME = None
"""Stands for the type of the ranking's times: a date, a time or a step's number."""
LEDGER = {
    "entity": pl.String,
    "flagged": pl.Boolean,
    "first_flagged": _TIME,
    "raised_by": pl.String,  # The rule that raised the latest flag.
    "returned": pl.Boolean,  # Whether that came after a clearance.
    "below": _TIME,  # When its score was last under the cut.
    "clearance": pl.Int64,  # The verdict's id.
    "settled": _TIME,  # When a period was dealt with, by a clearance or by ending; then that period.
    "settled_start": _TIME,
    "settled_end": _TIME,
    "lasting": pl.Boolean,  # Whether it was still going on.
}


@dataclass(frozen=True)
class Findings:
    settings: Mapping[str, Any]
    """The scan's options as JSON values. Ask with `get`: an option may be younger than the folder."""
    notes: tuple[Any, ...]
    calendar: Calendar
    """The stretch of the history that was ranked."""
    ranking: pl.DataFrame
    ledger: pl.DataFrame
    """A row for each entity that has been flagged or cleared, or is above the cut."""
    changes: pl.DataFrame | None = None
    """What the last update changed."""
    horizon: int | None = None
    """The readings that updates rank on; None until the first."""

    @classmethod
    def of_scan(cls, run: Run, returned: Any = ()) -> "Findings":
        ledger = first_ledger(run.ranking, run.calendar).with_columns(returned=pl.col("entity").is_in(list(returned)))
        return cls(run.settings, run.notes, run.calendar, run.ranking, ledger)

    @cached_property
    def flags(self) -> dict[str, Any]:
        """The day on which each flag that is up was raised."""
        return dict(self.ledger.filter("flagged").select("entity", "first_flagged").rows())


def first_ledger(ranking: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """A scan's flags date from its last day."""
    times = ranking["last_seen"].dtype
    rows = ranking.filter("flagged").select("entity", "flagged")
    return as_ledger(rows.with_columns(first_flagged=last_day(calendar, times), raised_by=pl.lit(BY_SCAN)), times)


def last_day(calendar: Calendar, times: pl.DataType) -> pl.Expr:
    return pl.lit(calendar.times[-1].item()).cast(times)


def as_ledger(rows: pl.DataFrame, times: pl.DataType) -> pl.DataFrame:
    """With the ledger's columns and no others. One that is missing is empty."""
    columns = (
        (pl.col(name) if name in rows else pl.lit(None)).cast(kind or times).alias(name)
        for name, kind in LEDGER.items()
    )
    return rows.select(columns).with_columns(pl.col(pl.Boolean).fill_null(False))


def add_findings(findings: Findings, change: Change) -> None:
    stored = {
        "written_by": __version__,
        "settings": dict(findings.settings),
        "notes": [[getattr(note, "kind", None), str(note)] for note in findings.notes],
        "step_seconds": findings.calendar.seconds,
        "horizon": findings.horizon,
    }
    change.add_document("findings", stored, {"times": findings.calendar.times})
    for part, frame in {"ranking": findings.ranking, "ledger": findings.ledger, "changes": findings.changes}.items():
        if frame is not None:
            change.add_frame(part, frame)


def findings_in(folder: Folder) -> Findings:
    return read_state(folder, findings_of)


def findings_of(state: State) -> Findings:
    settings, notes, calendar, horizon = heading_of(state)
    ranking = state.frame("ranking") if state.has("findings") else _format_1_ranking(state, settings["top"])
    if (ledger := state.frame_if_any("ledger")) is None:
        ledger = first_ledger(ranking, calendar)
    elif "returned" not in ledger:
        ledger = ledger.with_columns(returned=pl.col("flagged") & pl.col("clearance").is_not_null())
    ledger = as_ledger(ledger, ranking["last_seen"].dtype)
    return Findings(settings, notes, calendar, ranking, ledger, state.frame_if_any("changes"), horizon)


def heading_of(state: State) -> tuple[dict[str, Any], tuple[Any, ...], Calendar, int | None]:
    """The settings, notes, calendar and horizon, without the frames."""
    if not state.has("findings"):
        return _format_1_heading(state)
    stored, tables = state.document("findings")
    with checking(state.part("findings.json")):
        notes = tuple(retold(kind, sentence) if kind else sentence for kind, sentence in stored["notes"])
        return stored["settings"], notes, Calendar(tables["times"], stored["step_seconds"]), stored["horizon"]


def _format_1_heading(state: State) -> tuple[dict[str, Any], tuple[Any, ...], Calendar, int | None]:
    latest, tables = state.document("latest")
    with checking(state.part("latest.json")):
        calendar = Calendar(tables[latest["calendar"]["times"]["array"]], latest["calendar"]["seconds"])
        horizon = state.document("daily")[0]["horizon"] if state.has("daily") else None
        return latest["settings"], tuple(state.document("run")[0]["notes"]), calendar, horizon


def _format_1_ranking(state: State, top: int | None) -> pl.DataFrame:
    """Format 1 kept the scores before verdicts, and what verdicts and the ledger had made of them."""
    (run, tables), latest, entity = state.document("run"), state.document("latest")[0], pl.col("entity")
    with checking(state.part("run.json")):
        known = {name: "confirmed" if label else "cleared" for name, label in run["labels"].items()}
        rows = state.frame("scores").with_columns(
            score=pl.Series(np.asarray(tables[run["scores"]["array"]])).fill_nan(None),
            reason=entity.replace_strict(run["reasons"], default=pl.col("reason"), return_dtype=pl.String),
            known=entity.replace_strict(known, default=None, return_dtype=pl.String),
        )
        rows = rows.sort("score", "entity", descending=[True, False], nulls_last=True)
        rank = pl.int_range(1, pl.len() + 1)
        flagged = (rank <= top) & pl.col("start").is_not_null() if top else pl.col("score") >= float(latest["cut"])
        flagged = entity.is_in(run["flags"]) if "flags" in run else flagged.fill_null(False)
        flagged &= pl.col("known").ne_missing("cleared")
        rest = pl.exclude("entity", "score", *([] if known else ["known"]))
        return rows.select("entity", rank.alias("rank"), "score", flagged.alias("flagged"), rest)
