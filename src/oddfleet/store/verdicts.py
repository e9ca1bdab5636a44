"""What analysts decided about entities, in DIR/verdicts.sqlite. Rows are added, and marked if undone; never deleted."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from oddfleet.errors import InputError

FILE = "verdicts.sqlite"
SCHEMA_VERSION = 1
CONFIRMED, CLEARED, ASSIGNED, SKIPPED = ACTIONS = ("confirmed", "cleared", "assigned", "skipped")
LABELS = {CONFIRMED: 1, CLEARED: 0}
LONGEST_NOTE = 10_000

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS verdicts (
    id INTEGER PRIMARY KEY,
    entity TEXT NOT NULL,
    action TEXT NOT NULL CHECK (action IN {ACTIONS}),
    note TEXT NOT NULL,
    period_end TEXT,
    last_seen TEXT,
    time TEXT NOT NULL,
    undone TEXT
);
CREATE INDEX IF NOT EXISTS by_entity ON verdicts (entity);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Verdict:
    entity: str
    action: str
    note: str = ""
    period_end: str | None = None
    """The ranking's `end` and `last_seen` as the analyst saw them, by `str`: an ISO date or time, or a step."""
    last_seen: str | None = None
    time: str = ""
    """When it was recorded, in UTC. The store sets this, `undone` and `id`."""
    undone: str | None = None
    id: int = 0


def stored_labels(folder: Folder) -> dict[str, int]:
    """Each judged entity's latest judgement: 1 confirmed, 0 cleared. Creates nothing."""
    return {entity: LABELS[verdict.action] for entity, verdict in judgements(folder).items()}


def judgements(folder: Folder) -> dict[str, Verdict]:
    """The latest confirmation or clearance of each entity. A later visit or skip does not withdraw it."""
    return {verdict.entity: verdict for verdict in history(folder) if verdict.action in LABELS and not verdict.undone}


def pending(folder: Folder) -> dict[str, Verdict]:
    """The visits and skips that no judgement has followed. A skip does not call off a visit."""
    found: dict[str, Verdict] = {}
    for verdict in history(folder):
        before = found.get(verdict.entity)
        if not verdict.undone and not (verdict.action == SKIPPED and before and before.action == ASSIGNED):
            found[verdict.entity] = verdict
    return {entity: verdict for entity, verdict in found.items() if verdict.action not in LABELS}


def history(folder: Folder, entity: str | None = None) -> list[Verdict]:
    """All that was recorded, or all for one entity, oldest first."""
    if not (Path(folder) / FILE).exists():
        return []
    where, values = ("", ()) if entity is None else ("WHERE entity = ?", (entity,))
    query = f"SELECT entity, action, note, period_end, last_seen, time, undone, id FROM verdicts {where} ORDER BY id"
    with _opened(folder) as database:
        return [Verdict(*row) for row in database.execute(query, values)] if _version(database) else []


def record(folder: Folder, verdicts: Iterable[Verdict]) -> list[int]:
    """Add all of these or none, and return their ids once they are on the disk."""
    rows = [(v.entity, v.action, v.note, v.period_end, v.last_seen, _now()) for v in verdicts]
    for _, action, note, *_ in rows:
        if action not in ACTIONS:
            raise InputError(f"a verdict is one of {', '.join(ACTIONS)}, not {action!r}")
        if len(note) > LONGEST_NOTE:
            raise InputError(f"a note may have up to {LONGEST_NOTE:,} letters, not {len(note):,}")
    insert = "INSERT INTO verdicts (entity, action, note, period_end, last_seen, time) VALUES (?, ?, ?, ?, ?, ?)"
    with _opened(folder, create=True) as database:
        return [database.execute(insert, row).lastrowid or 0 for row in rows]


def undo(folder: Folder, id: int) -> bool:
    """Withdraw one verdict, so that the one before it holds again. False if it is unknown or was undone already."""
    with _opened(folder, create=True) as database:
        change = database.execute("UPDATE verdicts SET undone = ? WHERE id = ? AND undone IS NULL", (_now(), id))
        return change.rowcount > 0


@contextmanager
def _opened(folder: Folder, create: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction on a connection of its own, so that any thread or process may call at any time."""
    path = Path(folder) / FILE
    try:
        if create and not path.exists():
            path.touch(mode=0o600)  # Notes name suspects.
        with closing(sqlite3.connect(path, timeout=30, isolation_level="IMMEDIATE")) as database:
            database.execute("PRAGMA synchronous = FULL")
            if _version(database) > SCHEMA_VERSION:
                raise InputError(f"{path}: written by a newer oddfleet; upgrade to read it")
            if create and not _version(database):
                database.executescript(_SCHEMA)
            with database:
                yield database
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot use the verdicts ({cause}); check its permissions, or restore it") from error


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
