"""Label spreading (Zhou et al., "Learning with Local and Global Consistency") on a sparse neighbour graph.

The graph uses no labels: build it once, and spread again after each verdict.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oddfleet.detectors.nearest import nearest_others
from oddfleet.errors import InputError

# A label is followed until this little of it is left. Far entities are judged by the ratio of two such traces.
_TRACE = 1e-20


@dataclass(frozen=True)
class Spread:
    scores: np.ndarray
    """The confirmed cases' share of what reached each entity, from 0 to 1; the prior where nothing did."""
    labels: np.ndarray
    """The given labels; for the others 1 or 0, whichever reached them more, and NaN where neither did."""
    mass: np.ndarray
    """Entities x (cleared, confirmed): how much of each arrived. With no cleared entity, rank by the second."""


def neighbour_graph(features: np.ndarray, neighbours: int = 7) -> sparse.csr_array:
    """Link each row to its nearest others, both ways, with weight 1 / sqrt(product of the two rows' link counts).

    Features must be finite and on one scale. Of equally near rows, the first are taken.
    """
    if neighbours < 1:
        raise InputError(f"neighbours is {neighbours}: give at least 1.")
    count = len(features)
    if count < 2:
        return sparse.csr_array((count, count))
    _, found = nearest_others(features, min(neighbours, count - 1))
    starts = np.arange(count + 1) * found.shape[1]
    links = sparse.csr_array((np.ones(found.size), found.ravel(), starts), shape=(count, count))
    graph = links + links.T
    degrees = np.diff(graph.indptr)
    graph.data = 1 / np.sqrt(np.repeat(degrees, degrees) * degrees[graph.indices].astype(float))
    return graph


def spread_labels(
    graph: sparse.csr_array, labels: np.ndarray, alpha: float = 0.2, prior: float | np.ndarray = 0.0
) -> Spread:
    """Spread labels of 1, 0 and NaN (unknown). Each link passes on the share `alpha`.

    An entity that no label reaches keeps its `prior`: give its unsupervised score, from 0 to 1.
    """
    if not 0 < alpha < 1:
        raise InputError(f"alpha is {alpha}: give a share between 0 and 1.")
    labels = checked_labels(labels, graph.shape[0])
    mass = given = (1 - alpha) * np.column_stack([labels == 0, labels == 1])
    for _ in range(math.ceil(math.log(_TRACE, alpha))):
        mass = alpha * (graph @ mass) + given
    total = mass.sum(axis=1)
    reached = total > 0
    scores = np.where(reached, mass[:, 1] / np.where(reached, total, 1), prior)
    return Spread(scores, np.where(np.isnan(labels) & reached, scores > 0.5, labels), mass)


def checked_labels(labels: np.ndarray, count: int) -> np.ndarray:
    labels = np.asarray(labels, float)
    if labels.shape != (count,) or not np.isin(labels[~np.isnan(labels)], (0, 1)).all():
        raise InputError(f"Give a label for each of the {count} entities: 1 confirmed, 0 cleared or NaN unknown.")
    return labels
