import numpy as np
import pytest

from oddfleet.fleet.evidence.standings import Ranks, Wear


def test_tails_count_ties_and_pass_over_nan():
    sample = np.array([[0], [0], [0], [2], [5], [np.nan]], np.float32)
    high, low = Ranks.fit(sample, np.array([0])).tails(np.array([[0], [2], [9], [np.nan]], np.float32))
    assert np.exp(-high[:, 0]) == pytest.approx([1, 3 / 6, 1 / 6, 1])
    assert np.exp(-low[:, 0]) == pytest.approx([4 / 6, 5 / 6, 1, 1])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_worn_end_is_the_restless_one_whichever_way_the_sensors_go(sign):
    rng = np.random.default_rng(0)
    wear = rng.random(300)
    features = (rng.normal(0, 0.2, (300, 8)) + wear[:, None] * [1, 1, *[sign] * 6]).astype(np.float32)
    found = Wear.fit(features, np.arange(8), np.arange(8) < 2).weigh(features, np.zeros(300, int))
    assert wear[np.argsort(-found.strength)[:30]].mean() > 0.85
