"""The one way in: scored entities -> their status, reason, dates and totals, which all come from the same periods."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.departures import Baseline
from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.periods import Periods, extent, marks_of, runs_of
from oddfleet.fleet.reasons import status
from oddfleet.fleet.reasons.clauses import PARTS, Clause, Reason, absence
from oddfleet.fleet.reasons.clauses.context import Unjudged
from oddfleet.fleet.reasons.clauses.levels import Level
from oddfleet.fleet.reasons.expectation import Expectation, expectation_of
from oddfleet.fleet.reasons.grounds import Grounds
from oddfleet.fleet.reasons.phrases import Phrases
from oddfleet.fleet.reasons.record import Record, Relearn
from oddfleet.fleet.reasons.telling import tell


def describe(
    plan: SignalPlan,
    panel: Panel,
    signals: np.ndarray,
    knee: np.ndarray,
    baseline: Baseline,
    periods: Periods,
    grounds: Grounds,
    phrases: Phrases | None = None,
    relearn: Relearn | None = None,
) -> pl.DataFrame:
    """The ranking's columns from `status` to `shortfall`, and the typed reason.

    `periods` are rough marks, and may be empty. `signals` may have more steps set aside than the panel exempts.
    With `relearn`, each unusual entity is held against a baseline that was learnt without its periods.
    `start` is null just where an entity cannot be judged, or is ordinary and has no marks.
    """
    record, phrases = (
        Record.of(plan, panel, signals, knee, baseline, relearn),
        phrases or Phrases(panel.calendar, plan.timeline),
    )
    tail = status.idle_tail(panel, plan)
    inside = periods.inside.copy()
    for row in grounds.marks.keys() - grounds.lines.keys():
        inside[row] = grounds.marks[row]
    inside &= np.logical_or.accumulate(record.counted, axis=1)
    rough = expectation_of(record, inside)
    state = status.status_of(panel, plan, tail, lost := _missed_at_end(rough, tail))
    judged, stopped = np.isin(state, (status.ACTIVE, status.STOPPED)), state == status.STOPPED
    # Zeros to the end are a reading that stopped, not an entity that left. They are never "nothing unusual".
    zeros = tail & record.counted & (record.read > 0) & stopped[:, None]
    dead = ((zeros * lost).sum(axis=1) >= 3) & zeros[:, grounds.since :].any(axis=1) & (grounds.direction <= 0)
    unusual = judged & (~grounds.ordinary | dead | np.isin(np.arange(len(panel)), [*grounds.clauses, *grounds.lines]))
    inside &= judged[:, None]

    reasons, missed = _briefly(rough, inside, grounds, judged & ~unusual)
    (expected, observed), founded = (steps.sum(axis=1) for steps in rough.main_steps(inside, missed)), rough.founded
    rows, life = np.flatnonzero(unusual), periods.life
    marks = np.where(dead[:, None], zeros | (inside & ~grounds.ordinary[:, None]), inside)[rows]
    marked = expectation_of(record.take(rows).apart_from(marks), marks)
    for at, row in enumerate(rows.tolist()):
        if row in grounds.lines and grounds.ordinary[row] and not dead[row]:
            reason, exact = Reason((), runs_of(marks[at])), marked.take(at)
        else:
            reason, exact = tell(record.take(row), marked.take(at), marks[at], life[row], grounds, row)
        reason = replace(reason, clauses=[*grounds.lines.get(row, ()), *reason.clauses], relearnt=relearn is not None)
        for clause in grounds.clauses.get(row, ()):
            reason = reason.adding(clause)
        reasons[row], inside[row], founded[row] = reason, marks_of(reason.periods, record.steps), exact.founded
        totals = exact.main_steps(inside[row], marks_of(reason.missed, record.steps))
        expected[row], observed[row] = (steps.sum() for steps in totals)
    for row, shared in grounds.shared.items():
        reasons[row] = replace(reasons[row], clauses=[*reasons[row].clauses, shared])
    for row in np.flatnonzero(~judged).tolist():
        reasons[row] = Reason([Unjudged("", state[row] == status.ALWAYS_ZERO)])
    _add_stops(reasons, record, stopped & ~(inside & tail).any(axis=1), tail, lost > absence.DUE)
    aside = ~record.counted & np.logical_or.accumulate(record.reported, axis=1)
    for row in np.flatnonzero(aside.any(axis=1)).tolist():
        reasons[row] = replace(reasons[row], aside=runs_of(aside[row]))

    (start, stop), last = extent(inside), status.last_true(record.reported)
    dated = stop > start
    summed = dated & (plan.additive[0] | (inside & (signals[:, 0] == signals[:, 0])).any(axis=1))
    at_work = record.working if plan.zero_is_closed else record.reported
    later = at_work & record.counted & (np.arange(record.steps) >= stop[:, None])
    expected, observed, shortfall = _rounded(expected, observed)
    return pl.DataFrame(
        {
            "status": state,
            "reason": pl.Series([reason.words(phrases) for reason in reasons], dtype=pl.String),
            PARTS: pl.Series([reason.to_json() for reason in reasons], dtype=pl.String),
            "start": _where(dated, phrases.starts[start]),
            "end": _where(dated, phrases.ends[stop - 1]),
            # A period is over only once the entity has been seen at ordinary work again.
            "ongoing": dated & (later.sum(axis=1) <= 1),
            "last_seen": _where(last >= 0, phrases.starts[last]),
            "expected": _where(summed & founded, expected),
            "observed": _where(summed, observed),
            "shortfall": _where(summed & founded, shortfall),
        }
    )


def _missed_at_end(rough: Expectation, tail: np.ndarray) -> np.ndarray:
    """The chance of something other than what each step of the idle tail shows: a reading, or one that is not zero."""

    def chance(expectation: Expectation) -> np.ndarray:
        record = expectation.record
        idle = expectation.course[:, record.plan.habit("idle")].clip(0, 1)
        busy = expectation.due if record.plan.additive[0] else expectation.due * (1 - idle)
        return np.where(record.reported, busy, expectation.activity)

    missed = chance(rough)
    # Zeros at the end must not pass for the entity's habit, whether or not they were marked.
    if len(rows := np.flatnonzero((tail & rough.outside & rough.record.reported).sum(axis=1) >= 3)):
        missed[rows] = chance(expectation_of(rough.record.take(rows), ~rough.outside[rows] | tail[rows]))
    return np.asarray(missed * tail)


def _briefly(
    rough: Expectation, inside: np.ndarray, grounds: Grounds, ordinary: np.ndarray
) -> tuple[list[Reason], np.ndarray]:
    """A reason for each ordinary entity, from its marks as they are; and the steps on which it tells of missed work."""
    record, rows = rough.record, np.arange(len(inside))
    plan, founded = record.plan, rough.founded
    due = inside & record.counted & (rough.due > absence.DUE)
    absent = ordinary & founded & (2 * (due & ~record.working).sum(axis=1) > np.maximum(due.sum(axis=1), 1))
    signal = grounds.credit[:, : len(plan.additive) + len(plan.ratios)].argmax(axis=1)
    series = np.where(inside, record.signals[rows, signal], np.nan)
    seen, usual = mean_of(series), mean_of(rough.course[rows, signal] + 0 * series)
    expected, observed = rough.main_steps(inside)
    count = np.maximum(np.count_nonzero(expected, axis=1), 1) if plan.additive[0] else np.ones(len(rows))
    main = np.stack([observed, expected]).sum(axis=2) / count
    signal[(np.abs(main[0] - main[1]) > 0.1 * np.abs(main[1])) | np.isclose(seen, usual, 1e-6, 0)] = 0
    seen, usual = np.where(signal == 0, main, [seen, usual])
    worth = founded & ~np.isclose(seen, usual, 1e-6, 0)
    narrowed, names = bool(grounds.direction or grounds.since), [signal.name for signal in plan.signals]
    edges: list[list[int]] = [[] for _ in rows]
    for row, edge in np.argwhere(np.diff(inside, axis=1, prepend=False, append=False)).tolist():
        edges[row].append(edge)
    levels = zip(signal.tolist(), seen.tolist(), usual.tolist(), rough.relative[rows, signal].tolist(), strict=True)
    reasons = []
    for row, (at, *level) in enumerate(levels):
        when = list(zip(edges[row][::2], edges[row][1::2], strict=True))
        clauses: list[Clause] = [Level(names[at], *level, when=when)] if worth[row] else []
        if absent[row]:
            clauses = [absence.absence_in(rough.take(row), inside[row], when)]
        reasons.append(Reason(clauses, when, ordinary=True, narrowed=narrowed and not when))
    return reasons, inside & absent[:, None]


def _add_stops(reasons: list[Reason], record: Record, untold: np.ndarray, tail: np.ndarray, due: np.ndarray) -> None:
    for row in np.flatnonzero(untold).tolist():
        how = absence.idle_on(record.take(row), tail[row], due[row])
        stopped = absence.Stopped(record.name(0), how, int(tail[row].argmax()) - 1)
        reasons[row] = replace(reasons[row], clauses=[*reasons[row].clauses, stopped])


def _rounded(expected: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Both and their difference to four decimals, or to more where that would leave fewer than five digits."""
    size = np.maximum(np.maximum(np.abs(expected), np.abs(observed)), 1e-12)
    scale = 10.0 ** np.maximum(4, 4 - np.floor(np.log10(size)))
    expected, observed = np.rint(expected * scale), np.rint(observed * scale)
    return np.asarray(np.stack([expected, observed, expected - observed]) / scale + 0.0)


def _where(known: np.ndarray, values: np.ndarray) -> pl.Series:
    return pl.Series(values).scatter(np.flatnonzero(~known), None)
