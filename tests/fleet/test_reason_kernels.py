"""Each kernel of the reasons beside a slow, obvious twin."""

from itertools import product

import numpy as np
import pytest

from oddfleet.fleet.reasons.expectation import usual_departure
from oddfleet.fleet.reasons.spells import edges


def gappy(seed, *shape):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < 0.15, np.nan, rng.normal(size=shape))


@pytest.mark.parametrize("seed", range(5))
def test_best_runs_are_the_best_of_all(seed):
    odds = np.random.default_rng(seed).normal(0, 3, 10)

    def worth(marks):
        return odds[np.array(marks)].sum() - 1.5 * np.diff(marks, prepend=False, append=False).sum()

    assert tuple(edges.best_runs(odds, 1.5)) == max(product([False, True], repeat=10), key=worth)


def test_moments():
    series, steps = gappy(0, 4, 30).astype(np.float32), np.arange(30) % 3 > 0
    series[1], series[2] = 7, np.nan
    known = [row[steps & (row == row)] for row in series]
    slow = [(len(row), row.mean(), row.std()) if len(row) else (0, 0, 0) for row in known]
    np.testing.assert_allclose(edges._moments(series, steps).T, slow, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_onsets_are_least_squares_fits(seed):
    steps = np.arange(60)
    series = gappy(seed, 60) + np.clip(steps - 20, 0, None) * (steps < 50) / 8
    series -= np.nanmean(series)
    there = series == series

    def explained(shape):
        shape = (shape * (steps < 50))[there]
        return max(shape @ series[there], 0) ** 2 / max(len(shape) * shape.var(), 1e-9)

    ramps = [
        (explained(np.clip(steps - at + 1, 0, max(6, (50 - at) * sixths // 6) + 1)), at)
        for at in range(4, 41)
        for sixths in range(2, 7)
    ]
    assert edges._onsets(series, 4, 30, 50) == pytest.approx(
        (max(explained(steps >= at) for at in range(4, 50)), *max(ramps))
    )


@pytest.mark.parametrize("rhythm", [1, 7])
def test_usual_departure(rhythm):
    departure, outside = gappy(0, 3, 2, 40), np.random.default_rng(1).random((3, 40)) < 0.6
    outside[2] = False
    found = usual_departure(departure, outside, rhythm)
    for entity, signal, step in np.ndindex(departure.shape):
        series = np.where(outside[entity], departure[entity, signal], np.nan)
        mean, same = np.nansum(series) / max((series == series).sum(), 1), series[step % rhythm :: rhythm]
        assert found[entity, signal, step] == pytest.approx(
            (np.nansum(same) + 2 * mean) / ((same == same).sum() + 2), abs=1e-5
        )
