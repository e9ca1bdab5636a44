from dataclasses import replace

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from oddfleet import InputError
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import DAY, Calendar
from oddfleet.features import CustomFeature, HypothesisFeatures
from oddfleet.features.ratios import MOST_RATIOS, panel_features, ratio_pairs

NAN = np.nan
LAST = CustomFeature("last", lambda series: series[:, -1], "endings")
PANEL = Panel(
    np.array(["a", "b"], object),
    ("revenue", "receipts", "cash share"),
    Calendar(np.arange(4), DAY),
    np.array([[[10, 0, NAN, 60], [1, 0, NAN, 2], [1, 1, NAN, 0]], [[8, 8, 8, 8], [2, 2, 2, 2], [1, 1, 1, 1]]]),
    (True, True, False),
)


def first_entity(panel, *custom):
    matrix, names, _ = panel_features(panel, custom)
    return dict(zip(names, matrix[0], strict=True))


def test_only_amounts_are_divided_and_not_too_many():
    assert ratio_pairs(PANEL.channels, PANEL.additive) == [(0, 1, "revenue per receipt")]
    assert [top for top, _, _ in ratio_pairs(list("abcdefghij"), [True] * 10)] == [0] * MOST_RATIOS
    assert ratio_pairs(["a", "b", "a per b"], [True, True, False]) == []


def test_channels_ratios_and_custom_features():
    found = first_entity(PANEL, LAST)
    assert (found["revenue per receipt: mean"], found["revenue per receipt: last"]) == (20, 30)
    assert (found["revenue: idle_count"], found["revenue: absent_count"]) == (1, 1)
    assert panel_features(PANEL, [LAST])[2].count("endings") == 4


def test_exempt_steps_are_neither_idle_nor_absent():
    found = first_entity(replace(PANEL, exempt=np.array([[0, 1, 1, 0], [0, 0, 0, 0]], bool)))
    assert (found["revenue: mean"], found["revenue: idle_count"], found["revenue: absent_count"]) == (35, 0, 0)


@pytest.mark.parametrize(
    ("feature", "words"), [(replace(LAST, name="mean"), "another name"), (replace(LAST, function=np.sum), "axis=1")]
)
def test_a_bad_custom_feature_is_refused(feature, words):
    with pytest.raises(InputError, match=words):
        panel_features(PANEL, [feature])


def test_the_transformer_remembers_the_fleets_holidays():
    fleet = np.array([[1, NAN, NAN, 4], [1, NAN, 3, 5], [1, NAN, 3, 6]])
    transformer = HypothesisFeatures(features=[LAST]).set_output(transform="polars").fit(fleet)
    assert transformer.transform(fleet[:1]).select("absent_count", "last").row(0) == (1, 4)


def test_scikit_learn_contract():
    check_estimator(HypothesisFeatures(), on_skip=None)
