"""Small made-up fleets for the tests."""

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import DAY, Calendar

MONDAY = np.datetime64("2024-01-01")


def takings(shops, days, seed=0, noise=0.1):
    """Shops x days, with a weekly rhythm and ups and downs that all share."""
    rng = np.random.default_rng(seed)
    shared = np.resize([1, 1, 1, 1.1, 1.3, 1.4, 0.6], days) * rng.lognormal(0, 0.1, days)
    return (rng.lognormal(6, 0.5, (shops, 1)) * shared * rng.lognormal(0, noise, (shops, days))).round(2)


def name(row):
    return f"shop{row:04}"


def panel_of(values, seconds=DAY, attributes=None):
    values = values[:, None] if values.ndim == 2 else values
    step = np.timedelta64(1, "D") if seconds == DAY else np.timedelta64(int(seconds * 1e6), "us")
    calendar = Calendar(MONDAY + step * np.arange(values.shape[2]), seconds)
    channels = ("revenue", "receipts")[: values.shape[1]]
    ids = np.array([name(row) for row in range(len(values))], object)
    return Panel(ids, channels, calendar, values.copy(), (True,) * len(channels), pl.DataFrame(attributes))


def frame_of(values):
    """The long table of shops x days, with no row where a reading is absent."""
    shop, day = np.nonzero(values == values)
    return pl.DataFrame({"shop": [name(row) for row in shop], "date": MONDAY + day, "revenue": values[shop, day]})


def day(number):
    return (MONDAY + number).item()
