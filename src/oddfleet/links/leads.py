"""What the second pass has to add to an entity's row, and how it is put there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.fleet.reasons.clauses import PARTS, Clause, Kind, Reason
from oddfleet.fleet.reasons.stored import reasons_in
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import NO_EVIDENCE


@dataclass(frozen=True)
class Period:
    """Steps that take the place of those that the entity's own readings gave, and the main channel's totals on them."""

    start: int
    stop: int
    expected: float | None
    observed: float
    clauses: Sequence[Clause] = ()


@dataclass(frozen=True)
class Lead:
    row: int
    clause: Clause | None
    score: float | None = None
    """The entity's new score. Without one, the clause only informs."""
    period: Period | None = None


def raised(run: Run, row: int, gain: float) -> float:
    """The score with more log odds. Even an entity whose readings show nothing starts from the ordinary tail."""
    return float(np.fmax(run.scores[row], run.model.tail.anchor) + run.model.tail.scale * gain)


def scored(run: Run, rows: np.ndarray | int, odds: np.ndarray | float) -> np.ndarray:
    """The scores of entities that links give these log odds beyond a flag. Those under 0 only move up the list."""
    own, linked = run.scores[rows], run.cut + odds
    return np.where(
        np.greater(odds, 0) & (own >= run.cut), np.logaddexp(np.nan_to_num(own), linked), np.fmax(own, linked)
    )


def asked_about(run: Run, stop: int, direction: int) -> bool:
    """Whether a change that lasts until this step is of the kind that `since` and `direction` let count."""
    return stop * run.model.observer.plan.timeline.stride > run.since and direction * run.model.direction >= 0


def with_leads(run: Run, leads: Sequence[Lead]) -> Run:
    if not leads:
        return run
    scores, phrases = run.scores.copy(), run.phrases
    for lead in leads:  # Of two leads on one entity, one that raises its score wins.
        if lead.score is not None and not scores[lead.row] > max(run.scores[lead.row], lead.score):
            scores[lead.row] = max(lead.score, NO_EVIDENCE)
    rows = sorted({lead.row for lead in leads if lead.clause})
    reasons = dict(zip(rows, reasons_in(run.blind[rows], phrases), strict=True))
    periods = {}
    for lead in leads:
        if (clause := lead.clause) is None:
            continue
        reason = reasons[lead.row]
        if period := lead.period:
            kept = [told for told in reason.clauses if told.kind in _ABOUT_LINKS]
            reason = Reason([*period.clauses, *kept], [(period.start, period.stop)], aside=reason.aside)
            periods[lead.row] = period
        accuses = lead.score is not None and not lead.score < run.scores[lead.row]
        reasons[lead.row] = reason.adding(clause) if accuses else replace(reason, clauses=[*reason.clauses, clause])
    texts = {
        "reason": [reason.words(phrases) for reason in reasons.values()],
        PARTS: [reason.to_json() for reason in reasons.values()],
    }
    blind = _with(run.blind, rows, texts).with_columns(score=pl.Series(scores).fill_nan(None))
    if periods:
        blind = _with(blind, sorted(periods), _dated(run, dict(sorted(periods.items()))))
    return replace(run, blind=blind, scores=scores)


_ABOUT_LINKS = (
    Kind.RING,
    Kind.HIDES,
    Kind.MISMAPPED,
    Kind.MOVED,
    Kind.SUCCEEDS,
    Kind.HANDOVER,
    Kind.RESTARTED,
    Kind.STOPPED,
)


def _dated(run: Run, periods: Mapping[int, Period]) -> dict[str, Sequence[object] | np.ndarray]:
    start, stop = np.array([(period.start, period.stop) for period in periods.values()]).T
    expected, observed = np.array([(period.expected, period.observed) for period in periods.values()], float).round(4).T
    last_seen = run.blind["last_seen"].gather(list(periods)).to_numpy()
    return {
        "start": run.phrases.starts[start], "end": run.phrases.ends[stop - 1],
        "ongoing": run.phrases.starts.searchsorted(last_seen) <= stop,
        "expected": expected, "observed": observed, "shortfall": (expected - observed).round(4),
    }  # fmt: skip


def _with(frame: pl.DataFrame, rows: list[int], columns: Mapping[str, Sequence[object] | np.ndarray]) -> pl.DataFrame:
    places = pl.repeat(None, len(frame), dtype=pl.Int64, eager=True).scatter(rows, np.arange(len(rows)))
    given = (pl.Series(name, values, nan_to_null=True).cast(frame.schema[name]) for name, values in columns.items())
    return frame.with_columns(new.gather(places).zip_with(places.is_not_null(), frame[new.name]) for new in given)
