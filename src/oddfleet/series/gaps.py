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


def runs(mask: np.ndarray) -> np.ndarray:
    """A row of start and stop for each stretch of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def window_counts(mask: np.ndarray, window: int) -> np.ndarray:
    """How many are True in each whole window."""
    totals = np.concatenate([[0], np.cumsum(mask)])
    return totals[window:] - totals[:-window]


def sound_windows(missing: np.ndarray, window: int) -> np.ndarray:
    """Which windows can be judged although their gaps were bridged: a bridge must not pass for an oddity.

    Those are the complete ones or, where short gaps are everywhere, those with no more of them than is common.
    """
    if not missing.any():
        return np.ones(max(len(missing) - window + 1, 0), bool)
    gaps = runs(missing)
    lengths = gaps[:, 1] - gaps[:, 0]
    wide = missing.copy()
    wide[missing] = np.repeat(lengths > max(2, window // 16), lengths)
    counts, narrow = window_counts(missing, window), window_counts(wide, window) == 0
    return narrow & (counts <= min(2 * np.median(counts[narrow]), window // 2)) if narrow.any() else narrow
