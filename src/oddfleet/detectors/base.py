"""What every detector shares: scikit-learn's contract, missing values, and a fit that ignores the order of the rows."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from oddfleet.detectors.isolation_trees import column_medians
from oddfleet.detectors.ordinary.coordinates import least_spread
from oddfleet.detectors.sampling import column_spans, sample_rows
from oddfleet.parallel import map_chunks

_CHUNK_CELLS = 1 << 18
_FENCE = 9


class Detector(OutlierMixin, BaseEstimator):
    """A subclass gives `_fit`, on a sample of the rows in a random order, and `_score`.

    Attributes:
        training_scores_: The `anomaly_score` of each training row.
        offset_: `predict` gives -1 where `score_samples` is below it. That is far above the bulk of the training
            scores, or else just under the strangest training row; never a fixed share of the rows.
    """

    random_state: int | None
    _most_rows = 4096
    _takes_gaps = False
    """Does `_score` take NaN? If not, a gap is filled with its column's median."""
    _levels_off = False
    """Does `_score` stop rising at the edge of the training rows? Then how far a row lies beyond them is added."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from rows that are mostly ordinary. NaN is a missing value; `y` is ignored."""
        rows = self._validated(X, reset=True)
        sample = rows[sample_rows(rows, self._sample_size(), self._seed())]
        self.medians_ = column_medians(sample[:4096])
        self._fit(self._filled(sample))
        self._remember(rows)
        return self

    def anomaly_score(self, X: Any) -> np.ndarray:
        """A score for each row; higher is stranger."""
        check_is_fitted(self)
        rows = self._validated(X, reset=False)
        scores = self._score_rows(rows)
        if self._levels_off:
            low, high = self.limits_
            beyond = np.nan_to_num(np.maximum(low - rows, rows - high)).clip(0)
            beyond = (beyond / np.where(high > low, high - low, least_spread(low))).max(axis=1)
            scores += self.reach_ * np.log1p(beyond)
        return scores

    def score_samples(self, X: Any) -> np.ndarray:
        """scikit-learn's sign: lower is stranger."""
        return -self.anomaly_score(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Negative for the rows that `predict` calls odd."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for an odd row, 1 for an ordinary one."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, sample: np.ndarray) -> None:
        raise NotImplementedError

    def _score(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _sample_size(self) -> int:
        return self._most_rows

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        return int(self.random_state or 0) % 2**32

    def _validated(self, X: Any, reset: bool) -> np.ndarray:
        return validate_data(self, X, dtype=np.float64, order="C", ensure_all_finite="allow-nan", reset=reset)

    def _filled(self, rows: np.ndarray) -> np.ndarray:
        return rows if self._takes_gaps or not (gaps := np.isnan(rows)).any() else np.where(gaps, self.medians_, rows)

    def _score_rows(self, rows: np.ndarray) -> np.ndarray:
        size = max(_CHUNK_CELLS // rows.shape[1], 256)
        return np.concatenate(
            map_chunks(lambda part: self._score(self._filled(rows[part])), len(rows), min(size, 8192))
        )

    def _remember(self, rows: np.ndarray, scores: np.ndarray | None = None) -> None:
        self.training_scores_ = scores = self._score_rows(rows) if scores is None else scores
        self.limits_ = column_spans(rows)
        middle, high, top = np.quantile(scores, [0.5, 0.8, 1])
        self.reach_ = top - middle or 1.0
        margin = 1e-9 * (self.reach_ + abs(top))
        fence = high + _FENCE * (high - middle if high - middle > margin else scores.std()) + margin
        is_alone = (scores > top - margin).sum() <= 1 + len(scores) // 100 and top > middle
        self.offset_ = -min(fence, top - margin if is_alone else top + margin)


class ScaledDetector(Detector):
    """For methods that measure distances: the columns are put in standard deviations first."""

    def _standardise(self, sample: np.ndarray) -> np.ndarray:
        self.centres_ = sample.mean(axis=0)
        varies = np.ptp(sample, axis=0) > 0
        self.spreads_ = np.where(varies, sample.std(axis=0), least_spread(sample[0]))
        return self._standard(sample)

    def _standard(self, rows: np.ndarray) -> np.ndarray:
        standard = rows - self.centres_
        standard /= self.spreads_
        return standard.clip(-1e100, 1e100, out=standard)
