"""What has no start: ways in which a whole history differs from the fleet's, and events that most never have."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np

from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.reasons.clauses.hours import shape_words
from oddfleet.fleet.reasons.clauses.reason import Clause, Kind
from oddfleet.fleet.reasons.phrases import Phrases, amount, percent
from oddfleet.fleet.reasons.record import Record, channel_of

MOST_RARE = 3


class Trait(StrEnum):
    """Of a signal over a whole history. Each says what its value is."""

    LEVEL = auto()
    """The mean on a step, in the user's units."""
    OPENING = auto()
    """A counter's total at its first reading."""
    TOTAL = auto()
    """What a counter added."""
    VOLATILITY = auto()
    """Movement from step to step, on any linear scale: only its ratio to the usual one is told."""
    TREND = auto()
    """The change from the first step to the last, in the user's units."""
    ZEROS = auto()
    """A share of the steps, as are the next three."""
    ABSENCE = auto()
    REPEATS = auto()
    ROUNDNESS = auto()
    PEAK = auto()
    """The highest step, as a multiple of the mean."""
    FOLLOWING = auto()
    """How closely it moves with its peers, on any scale: only the side is told. So too for `RHYTHM`, its strength."""
    RHYTHM = auto()
    SHAPE = auto()
    """The mean of a signal of the day's shape."""
    CUSTOM = auto()


_SHARES = (Trait.ZEROS, Trait.ABSENCE, Trait.REPEATS, Trait.ROUNDNESS)


@dataclass(frozen=True)
class Oddity:
    signal: int
    measure: Trait
    value: float
    usual: float
    """The fleet's median."""
    name: str = ""
    """That of a `CUSTOM` measure."""


@dataclass(frozen=True)
class Lifelong(Clause):
    kind = Kind.LIFELONG
    channel: str
    measure: Trait
    value: float
    usual: float
    name: str = ""
    follows: bool = False
    """Whether it comes after another such clause."""

    def words(self, phrases: Phrases) -> str:
        if self.measure == Trait.OPENING:
            return f"{self.signal} already stood at {self._beside_most} when its readings began"
        return f"{'' if self.follows else 'over its whole history, '}{self._told(phrases.unit)}"

    @property
    def _beside_most(self) -> str:
        close = abs(self.value - self.usual) < 0.02 * abs(self.usual)
        digits = 2 + int(np.ceil(np.log10(abs(self.usual / (self.value - self.usual))))) if close else 3
        return f"{amount(self.value, digits)} ({amount(self.usual, digits)} for most)"

    def _told(self, unit: str) -> str:
        signal, value, usual, more = self.signal, self.value, self.usual, self.value > self.usual
        shares = f"on {percent(value)} of {unit}s ({percent(usual)} for most)"
        match self.measure:
            case Trait.LEVEL:
                return f"{signal} averaged {self._beside_most}"
            case Trait.TOTAL:
                return f"{signal} added up to {self._beside_most}"
            case Trait.VOLATILITY if value >= 1.15 * usual > 0:
                return f"{signal} was {value / usual:.1f} times as erratic as in most entities"
            case Trait.VOLATILITY:
                return f"{signal} was {'more erratic' if more else 'steadier'} than in most entities"
            case Trait.TREND:
                return f"{signal} moved from start to end by {self._beside_most}"
            case Trait.ZEROS:
                return f"{self.channel} read zero {shares}"
            case Trait.ABSENCE:
                return f"it had no readings {shares}"
            case Trait.REPEATS:
                return f"{self.channel} exactly repeated an earlier reading {shares}"
            case Trait.ROUNDNESS:
                return f"{self.channel} was a round number {shares}"
            case Trait.PEAK:
                return f"{signal} peaked at {value:.1f} times its average ({usual:.1f} for most)"
            case Trait.FOLLOWING:
                return f"{signal} followed the ups and downs of similar entities {'more' if more else 'less'} than most"
            case Trait.RHYTHM:
                return f"{signal} had a {'stronger' if more else 'weaker'} rhythm of busy and quiet {unit}s than most"
            case Trait.SHAPE:
                return f"{shape_words(self.channel, signal, more)} than in most entities"
        return f'"{self.name}" of {signal} was {self._beside_most}'


def lifelong_of(record: Record, oddity: Oddity) -> Lifelong | None:
    """None where the figures would mislead."""
    plan = record.plan
    if oddity.measure == Trait.LEVEL and not plan.zero_is_closed:  # The measure may take an absent reading for a zero.
        oddity = replace(oddity, value=float(mean_of(record.signals[[oddity.signal]])[0]))
    if not abs(oddity.value - oddity.usual) > 1e-9 * abs(oddity.usual):
        return None
    channel = channel_of(plan, oddity.signal)
    if oddity.measure == Trait.PEAK and oddity.value < 1.25 * oddity.usual:
        return None
    if channel in plan.rare and oddity.measure not in (Trait.OPENING, Trait.CUSTOM):
        return None  # Its events are told themselves.
    if oddity.measure in _SHARES and not _beyond_chance(oddity, int((record.counted & record.reported).sum())):
        return None
    readings = record.values[channel] if plan.timeline.stride == 1 else record.signals[channel]
    if oddity.measure in (Trait.REPEATS, Trait.ROUNDNESS) and _comes_of_few_digits(oddity, readings):
        return None
    signal = channel if plan.signals[oddity.signal].kind == "habit" else oddity.signal
    figures = float(oddity.value), float(oddity.usual)
    return Lifelong(record.name(signal), record.name(channel), oddity.measure, *figures, oddity.name)


def _beyond_chance(share: Oddity, steps: int) -> bool:
    """Far more such steps than most have. Fewer are nothing to inspect."""
    return (share.value - share.usual) * steps >= 4 * (1 + steps * share.usual * (1 - share.usual)) ** 0.5


def _comes_of_few_digits(habit: Oddity, readings: np.ndarray) -> bool:
    """Small numbers with few digits must repeat, and be round, now and then."""
    readings = readings[np.abs(readings) > 0]
    if len(gaps := np.diff(np.unique(readings))) < 2:
        return False
    last_digit = min(gaps.min(), 1)
    if habit.measure == Trait.REPEATS:  # Then they miss each other by that digit about as often.
        return bool(np.mean(np.isclose(gaps, last_digit)) > min(0.3, habit.value / 2))
    round_unit = 10 ** np.floor(np.log10(np.abs(readings).mean()) - 1)
    return bool(habit.value < min(0.5, 3 * last_digit / round_unit))


@dataclass(frozen=True)
class RareEvents(Clause):
    kind = Kind.RARE_EVENTS
    count: int
    """The steps that had any."""
    most: float
    follows: bool = False
    rises: bool = False
    """Whether the channel is a counter, so that the events are its rises."""

    def words(self, phrases: Phrases) -> str:
        size = f"{'rose by' if self.rises else 'counted'} {amount(self.most)}"
        if self.count > 1:
            size = f"{'rose by ' * self.rises}up to {amount(self.most)} on {phrases.steps(self.count)}"
        return f"{self.signal} {size}{self.dates(phrases)}{'' if self.follows else ' (most entities have none)'}"


def rare_events(record: Record, credit: np.ndarray) -> list[RareEvents]:
    """One entity's leading channels of rare events, each from its first event to its last."""
    found = []
    for signal in record.plan.rare.tolist():
        counts = record.signals[signal]
        if len(steps := np.flatnonzero(np.abs(counts) > 0)):
            burden = np.log1p(np.abs(counts[steps]) / record.plan.event_size[signal]).sum()
            most, when = float(max(counts[steps], key=abs)), [(int(steps[0]), int(steps[-1]) + 1)]
            events = RareEvents(record.name(signal), len(steps), most, rises=signal in record.plan.dials, when=when)
            found.append((credit[signal] > 0, burden, events))
    found.sort(key=lambda item: item[:2], reverse=True)
    return [replace(events, follows=at > 0) for at, (*_, events) in enumerate(found[:MOST_RARE])]
