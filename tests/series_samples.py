"""Seeded series for the tests of the series job."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

FIRST = datetime(2024, 1, 1)


def noise(length=1500, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def seasonal(length=1500, period=48, seed=0):
    return 10 + np.sin(2 * np.pi * np.arange(length) / period) + 0.1 * noise(length, seed)


def changed(series, start, stop, change):
    series = series.copy()
    series[start:stop] = change(series[start:stop])
    return series


def spiked(at=500, **settings):
    return changed(seasonal(**settings), at, at + 1, lambda value: value + 4)


def hour(step):
    return FIRST + timedelta(hours=step)


def hourly(**channels):
    length = len(next(iter(channels.values())))
    return pl.DataFrame({"time": [hour(step) for step in range(length)], **channels})


def spans(result):
    return sorted(result.events.select("start", "end", "kind").rows())
