"""The first two of the main job's three steps: `fit` a model on a sample, and find the peers' `course`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.baseline.departures import with_cohorts
from oddfleet.fleet.baseline.peers import FEWEST_PEERS, Course, course_of, find_groups
from oddfleet.fleet.evidence.flagging import OddsTail
from oddfleet.fleet.evidence.fusion import Evidence, strengths
from oddfleet.fleet.evidence.rehearsed import FOLDS
from oddfleet.fleet.evidence.sources import Rehearsed, Sources
from oddfleet.fleet.lined import columns_of, weights_of
from oddfleet.fleet.measures.observer import Observer
from oddfleet.fleet.ordinary import Ordinary, Peers, judgeable
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.hashing import id_keys, mix, stable_sample
from oddfleet.lines.model import LineModel, fit_lines
from oddfleet.lines.schemes import LineScheme

RECIPE = 4
"""Raise it whenever a saved model would score or mean something else under new code. Folders are then refitted."""
SAMPLE_SIZE = 2500
SAMPLE_CELLS = 20_000_000
"""The sample and the copies are also bounded in readings, for fleets with very long histories."""
COPIES = 5000
DIRECTIONS = {"both": 0, "low": -1, "high": 1}


@dataclass(frozen=True)
class FleetModel:
    """All that is learnt from a sample, as plain arrays and numbers."""

    channels: tuple[str, ...]
    calendar: Calendar
    """The calendar that it was fitted on, and `course` the peers' course on it."""
    course: Course
    peers: Peers
    observer: Observer
    evidence: Evidence
    tail: OddsTail
    direction: int
    seed: int
    notes: tuple[str, ...]
    lines: LineModel | None = None
    weights: tuple[float, float] = (0.0, 0.0)
    """Added to the log-odds of the totals and of the lines, before they are mixed."""
    recipe: int = RECIPE


def sample_of(panel: Panel, seed: int = 0) -> Panel:
    """The bounded sample that `fit` and `course` use. Any part of a fleet that holds these entities gives the same."""
    size = min(SAMPLE_SIZE, max(50, SAMPLE_CELLS // (len(panel.channels) * len(panel.calendar))))
    return panel.take(stable_sample(id_keys(panel.entities, seed), size))


def folds_of(entities: np.ndarray, seed: int) -> np.ndarray:
    return (mix(id_keys(entities, seed), 1) % np.uint64(FOLDS)).astype(int)


def fit(
    panel: Panel,
    *,
    group: str | None = None,
    direction: str = "both",
    schemes: Sequence[Scheme | LineScheme] = SCHEMES,
    features: Sequence[CustomFeature] = (),
    seed: int = 0,
) -> FleetModel:
    """Learn what is ordinary in this fleet, and what tampering would look like in it."""
    if direction not in DIRECTIONS:
        raise InputError(f"--direction must be one of {', '.join(DIRECTIONS)}, not {direction!r}")
    of_lines = [scheme for scheme in schemes if isinstance(scheme, LineScheme)]
    if of_lines and panel.tallies is None:
        raise InputError(f"the line scheme {of_lines[0].name!r} needs receipt lines, and these are totals")
    of_totals = [scheme for scheme in schemes if isinstance(scheme, Scheme)] or (SCHEMES if of_lines else ())
    ordinary = Ordinary.of(sample_of(panel, seed), group, features)
    sample, observer, peers = ordinary.sample, ordinary.observer, ordinary.peers
    described, fold = ordinary.features(), folds_of(sample.entities, seed)
    copies = Rehearsed.of(ordinary, of_totals, copies_for(sample), DIRECTIONS[direction], seed)
    sources = Sources.fit(described, fold, observer, copies, seed)
    weighed = sources.weigh(described, fold)
    evidence = Evidence.of(sources, sources.traits(weighed, fold, observer, copies), strengths(weighed))
    scores = evidence.explain(described, fold, direction == "both")[0]
    model = FleetModel(
        panel.channels, panel.calendar, ordinary.course, peers, observer, evidence, OddsTail.of_log_odds(scores),
        DIRECTIONS[direction], seed, _notes(peers, len(copies.changed.source)),
    )  # fmt: skip
    return model if panel.tallies is None else _with_lines(model, sample, scores, of_lines)


def _with_lines(model: FleetModel, sample: Panel, scores: np.ndarray, schemes: Sequence[LineScheme]) -> FleetModel:
    if model.direction:
        return replace(model, notes=(*model.notes, "Goods and habits have no direction: only the totals are judged."))
    fitted = fit_lines(sample, model.observer.plan.timeline.stride, schemes, model.seed)
    model = replace(model, notes=(*model.notes, *fitted.notes))
    if not fitted.model.explanations:
        return model
    weights = weights_of(fitted.model, scores)
    return replace(
        model,
        lines=fitted.model,
        weights=weights,
        course=replace(model.course, market=fitted.market),
        observer=replace(model.observer, columns=(*model.observer.columns, *columns_of(fitted.model))),
        # The market may be a part of the sample. Only the two spreads matter here, not whose odds are whose.
        tail=OddsTail.of_log_odds(np.logaddexp(scores + weights[0], np.resize(fitted.odds, len(scores)) + weights[1])),
    )


def copies_for(sample: Panel) -> int:
    return int(np.clip(3 * SAMPLE_CELLS // sample.values[0].size, 400, min(COPIES, 1500 + 10 * len(sample))))


def course(model: FleetModel, panel: Panel) -> Course:
    """What each peer group did on the panel's calendar, which may hold new dates.

    A handful of entities cannot show a course. On dates that the model knows, they are held against the stored one.
    """
    plan = model.observer.plan
    sample, scaled = judgeable(sample_of(panel, model.seed), plan)
    known = np.flatnonzero(np.isin(model.calendar.times, panel.calendar.times))
    if len(known) == len(panel.calendar) and len(sample) < min(200, len(model.peers.entities) / 2):
        return model.course.between(known[0] // plan.timeline.stride, (known[-1] + 1) // plan.timeline.stride)
    groups = named = model.peers.named_groups(sample)
    if groups is None:
        member = dict(zip(model.peers.entities, model.peers.groups, strict=True))
        groups = np.array([member.get(entity, -1) for entity in sample.entities], int)
        if 2 * sum(entity in member for entity in sample.entities) < len(sample):
            groups = find_groups(scaled, model.observer.floor, plan.timeline)
    found = course_of(scaled, groups, plan.timeline, len(model.peers.names))
    if model.lines:
        market = model.lines.market(sample, model.seed) if sample.tallies and len(sample) else model.course.market
        found = replace(found, market=market)
    return with_cohorts(found, scaled, model.observer.floor, plan, named, sample)


def shared_changes(model: FleetModel, course: Course, calendar: Calendar, size: int) -> tuple[str, ...]:
    """A note on each slow change that many of a fleet of `size` entities share."""
    plan, cohorts, notes = model.observer.plan, course.cohorts, []
    for at, members in enumerate(cohorts.members):
        signal = plan.signals[int((cohorts.patterns[at].std(axis=1) / cohorts.scale).argmax())]
        start = cohorts.start(at)
        since = "" if start is None else f" from {calendar.times[start * plan.timeline.stride].astype('M8[D]')}"
        who = f"{members:,} entities" + " of the sample" * (size > SAMPLE_SIZE)
        notes.append(f"{who} share a change in {signal.name}{since}: an event, which counts against none of them.")
    return tuple(notes)


def _notes(peers: Peers, copies: int) -> tuple[str, ...]:
    size, groups, alone = len(peers.entities), peers.groups.max() + 1, np.mean(peers.groups < 0)
    if size < FEWEST_PEERS:
        told = "Too few entities to be each other's peers: each is held against its own history alone."
    elif peers.column is None:
        told = f"Peers: {groups} groups found from the readings." if groups else "Peers: the whole fleet, as one group."
    else:
        told = f"Peers: {groups} groups by {peers.column!r}."
        if alone:
            told += f" {alone:.0%} of the entities have too few peers, and are held against the whole fleet."
    return told, f"Rehearsed {copies:,} tampered copies of {size:,} entities."
