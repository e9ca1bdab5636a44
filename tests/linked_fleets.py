"""Small fleets with known links."""

import numpy as np
import polars as pl

FIRST = np.datetime64("2024-01-01")


def day(number):
    return (FIRST + number).item()


def ids(count):
    return [f"T{at:03}" for at in range(count)]


def long(values, name="revenue", entity="till", names=None, step="D"):
    count, steps = values.shape
    times = FIRST + np.arange(steps).astype(f"m8[{step}]")
    times = times if step == "D" else times.astype("M8[us]")
    return pl.DataFrame(
        {entity: np.repeat(names or ids(count), steps), "time": np.tile(times, count), name: values.ravel()}
    )


def tills(count=150, days=196, seed=0):
    rng = np.random.default_rng(seed)
    week = np.resize([1, 0.9, 0.9, 1, 1.2, 1.4, 0.7], days)
    return (
        rng.lognormal(7, 0.3, (count, 1)) * week * rng.lognormal(0, 0.04, days) * rng.lognormal(0, 0.08, (count, days))
    )


def homes(count=60, days=28, seed=0):
    rng = np.random.default_rng(seed)
    hours = np.tile(1 + 0.5 * np.sin(np.arange(24) / 24 * 2 * np.pi), days)
    return rng.lognormal(0, 0.2, (count, 1)) * hours * rng.lognormal(0, 0.6, (count, 24 * days))


def total_of(use, seed=0):
    load = use.sum(axis=0)
    return (load + 0.02 * load + 0.02 * load**2 / load.mean()) * np.random.default_rng([seed, 1]).normal(
        1, 0.005, len(load)
    )
