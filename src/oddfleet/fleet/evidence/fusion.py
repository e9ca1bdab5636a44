"""One score from all sources, with weights that training/train_fusion.py learnt on simulated fleets.

The score is the log-odds of a mixture: whichever explanation suits an entity best decides. Each explanation adds up
some of the sources, with weights that are never negative. How likely it is beforehand depends on the fleet's traits.
"""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.evidence.source import Weighed
from oddfleet.fleet.evidence.sources import Sources
from oddfleet.fleet.network.forward import shipped

DRAWS_ON = np.array(
    [
        # rehearsal, changes, lifelong, misfit, breadth, wear
        [1, 1, 0, 0, 0, 0],  # A change.
        [1, 1, 1, 1, 0, 0],  # Odd from the first reading, and perhaps changed since.
        [0, 0, 0, 0, 1, 1],  # Worn, or odd in many ways at once.
    ]
)
EXPECTED = np.array([0, 0.015, 0.0025])
"""Added to the shares that a fleet shows of ordinary, changed and lifelong cases. The last are often honest."""


@dataclass(frozen=True)
class Evidence:
    sources: Sources
    weights: np.ndarray
    """Explanations x sources x 2: on each source's strength, and on how far beyond its rank an entity lies."""
    priors: np.ndarray

    @classmethod
    def of(cls, sources: Sources, traits: np.ndarray, sampled: np.ndarray) -> "Evidence":
        """`sampled` are the sample's `strengths`.

        One explanation is added to the learnt ones: a scheme that ran from the first reading. It is weighed just as a
        change is, but for the proportion in which this fleet shows the two.
        """
        learnt = shipped("fusion")
        weights, priors = learnt["weights"].T, np.append(traits, 1) @ learnt["priors"]
        pair = np.stack([weights[0], np.roll(weights[0], 2, axis=0)])
        _, changed, lifelong = _shares(np.pad((sampled[:, None] * pair).sum(axis=(2, 3)) + priors[0], ((0, 0), (1, 0))))
        return cls(sources, np.vstack([weights, pair[1:]]), np.append(priors, priors[0] + np.log(lifelong / changed)))

    def explain(self, features: np.ndarray, fold: np.ndarray, history: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and each feature's part in them. Without `history`, only changes count."""
        weighed = self.sources.weigh(features, fold, history)
        odds = (strengths(weighed)[:, None] * self.weights).sum(axis=(2, 3)) + self.priors
        scores, parts = np.logaddexp.reduce(odds, axis=1), np.zeros(features.shape)
        weight = (np.exp(odds - scores[:, None])[..., None, None] * self.weights).sum(axis=1)
        for at, source in enumerate(weighed):
            stretch = weight[:, at, 0] + weight[:, at, 1] * source.beyond / np.maximum(source.strength, 1)
            parts[:, source.columns] += stretch[:, None] * source.parts
        return scores, parts


def strengths(weighed: list[Weighed]) -> np.ndarray:
    """Entities x sources x 2."""
    return np.stack([np.column_stack([source.strength, source.beyond]) for source in weighed], axis=1)


def _shares(odds: np.ndarray) -> np.ndarray:
    """The share of the entities that each column of log likelihood ratios explains, by expectation-maximisation."""
    likelihood, shares = np.exp(odds - odds.max(axis=1, keepdims=True)), np.full(odds.shape[1], 1 / odds.shape[1])
    for _ in range(50):
        weighed = likelihood * shares
        shares = (weighed / weighed.sum(axis=1, keepdims=True)).sum(axis=0) + EXPECTED * len(odds) + 0.5
    return np.asarray(shares / shares.sum())
