import os
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from oddfleet import InputError
from oddfleet.store import verdicts
from oddfleet.store.verdicts import Verdict, history, record, revision, undo


def test_reading_an_empty_folder_creates_nothing(tmp_path):
    assert history(tmp_path) == history(tmp_path / "absent") == [] and revision(tmp_path) == 0
    assert list(tmp_path.iterdir()) == []


def test_text_stays_text_and_private(tmp_path):
    text = "'); DROP TABLE verdicts; --\n𝒳"
    record(tmp_path, [Verdict(text, "confirmed", text)])
    assert [(verdict.entity, verdict.note) for verdict in history(tmp_path)] == [(text, text)]
    assert os.name == "nt" or (tmp_path / verdicts.FILE).stat().st_mode & 0o077 == 0


def test_a_bad_batch_records_nothing(tmp_path):
    for bad in (Verdict("b", "guilty"), Verdict("b", "cleared", "x" * 10_001)):
        with pytest.raises(InputError):
            record(tmp_path, [Verdict("a", "confirmed"), bad])
    assert history(tmp_path) == []


def test_writers_at_once_lose_nothing(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: record(tmp_path, [Verdict(str(number), "confirmed")]), range(30)))
    assert sorted(int(verdict.entity) for verdict in history(tmp_path)) == list(range(30))


def test_a_newer_or_damaged_file_is_refused_and_left_alone(tmp_path):
    record(tmp_path, [Verdict("a", "confirmed")])
    with closing(sqlite3.connect(path := tmp_path / verdicts.FILE)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="newer oddfleet"):
        history(tmp_path)
    path.write_text("not a database" * 20)
    with pytest.raises(InputError, match="verdicts.sqlite"):
        record(tmp_path, [Verdict("b", "cleared")])
    assert path.read_text() == "not a database" * 20


def test_a_batch_is_undone_as_one(tmp_path):
    record(tmp_path, [Verdict("a", "confirmed")], "Ana")
    batch, _ = record(tmp_path, [Verdict("b", "assigned"), Verdict("c", "assigned")], "Bo")
    record(tmp_path, [Verdict("d", "cleared")], "Ana")
    assert undo(tmp_path, batch, whole_batch=True) == 2
    assert [(v.entity, v.reviewer) for v in history(tmp_path) if not v.undone] == [("a", "Ana"), ("d", "Ana")]


def test_schema_1_is_read_as_it_is_and_upgraded_whole_by_the_first_write(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        path = Path(archive.extract(f"folder/{verdicts.FILE}", tmp_path))
    with closing(sqlite3.connect(path)) as database, database:
        row = (7, "007", "assigned", "Listed", "2024-02-20", "2024-02-25", "2024-03-01T08:00:00+00:00", "2024-03-02")
        database.execute("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    content, before = path.read_bytes(), history(path.parent)
    assert path.read_bytes() == content
    assert [(v.entity, v.action, v.note) for v in before] == [("shop02", "cleared", "Road works"), row[1:4]]
    assert record(path.parent, [Verdict("shop03", "noted", "Ring first")]) == [8]
    assert history(path.parent)[:2] == before
    assert (before[1].period_end, before[1].last_seen, before[1].time, before[1].undone) == row[4:]
