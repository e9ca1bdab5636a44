"""Kernels on float32 series with gaps. Each takes entities x signals x steps, and treats every series alone."""

import numpy as np

from oddfleet.parallel import kernel


def _rows(series: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(series, np.float32).reshape(-1, series.shape[-1])


def mean_of(series: np.ndarray) -> np.ndarray:
    """The mean of the values that are there, along the last axis; 0 if there are none."""
    rows = np.require(series, np.float32 if series.dtype == np.float32 else np.float64, ["C", "W"])
    out = np.zeros(series.shape[:-1], rows.dtype)
    if rows.size:
        _mean(rows.reshape(-1, series.shape[-1]), out.reshape(-1))
    return out


def local_mean(series: np.ndarray, reach: int) -> np.ndarray:
    """The mean of the values within `reach` steps; NaN if there are none."""
    out = np.empty(series.shape, np.float32)
    _local_mean(_rows(series), reach, _rows(out))
    return out


def noise_of(series: np.ndarray) -> np.ndarray:
    """The standard deviation from step to step, which changes of level and a few spikes do not inflate."""
    out = np.empty(series.shape[:-1], np.float32)
    _noise(_rows(series), out.reshape(-1))
    return out


def fast_part(series: np.ndarray, reach: int, rhythm: int) -> tuple[np.ndarray, np.ndarray]:
    """Quick movement, clipped and free of the short cycle; and that cycle, laid out over all steps."""
    fast = local_mean(series, reach)
    np.subtract(series, fast, out=fast)
    return fast, take_cycle(fast, rhythm)


def take_cycle(fast: np.ndarray, rhythm: int) -> np.ndarray:
    """Take the short cycle out of a float32 array in place, clip what is left, and return the cycle."""
    cycle = np.empty(fast.shape, np.float32)
    _take_cycle(fast.reshape(-1, fast.shape[-1], copy=False), rhythm, _rows(cycle))
    return cycle


def level_and_spread(series: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In units of each series' noise: the level with lone spikes cut, and how much each step moved."""
    level, spread = np.empty((2, *series.shape), np.float32)
    _level_and_spread(_rows(series), noise.astype(np.float32).ravel(), _rows(level), _rows(spread))
    return level, spread


def seen_before(series: np.ndarray) -> np.ndarray:
    """For entities x steps of float64: whether the very same value came earlier in the series."""
    out = np.zeros(series.shape, bool)
    _seen_before(np.ascontiguousarray(series).view(np.uint64), out)
    return out


@kernel(reorder=True)
def _mean(rows: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(rows)):
        total, count = 0.0, 0
        for t in range(rows.shape[1]):
            value = rows[row, t]
            total += value if value == value else 0.0
            count += value == value
        out[row] = total / max(count, 1)


@kernel
def _seen_before(bits: np.ndarray, out: np.ndarray) -> None:
    size = 4
    while size < 2 * bits.shape[1]:
        size *= 2
    owner, table = np.zeros(size, np.int64), np.zeros(size, np.uint64)
    for row in range(len(bits)):
        for t in range(bits.shape[1]):
            key = bits[row, t]
            slot = np.int64(((key ^ (key >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33)) & (
                size - 1
            )
            while owner[slot] == row + 1 and table[slot] != key:
                slot = (slot + 1) & (size - 1)
            out[row, t] = owner[slot] == row + 1
            owner[slot], table[slot] = row + 1, key


@kernel
def _local_mean(rows: np.ndarray, reach: int, out: np.ndarray) -> None:
    steps = rows.shape[1]
    width = 2 * reach + 1
    sums, counts = np.zeros(steps + width), np.zeros(steps + width)
    for row in range(len(rows)):
        total = count = 0.0
        for t in range(steps + reach):
            value = rows[row, t] if t < steps else np.nan
            total += value if value == value else 0.0
            count += value == value
            sums[np.uint32(t + reach + 1)], counts[np.uint32(t + reach + 1)] = total, count
        ahead, counted = sums[width:], counts[width:]
        for t in range(steps):
            out[row, t] = (ahead[t] - sums[t]) / (counted[t] - counts[t])


@kernel(reorder=True)
def _clipped_size(values: np.ndarray, limit: float) -> float:
    total = count = np.float32(0)
    for t in range(len(values)):
        there = values[t] == values[t]
        total += min(abs(values[t]), np.float32(limit)) if there else np.float32(0)
        count += np.float32(there)
    return float(total) / max(float(count), 1.0)


@kernel
def _noise(rows: np.ndarray, out: np.ndarray) -> None:
    moves = np.zeros(rows.shape[1], np.float32)
    for row in range(len(rows)):
        last = np.float32(np.nan)
        for t in range(rows.shape[1]):
            moves[t] = rows[row, t] - last
            if rows[row, t] == rows[row, t]:
                last = rows[row, t]
        out[row] = 0.9 * _clipped_size(moves, 3.0 * _clipped_size(moves, np.inf))


@kernel
def _take_cycle(rows: np.ndarray, rhythm: int, cycle: np.ndarray) -> None:
    steps = rows.shape[1]
    phase = np.zeros(steps, np.uint32)
    for t in range(steps):
        phase[t] = t % rhythm
    totals, counts = np.zeros(rhythm, np.float32), np.zeros(rhythm, np.float32)
    for row in range(len(rows)):
        fast = rows[row]
        for p in range(rhythm):
            totals[p] = counts[p] = 0
        for t in range(steps):
            totals[phase[t]] += fast[t] if fast[t] == fast[t] else np.float32(0)
            counts[phase[t]] += np.float32(fast[t] == fast[t])
        for p in range(rhythm):
            totals[p] /= max(counts[p], np.float32(1))
        for t in range(steps):
            cycle[row, t] = totals[phase[t]]
        for t in range(steps):
            fast[t] -= cycle[row, t]
        limit = np.float32(4.0 * _clipped_size(fast, np.inf))
        for t in range(steps):
            fast[t] = limit if fast[t] > limit else -limit if fast[t] < -limit else fast[t]


@kernel
def _level_and_spread(rows: np.ndarray, noise: np.ndarray, level: np.ndarray, spread: np.ndarray) -> None:
    steps = rows.shape[1]
    earlier, later = np.zeros(steps, np.float32), np.zeros(steps, np.float32)
    for row in range(len(rows)):
        # The nearest values on either side. The first reading has the second as both, and the last itself as later.
        values, before, after, most = rows[row], np.float32(np.nan), np.float32(np.nan), np.float32(3)
        for t in range(steps):
            back = np.uint32(steps - 1 - t)
            earlier[t], later[back] = before, after
            before = values[t] if values[t] == values[t] else before
            after = values[back] if values[back] == values[back] else after
        scale = np.float32(1) / noise[row]
        for t in range(steps):
            now = values[t] * scale
            after = later[t] * scale if later[t] == later[t] else now
            before = earlier[t] * scale if earlier[t] == earlier[t] else after
            middle = max(min(before, now), min(max(before, now), after))
            level[row, t] = middle + min(max(now - middle, -most), most) if now == now else now
            # The root of a Gaussian step is near Gaussian itself, with a standard deviation of 0.41.
            spread[row, t] = np.sqrt(abs(now - before)) * np.float32(1 / 0.45)


@kernel(reorder=True)
def overlaps(series: np.ndarray, patterns: np.ndarray, out: np.ndarray) -> None:
    """out[entity, signal, p] = series[entity, signal] . patterns[signal, p], skipping gaps.

    A matrix product would be as quick, but its last bits depend on which other entities are in the batch.
    """
    for entity in range(series.shape[0]):
        for signal in range(series.shape[1]):
            values = series[entity, signal]
            for p in range(patterns.shape[1]):
                pattern, total = patterns[signal, p], np.float32(0)
                for t in range(len(values)):
                    total += values[t] * pattern[t] if values[t] == values[t] else np.float32(0)
                out[entity, signal, p] = total


@kernel
def blend(weights: np.ndarray, patterns: np.ndarray, out: np.ndarray) -> None:
    """out[entity, signal] += weights[entity, signal] . patterns[signal]."""
    for entity in range(out.shape[0]):
        for signal in range(out.shape[1]):
            target = out[entity, signal]
            for p in range(patterns.shape[1]):
                weight, pattern = weights[entity, signal, p], patterns[signal, p]
                for t in range(len(target)):
                    target[t] += weight * pattern[t]
