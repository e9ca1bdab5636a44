"""Samples of rows that depend on what the rows hold: not on their order, nor on the units of the columns.

A hash of each row would change with the units, and would take all the copies of a repeated row or none. So the rows
are put in an order of their own, and drawn from it by position.
"""

import numpy as np

from oddfleet.hashing import mix, stable_sample
from oddfleet.parallel import kernel, map_chunks

_CHUNK = 1 << 16


def uniforms(count: int, seed: int, salt: int = 0) -> np.ndarray:
    """Numbers in [0, 1) that no library upgrade can change."""
    return (_keys(count, seed, salt) >> np.uint64(11)) / 2.0**53


def column_spans(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value of each column; both 0 for an empty one."""
    spans = map_chunks(lambda part: _spans(rows[part]), len(rows), _CHUNK)
    low, high = np.min(spans, axis=0)[0], np.max(spans, axis=0)[1]
    return np.where(low <= high, low, 0), np.where(low <= high, high, 0)


def content_mix(rows: np.ndarray) -> np.ndarray:
    """A number for each row, from a fixed mix of its rescaled columns. Equal rows get the same."""
    low, high = column_spans(rows)
    weights = (1 + uniforms(rows.shape[1], 0)) / np.where(high > low, high - low, 1.0)
    gaps = -1 - uniforms(rows.shape[1], 1)
    return np.concatenate(map_chunks(lambda part: _mixed(rows[part], low, weights, gaps), len(rows), _CHUNK))


def content_order(rows: np.ndarray) -> np.ndarray:
    """Positions that sort the rows by their `content_mix`."""
    mixed = content_mix(rows)
    order = np.argsort(mixed)
    tied = np.flatnonzero(np.diff(mixed[order]) == 0)
    if _any_differ(rows, order[tied], order[tied + 1]):  # One huge value can flatten the rest of its column.
        return np.lexsort((*rows.T, mixed))
    return order


def draw(length: int, size: int, seed: int, salt: int = 0) -> np.ndarray:
    """Up to `size` distinct positions below `length`, in a random order."""
    return stable_sample(_keys(length, seed, salt), size)


def sample_rows(rows: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Positions of up to `size` rows, in a random order: any head of it is a fair sample too."""
    return content_order(rows)[draw(len(rows), size, seed)]


def _keys(count: int, seed: int, salt: int) -> np.ndarray:
    return mix(mix(np.arange(count, dtype=np.uint64), seed), salt)


@kernel
def _spans(rows: np.ndarray) -> np.ndarray:
    spans = np.empty((2, rows.shape[1]))
    low, high = spans[0], spans[1]
    for column in range(rows.shape[1]):
        low[column], high[column] = np.inf, -np.inf
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
    return spans


@kernel(reorder=True)
def _mixed(rows: np.ndarray, low: np.ndarray, weights: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    mixed = np.empty(len(rows))
    for row in range(len(rows)):
        total = 0.0
        for column in range(rows.shape[1]):
            term = (rows[row, column] - low[column]) * weights[column]
            total += term if term == term else gaps[column]
        mixed[row] = total
    return mixed


@kernel
def _any_differ(rows: np.ndarray, these: np.ndarray, those: np.ndarray) -> bool:
    for pair in range(len(these)):
        for column in range(rows.shape[1]):
            this, that = rows[these[pair], column], rows[those[pair], column]
            if this != that and (this == this or that == that):
                return True
    return False
