"""Schemes: executable hypotheses about how an entity misbehaves, and how they are planted in copies of real ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from oddfleet.errors import InputError
from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.baseline.timeline import Timeline


@dataclass(frozen=True)
class Scene:
    """What a scheme may use. Readings are channels x time, with NaN where absent, and the main channel first."""

    readings: np.ndarray
    """The entity's readings in the period: a copy, free to change."""
    before: np.ndarray
    """Its readings before the period."""
    other: np.ndarray
    """Another entity's readings in the same period."""
    additive: np.ndarray
    """For each channel, whether it is an amount that adds up."""
    per_step: int
    """Readings in a step, which is a day for most fleets. The period is a whole number of steps."""
    rng: np.random.Generator

    @property
    def steps(self) -> int:
        return self.readings.shape[1] // self.per_step

    def spread_out(self, per_step: np.ndarray) -> np.ndarray:
        """A value per step -> a value per reading."""
        return np.repeat(per_step, self.per_step, axis=-1)

    def draws(self) -> np.ndarray:
        """A draw from [0, 1) for each reading."""
        return self.rng.random(self.readings.shape[1:])

    def between(self, low: float, high: float) -> float:
        """A draw that is even on the log scale."""
        return float(low * (high / low) ** self.rng.random())

    def some_channels(self) -> np.ndarray:
        """Positions of all the amounts, the main channel, or any one channel."""
        draw = self.rng.random()
        if draw < 0.4 and self.additive.any():
            return np.flatnonzero(self.additive)
        return np.array([0 if draw < 0.7 else self.rng.integers(len(self.additive))])


@dataclass(frozen=True)
class Scheme:
    """A way to misbehave. `tamper` takes a Scene, and returns the period's readings as they would then be."""

    name: str
    tamper: Callable[[Scene], np.ndarray]
    family: str = "custom"
    weight: float = 5.0
    """How often it is drawn, against the others. The built-in schemes weigh about 25 together."""
    sub_daily: bool = False
    """Whether it needs several readings in a step."""
    about: str = ""
    """A sentence on what it does, for the evaluation page."""
    lifelong: bool = False
    """Whether it would show if it had gone on from the first reading. A lower level would not: that is a small shop."""


@dataclass(frozen=True)
class Precision:
    """How each channel is recorded. A copy that broke these rules would give itself away."""

    unit: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Precision":
        rules = []
        for channel in values[:200].swapaxes(0, 1):
            seen = channel[channel == channel]
            some = seen[:: max(1, len(seen) // 2000)]
            units = [
                unit for unit in 10.0 ** -np.arange(7) if np.allclose(some / unit, np.rint(some / unit), 1e-7, 1e-4)
            ]
            low = -np.inf if (seen < 0).sum() > 0.001 * len(seen) else 0
            rules.append((units[0] if units else 1e-12, low, 1 if low == 0 and (seen <= 1).all() else np.inf))
        return cls(*np.array(rules).T[:, :, None])

    def keep(self, tampered: np.ndarray, original: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # Rounding at random keeps the mean of small counts. Equal readings share a draw, so that they stay equal.
        units = tampered / self.unit
        chance = units * 7919.123 + rng.random()
        rounded = np.floor(units + 0.001 + 0.998 * (chance - np.floor(chance))) / np.rint(1 / self.unit)
        return np.where(tampered == original, original, np.minimum(np.maximum(rounded, self.low), self.high))


def choose_scheme(schemes: Sequence[Scheme], timeline: Timeline, rng: np.random.Generator, count: int) -> np.ndarray:
    weights = np.array([scheme.weight * (timeline.stride > 1 or not scheme.sub_daily) for scheme in schemes])
    if not weights.sum() > 0:
        raise InputError("none of the schemes suits these readings; add one that needs no sub-daily data")
    return rng.choice(len(schemes), count, p=weights / weights.sum())


def choose_period(first: int, last: int, rng: np.random.Generator) -> tuple[int, int]:
    """A period of steps in a life [first, last): from a few steps to most of it, and half the time still going on."""
    life = last - first
    shortest, longest = max(3, min(life // 8, 7)), max(3, int(0.75 * life))
    length = round(shortest + (longest - shortest) * rng.random() ** 1.6)
    start = last - length if rng.random() < 0.5 else rng.integers(first + max(2, life // 15), last - length + 1)
    return int(start), int(start + length)


def plant(
    scheme: Scheme,
    values: np.ndarray,
    other: np.ndarray,
    period: tuple[int, int],
    additive: Sequence[bool],
    per_step: int,
    precision: Precision,
    rng: np.random.Generator,
) -> None:
    """Tamper in place with one entity's raw readings (channels x time), over a period of steps."""
    start, stop = period[0] * per_step, period[1] * per_step
    original = values[:, start:stop]
    scene = Scene(original.copy(), values[:, :start], other[:, start:stop], np.array(additive), per_step, rng)
    tampered = np.asarray(scheme.tamper(scene), float)
    if tampered.shape != original.shape or np.isinf(tampered).any():
        raise InputError(f"scheme {scheme.name!r} must return finite readings or NaN, of shape {original.shape}")
    values[:, start:stop] = precision.keep(tampered, original, rng)


def typical(readings: np.ndarray) -> np.ndarray:
    """Each channel's mean, as a column."""
    return mean_of(readings)[..., None]
