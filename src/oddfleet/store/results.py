"""Results for people, such as ranking.csv, put into a folder at no cost to what is there.

A list in the folder says which command wrote each file, and what it wrote. Only such a file, unchanged, is replaced.
One that was edited is kept under another name. Any other file stays as it is, and the result takes a spare name.
"""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

import polars as pl

from oddfleet.data.files.writing import write_frame
from oddfleet.store.disk import Folder, as_disk_failure, flush, fresh_name, place_of, writing_to

LIST = ".oddfleet-results.json"
Content = pl.DataFrame | str


@dataclass(frozen=True)
class Placed:
    paths: tuple[Path, ...] = ()
    """Where each result stands, in the order given."""
    notes: tuple[str, ...] = ()
    """Which took a spare name, and which edited files were kept."""


def write_results(out: Folder, command: str, results: Mapping[str, Content]) -> Placed:
    """Write frames (in the format of their name's suffix) and pages into the folder `out`, all or none."""
    folder = place_of(out)
    drafts = {name: folder / fresh_name(f".{name}") for name in results}
    try:
        with writing_to(out):
            folder.mkdir(parents=True, exist_ok=True)
            for name, content in results.items():
                write_draft(content, drafts[name])
            return place(folder, command, drafts, results if _holds_unlisted_results(folder) else ())
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def write_draft(content: Content, path: Path) -> None:
    with as_disk_failure():
        path.write_bytes(content.encode()) if isinstance(content, str) else write_frame(content, path)
    flush(path)


def place(folder: Path, command: str, drafts: Mapping[str, Path], former: Collection[str] = ()) -> Placed:
    """Move drafts to their names. The `former` names are this command's, though the list may not say so."""
    listed = {name: {"command": command, "result": name, "sha256": []} for name in former} | _listed(folder)
    notes: list[str] = []
    paths = tuple(_place_one(folder, command, name, draft, listed, notes) for name, draft in drafts.items())
    return Placed(paths, tuple(notes))


def own_files(folder: Path, command: str) -> dict[Path, str]:
    """The command's files that are still as it wrote them, and which result each is."""
    listed = _listed(folder).items()
    return {
        folder / name: entry["result"]
        for name, entry in listed
        if entry["command"] == command and _digest(folder / name) in entry["sha256"]
    }


def _place_one(folder: Path, command: str, name: str, draft: Path, listed: dict[str, Any], notes: list[str]) -> Path:
    refusal: OSError = FileExistsError(f"every name for {name} is taken")
    for path in islice(_names(folder, command, name), 100):
        entry, taken = listed.get(path.name), path.exists() or path.is_symlink()
        if taken and not (entry and entry["command"] == command and path.is_file()):
            continue
        try:
            if (old := _digest(path)) not in (entry["sha256"] if entry else ()) and taken:
                kept = next(other for other in _kept_names(path) if not other.exists())
                path.rename(kept)
                notes.append(f"{path} may hold changes of yours, and is kept as {kept.name}.")
                old = None
            # The list knows both versions before the move, so a crash leaves no file that it does not know.
            listed[path.name] = {"command": command, "result": name, "sha256": [*filter(None, (old, _digest(draft)))]}
            _save(listed, folder)
            draft.replace(path)
        except PermissionError as error:  # On Windows, a file that is open in a spreadsheet.
            refusal = error
            continue
        if path.name != name:
            notes.append(f"{folder / name} is open elsewhere, or not from this command: the new one is {path.name}.")
        for spare, other in listed.items():
            if spare not in (name, path.name) and (other["command"], other["result"]) == (command, name):
                with suppress(OSError):
                    if _digest(folder / spare) in other["sha256"]:
                        (folder / spare).unlink()
        return path
    raise refusal


def _names(folder: Path, command: str, name: str) -> Iterator[Path]:
    yield from (folder / name, folder / f"{command}-{name}")
    yield from (folder / f"{command}-{number}-{name}" for number in count(2))


def _kept_names(path: Path) -> Iterator[Path]:
    return (path.with_stem(f"{path.stem}-kept-{number}") for number in count(1))


def _listed(folder: Path) -> dict[str, Any]:
    """A list that cannot be read vouches for nothing."""
    try:
        return {
            name: {"command": entry["command"], "result": entry["result"], "sha256": list(entry["sha256"])}
            for name, entry in json.loads((folder / LIST).read_bytes()).items()
            if Path(name).name == name
        }
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return {}


def _save(listed: Mapping[str, Any], folder: Path) -> None:
    draft = folder / fresh_name(LIST)
    try:
        write_draft(json.dumps(listed, indent=1), draft)
        draft.replace(folder / LIST)
    finally:
        draft.unlink(missing_ok=True)


def _digest(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _holds_unlisted_results(folder: Path) -> bool:
    """Version 0.1 kept no list. Its page shows whose the folder is, and a scan's has `saved` beside it."""
    with suppress(OSError):
        if not (folder / LIST).exists() and not (folder / "saved").exists():
            return b"Made by oddfleet" in (folder / "report.html").read_bytes()
    return False
