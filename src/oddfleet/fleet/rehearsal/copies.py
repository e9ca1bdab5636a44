"""Copies of a fleet's own entities, each with a scheme or an honest story planted in it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.timeline import FEWEST_STEPS
from oddfleet.fleet.measures.observer import chunk_size
from oddfleet.fleet.ordinary import Ordinary
from oddfleet.fleet.periods import extent
from oddfleet.fleet.rehearsal.schemes import Precision, Scheme, choose_period, choose_scheme, plant
from oddfleet.parallel import map_threads

CHUNKS_AT_ONCE = 40


@dataclass(frozen=True)
class Copies:
    features: np.ndarray
    source: np.ndarray
    """The position in the sample of the entity that was copied."""
    family: np.ndarray
    """The name of its scheme's family."""

    def none(self) -> "Copies":
        return Copies(self.features[:0], self.source[:0], self.family[:0])

    def as_one_family(self) -> "Copies":
        return replace(self, family=np.full(len(self.family), "any"))


def make_copies(
    ordinary: Ordinary,
    schemes: Sequence[Scheme],
    count: int,
    seed: Sequence[int],
    blocks: Collection[str],
    lifelong: bool = False,
    direction: int = 0,
) -> Copies:
    """Only `blocks` are measured. A `lifelong` scheme runs from an entity's first reading to its last.

    A copy is dropped if its scheme changed nothing, or moved the main channel's total against `direction`.
    """
    sample, observer = ordinary.sample, ordinary.observer
    timeline, precision = observer.plan.timeline, Precision.of(sample.values)
    chosen = choose_scheme(schemes, timeline, np.random.default_rng(seed), count)
    sources, group = np.arange(count) % len(sample), ordinary.peers.named_groups(sample)
    first, last = extent(_reported(sample, timeline.stride))

    def tamper(part: slice) -> tuple[np.ndarray, Panel]:
        rng, rows = np.random.default_rng([*seed, part.start + 1]), sources[part]
        before = sample.take(rows)
        values = before.values.copy()
        for copy, row, scheme in zip(values, rows, chosen[part], strict=True):
            other = sample.values[rng.integers(len(sample))]
            period = (first[row], last[row]) if lifelong else choose_period(first[row], last[row], rng)
            plant(schemes[scheme], copy, other, period, sample.additive, timeline.stride, precision, rng)
        copies = replace(before, values=values)
        keep = (values.view(np.uint64) != before.values.view(np.uint64)).any(axis=(1, 2))
        keep &= _reported(copies, timeline.stride).sum(axis=1) >= FEWEST_STEPS
        if direction:
            keep &= direction * (np.nansum(values[:, 0], axis=1) - np.nansum(before.values[:, 0], axis=1)) >= 0
        return part.start + np.flatnonzero(keep), copies.take(np.flatnonzero(keep))

    def observe(tampered: tuple[np.ndarray, Panel]) -> tuple[np.ndarray, np.ndarray]:
        kept, copies = tampered
        if not len(kept):
            return kept, np.empty((0, len(observer.columns)), np.float32)
        return kept, observer.observe(
            ordinary.course, copies, None if group is None else group[sources[kept]], blocks
        ).features

    # Schemes are small steps of Python, which beside other threads would only fight them for the interpreter.
    size, observed = chunk_size(sample), []
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    for at in range(0, len(chunks), CHUNKS_AT_ONCE):
        observed += map_threads(observe, map(tamper, chunks[at : at + CHUNKS_AT_ONCE]))
    kept, features = map(np.concatenate, zip(*observed, strict=True))
    return Copies(features, sources[kept], np.array([scheme.family for scheme in schemes])[chosen[kept]])


def _reported(panel: Panel, stride: int) -> np.ndarray:
    return np.asarray((panel.values == panel.values).reshape(*panel.values.shape[:2], -1, stride).any(axis=(1, 3)))
