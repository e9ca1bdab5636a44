"""Whatever happens to a writer, the folder holds the old state or the new."""

import errno
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from daily_fleets import STORED, assert_same, contents, daily_folder, days, readings, stored_values, update

import oddfleet
from oddfleet import InputError
from oddfleet.errors import BusyError, WriteError
from oddfleet.store.folder import changing, read_state
from oddfleet.store.runs import load_run
from oddfleet.store.state import State

TODAY = days(readings(), STORED)


@pytest.fixture
def folder(tmp_path):
    return daily_folder(tmp_path)


@contextmanager
def before_each_disk_step(action):
    def wrapped(call):
        return lambda *arguments, **options: action() or call(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        for call in ("fsync", "replace", "unlink", "link"):
            patch.setattr(os, call, wrapped(getattr(os, call)))
        yield


def state_of(folder):
    """All that a reader gets: the readings, the ranking, and the results in the folder."""
    values, ranking = stored_values(folder), load_run(folder).ranking
    results = [(folder / name).read_bytes() for name in sorted(State.of(folder).exports)]
    return values.tobytes(), ranking.write_csv(), *results


def leftovers(folder):
    return set(os.listdir(folder / "saved")) - {*State.of(folder).names, "state.json", "lock"}


@pytest.mark.parametrize("writer", ["update", "scan"])
def test_a_writer_that_stops_at_any_step_leaves_the_old_state_or_the_new(folder, tmp_path, writer):
    old, stops = state_of(folder), []
    other = oddfleet.score(folder, days(readings(), 10, 60))
    # A killed process does no more, so it leaves the folder just as it is at that moment.
    with before_each_disk_step(lambda: stops.append(shutil.copytree(folder, tmp_path / str(len(stops))))):
        update(folder, TODAY) if writer == "update" else other.save(folder, cases=1)
    new, states = state_of(folder), [state_of(stop) for stop in stops]
    assert old != new and len(stops) > 20
    assert states == [old] * states.count(old) + [new] * states.count(new) and {old, new} == set(states)
    for stop in stops[::12]:
        other.save(stop, cases=1)
        assert not leftovers(stop)


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_writer_holds_no_lock_and_the_update_can_be_run_again(folder, tmp_path):
    old = state_of(folder)
    code = (
        "import sys; from oddfleet.store.folder import changing\n"
        "with changing(sys.argv[1]) as change: change.add_document('model', {}, {}); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        with pytest.raises(BusyError):
            update(folder, TODAY)
        writer.kill()
    assert leftovers(folder) and state_of(folder) == old
    assert_same(update(folder, TODAY).ranking, update(daily_folder(tmp_path, "undisturbed"), TODAY).ranking)
    assert not leftovers(folder)


@pytest.mark.parametrize("step", range(0, 15, 2))
def test_a_disk_that_fills_at_any_step_leaves_a_whole_state(folder, step):
    old, calls = state_of(folder), iter(range(1000))

    def fsync(descriptor):
        if next(calls) >= step:
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(WriteError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        update(folder, TODAY)
    assert state_of(folder) == old and not leftovers(folder)


@pytest.mark.parametrize("room", [0, 300, 1500, 5000, 50_000])
def test_a_write_that_the_system_cuts_short_leaves_the_old_state(folder, tmp_path, room):
    resource = pytest.importorskip("resource")
    before, limits = contents(folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    scored = oddfleet.score(folder, days(readings(), 0, STORED))
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(WriteError):
            update(folder, TODAY, format="parquet")
        with pytest.raises(WriteError):
            scored.save(tmp_path / "new", cases=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(folder) == before and not (tmp_path / "new").exists()


def test_a_second_writer_is_refused_and_a_reader_is_not(folder):
    with changing(folder):
        for write in (lambda: update(folder, TODAY), lambda: oddfleet.scan(TODAY, out=folder)):
            with pytest.raises(BusyError, match="another scan or update"):
                write()
        assert len(load_run(folder).ranking) == len(TODAY)


def test_a_reader_that_a_writer_overtakes_starts_again(folder):
    seen = []

    def read(state):
        if not seen:
            oddfleet.score(folder, days(readings(), 0, STORED + 1)).save(folder, cases=1)
        seen.append(state)
        return state.frame("ranking")["last_seen"].max()

    assert read_state(folder, read) == TODAY["date"][0] and len(seen) == 2


@pytest.mark.parametrize("harm", ["flipped", "cut", "deleted"])
def test_damage_to_any_file_is_named_and_nothing_is_removed(folder, harm):
    state = State.of(folder)
    # An update writes the run anew, and does not read it.
    for name in (name for name in state.files if not name.startswith("run")):
        path = folder / "saved" / name
        whole = path.read_bytes()
        flipped = bytearray(whole)
        flipped[len(whole) // 2] ^= 1
        path.unlink() if harm == "deleted" else path.write_bytes(flipped if harm == "flipped" else whole[:-1])
        before = contents(folder)
        with pytest.raises(InputError, match=f"{name}: damaged or missing"):
            update(folder, TODAY)
        assert contents(folder) == before
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (lambda text: text[:100], "damaged"),
        (lambda text: text.replace("readings-", "reading5-"), "damaged"),
        (lambda text: text.replace('"ledger.', '"ledge7.'), "damaged"),
        (lambda text: json.dumps({"state": "Ohio"}), "not written by oddfleet"),
        (lambda text: json.dumps({"oddfleet_format": 3}), "format 3.*upgrade"),
    ],
)
def test_a_damaged_foreign_or_newer_state_is_refused_and_nothing_is_removed(folder, rewrite, message):
    path = folder / "saved" / "state.json"
    path.write_text(rewrite(path.read_text()))
    before = contents(folder)
    for use in (oddfleet.load, lambda folder: update(folder, TODAY)):
        with pytest.raises(InputError, match=message):
            use(folder)
    assert contents(folder) == before


def test_a_folder_without_a_scan_is_left_empty(tmp_path):
    with pytest.raises(InputError, match="no saved scan here"):
        update(tmp_path, TODAY)
    assert not os.listdir(tmp_path)
