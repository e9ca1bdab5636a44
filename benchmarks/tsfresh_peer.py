"""tsfresh, set to the features that it shares with oddfleet, for any benchmark that needs it as a peer."""

import numpy as np
import pandas as pd

SETTINGS = {
    "mean": None,
    "median": None,
    "standard_deviation": None,
    "variation_coefficient": None,
    "skewness": None,
    "kurtosis": None,
    "minimum": None,
    "maximum": None,
    "quantile": [{"q": 0.25}, {"q": 0.75}],
    "count_above_mean": None,
    "longest_strike_above_mean": None,
    "longest_strike_below_mean": None,
    "value_count": [{"value": 0}],
    "autocorrelation": [{"lag": 1}, {"lag": 7}, {"lag": 14}],
}


def long_frame(series):
    """Series x time as the frame that tsfresh reads: entity, time, value."""
    entity, time = np.indices(series.shape).reshape(2, -1)
    return pd.DataFrame({"entity": entity, "time": time, "value": series.ravel()})


def extract(frame, threads, entity="entity", time="time"):
    """A row per entity, from a long frame with no missing values. More than one thread needs a main guard."""
    from tsfresh import extract_features

    return extract_features(
        frame,
        column_id=entity,
        column_sort=time,
        default_fc_parameters=SETTINGS,
        n_jobs=threads if threads > 1 else 0,
        disable_progressbar=True,
    )


def by_our_names(table, steps, channel="value"):
    """One channel of `extract`'s result, as arrays under the names of oddfleet's catalogue."""
    theirs = {name.removeprefix(f"{channel}__"): column.to_numpy() for name, column in table.items()}
    return {
        **{name: theirs[name] for name in list(SETTINGS)[:8]},
        "interquartile_range": theirs["quantile__q_0.75"] - theirs["quantile__q_0.25"],
        "share_above_mean": theirs["count_above_mean"] / steps,
        "longest_run_above_mean": theirs["longest_strike_above_mean"],
        "longest_run_below_mean": theirs["longest_strike_below_mean"],
        "idle_count": theirs["value_count__value_0"],
        **{f"autocorrelation_{lag}": theirs[f"autocorrelation__lag_{lag}"] for lag in (1, 7, 14)},
    }
