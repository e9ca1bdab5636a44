"""Fleets of devices: error counts that most never have, and sensors that drift a little, all at once."""

import numpy as np
import polars as pl

import oddfleet
from oddfleet.fleet.baseline import counters as events

DAYS = 90


def scanned(channels, **options):
    unit, day = np.indices(next(iter(channels.values())).shape).reshape(2, -1)
    keys = {"unit": [f"U{at:03}" for at in unit], "date": np.datetime64("2025-01-01") + day}
    return oddfleet.scan(pl.DataFrame(keys | {name: v.ravel() for name, v in channels.items()}), **options).ranking


def drives():
    """Twenty drives have one error each. Drive 0 has many from 1 to 20 February, and drive 1 in the last weeks."""
    rng = np.random.default_rng(0)
    errors, timeouts = np.zeros((2, 300, DAYS))
    errors[np.arange(10, 30), rng.integers(DAYS, size=20)] = 1
    for drive, days in enumerate([slice(31, 51), slice(70, 90)]):
        errors[drive, days], timeouts[drive, days] = 1 + rng.poisson(4, (2, 20)) * rng.integers(2, size=(2, 20))
    return {"writes": rng.poisson(1000, (300, DAYS)), "errors": errors, "timeouts": timeouts}


def test_many_errors_are_flagged_and_dated_but_a_single_one_is_not():
    flagged = scanned(drives()).filter("flagged").sort("entity")
    assert flagged["entity"].to_list() == ["U000", "U001"]
    assert flagged.select("start", "end").cast(pl.String).row(0) == ("2025-02-01", "2025-02-20")
    assert f"errors up to {drives()['errors'][0].max():.0f} on 20 days from 1 Feb to 20 Feb" in flagged["reason"][0]


def test_old_errors_are_not_recent():
    assert scanned(drives(), since="2025-03-10").filter("flagged")["entity"].to_list() == ["U001"]


def test_a_slight_drift_of_many_sensors_is_found_and_put_in_their_units():
    rng, wear = np.random.default_rng(0), np.zeros((200, DAYS))
    wear[:16] = np.exp((np.arange(DAYS) - DAYS) / 25)
    sensors = {f"sensor {at}": rng.normal(500 + (-1) ** at * 2.5 * wear).round(2) for at in range(10)}
    top = scanned(sensors).head(16)
    assert (top["entity"] < "U016").sum() >= 15 and top["flagged"].sum() >= 8
    assert " an expected 500 " in top["reason"][0] and " per " not in top["reason"][0]


def test_burdens_equal_the_obvious_sum():
    rng = np.random.default_rng(0)
    scaled = np.where(rng.random((5, 2, 30)) < 0.2, np.nan, rng.poisson(0.5, (5, 2, 30)))
    slow = [[np.log1p(np.abs(np.diff([0, *row[row == row]])).sum()) for row in entity] for entity in scaled]
    np.testing.assert_allclose(events.burdens(scaled), slow)
