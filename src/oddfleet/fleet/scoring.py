"""The main job's last step: `apply`, a pure function from whole entities to their scores, periods and reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.errors import InputError
from oddfleet.fleet.attribution import grounds_of, sum_by
from oddfleet.fleet.baseline.departures import baseline_of
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.judging import judge
from oddfleet.fleet.measures.observer import chunk_size
from oddfleet.fleet.model import FleetModel
from oddfleet.fleet.periods import Periods, extent
from oddfleet.fleet.reasons.describing import describe
from oddfleet.fleet.reasons.phrases import Phrases
from oddfleet.fleet.reasons.status import TOO_LITTLE
from oddfleet.parallel import map_chunks

NO_EVIDENCE = -10.0
"""The score of an entity that always reads zero, or that has nothing of the kind that was asked about."""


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


def _score(model: FleetModel, course: Course, panel: Panel, since: int, phrases: Phrases) -> Scored:
    observer, judged = model.observer, judge(model, course, panel, since)
    seen, wanted = judged.observation.seen, judged.wanted
    periods = Periods(judged.marks & wanted[:, None], *extent(seen.alive))
    grounds = grounds_of(judged, model, course, since)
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
