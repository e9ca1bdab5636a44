"""One unusual entity's reason: the clauses that its readings bear out, and the periods that they cover."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from oddfleet.fleet.periods import marks_of, runs_of
from oddfleet.fleet.reasons.clauses import Clause, Kind, Reason
from oddfleet.fleet.reasons.clauses.context import Faint
from oddfleet.fleet.reasons.clauses.history import Lifelong, Trait, lifelong_of, rare_events
from oddfleet.fleet.reasons.clauses.levels import InAll, Level
from oddfleet.fleet.reasons.expectation import Expectation, expectation_of
from oddfleet.fleet.reasons.grounds import Grounds
from oddfleet.fleet.reasons.record import Record
from oddfleet.fleet.reasons.spells.breadth import broad_change
from oddfleet.fleet.reasons.spells.edges import Contrast
from oddfleet.fleet.reasons.spells.outline import completed, outline
from oddfleet.fleet.reasons.spells.saying import LEVELS, SpellClauses
from oddfleet.fleet.reasons.spells.spell import CLEAR, PLAIN, Spell, steps_of
from oddfleet.fleet.reasons.spells.spikes import odd_steps

MOST_SPELLS = 3
_MOVING = (Kind.ODD_STEPS, Kind.STEP, Kind.DRIFT, Kind.SCATTER, Kind.GAPS)
_MOVEMENT: tuple[Trait, ...] = (Trait.VOLATILITY, Trait.PEAK, Trait.TREND, Trait.FOLLOWING, Trait.RHYTHM)


def tell(
    record: Record, rough: Expectation, marks: np.ndarray, life: np.ndarray, grounds: Grounds, row: int
) -> tuple[Reason, Expectation]:
    """`rough` rests on the steps that are not marked; the expectation returned, on those outside the periods."""
    credit, lifelong = np.maximum(grounds.credit[row], 0), grounds.lifelong[row] > 0.5
    oddities = [clause for oddity in grounds.oddities.get(row, ()) if (clause := lifelong_of(record, oddity))]
    events = rare_events(record, credit)
    told: list[Clause]
    broad = None
    if events and (credit[record.plan.rare].sum() >= 0.4 * credit.sum() or (lifelong and not oddities)):
        spells = []
    else:
        spells = outline(rough, marks, credit) if rough.founded else []
        if lifelong and all(spell.form in (Kind.LEVEL, Kind.STEP, Kind.DRIFT, Kind.ODD_STEPS) for spell in spells):
            broad = broad_change(record, spells, credit)
        if broad:
            spells = [broad]
        # What makes a whole history erratic is often a few spikes.
        elif (lifelong or not spells) and (odd := odd_steps(record, life, credit)):
            spells = [odd, *(spell for spell in spells if spell.form != odd.form and spell.strength >= 2 * PLAIN)]
        # Events that did not score are told where the totals are of them, or where there is nothing else.
        if any(spell.clarity >= CLEAR for spell in spells):
            events = [replace(clause, follows=False) for clause in events if clause.signal == record.name(0)]
    least = PLAIN if not broad and (events or (lifelong and oddities)) else CLEAR

    def expect(inside: np.ndarray) -> Expectation:
        return rough if np.array_equal(inside, marks) else expectation_of(record.apart_from(inside), inside)

    told, inside, expectation = _changes(
        expect,
        len(marks),
        events,
        completed(rough.record, expect, spells, grounds.direction, grounds.since),
        credit,
        least,
    )
    if not told and not oddities and (marks & record.reported & record.counted).any() and rough.founded:
        told, inside, expectation = _changes(expect, len(marks), [], [Spell(marks, Kind.LEVEL)], credit, CLEAR)
        if not told:
            told, inside, expectation = _faint(rough, marks), marks, rough
    if not told:
        return Reason(_lifelong(oddities) or [Faint("")], runs_of(life)), expectation_of(record, life)
    # A change leaves its trace on the whole history, which is then no second finding.
    echoes = _MOVEMENT if not lifelong or any(clause.kind in _MOVING for clause in told) else ()
    echoes += (Trait.ZEROS, Trait.ABSENCE) if any(clause.missed for clause in told) else ()
    also = [clause for clause in oddities if clause.measure not in echoes and grounds.lifelong[row] > 0.25][:1]
    leads = lifelong and not broad and not events
    return Reason([*also, *told] if leads else [*told, *also], runs_of(inside)), expectation


def _lifelong(oddities: Sequence[Lifelong]) -> list[Lifelong]:
    told = list(oddities[:2])
    if len(told) == 2 and told[0].measure != Trait.OPENING:
        told[1] = replace(told[1], follows=True)
    return told


def _changes(
    expect: Callable[[np.ndarray], Expectation],
    steps: int,
    events: Sequence[Clause],
    spells: list[Spell],
    credit: np.ndarray,
    least: float,
) -> tuple[list[Clause], np.ndarray, Expectation]:
    """The clauses of the spells that have any. Dropping one changes what is expected, so the rest are told again."""
    spells = sorted(spells, key=lambda spell: -spell.strength)[:MOST_SPELLS]
    eventful = marks_of([run for clause in events for run in clause.when], steps)
    while True:
        inside, several = eventful | steps_of(spells, steps), len(spells) + bool(events) > 1
        expectation = expect(inside)
        told = [
            SpellClauses(expectation, spell, credit, PLAIN if at else least).clauses(brief=several, minor=at > 0)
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
    given = any(c.signal == main and c.kind in (*LEVELS, Kind.BREAK, Kind.AS_USUAL) for c in clauses)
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
