"""Find the period in which an entity's streams differ most from the rest of its life, and measure the change."""

import numpy as np

from oddfleet.parallel import kernel

MEASURES = (
    "largest rise",
    "largest drop",
    "change in the period",
    "size of that change",
    "jump at its start",
    "jump at its end",
    "change against other swings",
    "after against before",
    "drift in the period",
    "latest readings",
    "sharpest rise",
    "sharpest drop",
)
RISE, DROP, CHANGE, SIZE, JUMP_IN, JUMP_OUT, CLARITY, AFTERMATH, DRIFT, LATEST, STEP_UP, STEP_DOWN = range(
    len(MEASURES)
)
BLOCKS = 30
SHORTEST = 3
LANES = 16
"""Loops across streams are padded to a multiple of this, so that they run wholly on vector instructions."""


def find_changes(streams: np.ndarray, wander: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Measures (entities x measures x streams), and each entity's first step, period start and stop, and life's stop.

    `wander` is how much each stream ordinarily drifts, which discounts long periods. `weight` is its say in the period.
    """
    count = streams.shape[1]
    spare = -count % LANES
    measures = np.zeros((len(streams), len(MEASURES), count + spare), np.float32)
    spans = np.zeros((len(streams), 4), np.int64)
    wander, weight = (np.pad(array, (0, spare)).astype(np.float32) for array in (wander, weight))
    room = np.zeros((3, streams.shape[2] + 1, count + spare), np.float32)
    room[0] = np.nan
    _find(streams, wander, weight, room, measures, spans)
    return measures[:, :, :count], spans


@kernel(reorder=True)
def _accumulate(streams: np.ndarray, turned: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> tuple[int, int]:
    """Centre the streams in place, fill their running sums and counts, and return the life's start and stop.

    `turned` is room for the streams as steps x lanes, with NaN in the spare lanes.
    """
    width, steps = streams.shape
    for m in range(width):
        total = count = np.float32(0)
        for step in range(steps):
            value = streams[m, step]
            total += value if value == value else np.float32(0)
            count += np.float32(value == value)
        mean = total / max(count, np.float32(1))
        for step in range(steps):
            streams[m, step] -= mean
    for step in range(steps):
        for m in range(width):
            turned[step, m] = streams[m, step]
    # Totals in arrays of their own: rows that are read from the array being written do not vectorise.
    first, last, so_far, seen = steps, 0, sums[0].copy(), counts[0].copy()
    for step in range(steps):
        alive = False
        for m in range(len(seen)):
            value = turned[step, m]
            so_far[m] += value if value == value else np.float32(0)
            seen[m] += np.float32(value == value)
            sums[step + 1, m], counts[step + 1, m] = so_far[m], seen[m]
            alive |= value == value
        if alive:
            first, last = min(first, step), step + 1
    return first, last


@kernel
def _gap(sums: np.ndarray, counts: np.ndarray, m: int, a: int, b: int, c: int, d: int) -> float:
    """Stream m's mean over steps [a, b) less its mean over [c, d); 0 if either is empty."""
    one, other = counts[b, m] - counts[a, m], counts[d, m] - counts[c, m]
    if one < 1 or other < 1:
        return 0.0
    return (sums[b, m] - sums[a, m]) / one - (sums[d, m] - sums[c, m]) / other


@kernel(reorder=True)
def _contrast(sums: np.ndarray, counts: np.ndarray, a: int, b: int, wander: np.ndarray, out: np.ndarray) -> None:
    """Each stream's t statistic of [a, b) against the rest. The sums are of centred streams.

    A few steps count for less than Gaussian noise would give them, because real noise has long tails.
    """
    last = len(sums) - 1
    for m in range(len(out)):
        inside, total = counts[b, m] - counts[a, m], counts[last, m]
        worth = inside * (total - inside) / (total + np.float32(1e-6))
        scale = np.sqrt(worth * (np.float32(1) + wander[m] * np.sqrt(worth)) + np.float32(3))
        out[m] = (sums[b, m] - sums[a, m]) / scale if worth > np.float32(0.5) else np.float32(0)


@kernel
def _leaves_baseline(counts: np.ndarray, start: int, stop: int) -> bool:
    """Whether enough of the first stream lies outside a period. An opening sale alone is no baseline."""
    total = counts[len(counts) - 1, 0]
    return total - (counts[stop, 0] - counts[start, 0]) >= min(0.12 * total, 21.0)


@kernel(reorder=True)
def _search(
    sums: np.ndarray,
    counts: np.ndarray,
    cuts: np.ndarray,
    wander: np.ndarray,
    weight: np.ndarray,
    rise: np.ndarray,
    drop: np.ndarray,
) -> tuple[int, int]:
    """The best period between two cuts. None starts at the first: an entity's beginning is its baseline."""
    t = np.zeros(len(weight), np.float32)
    best, start, stop = np.float32(-1), cuts[0], cuts[-1]
    for i in range(1, len(cuts) - 1):
        for j in range(i + 1, len(cuts)):
            if not _leaves_baseline(counts, cuts[i], cuts[j]):
                break
            _contrast(sums, counts, cuts[i], cuts[j], wander, t)
            strength = np.float32(0)
            for m in range(len(t)):
                strength += weight[m] * t[m] * t[m]
                rise[m] = t[m] if t[m] > rise[m] else rise[m]
                drop[m] = -t[m] if -t[m] > drop[m] else drop[m]
            if j < len(cuts) - 1:  # A second edge must earn its place, or a late drop reads as an early rise.
                strength = np.float32(0.95) * strength - np.float32(3)
            if strength > best:
                best, start, stop = strength, cuts[i], cuts[j]
    return start, stop


@kernel(reorder=True)
def _sharpest(sums: np.ndarray, counts: np.ndarray, first: int, last: int, up: np.ndarray, down: np.ndarray) -> None:
    """The t statistics of the largest jumps from one stretch of steps to the next."""
    near = min(14, (last - first) // 6 + 1)
    for step in range(first + near, last - near + 1):
        for m in range(len(up)):
            before, after = counts[step, m] - counts[step - near, m], counts[step + near, m] - counts[step, m]
            jump = (sums[step + near, m] - sums[step, m]) * before - (sums[step, m] - sums[step - near, m]) * after
            jump /= np.sqrt(before * after * (before + after) + np.float32(1))
            up[m] = jump if jump > up[m] else up[m]
            down[m] = -jump if -jump > down[m] else down[m]


@kernel
def _sharpen(
    streams: np.ndarray, sums: np.ndarray, counts: np.ndarray, t: np.ndarray, weight: np.ndarray, span: np.ndarray
) -> None:
    """Move each edge of the period to the step where the inside stops being likelier than the outside."""
    first, start, stop, last = span[0], span[1], span[2], span[3]
    vote = np.zeros(streams.shape[1])
    for m in range(len(streams)):
        inside = counts[stop, m] - counts[start, m]
        outside = counts[last, m] - inside
        if inside < 1 or outside < 1:
            continue
        total = sums[stop, m] - sums[start, m]
        size, middle = total / inside + total / outside, (total / inside - total / outside) / 2
        say = weight[m] * size * t[m] ** 2 / (t[m] ** 2 + 9)
        if abs(t[m]) > 1:
            for step in range(len(vote)):
                value = streams[m, step]
                vote[step] += say * (value - middle) if value == value else 0.0
    best = run = 0.0
    for step in range((start + stop) // 2, first + 1, -1):
        run += vote[step]
        if run > best and _leaves_baseline(counts, step, stop):
            best, span[1] = run, step
    best = run = 0.0
    for step in range((start + stop) // 2, last):
        run += vote[step]
        if run > best and _leaves_baseline(counts, span[1], step + 1):
            best, span[2] = run, step + 1


@kernel
def _find(
    streams: np.ndarray,
    wander: np.ndarray,
    weight: np.ndarray,
    room: np.ndarray,
    measures: np.ndarray,
    spans: np.ndarray,
) -> None:
    width, turned, sums, counts = streams.shape[1], room[0], room[1], room[2]
    cuts = np.zeros(BLOCKS + 12, np.int64)
    for entity in range(len(streams)):
        own, out, span = streams[entity], measures[entity], spans[entity]
        first, last = _accumulate(own, turned, sums, counts)
        life = last - first
        if life < 2 * SHORTEST:
            continue
        # Even blocks, and finer ones near the end, where a change has had little time to show.
        block, n = max(2, -(-life // BLOCKS)), 1
        cuts[0] = first
        for back in range(life - max(SHORTEST, block // 2), -1, -1):
            if back % block == 0 or (back < 2 * block and back & (back - 1) == 0 and n < len(cuts) - 3):
                cuts[n] = last - back
                n += 1
        span[0], span[3] = first, last
        span[1], span[2] = _search(sums, counts, cuts[:n], wander, weight, out[RISE], out[DROP])
        for _ in range(2):
            _contrast(sums, counts, span[1], span[2], wander, out[CHANGE])
            _sharpen(own, sums, counts, out[CHANGE], weight, span)
        start, stop = span[1], span[2]
        _contrast(sums, counts, start, stop, wander, out[CHANGE])
        _contrast(sums, counts, last - min(7, life // 3), last, wander, out[LATEST])
        _sharpest(sums, counts, first, last, out[STEP_UP], out[STEP_DOWN])
        near, half = min(7, stop - start), (start + stop) // 2
        for m in range(width):
            inside = counts[stop, m] - counts[start, m]
            outside, total = counts[last, m] - inside, sums[stop, m] - sums[start, m]
            if inside < 1 or outside < 1:
                continue
            out[SIZE, m] = total / inside + total / outside
            out[JUMP_IN, m] = _gap(sums, counts, m, start, start + near, max(start - 7, first), start)
            out[JUMP_OUT, m] = _gap(sums, counts, m, stop - near, stop, stop, min(stop + 7, last))
            out[AFTERMATH, m] = _gap(sums, counts, m, stop, last, first, start)
            out[DRIFT, m] = _gap(sums, counts, m, half, stop, start, half)
            swings = blocks = 0.0
            for a in range(first, last - block + 1, block):
                seen = counts[a + block, m] - counts[a, m]
                if seen > 0 and (a + block <= start or a >= stop):
                    swings += ((sums[a + block, m] - sums[a, m]) / seen + total / outside) ** 2
                    blocks += 1
            worth = min(1.0, (stop - start) / block)
            out[CLARITY, m] = out[SIZE, m] * np.sqrt(worth * (blocks + 2) / (swings + 3.0 / block))
