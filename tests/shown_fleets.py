"""Small scanned fleets for the tests of the report and the review, each scanned once."""

from functools import cache

import numpy as np
import polars as pl

import oddfleet
from oddfleet.fleet.simulation import simulate_tills
from oddfleet.store.folder import changing
from oddfleet.store.runs import add_run

MARKUP = '</script><img src=x onerror="document.title=1"><b>&amp;'
FORMULA = "=1+1"


@cache
def till_readings():
    """Eighty tills. Two of the rented ones have ids that a careless page or sheet would run."""
    fleet = simulate_tills(80, days=140, rented=0.08, seed=3)
    rented = fleet.truth.filter(label=1)["entity"]
    readings = fleet.readings.with_columns(pl.col("till").replace({rented[0]: MARKUP, rented[1]: FORMULA}))
    sites = readings.select("till").unique().sort("till").with_columns(town=pl.lit("<i>Ely</i>"))
    return readings, sites


@cache
def tills():
    readings, sites = till_readings()
    return oddfleet.scan(readings, sites=sites).run


def noisy_fleet(times, entities=30, channels=1):
    """Steady entities, of which "e00" halves for the last third of the time."""
    rng = np.random.default_rng(0)
    values = rng.uniform(50, 150, (channels, entities, 1)) * rng.lognormal(0, 0.05, (channels, entities, len(times)))
    values[:, 0, -len(times) // 3 :] /= 2
    return pl.DataFrame(
        {
            "id": np.repeat([f"e{number:02d}" for number in range(entities)], len(times)),
            "time": np.tile(times, entities),
            **{f"load{at or ''}": channel.ravel() for at, channel in enumerate(values)},
        }
    )


def times_of(first, step, count, unit):
    return (np.datetime64(first) + np.arange(count) * step).astype(f"datetime64[{unit}]")


@cache
def meters():
    return oddfleet.scan(noisy_fleet(times_of("2024-03-04T00", 1, 24 * 30, "us"))).run


def save_run(run, folder):
    with changing(folder) as change:
        add_run(run, change)
        change.commit()
