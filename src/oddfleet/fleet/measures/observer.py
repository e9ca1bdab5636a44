"""Raw readings -> features. Real entities and rehearsed copies take this same path, so no step can tell them apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddfleet.features.catalogue import CATALOGUE
from oddfleet.features.custom import CustomFeature, catalogue_with, custom_features
from oddfleet.features.hypothesis import hypothesis_features
from oddfleet.fleet.baseline import counters as events
from oddfleet.fleet.baseline.departures import Baseline, baseline_of
from oddfleet.fleet.baseline.filters import mean_of, noise_of
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.baseline.signals import HABITS, SignalPlan
from oddfleet.fleet.baseline.streams import Stream, stream_list, streams_of
from oddfleet.fleet.measures import changes, fades

DESCRIBED_CHANNELS = 24
"""Channels beyond these get change statistics, but no hypothesis features."""
SIGNAL_MEASURES = ("noise", "relative change", "highest spike", "deepest dip", "mean in the period")
POOLED = (changes.RISE, changes.DROP, changes.CHANGE, changes.CLARITY, changes.JUMP_IN, changes.LATEST)
PERIOD_MEASURES = (
    "period length",
    "period start",
    "time since the period",
    "length of life",
    "breaks in activity",
    "unevenness of the change",
)
BREADTH = f"all signals: {changes.MEASURES[changes.CHANGE]}, overall"
BURDEN = "rare events"
NOISE, FOLLOWING = "unexplained movement", "following"
_HYPOTHESES = {"level": "level", "spread": "spread", "following": "following peers", "rhythm": "rhythm"}


@dataclass(frozen=True)
class Column:
    """One feature: its readable name, its hypothesis, and where it came from."""

    name: str
    hypothesis: str
    measure: str
    stream: int = -1
    """The stream whose change it measures, if any."""
    signal: int = -1
    """The signal that it describes over the whole history, if any."""
    custom: bool = False
    catalogued: bool = False
    """Whether it is a hypothesis feature, or one of the user's."""


@dataclass(frozen=True)
class Observation:
    signals: np.ndarray
    knee: np.ndarray
    baseline: Baseline
    measures: np.ndarray
    spans: np.ndarray
    """For each entity: its first step, its period's start and stop, and its life's stop."""
    features: np.ndarray


@dataclass(frozen=True)
class Observer:
    plan: SignalPlan
    floor: np.ndarray
    """The least noise of each signal: an entity that never moves must not make every move infinite."""
    wander: np.ndarray
    """How much each stream ordinarily drifts."""
    custom: Sequence[CustomFeature] = ()

    @cached_property
    def streams(self) -> list[Stream]:
        return stream_list(self.plan)

    @cached_property
    def regular(self) -> np.ndarray:
        """For each stream, whether it is of anything but rare events."""
        return ~np.isin([stream.signal for stream in self.streams], self.plan.rare)

    @cached_property
    def columns(self) -> list[Column]:
        signals = self.plan.signals
        columns = [
            Column(f"{stream.name}: {measure}", self._hypothesis(stream), measure, stream=at)
            for measure in changes.MEASURES
            for at, stream in enumerate(self.streams)
        ]
        columns += [
            Column(f"{signals[at].name}: {measure}", "level", measure, stream=at)
            for measure in (*fades.MEASURES, "depth of the fade", "height of the growth")
            for at in self._described
        ]
        columns += [
            Column(f"{signals[at].name}: {measure}", self._hypothesis(self.streams[at]), measure, stream=at)
            for measure in SIGNAL_MEASURES
            for at in range(len(signals))
        ]
        columns += [
            Column(f"all signals: {changes.MEASURES[m]}, {how}", "any change", "pooled")
            for how in ("strongest", "overall")
            for m in POOLED
        ]
        columns += [Column(measure, "period", measure) for measure in PERIOD_MEASURES]
        columns += [Column(BURDEN, BURDEN, BURDEN)] if len(self.plan.rare) else []
        columns += [
            Column(f"{s.name}: noise beside peers", "spread", NOISE, signal=at)
            for at, s in enumerate(signals[: -len(HABITS)])
        ]
        columns += [
            Column(f"{signals[at].name}: overall", self._hypothesis(self.streams[at]), "mean", signal=at)
            for at in self._averaged
        ]
        columns += [
            Column(f"{stream.name}: overall", "following peers", FOLLOWING, signal=stream.signal)
            for stream in self.streams
            if stream.aspect == "following"
        ]
        return columns + [
            Column(
                f"{signals[at].name}: {feature.name}",
                feature.hypothesis,
                feature.name,
                signal=at,
                custom=feature not in CATALOGUE,
                catalogued=True,
            )
            for at in self._described
            for feature in catalogue_with(self.custom)
        ]

    @cached_property
    def hypotheses(self) -> list[str]:
        return list(dict.fromkeys(column.hypothesis for column in self.columns))

    def observe(
        self, course: Course, values: np.ndarray, exempt: np.ndarray | None = None, group: np.ndarray | None = None
    ) -> Observation:
        plan = self.plan
        signals = plan.derive(values, exempt)
        scaled, knee = plan.compress(signals)
        baseline = baseline_of(scaled, course, self.floor, plan.timeline, group)
        weight = np.array([1.0 if stream.aspect == "level" else 0.7 for stream in self.streams])
        streams = streams_of(baseline, plan)
        following = mean_of(streams[:, [stream.aspect == "following" for stream in self.streams]])
        measures, spans = changes.find_changes(streams, self.wander, weight)
        ramps, ramp_periods = fades.find_fades(streams[:, self._described], spans)
        (first, start, stop, last), steps = spans.T, np.arange(signals.shape[2])
        life, pooled = np.maximum(last - first, 1), np.abs(measures[:, POOLED]) * self.regular
        inside = (steps >= start[:, None]) & (steps < stop[:, None])
        change = measures[:, changes.SIZE, : len(plan.signals)] * baseline.noise
        alike = change[:, plan.relative]
        uneven = alike.std(axis=1) / (np.abs(alike).mean(axis=1) + 1e-6) if alike.size else np.zeros(len(values))
        away = (baseline.departure[:, plan.habit("reporting")] < -0.4) | (
            baseline.departure[:, plan.habit("idle")] > 0.4
        )
        working = signals[:, plan.habit("idle")] == 0
        breaks = (np.diff(np.maximum.accumulate(working * np.cumsum(away, axis=1), axis=1), axis=1) > 1).sum(axis=1)
        parts = [
            measures.reshape(len(values), -1),
            ramps.reshape(len(values), -1),
            (ramps[:, :2] * baseline.noise[:, None, self._described]).reshape(len(values), -1),
            baseline.noise,
            change,
            np.fmax.reduce(baseline.departure, axis=2) / baseline.noise,
            np.fmax.reduce(-baseline.departure, axis=2) / baseline.noise,
            mean_of(np.where(inside[:, None], scaled, np.float32(np.nan))),
            pooled.max(axis=2),
            np.sqrt((pooled**2).sum(axis=2)),
            np.column_stack(
                [(stop - start) / life, start / len(steps), (last - stop) / life, life / len(steps), breaks, uneven]
            ),
            *([events.burdens(scaled[:, plan.rare]).sum(axis=1, keepdims=True)] if len(plan.rare) else []),
            baseline.noise[:, : -len(HABITS)],
            mean_of(signals[:, self._averaged]),
            following * baseline.noise[:, : following.shape[1]],
            *(self._describe(signals, at, baseline) for at in self._described),
        ]
        features = np.clip(np.hstack(parts), -1e30, 1e30).astype(np.float32)
        spans = fades.dated_by_ramp(spans, measures[:, changes.CHANGE], ramps, ramp_periods)
        return Observation(signals, knee, baseline, measures, spans, features)

    @property
    def _described(self) -> range:
        return range(min(len(self.plan.additive) + len(self.plan.ratios), DESCRIBED_CHANNELS))

    @property
    def _averaged(self) -> list[int]:
        """The habits and the shapes that have no units, which compare between entities of any size."""
        return [at for at, s in enumerate(self.plan.signals) if s.kind in ("habit", "shape") and not s.relative]

    def _describe(self, signals: np.ndarray, at: int, baseline: Baseline) -> np.ndarray:
        series, idle = signals[:, at], signals[:, self.plan.habit("idle")] == 1
        if at < len(self.plan.additive) and self.plan.additive[at]:
            series = np.where(idle & np.isnan(series), 0, series)
        due = baseline.expected[:, self.plan.habit("reporting")] > 0.5
        built_in = hypothesis_features(series, self.plan.timeline.days_per_step, due)
        return np.hstack([built_in, custom_features(series, self.custom)])

    def _hypothesis(self, stream: Stream) -> str:
        signal = self.plan.signals[stream.signal]
        if signal.kind == "habit":
            return "idleness" if signal.name in HABITS[:2] else "made-up readings"
        return "daily shape" if signal.kind == "shape" else _HYPOTHESES[stream.aspect]


def noise_floor(scaled: np.ndarray, plan: SignalPlan) -> np.ndarray:
    noise = noise_of(scaled)
    # A signal that is still in most entities, such as an error count, takes its scale from those in which it moves.
    moving = mean_of(np.where(noise > 0, noise, np.nan).T)
    floor = np.maximum(0.4 * np.median(noise, axis=0), np.maximum(0.2 * moving, 1e-6))
    floor[-len(HABITS) :], floor[np.flatnonzero(plan.event_size)] = 0.25, events.NOISE
    return floor.astype(np.float32)


def wander_of(streams: np.ndarray) -> np.ndarray:
    """How much more the means of long blocks vary than independent noise would make them, per root of their length."""
    block = max(1, streams.shape[2] // 8)
    blocks = streams[..., : streams.shape[2] // block * block].reshape(*streams.shape[:2], -1, block)
    count = (blocks == blocks).sum(axis=-1)
    excess = (count * (mean_of(blocks) - mean_of(streams)[..., None]) ** 2).sum(axis=-1)
    excess /= np.maximum((count > 0).sum(axis=-1) - 1, 1)
    return (np.maximum(np.quantile(excess, 0.7, axis=0) / 1.2 - 1, 0) / np.sqrt(block)).astype(np.float32)
