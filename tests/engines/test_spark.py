"""On real executors, in processes of their own, bound to loopback. A session is slow to start, so all share one."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from daily_fleets import STORED, assert_same, days, readings, update
from engines import messy
from fleet.shops import name

import oddfleet
from oddfleet import InputError
from oddfleet.engines.spark import fleet as engine
from oddfleet.engines.spark import session as sessions
from oddfleet.fleet import model
from oddfleet.lines.simulation import simulate_lines

pyspark = pytest.importorskip("pyspark")
pytestmark = pytest.mark.xdist_group("spark")
MASTER = os.environ.get("ODDFLEET_TEST_MASTER", "local-cluster[2,1,1024]")


@pytest.fixture(scope="module")
def spark():
    paths = os.pathsep.join(sys.path)  # The executors unpickle functions of the tests.
    with patch.dict(os.environ, PYSPARK_PYTHON=sys.executable, PYTHONPATH=paths):
        session = sessions._start(MASTER)
    session.conf.set("spark.sql.shuffle.partitions", 2)
    session.conf.set("spark.sql.codegen.wholeStage", False)  # Compiling takes longer than these few rows do.
    yield session
    session.stop()


def test_spark_ranks_as_the_local_engine_does(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "SAMPLE_SIZE", 30)
    monkeypatch.setattr(engine, "KEPT_ENTITIES", 5)
    values = np.vstack([readings(), readings()[::-1] * 1.5])
    rows = days(values, 0, STORED).sample(fraction=1, shuffle=True, seed=0)
    rows.write_parquet(path := tmp_path / "rows.parquet")
    rows.write_csv(tmp_path / "rows.csv")
    local, fetched = oddfleet.scan(rows), []
    fetch = engine.SparkFleet.__call__
    monkeypatch.setattr(engine.SparkFleet, "__call__", lambda fleet, ids: fetched.extend(ids) or fetch(fleet, ids))

    context = spark.sparkContext
    assert (context.uiWebUrl, context.getConf().get("spark.driver.host")) == (None, "127.0.0.1")
    result = oddfleet.scan(spark.read.parquet(str(path)), out=tmp_path / "out", cases=3)
    assert len(set(fetched)) <= 35
    assert_same(result.ranking, local.ranking)
    assert_same(oddfleet.score(tmp_path / "out", tmp_path / "rows.csv", engine="spark").ranking, local.ranking)
    assert name(3) in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="stayed on Spark"):
        update(tmp_path / "out", days(values, STORED))


def test_spark_reads_the_goods_and_habits_of_lines(spark, tmp_path):
    shops = simulate_lines(30, 60, cheats=2)
    shops.lines.write_parquet(path := tmp_path / "lines.parquet")
    result = oddfleet.scan(spark.read.parquet(str(path)), sites=shops.register, out=tmp_path / "out", cases=2)
    assert_same(result.ranking, oddfleet.scan(path, sites=shops.register).ranking)
    assert "of sales are" in result.ranking["reason"].head(2).str.join().item()


@pytest.mark.parametrize(
    "save",
    [
        messy.swapped_columns,
        messy.dotted_names_and_nanoseconds,
        messy.folders_of_ids,
        messy.zoned_times,
        messy.zeros_lost,
        messy.utf16,
    ],
)
def test_a_messy_file_gives_the_clean_panel(spark, save, tmp_path):
    (folder := tmp_path / "a [b] ü").mkdir()
    save(folder)
    messy.assert_clean(folder, "spark")


def test_a_file_that_spark_cuts_in_two_is_read_by_its_one_header(spark, tmp_path):
    messy.german_report(tmp_path)
    spark.conf.set("spark.sql.files.maxPartitionBytes", 4000)
    try:
        messy.assert_clean(tmp_path.as_uri(), "spark", encoding="cp1252")
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


def test_refusals_name_their_cause(spark, tmp_path):
    with pytest.raises(InputError, match="Spark failed"):
        messy.opened((tmp_path / "absent.parquet").as_uri(), "spark")
    messy.ROWS.write_csv(tmp_path / "a.csv")
    messy.ROWS.select("till", "date", litres=pl.col("revenue")).write_csv(tmp_path / "b.csv")
    with pytest.raises(InputError, match="b.csv: its columns"):
        messy.opened(tmp_path, "spark")


def test_a_scan_from_a_thread_leaves_the_users_session_as_it_was(spark, tmp_path):
    messy.ROWS.write_parquet(tmp_path / "a.parquet")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(messy.assert_clean, tmp_path, "spark").result()
    assert spark.range(3).count() == 3 and spark.conf.get("spark.sql.session.timeZone") == "Asia/Tokyo"
    assert spark.conf.get("spark.sql.legacy.parquet.nanosAsLong") == "false"


def test_a_session_of_ours_stops_when_its_last_scan_ends(monkeypatch):
    monkeypatch.setattr(sessions, "_users_session", lambda: None)
    with patch.object(sessions, "_start") as start:
        with sessions.spark_session(None):
            with sessions.spark_session(None):
                pass
            start.return_value.stop.assert_not_called()
        assert start.call_count == start.return_value.stop.call_count == 1


def test_a_table_in_memory_is_refused():
    with pytest.raises(InputError, match="takes a Spark DataFrame"):
        oddfleet.scan(days(readings(), 0, 20), engine="spark")
