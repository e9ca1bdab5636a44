import numpy as np
from scipy.stats import false_discovery_control

from oddfleet.learning.calibration import Tail, discoveries


def test_discoveries_are_benjamini_hochbergs():
    p_values = np.random.default_rng(0).random(500) ** 3
    assert (discoveries(p_values, 0.1) == (false_discovery_control(p_values) <= 0.1)).all()


def test_false_flags_keep_to_the_rate_when_the_tail_is_as_assumed():
    rng, shares = np.random.default_rng(0), []
    for _ in range(40):
        scores = np.r_[rng.exponential(size=5000), 7 + rng.exponential(size=50)]
        flags = scores >= Tail.of(scores).cut(scores, 0.2)
        shares.append(flags[:5000].sum() / flags.sum())
    assert 0.12 < np.mean(shares) < 0.22


def test_ordinary_or_equal_scores_are_not_flagged():
    for scores in (np.random.default_rng(0).normal(size=1000), np.zeros(50)):
        assert scores.max() < Tail.of(scores).cut(scores, 0.15)
