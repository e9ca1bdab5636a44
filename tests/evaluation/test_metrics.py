import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from oddfleet.evaluation.metrics import curve_table, metric_table, point_metrics

TRUTH = np.arange(200) < 25
TIED = (np.random.default_rng(0).normal(size=200) + 1.5 * TRUTH).round(1)


def test_metrics_are_scikit_learns():
    found, predicted = point_metrics(TRUTH, TIED, TIED > 1), TIED > 1
    for name in "roc_auc", "average_precision":
        assert found[name] == pytest.approx(getattr(metrics, f"{name}_score")(TRUTH, TIED))
    for name in "accuracy", "precision", "recall", "f1":
        assert found[name] == pytest.approx(getattr(metrics, f"{name}_score")(TRUTH, predicted))


def test_an_entity_without_a_score_ranks_last_and_an_infinite_one_first():
    truth, scores = np.array([1, 1, 0, 0], bool), np.array([np.inf, -5, -np.inf, np.nan])
    assert point_metrics(truth, scores, scores > 0)["roc_auc"] == 1


def test_ties_cannot_flatter_precision_at_k():
    truth, scores = np.array([1, 1, 0, 0, 0], bool), np.array([9.0, 1, 1, 1, 1])
    assert point_metrics(truth, scores, scores > 5, k=2)["precision_at_k"] == (1 + 1 / 4) / 2


def test_curves_enclose_the_metrics():
    curve, found = curve_table(TRUTH, TIED[None]), point_metrics(TRUTH, TIED, TIED > 1)
    assert np.trapezoid(curve["recall"], curve["false_positive_rate"]) == pytest.approx(found["roc_auc"])
    assert (curve["recall"].diff() * curve["precision"]).sum() == pytest.approx(found["average_precision"])


def test_a_perfect_result_on_few_cases_stays_uncertain_however_often_repeated():
    once, often = (metric_table(TRUTH, np.tile(TRUTH * 1.0, (n, 1)), np.tile(TRUTH, (n, 1))) for n in (1, 9))
    assert once.equals(often)
    assert (once["value"] == 1).all() and (once["low"] < 0.99).all()


def test_predicting_nothing_leaves_precision_open():
    table = metric_table(TRUTH, np.zeros((1, 200)), np.zeros((1, 200), bool))
    assert table.row(3) == ("precision", 0, 0, 1)
    assert table["value"][0] == 0.5


def test_intervals_cover_the_true_values():
    random, fleet = np.random.default_rng(0), np.arange(400_000) < 50_000
    scores = random.normal(size=len(fleet)) + 1.5 * fleet
    true = np.array(list(point_metrics(fleet, scores, scores > 1.2).values()))
    assert true[0] == pytest.approx(stats.norm.cdf(1.5 / 2**0.5), abs=0.005)
    tables = [metric_table(TRUTH, draw, draw > 1.2) for draw in random.normal(size=(200, 1, 200)) + 1.5 * TRUTH]
    covered = np.mean([(table["low"].to_numpy() <= true) & (true <= table["high"].to_numpy()) for table in tables], 0)
    assert covered.min() > 0.9
