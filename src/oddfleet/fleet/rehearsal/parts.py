"""The parts from which schemes are composed: how readings are changed, and when.

A change rewrites the whole period, in channels of its own choice. A timing says how much of that each reading gets.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.filters import local_mean
from oddfleet.fleet.rehearsal.schemes import Scene, typical

Part = Callable[[Scene], np.ndarray]


@dataclass(frozen=True)
class Composed:
    """Tampers with one of its changes and one of its timings, drawn anew each time."""

    changes: tuple[Part, ...]
    timings: tuple[Part, ...] = ()
    """None stands for the whole period."""

    def __call__(self, scene: Scene) -> np.ndarray:
        change = self.changes[scene.rng.integers(len(self.changes))]
        if not self.timings:
            return change(scene)
        strength = self.timings[scene.rng.integers(len(self.timings))](scene)
        before = scene.readings.copy()
        after = change(scene)
        blended = before + strength * (after - before)
        # A reading cannot be half absent: it goes with the chance that its strength gives.
        whole = np.where(scene.draws() < strength, after, before)
        return np.where(np.isnan(blended) | (strength == 1), whole, blended)


def _factor(scene: Scene, rise: float = 0.18) -> float:
    """How much of a reading is left: mostly a cut of 12% to 95%, sometimes a rise."""
    size = scene.between(0.13, 1.2) if scene.rng.random() < 0.8 else scene.between(1.2, 3.0)
    return float(np.exp(min(size * 1.5, 2.0) if scene.rng.random() < rise else -size))


def _scaled(scene: Scene, factor: float | np.ndarray) -> np.ndarray:
    scene.readings[scene.some_channels()] *= factor
    return scene.readings


def _swing(readings: np.ndarray) -> np.ndarray:
    """Each channel's usual distance from its mean. A channel that never moves gets a size all the same."""
    swing = typical(np.abs(readings - typical(readings)))
    return np.where(swing > 0, swing, np.maximum(0.05 * np.abs(typical(readings)), 1))


def _days(scene: Scene) -> np.ndarray:
    return scene.readings.reshape(len(scene.readings), scene.steps, scene.per_step)


def rescale(scene: Scene) -> np.ndarray:
    return _scaled(scene, _factor(scene))


def cut_deeply(scene: Scene) -> np.ndarray:
    return _scaled(scene, _factor(scene) ** 1.5)


def offset(scene: Scene) -> np.ndarray:
    channels = scene.some_channels()
    scene.readings[channels] += scene.rng.choice([-1, 1]) * scene.between(0.8, 5) * _swing(scene.readings[channels])
    return scene.readings


def surge(scene: Scene) -> np.ndarray:
    channels = scene.some_channels()
    scene.readings[channels] += scene.between(4, 20) * _swing(scene.readings[channels])
    return scene.readings


def shift_sensors(scene: Scene) -> np.ndarray:
    """Several channels move a little at once, each its own way."""
    rng, channels = scene.rng, len(scene.readings)
    ways = rng.standard_normal((channels, 1)) * (rng.random((channels, 1)) < rng.uniform(0.3, 1))
    size = scene.between(3, 12) / max(float(np.linalg.norm(ways)), 1e-9)
    return scene.readings + size * ways * _swing(scene.readings)


def skim_unevenly(scene: Scene) -> np.ndarray:
    low = scene.rng.uniform(0, 0.6)
    draws = low + scene.rng.uniform(0.3, 1.1 - low) * scene.draws()
    return _scaled(scene, draws if scene.rng.random() < 0.6 else scene.spread_out(draws[: scene.steps]))


def jitter(scene: Scene) -> np.ndarray:
    size = scene.between(0.2, 0.9)
    return _scaled(scene, np.exp(scene.rng.normal(-(size**2) / 2, size, scene.readings.shape[1])))


def cap(scene: Scene) -> np.ndarray:
    for channel in scene.some_channels():
        readings = scene.readings[channel]
        np.minimum(readings, typical(readings) * scene.rng.uniform(0.5, 1.05), out=readings)
    return scene.readings


def flatten(scene: Scene) -> np.ndarray:
    """Report the mean of the period, or of each day, with little or none of the true movement."""
    channels = scene.some_channels()
    daily = scene.per_step > 1 and scene.rng.random() < 0.6
    mean = scene.spread_out(typical(_days(scene))[..., 0]) if daily else typical(scene.readings)
    left = max(0, scene.rng.uniform(-0.4, 0.4))
    scene.readings[channels] = (mean + left * (scene.readings - mean))[channels]
    return scene.readings


def smooth(scene: Scene) -> np.ndarray:
    channels = scene.some_channels()
    level = local_mean(scene.readings[channels], int(scene.rng.integers(2, 8)))
    scene.readings[channels] = level + 0 * scene.readings[channels]
    return scene.readings


def round_down(scene: Scene) -> np.ndarray:
    channels = scene.some_channels()
    unit = 10 ** np.round(np.log10(_swing(scene.readings[channels])) + scene.rng.uniform(-0.3, 0.3))
    scene.readings[channels] = np.floor(scene.readings[channels] / unit) * unit
    return scene.readings


def invent(scene: Scene) -> np.ndarray:
    """Make up readings around a level, blind to the calendar."""
    level = typical(flatten(scene)) * (_factor(scene, rise=0.1) if scene.rng.random() < 0.6 else 1)
    draws = 1 + scene.between(0.05, 0.9) * scene.rng.uniform(-1, 1, scene.readings.shape[1])
    channels = scene.some_channels()
    scene.readings[channels] = (level * draws + 0 * scene.readings)[channels]
    return scene.readings


def take_over(scene: Scene) -> np.ndarray:
    """Another entity's readings: as they are, at some other size, or matched to the old level."""
    own, other = typical(scene.readings)[0, 0], typical(scene.other)[0, 0]
    if not other:
        return rescale(scene)
    draw = scene.rng.random()
    factor = 1 if draw < 0.35 else own / other * (1 if draw < 0.8 else _factor(scene, rise=0.5))
    return scene.other * np.where(scene.additive, factor, 1)[:, None]


def replay(scene: Scene) -> np.ndarray:
    """Send a stretch of old readings again and again."""
    past = scene.before if scene.before.shape[1] else scene.readings
    old = past[:, -scene.per_step * int(scene.rng.choice([1, 7, 10, 14, 28])) :]
    again = np.tile(old, -(-scene.readings.shape[1] // old.shape[1]))[:, : scene.readings.shape[1]]
    return np.where(np.isnan(again), typical(past), again) + 0 * scene.readings


def shuffle_days(scene: Scene) -> np.ndarray:
    days, rng = _days(scene), scene.rng
    there = np.flatnonzero((days[0] == days[0]).any(axis=1))
    days[:, there] = days[:, rng.permutation(there) if rng.random() < 0.5 else np.roll(there, rng.integers(1, 4))]
    return scene.readings


def move_hours(scene: Scene) -> np.ndarray:
    """A clock that is off by an hour or more, runs backwards, or is scrambled."""
    rng, order = scene.rng, np.arange(scene.per_step)
    if (draw := rng.random()) < 0.6:
        order = np.roll(order, rng.choice([-1, 1]) * max(1, round(scene.per_step * scene.between(0.05, 0.5))))
    else:
        order = order[::-1] if draw < 0.9 else rng.permutation(order)
    return _days(scene)[:, :, order].reshape(scene.readings.shape)


def read_zero(scene: Scene) -> np.ndarray:
    return _scaled(scene, 0)


def fall_idle(scene: Scene) -> np.ndarray:
    """Record nothing: zeros, or no rows at all."""
    if scene.rng.random() < 0.5:
        return scene.readings * np.nan
    scene.readings[scene.additive if scene.additive.any() else 0] *= 0
    return scene.readings


def growing(scene: Scene) -> np.ndarray:
    return np.linspace(0, 1, scene.readings.shape[1])


def accelerating(scene: Scene) -> np.ndarray:
    return np.linspace(0.1, 1, scene.readings.shape[1]) ** scene.rng.uniform(0.5, 3)


def on_some_steps(scene: Scene) -> np.ndarray:
    """Scattered steps, fixed weekdays, or alternating runs."""
    rng, steps, share = scene.rng, scene.steps, scene.rng.uniform(0.2, 0.7)
    if (pattern := rng.integers(3)) == 0:
        chosen = rng.random(steps) < share
    elif pattern == 1:
        chosen = np.resize(rng.permutation(7) < round(7 * share), steps)
    else:
        chosen = np.cumsum(rng.random(steps) < 0.2) % 2 == 0
    chosen[0] |= not chosen.any()
    return scene.spread_out(chosen)


def now_and_then(scene: Scene) -> np.ndarray:
    return scene.draws() < scene.between(0.08, 0.4)


def at_the_peaks(scene: Scene) -> np.ndarray:
    return scene.readings[0] > typical(scene.readings[0]) + scene.rng.uniform(0, 1) * _swing(scene.readings[0])


def at_some_hours(scene: Scene) -> np.ndarray:
    """The same hours of each day, or others every day."""
    if scene.per_step == 1:
        return on_some_steps(scene)
    rng, days = scene.rng, scene.steps if scene.rng.random() < 0.3 else 1
    hour = (np.arange(scene.per_step) / scene.per_step - rng.random((days, 1))) % 1
    return np.resize(hour < rng.uniform(0.12, 0.6, (days, 1)), scene.readings.shape[1])


def between_bursts(scene: Scene) -> np.ndarray:
    """All but a few short runs of steps, which are made busier."""
    busy = np.zeros(scene.steps, bool)
    for start in scene.rng.integers(0, scene.steps, 1 + scene.steps // int(scene.rng.integers(15, 60))):
        busy[start : start + scene.rng.integers(1, max(2, min(9, scene.steps // 3)))] = True
    scene.readings[scene.additive] *= scene.between(1, 4)
    return scene.spread_out(~busy)


CHANGES = (
    rescale, cut_deeply, offset, surge, shift_sensors, skim_unevenly, jitter, cap, flatten, smooth, round_down, invent,
    take_over, replay, shuffle_days, read_zero, fall_idle,
)  # fmt: skip
TIMINGS = (growing, accelerating, on_some_steps, now_and_then, at_the_peaks, at_some_hours, between_bursts)
