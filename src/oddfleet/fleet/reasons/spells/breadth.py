"""A change of many channels at once, each by a little: how a machine wears."""

import numpy as np

from oddfleet.fleet.reasons.record import Record
from oddfleet.fleet.reasons.spells.edges import Contrast
from oddfleet.fleet.reasons.spells.spell import CLEAR, PLAIN, Spell, shaped

FEWEST_CHANNELS, FEWEST_STEPS = 3, 4


def broad_change(record: Record, spells: list[Spell], credit: np.ndarray) -> Spell | None:
    """Of these spells and the likeliest lasting change, the one that the channels together show best, if plainly."""
    channels = [at for at in record.measured if at < len(record.plan.additive)]
    life = record.counted & record.reported
    if len(channels) < FEWEST_CHANNELS or life.sum() < 3 * FEWEST_STEPS:
        return None

    def joint(steps: np.ndarray) -> float:
        clarity = Contrast.of(record, steps, life & ~steps).clarity[channels]
        enough = (clarity >= CLEAR).sum() >= FEWEST_CHANNELS and steps.sum() >= FEWEST_STEPS
        return float((clarity**2 - 1).sum()) if enough else 0

    best = max([*(spell.steps for spell in spells), _lasting(record, channels, life)], key=joint)
    return shaped(record, best, life & ~best, credit, channels) if joint(best) >= PLAIN**2 else None


def _lasting(record: Record, channels: list[int], life: np.ndarray) -> np.ndarray:
    """The steps after the one that best divides the life into two levels."""
    steps = np.flatnonzero(life)
    away = np.nan_to_num(record.departure[channels][:, steps] / record.noise[channels, None]).clip(-4, 4)
    sums = np.cumsum(away - away.mean(axis=1, keepdims=True), axis=1)
    before = np.arange(FEWEST_STEPS, len(steps) - FEWEST_STEPS + 1)
    explained = (sums[:, before - 1] ** 2).sum(axis=0) / (before * (len(steps) - before))
    after = np.arange(record.steps) >= steps[before[explained.argmax()]]
    return np.asarray(after & (np.arange(record.steps) <= steps[-1]))
