"""One unusual entity's reason: the clauses that its readings bear out, and the periods that they cover."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddfleet.fleet.periods import marks_of, runs_of
from oddfleet.fleet.reasons.clauses import Clause, Kind, Reason, absence, hours, texture
from oddfleet.fleet.reasons.clauses.context import Faint
from oddfleet.fleet.reasons.clauses.history import Lifelong, Measure, lifelong_of, rare_events
from oddfleet.fleet.reasons.clauses.levels import AsUsual, Drift, InAll, Level, OddSteps, Step
from oddfleet.fleet.reasons.edges import Contrast
from oddfleet.fleet.reasons.expectation import Expectation, expectation_of
from oddfleet.fleet.reasons.grounds import Grounds
from oddfleet.fleet.reasons.outline import CLEAR, PLAIN, Spell, odd_steps, outline, plain_change, steps_of
from oddfleet.fleet.reasons.record import Record, channel_of

MOST_SPELLS = 3
_MOVING = (Kind.ODD_STEPS, Kind.STEP, Kind.DRIFT, Kind.SCATTER, Kind.GAPS)
_MOVEMENT: tuple[Measure, ...] = (Measure.VOLATILITY, Measure.PEAK, Measure.TREND, Measure.FOLLOWING, Measure.RHYTHM)
_SPELL_LEVELS = (Kind.LEVEL, Kind.STEP, Kind.DRIFT, Kind.ODD_STEPS, Kind.GAPS)


def tell(
    rough: Expectation, marks: np.ndarray, life: np.ndarray, grounds: Grounds, row: int
) -> tuple[Reason, Expectation]:
    """`rough` rests on the steps that are not marked; the expectation returned, on those outside the periods."""
    record, credit, lifelong = rough.record, np.maximum(grounds.credit[row], 0), grounds.lifelong[row] > 0.5
    oddities = [clause for oddity in grounds.oddities.get(row, ()) if (clause := lifelong_of(record, oddity))]
    events = rare_events(record, credit)
    if events and (credit[record.plan.rare].sum() >= 0.4 * credit.sum() or (lifelong and not oddities)):
        spells = []
    else:
        events, spells = [], outline(rough, marks, credit) if rough.founded else []
        # What makes a whole history erratic is often a few spikes.
        if (lifelong or not spells) and (odd := odd_steps(record, life, credit)):
            spells = [odd, *(spell for spell in spells if spell.form != odd.form and spell.strength >= 2 * PLAIN)]
    least = PLAIN if events or (lifelong and oddities) else CLEAR
    told, inside, expectation = _changes(record, events, _completed(record, spells, grounds), credit, least)
    if not told and not oddities and (marks & record.reported & record.counted).any() and rough.founded:
        told, inside, expectation = _faint(rough, marks), marks, rough
    if not told:
        return Reason(_lifelong(oddities) or [Faint("")], runs_of(life)), expectation_of(record, life)
    # A change leaves its trace on the whole history, which is then no second finding.
    echoes = _MOVEMENT if not lifelong or any(clause.kind in _MOVING for clause in told) else ()
    echoes += (Measure.ZEROS, Measure.ABSENCE) if any(clause.missed for clause in told) else ()
    also = [clause for clause in oddities if clause.measure not in echoes and grounds.lifelong[row] > 0.25][:1]
    return Reason([*also, *told] if lifelong else [*told, *also], runs_of(inside)), expectation


def _lifelong(oddities: Sequence[Lifelong]) -> list[Lifelong]:
    told = list(oddities[:2])
    if len(told) == 2 and told[0].measure != Measure.OPENING:
        told[1] = replace(told[1], follows=True)
    return told


def _completed(record: Record, spells: list[Spell], grounds: Grounds) -> list[Spell]:
    """With a plain change of the main channel that the marks missed, if it is of the kind asked about."""
    levelled = [spell for spell in spells if spell.signal == 0 and spell.clarity >= PLAIN]
    plain = plain_change(record, steps_of(levelled, record.steps))
    if not plain or plain.side * grounds.direction < 0 or not plain.steps[grounds.since :].any():
        return spells
    met = [spell for spell in spells if (spell.steps & plain.steps).sum() > 0.3 * plain.steps.sum()]
    if any(spell.strength > 2.5 * plain.clarity for spell in met):
        return spells
    # Where the marks only caught it roughly, it takes their place.
    return [*(s for s in spells if s.strength > plain.clarity or not (s.steps & plain.steps).any()), plain]


def _changes(
    record: Record, events: Sequence[Clause], spells: list[Spell], credit: np.ndarray, least: float
) -> tuple[list[Clause], np.ndarray, Expectation]:
    """The clauses of the spells that have any. Dropping one changes what is expected, so the rest are told again."""
    spells = sorted(spells, key=lambda spell: -spell.strength)[:MOST_SPELLS]
    eventful = marks_of([run for clause in events for run in clause.when], record.steps)
    while True:
        inside, several = eventful | steps_of(spells, record.steps), len(spells) + bool(events) > 1
        expectation = expectation_of(record, inside)
        told = [
            _Telling(expectation, spell, credit, PLAIN if at else least).clauses(brief=several, minor=at > 0)
            for at, spell in enumerate(spells if expectation.founded else ())
        ]
        if len(kept := [spell for spell, clauses in zip(spells, told, strict=False) if clauses]) == len(spells):
            break
        spells = kept
    if any(spell.form == Kind.BREAK for spell in spells):  # A closure and what followed read as a story.
        told.sort(key=lambda group: group[0].when[0][0])
    clauses = [*events, *(clause for group in told for clause in group)]
    return [*clauses, *_in_all(expectation, inside, clauses, several)], inside, expectation


def _in_all(expectation: Expectation, inside: np.ndarray, clauses: Sequence[Clause], several: bool) -> list[Clause]:
    """The figure of the totals, unless it has been given or is too small to matter."""
    main = expectation.record.name(0)
    given = any(c.signal == main and c.kind in (*_SPELL_LEVELS, Kind.BREAK, Kind.AS_USUAL) for c in clauses)
    if not clauses or (given and not several) or 0 in expectation.record.plan.rare or not expectation.founded:
        return []
    total = InAll(*expectation.level(0, inside, marks_of(Reason(clauses).missed, len(inside))))
    large = total.relative and abs(total.seen - total.usual) >= 0.05 * abs(total.usual)
    return [total] if given or large else []


def _faint(expectation: Expectation, marks: np.ndarray) -> list[Clause]:
    """Nothing is clear, but the readings still have a level on the marked steps."""
    record, when = expectation.record, runs_of(marks)
    clarity = Contrast.of(record, marks, expectation.outside).clarity[record.measured]
    told: list[Clause] = [Faint("", when=when)]
    if len(clarity) and clarity.max() >= 1.5:
        told = [Level(*expectation.level(record.measured[int(clarity.argmax())], marks), when=when)]
    return [*told, *_in_all(expectation, marks, told, False)]


@dataclass(frozen=True)
class _Telling:
    expectation: Expectation
    spell: Spell
    credit: np.ndarray
    least: float
    """The t statistic that a change of level needs."""

    def clauses(self, brief: bool, minor: bool) -> list[Clause]:
        """What is true of one spell. The first clause has its dates."""
        expectation, spell, record = self.expectation, self.spell, self.expectation.record
        when, contrast = runs_of(spell.steps), Contrast.of(record, spell.steps, expectation.outside)
        if spell.form in (Kind.BREAK, Kind.GAPS):
            return [absence.absence_in(expectation, spell.steps, when), *([] if brief else self._usual(contrast, {0}))]
        levels = self._levels(contrast)
        if spell.form == Kind.ODD_STEPS:
            told: list[Clause] = [OddSteps(*expectation.level(spell.signal, spell.steps), self._oddest())]
            told += [level for level in levels if level.signal != told[0].signal][:1]
        elif (pattern := self._pattern(levels)) and pattern.kind != Kind.DAY_PATTERN:
            told = [pattern, *levels[:1]]
        elif spell.form == Kind.DRIFT and levels and (drift := self._drift()):
            told = [drift, *(level for level in levels if level.signal != drift.signal)][:3]
        elif minor and not levels:
            told = []
        else:
            told = [*levels, *filter(None, [pattern or self._movement(contrast, bool(levels))])]
            if levels and spell.form == Kind.STEP and levels[0].signal == record.name(spell.signal):
                told[0] = Step(**vars(levels[0]))
        if not told:
            return []
        named = {
            at for at in record.measured if any(c.signal == record.name(at) and c.kind in _SPELL_LEVELS for c in told)
        }
        told = told[:1] if brief else [*told, *self._usual(contrast, named)]
        return [replace(told[0], when=when), *told[1:]]

    def _levels(self, contrast: Contrast) -> list[Level]:
        """The signals whose level clearly moved: the spell's own, the main channel, and the next clearest."""
        record, spell = self.expectation.record, self.spell
        size = np.abs(contrast.shift) / contrast.usual_spread
        clear = [at for at in record.measured if contrast.clarity[at] >= self.least and size[at] >= 0.4]
        clear.sort(key=lambda at: (at != spell.signal, at != 0, -contrast.clarity[at]))
        found = []
        for at in clear[: 3 if 0 in clear[1:] and len(clear) > 3 else 2]:
            level = Level(*self.expectation.level(at, spell.steps))
            # The mean in the user's units can go against the mean of logs. Then neither tells the story.
            if (level.seen - level.usual) * contrast.shift[at] > 0 and size[at] >= 0.15 * size[clear[0]]:
                found.append(level)
        return found

    def _usual(self, contrast: Contrast, named: set[int]) -> list[Clause]:
        """A leading channel that did not move, which tells a change of prices from one of custom."""
        record = self.expectation.record
        telling = bool(record.plan.ratios) or record.plan.timeline.stride > 1
        for at in range(min(2, len(record.plan.additive)) * telling):
            if at in record.measured and at not in named and contrast.shift[at]:
                _, seen, usual, relative = self.expectation.level(at, self.spell.steps)
                still = abs(contrast.shift[at]) < 0.5 * contrast.usual_spread[at]
                if relative and still and abs(seen - usual) < 0.05 * abs(usual):
                    return [AsUsual(record.name(at))]
        return []

    def _oddest(self) -> list[int]:
        steps = np.flatnonzero(self.spell.steps)
        away = self.spell.side * self.expectation.record.departure[self.spell.signal, steps]
        return sorted(steps[np.argsort(-away, kind="stable")[:5]].tolist())

    def _drift(self) -> Drift | None:
        """With the level at its far end: the last sixth, or the first."""
        expectation, spell = self.expectation, self.spell
        steps = np.flatnonzero(spell.steps & ~np.isnan(expectation.record.signals[spell.signal]))
        edge = np.zeros_like(spell.steps)
        edge[steps[:: 1 if spell.fading else -1][: max(2, len(steps) // 6)]] = True
        name, seen, usual, relative = expectation.level(spell.signal, spell.steps)
        at_edge = expectation.level(spell.signal, edge)[1:3]
        if (seen - usual) * (at_edge[0] - at_edge[1]) <= 0:
            return None
        return Drift(name, seen, usual, relative, *at_edge, spell.fading)

    def _pattern(self, levels: list[Level]) -> Clause | None:
        """Made-up readings, or a change within the day, in the channel that scored most or else in the main one."""
        plan, inside = self.expectation.record.plan, self.spell.steps
        gross = any(abs(level.seen - level.usual) > 0.25 * abs(level.usual) for level in levels)
        for channel in dict.fromkeys([channel_of(plan, int(self.credit.argmax())), 0]):
            if channel not in plan.rare and (
                found := texture.made_up(self.expectation, channel, inside)
                or (plan.timeline.stride > 1 and hours.within_days(self.expectation, channel, inside, gross))
            ):
                return found
        return None

    def _movement(self, contrast: Contrast, levelled: bool) -> Clause | None:
        """The weaker signs. Beside a change of level, only those that it does not bring about by itself."""
        expectation, inside, record = self.expectation, self.spell.steps, self.expectation.record
        if found := absence.extra_work(expectation, inside):
            return found
        scored = int(self.credit.argmax())
        for signal in dict.fromkeys([scored, 0]):
            found_now = texture.movement(expectation, signal, inside) if signal in record.measured else None
            if found_now and (not levelled or (found_now.kind == Kind.RHYTHM and abs(contrast.shift[signal]) < 1)):
                return found_now
        shapes = [at for at, signal in enumerate(record.plan.signals) if signal.kind == "shape"]
        if (
            shapes
            and not levelled
            and contrast.clarity[at := shapes[contrast.clarity[shapes].argmax()]] >= max(self.least, 4)
        ):
            channel = record.name(channel_of(record.plan, at))
            return hours.DayShape(record.name(at), channel, bool(contrast.shift[at] > 0))
        return None
