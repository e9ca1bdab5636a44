import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest
from series_samples import changed, hour, hourly, noise, seasonal, spiked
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


def german(values):
    return "Zeit;Menge\n" + "".join(
        f"{hour(step):%d.%m.%Y %H:%M};{value:,.0f}\n".replace(",", ".") for step, value in enumerate(values)
    )


def registers():
    frame = hourly(Offtake=spiked(500), Injection=seasonal(seed=1) / 4).unpivot(index="time", variable_name="Register")
    return frame.sort("time", maintain_order=True).write_csv()


MESSY = {
    "thousands": (german(100 * spiked(500)), 1450),
    "placeholders": (hourly(power=changed(spiked(500), 700, 703, lambda _: -9999)).write_csv(), 14.5),
    "a dial": (hourly(reading=(5000 + spiked(500).cumsum()).round(2)).write_csv(), 14.5),
    "registers": (registers(), 14.5),
    "a total": (TEXT + "Total,15000\n", 14.5),
}


@pytest.mark.parametrize("name", MESSY)
def test_a_file_and_a_stream_read_alike(name, tmp_path):
    text, peak = MESSY[name]
    run("-", "--out", tmp_path, text=text)
    for events in (pl.read_csv(tmp_path / "events.csv"), pl.read_csv(run("-", "--follow", text=text).stdout.encode())):
        assert events["start"].to_list() == [str(hour(500))]
        assert events["observed"].item() == pytest.approx(peak, rel=0.03)


def test_follow_outlives_a_long_run_of_bad_lines():
    lines = TEXT.splitlines()
    lines[220:260] = ["sensor offline"] * 40
    result = run("-", "--follow", text="\n".join(lines[:521]))
    assert result.stderr.count("taken as a gap") == 40
    assert pl.read_csv(result.stdout.encode())["start"].to_list() == [str(hour(500))]


def test_reads_a_query(tmp_path):
    with closing(sqlite3.connect(tmp_path / "plant.db")) as database, database:
        database.execute("create table readings (time text, power real)")
        database.executemany("insert into readings values (?, ?)", pl.read_csv(TEXT.encode()).rows())
    (tmp_path / "clean.csv").write_text(hourly(power=seasonal(seed=1)).write_csv())
    url = f"sqlite:///{tmp_path / 'plant.db'}"
    run(url, "--query", "select * from readings", "--train", tmp_path / "clean.csv", "--out", tmp_path / "out")
    assert pl.read_csv(tmp_path / "out/events.csv")["start"].to_list() == [str(hour(500))]


def test_leaves_a_strangers_files_alone(tmp_path):
    (tmp_path / "events.csv").write_text("mine")
    assert "series-events.csv" in run("-", "--out", tmp_path, text=TEXT).stdout
    assert (tmp_path / "events.csv").read_text() == "mine"
    assert pl.read_csv(tmp_path / "series-events.csv")["channels"].to_list() == ["power"]
