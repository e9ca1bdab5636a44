import numpy as np
import pytest
from fleet.shops import panel_of

from oddfleet.fleet.measures import hours
from oddfleet.fleet.ordinary import Ordinary
from oddfleet.fleet.periods import runs_of


def test_the_lowest_band_against_every_band():
    gap = np.random.default_rng(0).normal(size=(3, 24))
    gap -= gap.mean(axis=1, keepdims=True)
    for row, *found in zip(gap, *hours._lowest_band(gap), strict=True):
        fits = []
        for band in (np.roll(np.arange(24) < width, start) for width in range(2, 15) for start in range(24)):
            if (depth := row[~band].mean() - row[band].mean()) > 0:
                fits.append((np.mean((row - np.where(band, row[band].mean(), row[~band].mean())) ** 2), depth))
        assert found == pytest.approx(min(fits)[::-1])


def test_a_shifted_clock_and_a_cut_evening_are_told_apart_and_dated():
    hour = np.arange(24)
    days = np.random.default_rng(0).lognormal(0, 0.3, (30, 56, 24)) * (1 + 3 * np.isin(hour, [7, 8, 18, 19, 20]))
    days[0, 30:] = np.roll(days[0, 30:], 2, axis=1)
    days[1, 30:, 16:23] *= 0.4
    ordinary = Ordinary.of(panel_of(days.reshape(30, -1), seconds=3600.0))
    found = ordinary.observer.observe(ordinary.course, ordinary.sample).blocks["hours"]
    values = {measure.name: measure.values[:, 0] for measure in found.measures}
    assert values["hours, left after shifting the clock"].argmin() == 0
    assert values["hours, left after that loss"].argmin() == 1
    assert values["hours, lost in a band of hours"][1] == pytest.approx(-np.log(0.4), abs=0.2)  # Logs have a knee.
    assert runs_of(found.marks[0]) == runs_of(found.marks[1]) == [(30, 56)]
