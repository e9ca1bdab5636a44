"""Oddities that outlast any window, and so match themselves: a new level, a new unrest, a stuck sensor."""

import numpy as np

from oddfleet.series.channel import Channel, View
from oddfleet.series.gaps import runs, sound_windows, window_counts
from oddfleet.series.period import autocorrelation
from oddfleet.series.scoring.likeness import running_mean

HABIT = 4
"""Without a training stretch, what happens this often is a habit of the series."""

SHORTEST_STUCK = 10
_SURE = 5.0  # As a normal deviate.
_FEWEST_INDEPENDENT = 16
_MOST_INDEPENDENT = 24  # Real noise has heavier tails than the normal, however much of it has been seen.


def departure_views(channel: Channel) -> list[View]:
    """How surely the level, and the size of the steps, differ from the ordinary ones. The first is the short level."""
    ordinary = channel.train or len(channel)
    windows = [max(min(16, ordinary // 6), 3)]
    cycles = channel.period * -(-32 // channel.period) if channel.period else 64
    moves = np.abs(np.diff(channel.values, prepend=channel.values[0]))
    views = []
    for window in windows + [cycles] * (8 * cycles <= ordinary):
        unrest = np.log(running_mean(moves, window) + 0.1 * moves.mean() + channel.tick / 2 + 1e-3)
        views.append(_departure(channel, "level", channel.values, running_mean(channel.values, window), 0.03))
        views.append(_departure(channel, "unrest", moves, unrest, 0.1))
    return views


def _departure(channel: Channel, aspect: str, terms: np.ndarray, means: np.ndarray, least_spread: float) -> View:
    """Student's t, as a normal deviate: a channel that wanders has few independent readings, and proves little."""
    window = len(terms) - len(means) + 1
    starts, sound = np.arange(len(means)), sound_windows(channel.missing, window)
    ordinary = sound & (starts + window <= channel.train) if channel.train else sound & ~_far(means, sound, window)
    if ordinary.sum() < 3 * window:
        return View(aspect, window, starts, np.full(len(means), np.nan), np.inf)
    usual = means[ordinary]
    correlation = autocorrelation(terms[: len(means)][ordinary][-(1 << 16) :])
    independent = len(usual) / max(2 * correlation[: np.argmax(correlation <= 0)].sum() - 1, 1)
    independent = min(independent, _MOST_INDEPENDENT)
    squared = (means - usual.mean()) ** 2 / (usual.var() + least_spread**2)
    deviate = np.where(sound, np.sqrt((independent + 1) * np.log1p(squared / independent)), np.nan)
    return View(aspect, window, starts, deviate, _SURE if independent >= _FEWEST_INDEPENDENT else np.inf)


def _far(means: np.ndarray, sound: np.ndarray, window: int) -> np.ndarray:
    """The few longest stretches far from the median, with their flanks."""
    far = np.zeros(len(means), bool)
    if sound.any():
        away = np.abs(means - np.median(means[sound]))
        outside = np.pad(sound & (away > 4 * np.median(away[sound]) + 1e-9), window)
        stretches = runs(window_counts(outside, 2 * window + 1) > 0)
        for start, stop in stretches[np.argsort(stretches[:, 0] - stretches[:, 1], kind="stable")[: HABIT - 1]]:
            far[start:stop] = True
    return far


def stuck_stretches(channel: Channel) -> np.ndarray:
    """Start and stop of each stretch in which a lively channel stands still for far longer than it otherwise does."""
    seen = np.flatnonzero(~channel.missing)
    still = np.abs(np.diff(channel.values[seen])) <= 1e-5
    stretches = runs(still) + [0, 1]
    lengths = stretches[:, 1] - stretches[:, 0]
    if channel.train:
        usual = np.max(np.minimum(stretches[:, 1], np.searchsorted(seen, channel.train)) - stretches[:, 0], initial=1)
    else:
        usual = np.sort(lengths)[-HABIT] if len(lengths) >= HABIT else 1
    stuck = lengths >= max(SHORTEST_STUCK, 4 * usual)
    if np.count_nonzero(~still) < max(20, 0.25 * (len(still) - lengths[stuck].sum())):
        return np.empty((0, 2), int)
    return seen[stretches[stuck] - [0, 1]] + [0, 1]
