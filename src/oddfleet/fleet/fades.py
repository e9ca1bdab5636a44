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


@kernel
def _find(levels: np.ndarray, spans: np.ndarray, measures: np.ndarray, periods: np.ndarray) -> None:
    # Running sums at each cut: of 1, t, t squared, x, and t times x.
    sums = np.zeros((5, BLOCKS + 1))
    for entity in range(len(levels)):
        first, last = spans[entity, 0], spans[entity, 3]
        for m in range(levels.shape[1]):
            n = t1 = t2 = x = tx = count = total = 0.0
            for block in range(BLOCKS):
                for t in range(
                    first + (last - first) * block // BLOCKS, first + (last - first) * (block + 1) // BLOCKS
                ):
                    value = levels[entity, m, t]
                    if value == value:
                        n, t1, t2, x, tx = n + 1, t1 + t, t2 + t * t, x + value, tx + t * value
                        if spans[entity, 1] <= t < spans[entity, 2]:
                            count, total = count + 1, total + value
                sums[0, block + 1], sums[1, block + 1], sums[2, block + 1] = n, t1, t2
                sums[3, block + 1], sums[4, block + 1] = x, tx
            fade, growth, step = 0.0, 0.0, total * total * n / max(count * (n - count), 1.0)
            for i in range(1, BLOCKS):
                start = first + (last - first) * i // BLOCKS
                for j in range(i + 1, BLOCKS + 1):
                    count, total = sums[0, j] - sums[0, i], sums[3, j] - sums[3, i]
                    if count < 4 or count > n - 3:
                        continue
                    times = sums[1, j] - sums[1, i]
                    rise, square = times - start * count, sums[2, j] - sums[2, i] - start * (2 * times - start * count)
                    overlap = sums[4, j] - sums[4, i] - start * total
                    fit = overlap * overlap / (square - rise * rise / n)
                    step = max(step, total * total * n / (count * (n - count)))
                    if fit > max(fade, growth):
                        periods[entity, m, 0], periods[entity, m, 1] = start, first + (last - first) * j // BLOCKS
                    fade, growth = (max(fade, fit), growth) if overlap < 0 else (fade, max(growth, fit))
            measures[entity, 0, m], measures[entity, 1, m] = np.sqrt(fade), np.sqrt(growth)
            measures[entity, 2, m] = (max(fade, growth) - step) / (step + 4)
