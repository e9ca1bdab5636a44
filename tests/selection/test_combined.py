import numpy as np
import polars as pl
import pytest
from scipy import stats
from selection.slow_selection import labelled_features, slow_anova, slow_selection
from sklearn.utils.estimator_checks import check_estimator

from oddfleet import InputError
from oddfleet.selection import CombinedSelector
from oddfleet.selection.two_groups import anova_p, ks_p

OPEN = {"correlation": -1, "ks": 2, "anova": 2, "collinearity": 2}


def chosen(features, labels, *stages, **settings):
    return CombinedSelector(*stages, **settings).fit(features, labels).get_support(indices=True).tolist()


@pytest.mark.filterwarnings("ignore:ks_2samp")
@pytest.mark.parametrize(("count", "cases"), [(3, 1), (9, 4), (60, 30), (60, 55), (500, 1), (2200, 40), (10_100, 30)])
def test_p_values_are_scipys(count, cases):
    features, labels = labelled_features(count, 24, cases)
    values = features.T[np.ptp(features, axis=0) > 0]
    expected = [stats.ks_2samp(row[labels == 1], row[labels == 0]).pvalue for row in values]
    np.testing.assert_allclose(ks_p(values, labels == 1), expected, rtol=1e-8, atol=1e-15)
    expected = [slow_anova(row, labels) for row in values]
    np.testing.assert_allclose(anova_p(values, labels == 1), expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("settings", [{}, {"correlation": 0.02, "ks": 0.2, "anova": 0.001, "collinearity": 0.5}])
@pytest.mark.parametrize(("count", "cases"), [(40, 10), (600, 20)])
def test_same_choice_as_the_obvious_version(count, cases, settings):
    features, labels = labelled_features(count, 60, cases)
    assert chosen(features, labels, **settings) == slow_selection(features, labels, **settings)


@pytest.mark.parametrize("stage", OPEN)
def test_each_stage_alone(stage):
    features, labels = labelled_features(200, 40, 15)
    expected = slow_selection(features, labels, **{name: limit for name, limit in OPEN.items() if name != stage})
    assert chosen(features, labels, stage) == expected
    assert len(expected) < 40


def test_the_record_names_each_cause():
    labels, noise = np.repeat([0, 1], 20), np.tile([0, 1.0], 20)
    frame = pl.DataFrame(
        {"euros": labels + noise / 9, "cents": 100 * (labels + noise / 9), "noise": noise, "flat": 0.1}
    )
    record = CombinedSelector().fit(frame, labels).record()
    assert record["kept"].to_list() == [False, True, False, False]
    assert record["dropped_by"].to_list() == ["collinearity", None, "correlation", "constant"]
    assert "stronger cents" in record["reason"][0]
    assert record["ks_p"].is_null().to_list() == [False, False, True, True]


def test_when_nothing_passes_all_that_vary_are_kept():
    features = np.random.default_rng(0).normal(size=(2000, 5)) * [1, 1, 0, 1, 1]
    selector = CombinedSelector().fit(features, np.arange(2000) < 20)
    assert selector.fell_back_
    assert selector.outcome_ == "0 of 5 features passed selection, so all 4 that vary are kept."
    assert selector.record()["reason"][0].endswith("kept because no feature passed")


def test_a_number_can_be_forced():
    features, labels = labelled_features(300, 40, 20)
    passed = set(chosen(features, labels))
    assert set(chosen(features, labels, keep=2)) < passed < set(chosen(features, labels, keep=30))
    assert [len(chosen(features, labels, keep=keep)) for keep in (2, 30, 99)] == [2, 30, 40]


def test_gaps_unknown_labels_and_units():
    features, labels = labelled_features(300, 40, 20)
    features[::7, 3] = features[:, 4] = np.nan
    expected, given = chosen(features, labels), features.copy()
    assert 4 not in expected
    assert chosen(np.vstack([features, -features]), np.r_[labels, labels * np.nan]) == expected
    assert chosen(features * np.logspace(-6, 6, 40), labels) == expected
    np.testing.assert_array_equal(features, given)


@pytest.mark.parametrize(
    ("settings", "labels", "words"),
    [
        ({"stages": "chi"}, [0, 1, 1], "choose from correlation"),
        ({"ks": 5}, [0, 1, 1], "from 0 to 1"),
        ({"keep": 0}, [0, 1, 1], "at least 1"),
        ({}, [1, 1, np.nan], "needs two"),
        ({}, [0, 1], "2 labels for 3 rows"),
    ],
)
def test_bad_input_is_refused(settings, labels, words):
    with pytest.raises(InputError, match=words):
        CombinedSelector(**settings).fit(np.eye(3), labels)


def test_scikit_learn_contract():
    check_estimator(CombinedSelector(), on_skip=None)
