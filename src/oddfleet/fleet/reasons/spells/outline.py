"""Rough marks -> spells."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from oddfleet.fleet.periods import joined, marks_of, runs_of
from oddfleet.fleet.reasons.clauses import Kind, texture
from oddfleet.fleet.reasons.expectation import Expectation, usual_departure
from oddfleet.fleet.reasons.record import Record, channel_of
from oddfleet.fleet.reasons.spells.edges import best_runs, overlapping, sharpened
from oddfleet.fleet.reasons.spells.idleness import BURST, absences, misses_work
from oddfleet.fleet.reasons.spells.spell import (
    CLEAR,
    PLAIN,
    Spell,
    bridged,
    plain_change,
    shaped,
    steps_of,
    trimmed,
)
from oddfleet.fleet.reasons.spells.spikes import odd_steps

MOST_RUNS = 6
"""Of more marked runs than this, the closest are looked at together."""


def outline(expectation: Expectation, marks: np.ndarray, credit: np.ndarray) -> list[Spell]:
    """`expectation` rests on the steps that are not marked."""
    if not marks.any():
        return []
    record, steps = expectation.record, len(marks)
    usual = usual_departure(record.departure, expectation.outside, record.plan.timeline.rhythm)
    record = replace(record, expected=record.expected + usual, departure=record.departure - usual)
    if not misses_work(expectation, marks) and (odd := odd_steps(record, marks, credit)):
        return [odd]
    # Repeats and round numbers come and go with the level, and would only blur its edges.
    signals = [at for at in range(record.plan.habit("idle") + 1) if at not in record.plan.rare]
    sharp, near = np.zeros_like(marks), min(7, steps // 24)
    rough = joined(runs_of(marks), MOST_RUNS, near)
    outside = expectation.outside & ~marks_of(rough, steps)
    for run in rough:
        exact = _made_up_steps(expectation, run, channel_of(record.plan, int(credit.argmax())))
        sharp |= exact if exact.any() else sharpened(record, marks_of([run], steps), outside, signals)
    sharp = bridged(record, sharp, credit)
    spells = absences(expectation, sharp)
    taken = steps_of(spells, steps)
    outside = record.counted & ~sharp & ~taken
    for run in joined(runs_of(sharp & ~taken), MOST_RUNS, near // 2):
        inside = trimmed(record, marks_of([run], steps) & ~taken)
        # The day before a closure and the day after are often short ones.
        if inside.sum() > (2 if taken[max(0, run[0] - 1) : run[1] + 1].any() else 0):
            spells.append(shaped(record, inside, outside & ~inside, credit))
            taken, outside = taken | spells[-1].steps, outside & ~spells[-1].steps
    return _grouped(spells)


def completed(
    record: Record, expect: Callable[[np.ndarray], Expectation], spells: list[Spell], direction: int, since: int
) -> list[Spell]:
    """With a plain change of the main channel that the marks missed, if it is of the kind asked about."""
    life = record.counted & record.reported
    opening = life & (np.cumsum(life) <= 3)
    # What held from the start and for most of a life is the norm, and what followed it is the change.
    norm = [s.form == Kind.LEVEL and (s.steps & opening).any() and s.steps[life].mean() > 0.6 for s in spells]
    others = [spell for spell, is_norm in zip(spells, norm, strict=True) if not is_norm or spell.signal]
    levelled = [spell for spell in others if spell.signal == 0 and spell.clarity >= PLAIN and not spell.slight]
    plain = plain_change(record, steps_of(levelled, record.steps))
    if not plain or plain.side * direction < 0 or not plain.steps[since:].any():
        return spells
    if any(s.strength > 2.5 * plain.clarity and s.steps[plain.steps].mean() > 0.3 for s in others):
        return spells
    start, stop = np.flatnonzero(plain.steps)[[0, -1]]
    for at, spell in enumerate(others):
        if spell.form == Kind.GAPS and stop - start < BURST and spell.steps[max(0, start - 4) : stop + 5].any():
            steps = marks_of(joined(runs_of(spell.steps | plain.steps), MOST_RUNS, 4), record.steps)
            return [*others[:at], replace(spell, steps=steps), *others[at + 1 :]]
    # Where the marks only caught it roughly, it takes their place.
    others = [spell for spell in others if spell.strength > plain.clarity or not (spell.steps & plain.steps).any()]
    if (plain.steps & record.counted & ~record.working).sum() > 0.3 * plain.steps.sum():
        expectation = expect(steps_of([*others, plain], record.steps))
        if (idle := absences(expectation, plain.steps)) and idle[0].form == Kind.GAPS:
            return [*others, *idle]
    return [*others, plain]


def _made_up_steps(expectation: Expectation, run: tuple[int, int], channel: int) -> np.ndarray:
    """If the middle of a run is flat, capped, replayed or rounded, each reading shows whether it belongs."""
    record, margin = expectation.record, (run[1] - run[0]) // 4
    middle = marks_of([(run[0] + margin, run[1] - margin)], record.steps)
    if channel in record.plan.rare or not (clause := texture.made_up(expectation, channel, middle)):
        return np.zeros_like(middle)
    days = record.plan.timeline.by_step(record.values[channel])
    odds = np.where((np.abs(days) > 0).any(axis=1) & record.counted, clause.odds(days), 0)
    return overlapping(best_runs(odds + np.where(marks_of([run], record.steps), 0.01, -0.01), 4.0), middle)


def _grouped(spells: list[Spell]) -> list[Spell]:
    """Runs on which the same signal moved the same way are told together."""
    groups: dict[object, Spell] = {}
    for at, spell in enumerate(spells):
        key = (spell.signal, spell.side, spell.clarity >= CLEAR) if spell.form in (Kind.STEP, Kind.LEVEL) else at
        if other := groups.get(key):
            form = spell.form if spell.form == other.form else Kind.LEVEL
            spell = replace(
                spell, steps=spell.steps | other.steps, form=form, clarity=float(np.hypot(spell.clarity, other.clarity))
            )
        groups[key] = spell
    return list(groups.values())
