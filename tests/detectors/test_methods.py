"""What is particular to each detector."""

import numpy as np
import pytest
from sklearn import neighbors, svm
from sklearn.metrics import roc_auc_score

from oddfleet import detectors
from oddfleet.detectors.estimators.generalisation import tree_distances


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_neighbour_detectors_equal_those_of_scikit_learn():
    rows, new = normal(500, 4), normal(520, 4)[500:]
    theirs = neighbors.LocalOutlierFactor(7, novelty=True).fit(rows)
    ours = detectors.LocalOutlierFactor(7, scale=False).fit(rows)
    np.testing.assert_allclose(ours.training_scores_, -theirs.negative_outlier_factor_, rtol=1e-8)
    np.testing.assert_allclose(ours.score_samples(new), theirs.score_samples(new), rtol=1e-8)
    distances = detectors.NeighbourDistance(7, scale=False).fit(rows).training_scores_
    np.testing.assert_allclose(distances, theirs.kneighbors()[0][:, -1])


def test_lof_is_not_fooled_by_equal_values():
    rows = np.r_[np.full(10, 1e-3), np.linspace(0.1, 0.3, 30), 2, 7, 13, 21, 30][:, None]
    assert set(np.argsort(detectors.LocalOutlierFactor(5).fit(rows).training_scores_)[-5:]) == set(range(40, 45))


def test_rows_beyond_the_reference_sample_are_scored_too():
    rows = normal(600, 3)
    detector = detectors.NeighbourDistance(max_samples=100).fit(rows)
    np.testing.assert_array_equal(detector.training_scores_, detector.anomaly_score(rows))


@pytest.mark.parametrize("init", ["k-means++", "forgy", "random-partition"])
@pytest.mark.parametrize("by", ["size", "both"])
def test_a_small_far_cluster_is_odd(init, by):
    rows = normal(300, 2)
    rows[:9] += 25
    scores = detectors.ClusterDistance(3, init, by).fit(rows).training_scores_
    assert scores[:9].min() > scores[9:].max()


def test_there_are_no_more_clusters_than_distinct_rows():
    rows = np.zeros((30, 2))
    rows[:3] = [[1, 0], [0, 2], [3, 3]]
    assert len(detectors.ClusterDistance(15, by="distance").fit(rows).cluster_centers_) == 4


def test_the_univariate_scores_are_in_their_usual_units():
    rows = np.arange(101.0)[:, None]
    assert detectors.ZScore().fit(rows).anomaly_score([[150]])[0] == pytest.approx(100 / rows.std())
    assert detectors.InterquartileRange().fit(rows).anomaly_score([[150]])[0] == pytest.approx(1.5)


def test_the_svm_ranks_as_its_decision_function_and_learns_from_a_sample():
    rows = normal(200, 3)
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    theirs = svm.OneClassSVM(gamma=1 / 3, tol=1e-7).fit(rows).score_samples(rows + 0.1)
    ours = detectors.OneClassSVM().fit(rows).score_samples(rows + 0.1)
    np.testing.assert_allclose(np.exp(ours), theirs / 100, rtol=1e-4)
    assert len(detectors.OneClassSVM(max_samples=100).fit(normal(20_000, 3)).support_vectors_) <= 100


@pytest.mark.parametrize("name", ["default", "gaussian", "pca", "autoencoder", "bayesian-network", "lof"])
def test_a_broken_relation_is_found_though_each_value_is_ordinary(name):
    rows = normal(1000, 2)
    rows[:, 1] = rows[:, 0] + 0.05 * rows[:, 1]
    rows[0] = 1.4, -1.4
    scores = detectors.make_detector(name).fit(rows).training_scores_
    assert (scores > scores[0]).sum() < 10


def test_the_network_links_the_columns_that_depend_on_each_other():
    assert detectors.BayesianNetwork().fit(normal(3000, 4).cumsum(axis=1)).parents_.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("name", ["default", "histogram", "bayesian-network", "attribute-sampling"])
def test_a_category_never_seen_is_the_strangest(name):
    rows = np.random.default_rng(0).choice([0.0, 5, 10], (500, 2))
    detector = detectors.make_detector(name).set_params(categorical=[0, 1]).fit(rows)
    seen, unseen = detector.anomaly_score([[5, 5], [5, 7]])
    assert seen < unseen < np.inf


def test_odd_rows_do_not_hide_one_another_from_the_default():
    rows = normal(2000, 20)
    rows[:100, 3] += 7
    assert np.argsort(-detectors.OrdinaryNeighbours().fit(rows).training_scores_)[:90].max() < 100


def test_the_subspace_forest_sees_through_noise_columns():
    rows = normal(1000, 55)
    rows[:, :5] += 2 * rows[:, 5:6]
    rows[:40, :5] += 4 * normal(40, 5)[::-1]
    rows = np.delete(rows, 5, axis=1)
    plain, repaired = (
        roc_auc_score(np.arange(1000) < 40, detectors.make_detector(name).fit(rows).training_scores_)
        for name in ("forest", "subspace-forest")
    )
    assert repaired > max(plain + 0.1, 0.9)


def test_published_attribute_sampling_scores_a_number_by_its_bin_count():
    rows = np.r_[np.ones(57), 50, 50, 100][:, None]
    scores = detectors.AttributeSampling(2, n_repeats=1, published=True).fit(rows).training_scores_
    assert scores[[0, 57, 59]] == pytest.approx([1 / 57, 1 / 2, 1])


def test_published_attribute_sampling_takes_a_lone_row_for_normal_and_the_repaired_one_does_not():
    rows = np.r_[np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (50, 1)), [[2, 2]]].astype(float)
    published, repaired = (
        detectors.AttributeSampling(categorical=[0, 1], published=published).fit(rows) for published in (True, False)
    )
    assert published.training_scores_.max() < 3 * np.log(5)
    assert repaired.training_scores_.argmax() == 200


def test_tree_distance_is_the_share_of_the_levels_climbed():
    tree = {0: ("medical", "public"), 1: ("medical", "public"), 2: ("school", "public"), 3: ("medical", "private")}
    assert tree_distances(tree, np.arange(5.0), 0) == pytest.approx([0, 1 / 3, 2 / 3, 1, 1, 1])


def test_set_weights_can_be_given_or_learned():
    rows, is_case = normal(600, 8), np.arange(600) < 30
    rows[is_case, 2] += 3
    given = detectors.AttributeSampling(3, set_weights=[0, 2, 0]).fit(rows)
    np.testing.assert_allclose(given.training_scores_, 2 * given.set_scores(rows)[:, 1])
    plain = detectors.AttributeSampling().fit(rows).training_scores_
    taught = detectors.AttributeSampling().learn_weights(rows, np.where(np.arange(600) < 15, 1, np.nan))
    assert roc_auc_score(is_case[15:], taught.training_scores_[15:]) > roc_auc_score(is_case[15:], plain[15:]) + 0.03
