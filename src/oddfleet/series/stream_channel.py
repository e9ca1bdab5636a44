"""One channel of a stream: its recent history, and the forecast and limits last learned from that."""

from collections import deque
from dataclasses import dataclass
from math import isnan, sqrt
from statistics import median

import numpy as np

from oddfleet.series.channel import Channel, Scale, window_starts
from oddfleet.series.events.reasons import UsualRange
from oddfleet.series.gaps import runs
from oddfleet.series.period import choose_window
from oddfleet.series.scoring.forecasts import CYCLES, DISTRUSTED, fit_autoregression, seasonal_course
from oddfleet.series.scoring.lasting import HABIT, SHORTEST_STUCK
from oddfleet.series.scoring.likeness import WindowAspect, running_mean
from oddfleet.series.scoring.limits import block_length, cycle_limit, noise_limit
from oddfleet.series.scoring.spikes import find_spikes
from oddfleet.series.scoring.views import least_difference

HORIZON = 20_000
"""Limits are set for this many readings, whatever the history holds."""

_RUN = 16
_LONGEST_WINDOW = 256
_MEMORIES = (CYCLES, 3 * CYCLES)
"""Cycles behind the two forecasts. The short one learns a new state soon; the long one knows the old one again."""


@dataclass(frozen=True)
class Judgement:
    """On one reading. A score over 1 is past the noise; `aspect` says in what: jolt, run, pattern or stuck.

    A window stays odd for a while after its cause has passed. `departs` tells whether this very reading is off.
    """

    score: float
    aspect: str
    expected: float
    departs: bool


class StreamChannel:
    def __init__(self, history: int, period: int | None, seed: int) -> None:
        self._history: deque[float] = deque(maxlen=history)
        self._given_period, self._seed = period, seed
        self._wild: deque[bool] = deque(maxlen=_RUN)
        self._misses = np.zeros(len(_MEMORIES))
        self._blind = self._gap = self._since_fit = 0
        self._last, self.still = np.nan, 0
        self.ready = False

    def learn(self) -> None:
        readings = np.array(self._history)
        if np.count_nonzero(~np.isnan(readings)) < max(len(readings) // 2, 20):
            return
        period = self._given_period if 3 * (self._given_period or 0) <= len(readings) else None
        channel = Channel.of(readings, period=period)
        spikes = find_spikes(channel)  # Faults must not lift the limits for the next ones.
        values, block = np.where(spikes.faults, spikes.base, channel.values), block_length(len(readings), _RUN // 2)
        self._scale, self._period = Scale.of(readings), channel.period
        rest = values - seasonal_course(values, self._period) if self._period else values
        weights = fit_autoregression(rest)
        self._weights, self._constant, order = weights[:-1], weights[-1], len(weights) - 1
        errors = rest[order:] - np.correlate(rest[:-1], self._weights) - self._constant
        margin = 1.1 + 2 * order / len(errors)  # Errors are smaller on the readings that the forecast was fitted to.
        lasting = np.sqrt(np.maximum(running_mean(errors**2, _RUN), 0))
        limit = max(noise_limit(np.abs(errors), block, HORIZON), cycle_limit(np.abs(errors), self._period or 0))
        self._limit = max(margin * limit, least_difference(channel, "jolt", 1))
        self._run_limit = max(margin * noise_limit(lasting, block, HORIZON), self._limit / 3)
        self.ordinary = UsualRange.of(channel.bridged[order:][(np.abs(errors) <= self._limit) & ~spikes.faults[order:]])
        self._values = deque(channel.values.tolist(), self._history.maxlen)
        self._trusted = deque(values.tolist(), _LONGEST_WINDOW)
        self._rest = np.array([values[step] - self._seasons(-step) for step in range(-order, 0)])
        self._squares: deque[float] = deque([0.0] * _RUN, _RUN)
        self.noise = max(float(np.median(np.abs(errors))) * 1.48 * self._scale.spread, channel.least_noise)
        still = np.sort(np.diff(runs(np.diff(readings) == 0)).ravel())
        lively = still.sum() < 0.75 * len(readings)
        self._stuck = max(SHORTEST_STUCK, 4 * (still[-HABIT] + 1 if len(still) >= HABIT else 0)) if lively else np.inf
        self._learn_pattern(channel)
        self._since_fit, self.ready = 0, True

    def _learn_pattern(self, channel: Channel) -> None:
        self._likeness, self._pattern = None, 0.0
        if channel.period:
            window = min(choose_window(channel.period, len(channel)), _LONGEST_WINDOW)
            known, starts = np.arange(len(channel) - window + 1), window_starts(len(channel), window)
            likeness = WindowAspect.learn("swing", window, channel.values, known, channel.period, self._seed)
            block = block_length(len(channel), window) // (starts[1] - starts[0])
            limit = noise_limit(likeness.distances(channel.values, starts), block, HORIZON)
            self._pattern_limit = max(1.3 * max(limit, likeness.jitter), least_difference(channel, "swing", window))
            self._likeness = likeness

    def take(self, reading: float) -> Judgement | None:
        """Judge a reading by those before it, then remember it. None for a gap, or before anything is learned."""
        if not self.ready:
            self._history.append(reading)
            return None
        seasons = self._seasons()
        forecasts = seasons + self._constant + self._weights @ self._rest
        forecast = float(forecasts[self._misses.argmin()])
        expected = float(self._scale.undo(forecast))
        if isnan(reading):
            self._gap += 1
            self._remember(reading, forecast, forecast, seasons)
            return None
        value = float(self._scale(reading))
        if self._gap > 1:  # Forecasts built on forecasts drift, so after a gap readings are first taken on trust.
            self._blind = max(len(self._weights), self._likeness.window if self._likeness and self._gap > 4 else 0)
        error = 0.0 if self._blind else abs(value - forecast) / sqrt(1 + self._gap)
        self._wild.append(error > self._limit)
        kept_out = self._wild[-1] and sum(self._wild) <= DISTRUSTED
        self._misses = 0.8 * self._misses + np.minimum(np.abs(value - forecasts), self._limit)
        self._remember(reading, value, forecast if kept_out else value, seasons)
        self._squares.append(0.0 if kept_out else min(error, self._limit) ** 2)
        self.still = self.still + 1 if reading == self._last else 1
        self._last, self._gap, self._blind = reading, 0, max(self._blind - 1, 0)
        scores = {
            "jolt": error / self._limit,
            "run": sqrt(sum(self._squares) / _RUN) / self._run_limit,
            "pattern": self._pattern_score(),
            "stuck": (self.still + 0.5) / self._stuck if self.still >= self._stuck else 0.0,
        }
        aspect = "stuck" if scores["stuck"] else max(scores, key=scores.__getitem__)
        return Judgement(float(max(scores.values())), aspect, expected, error > self._limit / 2)

    def _seasons(self, back: int = 0) -> np.ndarray:
        """What each memory expects of the next reading's phase, or of the one `back` steps before it."""
        if not self._period:
            return np.zeros(len(_MEMORIES))
        lags = range(back + self._period, len(self._values) + 1, self._period)[: max(_MEMORIES)]
        earlier = [self._values[-lag] for lag in lags]
        return np.array([median(earlier[:cycles]) for cycles in _MEMORIES])

    def _remember(self, reading: float, value: float, trusted: float, seasons: np.ndarray) -> None:
        """A wild reading is kept out of the next forecasts and windows, but not of the history: it may be a habit."""
        # A gap in a cycle is best filled by the cycle.
        self._history.append(float(self._scale.undo(value)) if isnan(reading) and self._period else reading)
        self._values.append(value)
        self._rest[:-1] = self._rest[1:]
        self._rest[-1] = trusted - seasons
        self._trusted.append(trusted)
        self._since_fit += 1

    def _pattern_score(self) -> float:
        """Looked up eight times a window, and held in between."""
        if self._blind or self._likeness is None:
            self._pattern = 0.0
        elif self._since_fit % max(self._likeness.window // 8, 1) == 0:
            latest = np.array(self._trusted)[-self._likeness.window :]
            distance = self._likeness.distances(latest, np.zeros(1, int), -self._likeness.window)[0]
            self._pattern = distance / self._pattern_limit
        return self._pattern
