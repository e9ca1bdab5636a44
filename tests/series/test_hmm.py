from itertools import product

import numpy as np
import pytest
from series_samples import noise

from oddfleet import InputError
from oddfleet.series.hmm import Discrete, Gaussian, HiddenMarkovModel, train_hmm

START, MOVES = np.array([0.6, 0.4]), np.array([[0.8, 0.2], [0.3, 0.7]])
NORMAL = HiddenMarkovModel(START, MOVES, Gaussian(np.array([[0.0], [2.0]]), np.array([[1.0], [0.5]])))
SYMBOLIC = HiddenMarkovModel(START, MOVES, Discrete(np.array([[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]])))
SEQUENCES = [np.array(values, float) for values in ([0, 2, 2, 1, 0], [2, np.nan, 0, 1], [1], [2, 2, 0])]


def emitted(model, state, value):
    if np.isnan(value):
        return 1.0
    if model is SYMBOLIC:
        return model.emissions.chances[state, int(value)]
    mean, variance = model.emissions.means[state, 0], model.emissions.variances[state, 0]
    return np.exp(-((value - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


def every_path(model, sequence):
    paths = np.array(list(product(range(2), repeat=len(sequence))))
    chances = [
        START[path[0]]
        * MOVES[path[:-1], path[1:]].prod()
        * np.prod([emitted(model, *pair) for pair in zip(path, sequence, strict=True)])
        for path in paths
    ]
    return paths, np.array(chances)


@pytest.mark.parametrize("model", [NORMAL, SYMBOLIC], ids=["gaussian", "discrete"])
def test_one_round_equals_summing_over_every_path(model):
    starts, moves, weights, log_likelihood = np.zeros(2), np.zeros((2, 2)), np.zeros((2, 3)), 0
    for sequence in SEQUENCES:
        paths, chances = every_path(model, sequence)
        log_likelihood += np.log(chances.sum())
        seen = ~np.isnan(sequence)
        for path, share in zip(paths, chances / chances.sum(), strict=True):
            starts[path[0]] += share
            np.add.at(moves, (path[:-1], path[1:]), share)
            np.add.at(weights, (path[seen], sequence[seen].astype(int)), share)
    trained, shares = train_hmm(SEQUENCES, initial=model, iterations=1), weights / weights.sum(axis=1, keepdims=True)
    assert model.log_likelihood(SEQUENCES) == pytest.approx(log_likelihood)
    np.testing.assert_allclose(trained.start, starts / starts.sum())
    np.testing.assert_allclose(trained.transitions, moves / moves.sum(axis=1, keepdims=True))
    if model is SYMBOLIC:
        np.testing.assert_allclose(trained.emissions.chances, shares)
    else:
        np.testing.assert_allclose(trained.emissions.means[:, 0], shares @ [0, 1, 2])
        np.testing.assert_allclose(trained.emissions.variances[:, 0], shares @ [0, 1, 4] - (shares @ [0, 1, 2]) ** 2)


def test_recovers_two_channels_from_long_sequences():
    hidden = (np.random.default_rng(0).random((70, 2000)) < 0.05).cumsum(axis=1) % 2
    readings = hidden[:, :, None] * [4, -300] + noise(hidden.size * 2).reshape(70, 2000, 2) * [1, 100]
    model = train_hmm(readings, 2)
    np.testing.assert_allclose(np.sort(model.emissions.means[:, 0]), [0, 4], atol=0.05)
    np.testing.assert_allclose(np.diag(model.transitions), 0.95, atol=0.01)
    readings[3, 777, 0] = 40
    assert model.step_scores(readings)[3].argmax() == 777
    assert model.series_scores(readings).argmax() == 3


@pytest.mark.parametrize("size", [0, 1e-12])
def test_nearly_constant_data_gives_valid_probabilities(size):
    readings = 5 + size * noise(300).reshape(3, 100)
    model = train_hmm(readings, 3)
    np.testing.assert_allclose([*model.transitions.sum(axis=1), model.start.sum()], 1)
    assert np.isfinite([model.log_likelihood(readings), model.log_likelihood([[5, 1000]])]).all()


def test_new_symbols_are_strange_and_no_readings_are_unscorable():
    model = train_hmm([[0, 1] * 50], 2, emissions="discrete")
    usual, new, empty = model.series_scores([[0, 1, 0], [0, 7, 0], [np.nan]])
    assert usual < new < np.inf and np.isnan(empty)
    with pytest.raises(InputError, match="whole numbers"):
        model.series_scores([[0.5]])
