from dataclasses import replace

import numpy as np
import pytest

from oddfleet.learning.boosting import Binned, boost


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4000, 4)).astype(np.float32)
    features[rng.random(4000) < 0.1, 3] = np.nan
    odds = 2 * np.sign(features[:, 0] * features[:, 1]) + 2 * np.isnan(features[:, 3])
    target = rng.random(4000) < 1 / (1 + np.exp(-odds))
    return features, odds, boost(Binned.of(features), target, np.ones(4000), trees=80, feature_share=1, damping=30)


def test_learns_the_log_odds_of_an_interaction_and_of_a_missing_value(problem):
    features, odds, trees = problem
    assert np.abs(trees.log_odds(features) - odds).mean() < 0.6


def test_walk_against_a_slow_one_and_parts_add_up(problem):
    features, _, trees = problem

    def slow(row, feature, threshold, value):
        at = 0
        while at < len(feature):
            at = 2 * at + (2 if row[feature[at]] > threshold[at] else 1)
        return value[at]

    odds, parts = trees.explain(features[:30])
    each = list(zip(trees.feature, trees.threshold, trees.value, strict=True))
    np.testing.assert_allclose(odds, [sum(slow(row, *tree) for tree in each) for row in features[:30]])
    np.testing.assert_allclose(parts.sum(axis=1) + trees.value[:, 0].sum(), odds)


def test_first_cut_is_the_best_of_all():
    features = np.random.default_rng(1).integers(0, 10, (3000, 3)).astype(np.float32)
    trees = boost(Binned.of(features), features[:, 1] > 6, np.ones(3000), trees=1, depth=1, feature_share=1)
    assert trees.feature[0, 0] == 1 and 6 <= trees.threshold[0, 0] < 7
    assert trees.value[0, 1:] == pytest.approx([-0.24, 0.24], abs=0.01)


def test_trees_that_name_a_missing_feature_are_refused(problem):
    features, _, trees = problem
    with pytest.raises(ValueError, match="not there"):
        replace(trees, feature=trees.feature + 9).explain(features)
