import numpy as np
import pytest
from series_samples import noise, seasonal

from oddfleet.series.period import find_period


@pytest.mark.parametrize("period", [7, 24, 100, 365])
def test_finds_the_period_under_a_trend_gaps_and_a_spike(period):
    series = seasonal(3000, period) + 0.01 * np.arange(3000) + 0.2 * noise(3000, 1)
    series[::17], series[1001] = np.nan, 1e6
    assert find_period(series) == pytest.approx(period, rel=0.005)


@pytest.mark.parametrize("seed", range(10))
def test_noise_and_walks_have_none(seed):
    assert find_period(noise(1000, seed)) is None
    assert find_period(noise(1000, seed).cumsum()) is None


@pytest.mark.parametrize("series", [np.ones(100), np.arange(100.0), np.full(100, np.nan), np.ones(3)])
def test_flat_and_straight_series_have_none(series):
    assert find_period(series) is None


def test_two_bursts_are_no_cycle():
    series = np.random.default_rng(0).normal(size=3000)
    series[np.r_[500:540, 1200:1240]] += 8
    assert find_period(series) is None
