import polars as pl
from sample_tables import changed, orders
from typer.testing import CliRunner

from oddfleet import InputError
from oddfleet.cli import build_app


def run(*arguments):
    return CliRunner().invoke(build_app(), ["table", *map(str, arguments)], env={"COLUMNS": "200"})


def test_a_file_gives_a_ranking_a_report_and_a_summary(tmp_path):
    changed(orders(300), 9, km=5000, order="=SUM(A1)").write_csv(tmp_path / "orders.csv")
    result = run(tmp_path / "orders.csv", "--out", tmp_path / "out")
    assert "Flagged: 1 of 300 rows." in result.output
    assert "km is 5000.0, expected about" in result.output
    assert pl.read_csv(tmp_path / "out" / "ranking.csv")["order"][0] == "'=SUM(A1)"
    assert "1 of 300 rows is flagged" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_bad_rule_writes_nothing(tmp_path):
    orders(50).write_csv(tmp_path / "orders.csv")
    (tmp_path / "rules.txt").write_text("total > 5\nweight > 5\n")
    result = run(tmp_path / "orders.csv", "--rules", tmp_path / "rules.txt", "--out", tmp_path / "out")
    assert isinstance(result.exception, InputError)
    assert "'weight > 5'" in str(result.exception)
    assert not (tmp_path / "out").exists()
