"""Work that was due and not done: zeros, or no readings at all."""

from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

from oddfleet.fleet.periods import runs_of
from oddfleet.fleet.reasons.clauses.levels import Level
from oddfleet.fleet.reasons.clauses.reason import Clause, Kind
from oddfleet.fleet.reasons.expectation import Expectation
from oddfleet.fleet.reasons.phrases import Phrases, Runs, against, percent
from oddfleet.fleet.reasons.record import Record

DUE = 0.5
"""The chance of work from which a step counts as one of an entity's working steps."""


class Idle(StrEnum):
    ZERO = auto()
    SILENT = auto()
    MAIN_SILENT = auto()
    """Other channels went on."""
    BOTH = auto()


def idle_on(record: Record, steps: np.ndarray, due: np.ndarray) -> Idle:
    """How one entity was idle on these steps. A day off that has no row is no silence: only those `due` are."""
    zero, silent = (record.read[steps] > 0).any(), due & steps & (record.read == 0)
    if zero:
        return Idle.BOTH if silent.any() else Idle.ZERO
    return Idle.MAIN_SILENT if record.reported[steps].any() else Idle.SILENT


def _idle(how: str, signal: str) -> str:
    return {
        Idle.ZERO: f"{signal} read zero",
        Idle.SILENT: "no readings",
        Idle.MAIN_SILENT: f"no readings of {signal}",
        Idle.BOTH: f"{signal} zero or missing",
    }[Idle(how)]


@dataclass(frozen=True)
class Break(Clause):
    """No work at all."""

    kind, missed = Kind.BREAK, True
    how: Idle
    returned: bool
    back: float | None = None
    """Its level after the break, as a multiple of that before; None if unknown, or told by another clause."""

    def words(self, phrases: Phrases) -> str:
        told = f"{_idle(self.how, self.signal)}{self.dates(phrases)}"
        if not self.returned:
            return f"{told}, and it has not come back"
        if self.back is None:
            return f"{told}, then came back"
        if abs(self.back - 1) < 0.1:
            return f"{told}, then came back at about its old level"
        return f"{told}, then came back {percent(abs(self.back - 1))} {'higher' if self.back > 1 else 'lower'}"


@dataclass(frozen=True)
class Gaps(Level):
    """Work on and off. The level is that of the whole period, gaps included."""

    kind, missed = Kind.GAPS, True
    how: Idle
    idle: int
    working_steps: int
    adds_up: bool
    seen_at_work: float
    usual_at_work: float

    def words(self, phrases: Phrases) -> str:
        gaps = (
            f"{_idle(self.how, self.signal)} on {self.idle} of its {self.working_steps} usual working {phrases.unit}s"
        )
        if not self.adds_up:
            return gaps + self.dates(phrases)
        told = f"{self.signal} in all {self.change}{self.dates(phrases)}: {gaps}"
        if abs(self.seen_at_work - self.usual_at_work) < 0.2 * abs(self.usual_at_work):
            return told
        joint = "though" if self.seen_at_work > self.usual_at_work and self.seen < self.usual else "and"
        return f"{told}, {joint} {against(self.seen_at_work, self.usual_at_work, self.relative)} when it did work"


@dataclass(frozen=True)
class ExtraWork(Clause):
    kind = Kind.EXTRA_WORK
    count: int

    def words(self, phrases: Phrases) -> str:
        return f"at work on {phrases.steps(self.count)} on which it is usually idle{self.dates(phrases)}"


@dataclass(frozen=True)
class Stopped(Clause):
    """A stop for good that is no period, and so no shortfall."""

    kind = Kind.STOPPED
    how: Idle
    last: int
    """Its last step of work."""

    def words(self, phrases: Phrases) -> str:
        return f"it has stopped: {_idle(self.how, self.signal)} after {phrases.last_dates[self.last]}"


def missed_steps(expectation: Expectation) -> np.ndarray:
    record = expectation.record
    return np.asarray(record.counted & ~record.working & (expectation.due > DUE))


def absence_in(expectation: Expectation, inside: np.ndarray, when: Runs) -> Break | Gaps:
    """What one entity missed on these steps."""
    record, missed = expectation.record, missed_steps(expectation) & inside
    worked = inside & record.working & record.counted
    how = idle_on(record, missed if worked.any() else inside & record.counted, missed)
    if not worked.any():
        start, stop = when[0][0], when[-1][1]
        back = _level_after(expectation, start, stop) if expectation.outside[stop : stop + 7].any() else None
        return Break(record.name(0), how, bool(record.working[stop:].any()), back, when=when)
    due = np.count_nonzero(inside & record.counted & (expectation.due > DUE))
    counts = int(missed.sum()), int(due), record.plan.additive[0]
    return Gaps(*expectation.level(0, inside, True), how, *counts, *expectation.level(0, worked)[1:3], when=when)


def _level_after(expectation: Expectation, start: int, stop: int) -> float | None:
    """The main channel after a break, as a multiple of what it was before; each is held against the peers."""
    steps, usual = np.arange(expectation.record.steps), expectation.outside & expectation.record.working
    before, after = usual & (steps < start), usual & (steps >= stop)
    if min(before.sum(), after.sum()) < 3:
        return None
    (_, seen, due, relative), (_, seen_before, due_before, _) = (expectation.level(0, side) for side in (after, before))
    return seen / due * due_before / seen_before if relative and min(seen, due, seen_before, due_before) > 0 else None


def breaks_of(expectation: Expectation) -> list[tuple[int, int]]:
    """One entity's runs without work, too long to be chance, each from its first missed step to its last."""
    record, missed = expectation.record, missed_steps(expectation)
    if missed.sum() < 2:
        return []
    surprise = np.concatenate([[0], np.cumsum(-np.log1p(-np.minimum(expectation.due, 0.97)) * missed)])
    # Two months without work are a break, where two days are not.
    least = 5 if record.plan.timeline.days_per_step > 1 else 9
    found = []
    for start, stop in runs_of(~record.working & record.counted):
        if surprise[stop] - surprise[start] >= least:
            steps = start + np.flatnonzero(missed[start:stop] | (record.read[start:stop] > 0))
            found.append((int(steps[0]), stop if stop == record.steps else int(steps[-1]) + 1))
    return found


def extra_work(expectation: Expectation, inside: np.ndarray) -> ExtraWork | None:
    record = expectation.record
    off = inside & record.counted & (expectation.due < 0.2)
    count = np.count_nonzero(off & record.working)
    plain = count >= max(4, 0.5 * off.sum()) and not record.plan.event_size[0]
    return ExtraWork(record.name(0), int(count)) if plain else None
