"""How far an entity lies from the fleet: evidence for what no scheme foresaw."""

from dataclasses import dataclass, replace

import numpy as np

from oddfleet.detectors.isolation_trees import column_medians
from oddfleet.fleet.evidence.source import Weighed, rarity


@dataclass(frozen=True)
class Scales:
    columns: np.ndarray
    middle: np.ndarray
    below: np.ndarray
    """The distance from the median down to the first decile; `above` likewise. Most features are skewed."""
    above: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, tampered: np.ndarray, columns: np.ndarray, least: float = 0) -> "Scales":
        """Tampered copies give a scale to the features on which the sample hardly varies.

        `least` is for features that have a known scale. Their deciles are then held to what the quartiles suggest,
        or a tenth of a fleet that went the same way would make that way ordinary.
        """
        middle = column_medians(features[:, columns].astype(float))
        own, copies = (np.nan_to_num(rows[:, columns] - middle) for rows in (features, tampered))
        ends, deciles, quartiles = np.quantile(own, [[0.005, 0.995], [0.1, 0.9], [0.25, 0.75]], axis=0)
        scales = np.maximum(np.abs(deciles), 0.3 * np.clip(own, *ends).std(axis=0))
        scales = np.minimum(scales, 2.4 * np.abs(quartiles)) if least else scales
        return cls(columns, middle, *np.maximum(scales, 0.05 * np.abs(copies).mean(axis=0)).clip(max(least, 1e-9)))

    def deviations(self, features: np.ndarray) -> np.ndarray:
        """How far each value lies from the median, where -1 and 1 are the first and the last decile."""
        away = np.nan_to_num(features[:, self.columns] - self.middle)
        return np.where(away > 0, away / self.above, away / self.below)


@dataclass(frozen=True)
class Extremes:
    """The distance in each entity's few most extreme features."""

    scales: Scales
    count: int
    reference: np.ndarray
    """The sample's own distances, sorted."""

    @classmethod
    def fit(cls, features: np.ndarray, scales: Scales, count: int) -> "Extremes":
        unranked = cls(scales, count, np.zeros(0))
        return replace(unranked, reference=np.sort(unranked._parts(features).sum(axis=1)))

    def weigh(self, features: np.ndarray, fold: np.ndarray) -> Weighed:
        parts = self._parts(features)
        return rarity(parts.sum(axis=1), self.reference, self.scales.columns, parts)

    def _parts(self, features: np.ndarray) -> np.ndarray:
        far = np.arcsinh(np.abs(self.scales.deviations(features)))
        np.put_along_axis(far, np.argpartition(far, -self.count, axis=1)[:, : -self.count], 0, axis=1)
        return far


@dataclass(frozen=True)
class Misfit:
    """The Mahalanobis distance: a shop may be erratic, or large, but the two seldom go together."""

    scales: Scales
    centre: np.ndarray
    precision: np.ndarray
    reference: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, scales: Scales) -> "Misfit":
        """The farthest entities are left out, or they would make their own direction an ordinary one."""
        points, near = np.arcsinh(scales.deviations(features)), np.ones(len(features), bool)
        for _ in range(3):
            spread = np.cov(points[near], rowvar=False, bias=True)
            # A measure that is 0 in nearly all would otherwise make its first step away an enormous one.
            np.fill_diagonal(spread, np.maximum(spread.diagonal(), 0.3))
            blur = (0.05 + len(spread) / len(points)) * np.trace(spread) / len(spread)
            precision = np.linalg.inv(spread + blur * np.eye(len(spread))).round(8)
            fitted = cls(scales, points[near].mean(axis=0), precision, np.zeros(0))
            distance = fitted._distance(features)[0]
            near = distance <= np.quantile(distance, 0.9)
        return replace(fitted, reference=np.sort(distance))

    def weigh(self, features: np.ndarray, fold: np.ndarray) -> Weighed:
        distance, parts = self._distance(features)
        return rarity(distance, self.reference, self.scales.columns, np.maximum(parts, 0))

    def _distance(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        away = np.ascontiguousarray(np.arcsinh(self.scales.deviations(features)) - self.centre)
        parts = away * (away[:, None] @ self.precision)[:, 0]  # Row by row, so that no row depends on the batch.
        return np.sqrt(np.maximum(parts.sum(axis=1), 0)), parts
