from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from oddfleet.api.features import extract_features
from oddfleet.cli import build_app
from oddfleet.features import CATALOGUE, CustomFeature

READINGS = pl.DataFrame(
    [
        (till, date(2024, 1, 1) + timedelta(day), size * (day * 7 % 20 + 0.5))
        for till, size in (("a", 0), ("b", 2))
        for day in range(20)
    ],
    schema=["till", "day", "revenue"],
    orient="row",
)


def test_the_function_gives_a_row_per_entity():
    result = extract_features(READINGS, features=[CustomFeature("first", lambda series: series[:, 0])], id="till")
    assert result.table.select("entity", "revenue: mean", "revenue: first").rows() == [("a", 0, 0), ("b", 20, 1)]
    assert result.table["revenue: skewness"][0] is None
    assert result.catalogue["feature"].to_list() == result.table.columns[1:]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_command_writes_the_same(tmp_path, kind):
    READINGS.write_csv(tmp_path / "tills.csv")
    arguments = ["features", str(tmp_path / "tills.csv"), "--out", str(tmp_path / "out"), "--format", kind]
    result = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert f"{len(CATALOGUE)} features of 2 entities" in result.output
    read = getattr(pl, f"read_{kind}")
    assert read(tmp_path / "out" / f"features.{kind}").rows() == extract_features(READINGS).table.rows()
    assert len(read(tmp_path / "out" / f"catalogue.{kind}")) == len(CATALOGUE)


def test_the_docs_list_the_catalogue():
    page = (Path(__file__).parents[2] / "docs" / "features.md").read_text(encoding="utf-8")
    listed = [line for line in page.partition("## Catalogue")[2].splitlines() if line.startswith("| `")]
    assert listed == [f"| `{feature.name}` | {feature.hypothesis} | {feature.description} |" for feature in CATALOGUE]
