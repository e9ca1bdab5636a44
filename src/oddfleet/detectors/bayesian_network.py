"""A tree-shaped Bayesian network (Chow and Liu)."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from oddfleet.detectors.base import Detector
from oddfleet.detectors.bins import fit_bins
from oddfleet.selection.information import mutual_information

_WIDTH = 256
_MOST_CATEGORIES = 63
_PRIOR_ROWS = 5


class BayesianNetwork(Detector):
    """Minus the log probability of a row, when each column depends on one other. Higher is stranger.

    It sees odd pairs of values, but not what takes three columns to see. Numbers are cut into `n_bins` equal bins.
    A table of more than 256 columns gets a tree for each 256 adjacent ones.

    Attributes:
        parents_: The column on which each column depends; a root is its own parent.
    """

    _most_rows = 16_384
    _takes_gaps = _levels_off = True

    def __init__(self, n_bins: int = 8, categorical: Sequence[int] = (), random_state: int | None = 0) -> None:
        self.n_bins = n_bins
        self.categorical = categorical
        self.random_state = random_state

    def _fit(self, sample: np.ndarray) -> None:
        self.bins_ = fit_bins(sample, self.n_bins, self.categorical, _MOST_CATEGORIES)
        codes, sizes = np.ascontiguousarray(self.bins_.codes(sample).T), self.bins_.sizes
        starts = range(0, len(codes), _WIDTH)
        self.parents_ = np.concatenate([start + _parents(codes[start : start + _WIDTH, :4096]) for start in starts])
        self.surprises_ = []
        for column, parent in enumerate(self.parents_):
            shape = sizes[parent], sizes[column]
            counts = np.bincount(codes[parent] * shape[1] + codes[column], minlength=np.prod(shape)).reshape(shape)
            alone = (counts.sum(axis=0) + 0.5) / (len(sample) + 0.5 * shape[1])
            given = (counts + _PRIOR_ROWS * alone) / (counts.sum(axis=1, keepdims=True) + _PRIOR_ROWS)
            self.surprises_.append(-np.log(np.broadcast_to(alone, shape) if parent == column else given))

    def _score(self, rows: np.ndarray) -> np.ndarray:
        codes, scores = self.bins_.codes(rows), np.zeros(len(rows))
        for column, parent in enumerate(self.parents_):
            scores += self.surprises_[column][codes[:, parent], codes[:, column]]
        return scores


def _parents(codes: np.ndarray) -> np.ndarray:
    """The tree, rooted in the first column, whose links share the most information."""
    information = np.zeros((len(codes), len(codes)))
    for column in range(len(codes) - 1):
        information[column, column + 1 :] = 1 + mutual_information(codes[column + 1 :], codes[column]).round(12)
    parents = breadth_first_order(minimum_spanning_tree(-information), 0, directed=False)[1]
    return parents.clip(0)
