import numpy as np
import pytest
from learning.planted import planted
from sklearn.utils.estimator_checks import check_estimator

from oddfleet import InputError
from oddfleet.learning import classifiers
from oddfleet.learning.classifiers import CLASSIFIERS, classifier_scores, fit_classifier, make_classifier


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_learns_despite_gaps_and_units(name):
    (features, truth, _), (fresh, _, _) = planted(), planted(seed=1)
    units = np.r_[np.logspace(-3, 6, 11), np.nan]
    model = fit_classifier(name, features * units, truth)
    scores = classifier_scores(model, fresh * units)
    assert np.mean((scores > 0.5) == truth) > 0.93
    assert ((scores > 0.5) == model.predict(fresh * units)).all()


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_two_equal_rows_give_finite_scores(name):
    scores = classifier_scores(fit_classifier(name, np.ones((2, 3)), np.array([0.0, 1.0])), np.eye(3))
    assert ((scores >= 0) & (scores <= 1)).all()


def test_a_wrong_name_or_a_missing_extra_names_the_cure(monkeypatch):
    with pytest.raises(InputError, match="choose from logistic"):
        make_classifier("oracle")
    monkeypatch.setattr(classifiers, "find_spec", lambda module: module == "sklearn")
    with pytest.raises(InputError, match=r"oddfleet\[boosters\]"):
        make_classifier("lightgbm")


@pytest.mark.parametrize(("name", "learns"), [("neural", True), ("bayesian-network", True), ("bayes", False)])
def test_the_networks_learn_classes_that_differ_only_in_which_values_go_together(name, learns):
    features = np.random.default_rng(0).normal(size=(1200, 4))
    truth = features[:, 1] * features[:, 3] > 0
    scores = classifier_scores(fit_classifier(name, features[:600], truth[:600]), features[600:])
    assert (np.mean((scores > 0.5) == truth[600:]) > 0.88) == learns


def test_the_bayesian_network_passes_the_checks_of_scikit_learn():
    check_estimator(make_classifier("bayesian-network")["classify"], on_skip=None)
