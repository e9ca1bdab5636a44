"""Evidence that a scheme has only just begun.

A scan weighs an entity's whole history once. A daily look needs more: a verdict on the last few days, sure enough to
be asked for hundreds of times a year. So schemes are rehearsed again, as they look in their first weeks, against the
sample's own stretches of the same length. There are thousands of those, which shows how rare an ordinary one is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.departures import baseline_of
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.baseline.streams import streams_of
from oddfleet.fleet.model import SAMPLE_CELLS, FleetModel, folds_of
from oddfleet.fleet.rehearsal.copies import chunk_size
from oddfleet.fleet.rehearsal.schemes import Precision, Scheme, choose_scheme, plant
from oddfleet.fleet.rehearsal.trees import FOLDS
from oddfleet.learning.boosting import Binned, BoostedTrees, boost
from oddfleet.parallel import kernel, map_chunks, map_threads

WINDOWS = np.array([4, 8, 14, 28])
"""The latest steps, each held against the BEFORE steps that precede them."""
BEFORE = 56
FEWEST_STEPS = 35
EARLIEST = 21
"""The steps of its own that an entity needs before a change can be told."""
STRETCHES, COPIES, TAMPERED_SHARE = 25_000, 3000, 0.2
_AGES = np.array([5, 10, 15, 29])
"""Each copy is seen once between each two of these steps after its scheme began."""
CONFIRMED_AFTER = 3
"""Evidence counts once it still stands this many steps later: most honest surprises last a day or two."""
NUDGE = 2.0
"""Trees level off where their copies do. The log of the change's size goes on rising."""


@dataclass(frozen=True)
class Onsets:
    trees: tuple[BoostedTrees, ...]
    """For each fold, trees that saw none of its entities."""

    def evidence(self, model: FleetModel, course: Course, panels: Iterable[Panel], since: np.ndarray) -> np.ndarray:
        """For each entity, the highest log-odds of a fresh scheme on any step from its `since` on."""
        found = np.empty(0)
        for panel in panels:
            found = np.append(found, self._evidence(model, course, panel, since[len(found) :]))
        return found

    def _evidence(self, model: FleetModel, course: Course, panel: Panel, since: np.ndarray) -> np.ndarray:
        steps = course.fleet.shape[1]

        def weigh(rows: slice) -> np.ndarray:
            part, first = panel.take(rows), int(since[rows].min())
            days = np.r_[steps : max(first, steps - 28) : -1, steps - 28 : first : -CONFIRMED_AFTER]
            ends = np.union1d(days, days - CONFIRMED_AFTER)
            features = _describe(model, course, part, np.tile(ends, (len(part), 1)))
            fold, odds = folds_of(part.entities, model.seed).repeat(len(ends)), np.empty(len(features))
            for at, trees in enumerate(self.trees):
                odds[fold == at] = trees.log_odds(features[fold == at])
            odds = (odds + NUDGE * np.log1p(features[:, -1])).reshape(len(part), -1)
            odds = np.minimum(odds[:, ends.searchsorted(days)], odds[:, ends.searchsorted(days - CONFIRMED_AFTER)])
            return odds.max(axis=1, where=days > since[rows, None], initial=-np.inf)

        return np.concatenate([np.empty(0), *map_chunks(weigh, len(panel), chunk_size(panel))])


def learn_onsets(model: FleetModel, course: Course, sample: Panel, schemes: Sequence[Scheme]) -> Onsets | None:
    """None while the history is too short."""
    timeline, precision = model.observer.plan.timeline, Precision.of(sample.values)
    worked = np.asarray((np.abs(timeline.by_step(sample.values)) > 0).any(axis=(1, 3)))
    first, last = worked.argmax(axis=1), worked.shape[1] - worked[:, ::-1].argmax(axis=1)
    usable = np.flatnonzero(worked.any(axis=1) & (last - first >= FEWEST_STEPS - 3))
    if len(usable) < 2 or worked.shape[1] < FEWEST_STEPS:
        return None
    sample, first, last = sample.take(usable), first[usable], last[usable]
    each = min(worked.shape[1] - EARLIEST, max(4, STRETCHES // len(sample)))
    count = int(np.clip(2 * SAMPLE_CELLS // sample.values[0].size, 400, COPIES))
    chosen = choose_scheme(schemes, timeline, np.random.default_rng([model.seed, 2]), count)
    sources = np.arange(count) % len(sample)

    def as_they_are(rows: slice) -> np.ndarray:
        rng, part = np.random.default_rng([model.seed, 3, rows.start]), sample.take(rows)
        ends = rng.integers(first[rows, None] + EARLIEST, last[rows, None] + 1, (len(part), each))
        return _describe(model, course, part, ends)

    def tampered(copies: slice) -> np.ndarray:
        rng, rows = np.random.default_rng([model.seed, 4, copies.start]), sources[copies]
        part, starts = sample.take(rows), rng.integers(first[rows] + EARLIEST - 3, last[rows] - 13)
        stops = np.minimum(starts + 42, last[rows])
        for copy, scheme, start, stop in zip(part.values, chosen[copies], starts, stops, strict=True):
            other = sample.values[rng.integers(len(sample))]
            plant(schemes[scheme], copy, other, (start, stop), sample.additive, timeline.stride, precision, rng)
        ends = np.minimum(starts[:, None] + rng.integers(_AGES[:-1], _AGES[1:], (len(rows), 3)), stops[:, None])
        return _describe(model, course, part, ends)

    size = chunk_size(sample)
    features = np.vstack([*map_chunks(as_they_are, len(sample), size), *map_chunks(tampered, count, size)])
    source = np.concatenate([np.arange(len(sample)).repeat(each), sources.repeat(3)])
    target = np.arange(len(source)) >= len(sample) * each
    weight = np.where(target, TAMPERED_SHARE * (~target).sum() / target.sum(), 1.0)
    binned, fold = Binned.of(features), folds_of(sample.entities, model.seed)[source]
    start = np.full(len(target), np.log(TAMPERED_SHARE))

    def grow(at: int) -> BoostedTrees:
        seen = weight * (fold != at) if (fold != at).any() else weight
        seed = model.seed * FOLDS + at
        return boost(binned, target, seen, trees=100, depth=5, rate=0.2, feature_share=0.15, start=start, seed=seed)

    return Onsets(tuple(map_threads(grow, range(FOLDS))))


def _describe(model: FleetModel, course: Course, panel: Panel, ends: np.ndarray) -> np.ndarray:
    """A row for each entity and each of its `ends`. The last column is the size of the change."""
    plan = model.observer.plan
    scaled, measured = plan.compress(plan.derive(panel.values, panel.exempt))[0], len(plan.additive) + len(plan.ratios)
    baseline = baseline_of(scaled, course, model.observer.floor, plan.timeline, model.peers.named_groups(panel))
    streams, noise = streams_of(baseline, plan), baseline.noise[:, :measured]
    streams[:, :measured] = baseline.departure[:, :measured] / noise[..., None]  # Unclipped: size matters here.
    gap, unusual, spread = np.zeros((3, *ends.shape, len(WINDOWS), streams.shape[1]), np.float32)
    compare_windows(streams, np.clip(ends, 0, streams.shape[2]), gap, unusual, spread)
    gap, size = gap[..., :measured], np.abs(unusual)
    largest = size[..., :measured].max(axis=-1, keepdims=True)
    parts = [
        unusual,
        gap * noise[:, None, None],
        np.abs(gap) / (spread[..., :measured] + 0.5),
        size[..., :measured],
        size.max(axis=-1, keepdims=True),
        np.sqrt((size**2).mean(axis=-1, keepdims=True)),
        largest,
    ]
    by_window = np.concatenate(parts, axis=-1).reshape(ends.size, -1)
    return np.column_stack([by_window, largest[:, :, 1:3].mean(axis=2).ravel()])


@kernel
def compare_windows(
    streams: np.ndarray, ends: np.ndarray, gap: np.ndarray, unusual: np.ndarray, spread: np.ndarray
) -> None:
    """For each entity, end, window and stream: the window's mean less the mean before it; that gap against the
    entity's earlier gaps; and the spread within the window."""
    steps = streams.shape[2]
    sums, counts, squares = np.zeros(steps + 1), np.zeros(steps + 1), np.zeros(steps + 1)
    gaps, earlier, known = np.zeros(steps + 1), np.zeros(steps + 1), np.zeros(steps + 1)
    for entity in range(len(streams)):
        for m in range(streams.shape[1]):
            for step in range(steps):
                value = streams[entity, m, step]
                there = value == value
                value = value if there else 0.0
                sums[step + 1], squares[step + 1] = sums[step] + value, squares[step] + value * value
                counts[step + 1] = counts[step] + there
            for at in range(len(WINDOWS)):
                window = WINDOWS[at]
                for end in range(window, steps + 1):
                    start = end - window
                    first = max(start - BEFORE, 0)
                    inside, before = counts[end] - counts[start], counts[start] - counts[first]
                    usable = inside > 0 and before >= 7
                    change = (sums[end] - sums[start]) * before - (sums[start] - sums[first]) * inside
                    gaps[end] = change / (inside * before) if usable else 0.0
                    earlier[end] = (earlier[end - 1] if end > window else 0.0) + abs(gaps[end])
                    known[end] = (known[end - 1] if end > window else 0.0) + usable
                for k in range(ends.shape[1]):
                    end = ends[entity, k]
                    start = end - window
                    if start < 0 or gaps[end] == 0:
                        continue
                    inside, past = counts[end] - counts[start], 1.0 if start >= window else 0.0
                    # A short past says little, so it is pooled with four weeks of typical gaps.
                    usual = (past * earlier[start] + 28 * 1.3 / window**0.3) / (past * known[start] + 28)
                    mean = (sums[end] - sums[start]) / inside
                    gap[entity, k, at, m] = gaps[end]
                    unusual[entity, k, at, m] = gaps[end] / usual * np.sqrt(inside / window)
                    spread[entity, k, at, m] = np.sqrt(max((squares[end] - squares[start]) / inside - mean**2, 0.0))
