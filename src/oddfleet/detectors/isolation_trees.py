"""Isolation trees as plain arrays: a row that few random cuts set apart is strange. No scikit-learn here."""

from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.sampling import sample_rows, uniforms
from oddfleet.parallel import kernel, map_chunks

_CHUNK = 1 << 13
_BLOCK = 256
_EULER = 0.5772156649


@dataclass(frozen=True)
class IsolationTrees:
    """Each tree is a list of cuts, parents before their children."""

    columns: np.ndarray
    """uint32, trees x cuts (padded to a multiple of 4): the column that is cut."""
    nodes: np.ndarray
    """float32, trees x cuts x 3: the value, and where rows go that are at most and that are above it. That is the
    number of a later cut or, if negative, a leaf: minus its path length over that of an average row."""
    sizes: np.ndarray
    """The number of cuts in each tree."""
    scales: np.ndarray
    """(median, range) x columns. Values are cut as (value - median) / range, and a missing one as the median."""

    def __post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a file.
        trees, most = self.columns.shape
        whole = self.nodes.shape == (trees, most, 3) and self.sizes.shape == (trees,) and len(self.scales) == 2
        fits = most % 4 == 0 and self.sizes.max() <= most and self.columns.max() < self.scales.shape[1]
        if not (whole and fits and self.columns.dtype == np.uint32):
            raise ValueError("these arrays are not isolation trees")

    def score(self, rows: np.ndarray) -> np.ndarray:
        """Between 0 and 1; higher is stranger, and an average row has about 0.5."""
        rows = np.ascontiguousarray(rows, dtype=np.float64)
        if rows.ndim != 2 or rows.shape[1] != self.scales.shape[1]:
            raise ValueError(f"expected rows of {self.scales.shape[1]} columns, got shape {rows.shape}")
        scores = np.empty(len(rows))

        def walk(part: slice) -> None:
            scores[part] = np.exp2(
                _walk(rows[part], self.scales, self.columns, self.nodes, self.sizes) / len(self.sizes)
            )

        map_chunks(walk, len(rows), _CHUNK)
        return scores


def grow_trees(
    rows: np.ndarray, trees: int = 100, sample_size: int = 256, seed: int = 0, weights: np.ndarray | None = None
) -> IsolationTrees:
    """Grow each tree on `sample_size` rows. NaN is allowed; the order of the rows does not matter.

    `weights` gives each column's chance to be cut; without it they are equal.
    """
    rows = np.ascontiguousarray(rows, dtype=np.float64)
    if trees < 1 or sample_size < 1 or (weights is not None and np.shape(weights) != rows.shape[1:]):
        raise ValueError("a forest needs at least one tree, one row for each, and a weight for each column or none")
    pool = rows[sample_rows(rows, trees * sample_size, seed)]
    ranges = np.fmax.reduce(pool) - np.fmin.reduce(pool)
    scales = np.array([column_medians(pool[:4096]), np.where(ranges > 0, ranges, 1)])
    scaled = np.empty(pool.shape[::-1], np.float32)
    _rescale(pool, scales, scaled)
    size = min(sample_size, len(pool))
    most = -(-size // 4) * 4
    chances = np.cumsum(np.ones(rows.shape[1]) if weights is None else weights, dtype=np.float64)
    settings = scaled, np.arange(len(pool)), chances, average_path_lengths(size), (size - 1).bit_length()
    columns, nodes = np.zeros((trees, most), np.uint32), np.zeros((trees, most, 3), np.float32)
    luck = uniforms(trees * 5 * size, seed, salt=1).reshape(trees, 5 * size)
    sizes = np.array([_grow(*settings, *tree) for tree in zip(luck, columns, nodes, strict=True)])
    most = -(-sizes.max() // 4) * 4
    return IsolationTrees(columns[:, :most].copy(), nodes[:, :most].copy(), sizes, scales)


def average_path_lengths(size: int) -> np.ndarray:
    """For 0 to `size` rows, the mean number of cuts that isolates one of them."""
    others = np.maximum(np.arange(size + 1) - 1.0, 0)
    return np.where(others > 1, 2 * (np.log(np.maximum(others, 1)) + _EULER) - 2 * others / (others + 1), others)


def column_medians(rows: np.ndarray) -> np.ndarray:
    """The lower median of what is present in each column; 0 for an empty column."""
    middle = np.maximum((~np.isnan(rows)).sum(axis=0) - 1, 0) // 2
    return np.nan_to_num(np.sort(rows, axis=0)[middle, np.arange(rows.shape[1])])


@kernel
def _rescale(rows: np.ndarray, scales: np.ndarray, scaled: np.ndarray) -> None:
    for column in range(rows.shape[1]):
        median, factor = scales[0, column], 1 / scales[1, column]
        for row in range(len(rows)):
            value = (rows[row, column] - median) * factor
            scaled[column, row] = value if value == value else 0.0


@kernel
def _grow(
    scaled: np.ndarray,
    order: np.ndarray,
    chances: np.ndarray,
    average: np.ndarray,
    height: int,
    luck: np.ndarray,
    columns: np.ndarray,
    nodes: np.ndarray,
) -> int:
    size = len(average) - 1
    for place in range(size):
        other = place + int(luck[place] * (len(order) - place))
        order[place], order[other] = order[other], order[place]
    # A queue of parts of `order`: start, stop, depth, and the cut and side that lead there.
    queue, queued, count = np.zeros((2 * size, 5), np.int64), 1, 0
    queue[0, 1] = size
    for turn in range(2 * size):
        if turn == queued:
            break
        start, stop, depth = queue[turn, 0], queue[turn, 1], queue[turn, 2]
        chance, height_of_cut = luck[size + 2 * turn], luck[size + 2 * turn + 1]
        column, low, high = 0, 0.0, 0.0
        # Draw again while the column is constant here; then look at each in turn, so that sparse tables are cut too.
        for attempt in range(32 + len(chances) if depth < height and stop - start > 1 else 0):
            if attempt < 32:
                column, above = 0, len(chances) - 1
                while column < above:
                    half = (column + above) // 2
                    column, above = (half + 1, above) if chances[half] <= chance * chances[-1] else (column, half)
                chance = (chance * 9973.0 + height_of_cut) % 1.0
            else:
                column = (column + 1) % len(chances)
                if chances[column] == (chances[column - 1] if column else 0.0):
                    continue
            low, high = np.inf, -np.inf
            for place in range(start, stop):
                low, high = min(low, scaled[column, order[place]]), max(high, scaled[column, order[place]])
            if low < high:
                break
        if turn:
            leaf = -(depth + average[stop - start]) / average[size]
            nodes[queue[turn, 3], queue[turn, 4]] = count if low < high else leaf
        if low < high:
            cut, middle = np.float32(low + height_of_cut * (high - low)), start
            columns[count], nodes[count, 0] = column, cut if cut < high else low
            for place in range(start, stop):
                if scaled[column, order[place]] <= nodes[count, 0]:
                    order[place], order[middle] = order[middle], order[place]
                    middle += 1
            for side in range(2):
                queue[queued, 0], queue[queued, 1] = (middle, stop) if side else (start, middle)
                queue[queued, 2], queue[queued, 3], queue[queued, 4] = depth + 1, count, 1 + side
                queued += 1
            count += 1
    if not count:  # The rows are all equal, and so all average.
        nodes[0, 1] = nodes[0, 2] = -1
    return max(count, 1)


@kernel
def _walk(
    rows: np.ndarray, scales: np.ndarray, columns: np.ndarray, nodes: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    # Every cut meets every row of a block, and moves those that are at it. That is several times the work of
    # following each row's own path, but it has no branch and no scattered load, so it vectorises and is faster.
    totals = np.zeros(len(rows) + _BLOCK)
    block, at = np.zeros((rows.shape[1], _BLOCK), np.float32), np.empty(_BLOCK, np.float32)
    for first in range(0, len(rows), _BLOCK):
        _rescale(rows[first : first + _BLOCK], scales, block)
        total = totals[first:]
        for tree in range(len(sizes)):
            for row in range(_BLOCK):
                at[row] = 0
            for quad in range((sizes[tree] + 3) // 4):
                i = 4 * quad
                a, b, c, d = columns[tree, i], columns[tree, i + 1], columns[tree, i + 2], columns[tree, i + 3]
                cut_a, cut_b = _cut(nodes, tree, i), _cut(nodes, tree, i + 1)
                cut_c, cut_d = _cut(nodes, tree, i + 2), _cut(nodes, tree, i + 3)
                for row in range(_BLOCK):
                    node = _step(_step(at[row], block[a, row], cut_a), block[b, row], cut_b)
                    at[row] = _step(_step(node, block[c, row], cut_c), block[d, row], cut_d)
            for row in range(_BLOCK):
                total[row] += at[row]
    return totals[: len(rows)]


@kernel
def _cut(nodes: np.ndarray, tree: int, number: int) -> tuple:
    return np.float32(number), nodes[tree, number, 0], nodes[tree, number, 1], nodes[tree, number, 2]


@kernel
def _step(node: float, value: float, cut: tuple) -> float:
    number, limit, left, right = cut
    child = right if value > limit else left
    return child if node == number else node
