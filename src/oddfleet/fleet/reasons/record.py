"""Entities' readings beside their baseline: all that a reason is made from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.spreading import is_part, is_spread
from oddfleet.fleet.baseline.departures import Baseline
from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.baseline.timeline import FEWEST_STEPS

Relearn = Callable[..., Baseline]
"""`baseline_of`, with all but `scaled`, `group` and `circumstances` filled in."""


@dataclass(frozen=True)
class Record:
    """Each array begins with an axis of entities, which one entity's record lacks."""

    plan: SignalPlan
    relearn: Relearn | None
    values: np.ndarray
    """Channels x readings. The parts of an amount that was spread over a gap are no readings, and are left out."""
    signals: np.ndarray
    knee: np.ndarray
    expected: np.ndarray
    departure: np.ndarray
    noise: np.ndarray
    group: np.ndarray
    circumstances: np.ndarray
    total: np.ndarray
    """For each step, the sum of the main channel's readings."""
    read: np.ndarray
    """The share of each step that the main channel's readings cover."""
    working: np.ndarray
    """Whether the main channel has a reading on each step, and, if it adds up, one that is not zero."""
    reported: np.ndarray
    """Whether any channel has."""
    counted: np.ndarray
    """The steps from the entity's first to the calendar's end that are not exempt or set aside."""

    @classmethod
    def of(
        cls,
        plan: SignalPlan,
        panel: Panel,
        signals: np.ndarray,
        knee: np.ndarray,
        baseline: Baseline,
        relearn: Relearn | None = None,
    ) -> "Record":
        by_step = plan.timeline.by_step
        main, level = by_step(panel.values[:, 0]), signals[:, 0]
        there, reported = main == main, np.asarray(by_step(panel.values == panel.values).any(axis=(1, 3)))
        total, read = np.where(there, main, 0).sum(axis=-1), there.mean(axis=-1)
        if plan.timeline.stride > 1 and plan.additive[0]:
            # The level of a day with gaps was scaled up by what the missing hours usually carry.
            np.divide(total, level, out=read, where=np.abs(level) > 0)
        working = (np.abs(main) > 0 if plan.additive[0] else there).any(axis=-1)
        after = ~np.logical_or.accumulate(reported[:, ::-1], axis=1)[:, ::-1]
        if panel.exempt is not None:
            after &= ~by_step(panel.exempt).any(axis=-1)
        counted = ~np.isnan(signals[:, plan.habit("reporting")]) | after
        arrays = (
            baseline.expected,
            baseline.departure,
            baseline.noise,
            baseline.group,
            baseline.circumstances,
            total,
            read,
            working,
            reported,
            counted,
        )
        values = panel.values
        if panel.longest_wait or panel.opening is not None:
            values = np.where((is_part if panel.longest_wait else is_spread)(values), np.nan, values)
        return cls(plan, relearn, values, signals, knee, *arrays)

    def take(self, rows: int | np.ndarray) -> "Record":
        plan, relearn, *arrays = vars(self).values()
        return Record(plan, relearn, *(array[rows] for array in arrays))

    def apart_from(self, inside: np.ndarray) -> "Record":
        """With a baseline that was learnt without these steps, wherever enough others remain.

        A large change bends the baseline that is learnt across it, and with it every figure of the reason.
        """
        enough = (self.counted & self.reported & ~inside).sum(axis=-1) >= max(
            FEWEST_STEPS, 2 * self.plan.timeline.rhythm
        )
        if self.relearn is None or not (inside := inside & enough[..., None]).any():
            return self
        scaled = self.expected + self.departure
        hidden = np.where(inside[..., None, :], np.float32(np.nan), scaled).reshape(-1, *scaled.shape[-2:])
        circumstances = self.circumstances.reshape(len(hidden), *self.circumstances.shape[-2:])
        expected = self.relearn(hidden, group=np.reshape(self.group, -1), circumstances=circumstances).expected.reshape(
            scaled.shape
        )
        expected = np.where(np.asarray(inside.any(axis=-1))[..., None, None], expected, self.expected)
        return replace(self, expected=expected, departure=scaled - expected)

    @property
    def steps(self) -> int:
        return int(self.counted.shape[-1])

    @property
    def measured(self) -> list[int]:
        """The channels and their ratios, but for rare events, which have no level."""
        rare = self.plan.rare.tolist()
        return [at for at in range(len(self.plan.additive) + len(self.plan.ratios)) if at not in rare]

    def name(self, signal: int) -> str:
        return self.plan.signals[signal].name


def channel_of(plan: SignalPlan, signal: int) -> int:
    """The channel that a signal is made from; of a ratio, the one that is divided."""
    channels, kind = len(plan.additive), plan.signals[signal].kind
    if kind == "shape":
        names = [channel.name for channel in plan.signals[:channels]]
        return names.index(max((name for name in names if plan.signals[signal].name.startswith(f"{name} ")), key=len))
    return signal if kind == "channel" else plan.ratios[signal - channels][0] if kind == "ratio" else 0
