"""Changes within the day, for readings that come several times a day."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.periods import runs_of
from oddfleet.fleet.reasons.clauses.levels import Level
from oddfleet.fleet.reasons.clauses.reason import Clause, Kind
from oddfleet.fleet.reasons.expectation import Expectation
from oddfleet.fleet.reasons.phrases import Phrases, clock, counted

MOST_SLOTS = 48
FEWEST_DAYS = 3
_SHAPES = {
    "base load": ("the day's lowest readings of {} were", "higher", "lower"),
    "typical reading": ("the day's middle reading of {} was", "higher", "lower"),
    "peak": ("the day's highest reading of {} was", "higher", "lower"),
    "swing": ("{} varied within the day", "more", "less"),
    "roughness": ("{} jumped from one reading to the next", "more", "less"),
    "smoothness": ("{} jumped from one reading to the next", "less", "more"),
    "idle share": ("{} read zero", "more often", "less often"),
    "repeated readings": ("{} equalled the reading before", "more often", "less often"),
    "likeness to its usual day": ("{} kept to its own daily pattern", "more", "less"),
    "likeness to its peers' day": ("{} kept to the fleet's daily pattern", "more", "less"),
    "night against noon": ("{} came in the night, rather than at noon,", "more", "less"),
    "morning against evening": ("{} came in the morning, rather than the evening,", "more", "less"),
    "likeness to its usual order of hours": ("{} kept its busy hours in their order", "more", "less"),
    "share of rising readings": ("{} rose from one reading to the next", "more often", "less often"),
}


def shape_words(channel: str, signal: str, more: bool) -> str:
    """A comparison of one of the day's shapes, which "than" can follow."""
    measure = signal.removeprefix(f"{channel} ")
    told, higher, lower = _SHAPES.get(measure, (f'"{measure}" of {{}} was', "higher", "lower"))
    return f"{told.format(channel)} {higher if more else lower}"


@dataclass(frozen=True)
class DayShape(Clause):
    kind = Kind.DAY_SHAPE
    channel: str
    more: bool

    def words(self, phrases: Phrases) -> str:
        return f"{shape_words(self.channel, self.signal, self.more)} than usual{self.dates(phrases)}"


@dataclass(frozen=True)
class HoursLevel(Level):
    """The level is that of some hours of each day; the others are much as usual."""

    kind = Kind.HOURS
    start: float
    stop: float

    def words(self, phrases: Phrases) -> str:
        hours = f"between {clock(self.start)} and {clock(self.stop)}"
        return f"{self.signal} {self.change} {hours}{self.dates(phrases)}"


@dataclass(frozen=True)
class IdleHours(Clause):
    kind = Kind.IDLE_HOURS
    silent: bool
    hours: float
    usual_hours: float
    window: tuple[float, float] | None
    """The start and stop, if they were the same on most days."""

    def words(self, phrases: Phrases) -> str:
        idle = f"no readings of {self.signal}" if self.silent else f"{self.signal} read zero"
        if self.window:
            return f"{idle} between {' and '.join(map(clock, self.window))} on most days{self.dates(phrases)}"
        usually = counted(round(self.usual_hours), "hour") if self.usual_hours > 0.5 else "hardly ever"
        return f"{idle} for about {counted(round(self.hours), 'hour')} a day (usually {usually}){self.dates(phrases)}"


@dataclass(frozen=True)
class Clock(Clause):
    kind = Kind.CLOCK
    later: float | None
    """By how many hours the usual day was moved; None if it ran backwards."""

    def words(self, phrases: Phrases) -> str:
        if self.later is None:
            return f"{self.signal} ran through its usual day backwards{self.dates(phrases)}"
        moved = f"{counted(abs(self.later), 'hour')} {'later' if self.later > 0 else 'earlier'}"
        return f"{self.signal} had its usual daily pattern about {moved}{self.dates(phrases)}, as with a shifted clock"


@dataclass(frozen=True)
class DayPattern(Clause):
    kind = Kind.DAY_PATTERN
    busiest: tuple[float, ...] | None
    """The hour of its peak and the usual one, if they differ; None if its days have no common pattern."""

    def words(self, phrases: Phrases) -> str:
        if self.busiest is None:
            return f"{self.signal} lost its daily pattern{self.dates(phrases)}: no hour was regularly the busiest"
        told = f"{self.signal} had another daily pattern{self.dates(phrases)}"
        return told + (
            ": highest around {}, usually around {}".format(*map(clock, self.busiest)) if self.busiest else ""
        )


def within_days(expectation: Expectation, channel: int, inside: np.ndarray, gross: bool) -> Clause | None:
    """How one entity's average day in a period differs from its usual one.

    Beside a `gross` change of level, a slight one of the pattern is not worth telling.
    """
    record = expectation.record
    days, name = record.plan.timeline.by_step(record.values[channel]), record.name(channel)
    busy = record.counted & (np.abs(days) > 0).any(axis=1)
    now, usual = inside & busy, expectation.outside & busy
    if days.shape[1] < 2 or min(now.sum(), usual.sum()) < FEWEST_DAYS:
        return None
    unread = np.isnan(days) & (record.read < 1)[:, None]
    for silent, idle in ((True, unread), (False, days == 0)):
        if found := _idle_hours(name, silent, idle[now].mean(axis=0), idle[usual].mean(axis=0)):
            return found
    slots = max(count for count in range(1, MOST_SLOTS + 1) if days.shape[1] % count == 0)
    parts = days.reshape(len(days), slots, -1)
    days = np.where((parts == parts).any(axis=-1), mean_of(parts), np.nan)
    (form, doubt), (usual_form, usual_doubt) = _form(days[now]), _form(days[usual])
    doubt, hour = doubt + usual_doubt, 24 / slots
    if (apart := _misfit(form, usual_form[None])[0] - doubt) < max(2 * doubt, 1e-3 * slots):
        return None
    turns = (np.arange(slots) - np.arange(slots)[:, None]) % slots
    moved = _misfit(form, np.vstack([usual_form[turns], usual_form[::-1]]))
    cut, window = _window(form, usual_form)
    fitting = doubt + 0.3 * apart
    # A window has three more freedoms than a shift, and so must fit better.
    if moved.min() < min(fitting, 1.3 * cut) and np.ptp(form) > 0.5 * np.ptp(usual_form):
        best = int(moved.argmin())
        later = None if best == slots else 12 - (12 - best * hour) % 24
        return None if later is not None and abs(later) < 1 + gross else Clock(name, later)
    if cut < fitting and (hours := _hours(expectation, channel, days, now, usual, window)):
        return hours
    lost = np.var(form) < 0.1 * np.var(usual_form) and slots * np.var(form) < 2 * (doubt - usual_doubt)
    busiest, usually = (float(mean_of(days[steps].T).argmax() * hour) for steps in (now, usual))
    if lost:
        return DayPattern(name, None)
    if abs((busiest - usually + 12) % 24 - 12) >= 3:
        return DayPattern(name, (busiest, usually))
    return None if gross else DayPattern(name, ())


def _idle_hours(name: str, silent: bool, now: np.ndarray, usual: np.ndarray) -> IdleHours | None:
    """From the share of the days on which each reading was idle."""
    more = now.mean() - usual.mean()
    if more < max(0.04, 0.5 * usual.mean()):
        return None
    fixed, window = (now >= 0.7) & (usual < 0.4), None
    turn = int(fixed.argmin())  # A window may span midnight.
    if len(runs := runs_of(np.roll(fixed, -turn))) == 1 and (now - usual)[fixed].sum() > 0.7 * more * len(now):
        window = 24 * (runs[0][0] + turn) / len(now), 24 * (runs[0][1] + turn) / len(now)
    return (
        IdleHours(name, silent, 24 * float(now.mean()), 24 * float(usual.mean()), window)
        if window or more > 0.1
        else None
    )


def _form(days: np.ndarray) -> tuple[np.ndarray, float]:
    """The average day with each day's size taken out, and the squared error that so few days leave in it.

    Roots keep a few large readings from ruling it.
    """
    roots = np.copysign(np.sqrt(np.abs(days)), days)
    roots /= np.maximum(mean_of(np.abs(roots)), 1e-12)[:, None]
    form = mean_of(roots.T)
    return form, float(mean_of(((roots - form) ** 2).T).sum() / (len(days) - 1))


def _misfit(form: np.ndarray, others: np.ndarray) -> np.ndarray:
    """What is left of the form by the best multiple of each other one."""
    return np.asarray(form @ form - (others * form).sum(axis=1) ** 2 / ((others**2).sum(axis=1) + 1e-12))


def _window(form: np.ndarray, usual: np.ndarray) -> tuple[float, np.ndarray]:
    """The misfit if some hours have one multiple of the usual form and the rest another; and those hours."""
    slots = len(form)
    order = (np.arange(slots)[:, None] + np.arange(slots - 1)) % slots
    both, own = np.cumsum((form * usual)[order], axis=1), np.cumsum((usual**2)[order], axis=1)
    fit = both**2 / (own + 1e-9) + (form @ usual - both) ** 2 / (usual @ usual - own + 1e-9)
    start, length = np.unravel_index(fit.argmax(), fit.shape)
    return float(form @ form - fit.max()), order[start, : length + 1]


def _hours(
    expectation: Expectation, channel: int, days: np.ndarray, now: np.ndarray, usual: np.ndarray, window: np.ndarray
) -> HoursLevel | None:
    """Of the window and the rest of the day, the one that changed, if the other did not."""
    course, slots = expectation.course[channel], days.shape[1]
    relative = bool(expectation.relative[channel]) and course[usual].mean() > 0
    seen, due = mean_of(days[now].T), mean_of(days[usual].T)
    due = due * course[now].mean() / course[usual].mean() if relative else due
    rest = (window[-1] + 1 + np.arange(slots - len(window))) % slots
    changes = [abs(seen[part].sum() - due[part].sum()) / (abs(due[part].sum()) + 1e-12) for part in (window, rest)]
    if min(changes) > min(0.25, 0.4 * max(changes)):
        return None
    part = window if changes[0] > changes[1] else rest
    used = np.flatnonzero((seen[part] != 0) | (due[part] != 0))
    part = part[used[0] : used[-1] + 1]
    level = expectation.record.name(channel), float(seen[part].mean()), float(due[part].mean()), bool(relative)
    return HoursLevel(*level, 24 * int(part[0]) / slots, 24 * (int(part[-1]) + 1) / slots)
