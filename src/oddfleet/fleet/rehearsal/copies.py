"""Copies of a fleet's own entities, each with a scheme or an honest story planted in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.measures import changes
from oddfleet.fleet.measures.observer import Observer
from oddfleet.fleet.rehearsal.schemes import Precision, Scheme, choose_period, choose_scheme, plant
from oddfleet.parallel import map_threads

CHUNK_CELLS = 200_000
"""Readings handled at once: few enough for the arrays between steps to stay in the processor's cache."""
CHUNKS_AT_ONCE = 40


@dataclass(frozen=True)
class Copies:
    features: np.ndarray
    source: np.ndarray
    """The position in the sample of the entity that was copied."""
    scheme: np.ndarray
    shift: np.ndarray
    """The change in the main channel's total over the period: its sign tells a drop from a rise."""


def chunk_size(panel: Panel) -> int:
    return max(1, CHUNK_CELLS // (len(panel.channels) * len(panel.calendar)))


def make_copies(
    sample: Panel,
    spans: np.ndarray,
    group: np.ndarray | None,
    observer: Observer,
    course: Course,
    schemes: Sequence[Scheme],
    count: int,
    seed: Sequence[int],
    lifelong: bool = False,
) -> Copies:
    """`spans` are the sample's own, from its observation. Copies that a scheme left unchanged are dropped.

    A `lifelong` scheme runs from an entity's first reading to its last.
    """
    timeline, precision = observer.plan.timeline, Precision.of(sample.values)
    chosen = choose_scheme(schemes, timeline, np.random.default_rng(seed), count)
    sources = np.arange(count) % len(sample)

    def tamper(part: slice) -> tuple[slice, np.ndarray]:
        rng, rows = np.random.default_rng([*seed, part.start + 1]), sources[part]
        values = sample.values[rows]
        for copy, row, scheme in zip(values, rows, chosen[part], strict=True):
            other, life = sample.values[rng.integers(len(sample))], (spans[row, 0], spans[row, 3])
            period = life if lifelong else choose_period(*life, rng)
            plant(schemes[scheme], copy, other, period, sample.additive, timeline.stride, precision, rng)
        return part, values

    def observe(tampered: tuple[slice, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, values = sources[tampered[0]], tampered[1]
        before = sample.values[rows]
        changed = (values.view(np.uint64) != before.view(np.uint64)).any(axis=(1, 2))
        exempt = None if sample.exempt is None else sample.exempt[rows]
        seen = observer.observe(course, values, exempt, None if group is None else group[rows])
        alive = seen.spans[:, 3] - seen.spans[:, 0] >= 2 * changes.SHORTEST
        return seen.features, np.nansum(values[:, 0], axis=1) - np.nansum(before[:, 0], axis=1), changed & alive

    # Schemes are small steps of Python, which beside other threads would only fight them for the interpreter.
    size, observed = chunk_size(sample), []
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    for first in range(0, len(chunks), CHUNKS_AT_ONCE):
        observed += map_threads(observe, map(tamper, chunks[first : first + CHUNKS_AT_ONCE]))
    features, shift, changed = map(np.concatenate, zip(*observed, strict=True))
    return Copies(features[changed], sources[changed], chosen[changed], shift[changed])
