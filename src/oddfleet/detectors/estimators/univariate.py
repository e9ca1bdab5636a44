"""Detectors that look at one column at a time. None of them sees a row that is odd only in its combination."""

from collections.abc import Sequence

import numpy as np

from oddfleet.detectors.base import Detector, ScaledDetector
from oddfleet.detectors.bins import fit_bins


class ZScore(ScaledDetector):
    """The most standard deviations by which any of a row's values is off its column's mean. Higher is stranger.

    Odd values widen the deviation, and so hide one another.
    """

    _most_rows = 65_536

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _fit(self, sample: np.ndarray) -> None:
        self._standardise(sample)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return np.abs(self._standard(rows)).max(axis=1)


class InterquartileRange(ZScore):
    """The most interquartile ranges by which any of a row's values lies beyond a quartile. Higher is stranger.

    Tukey's fence is at 1.5. A column with a long tail drowns the others. Where the quartiles are equal, the standard
    deviation stands in for their range.
    """

    def _fit(self, sample: np.ndarray) -> None:
        self.quartiles_ = np.quantile(self._standardise(sample), [0.25, 0.75], axis=0)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        low, high = self.quartiles_
        rows = self._standard(rows)
        return (np.maximum(low - rows, rows - high) / np.where(high > low, high - low, 1)).max(axis=1)


class HistogramDensity(Detector):
    """The sum, over the columns, of how rare the row's bin or category is (minus its log share). Higher is stranger.

    It assumes no shape for a column, but it does take the columns to be independent.
    """

    _most_rows = 65_536
    _takes_gaps = _levels_off = True

    def __init__(self, n_bins: int = 12, categorical: Sequence[int] = (), random_state: int | None = 0) -> None:
        self.n_bins = n_bins
        self.categorical = categorical
        self.random_state = random_state

    def _fit(self, sample: np.ndarray) -> None:
        self.bins_ = fit_bins(sample, self.n_bins, self.categorical)
        codes = self.bins_.codes(sample).T
        counts = (np.bincount(column, minlength=size) for column, size in zip(codes, self.bins_.sizes, strict=True))
        self.surprises_ = np.concatenate([-np.log((count + 0.5) / (len(sample) + 0.5)) for count in counts])

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return self.surprises_[self.bins_.codes(rows) + self.bins_.sizes.cumsum() - self.bins_.sizes].sum(axis=1)
