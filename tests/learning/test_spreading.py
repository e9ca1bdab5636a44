import numpy as np
import pytest
from scipy.spatial.distance import cdist

from oddfleet import InputError
from oddfleet.learning.spreading import neighbour_graph, spread_labels


@pytest.mark.parametrize("alpha", [0.2, 0.9])
def test_agrees_with_the_closed_form(alpha):
    features = np.random.default_rng(0).normal(size=(120, 4))
    labels = np.r_[1, 1, 0, 0, 0, np.full(115, np.nan)]
    links = cdist(features, features).argsort().argsort() <= 7
    links = (links | links.T) & ~np.eye(120, dtype=bool)
    weights = links / np.sqrt(np.outer(links.sum(0), links.sum(0)))
    mass = np.linalg.solve(np.eye(120) - alpha * weights, np.column_stack([labels == 0, labels == 1]))
    spread = spread_labels(neighbour_graph(features), labels, alpha)
    np.testing.assert_allclose(spread.scores, mass[:, 1] / mass.sum(axis=1), atol=1e-9)
    assert spread.labels.tolist() == [1, 1, 0, 0, 0, *mass[5:].argmax(axis=1)]


def test_a_part_with_no_label_keeps_its_prior():
    features = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([0, 100, 200], 20)[:, None]
    labels, prior = np.full(60, np.nan), np.linspace(0, 1, 60)
    labels[0], labels[20] = 1, 0
    spread = spread_labels(neighbour_graph(features), labels, prior=prior)
    np.testing.assert_array_equal(spread.scores, np.r_[np.ones(20), np.zeros(20), prior[40:]])
    np.testing.assert_array_equal(spread.labels, np.repeat([1, 0, np.nan], 20))


@pytest.mark.parametrize("count", [1, 2, 30])
def test_tiny_fleets_of_equal_rows(count):
    labels = np.r_[1, np.full(count - 1, np.nan)]
    assert spread_labels(neighbour_graph(np.ones((count, 3))), labels).scores.tolist() == [1] * count


def test_bad_input_is_refused():
    graph = neighbour_graph(np.eye(3))
    with pytest.raises(InputError, match="NaN unknown"):
        spread_labels(graph, np.array([1, 0, -1]))
    with pytest.raises(InputError, match="between 0 and 1"):
        spread_labels(graph, np.array([1, 0, 0]), alpha=1)
