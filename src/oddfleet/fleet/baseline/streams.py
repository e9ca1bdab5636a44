"""Departures -> streams: series of about unit noise, each of which shifts when one kind of thing changes."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.departures import Baseline
from oddfleet.fleet.baseline.filters import level_and_spread, local_mean, mean_of
from oddfleet.fleet.baseline.signals import SignalPlan

RHYTHMIC = 3
"""How many of the channels and ratios are watched for a change of rhythm."""


@dataclass(frozen=True)
class Stream:
    signal: int
    aspect: str
    """level, spread, following (of the peers' ups and downs) or rhythm."""
    name: str


def stream_list(plan: SignalPlan) -> list[Stream]:
    """The level of every signal comes first, so that a level stream has its signal's position."""
    names = [signal.name for signal in plan.signals]
    measured = range(len(plan.additive) + len(plan.ratios))
    streams = [Stream(at, "level", f"{name} level") for at, name in enumerate(names)]
    streams += [Stream(at, "spread", f"{names[at]} spread") for at in measured]
    streams += [Stream(at, "following", f"{names[at]} following of peers") for at in measured]
    if plan.timeline.rhythm > 1:
        streams += [Stream(at, "rhythm", f"{names[at]} rhythm strength") for at in measured[:RHYTHMIC]]
        waves = range(2 * _harmonics(plan.timeline.rhythm))
        for at in 0, plan.habit("reporting"):
            streams += [Stream(at, "rhythm", f"{names[at]} rhythm wave {wave + 1}") for wave in waves]
    return streams


def streams_of(baseline: Baseline, plan: SignalPlan) -> np.ndarray:
    """Entities x streams x steps, float32."""
    measured, rhythm = len(plan.additive) + len(plan.ratios), plan.timeline.rhythm
    level, spread = level_and_spread(baseline.departure, baseline.noise)
    reach = max(3, rhythm)
    quick = np.clip(level[:, :measured] - local_mean(level[:, :measured], reach), -2.5, 2.5)
    peers = baseline.expected[:, :measured] - baseline.cycle[:, :measured]
    parts = [level, spread[:, :measured], quick * _unit(peers - local_mean(peers, reach), quick)]
    if rhythm > 1:
        angle = 2 * np.pi * np.outer(1 + np.arange(_harmonics(rhythm)), np.arange(level.shape[2])) / rhythm
        waves = (np.sqrt(2) * np.vstack([np.cos(angle), np.sin(angle)])).astype(np.float32)
        first = quick[:, :RHYTHMIC]
        working = level[:, [plan.habit("reporting")]] - np.nan_to_num(level[:, [plan.habit("idle")]])
        parts += [first * _unit(baseline.cycle[:, : first.shape[1]], first), quick[:, :1] * waves]
        parts.append((working - local_mean(working, reach)) * waves)
    return np.concatenate(parts, axis=1)


def _harmonics(rhythm: int) -> int:
    return min(3, rhythm // 2)


def _unit(pattern: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The pattern at unit size over the steps that were seen, clipped so that no single holiday rules it."""
    size = 1.25 * mean_of(np.abs(pattern) + 0 * seen)
    return np.clip(pattern / (size[..., None] + np.float32(1e-5)), -2, 2)
