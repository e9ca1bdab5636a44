"""The matrix profile: each window's distance to the window that is most like it.

The covariance of two windows follows from that of the pair one step earlier, so the cost is one short, vectorised
update per pair, whatever the window's length. Memory is linear in the series.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddfleet.errors import InputError
from oddfleet.parallel import kernel, map_threads

DISTANCES = ("correlation", "euclidean")
FLAT = 1e-4  # A window with less than this share of the series' spread has no shape, only noise.

_DIAGONALS = 512  # Walked together: their working arrays fit the first-level cache.
_ROWS = 4096  # Covariances start afresh this often, so that rounding after a huge value does not linger.
_TASKS = 8
_NO_MATCH = np.array(np.inf).view(np.int64).item()


@dataclass(frozen=True)
class MatrixProfile:
    """For the window at each start: the distance to its nearest match, and that match's start.

    They are NaN and -1 for a window that has a missing value or nothing to be compared with.
    """

    distance: np.ndarray
    match: np.ndarray


class _Windows(NamedTuple):
    """A window is compared as `(values - mean) * weight + level`; `energy` is the first term's sum of squares."""

    values: np.ndarray
    mean: np.ndarray
    weight: np.ndarray
    level: np.ndarray
    energy: np.ndarray
    change: np.ndarray
    offset: np.ndarray


def matrix_profile(
    series: np.ndarray,
    window: int,
    reference: np.ndarray | None = None,
    *,
    distance: str = "correlation",
    exclusion: int | None = None,
    noise: float | None = None,
) -> MatrixProfile:
    """Match each window of `series` with those of `reference` or, without one, with its own other windows.

    `correlation` is the Euclidean distance of standardised windows, sqrt(2 * window * (1 - r)); `euclidean` is that
    of the values as they are. In a series matched with itself, windows that start within `exclusion` steps (a quarter
    of the window by default) are not compared. A window whose standard deviation is under `noise` is divided by
    `noise` instead, so that idle stretches match each other. Time is proportional to the product of the lengths.
    """
    if distance not in DISTANCES:
        raise InputError(f"unknown distance {distance!r}: choose from {', '.join(DISTANCES)}")
    series = np.asarray(series, float)
    known = series if reference is None else np.asarray(reference, float)
    if series.ndim != 1 or known.ndim != 1:
        raise InputError("a matrix profile takes one channel at a time: pass one-dimensional arrays")
    if not 2 <= window <= min(len(series), len(known)):
        raise InputError(f"window {window} does not fit: choose 2 to {min(len(series), len(known))} steps")
    present = known[np.isfinite(known)]
    centre, spread = (np.median(present), np.abs(present - np.median(present)).mean()) if len(present) else (0.0, 0.0)
    plain = distance == "euclidean"
    floor = None if plain else max(FLAT * spread if noise is None else noise, 1e-12 * abs(centre), 1e-150)
    own = _describe(series - centre, window, floor)
    other = own if reference is None else _describe(known - centre, window, floor)
    first = 1 - len(own.mean)
    if reference is None:
        first = 1 + (-(-window // 4) if exclusion is None else max(exclusion, 0))
    match = _nearest(own, other, window, first, plain)
    return MatrixProfile(_distances(own, other, window, match), match)


def _describe(values: np.ndarray, window: int, floor: float | None) -> _Windows:
    missing = ~np.isfinite(values)
    values = np.where(missing, 0.0, values)
    mean, squares = _moments(values, window)
    weight = np.ones_like(mean) if floor is None else 1 / np.maximum(np.sqrt(squares / window), floor)
    holes = np.concatenate([[0], np.cumsum(missing)])
    energy = np.where(holes[window:] > holes[:-window], np.inf, squares * weight * weight)
    entering, leaving = values[window:], values[:-window]
    change = np.append((entering - leaving) / 2, 0.0)
    offset = np.append(entering - mean[1:] + leaving - mean[:-1], 0.0)
    return _Windows(values, mean, weight, mean if floor is None else np.zeros_like(mean), energy, change, offset)


def _nearest(own: _Windows, other: _Windows, window: int, first: int, plain: bool) -> np.ndarray:
    """The start of each window's match, over the diagonals (match - start) from `first` on."""
    mask = (1 << len(other.mean).bit_length()) - 1
    diagonals = np.arange(first, len(other.mean), _DIAGONALS)

    def search(task: int) -> np.ndarray:
        best = np.full(len(own.mean), _NO_MATCH)
        for diagonal in diagonals[task::_TASKS]:
            _walk(own, other, window, diagonal, mask, plain, own is other, best)
        return best

    best = np.minimum.reduce(map_threads(search, range(_TASKS)))
    return np.where(best < _NO_MATCH, best & mask, -1)


@kernel(reorder=True)
def _moments(values: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Each window's mean and centred sum of squares. Running sums would lose a quiet window beside a loud one."""
    mean = np.empty(len(values) - window + 1)
    squares = np.empty(len(mean))
    for start in range(len(mean)):
        piece = values[start : start + window]
        total = 0.0
        for step in range(window):
            total += piece[step]
        centre = total / window
        total = 0.0
        for step in range(window):
            total += (piece[step] - centre) ** 2
        mean[start], squares[start] = centre, total
    return mean, squares


@kernel(reorder=True)
def _walk(
    own: _Windows, other: _Windows, window: int, first: int, mask: int, plain: bool, mirror: bool, best: np.ndarray
) -> None:
    """Lower `best` along a band of diagonals.

    A candidate is the bits of its squared distance with the match's start in the lowest ones. An integer minimum then
    finds both at once, and vectorises where a floating-point one does not.
    """
    at = np.uint64  # Unsigned positions spare the check for negative ones, which would stop vectorisation.
    covariance = np.empty(_DIAGONALS)
    top = max(0, 1 - first - _DIAGONALS)
    started = _DIAGONALS
    for row in range(top, min(len(own.mean), len(other.mean) - first)):
        low, high = max(0, -row - first), min(_DIAGONALS, len(other.mean) - row - first)
        if (row - top) % _ROWS == 0:
            started = _DIAGONALS
        for lane in range(low, min(started, high)):
            column, total = row + first + lane, 0.0
            for step in range(window):
                total += (own.values[at(row + step)] - own.mean[row]) * (
                    other.values[at(column + step)] - other.mean[column]
                )
            covariance[lane] = total
        started = low
        energy, weight, level = own.energy[row], 2 * own.weight[row], own.level[row]
        change, offset, least = own.change[row], own.offset[row], best[row]
        for step in range(high - low):
            slot, place = at(low + step), at(row + first + low + step)
            squared = energy + other.energy[place] - covariance[slot] * weight * other.weight[place]
            if plain:
                squared += window * (level - other.level[place]) ** 2
            covariance[slot] += change * other.offset[place] + offset * other.change[place]
            bits = np.float64(abs(squared)).view(np.int64) & ~mask
            least = min(least, bits | np.int64(place))
            if mirror:
                best[place] = min(best[place], bits | row)
        best[row] = least


@kernel(reorder=True)
def _distances(own: _Windows, other: _Windows, window: int, match: np.ndarray) -> np.ndarray:
    """Measure each chosen pair directly, free of the search's rounding."""
    distance = np.empty(len(match))
    for row in range(len(match)):
        column = max(match[row], 0)
        left, right = own.values[row : row + window], other.values[column : column + window]
        total = 0.0
        for step in range(window):
            gap = (left[step] - own.mean[row]) * own.weight[row] + own.level[row] - other.level[column]
            total += (gap - (right[step] - other.mean[column]) * other.weight[column]) ** 2
        distance[row] = np.sqrt(total) if match[row] >= 0 else np.nan
    return distance
