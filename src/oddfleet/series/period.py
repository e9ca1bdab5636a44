"""The rhythm of a series, found from its autocorrelation."""

import numpy as np

from oddfleet.series.gaps import bridge

DEFAULT_WINDOW = 64
_LONGEST = 1 << 17


def autocorrelation(values: np.ndarray) -> np.ndarray:
    """Of a complete series, at lags 0 to its length - 1. All zero for a constant one."""
    return _from_power(_power(values), len(values))


def find_period(values: np.ndarray) -> int | None:
    """The shortest lag at which the series repeats about as well as it ever does; None if it does not.

    It takes three cycles to show a period. Slow swings hide fast rhythms, so ever faster ones are removed in turn.
    """
    values = bridge(np.asarray(values, float)[:_LONGEST])
    length = len(values)
    if length < 12 or not np.ptp(values) > 0:
        return None
    low, high = np.quantile(values, [0.002, 0.998], method="nearest")
    values = np.clip(values, low, high) if high > low else values
    steps = np.linspace(-1, 1, length)
    power = _power((values - np.polyval(np.polyfit(steps, values, 1), steps)) / np.ptp(values))
    if power.mean() < 1e-18 * length:
        return None
    found = []
    longest = length // 3
    while longest >= 4:
        kept = power * np.minimum(np.linspace(0, 1, len(power)) * longest, 1) ** 4
        if kept.sum() > 1e-3 * power.sum():
            correlation = _from_power(kept, length) * length / np.arange(length, 0, -1)
            found += [(lag, correlation[lag], correlation) for lag in _repeats(correlation, longest)]
        longest //= 4
    if not found:
        return None
    best = max(height for _, height, _ in found)
    shortest = min(lag for lag, height, _ in found if height >= 0.8 * best)
    lag, _, correlation = max((entry for entry in found if entry[0] <= 1.1 * shortest), key=lambda entry: entry[1])
    return _sharpened(lag, correlation)


def choose_window(period: int | None, length: int) -> int:
    """One cycle, or as many as make 16 steps; but at most a quarter of the series."""
    window = period * -(-16 // period) if period else min(DEFAULT_WINDOW, max(length // 16, 8))
    return max(2, min(window, length // 4))


def _power(values: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.rfft(values - values.mean(), 1 << (2 * len(values) - 1).bit_length())) ** 2


def _from_power(power: np.ndarray, length: int) -> np.ndarray:
    covariance = np.fft.irfft(power)[:length]
    return covariance / covariance[0] if covariance[0] > 0 else covariance


def _repeats(correlation: np.ndarray, longest: int) -> list[int]:
    """The top of each positive lobe after the first, where chance would not explain it (by Bartlett's formula)."""
    rises = np.flatnonzero((correlation[1 : longest + 1] > 0) & (correlation[:longest] <= 0)) + 1
    if not len(rises):
        return []
    chance = np.sqrt((2 * np.sum(correlation[: np.argmax(correlation <= 0)] ** 2) - 1) / len(correlation))
    ends = np.append(rises[1:], longest + 2)
    tall = np.maximum.reduceat(correlation[: longest + 2], rises) > np.clip(4.5 * chance, 0.2, 0.75)
    tops = [rise + int(correlation[rise:end].argmax()) for rise, end in zip(rises[tall][:32], ends[tall], strict=False)]
    # Two bursts make a lobe too, but none at twice the lag.
    again = [correlation[2 * top - top // 4 : 2 * top + top // 4 + 1].max() for top in tops]
    return [top for top, echo in zip(tops, again, strict=True) if top <= longest and echo > correlation[top] / 4]


def _sharpened(lag: int, correlation: np.ndarray) -> int:
    """Noise can favour a multiple of the period, or a neighbouring lag; the error shrinks over many cycles."""
    height = correlation[lag]
    period = float(lag)
    for cycles in range(2, min(lag // 2, 12) + 1):
        multiples = np.rint(np.arange(1, cycles) * lag / cycles).astype(int)
        between = np.rint((np.arange(cycles) + 0.5) * lag / cycles).astype(int)
        if correlation[multiples].mean() - max(correlation[between].mean(), 0) > 0.65 * height:
            period = lag / cycles
    cycles = 2
    while cycles * period < 0.6 * len(correlation) and cycles <= 16:
        near = np.arange(round((cycles - 0.25) * period), round((cycles + 0.25) * period) + 1)
        top = near[correlation[near].argmax()]
        if correlation[top] > 0.5 * height and near[0] < top < near[-1]:
            period = top / cycles
        cycles *= 2
    return round(period)
