"""A whole run in an output folder: its findings, its readings, its model, and the features that the model gave."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from oddfleet.data.known.circumstances import in_circumstances
from oddfleet.data.known.sites import Known
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.run import Run
from oddfleet.fleet.watched import WatchedRun
from oddfleet.store.codec import decode, field_kinds
from oddfleet.store.disk import Folder
from oddfleet.store.findings import Findings, add_findings, heading_of
from oddfleet.store.folder import Change, read_state
from oddfleet.store.history import History, write_shard
from oddfleet.store.models import SavedModel, add_model, encoded, load_model, outdating
from oddfleet.store.state import State

_APART = (*field_kinds(SavedModel), "notes", "readings_of")


@runtime_checkable
class Storable(Protocol):
    def stored(self, place: Path) -> History:
        """The readings as a history. Files that it has yet to write go into `place`."""


@dataclass
class StoredReadings:
    """A run's `readings_of`, served from Parquet."""

    history: History
    calendar: Calendar
    scratch: object = None
    """A temporary folder that holds the history, and is deleted with the last reference to it."""

    def __call__(self, entities: Sequence[str]) -> Panel:
        return in_circumstances(self._stored(entities), self.history.layout, self.history.known)

    def _stored(self, entities: Sequence[str]) -> Panel:
        try:
            return self.history.panel(entities, self.calendar)
        except InputError:
            if self.history.state is None:
                raise
        # An update has replaced some blocks since the run was loaded.
        self.history = read_state(self.history.state.folder, History.load)
        return self.history.panel(entities, self.calendar)

    def stored(self, place: Path) -> History:
        return self.history


def add_run(run: Run, change: Change, findings: Findings | None = None) -> None:
    """Without `findings`, they are those of a scan."""
    add_findings(findings or Findings.of_scan(run), change)
    add_model(run, change)
    own: type = type(run)
    change.add_document("run", *encoded(run, [name for name in field_kinds(own) if name not in _APART]))
    if isinstance(run.readings_of, Storable):
        run.readings_of.stored(change.place).save(change)
    else:
        panel = run.readings_of(run.blind["entity"].to_list())
        History.of(change.place, panel, None, Known(), [write_shard(panel, change.place)]).save(change)


def load_run(folder: Folder, features: Sequence[CustomFeature] | None = None) -> Run:
    """The run as it was saved, or `OutdatedError`. Custom `features` are needed only to score anew."""
    return read_state(folder, lambda state: run_of(state, features))


def run_of(state: State, features: Sequence[CustomFeature] | None = None) -> Run:
    saved, (stored, tables) = load_model(state, features), state.document("run")
    notes, readings = heading_of(state)[1], StoredReadings(History.load(state), saved.calendar)
    with outdating(state):
        kind = WatchedRun if "flags" in stored else Run
        found = {name: decode(value, field_kinds(kind)[name], tables) for name, value in stored.items()}
        run = kind(**vars(saved), **found, notes=notes, readings_of=readings)
        if len(run.scores) != len(run.blind) or run.features.shape != (len(run.pool), len(run.model.observer.columns)):
            raise ValueError("its arrays do not fit each other")
    return run
