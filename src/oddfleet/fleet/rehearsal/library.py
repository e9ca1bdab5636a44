"""The schemes that every fleet rehearses, and the honest stories that must not be taken for them.

They are broad on purpose: one channel or all, sudden or gradual, steady or intermittent, slight or gross.
"""

import numpy as np

from oddfleet.fleet.baseline.filters import local_mean
from oddfleet.fleet.rehearsal.schemes import Scene, Scheme, typical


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


def _some_steps(scene: Scene) -> np.ndarray:
    """For each reading, whether it falls in: scattered steps, fixed weekdays, or alternating runs."""
    rng, steps, share = scene.rng, scene.steps, scene.rng.uniform(0.2, 0.7)
    pattern = rng.integers(3)
    if pattern == 0:
        chosen = rng.random(steps) < share
    elif pattern == 1:
        chosen = np.resize(rng.permutation(7) < round(7 * share), steps)
    else:
        chosen = np.cumsum(rng.random(steps) < 0.2) % 2 == 0
    chosen[0] |= not chosen.any()
    return scene.spread_out(chosen)


def _days(scene: Scene) -> np.ndarray:
    return scene.readings.reshape(len(scene.readings), scene.steps, scene.per_step)


def _stop(scene: Scene, when: np.ndarray) -> np.ndarray:
    """Record nothing at these readings: zeros, or no rows at all."""
    if scene.rng.random() < 0.5:
        scene.readings[:, when] = np.nan
    else:
        channels = np.flatnonzero(scene.additive) if scene.additive.any() else np.zeros(1, int)
        scene.readings[np.ix_(channels, when)] *= 0
    return scene.readings


def rescale(scene: Scene) -> np.ndarray:
    return _scaled(scene, _factor(scene))


def offset(scene: Scene) -> np.ndarray:
    channels = scene.some_channels()
    scene.readings[channels] += scene.rng.choice([-1, 1]) * scene.between(0.8, 5) * _swing(scene.readings[channels])
    return scene.readings


def fade(scene: Scene) -> np.ndarray:
    return _scaled(scene, 1 + (_factor(scene) ** 1.5 - 1) * np.linspace(0, 1, scene.readings.shape[1]))


def wear(scene: Scene) -> np.ndarray:
    channels = scene.some_channels()
    growth = np.linspace(0, 1, scene.readings.shape[1]) ** scene.rng.uniform(1, 3)
    scene.readings[channels] += scene.between(3, 20) * growth * _swing(scene.readings[channels])
    return scene.readings


def degrade(scene: Scene) -> np.ndarray:
    """Several channels move a little at once, each its own way, as in a machine that is wearing out."""
    rng, channels = scene.rng, len(scene.readings)
    ways = rng.standard_normal((channels, 1)) * (rng.random((channels, 1)) < rng.uniform(0.3, 1))
    growth = np.linspace(0.1, 1, scene.readings.shape[1]) ** rng.uniform(0, 3)
    size = scene.between(3, 12) / max(float(np.linalg.norm(ways)), 1e-9)
    return scene.readings + size * ways * growth * _swing(scene.readings)


def skim_some_days(scene: Scene) -> np.ndarray:
    return _scaled(scene, np.where(_some_steps(scene), _factor(scene) ** 1.5, 1))


def skim_at_random(scene: Scene) -> np.ndarray:
    low = scene.rng.uniform(0, 0.6)
    draws = low + scene.rng.uniform(0.3, 1.1 - low) * scene.draws()
    return _scaled(scene, draws if scene.rng.random() < 0.6 else scene.spread_out(draws[: scene.steps]))


def spikes(scene: Scene) -> np.ndarray:
    channels = scene.some_channels()
    hit = scene.draws() < scene.between(0.08, 0.3)
    scene.readings[channels] += hit * scene.between(4, 20) * _swing(scene.readings[channels])
    return scene.readings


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
    factor = 1 if draw < 0.25 else own / other * (1 if draw < 0.7 else _factor(scene, rise=0.5))
    return scene.other * np.where(scene.additive, factor, 1)[:, None]


def replay(scene: Scene) -> np.ndarray:
    """Send a stretch of old readings again and again."""
    known = scene.before.shape[1] // scene.per_step
    old = scene.before[:, -scene.per_step * min(known, int(scene.rng.choice([1, 7, 10, 14, 28]))) :]
    again = np.tile(old, -(-scene.readings.shape[1] // old.shape[1]))[:, : scene.readings.shape[1]]
    return np.where(np.isnan(again), typical(scene.before), again) + 0 * scene.readings


def shuffle_days(scene: Scene) -> np.ndarray:
    days = _days(scene)
    there = np.flatnonzero((days[0] == days[0]).any(axis=1))
    days[:, there] = days[:, scene.rng.permutation(there) if scene.rng.random() < 0.5 else np.roll(there, 2)]
    return scene.readings


def move_hours(scene: Scene) -> np.ndarray:
    days, draw = _days(scene), scene.rng.random()
    order = np.roll(np.arange(scene.per_step), max(1, round(scene.per_step * scene.rng.uniform(0.12, 0.88))))
    if draw < 0.55:
        order = np.arange(scene.per_step)[::-1] if draw < 0.4 else scene.rng.permutation(scene.per_step)
    return days[:, :, order].reshape(scene.readings.shape)


def cut_hours(scene: Scene) -> np.ndarray:
    """Lose all or part of some hours of each day: the same hours, or others every day."""
    rng, days = scene.rng, scene.steps if scene.rng.random() < 0.5 else 1
    hour = (np.arange(scene.per_step) / scene.per_step - rng.random((days, 1))) % 1
    lost = np.resize(hour < rng.uniform(0.12, 0.6, (days, 1)), scene.readings.shape[1])
    return _scaled(scene, np.where(lost, max(0, rng.uniform(-0.6, 0.6)), 1))


def drop_out(scene: Scene) -> np.ndarray:
    scattered = scene.draws() < scene.rng.uniform(0.15, 0.6)
    return _stop(scene, scattered if scene.rng.random() < 0.3 else _some_steps(scene))


def bursts(scene: Scene) -> np.ndarray:
    """Long idleness, and a few busy days in between."""
    busy = np.zeros(scene.steps, bool)
    for start in scene.rng.integers(0, scene.steps, 1 + scene.steps // int(scene.rng.integers(15, 60))):
        busy[start : start + scene.rng.integers(1, max(2, min(9, scene.steps // 3)))] = True
    scene.readings[scene.additive] *= scene.between(1, 4)
    return _stop(scene, scene.spread_out(~busy))


def go_dead(scene: Scene) -> np.ndarray:
    return _scaled(scene, 0)


def close_and_reopen(scene: Scene) -> np.ndarray:
    """A holiday or a refit: one closure of up to six weeks, then business as before, or better."""
    closed = min(round(scene.between(2, 42)), max(1, scene.steps // 3))
    since = np.arange(scene.steps) - closed
    better = max(0, scene.rng.uniform(-0.2, 0.4)) * (1 + 2 * np.exp(-np.abs(since) / 4))
    scene.readings[scene.additive] *= scene.spread_out(1 + better)
    return _stop(scene, scene.spread_out(since < 0))


def one_odd_day(scene: Scene) -> np.ndarray:
    scene.readings[scene.additive, : scene.per_step] *= scene.between(0.3, 2.5)
    return scene.readings


SCHEMES = (
    Scheme("rescale", rescale, "level", 4),
    Scheme("offset", offset, "level", 1),
    Scheme("fade", fade, "drift", 2),
    Scheme("wear", wear, "drift", 0.5),
    Scheme("degrade", degrade, "drift", 0.7),
    Scheme("skim some days", skim_some_days, "intermittent", 1.5),
    Scheme("skim at random", skim_at_random, "intermittent", 1),
    Scheme("spikes", spikes, "spread", 0.5),
    Scheme("jitter", jitter, "spread", 0.5),
    Scheme("cap", cap, "flattening", 1),
    Scheme("flatten", flatten, "flattening", 1),
    Scheme("smooth", smooth, "flattening", 0.4),
    Scheme("round down", round_down, "flattening", 0.3),
    Scheme("invent", invent, "flattening", 1),
    Scheme("take over", take_over, "takeover", 2.5),
    Scheme("replay", replay, "timing", 0.7),
    Scheme("shuffle days", shuffle_days, "timing", 0.7),
    Scheme("move hours", move_hours, "hours", 3, sub_daily=True),
    Scheme("cut hours", cut_hours, "gaps", 1.5, sub_daily=True),
    Scheme("drop out", drop_out, "gaps", 1),
    Scheme("bursts", bursts, "gaps", 1),
    Scheme("go dead", go_dead, "gaps", 0.3),
)
LIFELONG = (skim_some_days, skim_at_random, spikes, jitter, cap, flatten, smooth, round_down, invent, shuffle_days,
            move_hours, cut_hours, drop_out, bursts)  # fmt: skip
"""What would show even if it had gone on from the first reading. A lower level would not: that is a smaller shop."""
HONEST_STORIES = (
    Scheme("close and reopen", close_and_reopen, "honest", 2),
    Scheme("one odd day", one_odd_day, "honest", 1),
)
