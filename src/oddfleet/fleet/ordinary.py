"""What is ordinary in a fleet: its signals, its peer groups and their course, and how entities are measured on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.baseline.departures import with_cohorts
from oddfleet.fleet.baseline.peers import FEWEST_PEERS, Course, course_of, find_groups
from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.baseline.timeline import FEWEST_STEPS
from oddfleet.fleet.measures.observer import Observer, chunk_size, noise_floor
from oddfleet.fleet.reasons.status import has_history
from oddfleet.parallel import map_chunks

ROUGH = 500
"""Entities enough to fit the measures on."""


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
class Ordinary:
    sample: Panel
    """The sampled entities that can be judged."""
    peers: Peers
    course: Course
    observer: Observer

    @classmethod
    def of(cls, sample: Panel, group: str | None = None, features: Sequence[CustomFeature] = ()) -> "Ordinary":
        plan = SignalPlan.of(sample)
        sample, scaled = judgeable(sample, plan)
        if len(sample) < 2:
            raise InputError(
                f"too short to scan: fewer than two entities have {FEWEST_STEPS} steps of readings that are not all "
                "zero. Give a longer history, or use `oddfleet series` for a single entity"
            )
        floor = noise_floor(scaled, plan)
        peers, some = _find_peers(sample, scaled, floor, plan, group), sample.take(slice(ROUGH))
        course = course_of(scaled, peers.groups, plan.timeline, len(peers.names))
        course = with_cohorts(course, scaled, floor, plan, peers.named_groups(sample), sample)
        return cls(sample, peers, course, Observer.fit(plan, floor, course, some, peers.named_groups(some), features))

    def features(self) -> np.ndarray:
        """The sample's own."""

        def observe(rows: slice) -> np.ndarray:
            part = self.sample.take(rows)
            return self.observer.observe(self.course, part, self.peers.named_groups(part)).features

        return np.vstack(map_chunks(observe, len(self.sample), chunk_size(self.sample)))


def judgeable(sample: Panel, plan: SignalPlan) -> tuple[Panel, np.ndarray]:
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
