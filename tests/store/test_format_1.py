"""A folder as format 1 stored it. If this fails, users' folders no longer work: mend the code, not the fixture."""

import datetime
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddfleet
from oddfleet.store import verdicts
from oddfleet.store.runs import load_run


@pytest.fixture
def place(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    return tmp_path


def assert_scores_as_then(ranking, path):
    columns = "entity", "score", "status", "start", "end", "town"
    # Features are float32, and processors add them up in different orders.
    assert_frame_equal(ranking[columns].sort("entity"), pl.read_parquet(path)[columns].sort("entity"), abs_tol=1e-3)


def test_the_ranking_the_readings_and_the_verdicts_are_whole(place):
    run, stored = load_run(place / "folder"), pl.read_parquet(place / "stored.parquet")
    assert_frame_equal(run.ranking, pl.read_parquet(place / "ranking.parquet"))
    values = run.readings_of(run.blind["entity"].to_list()).values
    assert values.swapaxes(1, 2).reshape(-1, 2).tolist() == stored["revenue", "receipts"].to_numpy().tolist()
    assert [(v.entity, v.action, v.note) for v in verdicts.history(place / "folder")] == [
        ("shop02", "cleared", "Road works")
    ]


def test_the_model_gives_the_same_scores(place):
    result = oddfleet.score(place / "folder", [place / "stored.parquet", place / "next.parquet"])
    assert_scores_as_then(result.ranking, place / "scored.parquet")


def test_an_update_goes_on_from_the_ledger(place):
    result, scanned = oddfleet.update(place / "folder", place / "next.parquet", cases=1), datetime.date(2024, 2, 25)
    assert sorted(result.changes["entity", "change", "first_flagged"].rows()) == [
        ("shop01", "still flagged", scanned),
        ("shop03", "still flagged", scanned),
    ]
    assert result.run.labels == {"shop01": 1, "shop02": 0} and result.refitted is None
