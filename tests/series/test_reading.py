from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from series_samples import hour, hourly, noise, seasonal, spans, spiked

from oddfleet import InputError, scan_series
from oddfleet.data.options import ReadOptions
from oddfleet.data.single import read_single
from oddfleet.series.reading.series import on_steps


def read(data):
    return on_steps(read_single(data, ReadOptions()))


def test_every_kind_of_input_reads_alike(tmp_path):
    values = noise(50)
    hourly(value=values).write_csv(path := tmp_path / "a.csv")
    indexed = pd.Series(values, pd.date_range("2024-01-01", periods=50, freq="h"))
    for data in (values, values.tolist(), values[:, None], pl.Series(values), pd.Series(values), indexed, path, [path]):
        np.testing.assert_allclose(read(data).readings, [values])
    assert read(indexed).rows.times[1] == hour(1)


@pytest.mark.parametrize("first", [0, 100])
def test_step_numbers_do_not_become_dates(first):
    steps = np.arange(first, 60_000)
    assert read({"time": steps, "value": noise(len(steps))}).rows.times.to_list() == steps.tolist()


def test_a_response_time_is_a_reading():
    frame = {"response time": (1000 + 100 * noise(50)).astype(int), "load": noise(50)}
    assert read(frame).rows.names == ("response time", "load")


def test_weekends_that_never_have_readings_are_no_gaps():
    days = [day for step in range(70) if (day := date(2024, 1, 1) + timedelta(step)).weekday() < 5]
    assert read({"date": days, "sales": noise(50)}).steps.tolist() == list(range(50))


def test_a_mistyped_year_costs_no_memory():
    frame = hourly(value=noise(100)).vstack(pl.DataFrame({"time": [hour(10**6)], "value": [0.0]}))
    assert read(frame).readings.shape[1] < 2000


def test_irregular_times_are_taken_in_order():
    series = read({"time": np.abs(noise(100)).cumsum(), "value": noise(100)})
    assert series.steps.tolist() == list(range(100)) and any(note.kind == "irregular" for note in series.notes)


def test_a_length_a_date_and_a_file_train_alike(tmp_path):
    frame = hourly(value=spiked(1100))
    by_length = scan_series(frame, 720)
    for train in ("720", "2024-01-31", date(2024, 1, 31), hour(720)):
        assert scan_series(frame, train).scores.equals(by_length.scores)
    frame[:700].write_csv(tmp_path / "clean.csv")
    for detector in ("default", "seasonal"):
        by_file = scan_series(frame[720:], tmp_path / "clean.csv", detector=detector)
        assert spans(by_file) == spans(by_length) == [(hour(1100), hour(1100), "point")]
        assert len(by_file.scores) == 780


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": 5}, "at least 12"),
        ({"train": 200}, "leave some"),
        ({"train": "absent.csv"}, "nor a file"),
        ({"train": 0.5}, "whole number"),
        ({"values": "absent"}, "no column 'absent'"),
        ({"values": "note"}, "does not hold numbers"),
        ({"time": "note"}, "cannot read times"),
        ({"detector": "absent"}, "matrix-profile"),
        ({"window": 10}, "takes no --window"),
        ({"detector": "knn", "window": 150}, "does not fit"),
        ({"classifier": "svm"}, "--labels"),
        ({"labels": {"from": [1]}}, "start and end"),
        ({"labels": [("2030-01-01", "2030-01-02")]}, "no stretch labelled 1"),
    ],
)
def test_bad_choices_name_their_cure(settings, message):
    with pytest.raises(InputError, match=message):
        scan_series(hourly(value=seasonal(200), note=["fine"] * 200), **settings)


@pytest.mark.parametrize(("data", "message"), [([1.0, 2.0], "at least 12"), ({"note": ["a"] * 20}, "no column holds")])
def test_refuses_what_is_no_series(data, message):
    with pytest.raises(InputError, match=message):
        scan_series(data)
