"""The threshold that a series' own noise would not reach."""

import numpy as np

CHANCE = 1e-3
"""Roughly how often noise alone passes one limit, over a whole series."""

_FEWEST_BLOCKS = 6
_MOST_LIFT = 1.2  # Beyond this, a heavy tail is a row of real oddities of all sizes.


def noise_limit(ordinary: np.ndarray, block: int, length: int) -> float:
    """The value that `length` scores like `ordinary` would stay under. NaN is ignored; too few give infinity.

    Neighbouring scores are not independent, so only the largest of each `block` counts. Such maxima have about an
    exponential tail whatever the noise. It is first measured from their quartiles, which a few oddities do not move,
    and then from the largest ones under the limit, which lifts the limit where the tail is heavy.
    """
    ordinary = ordinary[~np.isnan(ordinary)]
    blocks = len(ordinary) // block
    if blocks < _FEWEST_BLOCKS:
        return np.inf
    peaks = np.sort(np.maximum.reduceat(ordinary, np.arange(blocks) * len(ordinary) // blocks))
    rarity = np.log(max(length / len(ordinary), 1) / CHANCE)
    low, middle, high = np.quantile(peaks, [0.25, 0.5, 0.75])
    least_decay = middle * (0.04 + 0.4 / blocks)  # Few blocks can agree by luck.
    limit = middle + max((high - low) / 1.573, least_decay) * (np.log(blocks) + rarity)
    highest = _MOST_LIFT * limit
    for _ in range(blocks):
        under = peaks[: np.searchsorted(peaks, limit, side="right")]
        top = under[-1 - min(len(under) // 2, 12) :]
        lifted = top[0] + np.mean(top[1:] - top[0]) * (np.log(len(top) - 1) + rarity)
        if min(lifted, highest) <= limit:
            break
        limit = min(lifted, highest)
    return float(limit) * (1 + 1 / blocks)


def tightened(limit: float, sizes: np.ndarray) -> float:
    """A somewhat lower limit for absolute errors that look normal, since their tail is lighter than exponential."""
    sizes = sizes[~np.isnan(sizes)]
    if len(sizes) < 300:
        return limit
    middle, high = np.quantile(sizes, [0.5, 0.99])
    normal = middle / 0.6745 * np.sqrt(2 * np.log(len(sizes) / CHANCE))
    return float(np.clip(normal, 0.7 * limit, limit)) if high < 4.15 * middle else limit


def block_length(length: int, window: int) -> int:
    return max(2 * window, min(int(np.sqrt(length)), length // 10))


def cycle_limit(ordinary: np.ndarray, cycle: int) -> float:
    """Well above the peak that most cycles have at about the same phase: a nightly job is no event, however sharp."""
    cycles = len(ordinary) // max(cycle, 1)
    if cycles < 3 or cycle < 2:
        return 0.0
    from scipy.ndimage import maximum_filter1d

    ordinary = ordinary[: cycles * cycle]
    nearby = maximum_filter1d(np.nan_to_num(ordinary, nan=np.inf), 2 * (cycle // 20) + 3)
    peaks = np.fmax.reduce(np.minimum(ordinary, np.roll(nearby, cycle)).reshape(cycles, cycle), axis=1)
    return 0.0 if np.isnan(peaks).all() else 2 * float(np.nanquantile(peaks, 0.25))
