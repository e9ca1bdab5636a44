import numpy as np
import pytest
from learning.planted import planted

from oddfleet.evaluation import comparisons
from oddfleet.evaluation.importance import feature_importance, hypothesis_importance
from oddfleet.evaluation.methods import published_method
from oddfleet.evaluation.stability import bootstrap_stability
from oddfleet.evaluation.validation import make_trial
from oddfleet.learning.published import Published

FEATURES, TRUTH, KEYS = planted(width=8)
LABELS = np.where(np.arange(200) % 4, TRUTH, np.nan)
TRIAL = make_trial(FEATURES, LABELS, KEYS, folds=2, repeats=1)
BACKWARDS = make_trial(FEATURES[::-1], LABELS[::-1], KEYS[::-1], folds=2, repeats=1)
QUICK = Published("logistic")
NAMES, HYPOTHESES = list("abcdefgh"), ["signal"] * 3 + ["noise"] * 5


@pytest.mark.parametrize("kind", ["selector", "classifier", "approach", "threshold"])
def test_each_comparison_gives_a_row_and_a_curve_per_method(kind):
    methods, begun = getattr(comparisons, f"{kind}_methods")(QUICK), []
    result = comparisons.compare(TRIAL, methods, begun.append)
    assert result.table["method"].to_list() == begun == list(methods)
    assert result.table["roc_auc"].min() > 0.7
    assert (result.table["f1_low"] <= result.table["f1"]).all()
    assert set(result.curves()["method"]) == set(methods)


def test_the_sweep_moves_the_threshold():
    table = comparisons.compare(TRIAL, comparisons.threshold_methods(QUICK, {"correlation": [0.3, 0.99]})).table
    assert table.select("method", "features", "fell_back").rows() == [
        ("correlation=0.3", 3, 0),
        ("correlation=0.99", 8, 1),
    ]


def test_the_bootstrap_keeps_choosing_the_signal():
    result = bootstrap_stability(TRIAL, NAMES, QUICK, rounds=15)
    assert result.features.head(3).rows() == [("a", 1), ("b", 1), ("c", 1)]
    assert result.steady_share > 0.8
    assert result.rounds["roc_auc"].min() > 0.9
    assert bootstrap_stability(BACKWARDS, NAMES, QUICK, rounds=15).features.equals(result.features)


def test_falling_back_is_not_stability():
    strict = Published("logistic", selection={"correlation": 0.99})
    assert bootstrap_stability(TRIAL, NAMES, strict, rounds=3).steady_share == 0


def test_importance_finds_the_signal():
    table = feature_importance(TRIAL, NAMES, HYPOTHESES, QUICK)
    assert set(table["feature"][:3]) == {"a", "b", "c"}
    assert table["roc_auc_loss"][2] > 0
    assert (table.filter(selected=0)["roc_auc_loss"] == 0).all()
    assert feature_importance(BACKWARDS, NAMES, HYPOTHESES, QUICK).equals(table)
    table = hypothesis_importance(TRIAL, HYPOTHESES, published_method(QUICK))
    assert table["hypothesis"].to_list() == ["signal", "noise"]
    assert table["roc_auc_loss"].to_list() == pytest.approx([0.5, 0], abs=0.15)
