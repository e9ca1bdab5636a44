"""Estimators that compare whole series: the rows of an array of series x time, which may hold NaN.

Each learns from a sample of at most `reference_size` series, so its cost is linear in their number. With `standardise`
every series is brought to mean 0 and variance 1 first, and only its shape counts. Higher scores are stranger; a series
with under two readings scores NaN.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from oddfleet.detectors.sampling import sample_rows, uniforms
from oddfleet.errors import InputError
from oddfleet.series.aligned import aligned_matrix
from oddfleet.series.dtw import dtw_matrix, nearest_by_dtw
from oddfleet.series.fast_dtw import fast_dtw_matrix
from oddfleet.series.gaps import bridge_rows
from oddfleet.series.hmm import train_hmm
from oddfleet.series.whole import DISTANCES

LONGEST = 512  # Longer series are averaged down to this before shifting or warping, which cost the length squared.
_BATCH = 4096


class _WholeSeries(BaseEstimator):
    reference_size: int
    standardise: bool
    random_state: int

    def fit(self, X: Any, y: Any = None) -> Self:
        series = validate_data(self, X, dtype=float, ensure_all_finite=False)
        usable = _usable(series)
        if len(usable) < 2:
            raise InputError("comparing whole series needs at least two that have two readings or more")
        sample = usable[sample_rows(self._scaled(series[usable]), self.reference_size, self.random_state)]
        self._learn(self._scaled(series[sample]))
        self.training_scores_ = self._score_rows(series)
        return self

    def anomaly_score(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._score_rows(validate_data(self, X, dtype=float, ensure_all_finite=False, reset=False))

    def score_samples(self, X: Any) -> np.ndarray:
        """scikit-learn's sign: lower is stranger."""
        return -self.anomaly_score(X)

    def _score_rows(self, series: np.ndarray) -> np.ndarray:
        scores, usable = np.full(len(series), np.nan), _usable(series)
        for start in range(0, len(usable), _BATCH):
            rows = usable[start : start + _BATCH]
            scores[rows] = self._score(self._scaled(series[rows]))
        return scores

    def _scaled(self, series: np.ndarray) -> np.ndarray:
        series = np.ascontiguousarray(np.where(np.isfinite(series), series, np.nan))
        if not self.standardise:
            return series
        mean, spread = np.nanmean(series, axis=1, keepdims=True), np.nanstd(series, axis=1, keepdims=True)
        return (series - mean) / np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)

    def _learn(self, series: np.ndarray) -> None:
        raise NotImplementedError

    def _score(self, series: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class _ByDistance(_WholeSeries):
    distance: str
    band: float

    def _comparable(self, series: np.ndarray) -> np.ndarray:
        if self.distance not in DISTANCES:
            raise InputError(f"unknown distance {self.distance!r}: choose from {', '.join(DISTANCES)}")
        series = bridge_rows(series)
        if self.distance == "euclidean" or series.shape[1] <= LONGEST:
            return series
        edges = np.arange(LONGEST + 1) * series.shape[1] // LONGEST
        return np.add.reduceat(series, edges[:-1], axis=1) / np.diff(edges)

    def _distances(self, series: np.ndarray, others: np.ndarray) -> np.ndarray:
        if self.distance == "dtw":
            return dtw_matrix(others, series, band=self._reach(series)).T
        if self.distance == "fastdtw":
            return fast_dtw_matrix(series, others)
        return aligned_matrix(series, others, self._reach(series) if self.distance == "aligned" else 0)

    def _reach(self, series: np.ndarray) -> int:
        return int(np.ceil(self.band * series.shape[1]))


class SeriesNeighbourDistance(_ByDistance):
    """The distance to the k-th nearest series. It misses a group of more than k odd series that resemble each other.

    `n_neighbors` is a tenth of the reference by default. `band` is the largest shift or warp, as a share of the
    length. A series is not its own neighbour.
    """

    def __init__(
        self,
        distance: str = "dtw",
        n_neighbors: int | None = None,
        band: float = 0.1,
        reference_size: int = 256,
        standardise: bool = True,
        random_state: int = 0,
    ) -> None:
        self.distance = distance
        self.n_neighbors = n_neighbors
        self.band = band
        self.reference_size = reference_size
        self.standardise = standardise
        self.random_state = random_state

    def _learn(self, series: np.ndarray) -> None:
        self.reference_ = self._comparable(series)
        self.n_neighbors_ = max(1, min(self.n_neighbors or len(series) // 10, len(series) - 1))

    def _score(self, series: np.ndarray) -> np.ndarray:
        series, count = self._comparable(series), self.n_neighbors_ + 1
        if self.distance == "dtw":
            least = nearest_by_dtw(series, self.reference_, count, self._reach(series))
        else:
            least = np.sort(self._distances(series, self.reference_), axis=1)[:, :count]
        return np.where(least[:, 0] == 0, least[:, -1], least[:, -2])


class SeriesCentreDistance(_ByDistance):
    """The distance to the centre of the nearest large cluster. It misses odd series that form a large cluster.

    A centre is the member nearest to the others, since a mean of shifted series is a blur. A cluster of under half
    the average size is no standard to go by, and loses its centre.
    """

    def __init__(
        self,
        distance: str = "dtw",
        n_clusters: int = 3,
        band: float = 0.1,
        reference_size: int = 256,
        standardise: bool = True,
        random_state: int = 0,
    ) -> None:
        self.distance = distance
        self.n_clusters = n_clusters
        self.band = band
        self.reference_size = reference_size
        self.standardise = standardise
        self.random_state = random_state

    def _learn(self, series: np.ndarray) -> None:
        series = self._comparable(series)
        apart = self._distances(series, series)
        centres = [int(apart.sum(axis=0).argmin())]
        for draw in uniforms(min(self.n_clusters, len(series)) - 1, self.random_state):
            reach = np.cumsum(apart[:, centres].min(axis=1))
            centres.append(int(np.searchsorted(reach, draw * reach[-1])))
        for _ in range(20):
            nearest = apart[:, centres].argmin(axis=1)
            clusters = [np.flatnonzero(nearest == cluster) for cluster in np.unique(nearest)]
            centres = [members[apart[np.ix_(members, members)].sum(axis=0).argmin()] for members in clusters]
        large = np.array([2 * len(members) * len(clusters) >= len(series) for members in clusters])
        self.cluster_centers_ = series[np.array(centres)[large]]

    def _score(self, series: np.ndarray) -> np.ndarray:
        return self._distances(self._comparable(series), self.cluster_centers_).min(axis=1)


class SeriesLikelihood(_WholeSeries):
    """How far a series' mean log likelihood under one hidden Markov model lies from the usual, either way.

    It sees levels and how they follow each other, but not when: a series that is odd only in its timing passes. A flat
    series is the likeliest of all, which is why too high a likelihood counts too. Discrete emissions cut the readings
    into `n_symbols` equally common ranges.
    """

    def __init__(
        self,
        emissions: str = "gaussian",
        n_states: int = 6,
        n_symbols: int = 12,
        reference_size: int = 256,
        standardise: bool = True,
        random_state: int = 0,
    ) -> None:
        self.emissions = emissions
        self.n_states = n_states
        self.n_symbols = n_symbols
        self.reference_size = reference_size
        self.standardise = standardise
        self.random_state = random_state

    def _learn(self, series: np.ndarray) -> None:
        self.edges_ = np.unique(np.nanquantile(series, np.arange(1, self.n_symbols) / self.n_symbols))
        self.model_ = train_hmm(self._readings(series), self.n_states, emissions=self.emissions)
        self.usual_ = np.median(self.model_.series_scores(self._readings(series)))

    def _score(self, series: np.ndarray) -> np.ndarray:
        return np.abs(self.model_.series_scores(self._readings(series)) - self.usual_)

    def _readings(self, series: np.ndarray) -> np.ndarray:
        if self.emissions != "discrete":
            return series
        return np.where(np.isnan(series), np.nan, np.searchsorted(self.edges_, series))


def _usable(series: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isfinite(series).sum(axis=1) >= 2)
