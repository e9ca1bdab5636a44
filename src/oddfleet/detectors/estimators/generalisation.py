"""Generalisation trees: some categories are more alike than others (a nurse and a doctor are both medical staff)."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

Lineages = Mapping[float, Sequence[Hashable]]
"""For each category's code, its ancestors: the nearest first, and without the root."""


def tree_distances(tree: Lineages, categories: np.ndarray, reference: int) -> np.ndarray:
    """From each category, and last from an unseen one, to `categories[reference]`.

    The distance is the levels climbed to the common ancestor, over the tree's height. A category that the tree lacks
    hangs from the root, and every leaf counts as lying on the lowest level.
    """
    height = 1 + max(map(len, tree.values()), default=0)
    theirs = tuple(tree.get(categories[reference], ()))[::-1]
    distances = np.ones(len(categories) + 1)
    for place, code in enumerate(categories):
        ours = tuple(tree.get(code, ()))[::-1]
        shared = sum(ours[: depth + 1] == theirs[: depth + 1] for depth in range(min(len(ours), len(theirs))))
        distances[place] = 1 - shared / height
    distances[reference] = 0
    return distances
