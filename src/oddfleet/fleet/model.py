"""The first two of the main job's three steps: `fit` a model on a sample, and find the peers' `course`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.baseline.departures import baseline_of
from oddfleet.fleet.baseline.peers import FEWEST_PEERS, Course, course_of, find_groups
from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.baseline.streams import streams_of
from oddfleet.fleet.baseline.timeline import FEWEST_STEPS
from oddfleet.fleet.evidence.fusion import Cast, Evidence, learn_evidence
from oddfleet.fleet.measures.observer import Observer, noise_floor, wander_of
from oddfleet.fleet.reasons.status import has_history
from oddfleet.fleet.rehearsal.copies import Copies, chunk_size, make_copies
from oddfleet.fleet.rehearsal.library import HONEST_STORIES, SCHEMES
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.fleet.rehearsal.trees import FOLDS
from oddfleet.hashing import id_keys, mix, stable_sample
from oddfleet.learning.calibration import Tail
from oddfleet.parallel import map_chunks

RECIPE = 2
"""Raise it whenever a saved model would score or mean something else under new code. Folders are then refitted."""
SAMPLE_SIZE = 2500
SAMPLE_CELLS = 20_000_000
"""The sample and the copies are also bounded in readings, for fleets with very long histories."""
COPIES = 5000
DIRECTIONS = {"both": 0, "low": -1, "high": 1}


@dataclass(frozen=True)
class Peers:
    """The sampled entities whose readings make the course, and their groups (-1 for none)."""

    entities: tuple[str, ...]
    groups: np.ndarray
    column: str | None
    """The attribute that names the groups, if they were not found from the data."""
    names: tuple[str, ...]

    def named_groups(self, panel: Panel) -> np.ndarray | None:
        """Each entity's named group, or -1, the whole fleet. None if groups come from the readings."""
        if self.column is None:
            return None
        if self.column not in panel.attributes.columns:
            raise InputError(f"the peer groups come from column {self.column!r}: give it in the data or in --sites")
        place = {name: at for at, name in enumerate(self.names)}
        return np.array([place.get(name, -1) for name in panel.attributes[self.column].cast(pl.String)], int)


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
    tail: Tail
    direction: int
    seed: int
    notes: tuple[str, ...]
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
    schemes: Sequence[Scheme] = SCHEMES,
    features: Sequence[CustomFeature] = (),
    seed: int = 0,
) -> FleetModel:
    """Learn what is ordinary in this fleet, and what tampering would look like in it."""
    if direction not in DIRECTIONS:
        raise InputError(f"--direction must be one of {', '.join(DIRECTIONS)}, not {direction!r}")
    sample = sample_of(panel, seed)
    plan = SignalPlan.of(sample)
    sample, scaled = _judgeable(sample, plan)
    if len(sample) < 2:
        raise InputError(
            f"too short to scan: fewer than two entities have {FEWEST_STEPS} steps of readings that are not all zero. "
            "Give a longer history, or use `oddfleet series` for a single entity"
        )
    floor = noise_floor(scaled, plan)
    peers = _find_peers(sample, scaled, floor, plan, group)
    named, course_ = peers.named_groups(sample), course_of(scaled, peers.groups, plan.timeline, len(peers.names))
    baseline = baseline_of(scaled[:500], course_, floor, plan.timeline, None if named is None else named[:500])
    observer = Observer(plan, floor, wander_of(streams_of(baseline, plan)), tuple(features))

    def observe(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        part = sample.take(rows)
        seen = observer.observe(course_, part.values, part.exempt, peers.named_groups(part))
        return seen.features, seen.spans

    described, spans = map(np.vstack, zip(*map_chunks(observe, len(sample), chunk_size(sample)), strict=True))
    count = int(np.clip(3 * SAMPLE_CELLS // sample.values[0].size, 400, min(COPIES, 1500 + 10 * len(sample))))
    copy = partial(make_copies, sample, spans, named, observer, course_)
    copies = _in_direction(copy(schemes, count, (seed, 1)), DIRECTIONS[direction])
    always = [scheme for scheme in schemes if scheme.lifelong and not DIRECTIONS[direction]]
    always = [scheme for scheme in always if plan.timeline.stride > 1 or not scheme.sub_daily]
    cast = Cast(
        copy(HONEST_STORIES, count // 12, (seed, 0)),
        copies,
        np.array([scheme.family for scheme in schemes])[copies.scheme],
        copy(always, count // 6, (seed, 2), lifelong=True) if always else None,
    )
    evidence, tail = learn_evidence(described, folds_of(sample.entities, seed), observer, cast, seed)
    notes = _notes(peers, len(copies.source))
    return FleetModel(
        panel.channels, panel.calendar, course_, peers, observer, evidence, tail, DIRECTIONS[direction], seed, notes
    )


def course(model: FleetModel, panel: Panel) -> Course:
    """What each peer group did on the panel's calendar, which may hold new dates.

    A handful of entities cannot show a course. On dates that the model knows, they are held against the stored one.
    """
    plan = model.observer.plan
    sample, scaled = _judgeable(sample_of(panel, model.seed), plan)
    known = np.flatnonzero(np.isin(model.calendar.times, panel.calendar.times))
    if len(known) == len(panel.calendar) and len(sample) < min(200, len(model.peers.entities) / 2):
        return model.course.between(known[0] // plan.timeline.stride, (known[-1] + 1) // plan.timeline.stride)
    groups = model.peers.named_groups(sample)
    if groups is None:
        member = dict(zip(model.peers.entities, model.peers.groups, strict=True))
        groups = np.array([member.get(entity, -1) for entity in sample.entities], int)
        if 2 * sum(entity in member for entity in sample.entities) < len(sample):
            groups = find_groups(scaled, model.observer.floor, plan.timeline)
    return course_of(scaled, groups, plan.timeline, len(model.peers.names))


def _judgeable(sample: Panel, plan: SignalPlan) -> tuple[Panel, np.ndarray]:
    """The entities that have enough history, and their compressed signals."""

    def compress(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        part = sample.take(rows)
        signals = plan.derive(part.values, part.exempt)
        return has_history(signals, plan) & (np.abs(part.values) > 0).any(axis=(1, 2)), plan.compress(signals)[0]

    keep, scaled = map(np.concatenate, zip(*map_chunks(compress, len(sample), chunk_size(sample)), strict=True))
    return sample.take(np.flatnonzero(keep)), scaled[keep]


def _find_peers(sample: Panel, scaled: np.ndarray, floor: np.ndarray, plan: SignalPlan, column: str | None) -> Peers:
    entities = tuple(sample.entities)
    if column is None:
        return Peers(entities, find_groups(scaled, floor, plan.timeline), None, ())
    column = next((name for name in sample.attributes.columns if name.casefold() == column.strip().casefold()), column)
    if column not in sample.attributes.columns:
        raise InputError(f"--group: there is no column {column!r} with one value for each entity")
    sizes = sample.attributes[column].cast(pl.String).drop_nulls().alias("name").value_counts()
    names = tuple(sorted(sizes.filter(pl.col("count") >= FEWEST_PEERS)["name"]))
    groups = Peers(entities, np.zeros(0), column, names).named_groups(sample)
    return Peers(entities, np.asarray(groups), column, names)


def _in_direction(copies: Copies, direction: int) -> Copies:
    keep = copies.shift * direction >= 0
    if not keep.any():
        raise InputError("no scheme changed these readings in the direction asked for: check --direction and schemes")
    return Copies(copies.features[keep], copies.source[keep], copies.scheme[keep], copies.shift[keep])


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
