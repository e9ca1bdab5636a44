"""The block of hours: how the main channel's day changed, slot by slot. A single day is too noisy to show it."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.measures.blocks import Measure, Measured, Seen
from oddfleet.fleet.periods import within

SLOTS = 48
CUTS = 14
HYPOTHESIS = "daily shape"


@dataclass(frozen=True)
class Hours:
    def measure(self, seen: Seen) -> Measured:
        if seen.plan.timeline.stride == 1:
            return Measured([])
        logs, there = _log_days(seen)
        level = logs.mean(axis=2, keepdims=True)
        form = logs - level
        marks = _most_different(form, there)
        inside, outside = (there & marks, there & ~marks)
        worth = np.sqrt(inside.sum(axis=1) * outside.sum(axis=1) / np.maximum(there.sum(axis=1), 1))[:, None]

        def compared(days: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """The means in the period and outside it, and the t statistic of their difference."""
            now, usual = _mean_day(days, inside), _mean_day(days, outside)
            variance = _mean_day((days - np.where(marks[..., None], now[:, None], usual[:, None])) ** 2, there)
            return now, usual, (now - usual) * worth / np.sqrt(variance + 0.2 * variance.mean(1, keepdims=True) + 1e-6)

        now, usual, t = compared(form)
        slots, gap = form.shape[2], now - usual
        moved = usual[:, (np.arange(slots) - np.arange(1, slots)[:, None]) % slots]
        missed = (gap**2).mean(axis=1) + 1e-6
        jump_now, jump_usual, jumps = compared(logs - np.roll(logs, 1, axis=2))
        whole = np.sort(gap + _mean_day(level, inside) - _mean_day(level, outside), axis=1)
        sharp = np.sort(np.stack([jumps.max(axis=1), -jumps.min(axis=1)]), axis=0)
        lost, left = _lowest_band(gap)
        values = {
            "strength of the change": np.sqrt((t**2).mean(axis=1)),
            "size of the change": np.sqrt(missed),
            "change against the usual swing": np.sqrt(missed) / (usual.std(axis=1) + 0.02),
            "swing against the usual": (now.std(axis=1) + 0.02) / (usual.std(axis=1) + 0.02),
            "left after shifting the clock": ((now[:, None] - moved) ** 2).mean(axis=2).min(axis=1) / missed,
            "left after reversing the day": ((now - usual[:, ::-1]) ** 2).mean(axis=1) / missed,
            "lost in a band of hours": lost,
            "left after that loss": left / missed,
            "strongest fall": -t.min(axis=1),
            "strongest rise": t.max(axis=1),
            "sharper edge": sharp[1],
            "other edge": sharp[0],
            "height of the edges": np.minimum((jump_now - jump_usual).max(1), (jump_usual - jump_now).max(1)),
            "lowest hours": whole[:, slots // 10],
            "typical hours": whole[:, slots // 2],
            "highest hours": whole[:, -1 - slots // 10],
            "lowest hours against the typical": whole[:, slots // 10] - whole[:, slots // 2],
        }
        measures = [Measure(f"hours, {name}", value[:, None], HYPOTHESIS, [0]) for name, value in values.items()]
        return Measured(measures, marks)


def _lowest_band(gap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far the best-fitting run of slots lies below the others, and the mean square that this leaves."""
    slots = gap.shape[1]
    widths = np.arange(max(1, slots // 12), max(2, slots * 5 // 8))
    sums = np.cumsum(np.tile(gap, 2), axis=1)
    lowest = (sums[:, np.arange(slots) + widths[:, None]] - sums[:, None, :slots]).min(axis=2)
    depth = -lowest * slots / (widths * (slots - widths))
    best = (explained := -lowest * depth / slots).argmax(axis=1)[:, None]
    return np.take_along_axis(depth, best, 1)[:, 0], (gap**2).mean(axis=1) - explained.max(axis=1)


def _log_days(seen: Seen) -> tuple[np.ndarray, np.ndarray]:
    """Entities x days x slots on a log scale, with a missing slot at its usual value; and which days count."""
    days = seen.plan.timeline.by_step(seen.values[:, 0]).astype(np.float32)
    if (pooled := next(n for n in range(-(-days.shape[2] // SLOTS), days.shape[2] + 1) if days.shape[2] % n == 0)) > 1:
        days = days.reshape(*days.shape[:2], -1, pooled).mean(axis=3)
    knee = 0.05 * mean_of(np.abs(days).reshape(len(days), -1))[:, None, None] + np.float32(1e-12)
    logs = np.copysign(np.log1p(np.abs(days) / knee), days)
    there = ~np.isnan(seen.signals[:, 0])
    logs = np.where(np.isnan(logs), mean_of(logs.swapaxes(1, 2))[:, None], logs)
    return logs * there[..., None], there


def _mean_day(days: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    weight = chosen.astype(np.float32) / np.maximum(chosen.sum(axis=1, keepdims=True, dtype=np.float32), 1)
    return (weight[:, None] @ days)[:, 0]


def _most_different(form: np.ndarray, there: np.ndarray) -> np.ndarray:
    """The run of days whose mean form lies farthest from the others'. None starts on the first day."""
    days = form.shape[1]
    away = (form - _mean_day(form, there)[:, None]) * there[..., None]
    variance = _mean_day(away**2, there)
    away /= np.sqrt(variance + 0.2 * variance.mean(axis=1, keepdims=True) + 1e-6)[:, None]
    cuts = np.unique(np.linspace(0, days, 2 * CUTS + 1).round().astype(int))[2:]
    sums, counts = np.cumsum(away, axis=1)[:, cuts - 1], np.cumsum(there, axis=1)[:, cuts - 1]
    products = sums @ sums.swapaxes(1, 2)
    start, stop = np.triu_indices(len(cuts), 2)
    distance = products[:, start, start] + products[:, stop, stop] - 2 * products[:, start, stop]
    inside, total = counts[:, stop] - counts[:, start], counts[:, -1:]
    strength = distance * total / np.maximum(inside * (total - inside), 1) * (total - inside >= 3)
    best = (strength * np.where(stop == len(cuts) - 1, 1, 0.9)).argmax(axis=1)
    return within(cuts[start[best]], cuts[stop[best]], days)
