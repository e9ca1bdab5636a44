"""Each row says where it stands, and its values are quoted as they stand there."""

import re
from datetime import datetime

import polars as pl
import pytest
from sample_tables import changed, expenses, orders

from oddfleet import scan_table

ODD = changed(expenses(200), 7, vendor="Skyways", category="Travel", amount=112_345.67)


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (lambda amount: f"{amount:.2f}", r"112345\.67, expected about 3\d\d "),
        (lambda amount: f"${amount * 10:,.2f}", r"\$1,123,456\.70, expected about 3,\d\d0 "),
        (lambda amount: f"{amount * 10:_.2f}".replace(".", ",").replace("_", "."), r"1\.123\.456,70, .* 3\.\d\d0 "),
        (lambda amount: f"{amount / 100:.4f}".replace(".", ","), r"1123,4567, expected about 3,\d"),
    ],
)
def test_values_are_quoted_as_written_and_expected_ones_in_the_same_style(tmp_path, write, reason):
    ODD.with_columns(amount=pl.Series(map(write, ODD["amount"]))).write_csv(tmp_path / "claims.csv", separator=";")
    assert re.match(f"amount is {reason}", scan_table(tmp_path / "claims.csv").ranking["reason"][0])


def test_a_typed_number_keeps_its_digits():
    assert scan_table(ODD).ranking["reason"][0].startswith("amount is 112345.67,")


def test_each_row_has_its_file_and_line(tmp_path):
    (tmp_path / "a.csv").write_text("Claims of the first quarter\n\n" + ODD[:100].write_csv())
    pl.concat([ODD[100:], changed(ODD[99], 0, claim="again")]).write_csv(tmp_path / "b.csv")
    ranking = scan_table([tmp_path / "a.csv", tmp_path / "b.csv"]).ranking.sort("row")
    assert ranking["file", "line"][[7, 100]].rows() == [(str(tmp_path / "a.csv"), 11), (str(tmp_path / "b.csv"), 2)]
    assert f"as in line 103 of {tmp_path / 'a.csv'}," in ranking["reason"][200]


def test_a_marked_ranking_of_a_file_gives_labels_and_the_users_line_column_stays(tmp_path):
    ODD.rename({"claim": "line"}).write_csv(tmp_path / "claims.csv")
    ranking = scan_table(tmp_path / "claims.csv").ranking
    assert ranking["line", "line (origin)"].row(0) == ("C-7", 9)
    ranking.with_columns(label=pl.when(pl.col("rank") == 1).then(0)).write_csv(tmp_path / "marked.csv")
    again = scan_table(tmp_path / "claims.csv", labels=tmp_path / "marked.csv").ranking
    assert again.filter(label=0)["row"].to_list() == [7]


def test_a_spreadsheets_dates_are_scored_as_dates(tmp_path):
    frame = changed(orders(500), 7, placed=datetime(2024, 5, 12, 3)).rename({"placed": "date"})
    serials = (pl.col("date") - datetime(1899, 12, 30)).dt.total_seconds() / 86_400
    frame.with_columns(serials).write_csv(tmp_path / "orders.csv")
    first = scan_table(tmp_path / "orders.csv").ranking.row(0, named=True)
    assert first["row"] == 7
    assert "Sunday" in first["reason"] or "03:00" in first["reason"]


def test_saving_leaves_a_strangers_file_alone(tmp_path):
    (tmp_path / "ranking.csv").write_text("mine")
    paths = scan_table(ODD).save(tmp_path)
    assert (tmp_path / "ranking.csv").read_text() == "mine"
    assert pl.read_csv(paths[0])["row"][0] == 7
