"""The schemes that every fleet rehearses, and the honest stories that must not be taken for them."""

import numpy as np

from oddfleet.fleet.rehearsal import parts as p
from oddfleet.fleet.rehearsal.parts import Composed, Part
from oddfleet.fleet.rehearsal.schemes import Scene, Scheme


def _scheme(
    name: str, family: str, weight: float, about: str, *parts: Part, lifelong: bool = False, sub_daily: bool = False
) -> Scheme:
    timings = tuple(part for part in parts if part in p.TIMINGS)
    tamper = Composed(tuple(part for part in parts if part not in timings), timings)
    return Scheme(name, tamper, family, weight, sub_daily, about, lifelong)


# fmt: off
SCHEMES = (
    _scheme("rescale", "level", 4, "Readings are cut, or raised, by a fixed share.", p.rescale),
    _scheme("offset", "level", 0.7, "A fixed amount is added or taken off.", p.offset),
    _scheme("fade", "drift", 2, "Readings slowly fall, or rise.", p.cut_deeply, p.growing),
    _scheme("wear", "drift", 0.4, "One reading climbs ever faster.", p.surge, p.accelerating),
    _scheme("degrade", "drift", 0.7, "Several sensors drift a little at once.", p.shift_sensors, p.accelerating),
    _scheme("skim some days", "intermittent", 1.2, "Some days are cut.", p.cut_deeply, p.on_some_steps, lifelong=True),
    _scheme("skim at random", "intermittent", 1, "Each reading is cut by another share.", p.skim_unevenly,
            lifelong=True),
    _scheme("spikes", "spread", 0.3, "Some readings are far too high.", p.surge, p.now_and_then, lifelong=True),
    _scheme("jitter", "spread", 0.4, "Readings jump about their true values.", p.jitter, lifelong=True),
    _scheme("cap", "flattening", 0.8, "Readings never pass a ceiling.", p.cap, lifelong=True),
    _scheme("flatten", "flattening", 0.8, "An average is reported in place of readings.", p.flatten, lifelong=True),
    _scheme("smooth", "flattening", 0.3, "Readings are evened out over a few steps.", p.smooth, lifelong=True),
    _scheme("round down", "flattening", 0.3, "Readings are rounded down.", p.round_down, lifelong=True),
    _scheme("invent", "flattening", 0.8, "Readings are made up, blind to the calendar.", p.invent, lifelong=True),
    _scheme("take over", "takeover", 3.5, "Another entity's readings take their place.", p.take_over),
    _scheme("replay", "timing", 0.6, "Old readings are sent again and again.", p.replay, lifelong=True),
    _scheme("shuffle days", "timing", 0.6, "Readings are booked on the wrong days.", p.shuffle_days, lifelong=True),
    _scheme("move hours", "hours", 3, "The clock is shifted, reversed or scrambled.", p.move_hours,
            lifelong=True, sub_daily=True),
    _scheme("cut hours", "lost hours", 3, "Some hours of each day are cut or lost.", p.cut_deeply, p.read_zero,
            p.at_some_hours, lifelong=True, sub_daily=True),
    _scheme("drop out", "gaps", 0.8, "Some readings are zero or absent.", p.fall_idle, p.on_some_steps,
            p.now_and_then, lifelong=True),
    _scheme("bursts", "gaps", 1, "Long idleness, with a few busy days.", p.fall_idle, p.between_bursts, lifelong=True),
    _scheme("go dead", "gaps", 0.7, "It goes on reporting, but reads zero.", p.read_zero),
    _scheme("composed", "composed", 3, "Any of the changes above, with any of their timings.", *p.CHANGES, *p.TIMINGS),
)
# fmt: on


def close_and_reopen(scene: Scene) -> np.ndarray:
    """A holiday or a refit: one closure of up to six weeks, then business as before, or better."""
    closed = min(round(scene.between(2, 42)), max(1, scene.steps // 3))
    since = np.arange(scene.steps) - closed
    better = max(0, scene.rng.uniform(-0.2, 0.4)) * (1 + 2 * np.exp(-np.abs(since) / 4))
    scene.readings[scene.additive] *= scene.spread_out(1 + better)
    opened = scene.readings.copy()
    return np.where(scene.spread_out(since < 0), p.fall_idle(scene), opened)


def one_odd_day(scene: Scene) -> np.ndarray:
    scene.readings[scene.additive, : scene.per_step] *= scene.between(0.3, 2.5)
    return scene.readings


HONEST_STORIES = (
    Scheme("close and reopen", close_and_reopen, "honest", 2),
    Scheme("one odd day", one_odd_day, "honest", 1),
)
