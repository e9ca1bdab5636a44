"""What an output folder holds at one moment.

Files under `saved/` are written once, under new names. `saved/state.json` lists those that count, by the part that
each plays. A part that a state lacks takes its default, so a new part needs no new format.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddfleet.errors import InputError
from oddfleet.store.codec import Tables
from oddfleet.store.disk import Folder, place_of

FORMAT = 2
SAVED, STATE = "saved", "state.json"


@dataclass(frozen=True)
class State:
    folder: Path
    parts: Mapping[str, str]
    """The file of each part."""
    files: Mapping[str, list[int]]
    """Every file's size and checksum."""
    exports: Mapping[str, str] = field(default_factory=dict)
    """The draft of each result, such as ranking.csv, until it is put in place."""
    former: tuple[str, ...] = ()
    """Results that an earlier state wrote, if the folder has no list of them."""
    untold: str | None = None
    """An empty file, removed once this update's new flags have reached its caller."""
    earlier: tuple["State", ...] = ()
    """The states before the latest updates, the latest first."""
    revision: str = ""
    """Changes with every scan, update and undo."""
    _verified: set[str] = field(default_factory=set, init=False, compare=False, repr=False)

    @classmethod
    def of(cls, folder: Folder) -> "State":
        path = place_of(folder) / SAVED / STATE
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
            if (checksum := stored.pop("checksum")) != _checksum_of(stored):
                raise ValueError("its checksum is wrong")
            state = cls(
                Path(folder), dict(stored["parts"]), dict(stored["files"]), dict(stored["exports"]),
                tuple(stored.get("former", ())), stored.get("untold"),
                tuple(cls(Path(folder), one["parts"], one["files"]) for one in stored.get("earlier", ())),
                stored.get("revision", str(checksum)),
            )  # fmt: skip
            if any(Path(name).name != name for name in (*state.names, *state.exports, *state.former)):
                raise ValueError("it names files elsewhere")
        return state

    def to_json(self) -> str:
        stored = {
            "oddfleet_format": FORMAT, "revision": self.revision, "parts": self.parts, "files": self.files,
            "exports": self.exports, "former": self.former, "untold": self.untold,
            "earlier": [{"parts": state.parts, "files": state.files} for state in self.earlier],
        }  # fmt: skip
        return json.dumps(stored | {"checksum": _checksum_of(stored)}, indent=1)

    @property
    def names(self) -> set[str]:
        """Every file under `saved/` that it needs."""
        kept = (name for state in (self, *self.earlier) for name in state.files)
        return {*kept, *self.exports.values(), *filter(None, [self.untold])}

    @property
    def is_untold(self) -> bool:
        return bool(self.untold and (self.folder / SAVED / self.untold).exists())

    def path(self, name: str) -> Path:
        path = self.folder / SAVED / name
        with checking(path):
            size, checksum = self.files[name]
            if path.stat().st_size != size or (name not in self._verified and entry_of(path)[1] != checksum):
                raise ValueError("its checksum is wrong")
        self._verified.add(name)
        return path

    def has(self, part: str) -> bool:
        return any(name.startswith(f"{part}.") for name in self.parts)

    def part(self, part: str) -> Path:
        with checking(self.folder / SAVED / STATE):
            return self.path(self.parts[part])

    def document(self, part: str) -> tuple[Any, Tables]:
        """JSON, and the arrays and frames that it refers to."""
        with checking(path := self.part(f"{part}.json")):
            stored = json.loads(path.read_bytes())
        frames = [name.split(".")[1] for name in self.parts if name.startswith(f"{part}.") and name.count(".") == 2]
        tables: Tables = {name: self.frame(f"{part}.{name}") for name in frames}
        if f"{part}.npz" in self.parts:
            with checking(path := self.part(f"{part}.npz")), np.load(path, allow_pickle=False) as arrays:
                tables |= arrays
        return stored, tables

    def frame(self, part: str) -> pl.DataFrame:
        with checking(path := self.part(f"{part}.parquet")):
            return pl.read_parquet(path, glob=False)

    def frame_if_any(self, part: str) -> pl.DataFrame | None:
        return self.frame(part) if f"{part}.parquet" in self.parts else None


def has_state(folder: Folder) -> bool:
    return (Path(folder) / SAVED / STATE).exists()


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


def entry_of(path: Path) -> list[int]:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return [path.stat().st_size, checksum]


def _checksum_of(stored: Mapping[str, Any]) -> int:
    """Files that the state does not list are removed, so it must be as sure as they are."""
    return zlib.crc32(json.dumps(stored, sort_keys=True).encode())
