"""A small fleet, and ways of saving it."""

import datetime as dt

import numpy as np
import polars as pl

from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_panel

IDS = ("007", "0123", "1050", "Café Nord", "K-12", "Z9")
START = dt.datetime(2024, 1, 1)


def tills(days=40, ids=IDS, seed=0):
    random = np.random.default_rng(seed)
    dates = pl.date_range(START.date(), START.date() + dt.timedelta(days - 1), eager=True)
    frame = pl.DataFrame({"till": ids}).join(dates.to_frame("date"), how="cross").sort("till", "date")
    return frame.with_columns(
        revenue=random.gamma(4, 400, len(frame)).round(2), receipts=random.integers(50, 1500, len(frame))
    )


def meters(steps=96, minutes=60, start=START, count=4):
    times = pl.Series("time", [start + dt.timedelta(minutes=minutes * step) for step in range(steps)])
    frame = pl.DataFrame({"meter": [f"M{n}" for n in range(count)]}).join(times.to_frame(), how="cross")
    return frame.sort("meter", "time").with_columns(kwh=np.random.default_rng(0).gamma(4, 0.5, len(frame)).round(2))


def read(data, **options):
    return read_panel(data, ReadOptions(**options))


def saved(folder, text, name="data.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def assert_same(panel, expected):
    assert panel.entities.tolist() == expected.entities.tolist()
    assert panel.calendar.seconds == expected.calendar.seconds
    np.testing.assert_array_equal(panel.calendar.times, expected.calendar.times)
    np.testing.assert_array_equal(panel.values, expected.values)
    assert panel.additive == expected.additive


def noted(result, *pieces):
    return any(all(piece in str(note) for piece in pieces) for note in result.notes)
