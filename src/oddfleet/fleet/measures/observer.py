"""Raw readings -> features. Real entities and rehearsed copies take this same path, so no step can tell them apart."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.features.custom import CustomFeature, catalogue_with
from oddfleet.fleet.baseline import counters
from oddfleet.fleet.baseline.circumstances import circumstances_of
from oddfleet.fleet.baseline.departures import baseline_of
from oddfleet.fleet.baseline.filters import mean_of, noise_of
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.baseline.signals import HABITS, SignalPlan
from oddfleet.fleet.baseline.streams import streams_of
from oddfleet.fleet.measures.blocks import Block, Column, Measured, Seen
from oddfleet.fleet.measures.changes import Changes
from oddfleet.fleet.measures.embedding import Embedding
from oddfleet.fleet.measures.history import Catalogue, Custom, WholeHistory
from oddfleet.fleet.measures.hours import Hours

CHUNK_CELLS = 200_000
"""Readings handled at once: few enough for the arrays between steps to stay in the processor's cache."""


@dataclass(frozen=True)
class Blocks:
    """The blocks by name, in the order of their columns."""

    changes: Changes
    hours: Hours
    network: Embedding
    history: WholeHistory
    catalogue: Catalogue
    custom: Custom

    def named(self) -> dict[str, Block]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True)
class Observation:
    seen: Seen
    blocks: Mapping[str, Measured]
    features: np.ndarray


@dataclass(frozen=True)
class Observer:
    plan: SignalPlan
    floor: np.ndarray
    """The least noise of each signal: an entity that never moves must not make every move infinite."""
    blocks: Blocks
    columns: tuple[Column, ...]

    @classmethod
    def fit(
        cls,
        plan: SignalPlan,
        floor: np.ndarray,
        course: Course,
        sample: Panel,
        group: np.ndarray | None,
        custom: Sequence[CustomFeature] = (),
    ) -> "Observer":
        catalogue_with(custom)
        changes = Changes.fit(see(plan, floor, course, sample, group).streams)
        blocks = Blocks(
            changes, Hours(), Embedding(floor, changes.wander), WholeHistory(), Catalogue(), Custom(tuple(custom))
        )
        one = see(plan, floor, course, sample.take(slice(1)), None if group is None else group[:1])
        measured = {name: block.measure(one).measures for name, block in blocks.named().items()}
        columns = (column for name in measured for measure in measured[name] for column in measure.columns(name, plan))
        return cls(plan, floor, blocks, tuple(columns))

    @property
    def custom(self) -> Sequence[CustomFeature]:
        return self.blocks.custom.features

    @cached_property
    def hypotheses(self) -> list[str]:
        return list(dict.fromkeys(column.hypothesis for column in self.columns))

    def positions(self, *blocks: str) -> np.ndarray:
        """Where these blocks' columns are."""
        return np.concatenate([places for name, places in self._places.items() if name in blocks])

    @cached_property
    def _places(self) -> dict[str, np.ndarray]:
        return {name: np.flatnonzero([c.block == name for c in self.columns]) for name in self.blocks.named()}

    def observe(
        self, course: Course, panel: Panel, group: np.ndarray | None = None, only: Collection[str] | None = None
    ) -> Observation:
        """With `only`, the other blocks' features are NaN."""
        seen = see(self.plan, self.floor, course, panel, group)
        blocks = {name: block.measure(seen) for name, block in self.blocks.named().items() if not only or name in only}
        features = np.full((len(panel), len(self.columns)), np.nan, np.float32)
        for name, measured in blocks.items():
            if measured.measures:
                values = np.column_stack([measure.values for measure in measured.measures])
                features[:, self._places[name]] = values.clip(-1e30, 1e30)
        return Observation(seen, blocks, features)


def chunk_size(panel: Panel) -> int:
    return max(1, CHUNK_CELLS // (len(panel.channels) * len(panel.calendar)))


def see(plan: SignalPlan, floor: np.ndarray, course: Course, panel: Panel, group: np.ndarray | None = None) -> Seen:
    signals = plan.derive(panel.values, panel.exempt)
    scaled, knee = plan.compress(signals)
    baseline = baseline_of(scaled, course, floor, plan.timeline, group, circumstances_of(panel, plan.timeline))
    return Seen(plan, panel.values, panel.opening, signals, knee, baseline, streams_of(baseline, plan))


def noise_floor(scaled: np.ndarray, plan: SignalPlan) -> np.ndarray:
    noise = noise_of(scaled)
    # A signal that is still in most entities, such as an error count, takes its scale from those in which it moves.
    moving = mean_of(np.where(noise > 0, noise, np.nan).T)
    floor = np.maximum(0.4 * np.median(noise, axis=0), np.maximum(0.2 * moving, 1e-6))
    floor[-len(HABITS) :], floor[np.flatnonzero(plan.event_size)] = 0.25, counters.NOISE
    return floor.astype(np.float32)
