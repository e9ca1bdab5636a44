"""The commands on a real PostgreSQL, as a nightly job would run them."""

import sys
from urllib.parse import urlsplit

import numpy as np
import polars as pl
import pytest
from daily_fleets import CHEAT, SHOPS, STORED, contents, days, readings, stored_values
from fleet.shops import name

import oddfleet
from oddfleet.cli import main


def test_a_scan_and_its_updates_keep_a_table_and_no_password(postgres, tmp_path, monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["oddfleet", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0

    monkeypatch.chdir(tmp_path)
    url, rows = postgres.url, days(readings(), 0, STORED + 3).select("shop", "date", "revenue")
    postgres.fill("sales", "shop text, date date, revenue numeric", rows)
    postgres.run(f"CREATE TABLE late AS SELECT * FROM sales WHERE date > '{rows['date'].unique().sort()[STORED - 1]}'")
    postgres.run("DELETE FROM sales WHERE date IN (SELECT date FROM late)")
    sites, labels = "SELECT DISTINCT shop, right(shop, 1) AS region FROM sales", f"{url}#SELECT '{name(CHEAT)}' AS shop"
    writing = "--write-table", "ranking", "--cases", "1"

    assert not run("scan", url, "--query", "sales", "--sites", sites, "--labels", labels, "--out", "out", *writing)
    assert postgres.run("SELECT entity, region FROM ranking WHERE rank = 1") == [(name(CHEAT), name(CHEAT)[-1])]

    postgres.run("UPDATE sales SET revenue = 1 WHERE date < '2000-01-01' OR date = (SELECT min(date) FROM sales)")
    postgres.run("INSERT INTO sales SELECT * FROM late")
    postgres.run("DELETE FROM ranking")
    run("update", "out", url, "--refit", "never", *writing)
    np.testing.assert_array_equal(stored_values(tmp_path / "out"), readings()[:, : STORED + 3])
    assert postgres.run("SELECT count(*) FROM ranking") == [(SHOPS,)]

    assert not run("table", url, "--query", "SELECT * FROM late", "--out", "table")
    assert not run(
        "series", url, "--query", f"SELECT date, revenue FROM sales WHERE shop = '{name(1)}'", "--out", "one"
    )
    assert run("scan", url, "--query", "SELECT nothing", "--out", "out") == 2
    password = urlsplit(url).password
    assert password not in "".join(capsys.readouterr())
    assert not [path for path, content in contents(tmp_path).items() if password.encode() in content]


def test_a_ranking_merges_onto_integer_ids_without_pyarrow(monkeypatch):
    rows = days(readings(), 0, 40).with_columns(pl.col("shop").str.extract(r"(\d+)").cast(int))
    frame = rows.to_pandas()
    result = oddfleet.scan(frame)
    monkeypatch.setattr(pl.DataFrame, "to_pandas", None)
    merged = frame.merge(result.to_pandas(), on="shop")
    assert len(merged) == len(frame) and merged["shop"].astype(str).equals(merged["entity"].astype(str))
