"""What every block of measures is given, and what it gives back: names and values together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from oddfleet.fleet.baseline.departures import Baseline
from oddfleet.fleet.baseline.signals import HABITS, SignalPlan
from oddfleet.fleet.baseline.streams import Stream

DESCRIBED_CHANNELS = 24
"""Channels and ratios beyond these get change statistics alone."""
_HYPOTHESES = {"level": "level", "spread": "spread", "following": "following peers", "rhythm": "rhythm"}


@dataclass(frozen=True)
class Seen:
    """Some entities' readings, and what was expected of them."""

    plan: SignalPlan
    values: np.ndarray
    opening: np.ndarray | None
    signals: np.ndarray
    knee: np.ndarray
    baseline: Baseline
    streams: np.ndarray

    @property
    def described(self) -> range:
        return range(min(len(self.plan.additive) + len(self.plan.ratios), DESCRIBED_CHANNELS))

    @property
    def alive(self) -> np.ndarray:
        """Entities x steps: within its life, and not exempt."""
        return ~np.isnan(self.signals[:, self.plan.habit("reporting")])

    def with_zeros(self, signal: int) -> np.ndarray:
        """A signal with the zeros of closed steps put back."""
        series = self.signals[:, signal]
        if self.plan.zero_is_closed and signal < len(self.plan.additive) and self.plan.additive[signal]:
            return np.where((self.signals[:, self.plan.habit("idle")] == 1) & np.isnan(series), 0, series)
        return series


@dataclass(frozen=True)
class Column:
    """One feature: its readable name, its hypothesis, and where it came from."""

    name: str
    hypothesis: str
    block: str
    measure: str
    signal: int = -1
    """The signal that it describes, if it is about one."""


@dataclass(frozen=True)
class Measure:
    """One quantity: a value for each entity, or for each entity and each of some signals or streams."""

    name: str
    values: np.ndarray
    hypothesis: str = ""
    """By default, that of the signal or stream."""
    of: Sequence[int | Stream] = ()

    def columns(self, block: str, plan: SignalPlan) -> list[Column]:
        if not len(self.of):
            return [Column(self.name, self.hypothesis, block, self.name)]
        streams = [at if isinstance(at, Stream) else Stream(at, "level", plan.signals[at].name) for at in self.of]
        return [
            Column(f"{s.name}: {self.name}", self.hypothesis or hypothesis_of(s, plan), block, self.name, s.signal)
            for s in streams
        ]


@dataclass(frozen=True)
class Measured:
    measures: Sequence[Measure]
    marks: np.ndarray | None = None
    """bool, entities x steps: when it was, if these measures are what makes the entity odd."""
    credit: np.ndarray | None = None
    """Entities x signals: the signals' shares in the measures that are about no one signal."""


class Block(Protocol):
    """A frozen dataclass of plain values, so that it is saved with the model."""

    def measure(self, seen: Seen) -> Measured: ...


def hypothesis_of(stream: Stream, plan: SignalPlan) -> str:
    signal = plan.signals[stream.signal]
    if signal.kind == "habit":
        return "idleness" if signal.name in HABITS[:2] else "made-up readings"
    return "daily shape" if signal.kind == "shape" else _HYPOTHESES[stream.aspect]
