import json
import sys

import pytest
from daily_fleets import CHEAT, STORED, daily_folder, days, readings
from fleet.shops import name

from oddfleet.cli import main
from oddfleet.store.folder import changing


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command beside the folder `daily` and a week in which shop 9 drops; give its code and its output."""
    values = readings()
    values[9, STORED:] *= 0.3
    days(values, STORED, STORED + 7).write_csv(tmp_path / "week.csv")
    days(values, 0, STORED).write_csv(tmp_path / "year.csv")
    daily_folder(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["oddfleet", *line.split(), "--cases", "1"])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_summary_says_what_changed(run):
    code, out, _ = run("update daily week.csv")
    assert code == 0 and "1 newly flagged, 1 still flagged, 0 recovered" in out and name(9) in out


def test_json_is_all_that_is_printed_and_new_flags_can_fail_the_job(run):
    code, out, err = run("update daily week.csv --json --fail-on-new")
    summary = json.loads(out)
    assert (code, err, summary["format"], summary["last"]) == (10, "", 1, "2024-04-16")
    assert [(row["entity"], row["first_flagged"]) for row in summary["newly_flagged"]] == [(name(9), "2024-04-16")]
    assert summary["added"] == {"new": 420, "late": 0, "corrected": 0, "entities": 0}
    assert (summary["recovered"], summary["drift"]["detected"], summary["refitted"]) == ([], False, None)
    assert run("update daily week.csv --fail-on-new")[0] == 0


def test_each_kind_of_failure_has_its_code_and_one_line(run, tmp_path):
    with changing("daily"):
        busy = run("update daily week.csv --json")
    failures = [run("update daily absent.csv --json"), busy, run("score daily year.csv --out year.csv/in-a-file")]
    assert [(code, out, len(err.splitlines())) for code, out, err in failures] == [(2, "", 1), (3, "", 1), (4, "", 1)]


def test_score_writes_its_own_folder(run, tmp_path):
    code, out, _ = run("score daily year.csv --out scored --json --top 2 --format xlsx")
    flagged = json.loads(out)["flagged"]
    assert (code, len(flagged), flagged[0]["entity"]) == (0, 2, name(CHEAT))
    assert (tmp_path / "scored" / "ranking.xlsx").exists()
    assert "Scored with the model in daily" in run("score daily year.csv")[1]
