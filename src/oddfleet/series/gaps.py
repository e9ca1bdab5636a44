"""Missing readings, for the methods that need a value at every step."""

import numpy as np

from oddfleet.errors import InputError


def bridge(values: np.ndarray) -> np.ndarray:
    """Join readings by straight lines, and hold the first and last. A series with no reading stays NaN."""
    present = np.isfinite(values)
    if present.all():
        return values
    if not present.any():
        return np.full(len(values), np.nan)
    return np.interp(np.arange(len(values)), np.flatnonzero(present), values[present])


def bridge_rows(series: np.ndarray) -> np.ndarray:
    """A copy of an array of series x time, with each row bridged."""
    series = np.array(series, float, order="C")
    if series.ndim != 2:
        raise InputError(f"expected an array of series x time, not one of {series.ndim} dimensions")
    for row in np.flatnonzero(~np.isfinite(series).all(axis=1)):
        series[row] = bridge(series[row])
    return series
