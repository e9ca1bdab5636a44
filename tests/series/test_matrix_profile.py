import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from series_samples import changed, noise, seasonal

from oddfleet import InputError
from oddfleet.series.matrix_profile import DISTANCES, matrix_profile


def slow_profile(series, window, reference, distance):
    def windows(values):
        rows = sliding_window_view(values, window)
        if distance == "euclidean":
            return rows
        return (rows - rows.mean(axis=1, keepdims=True)) / np.maximum(rows.std(axis=1, keepdims=True), 1e-3)

    others = windows(series if reference is None else reference)
    apart = np.array([np.linalg.norm(others - row, axis=1) for row in windows(series)])
    if reference is None:
        steps = np.arange(len(apart))
        apart[np.abs(steps[:, None] - steps) <= np.ceil(window / 4)] = np.nan
    return apart


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("reference", [None, noise(700, 1).cumsum(), noise(25, 2)], ids=["self", "long", "short"])
def test_equals_comparing_every_pair(distance, reference):
    series = 50 + noise(1200).cumsum()
    series[100:160], series[300:350], series[[500, 900]] = 3.0, 7.0, np.nan
    found = matrix_profile(series, 21, reference, distance=distance, noise=1e-3)
    apart = slow_profile(series, 21, reference, distance)
    np.testing.assert_allclose(found.distance, np.fmin.reduce(apart, axis=1), atol=1e-6)
    matched = np.flatnonzero(found.match >= 0)
    assert len(matched) == len(apart) - 2 * 21
    np.testing.assert_allclose(apart[matched, found.match[matched]], found.distance[matched], atol=1e-6)


def test_a_long_series_agrees_across_restarts_and_threads(monkeypatch):
    series, reference = noise(9000).cumsum(), noise(60, 1).cumsum()
    found = matrix_profile(series, 16, reference).distance
    np.testing.assert_allclose(found, slow_profile(series, 16, reference, "correlation").min(axis=1), atol=1e-6)
    results = []
    for threads in "13":
        monkeypatch.setenv("ODDFLEET_THREADS", threads)
        results.append(matrix_profile(series, 16))
    np.testing.assert_array_equal(results[0].match, results[1].match)
    np.testing.assert_allclose(results[0].distance[::-1], matrix_profile(series[::-1], 16).distance, atol=1e-6)


def test_idle_stretches_are_no_discords():
    idle = np.arange(3000) // 150 % 2 == 0
    series = np.where(idle, 1e-6 * noise(3000), seasonal(3000, 50) - 10)
    distance = matrix_profile(changed(series, 1700, 1730, lambda values: -values), 50).distance
    assert 1650 < distance.argmax() < 1730
    assert distance[300:400].max() < 0.5


def test_refuses_a_window_that_does_not_fit():
    with pytest.raises(InputError, match="2 to 10"):
        matrix_profile(noise(10), 11)
