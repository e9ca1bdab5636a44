"""What is common in a series hides no fault, and each reason is true of the readings."""

from datetime import date, timedelta

import numpy as np
import pytest
from series_reasons import contradicted
from series_samples import changed, noise, seasonal, spans, spiked

from oddfleet import SeriesStream, scan_series

DAYS = [date(2022, 1, 1) + timedelta(step) for step in range(730)]
WEEKDAYS = np.array([day.weekday() < 5 for day in DAYS])
HABITS = {
    "month ends": np.array([(day + timedelta(1)).day == 1 for day in DAYS]),
    "last Fridays": np.array([day.weekday() == 4 and (day + timedelta(7)).day <= 7 for day in DAYS]),
    "two paydays": np.array([day.day in (10, 25) for day in DAYS]),
    "first three days": np.array([day.day <= 3 for day in DAYS]),
    "quarter starts": np.array([day.day == 1 and day.month % 3 == 1 for day in DAYS]),
    "Mondays": np.array([day.weekday() == 0 for day in DAYS]),
}


def scan(*data, **options):
    result = scan_series(*data, **options)
    assert contradicted(result) == []
    return result


def scattered(count, seed=0):
    return np.sort(np.random.default_rng(seed).choice(3000, count, replace=False))


def steps_of(result):
    return [step for start, end, _ in spans(result) for step in range(start, end + 1)]


@pytest.mark.parametrize("count", [3, 20, 60, 120])
@pytest.mark.parametrize("ground", [noise(3000), 10 * seasonal(3000)], ids=["noise", "cycle"])
def test_every_spike_is_an_event_however_many(ground, count):
    series = ground.copy()
    series[scattered(count, count)] += 30
    assert steps_of(scan(series)) == scattered(count, count).tolist()


def test_spikes_of_any_size_and_direction():
    series = noise(3000)
    series[scattered(60)] += np.linspace(14, 200, 60) * np.resize([1, -1, 1], 60)
    assert steps_of(scan(series)) == scattered(60).tolist()


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(("usual", "fault"), [(3, 0.5), (3, 1.6), (0.1, 1.6)])
def test_a_habit_is_no_event_and_hides_none(habit, usual, fault):
    payments = (1000 + 30 * noise(730)) * np.where(HABITS[habit], usual, 1)
    payments[409] *= fault
    result = scan({"date": DAYS, "payments": payments})
    assert [span[:2] for span in spans(result)] == [(result.scores["time"][409],) * 2]
    assert result.scores["score"].arg_max() == 409


def test_a_habit_of_the_wrong_size_is_an_event():
    payments = (1000 + 30 * noise(730)) * np.where(HABITS["month ends"], 3, 1)
    payments[395] *= 3
    assert steps_of(scan(payments)) == [395]


def test_spikes_hide_no_fault_of_another_shape():
    series = changed(10 * seasonal(3000), 1500, 1560, lambda values: 100 + noise(60))
    series[[step for step in scattered(60) if not 1450 < step < 1600]] += 30
    longest = max(spans(scan(series)), key=lambda span: span[1] - span[0])
    np.testing.assert_allclose(longest[:2], (1500, 1559), atol=8)


def test_spikes_that_training_has_are_no_events_but_a_dip_is():
    series = noise(3000)
    series[scattered(60)] += 30
    series[2500] -= 15
    assert steps_of(scan(series, 1000)) == [2500]


@pytest.mark.parametrize(
    "series",
    [
        np.exp(noise(3000)),
        np.where(noise(3000) > 2, np.exp(6 + noise(3000, 1) / 4), 0),
        noise(3000) + 30 * ((np.sin(np.arange(3000) / 150) > 0.5) & (noise(3000, 1) > 1)),
    ],
    ids=["heavy tail", "occasional sales", "bouts of work"],
)
def test_ordinary_bursts_are_no_flood_of_events(series):
    assert len(scan(series).events) <= 2


@pytest.mark.parametrize(("start", "stop"), [(100, 101), (101, 103), (104, 105), (100, 105)])
def test_weekdays_that_read_like_a_weekend(start, stop):
    rows = (1000 + 40 * noise(200)) * np.where(WEEKDAYS[:200], 1, 0.1)
    result = scan(changed(rows, start, stop, lambda values: values / 10))
    assert steps_of(result) == list(range(start, stop))
    assert result.events["expected"].item() == pytest.approx(1000, rel=0.1)


def test_a_dip_that_recovers_is_no_new_level():
    series = changed(1 + noise() / 200, 700, 1500, lambda values: values - 0.04)
    events = scan(changed(series, 700, 712, lambda values: values - 0.5)).events
    assert events["reason"].str.contains(r"(reads|averages) 0\.4").any()


def test_a_level_that_returns_is_not_said_to_stay():
    events = scan(changed(seasonal(), 400, 1100, lambda values: values + 3)).events
    rise, fall = events.sort("start")["reason"]
    assert "rises" in rise and "for some 7" in rise and "falls" in fall and "stays there" in fall


def test_an_event_names_all_its_channels_and_expects_something_of_each():
    struck = {f"pump {number}": spiked(500, seed=number) for number in range(6)}
    result = scan({**struck, "calm": noise()})
    (event,) = result.events.to_dicts()
    assert sorted(event["channels"]) == list(struck) and event["channels"][0] == event["channel"]
    assert all(name in event["reason"] for name in event["channels"][1:])
    np.testing.assert_allclose(result._expected[:, 500], [10.5] * 6 + [np.nan], atol=0.3)


def test_a_stream_tells_spikes_however_many():
    series, stream = noise(3000), SeriesStream()
    series[scattered(60)] += 30
    told = {event.start for reading in series for event in stream.update(reading).events}
    assert told <= set(scattered(60)) and len(told) > 0.85 * np.sum(scattered(60) >= 200)


def test_a_cycle_of_no_whole_number_of_steps_has_no_events():
    assert scan(np.arange(1000) % 37.3 / 37.3 + noise(1000) / 100).events.is_empty()
