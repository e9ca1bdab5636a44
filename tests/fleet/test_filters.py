"""Each kernel against a slow, obvious version, on series with gaps, a constant one and an empty one."""

import numpy as np
import pytest

from oddfleet.fleet.baseline import filters

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture
def series():
    rng = np.random.default_rng(0)
    values = rng.standard_t(3, (6, 2, 60)).astype(np.float32)
    values[rng.random(values.shape) < 0.2] = np.nan
    values[0, 0], values[0, 1] = 3, np.nan
    return values


def slow_local_mean(row, reach):
    return np.array([np.nanmean(row[max(0, t - reach) : t + reach + 1]) for t in range(len(row))])


def test_mean(series):
    np.testing.assert_allclose(filters.mean_of(series), np.nan_to_num(np.nanmean(series, axis=-1)), atol=1e-6)


@pytest.mark.parametrize("reach", [0, 3, 100])
def test_local_mean(series, reach):
    slow = np.apply_along_axis(slow_local_mean, -1, series, reach)
    np.testing.assert_allclose(filters.local_mean(series, reach), slow, atol=1e-5)


def test_noise(series):
    def slow(row):
        moves = np.abs(np.diff(row[row == row]))
        return 0.9 * np.minimum(moves, 3 * moves.mean()).mean() if len(moves) else 0.0

    np.testing.assert_allclose(filters.noise_of(series), np.apply_along_axis(slow, -1, series), atol=1e-5)


def test_fast_part(series):
    fast, cycle = filters.fast_part(series, 5, 7)
    for at in np.ndindex(series.shape[:2]):
        quick = series[at] - slow_local_mean(series[at], 5)
        rhythm = np.resize(np.nan_to_num([np.nanmean(quick[phase::7]) for phase in range(7)]), 60)
        limit = 4 * np.nanmean(np.abs(quick - rhythm))
        np.testing.assert_allclose(cycle[at], rhythm, atol=1e-5)
        np.testing.assert_allclose(fast[at], np.clip(quick - rhythm, -limit, limit), atol=1e-4)


def test_level_and_spread(series):
    level, spread = filters.level_and_spread(2 * series, np.full(series.shape[:2], 2))
    assert (np.isnan(level) == np.isnan(series)).all()
    for at in np.ndindex(5, 2):
        there = ~np.isnan(series[1:][at])
        row = series[1:][at][there]
        before, after = np.r_[row[1], row[:-1]], np.r_[row[1:], row[-1]]
        middle = np.median([before, row, after], axis=0)
        np.testing.assert_allclose(level[1:][at][there], middle + np.clip(row - middle, -3, 3), atol=1e-5)
        np.testing.assert_allclose(spread[1:][at][there], np.sqrt(np.abs(row - before)) / 0.45, atol=1e-5)


def test_overlaps_and_blend(series):
    patterns = np.random.default_rng(1).normal(size=(2, 3, 60)).astype(np.float32)
    found, blended = np.empty((6, 2, 3), np.float32), np.zeros(series.shape, np.float32)
    filters.overlaps(series, patterns, found)
    filters.blend(found, patterns, blended)
    np.testing.assert_allclose(found, np.einsum("est,spt->esp", np.nan_to_num(series), patterns), atol=1e-4)
    np.testing.assert_allclose(blended, np.einsum("esp,spt->est", found, patterns), atol=1e-3)


def test_seen_before():
    rows = np.random.default_rng(2).integers(0, 90, (5, 70)) / 4
    slow = [[value in row[:t] for t, value in enumerate(row)] for row in rows]
    assert filters.seen_before(rows).tolist() == slow
