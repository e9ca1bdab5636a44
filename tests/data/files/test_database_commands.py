"""The commands on a real PostgreSQL, as a nightly job would run them, and on one that is down."""

import socket
import subprocess
import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
from daily_fleets import CHEAT, SHOPS, STORED, contents, days, readings, stored_values
from fleet.shops import name

from oddfleet.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["oddfleet", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0

    monkeypatch.chdir(tmp_path)
    return run


def test_a_scan_and_its_updates_keep_a_table_and_no_password(postgres, run, tmp_path, capsys):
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


@pytest.mark.parametrize(
    "words",
    [
        "scan URL --query sales", "table URL#sales", "series URL --query sales", "evaluate URL#sales",
        "scan sales.csv --sites URL#sites", "scan sales.csv --labels URL#labels",
        "scan sales.csv --write-table URL#ranking", "scan sales.csv --out URL", "review URL",
        "update URL sales.csv", "score URL sales.csv", "table sales.csv --out URL", "features sales.csv --out URL",
    ],
)  # fmt: skip
def test_a_server_that_is_down_costs_no_password(words, run, tmp_path, capsys):
    days(readings(), 0, 30).write_csv("sales.csv")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://ann:hunter2@127.0.0.1:{closed.getsockname()[1]}/shop"
        assert run(*words.replace("URL", url).split())
    printed = "".join(capsys.readouterr())
    assert "127.0.0.1" in printed and "hunter2" not in printed
    assert "hunter2" not in str([contents(tmp_path), *tmp_path.rglob("*")])


MERGE = """
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name == "pyarrow" else find(name, *more)
import numpy as np, pandas as pd, oddfleet

keys = {"shop": ["north", "south"], "till": range(8), "date": pd.date_range("2024-01-01", periods=30)}
sales = pd.MultiIndex.from_product(keys.values(), names=keys).to_frame(index=False)
sales["revenue"] = np.random.default_rng(0).normal(900, 50, len(sales))
for frame, ids in ((sales, ["shop", "till"]), (sales[sales.shop == "north"].drop(columns="shop"), ["till"])):
    merged = frame.merge(oddfleet.scan(frame, id=ids).to_pandas(), on=ids)
    assert len(merged) == len(frame) and merged["till"].dtype == frame["till"].dtype
    assert merged["entity"].astype(str).str[-1].tolist() == merged["till"].astype(str).tolist()
assert "pyarrow" not in sys.modules
"""


def test_a_ranking_merges_onto_the_users_ids_without_pyarrow():
    """In a process of its own, since pandas looks for pyarrow once."""
    done = subprocess.run([sys.executable, "-c", MERGE], capture_output=True, text=True)
    assert not done.returncode, done.stderr
