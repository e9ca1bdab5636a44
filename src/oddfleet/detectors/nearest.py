"""Exact nearest neighbours, by Euclidean distance. No scikit-learn here.

The reference rows are halved again and again into tiles. A tile whose bounding box is too far is skipped; the others
are screened in single precision, with a margin for its rounding, and what passes is measured in double precision.
"""

from dataclasses import dataclass

import numpy as np

from oddfleet.parallel import kernel, map_chunks

_TILE = 256
_GROUP = 64


@dataclass(frozen=True)
class _Tiles:
    positions: np.ndarray
    """tiles x _TILE: each row's position in the reference, rising; -1 is padding."""
    boxes: np.ndarray
    """tiles x (low, high, centre) x columns."""
    offsets: np.ndarray
    """float32, tiles x columns (padded to a multiple of 4) x _TILE: the rows less the centre."""
    norms: np.ndarray
    """float32, tiles x _TILE: the offsets' squared lengths, less the margin."""
    splits: list[tuple[np.ndarray, np.ndarray]]
    """For each level, the column and the value at which each part was halved."""


def nearest(reference: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances to each query's `k` nearest reference rows, rising, and their positions. Ties go to the first.

    Values must be finite. A query that is also in the reference finds itself: see `nearest_others`.
    """
    reference, queries = (np.ascontiguousarray(rows, dtype=np.float64) for rows in (reference, queries))
    if not 1 <= k <= len(reference) or reference.ndim != 2 or reference.shape[1:] != queries.shape[1:]:
        raise ValueError(f"cannot find {k} neighbours of rows {queries.shape} among rows {reference.shape}")
    if not (np.isfinite(reference).all() and np.isfinite(queries).all()):
        raise ValueError("cannot measure distances between rows with missing or infinite values")
    margin = 1 - (reference.shape[1] + 16) * 2.0**-22
    tiles = _cut_into_tiles(reference, margin)
    homes = np.zeros(len(queries), np.int64)
    for columns, values in tiles.splits:
        homes = 2 * homes + (queries[np.arange(len(queries)), columns[homes]] > values[homes])
    order = np.argsort(homes)
    squares, found = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)

    def search(part: slice) -> None:
        arrays = tiles.positions, tiles.boxes, tiles.offsets, tiles.norms
        group = order[part]
        best = np.full((len(group), k), np.inf), np.full((len(group), k), len(reference))
        own, own_homes = queries[group], homes[group]
        for first in range(0, len(group), _GROUP):
            few = slice(first, first + _GROUP)
            _search(reference, own[few], own_homes[few], *arrays, margin, best[0][few], best[1][few])
        squares[group], found[group] = best

    map_chunks(search, len(queries), 8 * _GROUP)
    return np.sqrt(squares, out=squares), found


def nearest_others(rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest`, for each row among the others. A copy of a row is another row."""
    distances, found = nearest(rows, rows, k + 1)
    others = found != np.arange(len(rows))[:, None]
    others[others.all(axis=1), -1] = False
    return distances[others].reshape(-1, k), found[others].reshape(-1, k)


def _cut_into_tiles(reference: np.ndarray, margin: float) -> _Tiles:
    parts, splits = [np.arange(len(reference))], []
    while max(map(len, parts)) > _TILE:
        columns, values, lefts, rights = zip(*(_halve(reference, part) for part in parts), strict=True)
        parts = [half for pair in zip(lefts, rights, strict=True) for half in pair]
        splits.append((np.array(columns), np.array(values)))
    width = reference.shape[1]
    positions, boxes = np.full((len(parts), _TILE), -1), np.empty((len(parts), 3, width))
    offsets = np.zeros((len(parts), -(-width // 4) * 4, _TILE), np.float32)
    norms = np.full((len(parts), _TILE), np.inf, np.float32)
    for tile, part in enumerate(map(np.sort, parts)):
        if not len(part):
            continue
        rows = reference[part]
        positions[tile, : len(part)], boxes[tile] = part, (rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0))
        moved = np.clip(rows - boxes[tile, 2], -1e16, 1e16)
        squares = (moved**2).sum(axis=1)
        offsets[tile, :width, : len(part)] = moved.T
        norms[tile, : len(part)] = np.where(squares < 1e30, squares * margin, -np.inf)
    return _Tiles(positions, boxes, offsets, norms, splits)


def _halve(reference: np.ndarray, part: np.ndarray) -> tuple[int, float, np.ndarray, np.ndarray]:
    """Along the column that varies most. The left half fills whole tiles, since padding costs as much as rows."""
    if len(part) <= _TILE:
        return 0, np.inf, part, part[:0]
    column = reference[part[:: len(part) // 64]].var(axis=0).argmax()
    part = part[np.argsort(reference[part, column], kind="stable")]
    size = -(-len(part) // (2 * _TILE)) * _TILE
    return column, reference[part[size - 1], column], part[:size], part[size:]


@kernel(reorder=True)
def _search(
    reference: np.ndarray,
    queries: np.ndarray,
    homes: np.ndarray,
    positions: np.ndarray,
    boxes: np.ndarray,
    offsets: np.ndarray,
    norms: np.ndarray,
    margin: float,
    squares: np.ndarray,
    found: np.ndarray,
) -> None:
    """For one group of queries that lie close together. `squares` and `found` hold the best so far."""
    size, width, last = len(queries), queries.shape[1], squares.shape[1] - 1
    across = np.empty((width, _GROUP))
    for column in range(width):
        for query in range(_GROUP):
            across[column, query] = queries[min(query, size - 1), column]
    span = np.empty((2, width))
    for column in range(width):
        span[0, column], span[1, column] = np.inf, -np.inf
        for query in range(size):
            span[0, column] = min(span[0, column], across[column, query])
            span[1, column] = max(span[1, column], across[column, query])
    moved, screen = np.zeros((offsets.shape[1], _GROUP), np.float32), np.empty((4, _TILE), np.float32)
    gaps, lengths, waiting = np.empty(_GROUP), np.empty(_GROUP), np.zeros(_GROUP + 4, np.int64)
    passed = np.empty(_TILE, np.uint8)
    words, reach = passed.view(np.uint64), np.inf
    for step in range(len(boxes)):
        tile = homes[size // 2] ^ step  # The home tile, then ever more distant relatives.
        gap = 0.0
        for column in range(width):
            gap += max(boxes[tile, 0, column] - span[1, column], span[0, column] - boxes[tile, 1, column], 0.0) ** 2
        if positions[tile, 0] < 0 or gap * margin > reach:
            continue
        for query in range(_GROUP):
            gaps[query] = lengths[query] = 0.0
        for column in range(width):
            low, high, centre = boxes[tile, 0, column], boxes[tile, 1, column], boxes[tile, 2, column]
            for query in range(_GROUP):
                value = across[column, query]
                gap = (low - value if value < low else 0.0) + (value - high if value > high else 0.0)
                gaps[query] += gap * gap
                lengths[query] += (value - centre) * (value - centre)
                moved[column, query] = 2 * (centre - value)
        count, reach = 0, 0.0
        for query in range(size):
            gap, worst = gaps[query] * margin, squares[query, last]
            waiting[count], reach = query, max(reach, worst)
            count += gap < worst or (gap == worst and positions[tile, 0] < found[query, last])
        for turn in range(count):
            if turn % 4 == 0:
                _screen(moved, waiting, turn, offsets, norms, tile, screen)
            query = waiting[turn]
            length = lengths[query] * margin - 1e-30 if lengths[query] < 1e30 else -np.inf
            bound = np.float32(squares[query, last] * (1 + 1e-6) - length)
            for place in range(_TILE):
                passed[place] = not screen[turn & 3, place] > bound
            for word in range(_TILE // 8):
                if words[word] == 0:
                    continue
                for place in range(8 * word, 8 * word + 8):
                    if screen[turn & 3, place] > bound or positions[tile, place] < 0:
                        continue
                    row, square = positions[tile, place], 0.0
                    for column in range(width):
                        square += (queries[query, column] - reference[row, column]) ** 2
                    rank = last + 1
                    while rank and (
                        square < squares[query, rank - 1]
                        or (square == squares[query, rank - 1] and row < found[query, rank - 1])
                    ):
                        rank -= 1
                        if rank < last:
                            squares[query, rank + 1], found[query, rank + 1] = squares[query, rank], found[query, rank]
                    if rank <= last:
                        squares[query, rank], found[query, rank] = square, row
                        bound = np.float32(squares[query, last] * (1 + 1e-6) - length)


@kernel(reorder=True)
def _screen(
    moved: np.ndarray,
    waiting: np.ndarray,
    turn: int,
    offsets: np.ndarray,
    norms: np.ndarray,
    tile: int,
    screen: np.ndarray,
) -> None:
    # Four queries by four columns a pass: sixteen multiply-adds for eight loads.
    a, b, c, d = waiting[turn], waiting[turn + 1], waiting[turn + 2], waiting[turn + 3]
    for slot in range(4):
        for place in range(_TILE):
            screen[slot, place] = norms[tile, place]
    for quad in range(len(moved) // 4):
        i = 4 * quad
        a0, a1, a2, a3 = moved[i, a], moved[i + 1, a], moved[i + 2, a], moved[i + 3, a]
        b0, b1, b2, b3 = moved[i, b], moved[i + 1, b], moved[i + 2, b], moved[i + 3, b]
        c0, c1, c2, c3 = moved[i, c], moved[i + 1, c], moved[i + 2, c], moved[i + 3, c]
        d0, d1, d2, d3 = moved[i, d], moved[i + 1, d], moved[i + 2, d], moved[i + 3, d]
        for place in range(_TILE):
            w, x = offsets[tile, i, place], offsets[tile, i + 1, place]
            y, z = offsets[tile, i + 2, place], offsets[tile, i + 3, place]
            screen[0, place] = screen[0, place] + a0 * w + a1 * x + a2 * y + a3 * z
            screen[1, place] = screen[1, place] + b0 * w + b1 * x + b2 * y + b3 * z
            screen[2, place] = screen[2, place] + c0 * w + c1 * x + c2 * y + c3 * z
            screen[3, place] = screen[3, place] + d0 * w + d1 * x + d2 * y + d3 * z
