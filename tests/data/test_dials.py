"""Running totals, in a fleet and in a single series."""

import datetime as dt
from itertools import product

import numpy as np
import polars as pl
import pytest
from data.exports import meters, noted, read

from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.dials import is_dial
from oddfleet.data.single import read_single

USE = np.random.default_rng(0).gamma(20, 0.6, (4, 120)).round(2)


def fleet(dials, name="kwh", minutes=1440):
    return meters(dials.shape[1], minutes, count=len(dials)).drop("kwh").with_columns(pl.Series(name, dials.ravel()))


def monthly(values, name):
    months = (np.datetime64("2021-01") + np.arange(values.shape[1])).astype("M8[D]")
    return fleet(values, name).with_columns(time=np.tile(months, len(values)))


@pytest.mark.parametrize("opening", [0, 4000])
@pytest.mark.parametrize(
    ("days", "shown"),
    [
        (np.s_[70:72], 0),
        (np.s_[3:40], 0),
        (np.s_[5:115:4], 0),
        (np.s_[70:73], 1),
        (np.s_[70:72], 9e6),
        (np.s_[60:61], -9999),
    ],
)
def test_false_readings_change_no_total(opening, days, shown):
    dials = opening + USE.cumsum(1)
    dials[1, days] = shown
    use = read(fleet(dials)).values[:, 0]
    np.testing.assert_allclose(use[:, 1:].sum(1), USE[:, 1:].sum(1))
    assert use[1, 1:].min() > 0 and use[1, 1:].max() <= USE.max() + 0.01


@pytest.mark.parametrize("days", [np.s_[:5], np.s_[-5:]])
def test_zeros_before_the_first_contact_or_after_the_last_are_absent(days):
    dials = 4000 + USE.cumsum(1)
    dials[1, days] = 0
    panel = read(fleet(dials))
    assert np.isnan(panel.values[1, 0, days]).all() and np.nanmax(panel.values) < 30 and panel.opening[1, 0] > 4000


@pytest.mark.parametrize(("dip", "decimals"), [(0.002, 3), (0.1, 1), (1, 0)])
def test_a_dip_each_night_does_not_hide_a_dial(dip, decimals):
    use = np.random.default_rng(0).gamma(4, 0.5, (4, 480)) * (np.arange(480) % 24 >= 6)
    dials = (400 + use.cumsum(1)).round(decimals)
    dials[:, 24::24] -= dip
    values = read(fleet(dials, minutes=60)).values[:, 0, 1:]
    assert values.min() == 0
    np.testing.assert_allclose(values.sum(1), dials[:, -1] - dials[:, 0])


@pytest.mark.parametrize("name", ["revenue", "kwh"])
@pytest.mark.parametrize(
    "course",
    [
        lambda months, noise: 1.03**months * (1 + 0.005 * noise),
        lambda months, noise: 1.08**months * (1 + 0.015 * noise),
        lambda months, noise: 1.05**months + 0 * noise,
        lambda months, noise: (1.06 + 0.02 * noise).cumprod(1),
        lambda months, noise: (1 + 0.1 * months) * (1 + 0.008 * noise),
    ],
)
def test_smooth_growth_is_no_dial(name, course):
    random = np.random.default_rng(0)
    values = random.lognormal(8, 0.4, (30, 1)) * course(np.arange(24), random.normal(size=(30, 24)))
    assert read(monthly(values, name)).values.sum() == pytest.approx(values.sum())


@pytest.mark.parametrize("months", [8, 12, 36])
@pytest.mark.parametrize("age", [0, 6, 60])
def test_monthly_dials_of_any_age_are_dials(months, age):
    random = np.random.default_rng(0)
    size = random.lognormal(5, 0.5, (30, 1))
    use = size * (1 + 0.3 * np.cos(np.arange(months) * np.pi / 6)) * random.lognormal(0, 0.15, (30, months))
    panel = read(monthly(size * age * random.uniform(0.5, 1.5, (30, 1)) + use.cumsum(1), "kwh"))
    np.testing.assert_allclose(panel.values[:, 0, 1:], use[:, 1:])


def test_few_readings_or_a_rising_season_hardly_ever_pass_for_growth():
    random, found = np.random.default_rng(0), []
    for count, length, age, first in product((1, 3, 30), (10, 20), (6, 25), range(0, 12, 2)):
        season = 1 + 0.3 * np.cos((first + np.arange(length)) * np.pi / 6)
        dials = age + (season * random.gamma(9, 1 / 9, (count, length))).cumsum(1)
        found.append(is_dial("kwh", np.repeat(np.arange(count), length), dials.ravel()))
    assert sum(found) >= len(found) - 1


@pytest.mark.parametrize(("share", "days"), [(0.25, 1), (0.1, 7), (0.03, 30.4375)])
def test_dials_read_at_uneven_gaps_keep_their_history(share, days):
    dials = 500 + 10.0 * np.tile(np.arange(730), (12, 1))
    frame = fleet(dials, "reading").filter(np.random.default_rng(0).random(dials.size) < share)
    panel = read(frame)
    assert panel.exempt is None
    assert panel.calendar.days_per_step == days and np.isfinite(panel.values).mean() > 0.8
    daily = panel.values[:, 0, :-1] / np.diff(panel.calendar.times).astype(int)
    assert np.nanmedian(daily) == pytest.approx(10) and 9 <= np.nanmin(daily) <= np.nanmax(daily) < 10.001
    spans = frame.group_by("meter").agg(pl.max("reading") - pl.min("reading"))["reading"].sum()
    assert np.nansum(panel.values) + sum(note.lost or 0 for note in panel.notes) == pytest.approx(spans)


def test_a_gap_is_no_evidence_but_steady_use_is():
    use = USE.copy()
    use[1, 50:60] = use[2, 50:60] = 12
    dials = (4000 + use.cumsum(1)).round(2)
    dials[1, 50:59] = np.nan
    panel = read(fleet(dials))
    assert np.argwhere(panel.exempt).tolist() == [[1, day] for day in range(50, 60)]
    np.testing.assert_allclose(panel.values[:, 0, 1:], use[:, 1:])


def test_a_series_reads_a_dial_as_a_fleet_does():
    dials = 4000 + USE.cumsum(1)
    dials[0, 70:72], dials[0, 90] = 0, -9999
    frame = fleet(dials)
    one = frame.filter(meter="M0").drop("meter")
    single, use = read_single(one, ReadOptions()), read(frame).values[0, 0].copy()
    use[[70, 71, 90]] = np.nan
    np.testing.assert_allclose(single.values[0], use)
    assert single.dials == ("kwh",) and noted(single, "running total") and single.times[1] == dt.datetime(2024, 1, 2)
    assert np.nanmax(read_single(one, ReadOptions(cumulative="none")).values) > 4000


def test_a_poor_line_leaves_its_days_to_be_judged():
    rng = np.random.default_rng(0)
    dials = (400 + rng.gamma(4, 0.5, (4, 480)).cumsum(1)).round(2)
    panel = read(fleet(dials, minutes=60).filter(rng.random(dials.size) < 0.9))
    assert panel.exempt is None or panel.exempt.mean() < 0.01
