"""What every source of evidence gives."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from oddfleet.learning.calibration import TAIL_SHARE, Tail


@dataclass(frozen=True)
class Weighed:
    strength: np.ndarray
    """Log-odds, or minus the log of the share of the fleet that lies as far out."""
    beyond: np.ndarray
    """How much farther out each entity lies than that rank would usually take, on a log scale."""
    columns: np.ndarray
    parts: np.ndarray
    """Entities x `columns`: each feature's part in the strength."""


class EvidenceSource(Protocol):
    """Fitted on a sample, and a frozen dataclass of plain values, so that it is saved with the model."""

    def weigh(self, features: np.ndarray, fold: np.ndarray) -> Weighed:
        """An entity's result depends on its own features and fold alone."""


def rarity(distance: np.ndarray, reference: np.ndarray, columns: np.ndarray, parts: np.ndarray) -> Weighed:
    """Hold distances against a sample's own, sorted. `parts` are on any scale."""
    size, tail = len(reference), Tail.of(reference)
    levels, first = np.unique(reference, return_index=True)
    strength = np.interp(distance, levels, -np.log((size - first) / size))
    # Ranks run out at the fleet's size, and odd entities take each other's places. The bulk's tail does neither.
    by_tail = (distance - tail.anchor) / max(tail.scale, 0.35 + 2 / size**0.5) - np.log(TAIL_SHARE)
    beyond = np.log1p(np.where(distance > tail.anchor, np.maximum(by_tail - strength, 0), 0))
    return Weighed(strength, beyond, columns, strength[:, None] * parts / (parts.sum(axis=1, keepdims=True) + 1e-12))
