"""A score's parts, in the terms that the reasons start from: which signals, and which ways of the whole history."""

import numpy as np

from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.evidence.sources import OF_HISTORY
from oddfleet.fleet.judging import Judged
from oddfleet.fleet.measures import history
from oddfleet.fleet.measures.blocks import Column
from oddfleet.fleet.model import FleetModel
from oddfleet.fleet.reasons.clauses.context import Shared
from oddfleet.fleet.reasons.clauses.history import Measure, Oddity
from oddfleet.fleet.reasons.grounds import Grounds

ORDINARY, MOST_TOLD = 0.1, 50
"""An entity is ordinary if this share of honest ones would score as high, or this many of the sample's."""
FAR = 1.2
"""A measure is worth naming from here on, where 1 is the fleet's first or last decile."""
_TOLD = {
    history.LEVEL: Measure.LEVEL, history.OPENING: Measure.OPENING, history.NOISE: Measure.VOLATILITY,
    history.TREND: Measure.TREND, history.ZEROS: Measure.ZEROS, history.ABSENCE: Measure.ABSENCE,
    history.REPEATS: Measure.REPEATS, history.ROUNDNESS: Measure.ROUNDNESS, history.PEAK: Measure.PEAK,
    history.FOLLOWING: Measure.FOLLOWING, history.RHYTHM: Measure.RHYTHM, history.SHAPE: Measure.SHAPE,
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
    events = [Shared("", members, course.cohorts.start(at)) for at, members in enumerate(course.cohorts.members)]
    shared = {row: [events[at]] for row, at in enumerate(observation.seen.baseline.cohort.tolist()) if at >= 0}
    lifelong = gains[:, observer.positions(*OF_HISTORY)].sum(axis=1) / (gains.sum(axis=1) + 1e-9)
    oddities = _oddities(model, observation.features, gains, np.flatnonzero(~ordinary))
    return Grounds(ordinary, lifelong, credit, oddities, shared, model.direction, since)


def sum_by(parts: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    """Add up each row's parts by their owner, a number below `count`."""
    slots = owner + count * np.arange(len(parts))[:, None]
    return np.bincount(slots.ravel(), parts.ravel(), count * len(parts)).reshape(-1, count)


def _oddities(model: FleetModel, features: np.ndarray, gains: np.ndarray, rows: np.ndarray) -> dict[int, list[Oddity]]:
    """For these rows, the plain measures of the whole history that lie far out, those that add most first."""
    observer, scales = model.observer, model.evidence.sources.misfit.scales
    columns = [observer.columns[at] for at in scales.columns]
    told = {at: measure for at, column in enumerate(columns) if (measure := _told(column))}
    level = {columns[at].signal: at for at in told if told[at] == Measure.LEVEL}

    def oddity(values: np.ndarray, at: int) -> Oddity:
        signal, name = columns[at].signal, columns[at].measure if told[at] == Measure.CUSTOM else ""
        unit = abs(values[level[signal]]) if told[at] == Measure.TREND and observer.plan.signals[signal].relative else 1
        return Oddity(signal, told[at], values[at] * unit, scales.middle[at] * unit, name)

    found = {}
    for row, far in zip(rows.tolist(), np.abs(scales.deviations(features[rows])), strict=True):
        order = np.argsort(-gains[row, scales.columns] - 0.01 * far, kind="stable")
        leading = [at for at in order[far[order] > FAR].tolist() if at in told][:3]
        found[row] = [oddity(features[row, scales.columns], at) for at in leading]
    return found


def _told(column: Column) -> Measure | None:
    return {"custom": Measure.CUSTOM, "history": _TOLD.get(column.measure)}.get(column.block)
