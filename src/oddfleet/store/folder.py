"""An output folder's saved state, which changes all at once or not at all.

Files under `saved/` are written once, under new names. `saved/state.json` lists those that count, and replacing it is
the one step that commits a change. Whatever else lies there is left over, and the next writer removes it.
"""

import json
import os
import secrets
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from oddfleet.errors import InputError
from oddfleet.store.codec import Arrays

FORMAT = 1
SAVED, STATE, LOCK = "saved", "state.json", "lock"
Folder = str | os.PathLike[str]
Found = TypeVar("Found")


class BusyError(InputError):
    """Another scan or update is writing to the folder."""

    exit_code = 3


class WriteError(InputError):
    """The folder cannot be written, as when the disk is full."""

    exit_code = 4


@dataclass(frozen=True)
class State:
    """One committed state. `parts` names the file of each part, and `files` has every file's size and checksum."""

    folder: Path
    parts: Mapping[str, str]
    files: Mapping[str, list[int]]
    exports: Mapping[str, str]
    """The draft of each result, such as ranking.csv, that the commit puts in place."""
    _verified: set[str] = field(default_factory=set, init=False, compare=False, repr=False)

    @classmethod
    def of(cls, folder: Folder) -> "State":
        path = Path(folder) / SAVED / STATE
        try:
            stored = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{folder}: no saved scan here ({error.strerror}); give a scan's --out folder") from error
        except (ValueError, RecursionError) as error:
            raise damaged(path, "it is not JSON") from error
        if not isinstance(stored, dict) or type(stored.get("oddfleet_format")) is not int:
            raise InputError(f"{path}: not written by oddfleet; give a scan's --out folder")
        if (version := stored["oddfleet_format"]) > FORMAT:
            raise InputError(f"{path}: saved in format {version}, and this oddfleet reads {FORMAT}; upgrade oddfleet")
        with checking(path):
            if stored.pop("checksum") != _checksum_of(stored):
                raise ValueError("its checksum is wrong")
            state = cls(Path(folder), *(dict(stored[key]) for key in ("parts", "files", "exports")))
            if any(Path(name).name != name for name in (*state.files, *state.exports, *state.exports.values())):
                raise ValueError("it names files elsewhere")
        return state

    def path(self, name: str) -> Path:
        path = self.folder / SAVED / name
        with checking(path):
            size, checksum = self.files[name]
            if path.stat().st_size != size or (name not in self._verified and _checksum(path) != checksum):
                raise ValueError("its checksum is wrong")
        self._verified.add(name)
        return path

    def has(self, part: str) -> bool:
        return any(name.startswith(f"{part}.") for name in self.parts)

    def part(self, part: str) -> Path:
        with checking(self.folder / SAVED / STATE):
            return self.path(self.parts[part])

    def document(self, part: str) -> tuple[Any, Arrays]:
        with checking(path := self.part(f"{part}.json")):
            stored = json.loads(path.read_bytes())
        with checking(path := self.part(f"{part}.npz")), np.load(path, allow_pickle=False) as arrays:
            return stored, dict(arrays)

    def frame(self, part: str) -> pl.DataFrame:
        with checking(path := self.part(f"{part}.parquet")):
            return pl.read_parquet(path, glob=False)

    def publish(self) -> None:
        """Put the results in place. After a crash just past the commit, the next to open the folder does it."""
        for name, draft in self.exports.items():
            with suppress(FileNotFoundError):
                (self.folder / SAVED / draft).replace(self.folder / name)


def has_state(folder: Folder) -> bool:
    return (Path(folder) / SAVED / STATE).exists()


def read_state(folder: Folder, read: Callable[[State], Found]) -> Found:
    """Readers take no lock. One that a writer overtakes starts again on the new state."""
    while True:
        state = State.of(folder)
        with suppress(OSError):
            state.publish()
        try:
            return read(state)
        except InputError:
            if State.of(folder) == state:
                raise


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path}: damaged or missing ({cause}); restore the folder from a backup, or scan again")


@contextmanager
def checking(path: Path) -> Iterator[None]:
    """Whatever goes wrong in making sense of a saved file is the file's fault."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise damaged(path, getattr(error, "strerror", None) or str(error).partition("\n")[0][:120]) from error


class Change:
    """The next state, while it is being written."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.place = folder, folder / SAVED
        self.parts: dict[str, str] = {}
        self.files: dict[str, list[int]] = {}
        self.exports: dict[str, str] = {}
        self.former: list[Path] = []
        """The files that were there when the change began."""

    def add_document(self, part: str, stored: Any, arrays: Arrays) -> None:
        self._add(f"{part}.json", lambda path: path.write_text(json.dumps(stored, allow_nan=False), "utf-8"))
        self._add(f"{part}.npz", lambda path: np.savez(path, allow_pickle=False, **arrays))

    def add_frame(self, part: str, frame: pl.DataFrame) -> None:
        self._add(f"{part}.parquet", lambda path: frame.write_parquet(path, compression="lz4", statistics=False))

    def keep(self, state: State, part: str) -> None:
        """Carry an unchanged document over from this folder's state."""
        for key in (f"{part}.json", f"{part}.npz"):
            self.parts[key] = name = state.parts[key]
            self.files[name] = state.files[name]

    def adopt(self, source: Path, known: list[int] | None = None) -> None:
        """Take in a finished file under its own name. `known` is its entry in the state that it comes from."""
        path = self.place / source.name
        if not path.exists():
            link_or_copy(source, path)
            _flush(path)
        self.files[path.name] = known or _entry(path)

    def export(self, name: str, write: Callable[[Path], object]) -> None:
        """Draft a result that will stand in the folder itself."""
        try:
            write(path := self.place / fresh_name(name))
        except InputError as error:
            if isinstance(error.__cause__, OSError | pl.exceptions.ComputeError):
                raise OSError(getattr(error.__cause__, "strerror", None) or str(error.__cause__)) from error
            raise
        _flush(path)
        self.exports[name] = path.name

    def commit(self) -> None:
        stored = {"oddfleet_format": FORMAT, "parts": self.parts, "files": self.files, "exports": self.exports}
        draft = self.place / fresh_name(STATE)
        draft.write_text(json.dumps(stored | {"checksum": _checksum_of(stored)}, indent=1), "utf-8")
        _flush(draft)
        _flush(self.place)
        draft.replace(self.place / STATE)
        _flush(self.place)
        State.of(self.folder).publish()

    def _add(self, part: str, write: Callable[[Path], object]) -> None:
        write(path := self.place / fresh_name(part))
        self.parts[part], self.files[path.name] = path.name, _entry(path)


@contextmanager
def changing(folder: Folder) -> Iterator[Change]:
    """Hold the folder for one writer. Unless it calls `commit`, the old state stands."""
    change = Change(Path(folder))
    made = [path for path in (change.place, *change.place.parents) if not path.exists()]
    try:
        change.place.mkdir(parents=True, exist_ok=True)
        with _locked(change.place / LOCK):
            _tidy(change.folder)
            change.former = [path for path in change.place.iterdir() if path.is_file() and path.name != LOCK]
            try:
                yield change
            finally:
                _tidy(change.folder)
    except BusyError:
        made = []
        raise
    except (OSError, pl.exceptions.ComputeError) as error:
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise WriteError(f"{folder}: cannot be written ({cause}); close its files or free some space") from error
    finally:
        if made and not has_state(folder):
            with suppress(OSError):
                (change.place / LOCK).unlink(missing_ok=True)
                for path in made:
                    path.rmdir()


def fresh_name(name: str) -> str:
    return f"{Path(name).stem}-{secrets.token_hex(8)}{Path(name).suffix}"


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """SQLite's file lock works on every system, also between threads, and dies with its process."""
    if not path.exists():
        path.touch()
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise OSError(str(error)) from error
            raise BusyError(f"{path.parent.parent}: another scan or update is writing here; try again later") from None
        yield


def _tidy(folder: Path) -> None:
    """Remove what `fresh_name` named and no state lists. Beside a state that cannot be read, nothing is removed."""
    kept: Mapping[str, Any] = {}
    if has_state(folder):
        try:
            state = State.of(folder)
        except InputError:
            return
        state.publish()
        kept = state.files
    for path in (folder / SAVED).glob("*-" + "[0-9a-f]" * 16 + "*"):
        if path.name not in kept:
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _entry(path: Path) -> list[int]:
    _flush(path)
    return [path.stat().st_size, _checksum(path)]


def _checksum_of(stored: Mapping[str, Any]) -> int:
    """Files that the state does not list are removed, so it must be as sure as they are."""
    return zlib.crc32(json.dumps(stored, sort_keys=True).encode())


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _flush(path: Path) -> None:
    """Reach the disk before the commit does, so that a power cut cannot reorder them."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
