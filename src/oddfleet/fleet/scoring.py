"""The main job's last step: `apply`, a pure function from whole entities to their scores, periods and reasons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.errors import InputError
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.baseline.signals import HABITS
from oddfleet.fleet.measures import closures
from oddfleet.fleet.measures.changes import CHANGE
from oddfleet.fleet.measures.observer import BURDEN, FOLLOWING, NOISE, Observation
from oddfleet.fleet.model import FleetModel, folds_of
from oddfleet.fleet.periods import Periods, within
from oddfleet.fleet.reasons.clauses.history import Measure, Oddity
from oddfleet.fleet.reasons.describing import describe
from oddfleet.fleet.reasons.expectation import expectation_of
from oddfleet.fleet.reasons.grounds import Grounds
from oddfleet.fleet.reasons.phrases import Phrases
from oddfleet.fleet.reasons.record import Record
from oddfleet.fleet.reasons.status import TOO_LITTLE
from oddfleet.fleet.rehearsal.copies import chunk_size
from oddfleet.parallel import map_chunks

NO_EVIDENCE = -10.0
"""The score of an entity that always reads zero, or that has nothing of the kind that was asked about."""
CLEAR = 2.5
"""The t statistic from which a change has a direction."""


@dataclass(frozen=True)
class Scored:
    """Entities in the panel's order, before they are ranked."""

    frame: pl.DataFrame
    """entity, score, status, reason, `PARTS`, start, end, ongoing, last_seen, expected, observed, shortfall."""
    features: np.ndarray
    """float32, entities x `model.observer.columns`."""
    drivers: np.ndarray
    """float32, entities x `model.observer.hypotheses`: what each added to the score."""

    @classmethod
    def join(cls, parts: Sequence["Scored"]) -> "Scored":
        return cls(
            pl.concat([part.frame for part in parts], rechunk=True),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.drivers for part in parts]),
        )


def apply(model: FleetModel, course: Course, panel: Panel, since: int = 0) -> Scored:
    """Score a partition of a fleet. Only periods that reach the calendar's position `since` count."""
    if panel.channels != model.channels or panel.calendar.seconds != model.calendar.seconds:
        raise InputError(f"the model needs the channels {', '.join(model.channels)}, at the step it was fitted on")
    if course.fleet.shape[1] * model.observer.plan.timeline.stride != len(panel.calendar):
        raise ValueError("the course was found for another calendar")
    phrases = Phrases(panel.calendar, model.observer.plan.timeline)
    since //= model.observer.plan.timeline.stride
    return Scored.join(
        map_chunks(lambda rows: _score(model, course, panel.take(rows), since, phrases), len(panel), chunk_size(panel))
    )


def observe(model: FleetModel, course: Course, panel: Panel, since: int = 0) -> tuple[Observation, np.ndarray]:
    """Each entity's observation, and whether its period is of the kind asked about. `since` is a step.

    A period that is too old, or goes the wrong way, is set aside, and the entity is looked at once more. It would
    otherwise hide a smaller change, or make the return to normal look like one.
    """
    observer, group = model.observer, model.peers.named_groups(panel)
    seen = observer.observe(course, panel.values, panel.exempt, group)
    wanted = _is_wanted(seen, model, since)
    if wanted.all():
        return seen, wanted
    start, stop = seen.spans[:, 1:3].T[..., None] * observer.plan.timeline.stride
    times = np.arange(len(panel.calendar))
    aside = ~wanted[:, None] & (times >= start) & (times < stop)
    again = observer.observe(course, panel.values, aside if panel.exempt is None else aside | panel.exempt, group)
    # Coming back higher belongs to the closure that was just set aside.
    reopened = ~wanted & _was_idle(seen, model) & (np.abs(again.spans[:, 1] - seen.spans[:, 2]) <= 7)
    return again, _is_wanted(again, model, since) & ~(reopened & (again.measures[:, CHANGE, 0] > 0))


def _was_idle(seen: Observation, model: FleetModel) -> np.ndarray:
    plan, change = model.observer.plan, seen.measures[:, CHANGE]
    return np.maximum(-change[:, plan.habit("reporting")], change[:, plan.habit("idle")]) >= CLEAR


def _is_wanted(seen: Observation, model: FleetModel, since: int) -> np.ndarray:
    recent = (seen.spans[:, 2] > since) | (since == 0)
    if not model.direction:
        return recent
    plan, change = model.observer.plan, seen.measures[:, CHANGE]
    # The main channel has the say if it clearly moved; else activity, or another channel or ratio.
    others = [change[:, : len(plan.additive) + len(plan.ratios)], change[:, [plan.habit("reporting")]]]
    moves = np.hstack([*others, -change[:, [plan.habit("idle")]]])
    strongest = np.take_along_axis(moves, np.abs(moves).argmax(axis=1)[:, None], axis=1)[:, 0]
    decisive = np.abs(change[:, 0]) > np.maximum(CLEAR, 0.8 * np.abs(moves[:, -2:]).max(axis=1))
    return recent & (np.where(decisive, change[:, 0], strongest) * model.direction > 0)


def _score(model: FleetModel, course: Course, panel: Panel, since: int, phrases: Phrases) -> Scored:
    observer, plan = model.observer, model.observer.plan
    seen, wanted = observe(model, course, panel, since)
    # A whole history has no date and no direction, and compares only with others of about its length.
    history = not (since or model.direction) and abs(len(panel.calendar) / len(model.calendar) - 1) < 0.1
    first, start, stop, last = seen.spans.T
    marks = within(start, stop, seen.signals.shape[2])
    activity = expectation_of(Record.of(plan, panel, seen.signals, seen.knee, seen.baseline), marks).activity
    excused = closures.closures_of(seen, activity, plan).explains
    scores, parts = model.evidence.explain(seen.features, folds_of(panel.entities, model.seed), history, excused)
    grounds, wanted = _grounds(model, seen, scores, parts, wanted, since)
    periods = Periods(marks & wanted[:, None], first, last)
    frame = describe(plan, panel, seen.signals, seen.knee, seen.baseline, periods, grounds, phrases)
    score = pl.when(pl.col("start").is_not_null() & pl.Series(wanted)).then(pl.Series(scores)).otherwise(NO_EVIDENCE)
    frame = frame.select(
        pl.Series("entity", panel.entities, pl.String),
        pl.when(pl.col("status") != TOO_LITTLE).then(score).alias("score"),
        pl.all(),
    )
    hypothesis = np.array([observer.hypotheses.index(column.hypothesis) for column in observer.columns])
    return Scored(frame, seen.features, _sum_by(parts, hypothesis, len(observer.hypotheses)).astype(np.float32))


def _grounds(
    model: FleetModel, seen: Observation, scores: np.ndarray, parts: np.ndarray, wanted: np.ndarray, since: int
) -> tuple[Grounds, np.ndarray]:
    """The evidence in the terms of the reasons; and `wanted`, less the entities whose rare events are too old."""
    observer, history, gains = model.observer, model.evidence.history, np.maximum(parts, 0)
    plan, columns, total = observer.plan, observer.columns, gains.sum(axis=1) + 1e-9
    count = len(plan.signals)
    owner = np.array([observer.streams[c.stream].signal if c.stream >= 0 else count for c in columns])
    credit = _sum_by(gains, owner, count + 1)[:, :count]
    eventful = parts[:, [column.name == BURDEN for column in columns]].sum(axis=1) > 0.4 * total
    credit[np.ix_(eventful, plan.rare)] = total[eventful, None]
    wanted = wanted & (~eventful | (np.abs(seen.signals[:, plan.rare, since:]) > 0).any(axis=(1, 2)))
    ordinary, oddities = (model.tail.p_values(scores) > 0.1) | ~wanted, {}
    habits = dict(zip(HABITS, (Measure.ABSENCE, Measure.ZEROS, Measure.REPEATS, Measure.ROUNDNESS), strict=True))
    named = {NOISE: Measure.VOLATILITY, FOLLOWING: Measure.FOLLOWING, "maximum_over_mean": Measure.PEAK}
    for row in np.flatnonzero(~ordinary).tolist():
        far, found = history.deviations(seen.features[[row]])[0], []
        for at in sorted(np.flatnonzero(far > 1.5), key=lambda at: (-gains[row, history.columns[at]], -far[at])):
            column = columns[history.columns[at]]
            signal, figures = plan.signals[column.signal], (seen.features[row, history.columns[at]], history.middle[at])
            measure = Measure.CUSTOM if column.custom else named.get(column.measure)
            if column.measure == "mean":
                measure = {"habit": habits.get(signal.name), "shape": Measure.SHAPE}.get(signal.kind, Measure.LEVEL)
            if measure:
                value, usual = (1 - figure if measure == Measure.ABSENCE else figure for figure in figures)
                found.append(Oddity(column.signal, measure, value, usual, column.measure if column.custom else ""))
        oddities[row] = found[:3]
    lifelong = gains[:, history.columns].sum(axis=1) / total
    return Grounds(ordinary, lifelong, credit, oddities, direction=model.direction, since=since), wanted


def _sum_by(parts: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    """Add up each row's parts by their owner, a number below `count`."""
    slots = owner + count * np.arange(len(parts))[:, None]
    return np.bincount(slots.ravel(), parts.ravel(), count * len(parts)).reshape(-1, count)
