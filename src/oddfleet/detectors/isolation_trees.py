"""Isolation trees as plain arrays: a row that few random cuts set apart is strange. No scikit-learn here."""

from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.sampling import sample_rows, uniforms
from oddfleet.parallel import kernel, map_chunks

_CHUNK = 1 << 13
_LANES = 8
_EULER = 0.5772156649


@dataclass(frozen=True)
class IsolationTrees:
    """Complete binary trees, so that a walk needs no branch. The root is node 1; node i has children 2i and 2i + 1."""

    columns: np.ndarray
    """uint32, trees x nodes: the column that each node cuts."""
    cuts: np.ndarray
    """trees x nodes: a row goes right if its value is greater. Infinite below a leaf."""
    lengths: np.ndarray
    """trees x nodes: the path length at each place of the last level, over that of an average row."""
    fill: np.ndarray
    """For each column, what stands in for a missing value: the median."""

    def __post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a file.
        trees, nodes = self.columns.shape
        whole = self.cuts.shape == self.lengths.shape == (trees, nodes) and trees > 0 and nodes.bit_count() == 1
        if not whole or self.columns.dtype != np.uint32 or self.columns.max() >= len(self.fill):
            raise ValueError("these arrays are not isolation trees")

    def score(self, rows: np.ndarray) -> np.ndarray:
        """Between 0 and 1; higher is stranger, and an average row has about 0.5."""
        rows = np.ascontiguousarray(rows, dtype=np.float64)
        if rows.ndim != 2 or rows.shape[1] != len(self.fill):
            raise ValueError(f"expected rows of {len(self.fill)} columns, got shape {rows.shape}")
        depth = self.columns.shape[1].bit_length() - 1
        scores = np.empty(len(rows))

        def walk(part: slice) -> None:
            totals = _walk(rows[part], self.fill, self.columns, self.cuts, self.lengths, depth)
            scores[part] = np.exp2(totals / -len(self.cuts))

        map_chunks(walk, len(rows), _CHUNK)
        return scores


def grow_trees(
    rows: np.ndarray, trees: int = 100, sample_size: int = 256, seed: int = 0, weights: np.ndarray | None = None
) -> IsolationTrees:
    """Grow each tree on `sample_size` rows. NaN is allowed; the order of the rows does not matter.

    `weights` gives each column's chance to be cut; without it they are equal.
    """
    rows = np.ascontiguousarray(rows, dtype=np.float64)
    pool = rows[sample_rows(rows, trees * sample_size, seed)]
    fill = column_medians(pool[:4096])
    np.copyto(pool, fill, where=np.isnan(pool))
    size = min(sample_size, len(pool))
    nodes = 1 << max(1, (size - 1).bit_length())
    chances = np.cumsum(np.ones(rows.shape[1]) if weights is None else weights, dtype=np.float64)
    average = average_path_lengths(size)
    columns, cuts = np.zeros((trees, nodes), np.uint32), np.full((trees, nodes), np.inf)
    lengths, order = np.zeros((trees, nodes)), np.arange(len(pool))
    for tree, luck in enumerate(uniforms(trees * 3 * nodes, seed, salt=1).reshape(trees, 3, nodes)):
        _grow(pool, order, size, chances, luck, average, columns[tree], cuts[tree], lengths[tree])
    return IsolationTrees(columns, cuts, lengths / average[size] if size > 1 else lengths + 1, fill)


def average_path_lengths(size: int) -> np.ndarray:
    """For 0 to `size` rows, the mean number of cuts that isolates one of them."""
    others = np.maximum(np.arange(size + 1) - 1.0, 0)
    return np.where(others > 1, 2 * (np.log(np.maximum(others, 1)) + _EULER) - 2 * others / (others + 1), others)


def column_medians(rows: np.ndarray) -> np.ndarray:
    """The lower median of what is present in each column; 0 for an empty column."""
    middle = np.maximum((~np.isnan(rows)).sum(axis=0) - 1, 0) // 2
    return np.nan_to_num(np.sort(rows, axis=0)[middle, np.arange(rows.shape[1])])


@kernel
def _grow(
    pool: np.ndarray,
    order: np.ndarray,
    size: int,
    chances: np.ndarray,
    luck: np.ndarray,
    average: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
    lengths: np.ndarray,
) -> None:
    nodes = len(cuts)
    for place in range(size):
        other = place + int(luck[0, place] * (len(order) - place))
        order[place], order[other] = order[other], order[place]
    # Each node owns order[start:stop]. Below a leaf, the left child inherits its rows and its depth.
    state = np.zeros((2 * nodes, 4), np.int64)
    state[1, 1] = size
    for node in range(1, nodes):
        start, stop, depth, is_leaf = state[node, 0], state[node, 1], state[node, 2], state[node, 3]
        middle, chance = stop, luck[1, node]
        # Draw again while the column is constant here; then look at each in turn, so that sparse tables are cut too.
        column = 0
        for attempt in range(0 if is_leaf or stop - start < 2 else 32 + len(chances)):
            if attempt < 32:
                column, above = 0, len(chances) - 1
                while column < above:
                    half = (column + above) // 2
                    column, above = (half + 1, above) if chances[half] <= chance * chances[-1] else (column, half)
                chance = (chance * 9973.0 + luck[2, node]) % 1.0
            else:
                column = (column + 1) % len(chances)
                if chances[column] == (chances[column - 1] if column else 0.0):
                    continue
            low, high = np.inf, -np.inf
            for place in range(start, stop):
                low, high = min(low, pool[order[place], column]), max(high, pool[order[place], column])
            if low < high:
                cut = low + luck[2, node] * (high - low)
                columns[node], cuts[node], middle = column, cut if cut < high else low, start
                for place in range(start, stop):
                    if pool[order[place], column] <= cuts[node]:
                        order[place], order[middle] = order[middle], order[place]
                        middle += 1
                break
        for side in range(2):
            child = state[2 * node + side]
            child[0], child[1] = (middle, stop) if side else (start, middle)
            child[2], child[3] = depth + (middle < stop), middle == stop
    for place in range(nodes):
        lengths[place] = state[nodes + place, 2] + average[state[nodes + place, 1] - state[nodes + place, 0]]


@kernel
def _walk(
    rows: np.ndarray, fill: np.ndarray, columns: np.ndarray, cuts: np.ndarray, lengths: np.ndarray, depth: int
) -> np.ndarray:
    # Eight rows go down a tree together, so that none waits for another's memory. Unsigned indices skip the check
    # for negative ones.
    totals = np.zeros(len(rows) + _LANES)
    block = np.zeros((rows.shape[1], _LANES))
    nodes = np.uint64(cuts.shape[1])
    for first in range(0, len(rows), _LANES):
        for lane in range(min(_LANES, len(rows) - first)):
            for column in range(rows.shape[1]):
                value = rows[first + lane, column]
                block[column, lane] = value if value == value else fill[column]
        for tree in range(len(cuts)):
            a = b = c = d = e = f = g = h = np.uint64(1)
            for _ in range(depth):
                a = a + a + np.uint64(block[columns[tree, a], 0] > cuts[tree, a])
                b = b + b + np.uint64(block[columns[tree, b], 1] > cuts[tree, b])
                c = c + c + np.uint64(block[columns[tree, c], 2] > cuts[tree, c])
                d = d + d + np.uint64(block[columns[tree, d], 3] > cuts[tree, d])
                e = e + e + np.uint64(block[columns[tree, e], 4] > cuts[tree, e])
                f = f + f + np.uint64(block[columns[tree, f], 5] > cuts[tree, f])
                g = g + g + np.uint64(block[columns[tree, g], 6] > cuts[tree, g])
                h = h + h + np.uint64(block[columns[tree, h], 7] > cuts[tree, h])
            for lane, node in enumerate((a, b, c, d, e, f, g, h)):
                totals[np.uint64(first + lane)] += lengths[tree, node - nodes]
    return totals[: len(rows)]
