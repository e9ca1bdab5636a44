"""What every detector promises."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from oddfleet import InputError
from oddfleet.detectors import DETECTORS, Rules, make_detector

every = pytest.mark.parametrize("name", DETECTORS)
LIGHT = {"n_sets": 8, "n_estimators": 20, "steps": 1, "hidden": 4}


def planted(count=400, odd=12):
    """Rows near a plane in six dimensions. The first few are scattered far from it."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(count, 2)) @ random.normal(size=(2, 6)) + 0.3 * random.normal(size=(count, 6))
    rows[:odd] += 6 * random.normal(size=(odd, 6))
    return rows


@cache
def fitted(name):
    return make_detector(name).fit(planted())


@pytest.mark.parametrize("name", [*DETECTORS, "rules"])
def test_passes_the_checks_of_scikit_learn(name):
    detector = Rules() if name == "rules" else make_detector(name)
    detector.set_params(**{key: value for key, value in LIGHT.items() if key in detector.get_params()})
    # Rules call only the rows that meet one odd, and two checks want an odd row among three clean clusters.
    excused = dict.fromkeys(["check_outliers_train", "check_outliers_fit_predict"] * (name == "rules"), "no odd row")
    results = check_estimator(detector, expected_failed_checks=excused, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


@every
def test_beats_chance(name):
    assert roc_auc_score(np.arange(400) < 12, fitted(name).training_scores_) > 0.9


@every
def test_a_row_scores_the_same_in_any_company(name):
    rows, detector = planted(), fitted(name)
    np.testing.assert_allclose(detector.anomaly_score(rows), detector.training_scores_, atol=1e-9)
    for row in (rows[3:4], rows[3:4] + 0.1):
        np.testing.assert_allclose(
            detector.anomaly_score(row.repeat(100, 0)), detector.anomaly_score(row)[0], atol=1e-9
        )


@every
def test_row_order_units_and_threads_do_not_matter(name, monkeypatch):
    monkeypatch.setenv("ODDFLEET_THREADS", "3")
    order, scores = np.random.default_rng(1).permutation(400), fitted(name).training_scores_
    np.testing.assert_allclose(make_detector(name).fit(planted()[order]).training_scores_, scores[order], atol=1e-9)
    if name != "attribute-sampling-published":
        rescaled = planted() * [1e-6, 3, 1, 1e7, 0.5, 11]
        np.testing.assert_allclose(make_detector(name).fit(rescaled).training_scores_, scores, rtol=1e-5, atol=1e-6)


@every
def test_the_fitted_scale_is_used(name):
    detector = make_detector(name).fit(np.random.default_rng(0).normal(size=(200, 1)))
    assert detector.predict([[1000.0], [0.0]]).tolist() == [-1, 1]


@every
def test_gaussian_rows_are_hardly_ever_odd(name):
    verdicts = make_detector(name).fit_predict(np.random.default_rng(0).normal(size=(1000, 8)))
    assert (verdicts == -1).sum() <= 5


@every
def test_equal_rows_are_ordinary_and_a_later_different_one_is_odd(name):
    rows = np.full((30, 3), 0.1)
    detector = make_detector(name).fit(rows)
    assert np.isfinite(detector.training_scores_).all()
    assert (detector.predict(rows) == 1).all()
    assert detector.predict([[0.1, 0.2, 0.1]])[0] == -1


@every
def test_missing_never_becomes_zero(name):
    rows = planted(200, 0) + 1000
    rows[::7, 2] = rows[:, 5] = np.nan
    detector = make_detector(name).fit(rows)
    gap, zero = np.repeat(np.median(rows[1:7], axis=0)[None], 2, axis=0)
    gap[0], zero[0] = np.nan, 0
    assert np.isfinite(detector.training_scores_).all()
    assert detector.predict([gap, zero]).tolist() == [1, -1]


@every
def test_huge_values_and_few_rows_give_finite_scores(name):
    rows = planted(50, 0)
    rows[0, 0] = 1e30
    assert np.isfinite(make_detector(name).fit(rows).training_scores_).all()
    assert np.isfinite(make_detector(name).fit(rows[1:3]).anomaly_score(rows)).all()


def test_two_threads_at_once_agree_with_one():
    names = ["default", "forest", "knn"] * 2
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda name: clone(fitted(name)).fit(planted()).training_scores_, names))
    for name, scores in zip(names, found, strict=True):
        np.testing.assert_array_equal(scores, fitted(name).training_scores_)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="forest"):
        make_detector("jungle")


def test_the_kernels_and_the_table_job_load_no_scikit_learn():
    code = "import sys, oddfleet.detectors.nearest, oddfleet.api.table; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
