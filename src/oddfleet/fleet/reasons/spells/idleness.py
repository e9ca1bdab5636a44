"""Spells of missed work: a break, or a time of work on and off."""

import numpy as np

from oddfleet.fleet.periods import joined, marks_of, runs_of
from oddfleet.fleet.reasons.clauses import Kind
from oddfleet.fleet.reasons.clauses.absence import DUE, breaks_of, missed_steps
from oddfleet.fleet.reasons.expectation import Expectation
from oddfleet.fleet.reasons.spells.spell import Spell

BURST = 21
"""The most steps of work that count as a burst between gaps."""


def misses_work(expectation: Expectation, steps: np.ndarray) -> bool:
    """Is far more work missed on these steps than is usual for the entity?"""
    due = steps & expectation.record.counted & (expectation.due > DUE)
    missed, usual = np.count_nonzero(due & ~expectation.record.working), float((1 - expectation.due[due]).sum())
    return bool(missed and missed - usual >= min(0.6 * due.sum(), max(3.5 * (usual + 0.5) ** 0.5, 0.15 * due.sum())))


def absences(expectation: Expectation, marks: np.ndarray) -> list[Spell]:
    """One or a few breaks in or beside the marks, or else a time of work on and off."""
    record, missed = expectation.record, missed_steps(expectation)
    breaks = [(start, stop) for start, stop in breaks_of(expectation) if marks[max(0, start - 2) : stop + 2].any()]
    # A stop for good is no evidence by itself, so it is a period only where it was marked.
    final = [run for run in breaks if run[1] == record.steps and not (marks & missed)[run[0] :].any()]
    broken = marks_of([run for run in breaks if run not in final], record.steps)
    absent = np.zeros_like(marks)
    for run in runs_of(marks | broken):
        if misses_work(expectation, steps := marks_of([run], record.steps)) or (broken & steps).sum() >= 14:
            absent |= steps
    if not (missed := missed & absent).any():
        return []
    broken &= absent
    first, last = np.flatnonzero(missed)[[0, -1]]
    starts, stops = np.array(runs_of(broken), int).reshape(-1, 2).T
    few = bool((starts[1:] - stops[:-1] > np.minimum(14, np.diff([starts, stops], axis=0).max(initial=0))).all())
    few &= len(starts) < 3 or broken.sum() < 0.4 * (last - first)
    if few and (missed & broken).sum() >= 0.75 * missed.sum():
        return [Spell(broken, Kind.BREAK, side=-1)]
    if not (record.working & absent).any():
        return [Spell(absent & (np.arange(record.steps) >= first), Kind.BREAK, side=-1)]
    # Short bursts of work just before the first gap or after the last belong to it.
    for start, stop in runs_of(marks & ~absent):
        absent[start:stop] = stop - start <= BURST and absent[max(0, start - 4) : stop + 4].any()
    runs = runs_of(absent)
    runs = joined(runs, 1 if len(runs) > 2 else 2, 14)
    if not record.working[runs[-1][1] :].any():
        runs[-1] = runs[-1][0], record.steps
    return [Spell(marks_of(runs, record.steps), Kind.GAPS, side=-1)]
