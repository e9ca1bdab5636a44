import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest
from scipy import stats

from oddfleet import InputError
from oddfleet.features import CATALOGUE, hypothesis_features
from oddfleet.features.hypothesis import lag_steps, peers_reported

NAN = np.nan
NAMES = [feature.name for feature in CATALOGUE]


def named(readings, **options):
    return dict(zip(NAMES, hypothesis_features(np.array([readings], float), **options)[0], strict=True))


def run_lengths(holds):
    return [len(list(run)) for held, run in groupby(holds) if held]


def slow_features(series, reported):
    """Each definition, written the obvious way. What it leaves out is undefined."""
    x = series[~np.isnan(series)]
    if not len(x):
        return {}
    mean, median, varies, total, ordered = x.mean(), np.median(x), np.ptp(x) > 0, abs(x).sum(), np.sort(x)
    found = {
        "mean": mean,
        "median": median,
        "standard_deviation": x.std(),
        "minimum": x.min(),
        "maximum": x.max(),
        "range": np.ptp(x),
        "interquartile_range": stats.iqr(x),
        "share_above_mean": np.mean(x > mean),
        "share_above_median": np.mean(x > median),
        "mode_gap": 0,
    }
    if mean > 0:
        found |= {"variation_coefficient": x.std() / mean, "maximum_over_mean": x.max() / mean}
    if median > 0:
        found["maximum_over_median"] = x.max() / median
    if varies and len(x) > 2:
        found["skewness"] = stats.skew(x, bias=False)
    if varies and len(x) > 3:
        found["kurtosis"] = stats.kurtosis(x, bias=False)
    if x.max() > 0:
        found |= {"mean_log": np.log(x[x > 0]).mean(), "median_log": np.median(np.log(x[x > 0]))}
    for name, level in ("mean", mean), ("running_mean", x.cumsum() / np.arange(1, len(x) + 1)):
        for side, runs in ("above", run_lengths(x > level)), ("below", run_lengths(x < level)):
            found |= {f"longest_run_{side}_{name}": max(runs, default=0), f"runs_{side}_{name}": len(runs)}
    for days in (5, 10, 15, 30, 60, 90) if total else ():
        slices = np.repeat(ordered / 365, 365)
        found[f"share_in_top_{days}"] = slices[-days * len(x) :].sum() / total
        found[f"share_in_bottom_{days}"] = slices[: days * len(x)].sum() / total
    if varies:
        splits = [np.split(ordered, [cut]) for cut in range(1, len(x))]
        low, high = min(splits, key=lambda sides: round(sum(len(side) * side.var() for side in sides) / x.var(), 9))
        small, gap = min(low, high, key=len), high.mean() - low.mean()
        found |= {
            "mode_gap": gap,
            "mode_separation": gap / max(np.sqrt(low.var() + high.var()), gap / 1000),
            "small_mode_share": len(small) / len(x),
            "large_mode_share": 1 - len(small) / len(x),
            "small_mode_share_of_total": small.sum() / total,
        }
        for lag in 1, 7, 14:
            products = (series[lag:] - mean) * (series[:-lag] - mean)
            if np.isfinite(products).any():
                found[f"autocorrelation_{lag}"] = np.nanmean(products) / x.var()
    idle = x == (x.min() if varies and ordered[0] == ordered[1] > 0 else 0)
    found |= {"idle_count": idle.sum(), "idle_share": idle.mean()}
    found["longest_idle_run"] = max(run_lengths(idle), default=0)
    seen = np.flatnonzero(~np.isnan(series))
    life = [step for step in range(seen[0], seen[-1] + 1) if reported[step] or step in seen]
    absent = np.isnan(series[life])
    found |= {"absent_count": absent.sum(), "absent_share": absent.mean()}
    return found | {"longest_absent_run": max(run_lengths(absent), default=0)}


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 15, 60, 365])
def test_kernel_agrees_with_the_obvious_version(steps):
    random = np.random.default_rng(steps)
    shape = (2, steps)
    whole = np.vstack(
        [
            random.lognormal(8, 1, shape),
            random.lognormal(-9, 1, shape),
            random.normal(0, 5, shape),
            -random.lognormal(0, 1, shape),
            random.poisson(0.7, shape),
            random.poisson(2, shape) + 3,
            random.integers(-2, 3, shape),
            random.integers(0, 2, shape) * 50,
            np.full(shape, 4),
            np.zeros(shape),
            np.full(shape, NAN),
        ]
    )
    series = np.vstack([whole, np.where(random.random(whole.shape) < 0.3, NAN, whole)])
    reported = random.random(series.shape) < 0.8
    for readings, due, fast in zip(series, reported, hypothesis_features(series, reported=reported), strict=True):
        slow = slow_features(readings, due)
        np.testing.assert_allclose(fast, [slow.get(name, NAN) for name in NAMES], rtol=1e-8, atol=1e-12)


def test_time_before_the_first_and_after_the_last_reading_is_not_idleness():
    readings = [3, 0, 0, NAN, NAN, 5, 1, 4]
    np.testing.assert_allclose(list(named([NAN] * 9 + readings + [NAN] * 9).values()), list(named(readings).values()))


def test_a_shared_holiday_is_no_absence():
    fleet = np.ones((5, 6))
    fleet[:, 2] = fleet[0, 1] = fleet[0, 3] = fleet[2:, 4:] = NAN
    assert peers_reported(fleet).tolist() == [True, True, False, True, True, True]
    found = named(fleet[0], reported=peers_reported(fleet))
    assert (found["absent_count"], found["longest_absent_run"], found["idle_count"]) == (2, 2, 0)


def test_rounding_makes_no_runs_or_modes():
    receipts = np.arange(1.0, 366)
    found = named(receipts * 0.1 / receipts)
    assert found["standard_deviation"] == found["runs_above_running_mean"] == found["runs_below_mean"] == 0
    assert found["mode_gap"] == found["idle_count"] == 0
    assert np.isnan([found["skewness"], found["autocorrelation_1"]]).all()


def test_an_infinite_reading_is_absent():
    np.testing.assert_equal(named([1, np.inf, 2, -np.inf, 4]), named([1, NAN, 2, NAN, 4]))


@pytest.mark.parametrize(("days", "lags"), [(1, [1, 7, 14]), (1 / 48, [48, 336, 672]), (7, [1, 2, 3]), (30, [1, 2, 3])])
def test_lags_follow_the_step(days, lags):
    assert lag_steps(days).tolist() == lags


def test_batches_threads_and_layout_change_nothing(monkeypatch):
    series = np.random.default_rng(0).lognormal(size=(700, 365))
    monkeypatch.setenv("ODDFLEET_THREADS", "1")
    expected = hypothesis_features(series)
    monkeypatch.setenv("ODDFLEET_THREADS", "3")
    np.testing.assert_array_equal(hypothesis_features(np.asfortranarray(series[::-1]))[::-1], expected)
    np.testing.assert_array_equal(hypothesis_features(series[5:6]), expected[5:6])


def test_no_series_or_no_steps():
    assert hypothesis_features(np.empty((0, 9))).shape == (0, len(NAMES))
    assert np.isnan(hypothesis_features(np.empty((2, 0)))).all()


@pytest.mark.parametrize(
    ("series", "options", "words"),
    [
        (np.ones(5), {}, "series x time"),
        (np.ones((2, 5)), {"reported": np.ones(4)}, "each of the 5 steps"),
        (np.ones((2, 5)), {"days_per_step": 0}, "above 0"),
    ],
)
def test_bad_input_is_refused(series, options, words):
    with pytest.raises(InputError, match=words):
        hypothesis_features(series, **options)


def test_the_kernels_load_without_scikit_learn():
    code = "import sys, oddfleet.features.ratios; sys.exit(bool({'sklearn', 'scipy.stats'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
