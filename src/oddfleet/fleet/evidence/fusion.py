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
        # rehearsal, changes, lifelong, misfit, extremes, breadth, wear
        [1, 1, 0, 0, 0, 0, 0],  # A change.
        [1, 1, 1, 1, 1, 0, 0],  # Odd from the first reading, and perhaps changed since.
        [0, 0, 0, 0, 0, 1, 1],  # Worn, or odd in many ways at once.
    ]
)
OF_CHANGES = ~DRAWS_ON[:, 2:].any(axis=1)


@dataclass(frozen=True)
class Evidence:
    sources: Sources
    weights: np.ndarray
    """Explanations x sources x 2: on each source's strength, and on how far beyond its rank an entity lies."""
    priors: np.ndarray

    @classmethod
    def of(cls, sources: Sources, traits: np.ndarray) -> "Evidence":
        learnt = shipped("fusion")
        return cls(sources, learnt["weights"].T, np.append(traits, 1) @ learnt["priors"])

    def explain(self, features: np.ndarray, fold: np.ndarray, history: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and each feature's part in them. Without `history`, only changes count."""
        weighed, used = self.sources.weigh(features, fold), OF_CHANGES | history
        odds = (strengths(weighed)[:, None] * self.weights[used]).sum(axis=(2, 3)) + self.priors[used]
        scores, parts = np.logaddexp.reduce(odds, axis=1), np.zeros(features.shape)
        weight = (np.exp(odds - scores[:, None])[..., None, None] * self.weights[used]).sum(axis=1)
        for at, source in enumerate(weighed):
            stretch = weight[:, at, 0] + weight[:, at, 1] * source.beyond / np.maximum(source.strength, 1)
            parts[:, source.columns] += stretch[:, None] * source.parts
        return scores, parts


def strengths(weighed: list[Weighed]) -> np.ndarray:
    """Entities x sources x 2."""
    return np.stack([np.column_stack([source.strength, source.beyond]) for source in weighed], axis=1)
