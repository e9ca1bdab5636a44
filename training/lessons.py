"""What the network is trained on: simulated fleets with schemes planted, seen just as a scan sees them."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from simulator import between, honest_fleet

from oddfleet import InputError
from oddfleet.fleet.measures.observer import see
from oddfleet.fleet.network.inputs import network_inputs
from oddfleet.fleet.ordinary import Ordinary
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Precision, choose_period, choose_scheme, plant

LENGTHS = {12: 6, 18: 3, 26: 6, 32: 5, 42: 5, 49: 6, 60: 6, 91: 9, 120: 6, 150: 6, 182: 14, 270: 8, 365: 16, 730: 3}
"""Steps in a history, and how often each is drawn."""
FAMILIES = sorted({scheme.family for scheme in SCHEMES})
TAMPERED = 0.45


@dataclass(frozen=True)
class Lesson:
    """Entities of one fleet."""

    by_step: np.ndarray
    by_series: np.ndarray
    family: np.ndarray
    """The position in FAMILIES of what was planted, or -1."""
    inside: np.ndarray


def lesson(rng, steps):
    fleet = honest_fleet(rng, round(between(rng, 30, 300)) if rng.random() < 0.95 else rng.integers(3, 30), steps)
    ordinary = Ordinary.of(fleet)
    sample, observer, plan = ordinary.sample, ordinary.observer, ordinary.observer.plan
    stride, precision = plan.timeline.stride, Precision.of(sample.values)
    values = sample.values[: round(70 / (len(plan.signals) - 4) ** 0.5)].copy()
    family, inside = np.full(len(values), -1), np.zeros((len(values), steps), bool)
    for row in np.flatnonzero(rng.random(len(values)) < TAMPERED):
        worked = np.flatnonzero((np.abs(values[row, 0]) > 0).reshape(steps, stride).any(axis=1))
        if len(worked) < 8:
            continue
        for _ in range(1 + (rng.random() < 0.12)):
            scheme = SCHEMES[choose_scheme(SCHEMES, plan.timeline, rng, 1)[0]]
            start, stop = choose_period(worked[0], worked[-1] + 1, rng)
            before, other = values[row].copy(), sample.values[rng.integers(len(sample))]
            plant(scheme, values[row], other, (start, stop), sample.additive, stride, precision, rng)
            if not np.array_equal(before, values[row], equal_nan=True):
                family[row], inside[row, start:stop] = FAMILIES.index(scheme.family), True
    seen = see(plan, observer.floor, ordinary.course, replace(sample.take(slice(len(values))), values=values))
    by_step, by_series = network_inputs(
        seen.signals, seen.baseline, plan, observer.floor, observer.blocks.network.wander
    )
    inside = np.pad(inside, ((0, 0), (by_step.shape[3] - steps, 0)))
    return Lesson(by_step.swapaxes(2, 3).astype(np.float16, order="C"), by_series, family, inside)


def lessons(count, seed):
    """Lessons by the length of their histories."""
    found, weights = defaultdict(list), np.array(list(LENGTHS.values()))
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        steps = int(rng.choice(list(LENGTHS), p=weights / weights.sum()))
        try:
            found[steps].append(lesson(rng, steps))
        except InputError:  # Too few entities have a history.
            continue
    return dict(found)
