"""What analysts decided about entities, in DIR/verdicts.sqlite. Rows are added, and marked if undone; never deleted."""

import getpass
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path

from oddfleet.errors import InputError

FILE = "verdicts.sqlite"
SCHEMA_VERSION = 2
CONFIRMED, CLEARED, ASSIGNED, SKIPPED, NOTED = ACTIONS = ("confirmed", "cleared", "assigned", "skipped", "noted")
LABELS = {CONFIRMED: 1, CLEARED: 0}
LONGEST_NOTE = 10_000

_TABLE = f"""
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY,
    entity TEXT NOT NULL,
    action TEXT NOT NULL CHECK (action IN {ACTIONS}),
    note TEXT NOT NULL,
    period_end TEXT,
    last_seen TEXT,
    time TEXT NOT NULL,
    undone TEXT,
    period_start TEXT,
    until TEXT,
    channel TEXT,
    step REAL,
    readings BLOB,
    reviewer TEXT NOT NULL DEFAULT '',
    inspector TEXT NOT NULL DEFAULT '',
    source TEXT NOT NULL DEFAULT '',
    predicted REAL,
    recovered REAL,
    undone_by TEXT,
    batch INTEGER NOT NULL
)"""
_FIRST_COLUMNS = "id, entity, action, note, period_end, last_seen, time, undone"
_UPGRADES = {
    0: (_TABLE,),
    1: (
        "ALTER TABLE verdicts RENAME TO schema_1",
        _TABLE,
        f"INSERT INTO verdicts ({_FIRST_COLUMNS}, batch) SELECT {_FIRST_COLUMNS}, id FROM schema_1",
        "DROP TABLE schema_1",
    ),
}

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Verdict:
    """One action on one entity. Times of the readings are kept by `str`: an ISO date or time, or a step."""

    entity: str
    action: str
    note: str = ""
    period_end: str | None = None
    last_seen: str | None = None
    """The ranking's `end` and `last_seen` as the analyst saw them."""
    period_start: str | None = None
    """Its `start`, if the entity stood out. An ordinary entity's period is noise."""
    until: str | None = None
    """The fleet's last time."""
    channel: str | None = None
    step: float | None = None
    readings: bytes | None = None
    """The main channel, its step in seconds, and a few of the readings, by which the entity is known again."""
    reviewer: str = ""
    inspector: str = ""
    source: str = ""
    """The visit list or the label file behind it."""
    predicted: float | None = None
    recovered: float | None = None
    """What a visit was expected to recover, and what it did."""
    time: str = ""
    """When it was recorded, in UTC. The store sets this and all that follow."""
    undone: str | None = None
    undone_by: str | None = None
    batch: int = 0
    """The first id of those that were recorded together."""
    id: int = 0


_COLUMNS = [column.name for column in fields(Verdict)]
_INSERT = f"INSERT INTO verdicts ({', '.join(_COLUMNS)}) VALUES ({', '.join(f':{name}' for name in _COLUMNS)})"


def history(folder: Folder) -> list[Verdict]:
    """All that was recorded, oldest first. Reading changes nothing, so it leaves an older schema as it is."""
    if not (Path(folder) / FILE).exists():
        return []
    with _opened(folder) as database:
        rows = database.execute("SELECT * FROM verdicts ORDER BY id") if _version(database) else ()
        return [Verdict(**{"batch": row["id"], **row}) for row in rows]


def record(folder: Folder, verdicts: Iterable[Verdict], reviewer: str | None = None, time: str = "") -> list[int]:
    """Add all of these as one batch, or none, and return their ids once they are on the disk."""
    stamp = {"reviewer": reviewer or login_name(), "time": time or now(), "undone": None, "undone_by": None}
    if not (rows := [vars(checked(verdict)) | stamp for verdict in verdicts]):
        return []
    with _opened(folder, write=True) as database:
        (first,) = database.execute("SELECT coalesce(max(id), 0) + 1 FROM verdicts").fetchone()
        database.executemany(_INSERT, (row | {"id": id, "batch": first} for id, row in enumerate(rows, first)))
    return list(range(first, first + len(rows)))


def checked(verdict: Verdict) -> Verdict:
    if verdict.action not in ACTIONS:
        raise InputError(f"a verdict is one of {', '.join(ACTIONS)}, not {verdict.action!r}")
    if len(verdict.note) > LONGEST_NOTE:
        raise InputError(f"a note may have up to {LONGEST_NOTE:,} letters, not {len(verdict.note):,}")
    return verdict


def undo(folder: Folder, id: int, whole_batch: bool = False, reviewer: str | None = None) -> int:
    """Withdraw a verdict, or the batch that it began, so that earlier ones hold again. Return how many that was."""
    column = "batch" if whole_batch else "id"
    query = f"UPDATE verdicts SET undone = ?, undone_by = ? WHERE {column} = ? AND undone IS NULL"
    with _opened(folder, write=True) as database:
        return database.execute(query, (now(), reviewer or login_name(), id)).rowcount


def add_evidence(folder: Folder, verdicts: Iterable[Verdict]) -> None:
    """Fill in the readings of verdicts that schema 1 recorded without them."""
    query = "UPDATE verdicts SET channel = :channel, step = :step, readings = :readings WHERE id = :id"
    with _opened(folder, write=True) as database:
        database.executemany(query, map(vars, verdicts))


def time_of(folder: Folder, id: int) -> str | None:
    if not revision(folder):
        return None
    with _opened(folder) as database:
        return database.execute("SELECT max(time) FROM verdicts WHERE id = ?", (id,)).fetchone()[0]


def revision(folder: Folder) -> int:
    """Grows with every verdict and every undo."""
    if not (Path(folder) / FILE).exists():
        return 0
    with _opened(folder) as database:
        query = "SELECT count(*) + count(undone) FROM verdicts"
        return database.execute(query).fetchone()[0] if _version(database) else 0


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return ""


@contextmanager
def _opened(folder: Folder, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction on a connection of its own, so that any thread or process may call at any time."""
    path = Path(folder) / FILE
    try:
        if write and not path.exists():
            path.touch(mode=0o600)  # Notes name suspects.
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database, database:
            database.row_factory = sqlite3.Row
            database.execute("PRAGMA synchronous = FULL")
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if (version := _version(database)) > SCHEMA_VERSION:
                raise InputError(f"{path}: written by a newer oddfleet; upgrade to read it")
            if write and version < SCHEMA_VERSION:
                for statement in (*_UPGRADES[version], f"PRAGMA user_version = {SCHEMA_VERSION}"):
                    database.execute(statement)
            yield database
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot use the verdicts ({cause}); check its permissions, or restore it") from error


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]
