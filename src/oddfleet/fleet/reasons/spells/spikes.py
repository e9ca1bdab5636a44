"""A few odd steps, which a mean over months would pass off as a change of level."""

import numpy as np

from oddfleet.fleet.periods import runs_of
from oddfleet.fleet.reasons.clauses import Kind
from oddfleet.fleet.reasons.clauses.levels import MOST_DATES
from oddfleet.fleet.reasons.record import Record
from oddfleet.fleet.reasons.spells.edges import Contrast
from oddfleet.fleet.reasons.spells.spell import Spell, favour

SPIKE = 4.0
"""In standard deviations."""


def odd_steps(record: Record, marks: np.ndarray, credit: np.ndarray) -> Spell | None:
    """If the marks come down to a few steps that stand out from ordinary neighbours: all such steps of the life."""
    if not (signals := record.measured):
        return None
    sizes = np.abs(np.nan_to_num(record.departure[signals][:, marks])).max(axis=1, initial=0) / record.noise[signals]
    signal = signals[int((sizes * favour(credit, signals) ** 0.5).argmax())]
    series = record.departure[signal]
    there = series == series
    usual = np.sort(series[there & ~marks] if (there & ~marks).sum() >= 10 else series[there])
    if len(usual) < 8 or not (marked := there & marks).any():
        return None
    low, middle, high = usual[len(usual) * np.arange(1, 4) // 4]
    away = np.where(there, series - middle, 0) / max((high - low) / 1.35, 0.4 * record.noise[signal])
    # One spike lifts what is expected on its weekday, which must not make dips of the ordinary ones.
    own = record.expected[signal] + series
    away[
        (np.abs(away) >= SPIKE) & ((own - np.median(own[there])) * (series - middle) < 0.25 * (series - middle) ** 2)
    ] = 0
    side = 1 if (away[marked] ** 3).sum() > 0 else -1
    # Beside towering spikes, the small ones that any entity has are not worth an inspector's time.
    spikes, calm = side * away >= max(SPIKE, 0.4 * (side * away[marked]).max()), np.abs(away) < SPIKE
    if (opposite := (side * away[marked] <= -0.75 * SPIKE).sum()) >= 3 and 2 * opposite >= spikes[marked].sum():
        return None  # That is another rhythm, or more scatter.
    known, longest = np.flatnonzero(there), max(1, min(4, record.steps // 12))
    runs = [known[start:stop] for start, stop in runs_of(spikes[there])]
    found = [len(run) for run in runs if marks[run].any()]
    if not found or max(found) > (longest if len(found) > 1 else min(2, longest)):
        return None
    # The spikes must be what was marked: they hold most of the departure, and no signal moved between them.
    between = Contrast.of(record, marks & calm, ~marks & calm).clarity[: record.plan.habit("reporting")]
    shapes = np.array([signal.kind == "shape" for signal in record.plan.signals[: len(between)]])
    weight = np.minimum(away[marks & spikes] ** 2, 4 * SPIKE**2).sum()  # One towering spike must not outweigh a step.
    if (between >= np.where(shapes, 4, max(4, 0.4 * weight**0.5))).any():
        return None
    if (away[marks & spikes] ** 2).sum() < 1.5 * (away[marked & ~spikes] ** 2 - 1).sum():
        return None
    if (others := there & ~marks).sum() >= 10 and spikes[marked].mean() < 2 * spikes[others].mean():
        return None
    steps = np.zeros_like(marks)
    steps[np.concatenate([run for run in runs if len(run) <= longest])] = True
    return Spell(steps if len(runs) <= max(MOST_DATES, 2 * len(found)) else steps & marks, Kind.ODD_STEPS, signal, side)
