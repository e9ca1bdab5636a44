"""Each kernel against a slow, obvious version."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import ensemble

from oddfleet.detectors.isolation_trees import average_path_lengths, grow_trees
from oddfleet.detectors.nearest import nearest, nearest_others
from oddfleet.detectors.ordinary.coordinates import Points
from oddfleet.detectors.ordinary.reference_groups import GROUPS, group_references
from oddfleet.detectors.ordinary.regression import fit_category_effects, fit_regression
from oddfleet.detectors.sampling import content_order, sample_rows

SHAPES = {
    "gaussian": lambda random: random.normal(size=(1500, 9)),
    "one column": lambda random: random.normal(size=(700, 1)),
    "ties": lambda random: random.integers(0, 3, (1300, 3)).astype(float),
    "constant": lambda random: np.ones((600, 2)),
    "far from the origin": lambda random: 1e9 + random.normal(size=(600, 5)),
    "wild scales": lambda random: random.normal(size=(900, 4)) * 10.0 ** random.integers(-30, 30, (900, 1)),
    "few": lambda random: random.normal(size=(8, 70)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_nearest_is_exact_and_ties_go_to_the_first(shape):
    reference, queries = (SHAPES[shape](np.random.default_rng(seed)) for seed in (0, 1))
    slow = cdist(queries, reference)
    distances, found = nearest(reference, queries, 7)
    np.testing.assert_allclose(distances, np.sort(slow)[:, :7], rtol=1e-12)
    if shape != "wild scales":
        np.testing.assert_array_equal(found, np.argsort(slow, kind="stable")[:, :7])


def test_a_row_is_not_its_own_neighbour_but_its_copy_is():
    distances, found = nearest_others(np.array([[0.0], [0], [0], [5]]), 1)
    assert found[:, 0].tolist() == [1, 0, 0, 0]
    assert distances[:, 0].tolist() == [0, 0, 0, 5]


@pytest.mark.parametrize(("queries", "k"), [([[np.nan]], 1), ([[0.0]], 3), ([[0.0, 1]], 1)])
def test_nearest_refuses_what_it_cannot_search(queries, k):
    with pytest.raises(ValueError, match="cannot"):
        nearest(np.zeros((2, 1)), np.array(queries), k)


def slow_walk(trees, row):
    values, total = np.nan_to_num((row - trees.scales[0]) * (1 / trees.scales[1])).astype(np.float32), 0.0
    for columns, nodes in zip(trees.columns, trees.nodes, strict=True):
        at = 0
        while at >= 0:
            cut, left, right = nodes[int(at)]
            at = right if values[columns[int(at)]] > cut else left
        total += float(at)
    return 2 ** (total / len(trees.sizes))


@pytest.mark.parametrize("shape", ["gaussian", "ties", "constant", "few"])
def test_the_walk_follows_each_row_down_each_tree(shape):
    rows = SHAPES[shape](np.random.default_rng(0))
    rows[::5, 0] = np.nan
    trees = grow_trees(rows, 10)
    np.testing.assert_allclose(trees.score(rows)[-300:], [slow_walk(trees, row) for row in rows[-300:]], rtol=1e-12)


def test_the_forest_scores_as_that_of_scikit_learn():
    rows = np.random.default_rng(0).standard_t(4, (600, 4))
    theirs = -ensemble.IsolationForest(n_estimators=150, random_state=0).fit(rows).score_samples(rows)
    assert np.abs(grow_trees(rows, 1000).score(rows) - theirs).mean() < 0.01
    assert average_path_lengths(256)[[0, 1, 2, 256]] == pytest.approx([0, 0, 1, 10.2448], abs=1e-4)


def test_only_weighted_columns_that_vary_are_cut():
    rows = np.zeros((200, 300))
    rows[:, [5, 250]] = np.random.default_rng(0).normal(size=(200, 2))
    trees = grow_trees(rows, 5, weights=1.0 * (np.arange(300) != 5))
    assert {*trees.columns[0, : trees.sizes[0]]} == {250}


def test_damaged_trees_are_refused():
    trees = grow_trees(np.eye(5), 3)
    with pytest.raises(ValueError, match="not isolation trees"):
        replace(trees, columns=trees.columns + np.uint32(5))


def test_reference_groups_match_the_nearest_in_each_group():
    random = np.random.default_rng(0)
    levels = random.integers(0, 3, (50, 2), dtype=np.int32)
    points, weights = Points(random.normal(size=(50, 5)), levels, 0.5 + levels), random.uniform(1, 2, 7)
    drawn = np.stack([random.permutation(40)[:6] for _ in range(GROUPS)], axis=1).ravel()
    points.numbers[45, 1] = np.nan
    numbers = np.nan_to_num(points.numbers[:, None] - points.numbers[drawn]) ** 2
    categories = (levels[:, None] != levels[drawn]) * (points.rarities[:, None] ** 2 + points.rarities[drawn] ** 2)
    parts = np.concatenate([numbers, categories], axis=2) * weights**2
    squares = np.where(parts.any(axis=2), parts.sum(axis=2), np.inf).reshape(50, 6, GROUPS)
    groups = group_references(points, drawn, weights)
    distances, matches = groups.match(points)
    np.testing.assert_allclose(distances, np.sqrt(squares.min(axis=1)).mean(axis=1), rtol=1e-5)
    np.testing.assert_array_equal(matches, squares.argmin(axis=1) * GROUPS + np.arange(GROUPS))
    slow_gaps = np.take_along_axis(parts, matches[:, :, None], axis=1).sum(axis=1)
    np.testing.assert_allclose(groups.gaps(points, matches), slow_gaps, rtol=1e-4)


def test_a_residual_is_that_of_least_squares_on_the_values_present():
    random = np.random.default_rng(0)
    numbers, no_extras = random.normal(size=(4000, 4)) @ (np.eye(4) + 1) * 10, np.empty((4000, 0))
    regression = fit_regression(numbers, no_extras)
    others = np.column_stack([numbers[:, 1:3], np.ones(4000)])
    slow = numbers[:, 0] - others @ np.linalg.lstsq(others, numbers[:, 0])[0]
    numbers[:, 3] = np.nan
    residuals = regression.residuals(numbers, no_extras)
    # The gap is filled from the whole row, which shrinks the residual by a fixed factor.
    assert np.corrcoef(residuals[:, 0], slow)[0, 1] > 0.9999
    np.testing.assert_allclose(residuals[:, 3], 0, atol=1e-9)


def test_samples_ignore_row_order_and_split_up_repeated_rows():
    random = np.random.default_rng(0)
    rows = random.integers(0, 2, (4000, 2)).astype(float)
    rows[0, 0] = 1e30
    shuffled = random.permutation(rows)
    np.testing.assert_array_equal(rows[content_order(rows)], shuffled[content_order(shuffled)])
    assert np.unique(rows[sample_rows(rows, 200, 0)], axis=0, return_counts=True)[1].max() < 80


def test_category_effects_are_group_means_and_a_swap_gains_what_trying_it_would():
    random = np.random.default_rng(0)
    levels = random.integers(0, 3, 600)
    members, numbers = levels[:, None] == np.arange(3), random.normal(size=(600, 2)) + 5 * levels[:, None]
    numbers[::5, 0] = np.nan
    effects = fit_category_effects(numbers, members)
    means = np.array([np.nanmean(numbers[levels == level], axis=0) for level in range(3)])
    np.testing.assert_allclose(effects.residuals(numbers, members), np.nan_to_num(numbers - means[levels]), atol=0.01)

    def cost(extras):
        return ((effects.residuals(numbers[1:5], extras) / effects.noise) ** 2).sum(axis=1)

    tried = np.transpose([cost(members[1:5]) - cost(np.tile(one, (4, 1))) for one in np.eye(3)])
    np.testing.assert_allclose(effects.swap_gains(numbers[1:5], members[1:5], np.ones((3, 3), bool)), tried, atol=1e-8)
