"""Learn from verdicts on any feature matrix, on top of a score that needed none.

    taught = learn_verdicts(features, prior, labels, keys)
    scores = taught.scores(features, prior)  # Or of any other rows, on the prior's scale.

Features may be NaN. `labels` are 1 confirmed, 0 cleared or NaN unknown, and `keys` come from `hashing`.
"""

from dataclasses import dataclass

import numpy as np

from oddfleet.hashing import stable_sample
from oddfleet.learning.calibration import Tail


@dataclass(frozen=True)
class Taught:
    """What verdicts taught, as plain arrays and numbers."""

    middle: np.ndarray
    spread: np.ndarray
    weights: np.ndarray

    def scores(self, features: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """On the prior's scale: ordinary rows keep its tail, and so its cut. NaN where the prior is NaN."""
        return prior + self.parts(features).sum(axis=1)

    def parts(self, features: np.ndarray) -> np.ndarray:
        """Rows x features: what each added to the likeness to the confirmed cases."""
        return np.tanh(np.nan_to_num((features - self.middle) / self.spread)) * self.weights


def learn_verdicts(
    features: np.ndarray, prior: np.ndarray, labels: np.ndarray, keys: np.ndarray, tail: Tail | None = None
) -> Taught:
    """`tail` is that of the ordinary rows' prior; by default it is fitted to the prior."""
    tail = tail or Tail.of(prior[prior == prior])
    sample = np.nan_to_num(features[stable_sample(keys, 3000)])
    middle, spread = np.median(sample, axis=0), 3 * sample.std(axis=0) + 1e-9
    cases = np.tanh(np.nan_to_num((features[labels == 1] - middle) / spread))
    return Taught(middle, spread, tail.scale * cases.sum(axis=0) / (len(cases) + 5) / np.sqrt(len(middle)))
