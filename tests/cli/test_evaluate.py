import polars as pl
import pytest
from fleet.shops import frame_of, name, takings
from typer.testing import CliRunner

from oddfleet.cli import build_app


@pytest.fixture
def folder(tmp_path, monkeypatch):
    values = takings(50, 35)
    values[:6, 20:] /= 2
    frame_of(values).rename({"revenue": "=[b]revenue"}).write_csv(tmp_path / "shops.csv")
    (tmp_path / "cases.txt").write_text("\n".join([*map(name, range(6)), "shop9999"]))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "oddfleet-out"


def run(*arguments):
    return CliRunner().invoke(build_app(), arguments, env={"COLUMNS": "200"}, catch_exceptions=False).output


def test_labels_give_metrics_with_their_caveats_beside_a_scans_files(folder):
    folder.mkdir()
    (folder / "ranking.csv").write_text("kept")
    output = run("evaluate", "shops.csv", "--labels", "cases.txt", "--folds", "2", "--repeats", "1", "--format", "json")
    assert "not in the readings: 'shop9999'" in output
    assert "44 unknown entities count as negative" in output
    assert "Average precision" in output and "With each label hidden in turn" in output
    assert pl.read_json(folder / "evaluation-metrics.json")["roc_auc"].min() > 0.95
    assert (folder / "ranking.csv").read_text() == "kept"


def test_no_labels_give_limits_and_a_channels_name_stays_text(folder):
    output = run("evaluate", "shops.csv")
    assert "Share flagged: =[b]revenue cut" in output and "for 14 days" in output
    assert "0% (" in output and output.count("In brackets") == 1
    assert pl.read_csv(folder / "evaluation-limits.csv")["scheme"][0] == "'=[b]revenue cut"
