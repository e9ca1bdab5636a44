"""Extremely randomised trees (Geurts, Ernst and Wehenkel), held as plain arrays.

Their random cuts overfit less than the best cuts do, which is what a few dozen confirmed cases need.
"""

from dataclasses import dataclass

import numpy as np

from oddfleet.parallel import kernel, map_threads

TREES = 200
IN_BAG = 0.65
"""The share of rows that each tree sees. The other trees give each row a vote that is held out."""
MOST_LEAVES = 600


@dataclass(frozen=True)
class Forest:
    """A row above a node's threshold goes to `child` + 1, and any other to `child`. A leaf's child is 0."""

    feature: np.ndarray
    """int32, trees x nodes."""
    child: np.ndarray
    value: np.ndarray
    """float32: an inner node's threshold, or a leaf's share of cases."""

    def votes(self, points: np.ndarray) -> np.ndarray:
        """Trees x rows."""
        nodes = self.child.shape[1]
        onward = (self.child == 0) | ((self.child > np.arange(nodes)) & (self.child < nodes - 1))
        known = (self.feature >= 0) & (self.feature < points.shape[1])
        if self.value.shape != self.child.shape or not (onward & known).all():
            raise ValueError("the arrays do not describe trees on these features")
        votes = np.empty((len(self.child), len(points)), np.float32)
        _vote(np.ascontiguousarray(points, np.float32), self.feature, self.child, self.value, votes)
        return votes


def grow_forest(
    points: np.ndarray, target: np.ndarray, weight: np.ndarray, offered: np.ndarray
) -> tuple[Forest, np.ndarray]:
    """The forest, and each row's held-out vote. Cuts are tried on columns drawn from `offered`, which may repeat."""
    columns, least = np.ascontiguousarray(points.T, np.float32), max(2, len(points) // 1500)
    shape, tries = (TREES, 2 * min(MOST_LEAVES, len(points)) + 1), int(np.sqrt(len(columns))) + 1
    forest = Forest(np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.float32))

    def grow(tree: int) -> np.ndarray:
        rng = np.random.default_rng(tree)
        bag = (rng.random(len(points)) < IN_BAG) & (weight > 0)
        arrays = forest.feature[tree], forest.child[tree], forest.value[tree]
        _grow(columns, target, weight, np.flatnonzero(bag), offered, rng.random(1 << 13), tries, least, *arrays)
        return ~bag

    unseen = np.array(map_threads(grow, range(TREES)))
    used = forest.child.max() + 2
    forest = Forest(*(array[:, :used].copy() for array in vars(forest).values()))
    return forest, (forest.votes(points) * unseen).sum(axis=0) / unseen.sum(axis=0)


@kernel
def _grow(
    columns: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    offered: np.ndarray,
    draws: np.ndarray,
    tries: int,
    least: int,
    feature: np.ndarray,
    child: np.ndarray,
    value: np.ndarray,
) -> None:
    """Breadth first. Each node owns a stretch of `rows`, and no leaf has fewer than `least`."""
    start, stop = np.zeros(len(child), np.int64), np.zeros(len(child), np.int64)
    stop[0], node, nodes, drawn = len(rows), 0, 1, 0
    while node < nodes:
        own = rows[start[node] : stop[node]]
        mass, weights = weight[own] * target[own], weight[own]
        cases, total = mass.sum(), weights.sum() + 1e-12
        value[node], best, seen = cases / total, cases**2 / total + 1e-9, np.empty(len(own), np.float32)
        splits = len(own) >= 2 * least and 0 < cases < total - 1e-9 and nodes + 2 < len(child)
        for _ in range(tries * splits):
            column = offered[int(draws[drawn % len(draws)] * len(offered))]
            low, high = np.inf, -np.inf
            for i in range(len(own)):
                seen[i] = columns[column, own[i]]
                low, high = min(low, seen[i]), max(high, seen[i])
            cut = np.float32(low + draws[(drawn + 1) % len(draws)] * (high - low))
            drawn, count, left_cases, left = drawn + 2, 0, 0.0, 0.0
            for i in range(len(own)):
                below = seen[i] <= cut
                count, left_cases, left = count + below, left_cases + below * mass[i], left + below * weights[i]
            if least <= count <= len(own) - least:
                purity = left_cases**2 / left + (cases - left_cases) ** 2 / (total - left)
                if purity > best:
                    best, feature[node], value[node], child[node] = purity, column, cut, nodes
        if child[node]:
            above = columns[feature[node]][own] > value[node]
            own[:] = np.concatenate((own[~above], own[above]))
            start[nodes], stop[nodes + 1] = start[node], stop[node]
            stop[nodes] = start[nodes + 1] = stop[node] - above.sum()
            nodes += 2
        node += 1


@kernel
def _vote(points: np.ndarray, feature: np.ndarray, child: np.ndarray, value: np.ndarray, votes: np.ndarray) -> None:
    # A few rows at a time, so that both they and the tree stay in the processor's cache.
    for first in range(0, len(points), 128):
        for tree in range(len(child)):
            for row in range(first, min(first + 128, len(points))):
                at = 0
                while child[tree, at]:
                    at = child[tree, at] + (points[row, feature[tree, at]] > value[tree, at])
                votes[tree, row] = value[tree, at]
