import numpy as np

from oddfleet.learning.calibration import discoveries
from oddfleet.learning.conformal import conformal_p_values, far_beyond, fewest_flags


def test_a_p_value_counts_ties_and_the_row_itself():
    assert conformal_p_values(np.array([3.0, 1, 2]), np.array([0.0, 2, 9])).tolist() == [1, 0.75, 0.25]


def test_the_false_discovery_rate_holds_for_any_shape_of_scores():
    random, shares = np.random.default_rng(0), []
    for _ in range(200):
        scores = random.pareto(1, 500) + 1000 * (np.arange(500) < 50)
        flagged = discoveries(conformal_p_values(random.pareto(1, 1000), scores), 0.1)
        shares.append(flagged[50:].sum() / max(flagged.sum(), 1))
    assert 0.06 < np.mean(shares) < 0.1


def test_fewest_flags_is_where_the_rule_starts_to_flag():
    least = fewest_flags(300, 1000, 0.05)
    flags = [discoveries(np.where(np.arange(1000) < odd, 1 / 301, 1), 0.05).sum() for odd in (least - 1, least)]
    assert flags == [0, least]


def test_only_a_score_far_beyond_the_normal_ones_needs_no_rank():
    normal, scores = np.random.default_rng(0).exponential(size=(2, 1000))
    scores[0] = 100
    assert np.flatnonzero(far_beyond(normal[:50], scores, 0.05)).tolist() == [0]
    assert not far_beyond(np.zeros(50), scores, 0.05).any()
