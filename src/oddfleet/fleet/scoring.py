"""The main job's last step: `apply`, a pure function from whole entities to their scores, periods and reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import MONTH, Calendar
from oddfleet.errors import InputError
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.measures import closures
from oddfleet.fleet.measures.changes import CHANGE
from oddfleet.fleet.measures.observer import Observation
from oddfleet.fleet.model import FleetModel, folds_of
from oddfleet.fleet.reasons import status
from oddfleet.fleet.reasons.expectation import expectation_of, main_totals
from oddfleet.fleet.reasons.wording import CLEAR, Wording, sum_by
from oddfleet.fleet.rehearsal.copies import chunk_size
from oddfleet.parallel import map_chunks

NO_EVIDENCE = -10.0
"""The score of an entity that always reads zero, or that has nothing of the kind that was asked about."""


@dataclass(frozen=True)
class Scored:
    """Entities in the panel's order, before they are ranked."""

    frame: pl.DataFrame
    """entity, score, status, reason, start, end, ongoing, last_seen, expected, observed, shortfall."""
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
    wording = Wording(model, panel.calendar)
    since //= model.observer.plan.timeline.stride
    return Scored.join(
        map_chunks(lambda rows: _score(model, course, panel.take(rows), since, wording), len(panel), chunk_size(panel))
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


def _score(model: FleetModel, course: Course, panel: Panel, since: int, wording: Wording) -> Scored:
    observer, plan = model.observer, model.observer.plan
    seen, wanted = observe(model, course, panel, since)
    # A whole history has no date and no direction, and compares only with others of about its length.
    history = not (since or model.direction) and abs(len(panel.calendar) / len(model.calendar) - 1) < 0.1
    expectation = expectation_of(seen, plan)
    closure = closures.closures_of(seen, expectation.activity, plan)
    fold = folds_of(panel.entities, model.seed)
    scores, parts = model.evidence.explain(seen.features, fold, history, closure.explains)
    kinds = wording.kinds(seen, parts, scores)
    reasons = np.array(wording.reasons(seen, expectation, closure, parts, kinds), object)
    lifelong, eventful = kinds.lifelong & ~closure.explains, kinds.eventful
    if lifelong.any() or eventful.any():
        seen = _dated_anew(seen, lifelong, eventful, plan.rare)
        expectation, wanted = expectation_of(seen, plan), wanted & (~eventful | (seen.spans[:, 2] > since))
    state = status.status_of(panel.values, seen.signals, expectation.activity, plan)
    judged = np.isin(state, (status.ACTIVE, status.STOPPED))
    reported = (panel.values == panel.values).any(axis=1)
    last_seen = status.last_true(reported)
    reasons = np.select(
        [state == status.TOO_LITTLE, state == status.ALWAYS_ZERO, ~wanted],
        ["too little history", "always reads zero", "nothing unusual of the kind asked about"],
        reasons,
    )
    expected, observed = main_totals(panel.values, seen, expectation, plan, _was_idle(seen, model))
    first, start, stop, last = seen.spans.T
    stride, steps = plan.timeline.stride, seen.signals.shape[2]
    dated = judged & wanted & (stop > start)
    compared = dated & (stop - start < last - first)  # A whole life has nothing beside it to expect from.
    frame = pl.DataFrame(
        {
            "entity": pl.Series(panel.entities, dtype=pl.String),
            "score": _where(state != status.TOO_LITTLE, np.where(dated, scores, NO_EVIDENCE)),
            "status": state,
            "reason": pl.Series(reasons, dtype=pl.String),
            "start": _where(dated, _times(panel.calendar, start * stride, stride)),
            "end": _where(dated, _times(panel.calendar, stop * stride - 1, stride, closing=True)),
            "ongoing": dated & (stop >= last - 1) & ((state == status.ACTIVE) | (last == steps)),
            "last_seen": _where(last_seen >= 0, _times(panel.calendar, last_seen, stride)),
            "expected": _where(compared, expected.round(4)),
            "observed": _where(dated, observed.round(4)),
            "shortfall": _where(compared, (expected - observed).round(4)),
        }
    )
    hypothesis = np.array([observer.hypotheses.index(column.hypothesis) for column in observer.columns])
    drivers = sum_by(parts, hypothesis, len(observer.hypotheses))
    return Scored(frame, seen.features, drivers.astype(np.float32))


def _dated_anew(seen: Observation, lifelong: np.ndarray, eventful: np.ndarray, rare: np.ndarray) -> Observation:
    """A lifelong oddity's period is the whole life, and that of rare events runs from the first to the last."""
    happened, spans = (np.abs(seen.signals[eventful][:, rare]) > 0).any(axis=1), seen.spans.copy()
    spans[lifelong, 1:3] = spans[lifelong][:, [0, 3]]
    spans[eventful, 1], spans[eventful, 2] = happened.argmax(axis=1), status.last_true(happened) + 1
    return replace(seen, spans=spans)


def _times(calendar: Calendar, positions: np.ndarray, stride: int, closing: bool = False) -> np.ndarray:
    """Dates wherever a step is a day or more. A `closing` week or month gives its last day."""
    times = calendar.times[np.clip(positions, 0, len(calendar) - 1)]
    if not calendar.dated or stride < calendar.per_day:
        return times
    days = times.astype("datetime64[D]")
    if not closing or calendar.days_per_step <= 1:
        return days
    if (months := round((calendar.seconds or 0) / MONTH, 6)) >= 1 and months.is_integer():
        first = days.astype("datetime64[M]")
        return np.where(days == first, (first + int(months)).astype("datetime64[D]") - 1, days)
    return days + (round(calendar.days_per_step) - 1)


def _where(known: np.ndarray, values: np.ndarray) -> pl.Series:
    return pl.Series(values).scatter(np.flatnonzero(~known), None)
