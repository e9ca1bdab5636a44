"""A score's parts, in the terms that the reasons start from: which signals, and which ways of the whole history."""

import numpy as np

from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.evidence.sources import OF_HISTORY
from oddfleet.fleet.judging import Judged
from oddfleet.fleet.measures import history
from oddfleet.fleet.measures.blocks import Column
from oddfleet.fleet.model import FleetModel
from oddfleet.fleet.reasons.clauses.history import Oddity, Trait
from oddfleet.fleet.reasons.grounds import Grounds
from oddfleet.fleet.reasons.sharing import shares_of

ORDINARY, MOST_TOLD = 0.1, 50
"""An entity is ordinary if this share of honest ones would score as high, or this many of the sample's."""
FAR = 1.2
"""A measure is worth naming from here on, where 1 is the fleet's first or last decile."""
VERY_FAR = 3.0
"""Likewise for one that no chart shows, or that lies far out by chance in a short history."""
LEAST_PART = 0.2
"""A measure raised the score if it added this share of what the leading one did."""
_OBSCURE = (Trait.FOLLOWING, Trait.RHYTHM)
_TOLD_AS = {history.RECENT: history.TREND, history.VOLATILITY: history.NOISE}
"""Measures that have no words of their own count for their nearest kin."""
_TOLD = {
    history.LEVEL: Trait.LEVEL, history.OPENING: Trait.OPENING, history.NOISE: Trait.VOLATILITY,
    history.TREND: Trait.TREND, history.ZEROS: Trait.ZEROS, history.ABSENCE: Trait.ABSENCE,
    history.REPEATS: Trait.REPEATS, history.ROUNDNESS: Trait.ROUNDNESS, history.PEAK: Trait.PEAK,
    history.FOLLOWING: Trait.FOLLOWING, history.RHYTHM: Trait.RHYTHM, history.SHAPE: Trait.SHAPE,
}  # fmt: skip


def grounds_of(judged: Judged, model: FleetModel, course: Course, since: int) -> Grounds:
    observer, observation, gains = model.observer, judged.observation, np.maximum(judged.parts, 0)
    count, signal = len(observer.plan.signals), np.array([column.signal for column in observer.columns])
    credit = sum_by(gains, signal % (count + 1), count + 1)[:, :count]
    for name, block in observation.blocks.items():
        if block.credit is not None:
            own = observer.positions(name)
            credit += gains[:, own[signal[own] < 0]].sum(axis=1, keepdims=True) * block.credit
    usual = min(ORDINARY, MOST_TOLD / len(model.peers.entities))
    ordinary = (model.tail.p_values(judged.scores) > usual) | ~judged.wanted
    asked = model.direction or since  # Other marks might be of a change that was not asked about.
    shared, marks = shares_of(course.cohorts, observation.seen.baseline, observer.plan, ~ordinary & (not asked))
    lifelong = gains[:, observer.positions(*OF_HISTORY)].sum(axis=1) / (gains.sum(axis=1) + 1e-9)
    oddities = _oddities(model, observation.features, gains, np.flatnonzero(~ordinary))
    return Grounds(ordinary, lifelong, credit, oddities, {}, model.direction, since, shared=shared, marks=marks)


def sum_by(parts: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    """Add up each row's parts by their owner, a number below `count`."""
    slots = owner + count * np.arange(len(parts))[:, None]
    return np.bincount(slots.ravel(), parts.ravel(), count * len(parts)).reshape(-1, count)


def _oddities(model: FleetModel, features: np.ndarray, gains: np.ndarray, rows: np.ndarray) -> dict[int, list[Oddity]]:
    """For these rows, the plain measures of the whole history that raised the score and lie far out, the most first."""
    observer, scales = model.observer, model.evidence.sources.misfit.scales
    columns = [observer.columns[at] for at in scales.columns]
    told = {at: measure for at, column in enumerate(columns) if (measure := _told(column))}
    level = {columns[at].signal: at for at in told if told[at] == Trait.LEVEL}

    def oddity(values: np.ndarray, at: int) -> Oddity:
        signal, name = columns[at].signal, columns[at].measure if told[at] == Trait.CUSTOM else ""
        unit = abs(values[level[signal]]) if told[at] == Trait.TREND and observer.plan.signals[signal].relative else 1
        return Oddity(signal, told[at], values[at] * unit, scales.middle[at] * unit, name)

    place = {(column.signal, column.measure): at for at, column in enumerate(columns)}
    kin = [place.get((c.signal, _TOLD_AS.get(c.measure, c.measure)), at) for at, c in enumerate(columns)]
    added = sum_by(gains[rows][:, scales.columns], np.array(kin), len(kin))
    obscure = np.array([told.get(at) in _OBSCURE for at in range(len(columns))])
    found = {}
    for row, far, gain in zip(rows.tolist(), np.abs(scales.deviations(features[rows])), added, strict=True):
        worth = (far > np.where(obscure, VERY_FAR, FAR)) & (gain > LEAST_PART * gain.max())
        leading = [at for at in np.lexsort([-gain, obscure]).tolist() if worth[at] and at in told][:6]
        found[row] = [oddity(features[row, scales.columns], at) for at in leading]
    return found


def _told(column: Column) -> Trait | None:
    return {"custom": Trait.CUSTOM, "history": _TOLD.get(column.measure)}.get(column.block)
