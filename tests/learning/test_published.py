import numpy as np
import pytest
from learning.planted import planted
from sklearn.metrics import roc_auc_score

from oddfleet import InputError
from oddfleet.learning import published
from oddfleet.learning.published import Published, fit_published
from oddfleet.selection import SELECTORS

FEATURES, TRUTH, KEYS = planted()
CONFIRMED = np.where(np.arange(200) < 10, 1, np.nan)


def test_learns_from_confirmed_cases_alone_whatever_the_row_order():
    model = fit_published(FEATURES, CONFIRMED, KEYS)
    assert roc_auc_score(TRUTH[10:], model.scores(FEATURES)[10:]) > 0.9
    assert "50 unknown ones were drawn" in model.notes[0]
    backwards = fit_published(FEATURES[::-1], CONFIRMED[::-1], KEYS[::-1])
    np.testing.assert_array_equal(backwards.scores(FEATURES), model.scores(FEATURES))


@pytest.mark.parametrize("selector", SELECTORS)
def test_every_selector_finds_the_signal(selector):
    labels = np.where(np.arange(200) % 2, TRUTH, np.nan)
    model = fit_published(FEATURES, labels, KEYS, Published("logistic", selector))
    assert {0, 1, 2} & set(model.selected)
    assert not model.fell_back
    assert roc_auc_score(TRUTH[::2], model.scores(FEATURES[::2])) > 0.95


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("width", [1, 4])
def test_one_label_of_each_kind_is_enough(selector, width):
    labels = np.r_[1, np.full(198, np.nan), 0]
    for spread in True, False:
        model = fit_published(FEATURES[:, :width], labels, KEYS, Published("bayes", selector, spread=spread))
        assert np.isfinite(model.scores(FEATURES[:, :width])).all()


def test_a_large_fleet_is_fitted_on_a_sample(monkeypatch):
    monkeypatch.setattr(published, "MOST_UNKNOWNS", 60)
    assert fit_published(FEATURES, CONFIRMED, KEYS, Published("knn")).classifier[-1].n_samples_fit_ == 70


@pytest.mark.parametrize(
    ("features", "labels", "words"),
    [
        (FEATURES, CONFIRMED * 0, "at least one confirmed"),
        (FEATURES, np.ones(200), "cleared or unknown"),
        (np.ones((200, 3)), TRUTH, "nothing to learn"),
    ],
)
def test_nothing_to_learn_is_refused(features, labels, words):
    with pytest.raises(InputError, match=words):
        fit_published(features, labels, KEYS)
