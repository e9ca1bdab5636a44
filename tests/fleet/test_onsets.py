import numpy as np

from oddfleet.daily.onsets import BEFORE, WINDOWS, compare_windows


def gap_at(stream, end, window):
    start = end - window
    inside, before = stream[start:end], stream[max(start - BEFORE, 0) : start]
    if start < 0 or np.isnan(inside).all() or np.isfinite(before).sum() < 7:
        return np.nan
    return np.nanmean(inside) - np.nanmean(before)


def slow_comparison(stream, end, window):
    if np.isnan(gap := gap_at(stream, end, window)) or gap == 0:
        return 0, 0, 0
    inside, earlier = stream[end - window : end], np.abs([gap_at(stream, e, window) for e in range(end - window + 1)])
    usual = (np.nansum(earlier) + 28 * 1.3 / window**0.3) / (np.isfinite(earlier).sum() + 28)
    return gap, gap / usual * np.sqrt(np.isfinite(inside).mean()), np.nanstd(inside)


def test_windows_are_compared_as_the_slow_way_does():
    rng = np.random.default_rng(0)
    streams = rng.normal(size=(2, 3, 100)).astype(np.float32)
    streams[rng.random(streams.shape) < 0.2] = np.nan
    streams[1, 1], streams[1, 2] = 1, np.nan
    ends = np.array([[0, 12, 100], [3, 40, 77]])
    found = np.zeros((3, *ends.shape, len(WINDOWS), 3), np.float32)
    compare_windows(streams, ends, *found)
    for entity, end, window, stream in np.ndindex(found.shape[1:]):
        expected = slow_comparison(streams[entity, stream], ends[entity, end], WINDOWS[window])
        np.testing.assert_allclose(found[:, entity, end, window, stream], expected, atol=1e-3)
