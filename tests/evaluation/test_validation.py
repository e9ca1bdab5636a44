import numpy as np
import pytest
from learning.planted import planted

from oddfleet import InputError
from oddfleet.evaluation.methods import published_method
from oddfleet.evaluation.validation import cross_validate, make_trial
from oddfleet.learning.published import Published
from oddfleet.selection import CombinedSelector

FEATURES, TRUTH, KEYS = planted()
SOME = np.where(np.arange(200) % 2, TRUTH, np.nan)
CONFIRMED = np.where(TRUTH == 1, 1, np.nan)


def auc(trial, method):
    return cross_validate(trial, method).metrics()["value"][0]


def shuffled_trials(cleared, count):
    """Wide and short, where a leak would show most."""
    for seed in range(count):
        features, _, keys = planted(120, width=150, seed=seed)
        labels = np.repeat([1, 0, np.nan], [20, cleared, 100 - cleared])
        yield make_trial(features, np.random.default_rng(seed).permutation(labels), keys, folds=3, repeats=1)


@pytest.mark.parametrize("labels", [TRUTH, SOME, CONFIRMED])
def test_a_method_that_repeats_its_labels_learns_nothing(labels):
    def parrot(features, labels, keys):
        return labels, labels == 1

    assert auc(make_trial(FEATURES, labels, KEYS), parrot) == 0.5


@pytest.mark.parametrize("cleared", [0, 40])
@pytest.mark.parametrize("selection", [{}, {"keep": 10}])
def test_shuffled_labels_give_chance(cleared, selection):
    method = published_method(Published("logistic", selection=selection))
    assert np.mean([auc(trial, method) for trial in shuffled_trials(cleared, 12)]) == pytest.approx(0.5, abs=0.07)


def test_shuffled_labels_give_chance_with_the_forest():
    assert np.mean([auc(trial, published_method()) for trial in shuffled_trials(40, 6)]) == pytest.approx(0.5, abs=0.1)


def test_selecting_before_the_folds_would_be_caught():
    def leaky_auc(trial):
        chosen = CombinedSelector(keep=10).fit_transform(trial.features, trial.labels)
        return auc(make_trial(chosen, trial.labels, trial.keys, repeats=1), published_method(Published("logistic")))

    assert np.mean([leaky_auc(trial) for trial in shuffled_trials(40, 4)]) > 0.7


def test_real_labels_beat_chance_whatever_the_row_order_or_threads(monkeypatch):
    method = published_method(Published("logistic"))
    monkeypatch.setenv("ODDFLEET_THREADS", "1")
    result = cross_validate(make_trial(FEATURES, SOME, KEYS), method)
    assert result.scores.shape == (3, 100)
    assert result.metrics()["low"][0] > 0.8
    monkeypatch.setenv("ODDFLEET_THREADS", "3")
    backwards = cross_validate(make_trial(FEATURES[::-1], SOME[::-1], KEYS[::-1]), method)
    np.testing.assert_allclose(backwards.scores[:, ::-1], result.scores, atol=1e-9)


def test_it_says_when_unknowns_count_as_negative():
    trial = make_trial(FEATURES, CONFIRMED, KEYS)
    assert "170 unknown entities count as negative" in trial.notes[1]
    assert trial.scored.all() and not (trial.labels == 0).any()
    assert "100 unknown entities are not scored" in make_trial(FEATURES, SOME, KEYS).notes[1]
    assert make_trial(FEATURES, SOME, KEYS, unknown_as_negative=True).scored.all()
    assert len(make_trial(FEATURES, TRUTH, KEYS).notes) == 1


def test_few_cases_give_fewer_folds_or_a_refusal():
    labels = np.where(np.arange(200) < 2, 1, np.nan)
    trial = make_trial(FEATURES, labels, KEYS)
    assert trial.folds.max() == 1
    assert np.isfinite(cross_validate(trial, published_method(Published("logistic"))).scores).all()
    with pytest.raises(InputError, match="at least 2 confirmed cases and 2 others, not 2 and 0"):
        make_trial(FEATURES, labels, KEYS, unknown_as_negative=False)
