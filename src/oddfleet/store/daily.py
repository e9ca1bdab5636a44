"""What an output folder remembers for the next update."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import polars as pl

from oddfleet.daily.drift import Reference
from oddfleet.daily.onsets import Onsets
from oddfleet.errors import InputError
from oddfleet.store import verdicts
from oddfleet.store.codec import Arrays, decode, encode
from oddfleet.store.folder import SAVED, STATE, Change, Folder, State, checking, has_state, link_or_copy, read_state


@dataclass(frozen=True)
class Given:
    """The labels that a scan was given, beside the folder's verdicts."""

    labels: Mapping[str, int] = field(default_factory=dict)
    after: int = 0
    """The id of the latest verdict at the time. The labels overrule verdicts up to it, and yield to later ones."""

    @classmethod
    def now(cls, labels: Mapping[str, int], folder: Folder) -> "Given":
        return cls(labels, max((verdict.id for verdict in verdicts.history(folder)), default=0))

    def with_verdicts(self, folder: Folder) -> dict[str, tuple[int, int]]:
        """Each judged entity's label, and the id of the verdict behind it: 0 for a given label."""
        stored = {entity: (verdicts.LABELS[v.action], v.id) for entity, v in verdicts.judgements(folder).items()}
        later = {entity: judged for entity, judged in stored.items() if judged[1] > self.after}
        return stored | {entity: (label, 0) for entity, label in self.labels.items()} | later


@dataclass(frozen=True)
class Daily:
    horizon: int
    """In readings."""
    reference: Reference
    onsets: Onsets | None


def add_given(given: Given, change: Change) -> None:
    change.add_document("labels", encode(given, Given, {}), {})


def given_of(state: State) -> Given:
    if not state.has("labels"):
        return Given()
    with checking(state.part("labels.json")):
        return decode(state.document("labels")[0], Given, {})


def add_daily(daily: Daily, change: Change) -> None:
    arrays: Arrays = {}
    change.add_document("daily", encode(daily, Daily, arrays), arrays)


def daily_of(state: State) -> tuple[Daily, pl.DataFrame] | None:
    """None until the first update."""
    if not state.has("daily"):
        return None
    stored, arrays = state.document("daily")
    with checking(state.part("daily.json")):
        return decode(stored, Daily, arrays), state.frame("ledger")


def standing_labels(folder: Folder) -> dict[str, int]:
    """The scan's labels and the folder's verdicts, less the clearances that new evidence has overtaken."""

    def read(state: State) -> dict[str, int]:
        ledger = state.frame("ledger").filter("flagged") if state.has("ledger") else None
        returned = set() if ledger is None else set(ledger.select("entity", "clearance").rows())
        judged = given_of(state).with_verdicts(folder)
        return {entity: label for entity, (label, id) in judged.items() if (entity, id) not in returned}

    return read_state(folder, read)


def set_aside(change: Change) -> Path | None:
    """Before a new scan, keep a state that holds updates, or that cannot be read: it may be the only copy."""
    if not has_state(change.folder):
        return None
    with suppress(InputError):
        if not State.of(change.folder).has("daily"):
            return None
    kept = next(path for number in count(1) if not (path := change.folder / f"earlier-{number}").exists())
    (kept / SAVED).mkdir(parents=True)
    for path in sorted(change.former, key=lambda path: path.name == STATE):
        link_or_copy(path, kept / SAVED / path.name)
    return kept
