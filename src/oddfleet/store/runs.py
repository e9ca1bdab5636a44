"""A whole run in an output folder: the model, every entity's score, the features and the readings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from oddfleet.data.calendar import Calendar
from oddfleet.data.panel import Panel
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.run import Run
from oddfleet.store.codec import Arrays, decode, encode, field_kinds
from oddfleet.store.folder import Change, Folder, State, changing, checking, read_state
from oddfleet.store.history import History, shard_size, write_shard
from oddfleet.store.models import LEARNT, load_model, save_model

_FOUND = {name: kind for name, kind in field_kinds(Run).items() if name not in (*LEARNT, "blind", "readings_of")}


@dataclass
class StoredReadings:
    """A run's `readings_of`, served from Parquet."""

    history: History
    calendar: Calendar
    scratch: object = field(default=None, repr=False)
    """The temporary folder that holds the history, if any, which must live as long as this does."""

    def __call__(self, entities: Sequence[str]) -> Panel:
        try:
            return self.history.panel(entities, self.calendar)
        except InputError:
            if self.history.state is None:
                raise
        # An update has replaced some blocks since the run was loaded.
        self.history = read_state(self.history.state.folder, History.load)
        return self.history.panel(entities, self.calendar)


def save_run(run: Run, folder: Folder) -> None:
    """Replace the folder's saved state. Its verdicts are left alone."""
    with changing(folder) as change:
        add_run(run, change)
        change.commit()


def add_run(run: Run, change: Change) -> None:
    save_model(run, change)
    arrays: Arrays = {}
    found = {name: encode(getattr(run, name), kind, arrays) for name, kind in _FOUND.items()}
    change.add_document("run", found, arrays)
    change.add_frame("scores", run.blind)
    _history_of(run, change).save(change)


def load_run(folder: Folder, features: Sequence[CustomFeature] | None = None) -> Run:
    """The run as it was saved. Custom `features` are needed only to score anew."""
    return read_state(folder, lambda state: run_of(state, features))


def run_of(state: State, features: Sequence[CustomFeature] | None = None) -> Run:
    saved, (stored, arrays) = load_model(state, features), state.document("run")
    with checking(state.part("run.json")):
        found = {name: decode(value, _FOUND[name], arrays) for name, value in stored.items()}
        readings = StoredReadings(History.load(state), found["calendar"])
        learnt = {name: getattr(saved, name) for name in LEARNT}
        run = Run(**learnt, **found, blind=state.frame("scores"), readings_of=readings)
        if len(run.scores) != len(run.blind) or run.features.shape != (len(run.pool), len(run.model.observer.columns)):
            raise ValueError("its arrays do not fit each other")
    return run


def _history_of(run: Run, change: Change) -> History:
    if isinstance(run.readings_of, StoredReadings):
        return run.readings_of.history
    entities, size = run.blind["entity"].to_list(), shard_size(len(run.model.channels), len(run.calendar))
    shards = []
    for start in range(0, len(entities), size):
        shards.append(write_shard(part := run.readings_of(entities[start : start + size]), change.place))
    return History.of(change.place, part, shards)
