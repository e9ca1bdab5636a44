"""Brief rises and dips that stand clear of the noise, however many there are.

The views take their limits from a series' own peaks, so many spikes hide each other, and whatever else is wrong. Here
each direction is measured from the quiet readings upwards, and spikes are excused only as habits.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oddfleet.series.channel import LEAST_DIFFERENCE, Channel
from oddfleet.series.gaps import runs
from oddfleet.series.period import find_period
from oddfleet.series.scoring.limits import CHANCE

_WIDEST = 5
_BULK = 0.9  # At least so many of the readings are no spikes.
_WORK = 0.04
_CYCLES = 9
_TAIL = 20  # Peaks from which the noise's tail is measured.
_GAP = (2, 3)  # The least and the most by which spikes must exceed the noise's highest peak.
_FEWEST_ROUNDS = 6


@dataclass(frozen=True)
class Spikes:
    """For each step of a channel, in its scaled values.

    `base` is the course beneath the spikes. `strength` is by what factor a spike passes its limit, and 0 elsewhere.
    `habits` marks the spikes that are no fault: they keep a schedule, are its work, or are taught by training.
    """

    base: np.ndarray
    strength: np.ndarray
    habits: np.ndarray

    @property
    def faults(self) -> np.ndarray:
        return (self.strength > 0) & ~self.habits


def find_spikes(channel: Channel) -> Spikes:
    period, cycle, base = _base(channel)
    strength, habits = np.zeros(len(channel)), np.zeros(len(channel), bool)
    errors = np.where(channel.missing, 0.0, channel.values - base) / _noisier(channel, base, period)
    if not channel.tick and np.mean(np.diff(channel.values[~channel.missing]) != 0) < 0.3:
        return Spikes(base, strength, habits)  # An idle channel has no noise: its bursts are all that it does.
    least = max(4 * np.quantile(np.abs(errors[~channel.missing]), _BULK), 5 * channel.tick, 7 * LEAST_DIFFERENCE)
    limits = {sign: _limit(sign * errors, least) for sign in (1, -1)}
    rest = np.where((errors > limits[1]) | (-errors > limits[-1]), base, channel.values) - cycle
    for sign, limit in limits.items():
        spans = runs(sign * errors > 0.75 * limit)
        sizes = np.array([np.max(sign * errors[start:stop]) for start, stop in spans])
        spans, sizes = spans[sizes > limit], sizes[sizes > limit]
        # The tip of a wave, or one of many jumps in a restless stretch, does not stand alone.
        around = [np.abs(np.diff(rest[max(start - 8, 0) : stop + 8])) for start, stop in spans]
        alone, usual = sizes > [4 * np.quantile(moves, 0.75) for moves in around], _habitual(spans, sizes, channel)
        if np.sum(alone & usual) < 0.8 * usual.sum():
            alone &= ~usual
        for (start, stop), size, habit in zip(spans[alone], sizes[alone], usual[alone], strict=True):
            strength[start:stop], habits[start:stop] = size / limit, habit
    return Spikes(base, strength, habits)


def _base(channel: Channel) -> tuple[int, np.ndarray, np.ndarray]:
    """The period (or 0) and cycle that most readings gain by, and that cycle plus a running median.

    Spikes may have hidden the true period, or made a false one.
    """
    values = channel.values
    periods = [
        0,
        *sorted({channel.period or 0, find_period(np.clip(values, *np.quantile(values, [0.05, 0.95]))) or 0} - {0}),
    ]
    cycles = [_cycle(channel, period) if period else np.zeros(len(values)) for period in periods]
    bases = [cycle + _running_median(values - cycle) for cycle in cycles]
    misfits = np.array([np.quantile(np.abs(values - base)[~channel.missing], _BULK) for base in bases])
    best = int(misfits.argmin()) if misfits.min() < 0.8 * misfits[0] else 0
    return periods[best], cycles[best], bases[best]


def _noisier(channel: Channel, base: np.ndarray, period: int) -> np.ndarray:
    """By what factor each step's phase is noisier than most: a busy Monday must not set the limit for Tuesday."""
    if not period or len(channel) < 16 * period:
        return np.ones(len(channel))
    sizes = np.where(channel.missing, 0.0, np.abs(channel.values - base))[: len(channel) // period * period]
    noise = np.quantile(sizes.reshape(-1, period), 0.75, axis=0) + LEAST_DIFFERENCE
    return np.resize(np.maximum(noise / np.median(noise), 1), len(channel))


def _running_median(values: np.ndarray) -> np.ndarray:
    from scipy.ndimage import median_filter

    level = median_filter(values, 2 * _WIDEST + 1, mode="mirror")
    for end, way in ((slice(_WIDEST), 1), (slice(-_WIDEST, None), -1)):  # A mirror turns a slope into a peak.
        slope = np.ptp(level[::way][_WIDEST : 2 * _WIDEST + 1])
        level[end] = np.clip(values[end], level[end] - slope, level[end] + slope)
    return level


def _cycle(channel: Channel, period: int) -> np.ndarray:
    """The median of the same phase in the nearest other cycles, whatever their levels."""
    from scipy.ndimage import uniform_filter1d

    swings = np.where(channel.missing, np.nan, channel.values - uniform_filter1d(channel.values, period))
    table = np.pad(swings, (0, -len(swings) % period), constant_values=np.nan).reshape(-1, period)
    rounds, width = np.arange(len(table)), min(_CYCLES, len(table))
    firsts = np.clip(rounds - width // 2, 0, len(table) - width)
    near = sliding_window_view(table, width, axis=0)[firsts]
    near[rounds, :, rounds - firsts] = np.nan
    near.sort()
    middle = (np.sum(~np.isnan(near), axis=2, keepdims=True) - [1, 0]) // 2
    return np.nan_to_num(np.take_along_axis(near, middle, 2).mean(axis=2)).ravel()[: len(channel)]


def _limit(heights: np.ndarray, least: float) -> float:
    """The lowest height that the peaks beneath would not reach, and that most of the others pass; else infinity.

    The heavier the tail beneath, the wider the gap that is asked for.
    """
    spans = runs(heights > 1e-9)
    if len(spans) <= _TAIL:
        return np.inf
    logs = np.log(np.sort(np.maximum.reduceat(heights, spans[:, 0])))
    tail = min(_TAIL, len(logs) // 5 + 2)
    tails = sliding_window_view(logs[:-1], tail)[len(logs) // 2 - tail :]
    decay = tails[:, 1:].mean(axis=1) - tails[:, 0]
    limits = np.maximum(tails[:, -1] + np.clip(-np.log(CHANCE) * decay, *np.log(_GAP)), np.log(least))
    clear = 3 * (len(logs) - np.searchsorted(logs, limits, "right")) >= 2 * np.arange(len(tails), 0, -1)
    return float(np.exp(limits[clear].min(initial=np.inf)))


def _habitual(spans: np.ndarray, sizes: np.ndarray, channel: Channel) -> np.ndarray:
    """Which spikes are about as large as the others of their schedule or bouts, or as two in the training stretch."""
    starts, usual = spans[:, 0], np.zeros(len(sizes), bool)
    if len(sizes) >= _FEWEST_ROUNDS and (scheduled := _on_schedule(starts)).any():
        typical = np.quantile(sizes[scheduled], 0.75)
        usual = scheduled & (sizes > typical / 2) & (sizes <= 2 * typical)
        # A small one is the habit on a quiet day, unless the habit has already shown in that round.
        edges = np.concatenate([[-np.inf], starts[usual], [np.inf]])
        after = np.searchsorted(edges, starts)
        nearest = np.minimum(edges[after] - starts, starts - edges[after - 1])
        usual |= scheduled & (sizes <= typical / 2) & (nearest > 0.7 * np.median(np.diff(starts[scheduled])))
    # What fills much of the time, and comes in bouts, is the channel's work. Chance gives gaps that vary by their mean.
    if (
        np.diff(spans).sum() > _WORK * len(channel)
        and len(gaps := np.diff(starts)) > _TAIL
        and gaps.std() > 1.4 * gaps.mean()
    ):
        usual |= sizes <= 2 * np.quantile(sizes, 0.9)
    if len(taught := np.sort(sizes[spans[:, 1] <= channel.train])) > 1:
        usual |= (sizes >= taught[0] / 2) & (sizes <= 1.5 * taught[-2])
    return usual


def _on_schedule(starts: np.ndarray) -> np.ndarray:
    """Which belong to a chain at even intervals, too long for chance. Months and heartbeats are only roughly even."""
    scheduled = np.zeros(len(starts), bool)
    apart = np.concatenate([starts[skip:] - starts[:-skip] for skip in range(1, 9)])
    lags, counts = np.unique(apart[apart > 2], return_counts=True)
    density = len(starts) / np.ptp(starts)
    for lag in lags[np.argsort(-counts, kind="stable")[:12]]:
        for slack in (0, 1, lag // 10, lag // 4):
            luck = 1 - np.exp(-density * (2 * slack + 1))
            chains, evidence = _chains(starts, lag, slack, luck)
            long = np.bincount(chains)[chains] >= _FEWEST_ROUNDS
            scheduled |= long & (evidence[chains] > np.log(len(starts) / CHANCE))
    return scheduled


def _chains(starts: np.ndarray, lag: int, slack: int, luck: float) -> tuple[np.ndarray, np.ndarray]:
    """Each start's chain, and each chain's log odds against luck. A chain may miss a round."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    def nearest(times: np.ndarray) -> np.ndarray:
        return np.searchsorted((starts[1:] + starts[:-1]) / 2, times)

    own = np.arange(len(starts))
    following, odds = own, np.zeros(len(starts))
    for rounds in (2, 1):
        found = nearest(starts + rounds * lag)
        linked = (np.abs(starts[found] - starts - rounds * lag) <= slack) & (
            nearest(starts[found] - rounds * lag) == own
        )
        following, odds = np.where(linked, found, following), np.where(linked, -np.log(rounds**2 * luck), odds)
    chains = connected_components(coo_array((np.ones(len(own)), (own, following)), shape=(len(own),) * 2))[1]
    return chains, np.bincount(chains, odds)
