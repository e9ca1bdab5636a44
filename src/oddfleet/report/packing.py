"""Long series as short text. `unpack` in fleet/plots.js reads both forms."""

import base64
from typing import Any

import numpy as np

MOST_POINTS = 2000
"""A longer series is drawn as the means of equal stretches."""
_ABSENT = 255


def exact(values: np.ndarray) -> dict[str, Any]:
    """For readings, which the analyst may quote. Four bytes keep 7 digits; from 100,000 on, cents need eight."""
    wide = bool((np.abs(values) >= 1e5).any())
    return {"floats": base64.b64encode(values.astype("<f8" if wide else "<f4").tobytes()).decode(), "wide": wide}


def coarse(values: np.ndarray, least: float | None = None, most: float | None = None) -> dict[str, Any]:
    """One byte a value, finer than a chart's pixels: for what is only drawn. Values beyond the ends are clipped."""
    known = np.isfinite(values)
    least = float(values[known].min() if known.any() else 0) if least is None else least
    most = float(values[known].max() if known.any() else 0) if most is None else most
    step = (most - least) / (_ABSENT - 1) or 1.0
    levels = np.where(known, np.rint(np.clip((values - least) / step, 0, _ABSENT - 1)), _ABSENT)
    return {"bytes": base64.b64encode(levels.astype(np.uint8).tobytes()).decode(), "least": least, "step": step}


def stretch_of(steps: int, most: int = MOST_POINTS) -> int:
    return -(-steps // most)


def means(series: np.ndarray, stretch: int) -> np.ndarray:
    """The mean of the known values in each stretch of the last axis."""
    if stretch == 1:
        return series
    starts, known = np.arange(0, series.shape[-1], stretch), np.isfinite(series)
    total, count = (np.add.reduceat(part, starts, axis=-1, dtype=float) for part in (np.where(known, series, 0), known))
    return total / np.where(count > 0, count, np.nan)


def whole_means(series: np.ndarray, stretch: int) -> np.ndarray:
    """As `means`, but a part of a stretch is left out at the start: a week's mean of one Sunday would mislead."""
    return means(series[..., series.shape[-1] % stretch :], stretch)


def mean_along(series: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean of the known values, and NaN, without a warning, where there are none."""
    known = np.isfinite(series)
    count = known.sum(axis=axis)
    return np.where(known, series, 0).sum(axis=axis) / np.where(count > 0, count, np.nan)


def median_along(series: np.ndarray) -> np.ndarray:
    """The median of the known values on the last axis. One sort is far quicker than `np.nanmedian`."""
    ordered, count = np.sort(series, axis=-1), (series == series).sum(axis=-1, keepdims=True)
    middle = np.take_along_axis(ordered, np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], axis=-1), -1)
    return middle.mean(axis=-1)
