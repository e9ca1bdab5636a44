"""Where whole histories stand in the fleet, by rank alone: evidence from many measures that are each a little odd.

This is how machines fail: no one sensor or error count is extreme, but all lie towards the same end.
"""

from dataclasses import dataclass, replace

import numpy as np

from oddfleet.fleet.evidence.source import Weighed, rarity


@dataclass(frozen=True)
class Ranks:
    columns: np.ndarray
    ordered: np.ndarray
    """Columns x entities: the sample's values, sorted, with NaN last."""

    @classmethod
    def fit(cls, features: np.ndarray, columns: np.ndarray) -> "Ranks":
        return cls(columns, np.sort(features[:, columns].T, axis=1))

    def tails(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Minus the log of the share of the sample that is as high, and as low; 0 for NaN."""
        values, known = features[:, self.columns].T, (self.ordered == self.ordered).sum(axis=1)[:, None]
        under, up_to = (
            np.array([ordered.searchsorted(own, side) for ordered, own in zip(self.ordered, values, strict=True)])
            for side in ("left", "right")
        )
        shares = np.where(values == values, (np.stack([known - under, up_to]) + 1) / (known + 1), 1)
        high, low = np.ascontiguousarray(-np.log(shares).swapaxes(1, 2))
        return high, low


@dataclass(frozen=True)
class Breadth:
    """In how many measures an entity is among the fleet's highest or lowest, and how far."""

    ranks: Ranks
    two_sided: np.ndarray
    """For each column, whether a low value is odd too."""
    reference: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, columns: np.ndarray, two_sided: np.ndarray) -> "Breadth":
        unranked = cls(Ranks.fit(features, columns), two_sided, np.zeros(0))
        return replace(unranked, reference=np.sort(unranked._parts(features).sum(axis=1)))

    def weigh(self, features: np.ndarray, fold: np.ndarray) -> Weighed:
        parts = self._parts(features)
        return _levelled(rarity(parts.sum(axis=1), self.reference, self.ranks.columns, parts))

    def _parts(self, features: np.ndarray) -> np.ndarray:
        high, low = self.ranks.tails(features)
        # An entity's ordinary surprise is 1, and counts for nothing.
        return np.maximum(np.where(self.two_sided, np.maximum(high, low) - np.log(2), high) - 1, 0)


@dataclass(frozen=True)
class Wear:
    """How far an entity has gone along the main way in which the fleet differs. The restless end is the worn one."""

    ranks: Ranks
    axis: np.ndarray
    coherence: float
    """The log of how much more the measures vary along the axis than unrelated ones would."""
    reference: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, columns: np.ndarray, restless: np.ndarray) -> "Wear":
        """`restless` marks the columns that measure volatility."""
        ranks = Ranks.fit(features, columns)
        places = np.subtract(*ranks.tails(features))
        sizes, axes = np.linalg.eigh(np.cov(places, rowvar=False))
        axis = (axes[:, -1] * (1 if axes[restless, -1].sum() >= 0 else -1)).round(6)
        by_chance = (sizes.mean() + 1e-9) * (1 + np.sqrt(len(columns) / len(features))) ** 2
        return cls(ranks, axis, float(np.log(max(sizes[-1] / by_chance, 1))), np.sort((places * axis).sum(axis=1)))

    def weigh(self, features: np.ndarray, fold: np.ndarray) -> Weighed:
        parts = np.subtract(*self.ranks.tails(features)) * self.axis
        return _levelled(rarity(parts.sum(axis=1), self.reference, self.ranks.columns, np.maximum(parts, 0)))


def _levelled(weighed: Weighed) -> Weighed:
    """Somebody is first in every fleet, however sound. So ranks within the top 3% add little more."""
    return replace(weighed, strength=np.minimum(weighed.strength, 3.5 + (weighed.strength - 3.5) / 4))
