import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import check_estimator

from oddfleet.selection import DensitySubspaceSelector
from oddfleet.selection.information import mutual_information


@pytest.mark.parametrize("settings", [{}, {"published": True}, {"n_features": 2}])
def test_passes_the_checks_of_scikit_learn(settings):
    assert len(check_estimator(DensitySubspaceSelector(**settings), on_skip=None)) > 30


def test_mutual_information_equals_that_of_scikit_learn():
    codes = np.random.default_rng(0).integers(0, [1, 2, 5, 9], (300, 4)).T
    slow = [mutual_info_score(column, codes[2]) for column in codes]
    np.testing.assert_allclose(mutual_information(codes, codes[2]), slow, atol=1e-12)


def test_the_published_choice_follows_the_paper_step_by_step():
    rows = np.random.default_rng(0).normal(size=(3000, 5)).cumsum(axis=1) ** 3
    bins = np.minimum(((rows - rows.min(axis=0)) / np.ptp(rows, axis=0) * 12).astype(int), 11)
    cells, density = np.unique(bins, axis=0, return_counts=True)
    taken = []

    def merit(column):
        shared = [mutual_info_score(cells[:, column], cells[:, other]) for other in taken]
        return mutual_info_score(cells[:, column], density) - np.mean(shared or [0])

    for _ in range(3):
        taken.append(max(set(range(5)) - set(taken), key=merit))
    assert DensitySubspaceSelector(3, published=True).fit(rows).order_.tolist() == taken


@pytest.mark.parametrize("width", [60, 900])
def test_linked_and_long_tailed_columns_are_kept_in_a_wide_table(width):
    random = np.random.default_rng(0)
    rows = random.normal(size=(500, width))
    rows[:, [3, 4, width - 1]] += 2 * random.normal(size=(500, 1))
    rows[7, 20] = 12
    selector = DensitySubspaceSelector().fit(rows)
    assert {3, 4, 20, width - 1} <= set(selector.order_)
    assert selector.transform(rows).shape[1] <= 6 + width // 20
    assert DensitySubspaceSelector(1).fit(rows).order_[0] in (3, 4, width - 1)
