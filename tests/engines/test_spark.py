"""On real executors, in processes of their own, bound to loopback."""

import os
import sys

import numpy as np
import pytest
from daily_fleets import STORED, assert_same, days, readings, update
from fleet.shops import name

import oddfleet
from oddfleet import InputError
from oddfleet.engines import spark as engine
from oddfleet.fleet import model

pyspark = pytest.importorskip("pyspark")
MASTER = "local-cluster[2,1,1024]"


def test_spark_ranks_as_the_local_engine_does(tmp_path, monkeypatch):
    """One test, since a session is slow to start."""
    monkeypatch.setattr(os, "environ", {**os.environ, "PYSPARK_PYTHON": sys.executable})
    monkeypatch.setattr(model, "SAMPLE_SIZE", 30)
    monkeypatch.setattr(engine, "KEPT_ENTITIES", 5)
    values = np.vstack([readings(), readings()[::-1] * 1.5])
    rows = days(values, 0, STORED).sample(fraction=1, shuffle=True, seed=0)
    rows.write_parquet(path := tmp_path / "rows.parquet")
    rows.write_csv(tmp_path / "rows.csv")
    local, fetched = oddfleet.scan(rows), []
    fetch = engine.SparkFleet.__call__
    monkeypatch.setattr(engine.SparkFleet, "__call__", lambda fleet, ids: fetched.extend(ids) or fetch(fleet, ids))

    with engine.spark_rows(path, MASTER, engine.ReadOptions()) as (table, _):
        context = table.sparkSession.sparkContext
        assert (context.master, context.uiWebUrl) == (MASTER, None)
        assert context.getConf().get("spark.driver.host") == "127.0.0.1"
        result = oddfleet.scan(table, out=tmp_path / "out", cases=3)
        assert len(set(fetched)) <= 35
        scored = oddfleet.score(tmp_path / "out", tmp_path / "rows.csv", engine="spark")
        with pytest.raises(InputError, match="Spark failed"):
            oddfleet.scan(tmp_path / "absent.parquet", engine="spark")

    assert_same(result.ranking, local.ranking)
    assert_same(scored.ranking, local.ranking)
    assert name(3) in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="stayed on Spark"):
        update(tmp_path / "out", days(values, STORED))


def test_a_table_in_memory_is_refused():
    with pytest.raises(InputError, match="takes a Spark DataFrame"):
        oddfleet.scan(days(readings(), 0, 20), engine="spark")
