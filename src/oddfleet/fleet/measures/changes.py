"""The block of changes: the period that differs most from the rest of a life, and how each stream differs in it."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.baseline.streams import stream_list
from oddfleet.fleet.measures import contrasts, fades
from oddfleet.fleet.measures.blocks import Measure, Measured, Seen
from oddfleet.fleet.measures.contrasts import CHANGE, CLARITY, DROP, JUMP_IN, LATEST, RISE, SIZE
from oddfleet.fleet.periods import within

POOLED = (RISE, DROP, CHANGE, CLARITY, JUMP_IN, LATEST)


@dataclass(frozen=True)
class Changes:
    wander: np.ndarray
    """How much each stream ordinarily drifts."""

    @classmethod
    def fit(cls, streams: np.ndarray) -> "Changes":
        """From how much more the means of long blocks vary than independent noise would make them."""
        block = max(1, streams.shape[2] // 8)
        blocks = streams[..., : streams.shape[2] // block * block].reshape(*streams.shape[:2], -1, block)
        count = (blocks == blocks).sum(axis=-1)
        excess = (count * (mean_of(blocks) - mean_of(streams)[..., None]) ** 2).sum(axis=-1)
        excess /= np.maximum((count > 0).sum(axis=-1) - 1, 1)
        return cls((np.maximum(np.quantile(excess, 0.7, axis=0) / 1.2 - 1, 0) / np.sqrt(block)).astype(np.float32))

    def measure(self, seen: Seen) -> Measured:
        plan, baseline, streams = seen.plan, seen.baseline, seen.streams.copy()
        names, signals = stream_list(plan), range(len(plan.signals))
        if self.wander.shape != (len(names),):
            raise ValueError("the drifts are not those of these streams")
        weight = np.array([1.0 if stream.aspect == "level" else 0.7 for stream in names])
        found, spans = contrasts.find_changes(streams, self.wander, weight)
        ramps, ramp_periods = fades.find_fades(streams[:, seen.described], spans)
        (first, start, stop, last), steps = spans.T, streams.shape[2]
        life, size = np.maximum(last - first, 1), found[:, SIZE, : len(signals)] * baseline.noise
        alike = size[:, plan.relative]
        uneven = alike.std(axis=1) / (np.abs(alike).mean(axis=1) + 1e-6) if alike.size else np.zeros(len(size))
        during = np.where(within(start, stop, steps)[:, None], baseline.expected + baseline.departure, np.nan)
        noise = baseline.noise[:, seen.described]
        measures = [
            *(Measure(name, found[:, at], of=names) for at, name in enumerate(contrasts.MEASURES)),
            *(Measure(name, ramps[:, at], of=seen.described) for at, name in enumerate(fades.MEASURES)),
            Measure("depth of the fade", ramps[:, 0] * noise, of=seen.described),
            Measure("height of the growth", ramps[:, 1] * noise, of=seen.described),
            Measure("noise", baseline.noise, of=signals),
            Measure("relative change", size, of=signals),
            Measure("highest spike", np.fmax.reduce(baseline.departure, axis=2) / baseline.noise, of=signals),
            Measure("deepest dip", np.fmax.reduce(-baseline.departure, axis=2) / baseline.noise, of=signals),
            Measure("mean in the period", mean_of(during), of=signals),
            Measure("period length", (stop - start) / life, "period"),
            Measure("period start", start / steps, "period"),
            Measure("time since the period", (last - stop) / life, "period"),
            Measure("length of life", life / steps, "period"),
            Measure("breaks in activity", _breaks(seen), "period"),
            Measure("unevenness of the change", uneven, "period"),
        ]
        for at in POOLED:
            name, strength = f"all signals: {contrasts.MEASURES[at]}", np.abs(found[:, at])
            measures.append(Measure(f"{name}, strongest", strength.max(axis=1), "any change"))
            measures.append(Measure(f"{name}, overall", np.sqrt((strength**2).sum(axis=1)), "any change"))
        for aspect in dict.fromkeys(stream.aspect for stream in names):
            strength = np.linalg.norm(found[:, CHANGE, [stream.aspect == aspect for stream in names]], axis=1)
            measures.append(Measure(f"all signals: change of {aspect}", strength, "any change"))
        _, start, stop, _ = fades.dated_by_ramp(spans, found[:, CHANGE], ramps, ramp_periods).T
        credit = np.zeros(size.shape)
        np.add.at(credit.T, [stream.signal for stream in names], found[:, CHANGE].T ** 2)
        return Measured(measures, within(start, stop, steps), credit / (credit.sum(axis=1, keepdims=True) + 1e-9))


def _breaks(seen: Seen) -> np.ndarray:
    """How often the entity came back from more than one step away."""
    plan, departure = seen.plan, seen.baseline.departure
    away = (departure[:, plan.habit("reporting")] < -0.4) | (departure[:, plan.habit("idle")] > 0.4)
    working = seen.signals[:, plan.habit("idle")] == 0
    return (np.diff(np.maximum.accumulate(working * np.cumsum(away, axis=1), axis=1), axis=1) > 1).sum(axis=1)
