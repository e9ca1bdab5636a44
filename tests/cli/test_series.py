import json
import subprocess
import sys

import polars as pl
import pytest
from series_samples import hour, hourly, noise, spiked
from typer.testing import CliRunner

from oddfleet import InputError
from oddfleet.cli import build_app

TEXT = hourly(power=spiked(500)).write_csv()


def run(*arguments, text=None):
    return CliRunner().invoke(build_app(), ["series", *map(str, arguments)], input=text, catch_exceptions=False)


def test_writes_scores_events_and_a_report(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    assert "point" in run(tmp_path / "a.csv", "--train", "2024-01-15", "--out", tmp_path / "out").stdout
    assert len(pl.read_csv(tmp_path / "out/scores.csv")) == 1500
    assert pl.read_csv(tmp_path / "out/events.csv")["start"].to_list() == [str(hour(500))]
    assert "1 odd stretch" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_reads_standard_input(tmp_path):
    run("-", "--out", tmp_path, "--format", "parquet", text=TEXT)
    assert pl.read_parquet(tmp_path / "events.parquet")["start"].to_list() == [hour(500)]


@pytest.mark.parametrize(
    ("text", "options", "start"),
    [
        (TEXT, [], str(hour(500))),
        (TEXT.partition("\n")[2], [], str(hour(500))),
        ("\ufeff" + hourly(power=spiked(500)).write_csv(separator=";", decimal_comma=True), [], str(hour(500))),
        ("\r\n".join(map(str, spiked(500))), [], 500),
        ("\n".join(map(str, spiked(500))).replace(".", ","), ["--decimal", ","], 500),
        ("Pump 7\n\n" + TEXT.replace("\n", "\n,kW\n", 1) + "Total,15000\n", [], str(hour(500))),
        (
            "\n".join(
                f"{step};{1000 * value:,.1f}".translate({44: 46, 46: 44}) for step, value in enumerate(spiked(500))
            ),
            ["--time", "column_1"],
            500,
        ),
    ],
    ids=["header", "no header", "semicolons", "bare numbers", "decimal commas", "title, units and total", "thousands"],
)
def test_follow_reads_lines_as_people_write_them(text, options, start):
    result = run("-", "--follow", "--format", "json", *options, text=text)
    assert [json.loads(line)["start"] for line in result.stdout.splitlines()] == [start]
    assert "Warming up" in result.stderr and "Warmed up" in result.stderr


def test_follow_outlives_a_bad_line_and_keeps_text_as_text():
    lines = TEXT.replace("power", "=power()").splitlines()
    lines[300] = f"{hour(299)},broken"
    result = run("-", "--follow", text="\n".join(lines))
    assert "line 301" in result.stderr
    assert pl.read_csv(result.stdout.encode())["channel"].to_list() == ["'=power()"]


def test_follow_keeps_a_channel_whose_first_cell_is_bad():
    lines = hourly(heat=noise(), power=spiked(500)).write_csv().splitlines()
    lines[1] = f"{hour(0)},0.1,#N/A"
    assert pl.read_csv(run("-", "--follow", text="\n".join(lines)).stdout.encode())["channel"].to_list() == ["power"]


def test_without_events_the_highest_score_is_named(tmp_path):
    assert "The highest score is at 2024-" in run("-", "--out", tmp_path, text=hourly(heat=noise()).write_csv()).stdout


def test_follow_prints_an_event_before_the_input_ends():
    command = [sys.executable, "-m", "oddfleet", "series", "-", "--follow"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write("".join(TEXT.splitlines(keepends=True)[:502]))
        process.stdin.flush()
        assert process.stdout.readline().startswith("start,end")
        assert process.stdout.readline().startswith(str(hour(500)))
    assert process.returncode == 0


def test_follow_refuses_what_it_would_ignore():
    with pytest.raises(InputError, match="--detector"):
        run("-", "--follow", "--detector", "arima", text=TEXT)
