import datetime as dt
import secrets
import socket
import traceback

import numpy as np
import polars as pl
import pytest
from data.exports import assert_same, meters, read, tills
from engines.messy import ROWS, assert_clean, opened

from oddfleet import InputError
from oddfleet.data.files import pieces
from oddfleet.data.files.databases import Destination, beside, connections, is_database, public_name, query_of
from oddfleet.data.files.table import read_cells
from oddfleet.data.known.labels import read_labels
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.data.readings import read_readings
from oddfleet.engines.recent import read_since

RANKING = pl.DataFrame(
    {"rank": [1, 2], "entity": ["007", "'); DROP TABLE sales; --"], "score": [2.5, np.nan], 'a "b" %s:c': [True, None]}
).with_columns(start=dt.date(2024, 1, 2))


@pytest.fixture(params=["sqlite", "postgres"])
def shop(request):
    database = request.getfixturevalue(request.param)
    database.fill("sales", "till text, date date, revenue numeric, receipts integer", ROWS)
    return database


def test_a_query_a_table_or_the_only_table(shop):
    assert_clean(shop.url, "auto", query="SELECT * FROM sales WHERE till NOT LIKE '%:x%' AND till <> '@#';")
    assert_clean(f"{shop.url}#sales", "memory")
    assert_clean(shop.url, "disk")
    shop.run("CREATE TABLE other (x integer)")
    with pytest.raises(InputError, match="(?=.*'sales')(?=.*'other').*--query"):
        read(shop.url)
    with pytest.raises(InputError, match="no rows"):
        read(f"{shop.url}#other")


def test_a_large_result_is_never_held_whole(shop, monkeypatch):
    monkeypatch.setattr(connections, "BATCH_CELLS", 100)
    monkeypatch.setattr(pieces, "HELD_CELLS", 200)
    heights, write = [], pl.DataFrame.write_parquet
    monkeypatch.setattr(pl.DataFrame, "write_parquet", lambda f, *a, **k: heights.append(f.height) or write(f, *a, **k))
    assert_clean(
        shop.url,
        "auto",
        query="SELECT *, CASE WHEN date > '2024-02-08' THEN 'x' END AS remark FROM sales ORDER BY date",
    )
    assert heights[:8] == [20] * 8


def test_sites_and_labels_come_from_tables_or_from_sql(shop):
    shop.fill("sites", "till text, region text, label integer", pl.DataFrame({"t": ["007"], "r": ["N"], "l": [1]}))
    for side in (f"{shop.url}#sites", beside("select till, region, label from sites", f"{shop.url}#sales")):
        assert read(shop.url, query="sales", sites=side).attributes["region"][0] == "N"
        assert read_labels(side, ["007", "8"]).values[0] == 1


def test_a_query_cannot_change_anything(shop):
    for sql in ("DELETE FROM sales", "DELETE FROM sales RETURNING *", "SELECT 1; COMMIT; DELETE FROM sales"):
        with pytest.raises(InputError, match="refused"):
            read(shop.url, query=sql)
    assert shop.run("SELECT count(*) FROM sales") == [(len(ROWS),)]


@pytest.mark.parametrize("date", ["date", "substr(d, 9, 2) || '/' || substr(d, 6, 2) || '/' || substr(d, 1, 4)"])
def test_only_the_rows_since_the_last_day_are_read(shop, date):
    rows = "(SELECT *, CAST(date AS text) AS d FROM sales) s"
    options = FileOptions(query=f'SELECT till, {date} AS "Day", revenue FROM {rows} -- all of it')
    layout = read_readings(shop.url, ReadOptions(query=options.query)).layout
    recent = read_since(shop.url, options, layout, np.datetime64("2024-02-02"))
    assert recent.frame.height == len(ROWS.filter(pl.col("date") >= dt.date(2024, 2, 2)))
    assert read_since(shop.url, options, layout, np.datetime64("2025-01-01")) is None


def test_the_ranking_replaces_only_our_own_table(shop):
    target = Destination.of("ranking", shop.url)
    target.write(RANKING.drop("start"))
    target.write(RANKING)
    shop.run("CREATE VIEW top AS SELECT entity, score FROM ranking")
    target.write(RANKING)
    assert shop.run("SELECT * FROM top") == [("007", 2.5), (RANKING["entity"][1], None)]
    assert read_cells(f"{shop.url}#ranking").frame.columns == RANKING.columns
    shop.run("ALTER TABLE ranking ADD COLUMN visited text")
    for name in ("sales", "ranking", "top"):
        with pytest.raises(InputError, match="left alone"):
            Destination.of(f"{shop.url}#{name}", "sales.csv")
    with pytest.raises(InputError, match="needs a database"):
        Destination.of("ranking", "sales.csv")


@pytest.mark.parametrize("later", [RANKING, RANKING.drop("start")])
def test_a_write_that_fails_leaves_the_earlier_ranking(shop, later, monkeypatch):
    target = Destination.of("ranking", shop.url)
    target.write(RANKING.head(1))
    for kind in (connections.Sqlite, connections.Server):
        monkeypatch.setattr(kind, "write", lambda *given, write=kind.write: (write(*given), 1 / 0))
    with pytest.raises(ZeroDivisionError):
        target.write(later)
    assert shop.run("SELECT entity, score FROM ranking WHERE start IS NOT NULL") == [("007", 2.5)]


def test_postgres_types_keep_their_digits_and_their_clock(postgres):
    hours = meters(48, count=2).with_columns(meter=pl.col("meter").str.replace("M", "87168712001234567890"))
    postgres.fill("hours", "meter numeric(21), time timestamptz, kwh numeric(9, 3)", hours)
    assert_same(read(postgres.url), read(hours))
    cells = read_cells(
        postgres.url, FileOptions(query="SELECT gen_random_uuid() AS a, 'NaN'::numeric AS a, '{1}'::int[]")
    )
    assert cells.frame.dtypes == [pl.String, pl.Float64, pl.String]


def test_sqlite_columns_of_mixed_types_and_a_bare_file(sqlite):
    sqlite.fill("sales", "till, date, revenue real, receipts", tills())
    sqlite.run("UPDATE sales SET revenue = 'n/a' WHERE rowid = 3")
    panel = opened(sqlite.url.removeprefix("sqlite:///"), "auto")[0]
    assert_same(panel, read(tills().with_columns(tills()["revenue"].scatter(2, None))))
    with pytest.raises(InputError, match="no such file"):
        read(sqlite.url + "x")


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://ann:hunter2@localhost:5432/shop", "postgresql://ann@localhost:5432/shop"),
        ("postgresql://ann:hun@t/e?r#2@localhost/shop#sales", "postgresql://ann@localhost/shop#sales"),
        ("postgres://a@b:hun ter2@localhost/shop", "postgres://a@b@localhost/shop"),
        ("postgresql://localhost:1/shop?user=a@b&password=hun@ter2", "postgresql://localhost:1/shop"),
        ("postgresql://a:hunter2@localhost/s#SELECT 'a@b' FROM t", "postgresql://a@localhost/s#SELECT 'a@b' FROM t"),
        ("mssql+pyodbc:///?odbc_connect=PWD%3Dhunter2", "mssql+pyodbc:///"),
        ("jdbc:postgresql://localhost/shop;password=hunter2", "postgresql://localhost/shop"),
        ("postgresql:/ann:hunter2@localhost/shop", "postgresql://ann@localhost/shop"),
        ("postgresql://ann:hunter2/shop", "postgresql://ann"),
        ("ann:hunter2@localhost/shop", "ann:***@localhost/shop"),
        ("host=localhost password=hunter2", "host=localhost password=***"),
        ("SELECT a::int, 'b:c@d' FROM t WHERE pwd = 1", "SELECT a::int, 'b:c@d' FROM t WHERE pwd = 1"),
        ("C:/exports/a@b.csv", "C:/exports/a@b.csv"),
        ("s3a://bucket/a=1/b.csv", "s3a://bucket/a=1/b.csv"),
    ],
)
def test_no_name_holds_the_password(given, shown):
    assert public_name(given) == shown


def test_a_query_on_a_file_is_not_ignored(tmp_path):
    ROWS.write_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="--query needs a database"):
        opened(tmp_path, "auto", query="SELECT * FROM a WHERE revenue > 0")


def test_what_is_a_database_and_which_query_is_kept():
    assert not any(map(is_database, ["s3a://bucket/a.csv", "C:/a.csv", "a.csv", "-", ROWS]))
    assert query_of(["postgresql://a@localhost/s#sales"], None) == "sales"
    assert query_of(["postgresql://a@localhost/s"], "SELECT 1") == "SELECT 1"


def test_no_error_holds_the_password(postgres):
    server = postgres.url.partition("?")[0]
    login, _, place = server.rpartition("@")
    user, _, password = login.rpartition(":")
    wrong = secrets.token_hex(4)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        urls = [f"{user}:{wrong}@{place}", f"{user}:{wrong}@{wrong}@{place}", f"{user}@{place}?password={wrong}"]
        urls += [f"{login}@127.0.0.1:{closed.getsockname()[1]}/x", f"{login}@127.0.0.1:port/x", f"no{server}"]
        for url in [*urls, server]:
            with pytest.raises(InputError) as refusal:
                read(url, query="SELECT * FROM absent")
            told = "".join(traceback.format_exception(refusal.value))
            assert password not in told and wrong not in told
