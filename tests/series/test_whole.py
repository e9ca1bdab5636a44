import numpy as np
import pytest
from series_samples import noise
from sklearn.base import clone

from oddfleet import InputError
from oddfleet.detectors import DETECTORS
from oddfleet.series.whole import WHOLE_SERIES_DETECTORS, make_whole_series_detector


def fleet():
    """Waves of any size, a little out of phase. Row 5 is noise, row 6 has gaps and row 7 has no readings."""
    waves = np.sin(np.arange(80) / 4 + 0.3 * noise(60)[:, None]) + 0.05 * noise(4800, 1).reshape(60, 80)
    waves[5], waves[6, 10:12], waves[7] = noise(80, 2), np.nan, np.nan
    return 100 + waves * np.exp(noise(60, 3))[:, None]


@pytest.mark.parametrize("name", WHOLE_SERIES_DETECTORS)
def test_finds_the_odd_series_whatever_the_order(name):
    series, order = fleet(), np.random.default_rng(0).permutation(60)
    detector = make_whole_series_detector(name).set_params(reference_size=40).fit(series)
    scores = detector.training_scores_
    assert np.nanargmax(scores) == 5
    assert np.flatnonzero(np.isnan(scores)).tolist() == [7]
    np.testing.assert_allclose(clone(detector).fit(series[order]).training_scores_, scores[order], atol=1e-9)
    np.testing.assert_allclose(detector.anomaly_score(series[5:6]), scores[5], atol=1e-9)


@pytest.mark.parametrize("name", WHOLE_SERIES_DETECTORS)
def test_equal_series_score_alike(name):
    detector = make_whole_series_detector(name).fit(np.ones((5, 20)))
    assert np.ptp(detector.training_scores_) == 0
    assert detector.anomaly_score(noise(20)[None])[0] > detector.training_scores_[0]


def test_a_series_is_not_its_own_neighbour():
    detector = make_whole_series_detector("dtw-neighbour").set_params(n_neighbors=1).fit(fleet())
    assert np.nanmin(detector.training_scores_) > 0


def test_names_are_their_own():
    assert not set(WHOLE_SERIES_DETECTORS) & set(DETECTORS)
    with pytest.raises(InputError, match="dtw-neighbour"):
        make_whole_series_detector("dtw")
