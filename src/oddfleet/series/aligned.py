"""Euclidean distance between whole series, after shifting one against the other."""

import numpy as np

from oddfleet.parallel import kernel, map_chunks


def aligned_matrix(series: np.ndarray, others: np.ndarray, most_lag: int) -> np.ndarray:
    """The least distance of each row of `series` to each row of `others`, over lags of up to `most_lag` steps.

    For standardised series that is the lag of highest correlation. The distance is taken where the two overlap, and
    scaled to the full length. Rows are complete and equally long; a lag of 0 gives the plain Euclidean distance.
    """
    series, others = np.ascontiguousarray(series, float), np.ascontiguousarray(others, float)
    if series.ndim != 2 or series.shape[1:] != others.shape[1:]:
        raise ValueError(f"cannot align series {series.shape} with series {others.shape}")
    most_lag = max(0, min(most_lag, series.shape[1] // 2))
    parts = map_chunks(lambda rows: _least_over_lags(series[rows], others, most_lag), len(series), 16)
    return np.sqrt(np.concatenate(parts)) if parts else np.empty((0, len(others)))


@kernel(reorder=True)
def _least_over_lags(series: np.ndarray, others: np.ndarray, most_lag: int) -> np.ndarray:
    at = np.uint64  # Unsigned positions spare the check for negative ones, which would stop vectorisation.
    length = series.shape[1]
    least = np.full((len(series), len(others)), np.inf)
    for other in range(len(others)):
        for row in range(len(series)):
            for lag in range(-most_lag, most_lag + 1):
                ahead, behind, overlap, total = max(lag, 0), max(-lag, 0), length - abs(lag), 0.0
                for step in range(overlap):
                    total += (series[row, at(step + ahead)] - others[other, at(step + behind)]) ** 2
                least[row, other] = min(least[row, other], total * length / overlap)
    return least
