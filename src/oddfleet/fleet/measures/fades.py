"""Gradual changes, which a comparison of two levels understates and dates too late."""

import numpy as np

from oddfleet.parallel import kernel

MEASURES = ("steepest fade", "steepest growth", "slope against step")
BLOCKS = 24


def find_fades(levels: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For centred streams: measures (entities x measures x streams), and the start and stop of each best ramp.

    A ramp grows from nothing, and ends at once or is still growing. Its strength is a t statistic; the last measure
    is how much better the best ramp fits than the best step, as a share.
    """
    measures = np.zeros((len(levels), len(MEASURES), levels.shape[1]), np.float32)
    periods = np.zeros((*levels.shape[:2], 2), np.int64)
    _find(np.ascontiguousarray(levels), spans, measures, periods)
    return measures, periods


def dated_by_ramp(spans: np.ndarray, change: np.ndarray, measures: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Move a period's start back to where its ramp began, if the stream that changed most did so gradually."""
    rows, leading = np.arange(len(spans)), np.abs(change).argmax(axis=1)
    at = np.minimum(leading, periods.shape[1] - 1)
    (fade, growth, advantage), (start, stop) = measures[rows, :, at].T, periods[rows, at].T
    same = (leading == at) & ((growth > fade) == (change[rows, at] > 0)) & (start < spans[:, 1]) & (stop > spans[:, 1])
    dated = spans.copy()
    dated[:, 1] = np.where(same & (advantage > 0.08), start, spans[:, 1])
    return dated


@kernel(reorder=True)
def _add_up(level: np.ndarray, start: int, stop: int) -> tuple[float, float, float, float, float]:
    """Over the steps t that have a value x: the sums of 1, t, t squared, x, and t times x."""
    n = t1 = t2 = x = tx = 0.0
    for t in range(start, stop):
        value = level[np.uint32(t)]
        there, value = np.float64(value == value), np.float64(value) if value == value else 0.0
        n, t1, t2, x, tx = n + there, t1 + there * t, t2 + there * t * t, x + value, tx + t * value
    return n, t1, t2, x, tx


@kernel
def _find(levels: np.ndarray, spans: np.ndarray, measures: np.ndarray, periods: np.ndarray) -> None:
    sums, cuts = np.zeros((5, BLOCKS + 1)), np.zeros(BLOCKS + 1, np.int64)
    fits, steps = np.zeros(BLOCKS + 1), np.zeros(BLOCKS + 1)
    for entity in range(len(levels)):
        for block in range(BLOCKS + 1):
            cuts[block] = spans[entity, 0] + (spans[entity, 3] - spans[entity, 0]) * block // BLOCKS
        for m in range(levels.shape[1]):
            for block in range(BLOCKS):
                added = _add_up(levels[entity, m], cuts[block], cuts[block + 1])
                for kind in range(5):
                    sums[kind, block + 1] = sums[kind, block] + added[kind]
            n, (count, _, _, total, _) = sums[0, BLOCKS], _add_up(levels[entity, m], spans[entity, 1], spans[entity, 2])
            fade, growth, step = 0.0, 0.0, total * total * n / max(count * (n - count), 1.0)
            for i in range(1, BLOCKS):
                start = cuts[i]
                for j in range(1, BLOCKS + 1):  # Those before the start too: a loop of one length vectorises.
                    count, total = sums[0, j] - sums[0, i], sums[3, j] - sums[3, i]
                    times = sums[1, j] - sums[1, i]
                    rise, square = times - start * count, sums[2, j] - sums[2, i] - start * (2 * times - start * count)
                    overlap, fitting = sums[4, j] - sums[4, i] - start * total, (count >= 4) & (count <= n - 3)
                    fits[j] = overlap * abs(overlap) * n / (square * n - rise * rise) if fitting else 0.0
                    steps[j] = total * total * n / (count * (n - count)) if fitting else 0.0
                for j in range(i + 1, BLOCKS + 1):
                    if abs(fits[j]) > max(fade, growth):
                        periods[entity, m, 0], periods[entity, m, 1] = start, cuts[j]
                    fade, growth, step = max(fade, -fits[j]), max(growth, fits[j]), max(step, steps[j])
            measures[entity, 0, m], measures[entity, 1, m] = np.sqrt(fade), np.sqrt(growth)
            measures[entity, 2, m] = (max(fade, growth) - step) / (step + 4)
