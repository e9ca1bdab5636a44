"""Exact dynamic time warping within a band.

One cell of a warping table waits for the last, so a single table cannot be vectorised. The kernel fills the tables of
one series against many others at once instead. The distance is the root of the least sum of squared differences.
"""

import numpy as np

from oddfleet.errors import InputError
from oddfleet.parallel import kernel, map_chunks, map_threads
from oddfleet.series.gaps import bridge_rows

_LANES = 32


def dtw(first: np.ndarray, second: np.ndarray, band: int | None = None) -> float:
    """The distance of two series, in which steps at most `band` apart may be matched.

    The band widens by the difference in length, so that a path always exists. Gaps are bridged by straight lines; a
    series with no reading is at distance NaN.
    """
    return float(dtw_matrix(np.asarray(first)[None], np.asarray(second)[None], band=band)[0, 0])


def dtw_matrix(series: np.ndarray, others: np.ndarray | None = None, *, band: int | None = None) -> np.ndarray:
    """The distance of each row of `series` to each row of `others` or, without those, of `series`. See `dtw`."""
    left = bridge_rows(series)
    right = left if others is None else bridge_rows(others)
    reach = _checked(band, left, right)
    squared = np.zeros((len(left), len(right)))
    if not left.size or not right.size:
        return squared + np.nan

    def fill(columns: slice, rows: slice) -> None:
        block = np.ascontiguousarray(right[columns].T)
        for row in range(rows.start, rows.stop):
            squared[row, columns] = _warp(left[row], block, reach, np.inf)

    blocks = [slice(start, start + _LANES) for start in range(0, len(right), _LANES)]
    tiles = [
        (columns, slice(start, min(start + _LANES, len(left))))
        for columns in blocks
        for start in range(0, columns.start + 1 if others is None else len(left), _LANES)
    ]
    map_threads(lambda tile: fill(*tile), tiles)
    if others is None:
        squared = np.triu(squared) + np.triu(squared, 1).T
    squared[np.isnan(left[:, 0])] = np.nan
    squared[:, np.isnan(right[:, 0])] = np.nan
    return np.sqrt(squared)


def nearest_by_dtw(series: np.ndarray, others: np.ndarray, count: int, band: int | None = None) -> np.ndarray:
    """The `count` least distances from each row of `series` to the rows of `others`, ascending.

    Rows are complete and equally long. The result is exact: candidates are tried in the order of Keogh's lower bound,
    and are skipped or abandoned once they cannot beat those already found.
    """
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    series, others = np.ascontiguousarray(series, float), np.ascontiguousarray(others, float)
    if series.shape[1] != others.shape[1]:
        raise InputError(f"series of {series.shape[1]} and {others.shape[1]} steps: pass equal lengths")
    reach = _checked(band, series, others)
    lowest = minimum_filter1d(others, 2 * reach + 1, mode="nearest")
    highest = maximum_filter1d(others, 2 * reach + 1, mode="nearest")
    least = np.full((len(series), count), np.inf)

    def search(rows: slice) -> None:
        for row in range(rows.start, rows.stop):
            bounds = _lower_bounds(series[row], lowest, highest)
            order = np.argsort(bounds)
            for start in range(0, len(order), _LANES):
                if bounds[order[start]] >= least[row, -1]:
                    break
                block = np.ascontiguousarray(others[order[start : start + _LANES]].T)
                found = _warp(series[row], block, reach, least[row, -1])
                least[row] = np.sort(np.concatenate([least[row], found]))[:count]

    map_chunks(search, len(series), 16)
    return np.sqrt(least)


def _checked(band: int | None, left: np.ndarray, right: np.ndarray) -> int:
    longest = max(left.shape[1], right.shape[1])
    if band is not None and band < 0:
        raise InputError(f"band {band} is negative: give the most steps by which matched readings may differ")
    return longest if band is None else min(band, longest)


@kernel(reorder=True)
def _lower_bounds(series: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    bounds = np.empty(len(lowest))
    for other in range(len(lowest)):
        total = 0.0
        for step in range(len(series)):
            total += max(series[step] - highest[other, step], lowest[other, step] - series[step], 0.0) ** 2
        bounds[other] = total
    return bounds


@kernel
def _warp(series: np.ndarray, block: np.ndarray, band: int, limit: float) -> np.ndarray:
    """Squared distances to the columns of `block`; infinite ones once all are sure to exceed `limit`."""
    at = np.uint64  # Unsigned positions spare the check for negative ones, which would stop vectorisation.
    length, lanes = block.shape
    behind, ahead = band + max(0, len(series) - length), band + max(0, length - len(series))
    others = block.reshape(-1)
    above, here = np.full((length + 1) * lanes, np.inf), np.full((length + 1) * lanes, np.inf)
    for lane in range(lanes):
        above[lane] = 0.0
    for step in range(len(series)):
        start, stop = max(0, step - behind) * lanes, min(length, step + ahead + 1) * lanes
        value = series[step]
        for lane in range(lanes):
            here[start + lane] = np.inf
        if lanes == _LANES:  # A stride known when compiling shows that one flat loop over the band may be vectorised.
            for cell in range(stop - start):
                left = at(start + cell)
                cheapest = min(above[left], above[left + at(_LANES)], here[left])
                here[left + at(_LANES)] = cheapest + (value - others[left]) ** 2
        else:
            for cell in range(start, stop):
                here[cell + lanes] = min(above[cell], above[cell + lanes], here[cell]) + (value - others[cell]) ** 2
        if limit < np.inf and step % 8 == 7:
            hopeful = 0
            for cell in range(stop - start):
                hopeful += here[at(start + lanes + cell)] <= limit
            if not hopeful:
                return np.full(lanes, np.inf)
        above, here = here, above
    return above[length * lanes :]
