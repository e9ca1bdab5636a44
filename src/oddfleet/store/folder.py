"""Changing an output folder, all at once or not at all.

New files are written beside the old, and replacing `saved/state.json` is the one step that commits. Only a file that a
state lists, or whose name `fresh_name` made, is ever removed.
"""

import json
import secrets
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from oddfleet.errors import BusyError, InputError
from oddfleet.store import results
from oddfleet.store.codec import Tables
from oddfleet.store.disk import Folder, flush, fresh_name, is_fresh_name, link_or_copy, place_of, writing_to
from oddfleet.store.state import SAVED, STATE, State, entry_of

LOCK = "lock"
COMMAND = "scan"
"""In the list of results, `score` and `update` count as a scan: each replaces the other's."""
UNDOABLE = 7
Found = TypeVar("Found")


def read_state(folder: Folder, read: Callable[[State], Found]) -> Found:
    """Readers do not wait for writers. One that a writer overtakes starts again on the new state."""
    while True:
        state = State.of(folder)
        if _drafts(state):
            with suppress(InputError), changing(folder):
                pass
        try:
            return read(state)
        except InputError:
            if State.of(folder) == state:
                raise


def mark_told(state: State) -> None:
    if state.untold:
        with suppress(OSError):
            (state.folder / SAVED / state.untold).unlink()


class Change:
    """The next state, while it is being written."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.place = folder, folder / SAVED
        self.parts: dict[str, str] = {}
        self.files: dict[str, list[int]] = {}
        self.exports: dict[str, str] = {}
        self.found = sorted(path.name for path in self.place.iterdir() if path.name != LOCK)
        """What `saved/` held when the change began."""
        self.before: State | None = None
        self.after: State | None = None
        with suppress(InputError):
            self.before = State.of(folder)

    def add_document(self, part: str, stored: Any, tables: Tables) -> None:
        self._add(f"{part}.json", lambda path: path.write_text(json.dumps(stored, allow_nan=False), "utf-8"))
        if arrays := {name: table for name, table in tables.items() if isinstance(table, np.ndarray)}:
            self._add(f"{part}.npz", lambda path: np.savez(path, allow_pickle=False, **arrays))
        for name in tables.keys() - arrays.keys():
            self.add_frame(f"{part}.{name}", tables[name])

    def add_frame(self, part: str, frame: pl.DataFrame) -> None:
        self._add(f"{part}.parquet", lambda path: frame.write_parquet(path, compression="lz4", statistics=False))

    def keep(self, state: State, part: str) -> None:
        """Carry an unchanged part over from this folder's state."""
        for key, name in state.parts.items():
            if key.startswith(f"{part}."):
                self.parts[key], self.files[name] = name, state.files[name]

    def adopt(self, source: Path, known: list[int] | None = None) -> None:
        """Take in a finished file under its own name. `known` is its entry in the state that it comes from."""
        path = self.place / source.name
        if not path.exists():
            link_or_copy(source, path)
        if path.name not in self.found:
            flush(path)
        self.files[path.name] = known or entry_of(path)

    def export(self, name: str, content: results.Content) -> None:
        """Draft a result that will stand in the folder itself."""
        results.write_draft(content, path := self.place / fresh_name(name))
        self.exports[name] = path.name

    def commit(self, earlier: Sequence[State] = (), untold: bool = False) -> results.Placed:
        """`earlier` are the states that can be gone back to. An `untold` state waits for `mark_told`."""
        marker = fresh_name("untold") if untold else None
        if marker:
            (self.place / marker).touch()
        former = tuple(self.before.exports) if self.before and not (self.folder / results.LIST).exists() else ()
        earlier, revision = tuple(earlier[:UNDOABLE]), secrets.token_hex(8)
        state = State(self.folder, self.parts, self.files, self.exports, former, marker, earlier, revision)
        results.write_draft(state.to_json(), draft := self.place / fresh_name(STATE))
        flush(self.place)
        draft.replace(self.place / STATE)
        self.after = state
        flush(self.place)
        return _publish(state)

    def tidy(self) -> None:
        """Without a commit, only what this change wrote goes: what it found may be all that is left of a history."""
        try:
            state = State.of(self.folder)
        except InputError:
            state = None
        unlisted = {path.name for path in self.place.iterdir()} - (state.names if state else set())
        if self.after:
            _remove(self.place, (n for n in unlisted if is_fresh_name(n) or (self.before and n in self.before.names)))
        else:
            _remove(self.place, filter(is_fresh_name, unlisted.difference(self.found)))

    def _add(self, part: str, write: Callable[[Path], object]) -> None:
        write(path := self.place / fresh_name(part))
        flush(path)
        self.parts[part], self.files[path.name] = path.name, entry_of(path)


@contextmanager
def changing(folder: Folder) -> Iterator[Change]:
    """Hold the folder for one writer. Unless it calls `commit`, the old state stands."""
    lock = place_of(folder) / SAVED / LOCK
    made = [path for path in (lock, *lock.parents) if not path.exists()]
    change = None
    try:
        with writing_to(folder), _locked(lock):
            change = Change(Path(folder))
            if change.before:
                with suppress(OSError):  # A crash just after the commit leaves this undone.
                    _publish(change.before)
            try:
                yield change
            except (OSError, pl.exceptions.ComputeError):
                if change.before:  # What killed writers left may be what fills the disk.
                    change.found = []
                raise
            finally:
                change.tidy()
    except BusyError:
        made = []
        raise
    finally:
        if not (change and (change.before or change.after)):
            with suppress(OSError):
                for path in filter(Path.exists, made):
                    path.unlink() if path == lock else path.rmdir()


def _drafts(state: State) -> dict[str, Path]:
    return {name: path for name, draft in state.exports.items() if (path := state.folder / SAVED / draft).exists()}


def _publish(state: State) -> results.Placed:
    return results.place(state.folder, COMMAND, _drafts(state), state.former)


def _remove(place: Path, names: Iterable[str]) -> None:
    for path in (place / name for name in names):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """SQLite's file lock works on every system, also between threads, and dies with its process."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch()
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
                raise InputError(f"{path}: not written by oddfleet; give another --out") from None
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise OSError(str(error)) from error
            raise BusyError(f"{path.parent.parent}: another scan or update is writing here; try again later") from None
        yield
