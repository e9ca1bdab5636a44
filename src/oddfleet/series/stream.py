"""Score readings as they come."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from math import isfinite, nan
from numbers import Real
from statistics import median
from typing import Any

import numpy as np

from oddfleet.data.layout.steps import usual_gap
from oddfleet.data.single import HUGE
from oddfleet.errors import InputError
from oddfleet.series.events.reasons import (
    BRIEF,
    BesideUsual,
    Event,
    EventReason,
    OddLevel,
    OddPattern,
    OddReading,
    Stuck,
)
from oddfleet.series.stream_channel import Judgement, StreamChannel

SHORTEST_WARM_UP = 120
_CALM = 16  # An event is over after this many ordinary readings.


@dataclass(frozen=True)
class StreamScore:
    """`score` is None while warming up and for a missing reading. Over 1 is beyond the noise."""

    score: float | None
    warming_up: bool
    events: tuple[Event, ...] = ()


@dataclass
class _Running:
    """`event` holds the `readings` up to the last that was itself odd. The totals are of all those `taken` so far."""

    event: Event
    aspect: str
    expected: float
    observed: float
    worst: BesideUsual
    readings: int = 1
    taken: int = 1
    calm: int = 0

    def take(self, judgement: Judgement, value: float, time: Any) -> None:
        self.taken, self.calm = self.taken + 1, 0 if judgement.score > 1 else self.calm + 1
        self.expected, self.observed = self.expected + judgement.expected, self.observed + value
        if abs(value - judgement.expected) > abs(self.worst.observed - self.worst.expected):
            self.worst = replace(self.worst, observed=value, expected=judgement.expected)
        self.event = replace(self.event, score=max(self.event.score, judgement.score))
        if judgement.aspect == "stuck" or (judgement.score > 1 and judgement.departs and self.event.kind != "stuck"):
            self.readings = count = self.taken
            self.event = replace(self.event, end=time, expected=self.expected / count, observed=self.observed / count)


class SeriesStream:
    """Judges each reading by the `history` readings before it, so memory is bounded and nothing looks ahead.

    An event is given at once, at its first odd reading. If it lasts, it is given again when it is over, with the same
    start and its full extent. What goes on for long becomes ordinary, and a cycle is known only after three rounds.

    >>> stream = SeriesStream()
    >>> stream.update(20.5).warming_up
    True
    """

    def __init__(
        self,
        channels: Sequence[str] = ("value",),
        *,
        warm_up: int = 200,
        history: int = 8192,
        period: int | None = None,
        seed: int = 0,
    ) -> None:
        if not SHORTEST_WARM_UP <= warm_up <= history:
            raise InputError(f"a stream warms up on {SHORTEST_WARM_UP} to {history:,} readings, not {warm_up:,}")
        if period is not None and not 2 <= period <= history // 3:
            raise InputError(f"--period {period} does not fit the stream's history; choose 2 to {history // 3}")
        self.names, self._history = (channels,) if isinstance(channels, str) else tuple(channels), history
        self._channels = [StreamChannel(history, period, seed) for _ in self.names]
        self._running: dict[int, _Running] = {}
        self._count, self._steps, self._next_lesson = 0, 0, warm_up
        self._latest: Any = None
        self._intervals: deque[float] = deque(maxlen=15)

    def update(self, reading: float | None | Iterable[float | None], time: Any = None) -> StreamScore:
        """Take one number for each channel; None or NaN is a gap. Times that are dates or numbers reveal gaps too."""
        cells = list(reading) if isinstance(reading, Iterable) else [reading]
        if len(cells) != len(self.names):
            raise InputError(f"the stream has {len(self.names)} channels, but this reading has {len(cells)}")
        values = [float(cell) if cell is not None and isfinite(cell) and abs(cell) < HUGE else nan for cell in cells]
        for _ in range(self._skipped(time)):
            self._take([nan] * len(values))
        warming_up = not any(channel.ready for channel in self._channels)
        judgements, events = self._take(values), []
        for number, (judgement, value) in enumerate(zip(judgements, values, strict=True)):
            if judgement and (event := self._track(number, judgement, value, self._count if time is None else time)):
                events.append(event)
        self._count += 1
        if self._steps >= self._next_lesson:
            for channel in self._channels:
                channel.learn()
            self._next_lesson = self._steps + min(self._steps, self._history) // 4
        score = max((judgement.score for judgement in judgements if judgement), default=None)
        return StreamScore(score, warming_up, tuple(events))

    def finish(self) -> tuple[Event, ...]:
        """The full extent of the events that are still going on."""
        return tuple(event for number in list(self._running) if (event := self._close(number)))

    def _take(self, values: list[float]) -> list[Judgement | None]:
        self._steps += 1
        return [channel.take(value) for channel, value in zip(self._channels, values, strict=True)]

    def _skipped(self, time: Any) -> int:
        """How many readings were due since the last. Late and repeated times are judged as they come."""
        if not isinstance(time, Real | date):
            return 0
        before = self._latest
        if before is not None and not _later(time, before):
            return 0
        self._latest = time
        if before is None:
            return 0
        interval = time - before
        self._intervals.append(interval.total_seconds() if isinstance(interval, timedelta) else interval)
        if len(self._intervals) < 10 or self._intervals[-1] < 1.5 * median(self._intervals):
            return 0
        step = usual_gap(np.array(self._intervals))
        return min(round(self._intervals[-1] / step) - 1, self._history // 4) if step else 0

    def _track(self, number: int, judgement: Judgement, value: float, time: Any) -> Event | None:
        running = self._running.get(number)
        if running is None:
            if judgement.score <= 1:
                return None
            reading = BesideUsual(value, judgement.expected, self._channels[number].noise)
            reason = self._opening(number, judgement.aspect, reading)
            event = Event(
                time, time, self.names[number], reason.kind, judgement.score, str(reason), judgement.expected, value
            )
            self._running[number] = _Running(event, judgement.aspect, judgement.expected, value, reading)
            return event
        running.take(judgement, value, time)
        if judgement.aspect == "stuck":
            reason = Stuck(value, self._channels[number].still)
            running.event = replace(running.event, kind=reason.kind, reason=str(reason))
        brief = running.aspect == "jolt" and running.taken - running.calm <= BRIEF
        return self._close(number) if running.calm >= (BRIEF if brief else _CALM) else None

    def _opening(self, number: int, aspect: str, reading: BesideUsual) -> EventReason:
        channel = self._channels[number]
        if aspect == "stuck":
            return Stuck(reading.observed, channel.still)
        return OddReading(reading, channel.ordinary) if aspect == "jolt" else OddPattern(reading, 1)

    def _close(self, number: int) -> Event | None:
        running = self._running.pop(number)
        if running.readings == 1:
            return None
        event, noise = running.event, self._channels[number].noise
        if event.kind == "stuck" or running.readings <= BRIEF:
            return event
        reason: EventReason = OddPattern(running.worst, running.readings)
        if abs(event.observed - event.expected) > 2 * noise:
            reason = OddLevel(BesideUsual(event.observed, event.expected, noise), running.readings)
        return replace(event, kind=reason.kind, reason=str(reason))


def _later(time: Any, before: Any) -> bool:
    try:
        return time > before
    except TypeError:  # One is a number and the other a date, or only one has a zone.
        return False
