"""The blocks of whole histories: what an entity is like from its first reading to its last."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddfleet.features.catalogue import CATALOGUE
from oddfleet.features.custom import CustomFeature, custom_features
from oddfleet.features.hypothesis import hypothesis_features
from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.baseline.signals import HABITS
from oddfleet.fleet.baseline.streams import stream_list
from oddfleet.fleet.measures.blocks import Measure, Measured, Seen

LEVEL, OPENING, VOLATILITY, TREND, RECENT = "level", "starting total", "volatility", "trend", "latest level"
ZEROS, ABSENCE, REPEATS, ROUNDNESS = "share of zeros", "share absent", "share repeated", "share round"
NOISE, FOLLOWING, RHYTHM, SHAPE = "noise beside peers", "following of peers", "strength of rhythm", "overall"
PEAK = "peak over the mean"


@dataclass(frozen=True)
class WholeHistory:
    """A few plain measures. One that an entity cannot have is NaN."""

    def measure(self, seen: Seen) -> Measured:
        plan, described, baseline = seen.plan, seen.described, seen.baseline
        series = np.stack([seen.with_zeros(at) for at in described], axis=1)
        there = series == series
        count, place = there.sum(axis=2), np.cumsum(there, axis=2, dtype=np.float32)
        unknown = np.where(count > 0, 0, np.nan)
        level = mean_of(series) + unknown
        away, size = series - level[..., None], np.where(plan.relative[described], mean_of(np.abs(series)) + 1e-30, 1)
        along = (place - 0.5) / np.maximum(count, 1)[..., None].astype(np.float32) - 0.5
        noise, habit = baseline.noise[:, described], seen.signals[:, -len(HABITS) :]
        following = [at for at, stream in enumerate(stream_list(plan)) if stream.aspect == "following"]
        shapes = [at for at, signal in enumerate(plan.signals) if signal.kind == "shape" and not signal.relative]
        measures = [
            Measure(LEVEL, level, "whole history", described),
            Measure(RECENT, mean_of(np.where(along > 1 / 3, series, np.nan)) + unknown, "whole history", described),
            Measure(VOLATILITY, np.sqrt(mean_of(away**2)) / size + unknown, "whole history", described),
            Measure(TREND, 12 * mean_of(away * along) / size + unknown, "whole history", described),
            Measure(PEAK, np.fmax.reduce(series[:, :1], axis=2) / size[:, :1], "whole history", [0]),
            Measure(ZEROS, mean_of(habit[:, [1]]), "idleness", [0]),
            Measure(ABSENCE, 1 - mean_of(habit[:, [0]]), "idleness", [0]),
            Measure(REPEATS, mean_of(habit[:, [2]]), "made-up readings", [0]),
            Measure(ROUNDNESS, mean_of(habit[:, [3]]), "made-up readings", [0]),
            Measure(NOISE, noise, "spread", described),
            Measure(
                FOLLOWING, mean_of(seen.streams[:, following[: len(described)]]) * noise, "following peers", described
            ),
            Measure(RHYTHM, mean_of(np.abs(baseline.cycle[:, :1])) / noise[:, :1], "rhythm", [0]),
        ]
        if shapes:
            measures.append(Measure(SHAPE, mean_of(seen.signals[:, shapes]), of=shapes))
        if dials := [at for at in plan.dials if at in described]:
            opening = np.full((len(series), len(dials)), np.nan) if seen.opening is None else seen.opening[:, dials]
            measures.append(Measure(OPENING, opening, "whole history", dials))
        return Measured(measures)


@dataclass(frozen=True)
class Catalogue:
    """The published method's features."""

    def measure(self, seen: Seen) -> Measured:
        due = seen.baseline.expected[:, seen.plan.habit("reporting")] > 0.5
        days, measures = seen.plan.timeline.days_per_step, list[Measure]()
        found = np.stack([hypothesis_features(seen.with_zeros(at), days, due) for at in seen.described], axis=2)
        for at, feature in enumerate(CATALOGUE):
            measures.append(Measure(feature.name, found[:, at], feature.hypothesis, seen.described))
        return Measured(measures)


@dataclass(frozen=True)
class Custom:
    """The user's own features."""

    features: Sequence[CustomFeature]

    def measure(self, seen: Seen) -> Measured:
        if not self.features:
            return Measured([])
        each = ((seen.with_zeros(at), seen.baseline.departure[:, at]) for at in seen.described)
        found = np.stack([custom_features(series, self.features, departure) for series, departure in each], axis=2)
        return Measured(
            [Measure(f.name, found[:, at], f.hypothesis, seen.described) for at, f in enumerate(self.features)]
        )
