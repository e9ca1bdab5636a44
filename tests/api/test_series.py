from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from series_samples import changed, hour, hourly, noise, seasonal, spans, spiked

from oddfleet import scan_series

STEPS = np.arange(1500)
ORDINARY = {
    "noise": noise(),
    "counts": np.random.default_rng(0).poisson(3, 1500),
    "walk": noise().cumsum(),
    "seasonal": seasonal(),
    "noiseless": np.sin(STEPS / 5),
    "trend": seasonal() + STEPS / 100,
    "line": STEPS * 0.5,
    "constant": np.full(1500, 7.0),
    "idle": np.where(STEPS // 50 % 2, seasonal(period=25) - 10, 1e-6 * noise()),
    "nightly job": noise() + 15 * (STEPS % 144 == 7),
    "gaps": np.where((noise(seed=1) > 1.6) | (abs(STEPS - 700) < 40), np.nan, seasonal()),
}


@pytest.mark.parametrize("train", [None, 600])
@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_series_have_no_events(name, train):
    result = scan_series(ORDINARY[name], train)
    assert result.events.is_empty()
    assert (result.scores["score"].is_finite().fill_null(False) == ~np.isnan(ORDINARY[name])).all()


def test_a_spike_is_a_point_with_its_reason():
    result = scan_series(hourly(power=spiked(500), heat=noise()))
    (event,) = result.events.to_dicts()
    assert (event["start"], event["end"], event["channel"], event["kind"]) == (hour(500), hour(500), "power", "point")
    assert event["observed"] - event["expected"] == pytest.approx(4, abs=0.4)
    assert event["reason"].startswith("reads 14.") and "about 10." in event["reason"]
    assert result.scores["score"].arg_max() == 500
    assert result.scores.columns == ["time", "score"]


@pytest.mark.parametrize(
    ("start", "stop", "change", "kind", "words"),
    [
        (492, 493, lambda values: values - 1.5, "contextual", "at other times"),
        (0, 1, lambda values: values + 4, "point", "outside the usual"),
        (1499, 1500, lambda values: values + 4, "point", "outside the usual"),
        (600, 700, lambda values: seasonal(100, 20), "collective", "pattern"),
        (600, 800, lambda values: values + 1, "collective", "for 200 readings where about"),
        (600, 800, lambda values: values + 0.5 * noise(200, 1), "collective", "jumpier"),
        (600, 700, lambda values: values[0], "stuck", "for 100 readings"),
    ],
)
def test_each_oddity_is_one_event_of_its_kind(start, stop, change, kind, words):
    result = scan_series(changed(seasonal(), start, stop, change))
    (event,) = result.events.to_dicts()
    assert event["kind"] == kind and words in event["reason"]
    np.testing.assert_allclose([event["start"], event["end"]], [start, stop - 1], atol=(stop - start) // 10)
    assert start - 2 <= result.scores["score"].arg_max() <= stop + 1


def test_a_change_that_stays_is_told_as_one():
    series = changed(seasonal(), 750, 1500, lambda values: values + 2)
    assert "level rises" in scan_series(series).events["reason"].item()
    series[1200] += 4
    assert spans(scan_series(series, 500)) == [(750, 1499, "collective"), (1200, 1200, "point")]


def test_a_stuck_sensor_is_told_its_value_and_its_cycle():
    event = scan_series(changed(seasonal(), 576, 600, lambda _: 10.125)).events.row(0, named=True)
    assert event["reason"] == "stuck at 10.125 for 24 readings" and event["expected"] > 10.5


def test_what_training_shows_twice_is_no_event():
    series = seasonal()
    series[[100, 1012, 1200]] += [4, 3, 9]
    assert [span[0] for span in spans(scan_series(series, 700))] == [1012, 1200]
    series[388] += 4
    assert [span[0] for span in spans(scan_series(series, 700))] == [1200]


def test_a_huge_spike_hides_no_other_and_repeats_excuse_none():
    series = seasonal()
    series[[100, 340, 580, 820, 1300]] += 3
    series[1000] = 1e12
    assert [span[0] for span in spans(scan_series(series))] == [100, 340, 580, 820, 1000, 1300]


def test_channels_that_part_are_out_of_step():
    follower = changed(noise() + 0.1 * noise(seed=1), 700, 760, lambda values: -values)
    (event,) = scan_series({"leader": noise(), "follower": follower}).events.to_dicts()
    assert "out of step" in event["reason"] and abs(event["start"] - 700) < 10 and abs(event["end"] - 760) < 10


def test_a_fault_in_several_channels_is_one_event():
    events = scan_series({"a": spiked(500), "b": spiked(500, seed=1), "c": noise()}).events
    assert len(events) == 1 and "also in" in events["reason"][0]


def test_rows_may_be_shuffled_repeated_absent_or_without_a_time():
    frame = hourly(value=spiked(500)).filter(~pl.int_range(pl.len()).is_between(900, 950))
    untimed = pl.DataFrame({"time": [None], "value": [3.0]}, frame.schema)
    frame = pl.concat([frame, frame[100:110].with_columns(pl.col("value") + 0.05), untimed])
    order = np.random.default_rng(0).permutation(len(frame))
    tidy, shuffled = scan_series(frame), scan_series(frame[order])
    assert shuffled.scores.equals(tidy.scores[order]) and shuffled.events.equals(tidy.events)
    assert tidy.scores["time"].equals(frame["time"]) and tidy.scores["score"].null_count() == 1
    assert spans(tidy) == [(hour(500), hour(500), "point")]
    assert all(words in " ".join(shuffled.notes) for words in ("time order", "repeat a time", "absent", "no time"))


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1000, 1e9)])
def test_units_do_not_matter(factor, offset):
    plain, scaled = scan_series(spiked()), scan_series(spiked() * factor + offset)
    np.testing.assert_allclose(scaled.scores["score"], plain.scores["score"], atol=1e-3)
    assert spans(scaled) == spans(plain)


def test_threads_do_not_matter(monkeypatch):
    monkeypatch.setenv("ODDFLEET_THREADS", "1")
    serial = scan_series(spiked())
    monkeypatch.setenv("ODDFLEET_THREADS", "3")
    with ThreadPoolExecutor(2) as pool:
        assert all(result.scores.equals(serial.scores) for result in pool.map(scan_series, [spiked()] * 2))


@pytest.mark.parametrize("length", [12, 13, 20, 31, 64])
def test_a_short_series_still_ranks_its_spike_first(length):
    assert scan_series(changed(noise(length), 6, 7, lambda _: 30)).scores["score"].arg_max() == 6
