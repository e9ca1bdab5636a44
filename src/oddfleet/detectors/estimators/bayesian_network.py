"""A tree-shaped Bayesian network (Chow and Liu), as a detector and as a classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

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
        self.parents_ = _parents([codes])
        self.surprises_ = _surprises(codes, sizes, self.parents_)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return _total(self.surprises_, self.parents_, self.bins_.codes(rows).T)


class BayesianNetworkClassifier(ClassifierMixin, BaseEstimator):
    """Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt): each column depends on the class and one other.

    Unlike naive Bayes, it tells classes that differ only in which values go together. Numbers are cut at quantiles,
    and a value that many rows share gets a bin of its own.
    """

    def __init__(self, n_bins: int = 4) -> None:
        self.n_bins = n_bins

    def fit(self, X: Any, y: Any) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, self.counts_ = np.unique(labels, return_counts=True)
        shares = np.arange(1, self.n_bins) / self.n_bins
        self.edges_ = [np.unique(column) for column in np.quantile(rows, shares, axis=0).T]
        codes, sizes = self._codes(rows), np.array([2 * len(edges) + 1 for edges in self.edges_])
        classes = [codes[:, labels == label] for label in self.classes_]
        self.parents_ = _parents(classes)
        self.surprises_ = [_surprises(own, sizes, self.parents_) for own in classes]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        codes = self._codes(validate_data(self, X, dtype=np.float64, reset=False))
        totals = np.transpose([_total(surprises, self.parents_, codes) for surprises in self.surprises_])
        return softmax(np.log(self.counts_) - totals, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _codes(self, rows: np.ndarray) -> np.ndarray:
        pairs = zip(self.edges_, rows.T, strict=True)
        return np.array([edges.searchsorted(values) + edges.searchsorted(values, "right") for edges, values in pairs])


def _parents(classes: list[np.ndarray]) -> np.ndarray:
    """The trees whose links share the most information within the classes, each of which is columns x rows."""
    parents, count = [], sum(codes.shape[1] for codes in classes)
    for start in range(0, len(classes[0]), _WIDTH):
        width = min(_WIDTH, len(classes[0]) - start)
        information = np.triu(np.ones((width, width)), 1)
        for codes in classes:
            block, share = np.ascontiguousarray(codes[start : start + width, :4096]), codes.shape[1] / count
            for column in range(width - 1):
                information[column, column + 1 :] += share * mutual_information(block[column + 1 :], block[column])
        tree = minimum_spanning_tree(-information.round(12))
        parents.append(start + breadth_first_order(tree, 0, directed=False)[1].clip(0))
    return np.concatenate(parents)


def _surprises(codes: np.ndarray, sizes: np.ndarray, parents: np.ndarray) -> list[np.ndarray]:
    """For each column, minus the log probability of each code, given each code of its parent."""
    surprises = []
    for column, parent in enumerate(parents):
        shape = sizes[parent], sizes[column]
        counts = np.bincount(codes[parent] * shape[1] + codes[column], minlength=np.prod(shape)).reshape(shape)
        alone = (counts.sum(axis=0) + 0.5) / (codes.shape[1] + 0.5 * shape[1])
        given = (counts + _PRIOR_ROWS * alone) / (counts.sum(axis=1, keepdims=True) + _PRIOR_ROWS)
        surprises.append(-np.log(np.broadcast_to(alone, shape) if parent == column else given))
    return surprises


def _total(surprises: list[np.ndarray], parents: np.ndarray, codes: np.ndarray) -> np.ndarray:
    total = np.zeros(codes.shape[1])
    for column, parent in enumerate(parents):
        total += surprises[column][codes[parent], codes[column]]
    return total
