"""The main job's last step: `apply`, a pure function from whole entities to their scores, periods and reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.errors import InputError
from oddfleet.fleet.attribution import grounds_of, sum_by
from oddfleet.fleet.baseline.departures import baseline_of
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.judging import Judged, judge
from oddfleet.fleet.lined import Lined, judge_lines
from oddfleet.fleet.measures.observer import chunk_size
from oddfleet.fleet.model import FleetModel
from oddfleet.fleet.periods import Periods, extent
from oddfleet.fleet.reasons.describing import describe
from oddfleet.fleet.reasons.grounds import Grounds
from oddfleet.fleet.reasons.phrases import Phrases
from oddfleet.fleet.reasons.status import TOO_LITTLE
from oddfleet.parallel import map_chunks

NO_EVIDENCE = -10.0
"""The score of an entity that always reads zero, or that has nothing of the kind that was asked about."""

OWN_STORY = 3.0
"""The score from which a change in the totals is told, and dates the case, even if the lines show more."""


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
    lined = judge_lines(model.lines, course.market, panel, since) if model.lines and course.market else None

    def score(rows: slice) -> Scored:
        return _score(model, course, panel.take(rows), since, phrases, lined and lined.take(rows))

    return Scored.join(map_chunks(score, len(panel), chunk_size(panel)))


def _score(
    model: FleetModel, course: Course, panel: Panel, since: int, phrases: Phrases, lined: Lined | None
) -> Scored:
    observer, judged = model.observer, judge(model, course, panel, since)
    judged = replace(judged, scores=judged.scores + model.weights[0])
    grounds = grounds_of(judged, model, course, since)
    if lined:
        judged, grounds = _with_lines(judged, grounds, lined, model.weights[1])
    seen, wanted = judged.observation.seen, judged.wanted
    periods = Periods(judged.marks & wanted[:, None], *extent(seen.alive))
    relearn = partial(baseline_of, course=course, floor=observer.floor, timeline=observer.plan.timeline)
    frame = describe(observer.plan, panel, seen.signals, seen.knee, seen.baseline, periods, grounds, phrases, relearn)
    scores = pl.Series(np.maximum(judged.scores, NO_EVIDENCE + 0.1))
    score = pl.when(pl.col("start").is_not_null() & pl.Series(wanted)).then(scores).otherwise(NO_EVIDENCE)
    frame = frame.select(
        pl.Series("entity", panel.entities, pl.String),
        pl.when(pl.col("status") != TOO_LITTLE).then(score).alias("score"),
        pl.all(),
    )
    hypothesis = np.array([observer.hypotheses.index(column.hypothesis) for column in observer.columns])
    drivers = sum_by(judged.parts, hypothesis, len(observer.hypotheses))
    return Scored(frame, judged.observation.features, drivers.astype(np.float32))


def _with_lines(judged: Judged, grounds: Grounds, lined: Lined, weight: float) -> tuple[Judged, Grounds]:
    """The mixture of both explanations. Where only the lines have something to tell, their period is the entity's."""
    totals, lines = np.where(judged.wanted, judged.scores, -np.inf), lined.odds + weight
    scores = np.maximum(np.logaddexp(totals, lines), NO_EVIDENCE)
    told = np.isin(np.arange(len(scores)), list(lined.clauses))
    alone = told & (grounds.ordinary | (totals < np.minimum(lines, OWN_STORY)))
    own = np.s_[:, -lined.features.shape[1] :]
    features, parts = judged.observation.features.copy(), judged.parts * np.exp(totals - scores)[:, None]
    features[own], parts[own] = lined.features, lined.parts * np.exp(lines - scores)[:, None]
    marks, observation = (
        np.where(alone[:, None], lined.marks, judged.marks),
        replace(judged.observation, features=features),
    )
    first = {row: clauses for row, clauses in lined.clauses.items() if alone[row] or lines[row] > totals[row]}
    after = {row: [*grounds.clauses.get(row, ()), *lined.clauses[row]] for row in lined.clauses.keys() - first.keys()}
    grounds = replace(grounds, ordinary=grounds.ordinary | alone, clauses={**grounds.clauses, **after}, lines=first)
    return Judged(observation, scores, parts, marks, judged.wanted | told), grounds
