"""A folder's verdicts, with what older formats kept elsewhere or not at all."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from oddfleet.errors import InputError
from oddfleet.store import verdicts as store
from oddfleet.store.disk import Folder
from oddfleet.store.findings import findings_of
from oddfleet.store.history import History
from oddfleet.store.state import State, checking
from oddfleet.store.verdicts import CLEARED, CONFIRMED, LABELS, Verdict
from oddfleet.verdicts.seen import anchored, respelled


@dataclass(frozen=True)
class KeptVerdicts:
    verdicts: Sequence[Verdict] = ()
    stored: Sequence[Verdict] = ()
    """The same as the verdicts' file has them. Reading changes nothing; `save` brings the file up to date."""

    @classmethod
    def of(cls, state: State | None, folder: Folder | None) -> "KeptVerdicts":
        verdicts = stored = [] if folder is None else store.history(folder)
        if state:
            with suppress(InputError):  # A damaged history cannot vouch for them, which must not stop a new scan.
                verdicts = [*stored, *_format_1_labels(state, stored)]
                if any(verdict.channel is None for verdict in verdicts):
                    history = History.load(state)
                    verdicts = anchored(verdicts, partial(history.panel, calendar=history.contents.calendar))
        return cls(verdicts, stored)

    def entities(self, fleet: Any) -> set[str]:
        """Those of the fleet's ids that have a verdict."""
        return {verdict.entity for verdict in respelled(self.verdicts, fleet)}

    def save(self, folder: Folder) -> None:
        if tied := [now for now, then in zip(self.verdicts, self.stored, strict=False) if now != then]:
            store.add_evidence(folder, tied)
        store.record(folder, self.verdicts[len(self.stored) :])


def _format_1_labels(state: State, stored: Sequence[Verdict]) -> list[Verdict]:
    """Format 1 kept a scan's labels apart. They overruled verdicts up to the id `after`, and no later ones."""
    if not state.has("labels"):
        return []
    with checking(state.part("labels.json")):
        given = state.document("labels")[0]
        later = {
            v.entity for v in stored if v.id > given["after"] and v.action in LABELS and (not v.undone or v.source)
        }
        labels = {entity: label for entity, label in given["labels"].items() if entity not in later}
    if not labels:
        return []
    findings, verdicts = findings_of(state), []
    rows = findings.ranking.filter(findings.ranking["entity"].is_in(list(labels))).join(
        findings.ledger, "entity", "left"
    )
    for id, row in enumerate(rows.sort("entity").iter_rows(named=True), max((v.id for v in stored), default=0) + 1):
        until = row["settled"] or findings.calendar.times[-1].item()
        period = (row["settled_start"], row["settled_end"]) if row["settled"] else (row["start"], row["end"])
        seen = zip(("period_start", "period_end", "last_seen", "until"), (*period, until, until), strict=True)
        verdict = Verdict(row["entity"], CONFIRMED if labels[row["entity"]] else CLEARED, source="--labels", id=id)
        verdicts.append(replace(verdict, **{name: str(time) for name, time in seen if time is not None}))  # type: ignore[arg-type]
    return verdicts
