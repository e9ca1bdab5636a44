"""How far an entity lies from the fleet on its few most extreme features: evidence for what no scheme foresaw."""

from dataclasses import dataclass, replace

import numpy as np

from oddfleet.detectors.isolation_trees import column_medians
from oddfleet.learning.calibration import TAIL_SHARE, Tail


@dataclass(frozen=True)
class Surprise:
    rarity: np.ndarray
    """Minus the log of the share of the fleet that lies as far out."""
    beyond: np.ndarray
    """What to add for lying farther out than that rank would usually take."""
    shares: np.ndarray
    """Each column's share in the distance."""


@dataclass(frozen=True)
class Outlyingness:
    columns: np.ndarray
    extremes: int
    """How many columns count for each entity."""
    middle: np.ndarray
    below: np.ndarray
    """The distance from the median down to the first decile; `above` likewise. Most features are skewed."""
    above: np.ndarray
    reference: np.ndarray
    """The sample's own distances, sorted."""

    @classmethod
    def of(
        cls, features: np.ndarray, tampered: np.ndarray, columns: np.ndarray, extremes: int, least: float = 0
    ) -> "Outlyingness":
        """Tampered copies give a scale to the features on which the sample hardly varies.

        `least` is for features that have a known scale. Their deciles are then held to what the quartiles suggest,
        or a tenth of a fleet that went the same way would make that way ordinary.
        """
        middle = column_medians(features[:, columns].astype(float))
        own, copies = (np.nan_to_num(rows[:, columns] - middle) for rows in (features, tampered))
        ends, deciles, quartiles = np.quantile(own, [[0.005, 0.995], [0.1, 0.9], [0.25, 0.75]], axis=0)
        scales = np.maximum(np.abs(deciles), 0.3 * np.clip(own, *ends).std(axis=0))
        scales = np.minimum(scales, 2.4 * np.abs(quartiles)) if least else scales
        below, above = np.maximum(scales, 0.05 * np.abs(copies).mean(axis=0)).clip(max(least, 1e-9))
        unranked = cls(columns, extremes, middle, below, above, np.zeros(0))
        reference = np.sort(unranked._distances(features).sum(axis=1))
        return replace(unranked, reference=reference)

    def explain(self, features: np.ndarray) -> "Surprise":
        parts = self._distances(features)
        distance, size = parts.sum(axis=1), len(self.reference)
        rarity = np.interp(distance, self.reference, -np.log((size - np.arange(size)) / size))
        # Ranks run out at the fleet's size, and odd entities take each other's places. The bulk's tail does neither.
        tail = Tail.of(self.reference)
        by_tail = (distance - tail.anchor) / max(tail.scale, 0.35 + 2 / size**0.5) - np.log(TAIL_SHARE)
        beyond = np.where(distance > tail.anchor, np.maximum(by_tail - rarity, 0), 0)
        return Surprise(rarity, beyond, parts / (distance[:, None] + 1e-12))

    def deviations(self, features: np.ndarray) -> np.ndarray:
        """How far each value lies from the median, where 1 is the first or last decile."""
        away = np.nan_to_num(features[:, self.columns] - self.middle)
        return np.where(away > 0, away / self.above, -away / self.below)

    def _distances(self, features: np.ndarray) -> np.ndarray:
        far = np.arcsinh(self.deviations(features))
        np.put_along_axis(far, np.argpartition(far, -self.extremes, axis=1)[:, : -self.extremes], 0, axis=1)
        return far
