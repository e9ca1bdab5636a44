"""From scores to flags: a model of the ordinary scores' upper tail, and a cut at a false discovery rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddfleet.errors import InputError

TAIL_SHARE = 0.2
"""The tail is pinned where this share of the scores lies above: low enough to hold when a tenth of them are odd."""
EVEN_AT = 0.2
"""Where flags would be false at this rate, the last of them is about as likely a case as not."""


@dataclass(frozen=True)
class Tail:
    """Above `anchor`, the share of ordinary cases falls by a factor e for every `scale` of score."""

    anchor: float
    scale: float

    @classmethod
    def of(cls, scores: np.ndarray) -> "Tail":
        """For any score whose ordinary tail falls at least exponentially. The rate comes from the bulk."""
        middle, anchor = np.quantile(scores, [0.5, 1 - TAIL_SHARE])
        return cls(float(anchor), float(max((anchor - middle) / np.log(0.5 / TAIL_SHARE), 1e-9 * (1 + abs(anchor)))))

    @classmethod
    def of_log_odds(cls, scores: np.ndarray) -> Self:
        """For a log likelihood ratio, whose rate is known: at score s, ordinary cases are e^-s as dense as odd ones."""
        # Odds that were learnt from few cases are too sure of themselves.
        return cls(float(np.quantile(scores, 1 - TAIL_SHARE)), 1 + 1.8 / len(scores) ** 0.5)

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        """The chance that an ordinary case scores at least so much; 1 up to the anchor."""
        return np.where(scores > self.anchor, TAIL_SHARE * np.exp(-np.abs(scores - self.anchor) / self.scale), 1.0)

    def prior(self, scores: np.ndarray) -> float:
        """What to add to a score, so that it is 0 at even odds of a case."""
        return -self.cut(scores, EVEN_AT)

    def cut(self, scores: np.ndarray, fdr: float) -> float:
        """The least score to flag, so that about `fdr` of the flags are ordinary cases. NaN scores do not count."""
        scores = scores[scores == scores]
        tail = self
        if len(scores) >= 50:  # If most cases have drifted upwards, the ordinary has moved with them.
            tail = Tail(max(self.anchor, float(np.quantile(scores, 1 - TAIL_SHARE))), self.scale)
        chance = fdr * max(1, int(discoveries(tail.p_values(scores), fdr).sum())) / max(len(scores), 1)
        return float(tail.anchor + self.scale * max(np.log(TAIL_SHARE / chance), 1e-6))


def chance_of(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2


def check_rate(fdr: float) -> None:
    if not 0 < fdr < 1:
        raise InputError(f"--fdr is the share of flags that may be false: give a number between 0 and 1, not {fdr}")


def discoveries(p_values: np.ndarray, fdr: float) -> np.ndarray:
    """Which p-values the Benjamini-Hochberg rule flags."""
    check_rate(fdr)
    ordered = np.sort(p_values)
    passing = ordered[ordered <= fdr * np.arange(1, len(ordered) + 1) / len(ordered)]
    return p_values <= passing.max(initial=-1)
