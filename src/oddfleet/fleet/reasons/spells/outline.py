"""Rough marks -> spells."""

from dataclasses import replace

import numpy as np

from oddfleet.fleet.periods import joined, marks_of, runs_of
from oddfleet.fleet.reasons.clauses import Kind, texture
from oddfleet.fleet.reasons.expectation import Expectation, usual_departure
from oddfleet.fleet.reasons.record import channel_of
from oddfleet.fleet.reasons.spells.edges import best_runs, overlapping, sharpened
from oddfleet.fleet.reasons.spells.idleness import absences, misses_work
from oddfleet.fleet.reasons.spells.spell import CLEAR, Spell, shaped, steps_of, trimmed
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
