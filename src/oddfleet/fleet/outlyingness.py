"""How far an entity lies from the fleet on its few most extreme features: evidence for what no scheme foresaw."""

from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.isolation_trees import column_medians

EXTREMES = 8
FAR = 5


@dataclass(frozen=True)
class Outlyingness:
    columns: np.ndarray
    middle: np.ndarray
    below: np.ndarray
    """The distance from the median down to the first decile; `above` likewise. Most features are skewed."""
    above: np.ndarray
    reference: np.ndarray
    """The sample's own distances, sorted."""

    @classmethod
    def of(cls, features: np.ndarray, tampered: np.ndarray, columns: np.ndarray) -> "Outlyingness":
        """Tampered copies give a scale to the features on which the sample hardly varies."""
        middle = column_medians(features[:, columns].astype(float))
        own, copies = (np.nan_to_num(rows[:, columns] - middle) for rows in (features, tampered))
        least, low, high, most = np.quantile(own, [0.005, 0.1, 0.9, 0.995], axis=0)
        floor = np.maximum(0.3 * np.clip(own, least, most).std(axis=0), 0.05 * np.abs(copies).mean(axis=0)) + 1e-9
        unranked = cls(columns, middle, np.maximum(-low, floor), np.maximum(high, floor), np.zeros(0))
        reference = np.sort(unranked._distances(features).sum(axis=1))
        return cls(columns, middle, unranked.below, unranked.above, reference)

    def explain(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Surprise, which is minus the log of the share of the fleet that lies as far out; and each column's share."""
        parts = self._distances(features)
        distance, size = parts.sum(axis=1), len(self.reference)
        surprise = np.interp(distance, self.reference, -np.log((size - np.arange(size)) / size))
        # Ranks cannot tell the farthest of a small fleet from one that is beyond all comparison. Distance can.
        middle, high = self.reference[size // 2], self.reference[size * 9 // 10 - (size < 20)]
        surprise += np.log1p(np.maximum(distance - high, 0) / (FAR * (high - middle) + 1e-9))
        return surprise, parts / (distance[:, None] + 1e-12)

    def _distances(self, features: np.ndarray) -> np.ndarray:
        away = np.nan_to_num(features[:, self.columns] - self.middle)
        far = np.arcsinh(np.where(away > 0, away / self.above, -away / self.below))
        np.put_along_axis(far, np.argpartition(far, -EXTREMES, axis=1)[:, :-EXTREMES], 0, axis=1)
        return far
