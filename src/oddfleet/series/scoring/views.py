"""The cheap, short-lived signs that the default looks for: unlike windows, jolts, and channels out of step."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oddfleet.series.channel import LEAST_DIFFERENCE, Channel, View, window_starts
from oddfleet.series.gaps import sound_windows, window_counts
from oddfleet.series.scoring.likeness import WindowAspect, running_mean, spread_out
from oddfleet.series.scoring.limits import block_length, cycle_limit, noise_limit, tightened

NEIGHBOURS = 8
FITTED_ROWS = 20_000

# These are compared with the training stretch alone, so that an oddity is not excused by recurring. The others go by
# the whole series, which forgives drift.
_TRAINED = ("swing", "texture")
# Dozens of views each get a chance to be wrong, so each needs a margin. A course raises no alarm at all: every new
# high of a wandering series is a course never seen.
_MARGIN = {"swing": 1.3, "shape": 1.3, "texture": 1.8}
_LEAST = {"shape": 0.25, "texture": 0.4}


def likeness_view(channel: Channel, aspect: str, window: int, seed: int) -> View:
    """How far each window is from its best matches at other times."""
    sound, starts = sound_windows(channel.missing, window), window_starts(len(channel), window)
    known = np.flatnonzero(sound)
    trained = aspect in _TRAINED and int(np.sum(known + window <= channel.train)) >= max(12 * window, 200)
    if trained:
        known = known[known + window <= channel.train]
    oddness = np.full(len(starts), np.nan)
    if len(known) <= 2 * window or not sound[starts].any():
        return View(aspect, window, starts, oddness, np.inf)
    likeness = WindowAspect.learn(aspect, window, channel.values, known, channel.period, seed)
    oddness[sound[starts]] = likeness.distances(channel.values, starts[sound[starts]])
    noise = max(view_limit(channel, window, starts, oddness, trained), likeness.jitter)
    # Many gaps may have left no example of some phase of the cycle.
    if aspect not in _MARGIN or 2 * len(known) < (channel.train if trained else len(channel)) - window:
        return View(aspect, window, starts, oddness, np.inf)
    limit = max(_MARGIN[aspect] * noise, least_difference(channel, aspect, window))
    return View(aspect, window, starts, oddness, limit)


def least_difference(channel: Channel, aspect: str, window: int) -> float:
    """What a window must differ by however quiet the rest is: in coarse readings, more than a few ticks."""
    if aspect in _LEAST:
        return _LEAST[aspect] if channel.tick < 0.5 else np.inf
    ticks = 3.5 + 1.5 / window  # Small counts are skewed, and single ones most.
    return max(LEAST_DIFFERENCE, ticks * channel.tick / np.sqrt(window))


def view_limit(channel: Channel, window: int, starts: np.ndarray, oddness: np.ndarray, trained: bool) -> float:
    """The noise limit of windows at even `starts`.

    The whole series measures it best, unless oddities fill much of it. If `trained`, the training stretch caps it.
    """
    stride = starts[1] - starts[0] if len(starts) > 1 else 1

    def limit_from(ordinary: np.ndarray) -> float:
        block = block_length(len(ordinary) * stride, window)
        cycle = channel.period if channel.period and channel.period > block else 0
        noise = noise_limit(ordinary, -(-block // stride), len(oddness))
        return max(noise, cycle_limit(ordinary, -(-cycle // stride)))

    limit = limit_from(oddness)
    return min(limit, 1.5 * limit_from(oddness[starts + window <= channel.train])) if trained else limit


def residual_view(channel: Channel, aspect: str, residuals: np.ndarray, window: int, reach: int = 0) -> View:
    """The root mean square of the residuals in each window."""
    absent, starts = np.isnan(residuals), window_starts(len(channel), window)
    present = (window - window_counts(absent, window))[starts]
    squares = np.maximum(running_mean(np.where(absent, 0.0, residuals) ** 2, window)[starts], 0)
    oddness = np.where(2 * present > window, np.sqrt(squares * window / np.maximum(present, 1)), np.nan)
    limit = view_limit(channel, window, starts, oddness, channel.train >= max(24 * window, 400))
    if window == 1:
        limit = tightened(limit, oddness)
    return View(aspect, window, starts, oddness, max(limit, least_difference(channel, aspect, window)), reach)


def jolts(channel: Channel, seed: int) -> np.ndarray:
    """How far each reading is from what those on either side of it imply."""
    side = min(NEIGHBOURS, len(channel) // 40 + 1)
    residuals, sound = np.full(len(channel), np.nan), sound_windows(channel.missing, 2 * side + 1)
    sound &= ~channel.missing[side:-side]
    if sound.sum() < 8 * side:
        return residuals
    rows = sliding_window_view(channel.values, 2 * side + 1)[spread_out(np.flatnonzero(sound), FITTED_ROWS, seed)]
    centre, weights = _leave_one_out(rows)
    found = np.correlate(channel.values, weights[side]) - centre @ weights[side]
    residuals[side:-side] = np.where(sound, found, np.nan)
    return residuals


def disagreements(channels: Sequence[Channel], seed: int) -> np.ndarray:
    """How far each reading is from what the other channels imply at that step, as channels x steps."""
    values = np.array([channel.values for channel in channels])
    complete = ~np.any([channel.missing for channel in channels], axis=0)
    if complete.sum() < 10 * len(channels):
        return np.full(values.shape, np.nan)
    centre, weights = _leave_one_out(values.T[spread_out(np.flatnonzero(complete), FITTED_ROWS, seed)])
    return np.where(complete, weights @ (values - centre[:, None]), np.nan)


def _leave_one_out(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre, and a row of weights for each column that gives its residual from a regression on the others."""
    kept = rows
    for _ in range(3):  # Wild rows would bend the fit towards themselves.
        centre = kept.mean(axis=0)
        precision = np.linalg.inv(np.cov(kept.T) + LEAST_DIFFERENCE**2 * np.eye(rows.shape[1]))
        distance = np.sum((rows - centre) @ precision * (rows - centre), axis=1)
        kept = rows[distance <= max(np.quantile(distance, 0.9), 4 * rows.shape[1] + 12)]
    return centre, precision / np.diag(precision)[:, None]
