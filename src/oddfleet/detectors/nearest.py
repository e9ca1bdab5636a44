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
    squares, found = np.full((len(queries), k), np.inf), np.full((len(queries), k), len(reference))

    def search(part: slice) -> None:
        arrays = tiles.positions, tiles.boxes, tiles.offsets, tiles.norms
        _search(reference, queries, order[part], homes, *arrays, margin, squares, found)

    map_chunks(search, len(queries), 16 * _GROUP)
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
        columns = np.array([reference[part[:: len(part) // 64]].var(axis=0).argmax() for part in parts])
        parts = [part[np.argsort(reference[part, c], kind="stable")] for part, c in zip(parts, columns, strict=True)]
        parts = [half for part in parts for half in np.array_split(part, 2)]
        splits.append((columns, reference[[part[-1] for part in parts[::2]], columns]))
    width = reference.shape[1]
    positions, boxes = np.full((len(parts), _TILE), -1), np.empty((len(parts), 3, width))
    offsets = np.zeros((len(parts), -(-width // 4) * 4, _TILE), np.float32)
    norms = np.full((len(parts), _TILE), np.inf, np.float32)
    for tile, part in enumerate(map(np.sort, parts)):
        rows = reference[part]
        positions[tile, : len(part)], boxes[tile] = part, (rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0))
        moved = np.clip(rows - boxes[tile, 2], -1e16, 1e16)
        squares = (moved**2).sum(axis=1)
        offsets[tile, :width, : len(part)] = moved.T
        norms[tile, : len(part)] = np.where(squares < 1e30, squares * margin, -np.inf)
    return _Tiles(positions, boxes, offsets, norms, splits)


@kernel(reorder=True)
def _search(
    reference: np.ndarray,
    queries: np.ndarray,
    order: np.ndarray,
    homes: np.ndarray,
    positions: np.ndarray,
    boxes: np.ndarray,
    offsets: np.ndarray,
    norms: np.ndarray,
    margin: float,
    squares: np.ndarray,
    found: np.ndarray,
) -> None:
    width, last = queries.shape[1], squares.shape[1] - 1
    moved, screen = np.zeros((4, offsets.shape[1]), np.float32), np.empty((4, _TILE), np.float32)
    waiting, lengths, span = np.empty(4, np.int64), np.empty(4), np.empty((2, width))
    for first in range(0, len(order), _GROUP):
        group = order[first : first + _GROUP]
        for column in range(width):
            span[0, column], span[1, column] = np.inf, -np.inf
            for query in group:
                span[0, column] = min(span[0, column], queries[query, column])
                span[1, column] = max(span[1, column], queries[query, column])
        reach = np.inf
        for step in range(len(boxes)):
            tile = homes[group[len(group) // 2]] ^ step  # The home tile, then ever more distant relatives.
            gap = 0.0
            for column in range(width):
                gap += max(boxes[tile, 0, column] - span[1, column], span[0, column] - boxes[tile, 1, column], 0.0) ** 2
            if gap * margin > reach:
                continue
            count, reach = 0, 0.0
            for query in group:
                gap = length = 0.0
                for column in range(width):
                    value = queries[query, column]
                    gap += max(boxes[tile, 0, column] - value, value - boxes[tile, 1, column], 0.0) ** 2
                    length += (value - boxes[tile, 2, column]) ** 2
                    moved[count, column] = -2 * (value - boxes[tile, 2, column])
                worst = squares[query, last]
                reach = max(reach, worst)
                if gap * margin < worst or (gap * margin == worst and positions[tile, 0] < found[query, last]):
                    waiting[count], lengths[count] = query, length * margin - 1e-30 if length < 1e30 else -np.inf
                    count += 1
                if count == 4 or (count and query == group[-1]):
                    _screen(moved, offsets[tile], norms[tile], screen)
                    for slot in range(count):
                        _admit(
                            reference,
                            queries,
                            waiting[slot],
                            positions[tile],
                            screen[slot],
                            lengths[slot],
                            squares,
                            found,
                        )
                    count = 0


@kernel(reorder=True)
def _screen(moved: np.ndarray, offsets: np.ndarray, norms: np.ndarray, screen: np.ndarray) -> None:
    # Four queries by four columns a pass: sixteen multiply-adds for eight loads.
    for slot in range(4):
        for place in range(_TILE):
            screen[slot, place] = norms[place]
    for quad in range(len(offsets) // 4):
        i = 4 * quad
        a0, a1, a2, a3 = moved[0, i], moved[0, i + 1], moved[0, i + 2], moved[0, i + 3]
        b0, b1, b2, b3 = moved[1, i], moved[1, i + 1], moved[1, i + 2], moved[1, i + 3]
        c0, c1, c2, c3 = moved[2, i], moved[2, i + 1], moved[2, i + 2], moved[2, i + 3]
        d0, d1, d2, d3 = moved[3, i], moved[3, i + 1], moved[3, i + 2], moved[3, i + 3]
        for place in range(_TILE):
            w, x, y, z = offsets[i, place], offsets[i + 1, place], offsets[i + 2, place], offsets[i + 3, place]
            screen[0, place] = screen[0, place] + a0 * w + a1 * x + a2 * y + a3 * z
            screen[1, place] = screen[1, place] + b0 * w + b1 * x + b2 * y + b3 * z
            screen[2, place] = screen[2, place] + c0 * w + c1 * x + c2 * y + c3 * z
            screen[3, place] = screen[3, place] + d0 * w + d1 * x + d2 * y + d3 * z


@kernel(reorder=True)
def _admit(
    reference: np.ndarray,
    queries: np.ndarray,
    query: int,
    positions: np.ndarray,
    screen: np.ndarray,
    length: float,
    squares: np.ndarray,
    found: np.ndarray,
) -> None:
    last = squares.shape[1] - 1
    bound = np.float32(squares[query, last] * (1 + 1e-6) - length)
    for block in range(_TILE // 32):
        too_far = np.int32(0)
        for place in range(32):
            too_far = np.int32(too_far + np.int32(screen[32 * block + place] > bound))
        if too_far == 32:
            continue
        for place in range(32 * block, 32 * block + 32):
            if screen[place] > bound or positions[place] < 0:
                continue
            row, square, rank = positions[place], 0.0, last
            for column in range(queries.shape[1]):
                square += (queries[query, column] - reference[row, column]) ** 2
            if square > squares[query, last] or (square == squares[query, last] and row > found[query, last]):
                continue
            while rank and (
                square < squares[query, rank - 1]
                or (square == squares[query, rank - 1] and row < found[query, rank - 1])
            ):
                squares[query, rank], found[query, rank] = squares[query, rank - 1], found[query, rank - 1]
                rank -= 1
            squares[query, rank], found[query, rank] = square, row
            bound = np.float32(squares[query, last] * (1 + 1e-6) - length)
