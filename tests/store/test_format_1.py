"""Folders as format 1 stored them. If this fails, users' folders no longer work: mend the code, not the fixtures."""

import datetime
import shutil
from pathlib import Path

import polars as pl
import pytest
from daily_fleets import contents
from polars.testing import assert_frame_equal

import oddfleet
from oddfleet.daily.opening import REFITTED, open_folder, open_run
from oddfleet.store import verdicts
from oddfleet.store.findings import findings_in
from oddfleet.store.history import History
from oddfleet.store.runs import load_run
from oddfleet.store.state import State

SCANNED = datetime.date(2024, 2, 25)


@pytest.fixture
def place(tmp_path, monkeypatch):
    for name in ("format_1.zip", "format_1_scored.zip"):
        shutil.unpack_archive(Path(__file__).with_name(name), tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def stored_rows(folder):
    history = History.load(State.of(folder))
    values = history.panel(history.index["entity"].to_list(), history.contents.calendar).values
    return values.swapaxes(1, 2).reshape(-1, values.shape[1]).tolist()


def judged(folder):
    return sorted((v.entity, v.action, v.note) for v in verdicts.history(folder))


def test_the_last_results_the_ledger_the_readings_and_the_verdicts_open_with_no_model(place):
    for path in place.glob("folder/saved/model-*"):
        path.unlink()
    findings, then = findings_in("folder"), pl.read_parquet("ranking.parquet")
    assert_frame_equal(findings.ranking, then)
    assert findings.flags == {"shop01": SCANNED, "shop03": SCANNED}
    assert stored_rows("folder") == pl.read_parquet("stored.parquet")["revenue", "receipts"].to_numpy().tolist()
    assert judged("folder") == [("shop02", "cleared", "Road works")]


def test_it_opens_for_the_review_and_for_scoring_and_stays_as_it_is(place):
    before, opened = contents("folder"), open_folder("folder")
    assert REFITTED in opened.run.notes and opened.run.labels == {"shop01": 1, "shop02": 0}
    assert sorted(opened.run.ranking.filter("flagged")["entity"]) == ["shop01", "shop03"]
    result = oddfleet.load("folder").score(["stored.parquet", "next.parquet"])
    assert REFITTED in result.notes and {"shop01", "shop03"} <= set(result.ranking["entity"][:3])
    assert result.ranking["town"].null_count() == 0 and contents("folder") == before


def test_an_update_refits_and_goes_on_from_the_ledger_and_can_be_undone(place):
    Path("folder/ranking.csv").write_text("with my notes")
    result = oddfleet.update("folder", "next.parquet", cases=1, refit="never")
    assert sorted(result.changes["entity", "change", "first_flagged"].rows()) == [
        ("shop01", "still flagged", SCANNED),
        ("shop03", "still flagged", SCANNED),
    ]
    assert "another version" in result.refitted and load_run("folder").labels == {"shop01": 1, "shop02": 0}
    assert (
        Path("folder/ranking-kept-1.csv").read_text() == "with my notes"
        and len(pl.read_csv("folder/ranking.csv")) == 50
    )
    assert len(stored_rows("folder")) == 50 * 58
    oddfleet.update("folder", undo=True, cases=1)
    assert len(stored_rows("folder")) == 50 * 57
    oddfleet.update("folder", "next.parquet", cases=1)
    assert judged("folder") == [("shop01", "confirmed", ""), ("shop02", "cleared", "Road works")]


def test_a_new_scan_keeps_the_labels_and_the_history(place):
    result = oddfleet.scan(["stored.parquet", "next.parquet"], out="folder", cases=1)
    assert result.run.labels == {"shop01": 1, "shop02": 0}
    assert len(stored_rows("folder/earlier-1")) == 50 * 57 and judged("folder/earlier-1") == judged("folder")


def test_a_folder_that_spark_wrote_keeps_every_entity(place):
    run = open_run("spark")
    assert len(run.ranking) == 130 > len(run.pool) and "stayed on Spark" in " ".join(map(str, run.notes))
    assert sorted(run.ranking["entity"][:2]) == ["shop001", "shop003"] and run.labels == {"shop002": 0}
    assert run.readings_of(["shop007"]).exempt.sum() == 3
    assert sorted(oddfleet.score("spark", "all.parquet").ranking["entity"][:3]) == ["shop001", "shop002", "shop003"]


def test_folders_that_score_wrote(place):
    assert open_run("scored-alone").ranking["entity", "flagged"].rows() == [("shop001", True)]
    last = pl.read_parquet("all.parquet").filter(pl.col("shop") < "shop040", date=datetime.date(2024, 2, 19))
    result = oddfleet.update("scored", last.with_columns(date=datetime.date(2024, 2, 20)), cases=1)
    assert result.run.labels == {"shop001": 1} and judged("scored") == [("shop001", "confirmed", "Second till")]
    assert result.still_flagged.filter(entity="shop001")["first_flagged"].item() == datetime.date(2024, 2, 19)
