import numpy as np
import polars as pl
import pytest
from series_samples import changed, hourly, noise, seasonal, spans, spiked

from oddfleet import InputError, scan_series
from oddfleet.learning.classifiers import installed_classifiers
from oddfleet.series.scoring import methods
from oddfleet.series.scoring.forecasts import _follow, seasonal_course

OWN = ("matrix-profile", "matrix-profile-euclidean", "seasonal", "autoregressive", "arima", "spectral", "hmm")


@pytest.mark.parametrize("train", [None, 800])
@pytest.mark.parametrize("detector", [*OWN, "hmm-discrete", "knn", "pca", "svm"])
def test_finds_a_spike_and_nothing_else(detector, train):
    result = scan_series(spiked(1100), train, detector=detector)
    assert spans(result) == [(1100, 1100, "point")]
    assert abs(result.scores["score"].arg_max() - 1100) < 48


@pytest.mark.parametrize("detector", OWN)
def test_noise_has_no_events(detector):
    assert scan_series(noise(800), detector=detector).events.is_empty()


@pytest.mark.parametrize("detector", methods.SERIES_DETECTORS)
def test_every_detector_takes_several_channels_with_gaps(detector):
    power = changed(seasonal(500, 10), 300, 320, lambda values: values + 2 * noise(20, 1))
    power[[50, 51, 200]] = np.nan
    result = scan_series(hourly(power=power, heat=seasonal(500, 10, 2)), detector=detector)
    assert result.scores["score"][300:320].mean() > result.scores["score"].quantile(0.85)
    assert set(result.events["channel"]) <= {"power"}


@pytest.mark.parametrize("classifier", installed_classifiers())
def test_a_classifier_finds_more_of_what_was_labelled(classifier):
    series = seasonal(1500, 20)
    for start in (200, 600, 1200):
        series[start : start + 30] += 2
    labels = pl.DataFrame({"start": [200, 600], "end": [229, 629]})
    found = spans(scan_series(series, labels=labels, classifier=classifier))
    np.testing.assert_allclose([span[:2] for span in found], [(200, 229), (600, 629), (1200, 1229)], atol=3)


def test_a_spike_at_500_with_window_48_is_in_its_event():
    assert spans(scan_series(spiked(500), detector="matrix-profile", window=48)) == [(500, 500, "point")]


def test_the_exact_profile_refuses_too_many_pairs(monkeypatch):
    monkeypatch.setattr(methods, "MOST_PAIRS", 1000)
    with pytest.raises(InputError, match="default detector"):
        scan_series(noise(), detector="matrix-profile")


def test_the_seasonal_course_is_the_median_of_five_earlier_cycles():
    values = noise(100)
    expected = [np.median(values[step - 35 : step : 7]) for step in range(35, 100)]
    np.testing.assert_allclose(seasonal_course(values, 7)[35:], expected)


def test_one_step_errors_equal_the_regression_and_a_spike_has_no_echo():
    values, weights = noise(50), np.array([0.2, 0.7, 0.1])
    expected = values[2:] - 0.2 * values[:-2] - 0.7 * values[1:-1] - 0.1
    np.testing.assert_allclose(_follow(values, weights, np.inf)[2:], expected)
    values[20] = 100
    assert np.flatnonzero(np.abs(_follow(values, weights, 10.0)) > 10).tolist() == [20]


def test_the_window_fits_between_the_gaps():
    series = np.where(np.arange(3000) % 170 < 30, np.nan, spiked(1100, length=3000, period=200))
    assert abs(scan_series(series, detector="matrix-profile-euclidean").scores["score"].arg_max() - 1100) < 50
    with pytest.raises(InputError, match="gaps leave nothing"):
        scan_series(series, detector="matrix-profile", window=200)
