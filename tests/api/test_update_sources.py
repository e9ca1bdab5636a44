"""Updates from a database, in another encoding, and from pandas."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
from daily_fleets import days, stored_values, update
from fleet.shops import name, takings

import oddfleet
from oddfleet.store.appending import Added

VALUES = takings(12, 44)


def test_an_update_reruns_the_scans_query_and_writes_the_ranking_back(tmp_path):
    def run(sql, rows=None):
        with closing(sqlite3.connect(tmp_path / "shops.db")) as database, database:
            return database.execute(sql).fetchall() if rows is None else database.executemany(sql, rows)

    def insert(start, stop):
        run("INSERT INTO takings VALUES (?, ?, ?)", days(VALUES, start, stop).cast({"date": pl.String}).rows())

    url, out = f"sqlite:///{tmp_path}/shops.db", tmp_path / "out"
    run("CREATE TABLE takings (shop TEXT, date TEXT, revenue REAL)")
    insert(0, 42)
    oddfleet.scan(url, query=f"SELECT * FROM takings WHERE shop <> '{name(0)}'", write_table="ranked", out=out, cases=1)
    insert(42, 44)
    assert update(out, url, write_table="ranked").added == Added(22, 0, 0, 0)
    np.testing.assert_array_equal(stored_values(out), VALUES[1:])
    assert run("SELECT count(*), min(last_seen) FROM ranked") == [(11, "2024-02-13")]
    assert update(out, url).added == Added(0, 0, 0, 0)


def test_a_folder_remembers_an_encoding_that_an_update_brought(tmp_path):
    def written(start, stop, newcomer):
        rows = days(VALUES, start, stop)
        rows = pl.concat([rows, rows.filter(shop=name(0)).with_columns(shop=pl.lit("Łódź"))]) if newcomer else rows
        (path := tmp_path / f"{start}.csv").write_bytes(rows.write_csv().encode("cp1250"))
        return path

    oddfleet.scan(written(0, 42, False), out=tmp_path, cases=1)
    update(tmp_path, written(42, 43, True), encoding="cp1250")
    result = update(tmp_path, written(43, 44, True))
    assert result.added == Added(13, 0, 0, 0) and "Łódź" in result.ranking["entity"]


def test_rankings_merge_back_onto_integer_ids(tmp_path):
    rows = days(VALUES, 0, 44).with_columns(pl.col("shop").str.slice(4).cast(int))
    frame = pd.DataFrame({column.name: column.to_numpy() for column in rows})
    last = frame["date"] == frame["date"].max()
    results = (
        oddfleet.scan(frame[~last], out=tmp_path, cases=1),
        update(tmp_path, frame[last]),
        oddfleet.score(tmp_path, frame),
    )
    for result in results:
        merged = frame.merge(result.to_pandas(), on="shop")
        assert len(merged) == len(frame) and merged["score"].notna().all()
