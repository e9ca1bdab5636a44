"""Daily use: add readings to a scan's folder, rank again, and say what changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from oddfleet.api.result import ScanResult, check_output, committed, draft_results, sent_to
from oddfleet.daily.drift import Drift
from oddfleet.daily.feed.suspicions import accepted
from oddfleet.daily.feed.taking import Feed
from oddfleet.daily.opening import run_in
from oddfleet.daily.settings import with_side_tables
from oddfleet.daily.updating import Refitting, Updated, updated
from oddfleet.data.files.databases import Destination
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.parallel import check_process
from oddfleet.store.appending import Added
from oddfleet.store.disk import Folder, writing_to
from oddfleet.store.earlier import retire_results
from oddfleet.store.findings import NEW, RECOVERED, STILL, findings_of
from oddfleet.store.folder import UNDOABLE, Change, changing, mark_told, read_state
from oddfleet.store.history import History
from oddfleet.store.runs import StoredReadings
from oddfleet.store.state import State

REFITS = ("auto", "always", "never")


@dataclass(frozen=True, repr=False, kw_only=True)
class UpdateResult(ScanResult):
    changes: pl.DataFrame
    """entity, change, first_flagged, and the main columns of the ranking."""
    added: Added
    drift: Drift
    refitted: str | None
    """Why the model was fitted again, if it was."""
    undone: bool = False

    @property
    def newly_flagged(self) -> pl.DataFrame:
        return self.changes.filter(change=NEW)

    @property
    def still_flagged(self) -> pl.DataFrame:
        return self.changes.filter(change=STILL)

    @property
    def recovered(self) -> pl.DataFrame:
        return self.changes.filter(change=RECOVERED)


def update(
    folder: Folder,
    data: Any = None,
    *,
    horizon: int | None = None,
    refit: str = "auto",
    format: str | None = None,
    cases: int | None = None,
    repeats: str | None = None,
    accept: str | Sequence[str] | None = None,
    dry_run: bool = False,
    undo: bool = False,
    write_table: str | None = None,
    schemes: Sequence[Scheme] = SCHEMES,
    features: Sequence[CustomFeature] = (),
    tell: Callable[[UpdateResult], object] = lambda result: None,
    progress: Callable[[str], None] = lambda step: None,
    **reading: Any,
) -> UpdateResult:
    """Add readings to the history in a scan's output folder, and rank the latest `horizon` days of it.

    The folder changes all at once or not at all. A feed that does not fit the history raises `SuspectFeedError`, unless
    `accept` names the cause. `undo`, with no data, takes back the last update. Until `tell` has returned, new flags
    count as untold, and the next update reports them as new again. A scan's own `schemes` and `features` must be
    passed again.
    """
    check_process()
    check_output(format or "csv", cases)
    if refit not in REFITS or repeats not in (None, "sum", "mean", "first", "last"):
        raise InputError(f"--refit must be one of {', '.join(REFITS)}, and --repeats sum, mean, first or last")
    if (data is None) != undo or (undo and dry_run):
        raise InputError("give either new readings, or --undo alone to take back the last update")
    feed, refitting = (
        Feed(data, with_side_tables(reading, data), repeats, accepted(accept)),
        Refitting(refit, schemes, features),
    )
    State.of(folder)  # Refuse a folder that holds no scan before anything is made in it.
    if dry_run:
        tell(result := read_state(folder, lambda state: _rehearsed(state, feed, horizon, refitting, progress)))
        return result
    target = Destination.of(write_table, data) if write_table else None
    with changing(folder) as change:
        state = change.before or State.of(folder)
        format = format or next((name[8:] for name in state.exports if name.startswith("ranking.")), "csv")
        if undo:
            result = _undone(state, change, format, cases)
        else:
            done = updated(state, History.load(state), feed, horizon, refitting, progress)
            progress("Writing")
            draft_results(change, done.run, done.findings, format, cases)
            done.add_to(change)
            result = committed(_result_of(done), change.commit((state, *state.earlier), untold=True))
    tell(result := sent_to(target, result))
    mark_told(change.after or state)
    return result


def _rehearsed(
    state: State, feed: Feed, horizon: int | None, refitting: Refitting, progress: Callable[[str], None]
) -> UpdateResult:
    """The new readings go to a temporary folder, which lives as long as the result."""
    with writing_to("the temporary folder"):
        scratch = TemporaryDirectory(prefix="oddfleet-")
        done = updated(
            state, replace(History.load(state), place=Path(scratch.name)), feed, horizon, refitting, progress
        )
    assert isinstance(done.run.readings_of, StoredReadings)
    done.run.readings_of.scratch = scratch
    return _result_of(done)


def _undone(state: State, change: Change, format: str, cases: int | None) -> UpdateResult:
    """The readings, the model and the flags go back. Verdicts stay."""
    if not state.earlier:
        raise InputError(f"{state.folder}: no update to undo; it keeps the last {UNDOABLE} since the scan")
    back, last = state.earlier[0], findings_of(state).changes
    assert last is not None
    run, findings = run_in(back), findings_of(back)
    for name in back.files:
        back.path(name)
    change.parts, change.files = dict(back.parts), dict(back.files)
    draft_results(change, run, findings, format, cases)
    placed = change.commit(state.earlier[1:])
    if findings.changes is None:
        retire_results(state.folder, None, change.exports)
    end, left = run.calendar.times[-1], len(state.earlier) - 1
    note = f"Undid the last update: the readings end at {end}, and {left} more can be undone."
    result = UpdateResult(
        replace(run, notes=(note,)),
        changes=last.clear(),
        added=Added(0, 0, 0, 0),
        drift=Drift(False, ()),
        refitted=None,
        undone=True,
    )
    return committed(result, placed)


def _result_of(done: Updated) -> UpdateResult:
    assert done.findings.changes is not None
    return UpdateResult(
        done.run,
        ids=done.ids,
        changes=done.findings.changes,
        added=done.added,
        drift=done.drift,
        refitted=done.refitted,
    )
