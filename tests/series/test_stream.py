import pickle

import numpy as np
import pytest
from series_samples import changed, hour, noise, seasonal, spiked

from oddfleet import InputError, SeriesStream


def follow(series, times=None, **settings):
    stream = SeriesStream(**settings)
    scored = [stream.update(value, time) for value, time in zip(series, times or range(len(series)), strict=True)]
    return scored, [event for each in scored for event in each.events] + list(stream.finish())


def test_says_when_it_is_warming_up():
    scored, _ = follow(noise(300))
    assert all(each.warming_up and each.score is None for each in scored[:200])
    assert all(not each.warming_up and each.score >= 0 for each in scored[200:])


def test_a_spike_is_told_at_once_and_only_once():
    scored, events = follow(spiked(900))
    assert [(event.start, event.end, event.kind) for event in events] == [(900, 900, "point")]
    assert scored[900].events and scored[900].score > 1


def test_never_looks_ahead():
    series = seasonal(900)
    assert follow(series)[0][:700] == follow(changed(series, 700, 900, lambda values: -values))[0][:700]


@pytest.mark.parametrize("series", [noise(3000), seasonal(3000), noise(3000).cumsum(), np.ones(600)])
def test_ordinary_readings_raise_nothing(series):
    assert follow(series)[1] == []


def test_a_lasting_event_is_told_again_with_its_extent():
    opened, closed = follow(changed(seasonal(), 900, 1000, lambda values: values[0]))[1]
    assert 900 < opened.start == closed.start < 915 and closed.end == 999
    assert closed.kind == "stuck" and "100 readings" in closed.reason


def test_an_event_of_several_cycles_has_no_echo():
    _, closed = follow(changed(seasonal(period=24), 1000, 1072, lambda values: values + 1))[1]
    assert closed.start == 1000 and 1071 <= closed.end < 1080 and closed.observed - closed.expected > 0.8


def test_a_lasting_change_becomes_ordinary():
    events = follow(changed(spiked(1400, period=24), 1000, 1500, lambda values: values + 1))[1]
    assert [event.start for event in events] == [1000, 1000, 1400]


def test_a_new_nightly_job_becomes_ordinary():
    series = seasonal(2400)
    series[1000::48] += 4
    starts = [event.start for event in follow(series)[1]]
    assert starts[0] == 1000 and max(starts) < 1400


def test_gaps_in_time_keep_the_phase():
    steps = [step for step in range(1500) if not 700 <= step < 725]
    series = changed(spiked(1200), 1000, 1003, lambda _: np.nan)[steps]
    assert [event.start for event in follow(series, [hour(step) for step in steps])[1]] == [hour(1200)]


def test_memory_is_bounded():
    stream, sizes = SeriesStream(history=256), []
    for _ in range(3):
        for value in seasonal(960, 24):
            stream.update(value)
        sizes.append(len(pickle.dumps(stream)))
    assert max(sizes) < 1.2 * min(sizes)


def test_names_the_channel_and_checks_their_number():
    readings = np.column_stack([noise(), spiked(900)])
    assert [event.channel for event in follow(readings, channels=["a", "b"])[1]] == ["b"]
    with pytest.raises(InputError, match="2 channels"):
        SeriesStream(["a", "b"]).update(1.0)
