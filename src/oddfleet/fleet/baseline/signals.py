"""Readings -> signals: the channels, their ratios, the shape of each day, and whether the entity was active."""

from dataclasses import dataclass

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.spreading import is_part, is_spread
from oddfleet.features.ratios import ratio_pairs
from oddfleet.fleet.baseline.counters import event_sizes
from oddfleet.fleet.baseline.day_shape import IN_UNITS, MEASURES, day_shapes
from oddfleet.fleet.baseline.filters import mean_of, noise_of, seen_before
from oddfleet.fleet.baseline.timeline import Timeline

SHAPED_CHANNELS = 3
"""Sub-daily channels beyond the first few give only their level and swing."""
HABITS = ("reporting", "idle", "repeated", "round")


@dataclass(frozen=True)
class Signal:
    name: str
    kind: str
    """channel, ratio, shape or habit."""
    relative: bool
    """Whether it changes by percentages, as revenue does, or by amounts, as a share does."""


@dataclass(frozen=True)
class SignalPlan:
    """Which signals a fleet has, in order: channels, ratios, shapes, habits."""

    signals: tuple[Signal, ...]
    timeline: Timeline
    additive: tuple[bool, ...]
    ratios: tuple[tuple[int, int], ...]
    zero_is_closed: bool
    """Whether a step of zeros is a state of its own, as for a shop, or just a low count."""
    fleet_day: np.ndarray
    """Channels x readings in a step: the form of the fleet's average day."""
    event_size: np.ndarray
    """For each channel that counts events, their usual size; else 0."""
    rare: np.ndarray
    """The positions of the channels whose events most entities never have."""
    dials: tuple[int, ...]
    """The positions of the channels that were read as running totals."""
    spread: bool = False
    """Whether amounts were spread over uneven gaps. The equal parts of one are no made-up readings."""

    @classmethod
    def of(cls, sample: Panel) -> "SignalPlan":
        timeline = Timeline.of(sample.calendar, sample.values[:, 0])
        some = sample.values[:300]
        relative = [adds or _is_magnitude(some[:, c]) for c, adds in enumerate(sample.additive)]
        signals = [Signal(name, "channel", scales) for name, scales in zip(sample.channels, relative, strict=True)]
        pairs = [pair for pair in ratio_pairs(sample.channels, sample.additive) if _divides(some[:, pair[:2]])]
        signals += [Signal(name, "ratio", True) for _, _, name in pairs]
        for c, channel in enumerate(sample.channels if timeline.stride > 1 else ()):
            signals += [Signal(f"{channel} {MEASURES[m]}", "shape", _scales(m, relative[c])) for m in _shown(c)]
        signals += [Signal(habit, "habit", False) for habit in HABITS]
        profile = mean_of(timeline.by_step(some).swapaxes(2, 3))
        profile = profile - profile.mean(-1, keepdims=True)
        fleet_day = (profile / (np.abs(profile).mean(-1, keepdims=True) + 1e-12)).mean(0)
        closes = sample.additive[0] and _zero_stands_apart(np.nansum(timeline.by_step(some[:, 0]), axis=-1))
        ratios = tuple(pair[:2] for pair in pairs)
        dials = () if sample.opening is None else tuple(np.flatnonzero(~np.isnan(sample.opening).all(axis=0)).tolist())
        counted, spread = event_sizes(sample, timeline), sample.longest_wait > 0
        return cls(tuple(signals), timeline, sample.additive, ratios, closes, fleet_day, *counted, dials, spread)

    def habit(self, name: str) -> int:
        return len(self.signals) - len(HABITS) + HABITS.index(name)

    @property
    def relative(self) -> np.ndarray:
        return np.array([signal.relative for signal in self.signals])

    def derive(self, values: np.ndarray, exempt: np.ndarray | None = None) -> np.ndarray:
        """Entities x signals x steps. Every signal is NaN outside an entity's life, and in its exempt steps."""
        steps = self.timeline.by_step(values)
        channels = len(self.additive)
        out = np.empty((len(values), len(self.signals), steps.shape[2]))
        if self.timeline.stride == 1:
            out[:, :channels] = values
        else:
            at = channels + len(self.ratios)
            for c in range(channels):
                shapes, shown = day_shapes(steps[:, c], self.additive[c], self.fleet_day[c]), _shown(c)
                out[:, c], out[:, at : at + len(shown)] = shapes[:, 0], shapes[:, shown]
                at += len(shown)
        with np.errstate(all="ignore"):
            for at, (over, under) in enumerate(self.ratios, channels):
                out[:, at] = np.where(out[:, under] > 0, out[:, over] / out[:, under], np.nan)
        main = out[:, 0]
        idle = main == 0
        reporting = (steps == steps).any(axis=1).mean(axis=-1)
        absent = np.where(np.isnan(main), np.nan, 0)
        out[:, self.habit("reporting")] = reporting
        out[:, self.habit("idle")] = idle + absent
        read = ~idle & ~(is_part if self.spread else is_spread)(main) if self.spread or 0 in self.dials else ~idle
        out[:, self.habit("repeated")] = (seen_before(main) & read) + absent
        out[:, self.habit("round")] = (_is_round(main) & read) + absent
        if self.zero_is_closed:
            closed = idle & ~(np.abs(out[:, :channels][:, list(self.additive)]) > 0).any(axis=1)
            # Zeros that go on to the end for over a week are no closing day, but a level that fell all the way.
            dead = closed & ~np.logical_or.accumulate((np.abs(main) > 0)[:, ::-1], axis=1)[:, ::-1]
            closed &= ~(dead & (dead.sum(axis=1, keepdims=True) > max(3, self.timeline.rhythm)))
            np.copyto(out[:, : -len(HABITS)], np.nan, where=closed[:, None])
        outside = ~life_of(reporting > 0, idle if self.zero_is_closed else None)
        if exempt is not None:
            outside |= self.timeline.by_step(exempt).any(axis=-1)
        np.copyto(out, np.nan, where=outside[:, None])
        return out

    def compress(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Put relative signals on a log scale, on which peers of any size are alike. Also return `expand`'s key.

        The log turns linear below a knee that follows the noise, so that small counts and zeros stay in bounds.
        """
        scaled = signals.astype(np.float32)
        relative = scaled[:, self.relative]
        size = mean_of(np.abs(relative))
        knee = np.ones(signals.shape[:2], np.float32)
        with np.errstate(all="ignore"):
            knee[:, self.relative] = np.where(size > 0, size * np.clip((noise_of(relative) / size) ** 2, 0.02, 4), 1)
        counted = np.flatnonzero(self.event_size)  # One scale for all, or one error would look like a thousand.
        knee[:, counted] = self.event_size[counted]
        scaled[:, self.relative] = np.copysign(np.log1p(np.abs(relative) / knee[:, self.relative, None]), relative)
        return scaled, knee

    def expand(self, scaled: np.ndarray, knee: np.ndarray) -> np.ndarray:
        grown = np.copysign(np.expm1(np.minimum(np.abs(scaled), 60)), scaled) * knee[..., None]
        return np.where(self.relative[:, None], grown, scaled)


def life_of(reported: np.ndarray, idle: np.ndarray | None) -> np.ndarray:
    """From an entity's first reading to its last. Zeros before it ever worked are a device not yet in use."""
    working = reported if idle is None else reported & ~idle
    begun = np.logical_or.accumulate(working, axis=1)
    return begun & np.logical_or.accumulate(reported[:, ::-1], axis=1)[:, ::-1]


def _shown(channel: int) -> list[int]:
    return list(range(1, len(MEASURES))) if channel < SHAPED_CHANNELS else [MEASURES.index("swing")]


def _scales(measure: int, relative_channel: bool) -> bool:
    return MEASURES[measure] == "swing" or (relative_channel and measure < IN_UNITS)


def _is_magnitude(channel: np.ndarray) -> bool:
    """Never negative, and no share."""
    return bool(not (channel < 0).any() and (channel > 1).any())


def _divides(pair: np.ndarray) -> bool:
    """For entities x 2 x time: is the second mostly above zero, and do the two move together?"""
    if (pair[:, 1] > 0).sum() <= 0.3 * (pair[:, 1] == pair[:, 1]).sum():
        return False
    over, under = np.sign(pair - mean_of(pair)[..., None]).swapaxes(0, 1)
    return bool(mean_of((over * under).reshape(1, -1))[0] > 0.15)


def _zero_stands_apart(main: np.ndarray) -> bool:
    working = np.where(main != 0, np.abs(main), np.nan)[(main != 0).any(axis=1)]
    if not len(working):
        return False
    return bool(np.median(np.isnan(working).mean(1)) < 0.45 and np.median(noise_of(working) / mean_of(working)) < 0.45)


def _is_round(main: np.ndarray) -> np.ndarray:
    """Two significant digits at most: the mark of a number that somebody made up."""
    unit = 10 ** np.floor(np.log10(np.maximum(mean_of(np.abs(main)), 1e-30)) - 1)
    units = main / unit[:, None]
    return np.abs(units - np.rint(units)) < 1e-9
