"""The hypothesis features of 20,000 x 365 readings, against tsfresh and polars expressions.

oddfleet computes its whole catalogue; each peer only the features that it shares. Every tool starts from its own
layout, already in memory and in time order.
"""

from timing import THREADS, arguments, compare, side_by_side  # isort: skip

from functools import partial

import numpy as np
import polars as pl
import tsfresh_peer

from oddfleet.features import CATALOGUE, hypothesis_features
from oddfleet.features.catalogue import CONCENTRATION_DAYS, LAG_DAYS

STEPS = 365


def revenues(count):
    random = np.random.default_rng(0)
    week = 1 + 0.2 * np.sin(2 * np.pi * np.arange(STEPS) / 7)
    series = random.lognormal(8, 1, (count, 1)) * week * random.lognormal(0, 0.3, (count, STEPS))
    return np.where(random.random(series.shape) < 0.05, 0, series)


def polars_features(frame):
    """All that expressions give naturally: everything but the two modes and the absences."""
    x = pl.col("value")
    mean, median, logs = x.mean(), x.median(), x.filter(x > 0).log()
    features = {
        "mean": mean,
        "median": median,
        "standard_deviation": x.std(ddof=0),
        "variation_coefficient": x.std(ddof=0) / mean,
        "skewness": x.skew(bias=False),
        "kurtosis": x.kurtosis(bias=False),
        "minimum": x.min(),
        "maximum": x.max(),
        "range": x.max() - x.min(),
        "interquartile_range": x.quantile(0.75, "linear") - x.quantile(0.25, "linear"),
        "maximum_over_mean": x.max() / mean,
        "maximum_over_median": x.max() / median,
        "share_above_mean": (x > mean).mean(),
        "share_above_median": (x > median).mean(),
        "mean_log": logs.mean(),
        "median_log": logs.median(),
        "idle_count": (x == 0).sum(),
        "idle_share": (x == 0).mean(),
    }
    for days in CONCENTRATION_DAYS:
        features[f"share_in_top_{days}"] = pl.col("ordered").tail(days).sum() / x.sum()
        features[f"share_in_bottom_{days}"] = pl.col("ordered").head(days).sum() / x.sum()
    centred = pl.col("centred")
    for lag in LAG_DAYS:
        features[f"autocorrelation_{lag}"] = (centred * centred.shift(lag)).mean() / x.var(ddof=0)

    # Shared steps are columns, made once: that is faster than repeating them inside the aggregation.
    place = pl.int_range(1, pl.len() + 1).over("entity")
    frame = frame.lazy().with_columns(
        place=place,
        ordered=x.sort().over("entity"),
        centred=x - mean.over("entity"),
        lead=x - x.cum_sum().over("entity") / place,
    )
    lead, place = pl.col("lead"), pl.col("place")
    states = {"idle": x == 0, "above_mean": centred > 0, "below_mean": centred < 0}
    states |= {"above_running_mean": lead > 0, "below_running_mean": lead < 0}
    row = pl.int_range(pl.len())
    lengths = {
        name: row - pl.when(~holds).then(row).when(place == 1).then(row - 1).forward_fill()
        for name, holds in states.items()
    }
    for name in states:
        features["longest_idle_run" if name == "idle" else f"longest_run_{name}"] = pl.col(name).max()
        if name != "idle":
            features[f"runs_{name}"] = (pl.col(name) == 1).sum()
    table = frame.with_columns(**lengths).group_by("entity").agg(**features).sort("entity").drop("entity").collect()
    return {column.name: column.to_numpy() for column in table}


def check(ours, theirs):
    names = [feature.name for feature in CATALOGUE]
    for name, values in theirs.items():
        np.testing.assert_allclose(ours[:, names.index(name)], values, rtol=1e-9, atol=1e-9, err_msg=name)
    return f"{len(theirs)} equal features"


def main():
    series = revenues(300 if arguments(__doc__).parse_args().quick else 20_000)
    frame = tsfresh_peer.long_frame(series)
    task = f"{len(CATALOGUE)} features of {len(series):,} x {STEPS}"
    hypothesis_features(series[:10])
    oddfleet = partial(hypothesis_features, series)

    # tsfresh forks, so it goes before polars starts its threads.
    tsfresh_peer.extract(frame[: 2 * STEPS], 1)
    (ours, features), (theirs, table) = side_by_side(oddfleet, partial(tsfresh_peer.extract, frame, THREADS))
    compare(task, ours, f"tsfresh ({check(features, tsfresh_peer.by_our_names(table, STEPS))})", theirs)

    frame = pl.from_pandas(frame).set_sorted("entity")
    (ours, features), (theirs, table) = side_by_side(oddfleet, partial(polars_features, frame))
    compare(task, ours, f"polars ({check(features, table)})", theirs)


if __name__ == "__main__":
    main()
