"""Why an event is odd: values in the user's units, which `str` puts into words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

BRIEF = 3
"""An event of more readings than this is collective."""


@dataclass(frozen=True)
class Event:
    """An odd stretch, from its first reading to its last. `expected` and `observed` are means over it."""

    start: Any
    end: Any
    channel: str
    kind: str
    score: float
    reason: str
    expected: float
    observed: float


@dataclass(frozen=True)
class UsualRange:
    """The range of a channel's ordinary readings, and their mean move from one to the next."""

    low: float
    high: float
    move: float

    @classmethod
    def of(cls, readings: np.ndarray) -> "UsualRange":
        return cls(float(readings.min()), float(readings.max()), float(np.abs(np.diff(readings)).mean()))


@dataclass(frozen=True)
class BesideUsual:
    observed: float
    expected: float
    noise: float

    def rounded(self, value: float) -> str:
        """To the digit that the noise leaves meaningful, and that tells the two apart."""
        digit = min(self.noise, abs(self.observed - self.expected) or np.inf)
        if abs(value) >= 1e15 or digit < 1e-9:
            return f"{value:.6g}"
        decimals = max(0, 1 - int(np.floor(np.log10(digit))))
        text = f"{round(value, decimals) + 0.0:,.{decimals}f}"
        return text.rstrip("0").rstrip(".") if decimals else text

    @property
    def texts(self) -> tuple[str, str]:
        return self.rounded(self.observed), self.rounded(self.expected)

    def __str__(self) -> str:
        return "reads {} where about {} was expected".format(*self.texts)


class EventReason:
    """A statement about the readings of an event."""

    @property
    def kind(self) -> str:
        return "collective"


@dataclass(frozen=True)
class OddReading(EventReason):
    """A point is odd anywhere; a contextual reading only where it stands."""

    reading: BesideUsual
    usual: UsualRange

    @property
    def kind(self) -> str:
        return "contextual" if self.usual.low <= self.reading.observed <= self.usual.high else "point"

    def __str__(self) -> str:
        low, high = self.reading.rounded(self.usual.low), self.reading.rounded(self.usual.high)
        if low == high:
            return str(self.reading)
        if self.kind == "contextual":
            return f"{self.reading}, though {low} to {high} is usual at other times"
        return f"{self.reading}, outside the usual {low} to {high}"


@dataclass(frozen=True)
class Stuck(EventReason):
    value: float
    readings: int

    @property
    def kind(self) -> str:
        return "stuck"

    def __str__(self) -> str:
        return f"stuck at {self.value:,.7g} for {self.readings:,} readings"


@dataclass(frozen=True)
class OddLevel(EventReason):
    mean: BesideUsual
    readings: int

    def __str__(self) -> str:
        observed, expected = self.mean.texts
        return f"averages {observed} for {self.readings:,} readings where about {expected} was expected"


@dataclass(frozen=True)
class NewLevel(EventReason):
    """The level after the event, against the one before. It lasts for `readings`, or to the end if that is None."""

    level: BesideUsual
    readings: int | None

    def __str__(self) -> str:
        after, before = self.level.texts
        way = "rises" if self.level.observed > self.level.expected else "falls"
        lasting = "and stays there" if self.readings is None else f"for some {self.readings:,} readings"
        return f"the level {way} from about {before} to {after}, {lasting}"


@dataclass(frozen=True)
class Unrest(EventReason):
    move: BesideUsual
    readings: int

    def __str__(self) -> str:
        observed, expected = self.move.texts
        word = "jumpier" if self.move.observed > self.move.expected else "calmer"
        return f"{word} than usual for {self.readings:,} readings: moves {observed} a step, not {expected}"


@dataclass(frozen=True)
class OddPattern(EventReason):
    """`worst` is the reading farthest from what was expected. A `labelled` pattern was found by the user's labels."""

    worst: BesideUsual
    readings: int
    labelled: bool = False

    def __str__(self) -> str:
        pattern = "like the stretches labelled odd" if self.labelled else "a pattern unlike the usual ones"
        if self.readings == 1:  # A stream tells an event as it begins.
            return f"the latest readings make {pattern}"
        return f"{pattern} for {self.readings:,} readings; at its worst it {self.worst}"


@dataclass(frozen=True)
class OutOfStep(EventReason):
    brief: bool

    @property
    def kind(self) -> str:
        return "contextual" if self.brief else "collective"

    def __str__(self) -> str:
        return "out of step with the other channels"
