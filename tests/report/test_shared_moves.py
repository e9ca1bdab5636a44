from datetime import date

import numpy as np
import polars as pl
from browser import browser as browser
from browser import page as page
from browser import show
from playwright.sync_api import expect
from shown_fleets import noisy_fleet, times_of

import oddfleet
from oddfleet.report.fleet import render_fleet

DAY = pl.col("time")


def moves_of(page, folder, days, *factors):
    readings = noisy_fleet(times_of("2013-01-01", 1, days, "D"), entities=16)
    for when, factor in factors:
        readings = readings.with_columns(pl.col("load") * pl.when(when).then(factor).otherwise(1))
    show(page, render_fleet(oddfleet.scan(readings).run, cases=1), folder)
    page.get_by_role("button", name="The fleet").click()
    return page.locator(".shared-moves tbody tr")


def test_yearly_moves_fold_so_that_a_small_lone_one_is_listed(page, tmp_path):
    feasts = [
        (DAY.dt.month() == month) & DAY.dt.day().is_between(day, day + 4)
        for month, day in [(12, 20), (2, 3), (6, 11), (9, 26), (10, 8)]
    ]
    quake, easter = DAY.is_between(date(2015, 4, 18), date(2015, 4, 20)), date(2014, 4, 17) == DAY
    rows = moves_of(page, tmp_path, 1095, *((feast, 1.8) for feast in feasts), (quake, 1.4), (easter, 1.25))
    expect(rows).to_have_count(7)
    expect(
        rows.filter(has_text="20 Dec 2015 to 24 Dec 2015, and 2 earlier times at this time of year")
    ).to_contain_text("20 Dec 2013")
    expect(rows.filter(has_text="18 Apr 2015").locator("td").first).to_have_text("18 Apr 2015 to 20 Apr 2015")


def test_paydays_fold_and_all_other_moves_can_be_listed(page, tmp_path):
    days = np.datetime64("2013-01-03") + np.cumsum(np.random.default_rng(0).integers(8, 36, 15))
    days = days[days < np.datetime64("2013-12-25")]
    lone = DAY.is_in(pl.Series(days).implode()) & (DAY.dt.day() != 15)
    rows = moves_of(page, tmp_path, 360, (DAY.dt.day() == 15, 1.5), (lone, 0.6))
    expect(rows).to_have_count(12)
    page.get_by_role("button", name="List all").click()
    expect(rows.filter(has_text="and 11 earlier times at this time of the month")).to_have_count(1)
    expect(rows.filter(has_text="below usual")).to_have_count(sum(day.day != 15 for day in days.tolist()))
