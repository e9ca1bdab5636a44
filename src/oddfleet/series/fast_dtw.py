"""Dynamic time warping in linear time, after Salvador and Chan's FastDTW.

Warp the series at half the resolution, then search only near that path. The result is the cost of a real path, so it
is never below the exact, unbanded distance.
"""

import numpy as np

from oddfleet.parallel import kernel, map_chunks
from oddfleet.series.gaps import bridge_rows


def fast_dtw(first: np.ndarray, second: np.ndarray, radius: int = 2) -> float:
    """The approximate distance of two series. A larger `radius` of search is slower and nearer the exact one."""
    return float(fast_dtw_matrix(np.asarray(first)[None], np.asarray(second)[None], radius)[0, 0])


def fast_dtw_matrix(series: np.ndarray, others: np.ndarray, radius: int = 2) -> np.ndarray:
    """The approximate distance of each row of `series` to each row of `others`; NaN for a row with no reading."""
    lefts, rights = [bridge_rows(series)], [bridge_rows(others)]
    squared = np.full((len(lefts[0]), len(rights[0])), np.nan)
    if not lefts[0].size or not rights[0].size:
        return squared
    radius = max(radius, 0)
    while min(lefts[-1].shape[1], rights[-1].shape[1]) > 2 * radius + 4:
        lefts.append(_halved(lefts[-1]))
        rights.append(_halved(rights[-1]))
    usable = np.flatnonzero(np.isfinite(rights[0][:, 0]))
    rights = [right[usable] for right in rights]

    def fill(rows: slice) -> None:
        for row in rows.start + np.flatnonzero(np.isfinite(lefts[0][rows, 0])):
            paths = np.zeros((len(usable), lefts[-1].shape[1], 2), np.int64)
            paths[:, :, 1] = rights[-1].shape[1]
            for left, right in zip(lefts[::-1], rights[::-1], strict=True):
                squared[row, usable], paths = _refine(left[row], right, paths, radius)

    map_chunks(fill, len(squared), 8)
    return np.sqrt(squared)


def _halved(series: np.ndarray) -> np.ndarray:
    even = np.pad(series, ((0, 0), (0, series.shape[1] % 2)), mode="edge")
    return (even[:, ::2] + even[:, 1::2]) / 2


@kernel
def _refine(series: np.ndarray, others: np.ndarray, coarse: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest path to each of `others` near its coarse one. A path is each step's first and last match."""
    steps, length = len(series), others.shape[1]
    costs, paths = np.empty(len(others)), np.empty((len(others), steps, 2), np.int64)
    low, high, origin = np.empty(steps, np.int64), np.empty(steps, np.int64), np.empty(steps, np.int64)
    table = np.empty(0)
    for other in range(len(others)):
        cells = 0
        for step in range(steps):
            low[step] = max(0, 2 * (coarse[other, max(0, step // 2 - radius), 0] - radius))
            high[step] = min(length, 2 * (coarse[other, min(coarse.shape[1] - 1, step // 2 + radius), 1] + radius + 1))
            origin[step] = cells - low[step]
            cells += high[step] - low[step]
        if cells > len(table):
            table = np.empty(2 * cells)
        for step in range(steps):
            cost = np.inf if step else 0.0
            for match in range(low[step], high[step]):
                if step and match < high[step - 1]:
                    cost = min(cost, table[origin[step - 1] + match])
                if step and low[step - 1] < match <= high[step - 1]:
                    cost = min(cost, table[origin[step - 1] + match - 1])
                cost += (series[step] - others[other, match]) ** 2
                table[origin[step] + match] = cost
        step, match = steps - 1, length - 1
        costs[other], paths[other, step, 1] = table[origin[step] + match], match
        while step:
            both = table[origin[step - 1] + match - 1] if low[step - 1] < match <= high[step - 1] else np.inf
            up = table[origin[step - 1] + match] if match < high[step - 1] else np.inf
            if match > low[step] and table[origin[step] + match - 1] < min(both, up):
                match -= 1
                continue
            paths[other, step, 0] = match
            step, match = step - 1, max(0, match - (both <= up))
            paths[other, step, 1] = match
        paths[other, 0, 0] = 0
    return costs, paths
