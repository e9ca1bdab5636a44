"""What cleared entities have done since they were cleared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.panel.calendar import Calendar
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import apply
from oddfleet.store.verdicts import Verdict
from oddfleet.verdicts.seen import position

UNNOTICED_STEPS = 7
"""A change that had begun only this long before a verdict could not be seen yet."""
_NORMAL_STEPS = 14
_AT_ONCE = 2000


def news_of(run: Run, clearances: Sequence[Verdict]) -> pl.DataFrame:
    """Scored rows of the entities that would be flagged for a period which their clearance did not see."""
    calendar = run.calendar
    dated = [v for v in clearances if position(calendar, v.until or v.last_seen) < len(calendar) - 1]
    dated.sort(key=lambda verdict: verdict.entity)
    parts = [_news(run, dated[start : start + _AT_ONCE]) for start in range(0, len(dated), _AT_ONCE)]
    return pl.concat(parts) if parts else run.blind.select("entity", "score").clear()


def _news(run: Run, clearances: Sequence[Verdict]) -> pl.DataFrame:
    """The cleared period is set aside, or it could hide the new one. If it was going on, it is the new normal."""
    calendar, stride = run.calendar, run.model.observer.plan.timeline.stride
    panel, times = run.readings_of([verdict.entity for verdict in clearances]), np.arange(len(run.calendar))

    def scored_without(hidden: np.ndarray) -> pl.DataFrame:
        exempt = hidden if panel.exempt is None else hidden | panel.exempt
        return apply(run.model, run.course, replace(panel, exempt=exempt), run.since).frame

    seen = [(v.period_start, v.period_end, v.last_seen, v.until or v.last_seen) for v in clearances]
    began, ended, last, until = _positions(calendar, seen)
    began, lasting = began - (stride - 1), ended >= last - stride
    rows = scored_without(np.where(lasting, times < began, (times >= began) & (times <= ended)))
    start, end = _positions(calendar, rows.select("start", "end").rows())
    is_new = ((start > until - UNNOTICED_STEPS * stride) & (end > until))[:, 0] & (rows["score"].to_numpy() >= run.cut)
    # Coming back to the old normal is no news either.
    if (doubtful := is_new & (lasting & (began >= _NORMAL_STEPS * stride))[:, 0]).any():
        is_new &= ~doubtful | (scored_without((times >= began) & (times < start))["score"].to_numpy() >= run.cut)
    return rows.filter(is_new)


def _positions(calendar: Calendar, rows: Sequence[Sequence[object]]) -> np.ndarray:
    """Columns x rows x 1, to compare with the calendar's positions."""
    return np.array([[position(calendar, time) for time in row] for row in rows]).T[..., None]
