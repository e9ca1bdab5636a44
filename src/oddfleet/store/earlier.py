"""Before a new scan, what its folder held is kept in `earlier-1` if it may be the only copy."""

import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import polars as pl

from oddfleet.data.layout.ids import match_ids
from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.store import results, verdicts
from oddfleet.store.disk import flush, is_fresh_name, link_or_copy
from oddfleet.store.folder import COMMAND, Change
from oddfleet.store.history import History
from oddfleet.store.state import SAVED, STATE, State


def check_ours(change: Change) -> None:
    """A state that cannot be read is oddfleet's if it says so, or if oddfleet's files lie beside it."""
    if change.before or STATE not in change.found or any(map(is_fresh_name, change.found)):
        return
    if b"oddfleet_format" not in (change.place / STATE).read_bytes():
        raise InputError(f"{change.place / STATE}: not written by oddfleet; give another --out")


def set_aside(change: Change, run: Run) -> Path | None:
    """Keep a history that updates built, another fleet's, or one that cannot be read."""
    if not _is_worth_keeping(change, run):
        return None
    kept = next(path for number in count(1) if not (path := change.folder / f"earlier-{number}").exists())
    (kept / SAVED).mkdir(parents=True)
    if (change.folder / verdicts.FILE).exists():
        (kept / verdicts.FILE).touch(mode=0o600)
        try:
            with (
                closing(sqlite3.connect(change.folder / verdicts.FILE, timeout=30)) as source,
                closing(sqlite3.connect(kept / verdicts.FILE)) as copy,
            ):
                source.backup(copy)
        except sqlite3.Error as error:
            raise OSError(str(error)) from error
    names = [name for name in change.found if not change.before or name in (STATE, *change.before.names)]
    for name in sorted(names, key=lambda name: name == STATE):
        if (change.place / name).is_file():
            link_or_copy(change.place / name, kept / SAVED / name)
            flush(kept / SAVED / name)
    flush(kept / SAVED)
    return kept


def retire_results(folder: Path, kept: Path | None, current: Collection[str]) -> None:
    """Changes, rings and balances do not belong beside a ranking that came without them."""
    for path, result in results.own_files(folder, COMMAND).items():
        if result.startswith(("changes.", "rings.", "balances.")) and result not in current:
            with suppress(OSError):
                path.replace(kept / result) if kept else path.unlink()


def _is_worth_keeping(change: Change, run: Run) -> bool:
    if change.before is None:
        return any(name == STATE or (name.startswith("changes-") and is_fresh_name(name)) for name in change.found)
    try:
        return was_updated(change.before) or not _is_same_fleet(History.load(change.before), run)
    except InputError:
        return True


def was_updated(state: State) -> bool:
    return state.has("changes") or state.has("daily")


def _is_same_fleet(history: History, run: Run) -> bool:
    known = match_ids(history.index["entity"], run.blind["entity"].cast(pl.String))[0] >= 0
    overlap = set(history.contents.calendar.times.tolist()) & set(run.calendar.times.tolist())
    return history.judged == run.model.channels and bool(overlap) and known.mean() > 0.5
