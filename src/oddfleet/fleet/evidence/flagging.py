"""From a fleet's log-odds to each entity's chance of being a case, and to flags."""

from dataclasses import dataclass

import numpy as np

from oddfleet.learning.calibration import TAIL_SHARE, Tail, check_rate

ORDINARY_ODDS = -1.0
"""The highest that a fleet's median log-odds can truly be. Any more, and all its scores are that much too high."""


@dataclass(frozen=True)
class OddsTail(Tail):
    """For scores that are log likelihood ratios of a case against an ordinary entity."""

    def prior(self, scores: np.ndarray) -> float:
        """What to add to a score, for the log-odds of a case. The share of cases is the one that fits them best."""
        shift = min(0.0, ORDINARY_ODDS - float(np.median(scores)))
        ratio, low, high = np.exp(np.minimum(scores + shift, 50)), -np.log(len(scores) + 10.0), -1.0
        for _ in range(20):
            middle = (low + high) / 2
            slope = ((ratio - 1) / (1 + np.exp(middle) * ratio)).sum()
            low, high = (middle, high) if slope > 0 else (low, middle)
        return float(shift + low)

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """Each entity's chance of being a case; NaN where its score is."""
        known = scores[scores == scores]
        odds = np.nan_to_num(scores) + (self.prior(known) if len(known) else 0)
        return np.exp(-np.logaddexp(0, -odds)) + 0 * scores

    def cut(self, scores: np.ndarray, fdr: float) -> float:
        """The least score to flag, so that the flagged entities' chances of being ordinary average `fdr` at most."""
        check_rate(fdr)
        ordered = np.sort(scores[scores == scores])[::-1]
        prior = self.prior(ordered) if len(ordered) else 0.0
        ordinary = np.exp(-np.logaddexp(0, ordered + prior))
        # However sure the others are, nobody is flagged who is more likely ordinary than not.
        passing = (np.cumsum(ordinary) <= fdr * np.arange(1, len(ordered) + 1)) & (ordinary < max(0.5, fdr))
        return float(min(ordered[passing].min(initial=np.inf), np.log(1 / fdr - 1) - prior, _alone(ordered, fdr)))


def _alone(scores: np.ndarray, fdr: float) -> float:
    """The cut that this fleet's own tail gives.

    A few cases cannot show their share of a fleet, so their chances are too low. In a quiet fleet they stand out.
    """
    if not len(scores):
        return np.inf
    # The slope is read as far up as will still leave half a dozen scores above, for the tail may thin out.
    above = np.clip(6 / len(scores), TAIL_SHARE / 10, TAIL_SHARE / 4)
    anchor, high = np.quantile(scores, [1 - TAIL_SHARE, 1 - above])
    scale = max((high - anchor) / np.log(TAIL_SHARE / above), 0.7 + 2 / len(scores) ** 0.5)
    return max(Tail(max(anchor, -1), scale).cut(scores, fdr), np.log(3 / fdr))
