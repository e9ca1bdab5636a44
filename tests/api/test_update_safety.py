"""Dry runs, undoing, alerts that must arrive, and feeds with part of the fleet."""

import errno
import os
import stat

import numpy as np
import polars as pl
import pytest
from daily_fleets import (
    CHEAT,
    SHOPS,
    STORED,
    assert_same,
    contents,
    daily_folder,
    days,
    readings,
    stored_values,
    update,
)
from fleet.shops import day, name

import oddfleet
from oddfleet import InputError
from oddfleet.daily.opening import REFITTED, open_run
from oddfleet.errors import SuspectFeedError
from oddfleet.store import models, verdicts
from oddfleet.store.findings import findings_in

VALUES = readings()
VALUES[9, STORED:] *= 0.3
WEEK = days(VALUES, STORED, STORED + 7)


@pytest.fixture
def folder(tmp_path):
    return daily_folder(tmp_path)


def test_a_dry_run_gives_the_updates_result_and_changes_nothing(folder):
    before, rehearsed = contents(folder), update(folder, WEEK, dry_run=True)
    assert contents(folder) == before and rehearsed.written == ()
    assert rehearsed.run.readings_of([name(9)]).values[0, 0, -1] == VALUES[9, STORED + 6]
    assert_same(rehearsed.changes, update(folder, WEEK).changes)


def test_a_suspect_feed_changes_nothing(folder):
    before = contents(folder)
    with pytest.raises(SuspectFeedError, match="--accept units"):
        update(folder, WEEK.with_columns(pl.col("revenue") * 100))
    assert contents(folder) == before


def test_the_last_seven_updates_can_be_undone_and_verdicts_stay(folder):
    rankings = []
    for today in range(STORED, STORED + 8):
        update(folder, days(VALUES, today))
        rankings.append([(folder / result).read_bytes() for result in ("ranking.csv", "changes.csv")])
    verdicts.record(folder, [verdicts.Verdict(name(CHEAT), verdicts.CONFIRMED, "Seen")])
    for kept in range(7, 0, -1):
        assert update(folder, None, undo=True).undone
        assert [(folder / result).read_bytes() for result in ("ranking.csv", "changes.csv")] == rankings[kept - 1]
        np.testing.assert_array_equal(stored_values(folder), VALUES[:, : STORED + kept])
    with pytest.raises(InputError, match="no update to undo"):
        update(folder, None, undo=True)
    again = update(folder, WEEK)
    assert again.newly_flagged["entity"].to_list() == [name(9)] and again.run.labels == {name(CHEAT): 1}


def test_undoing_the_first_update_leaves_the_scan(folder):
    update(folder, None, undo=True)
    assert findings_in(folder).changes is None and not (folder / "changes.csv").exists()


def test_an_alert_that_was_not_told_is_told_by_the_next_update(folder):
    def fail(result):
        raise BrokenPipeError

    for _ in range(2):
        with pytest.raises(BrokenPipeError):
            update(folder, WEEK, tell=fail)
    later = update(folder, days(VALUES, STORED + 7))
    assert later.newly_flagged["entity", "first_flagged"].rows() == [(name(9), day(STORED + 6))]
    assert update(folder, days(VALUES, STORED + 7)).newly_flagged.is_empty()


def test_an_open_ranking_and_a_share_that_cannot_flush_folders_fail_nothing(folder, monkeypatch):
    replace, fsync = os.replace, os.fsync

    def held(source, target):
        if os.path.basename(target) == "ranking.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    def files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")
        fsync(descriptor)

    monkeypatch.setattr(os, "replace", held)
    monkeypatch.setattr(os, "fsync", files_only)
    result = update(folder, WEEK)
    assert result.newly_flagged["entity"].to_list() == [name(9)] and folder / "scan-ranking.csv" in result.written
    assert name(9) in pl.read_csv(folder / "scan-ranking.csv").filter("flagged")["entity"]


def test_a_tenth_of_the_fleet_does_not_make_the_rest_silent_at_once(folder):
    def tenth(start, stop):
        return days(VALUES, start, stop).filter(pl.col("shop").is_between(pl.lit(name(6)), pl.lit(name(11))))

    for start, stop in ((100, 112), (112, 120)):
        result = update(folder, tenth(start, stop))
        assert (result.ranking["status"] == "active").all() and "only part of the fleet: 6 of 60" in " ".join(
            result.notes
        )
        assert (
            sorted(result.changes["entity"]) == [name(CHEAT), name(9)] and result.changes["first_flagged"].count() == 2
        )
        assert result.ranking["flagged"].sum() == 2
    update(folder, tenth(120, 145))
    assert (update(folder, tenth(145, 146)).ranking["status"] == "stopped").sum() == SHOPS - 6


def test_a_folder_outlives_its_recipe(folder, monkeypatch):
    flagged = findings_in(folder).flags
    monkeypatch.setattr(models, "RECIPE", -1)
    assert REFITTED in open_run(folder).notes and REFITTED in oddfleet.load(folder).notes
    result = update(folder, days(VALUES, STORED))
    assert "another version" in result.refitted and findings_in(folder).flags == flagged
