"""What a day of sub-daily readings looked like, in a few numbers."""

import numpy as np

from oddfleet.parallel import kernel

# The first five are in the channel's units. The others have none.
MEASURES = (
    "level",
    "base load",
    "typical reading",
    "peak",
    "swing",
    "roughness",
    "smoothness",
    "idle share",
    "repeated readings",
    "likeness to its usual day",
    "likeness to its peers' day",
    "night against noon",
    "morning against evening",
    "likeness to its usual order of hours",
    "share of rising readings",
)
IN_UNITS = 5
SHARES = ("idle share", "repeated readings", "share of rising readings")
USUAL_DAYS = 14


def day_shapes(days: np.ndarray, additive: bool, fleet_day: np.ndarray) -> np.ndarray:
    """Entities x days x readings in, entities x measures x days out."""
    days = np.ascontiguousarray(days)
    angle = 2 * np.pi * (np.arange(days.shape[2]) + 0.5) / days.shape[2]
    patterns = np.stack([fleet_day, np.cos(angle), np.sin(angle)])
    shapes = np.full((len(days), len(MEASURES), days.shape[1]), np.nan)
    _measure(days, np.sort(days, axis=2), additive, patterns, shapes)
    return shapes


@kernel
def _likeness(day: np.ndarray, pattern: np.ndarray) -> float:
    """Correlation over the readings that are there; 0 if either side is flat."""
    n = x = y = xx = yy = xy = 0.0
    for i in range(len(day)):
        if day[i] == day[i]:
            n += 1
            x += day[i]
            y += pattern[i]
            xx += day[i] * day[i]
            yy += pattern[i] * pattern[i]
            xy += day[i] * pattern[i]
    spread = (xx - x * x / n) * (yy - y * y / n)
    return (xy - x * y / n) / np.sqrt(spread) if spread > 1e-12 else 0.0


@kernel
def _measure(days: np.ndarray, ordered: np.ndarray, additive: bool, patterns: np.ndarray, shapes: np.ndarray) -> None:
    entities, count, width = days.shape
    form = np.zeros((count, width))
    for entity in range(entities):
        usual, others, mass = np.zeros(width), np.zeros(width), np.zeros(width)
        out = shapes[entity]
        learnt, last_learnt = 0, -1
        for d in range(count):
            for i in range(width):
                if days[entity, d, i] == days[entity, d, i]:
                    mass[i] += abs(days[entity, d, i])
        for d in range(count):
            day, rank = days[entity, d], ordered[entity, d]
            n = zeros = repeats = rises = 0
            total = moves = seen = whole = 0.0
            for i in range(width):
                whole += mass[i]
                if day[i] == day[i]:
                    n += 1
                    total += day[i]
                    seen += mass[i]
                    zeros += day[i] == 0
                    if i and day[i - 1] == day[i - 1]:
                        moves += abs(day[i] - day[i - 1])
                        repeats += day[i] == day[i - 1] and day[i] != 0
                        rises += int(day[i] > day[i - 1]) - int(day[i] < day[i - 1])
            # A day with gaps is scaled up by what those hours usually carry. Too little of a day says nothing.
            if n == 0 or seen < 0.3 * whole:
                continue
            mean, swing = total / n, 0.0
            for i in range(n):
                swing += abs(rank[i] - mean) / n
            if swing < 1e-9 * abs(mean):
                swing = 0.0
            out[0, d] = (total * whole / seen if seen else total) if additive else mean
            out[1, d], out[2, d], out[3, d], out[4, d] = rank[n // 16], rank[n // 2], rank[n - 1], swing
            out[5, d] = moves / (n * swing) if swing else 0.0
            out[7, d], out[8, d], out[14, d] = zeros / n, repeats / n, 0.5 + rises / (2 * n)
            # Squashed, so that one spike does not decide a day's form.
            for i in range(width):
                away = (day[i] - rank[n // 2]) / swing if swing else 0.0 * day[i]
                form[d, i] = away / (1 + abs(away))
                if learnt < USUAL_DAYS and day[i] == day[i]:
                    usual[i] += form[d, i]
            if learnt < USUAL_DAYS:
                learnt, last_learnt = learnt + 1, d
        for d in range(count):
            if out[0, d] != out[0, d]:
                continue
            for i in range(width):
                others[i] = form[d, i - 1] if form[d, i - 1] == form[d, i - 1] else 0.0
            out[6, d] = _likeness(form[d], others)
            for i in range(width):  # A day is no part of the usual day that it is held against.
                others[i] = usual[i] - (form[d, i] if d <= last_learnt and form[d, i] == form[d, i] else 0.0)
            out[9, d] = _likeness(form[d], others)
            out[13, d] = _likeness(form[d], others - others[::-1])
            for p in range(3):
                out[10 + p, d] = _likeness(form[d], patterns[p])
