import numpy as np
import pytest

from oddfleet.fleet.evidence.flagging import OddsTail


def fleet(share, size=20_000):
    """True log likelihood ratios: ordinary entities read N(0, 1), and cases N(3, 1)."""
    rng = np.random.default_rng(0)
    case = rng.random(size) < share
    return 3 * rng.normal(3 * case) - 4.5, case


@pytest.mark.parametrize("share", [0.02, 0.15])
def test_chances_are_calibrated_and_flags_keep_the_rate(share):
    scores, case = fleet(share)
    tail = OddsTail.of_log_odds(scores)
    assert tail.chances(scores).mean() == pytest.approx(case.mean(), rel=0.05)
    assert 1 - case[scores >= tail.cut(scores, 0.1)].mean() < 0.13
    assert (scores[case] >= tail.cut(scores, 0.1)).mean() > 0.4


def test_scores_that_are_all_too_high_flag_next_to_nobody():
    scores = np.random.default_rng(0).normal(6, 1, 2000)
    assert not (scores >= OddsTail(0, 1).cut(scores, 0.1)).any()


def test_no_score_has_no_chance():
    assert np.isnan(OddsTail(0, 1).chances(np.array([np.nan, 1.0, -3]))).tolist() == [True, False, False]
