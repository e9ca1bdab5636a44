"""Gradient-boosted trees for two classes, held as plain arrays.

The boosting libraries either need the system's OpenMP or have no stable saved form. These trees are complete and
shallow, give the same result on any number of threads, and say what each feature added to a score.
"""

from dataclasses import dataclass

import numpy as np

from oddfleet.parallel import kernel

BINS = 32


@dataclass(frozen=True)
class BoostedTrees:
    """Node i has children 2i + 1 and 2i + 2. A row goes right if its value is above the threshold; NaN goes left."""

    feature: np.ndarray
    """int32, trees x inner nodes."""
    threshold: np.ndarray
    """float32, trees x inner nodes."""
    value: np.ndarray
    """float64, trees x all nodes: the log-odds that the tree would add if it stopped there."""

    def explain(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log-odds, and each feature's part in them."""
        features = np.ascontiguousarray(features, np.float32)
        trees, inner = self.feature.shape
        if self.threshold.shape != (trees, inner) or self.value.shape != (trees, 2 * inner + 1) or inner & (inner + 1):
            raise ValueError("the arrays do not describe complete trees")
        if trees and not 0 <= self.feature.min() <= self.feature.max() < features.shape[1]:
            raise ValueError("the trees name features that are not there")
        odds, parts = np.zeros(len(features)), np.zeros(features.shape)
        _walk(features, self.feature, self.threshold, self.value, odds, parts)
        return odds, parts

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        return self.explain(features)[0]


@dataclass(frozen=True)
class Binned:
    """A feature matrix cut into bins once, for several fits."""

    codes: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> "Binned":
        columns = np.ascontiguousarray(features.T, np.float32)
        ordered = np.sort(np.fmax(columns, np.finfo(np.float32).min), axis=1)
        at = np.arange(1, BINS) * (len(features) - 1) // BINS
        # Halfway to the next value, so that a tie cannot sit on a threshold.
        edges = ordered[:, at] / 2 + ordered[:, np.minimum(at + 1, len(features) - 1)] / 2
        codes = np.zeros(columns.shape, np.uint8)
        for cuts in edges.T:
            codes += columns > cuts[:, None]
        return cls(codes, edges)


def boost(
    binned: Binned,
    target: np.ndarray,
    weight: np.ndarray,
    *,
    trees: int = 150,
    depth: int = 4,
    rate: float = 0.12,
    feature_share: float = 0.25,
    damping: float = 5.0,
    start: np.ndarray | None = None,
    favoured: np.ndarray | bool = False,
    seed: int = 0,
) -> BoostedTrees:
    """Fit log-odds to a 0/1 target, as a correction to `start` if given. Rows of weight 0 take no part.

    Each tree chooses among a random share of the features; a `favoured` one is among them more than half the time.
    """
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(weight > 0)
    codes = binned.codes.take(rows, axis=1)
    target, weight = target[rows].astype(np.float64), weight[rows].astype(np.float64)
    odds = np.zeros(len(rows)) if start is None else start[rows].astype(np.float64)
    feature, cut = np.zeros((2, trees, 2**depth - 1), np.int32)
    value = np.zeros((trees, 2 ** (depth + 1) - 1))
    columns = (
        (rng.random((trees, len(codes))) - favoured / 2)
        .argsort(axis=1)[:, : max(1, round(feature_share * len(codes)))]
        .copy()
    )
    draws = rng.random((trees, len(rows)), np.float32)
    _boost(codes, target, weight, columns, draws, float(damping), rate, feature, cut, value, odds)
    edges = np.pad(binned.edges, ((0, 0), (0, 1)), constant_values=np.inf)
    return BoostedTrees(feature, edges[feature, cut], value)


@kernel
def _boost(
    codes: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    columns: np.ndarray,
    draws: np.ndarray,
    damping: float,
    rate: float,
    feature: np.ndarray,
    cut: np.ndarray,
    value: np.ndarray,
    odds: np.ndarray,
) -> None:
    rows, pull, curve = np.zeros(len(odds), np.uint32), np.zeros(len(odds)), np.zeros(len(odds))
    for tree in range(len(feature)):
        n = 0
        for row in range(len(odds)):
            chance = 1 / (1 + np.exp(-odds[row]))
            # Most rows are soon easy. Each tree sees the hard ones, and a reweighted draw of the rest.
            keep = min(0.7, 0.1 + 2 * abs(target[row] - chance))
            rows[n], scale = row, weight[row] / keep
            pull[n], curve[n] = scale * (target[row] - chance), scale * chance * (1 - chance)
            n += draws[tree, row] < keep
        _grow(codes, rows[:n], pull, curve, columns[tree], damping, rate, feature[tree], cut[tree], value[tree], odds)


@kernel
def _grow(
    codes: np.ndarray,
    rows: np.ndarray,
    pull: np.ndarray,
    curve: np.ndarray,
    columns: np.ndarray,
    damping: float,
    rate: float,
    feature: np.ndarray,
    cut: np.ndarray,
    value: np.ndarray,
    odds: np.ndarray,
) -> None:
    """Grow one tree level by level, and add its leaves to every row's odds."""
    inner = len(feature)
    node = np.zeros(len(rows), np.uint32)
    totals = np.zeros((len(value), 2))
    gains = np.zeros(inner)
    sums = np.zeros(inner * BINS * 2)
    for i in range(len(rows)):
        totals[0, 0] += pull[i]
        totals[0, 1] += curve[i]
    first = 0
    while first < inner:
        last = 2 * first + 1
        for at in range(first, last):
            cut[at] = BINS - 1
            gains[at] = totals[at, 0] ** 2 / (totals[at, 1] + damping)
        for column in columns:
            code = codes[column]
            for slot in range(first * BINS * 2, last * BINS * 2):
                sums[slot] = 0.0
            for i in range(len(rows)):
                place = np.uint32((node[i] * BINS + code[np.uint32(rows[i])]) * 2)
                sums[place] += pull[i]
                sums[place + np.uint32(1)] += curve[i]
            for at in range(first, last):
                left_pull = left_curve = 0.0
                for edge in range(BINS - 1):
                    left_pull += sums[(at * BINS + edge) * 2]
                    left_curve += sums[(at * BINS + edge) * 2 + 1]
                    right_pull, right_curve = totals[at, 0] - left_pull, totals[at, 1] - left_curve
                    gain = left_pull**2 / (left_curve + damping) + right_pull**2 / (right_curve + damping)
                    if gain > gains[at] + 1e-9:
                        gains[at], feature[at], cut[at] = gain, column, edge
        for i in range(len(rows)):
            parent = node[i]
            child = 2 * parent + 1 + (codes[feature[parent], rows[i]] > cut[parent])
            node[i] = child
            totals[child, 0] += pull[i]
            totals[child, 1] += curve[i]
        first = last
    for at in range(len(value)):
        value[at] = rate * totals[at, 0] / (totals[at, 1] + damping)
    for row in range(len(odds)):
        at = 0
        while at < inner:
            at = 2 * at + 1 + (codes[feature[at], row] > cut[at])
        odds[row] += value[at]


@kernel
def _walk(
    features: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    value: np.ndarray,
    odds: np.ndarray,
    parts: np.ndarray,
) -> None:
    # A level of all trees at a time, so that no step waits for the one before it.
    node = np.zeros(len(feature), np.uint32)
    for row in range(len(features)):
        for tree in range(len(feature)):
            node[tree] = 0
        reached = 0
        while reached < feature.shape[1]:
            for tree in range(len(feature)):
                at = node[tree]
                column = np.uint32(feature[tree, at])
                node[tree] = child = np.uint32(2 * at + 1 + (features[row, column] > threshold[tree, at]))
                parts[row, column] += value[tree, child] - value[tree, at]
            reached = 2 * reached + 1
        total = 0.0
        for tree in range(len(feature)):
            total += value[tree, node[tree]]
        odds[row] = total
