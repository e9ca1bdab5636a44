import numpy as np
import pytest
from series_samples import noise

from oddfleet.series.scoring.nearest_windows import WindowSample


@pytest.mark.parametrize(("count", "parts", "matches"), [(100, 1, 1), (1024, 4, 2), (2048, 8, 3)])
def test_equals_the_mean_of_the_best_match_in_each_part(count, parts, matches):
    features, starts = noise(count * 6).reshape(count, 6), np.arange(count)
    apart = np.sqrt(np.mean((features[:50, None] - features) ** 2, axis=2))
    apart[np.abs(starts[:50, None] - starts) < 9] = np.inf
    expected = np.sort(apart.reshape(50, parts, -1).min(axis=2))[:, :matches].mean(axis=1)
    found = WindowSample.of(features, starts, 16).distances(features[:50], starts[:50], 9)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_window_with_only_itself_to_match_is_unjudged():
    features = np.ones((3, 4))
    assert np.isnan(WindowSample.of(features, np.arange(3), 1).distances(features, np.arange(3), 5)).all()
