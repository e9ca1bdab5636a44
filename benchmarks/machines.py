"""Average precision on simulated devices that fail in ways no scheme rehearses, beside outlier detection.

The peers get each raw channel's mean, spread, skew, extremes and last value, and so see a counter's standing total.
"""

from timing import arguments  # isort: skip

import numpy as np
import polars as pl
from fleet_peers import peer_scores
from sklearn.metrics import average_precision_score

import oddfleet


def drives(rng, count, days=90):
    """Error counters that climb before a failure, and now and then in sound drives. A fifth fail with no warning."""
    failing, worn = rng.random((2, count, 1)) < 0.03
    warns = failing & (rng.random((count, 1)) < 0.8)
    nearness = np.clip(1 - (days - np.arange(days)) / (2 + rng.exponential(25, (count, 1))), 0, 1)
    hazard = warns * (0.5 * nearness + 0.03 * rng.integers(2, size=(count, 1))) + 0.01 * worn + 0.0002
    channels = {"writes": rng.poisson(rng.lognormal(5, 1, (count, 1)), (count, days))}
    channels["temperature"] = rng.normal(rng.normal(26, 4, (count, 1)), 0.6, (count, days)).round()
    for name, share in {"reallocated": 0.6, "uncorrectable": 0.7, "timeouts": 0.1, "pending": 0.7}.items():
        prone = rng.random((count, 1)) < share
        earlier = prone * (worn | warns) * rng.integers(2, size=(count, 1)) * np.ceil(rng.lognormal(1, 1.5, (count, 1)))
        errors = (rng.random((count, days)) < hazard * prone) * np.ceil(rng.lognormal(0, 1.3, (count, days)))
        channels[name] = earlier + errors.cumsum(axis=1)
    return channels, failing[:, 0]


def engines(rng, count, days=120):
    """Twelve sensors that drift by about their noise as the end nears."""
    failing = rng.random(count) < 0.1
    left = np.where(failing, rng.uniform(0, 40, count), rng.uniform(70, 250, count))
    wear = np.exp((np.arange(days) - days - left[:, None]) / 35)
    levels = (rng.normal(500, 0.7, (count, 1)) + rng.uniform(-5, 5) * wear for _ in range(12))
    return {f"sensor {at}": rng.normal(level).round(2) for at, level in enumerate(levels)}, failing


def pumps(rng, count, days=150):
    """Sensors that follow a load, and that drift and grow noisy in their own way in each fault; and alarms."""
    failing, onset = rng.random(count) < 0.07, rng.integers(60, days - 5, (count, 1))
    fault = failing[:, None] * np.clip((np.arange(days) - onset) / (days - onset), 0, 1) ** 2
    load, channels = rng.normal(np.sin(np.arange(days) / 9), 1, (count, days)), {}
    for at in range(5):
        level = rng.normal(50, 3, (count, 1)) + rng.normal(0, 2) * load + fault * rng.normal(0, 3, (count, 1))
        channels[f"sensor {at}"] = rng.normal(level, 1 + fault * rng.random((count, 1))).round(2)
    for at in range(3):
        rate = rng.lognormal(-4, 0.7, (count, 1)) + fault * rng.exponential(0.3, (count, 1))
        channels[f"alarm {at}"] = rng.poisson(rate)
    return channels, failing


def precisions(channels, failing):
    unit, day = np.indices(next(iter(channels.values())).shape).reshape(2, -1)
    keys = {"unit": pl.Series(unit).cast(pl.String).str.zfill(6), "date": np.datetime64("2025-01-01") + day}
    frame = pl.DataFrame(keys | {name: values.ravel() for name, values in channels.items()})
    ours = -oddfleet.scan(frame).ranking.sort("entity")["rank"]
    measures = ("mean", "std", "skew", "min", "max", "last")
    described = frame.group_by("unit").agg(getattr(pl.col(*channels), how)().name.suffix(how) for how in measures)
    peers = peer_scores(described.sort("unit").drop("unit").to_numpy())
    return [average_precision_score(failing, scores) for scores in (ours, *peers)]


def main():
    quick = arguments(__doc__).parse_args().quick
    print("| Fleet | oddfleet | Isolation forest | 10th neighbour |\n|---|---|---|---|")
    for make, count in (drives, 3000), (engines, 600), (pumps, 400):
        draws = [make(np.random.default_rng(seed), 200 if quick else count) for seed in range(1, 2 if quick else 4)]
        figures = np.mean([precisions(*draw) for draw in draws], axis=0)
        print(f"| {count:,} {make.__name__} |", " | ".join(f"{figure:.2f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main()
