"""The network's block: its verdict, its embedding of the entity, and its marks."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.filters import local_mean
from oddfleet.fleet.measures.blocks import Measure, Measured, Seen
from oddfleet.fleet.network.forward import read
from oddfleet.fleet.network.inputs import block_length, network_inputs, series_count

VERDICT = "the network's verdict"
HYPOTHESIS = "any change"
STEPS_AT_ONCE = 24_000
"""Few enough for the layers to stay in the processor's cache."""


@dataclass(frozen=True)
class Embedding:
    floor: np.ndarray
    wander: np.ndarray

    def measure(self, seen: Seen) -> Measured:
        by_step, by_series = network_inputs(seen.signals, seen.baseline, seen.plan, self.floor, self.wander)
        steps, count = seen.signals.shape[2], series_count(seen.plan)
        size = max(1, STEPS_AT_ONCE // (count * steps))
        rows = [slice(start, start + size) for start in range(0, len(by_step), size)]
        parts = [vars(read(by_step[some], by_series[some], block_length(steps))).values() for some in rows]
        odds, embedding, credit, marks = map(np.concatenate, zip(*parts, strict=True))
        measures = [Measure(f"embedding {at + 1}", values, HYPOTHESIS) for at, values in enumerate(embedding.T)]
        return Measured(
            [Measure(VERDICT, odds, HYPOTHESIS), *measures],
            _marked(marks[:, -steps:], seen),
            np.pad(credit, ((0, 0), (0, len(seen.plan.signals) - count))),
        )


def _marked(odds: np.ndarray, seen: Seen) -> np.ndarray:
    """The steps that are more likely tampered with than not, or else the likeliest few, within the entity's life."""
    chance = np.where(seen.alive, local_mean(1 / (1 + np.exp(-odds.clip(-30, 30))), 1 + odds.shape[1] // 150), 0)
    return chance > np.minimum(0.5, 0.7 * chance.max(axis=1, keepdims=True))
