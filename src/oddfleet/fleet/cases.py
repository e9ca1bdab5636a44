"""One entity up close: its readings against what was expected, and the peers that it resembles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.reasons.expectation import band_of, expectation_of
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import observe


@dataclass(frozen=True)
class Cases:
    """Arrays of entities x signals x steps in the user's units, for `run.model.observer.plan.signals`."""

    panel: Panel
    observed: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    activity: np.ndarray
    """Entities x steps: the chance that each was to work on that step."""
    inside: np.ndarray
    """Entities x steps: the period."""
    group: np.ndarray


def cases_of(run: Run, entities: Sequence[str]) -> Cases:
    """Rows follow `panel.entities`, which are sorted."""
    panel, plan = run.readings_of(entities), run.model.observer.plan
    seen, _ = observe(run.model, run.course, panel, run.since // plan.timeline.stride)
    seen = replace(seen, spans=_as_ranked(seen.spans, run, panel))
    expectation = expectation_of(seen, plan)
    low, high = band_of(seen, expectation, plan)
    observed = plan.derive(panel.values)
    if plan.zero_is_closed:  # The signals leave closed steps out, but a chart must show their zeros.
        closed = (observed[:, [plan.habit("idle")]] == 1) & np.isnan(observed[:, : len(plan.additive)])
        observed[:, : len(plan.additive)][closed & np.array(plan.additive)[:, None]] = 0
    return Cases(
        panel, observed, expectation.course, low, high, expectation.activity, expectation.inside, seen.baseline.group
    )


def _as_ranked(spans: np.ndarray, run: Run, panel: Panel) -> np.ndarray:
    """The spans with the ranking's periods, which may have been dated by more than the search for a change."""
    rows = run.blind[run.blind["entity"].search_sorted(pl.Series(panel.entities, dtype=pl.String))]
    dated, spans = rows["start"].is_not_null().to_numpy(), spans.copy()
    start, end = (rows[edge].drop_nulls().to_numpy() for edge in ("start", "end"))
    times = run.calendar.times[:: run.model.observer.plan.timeline.stride].astype(start.dtype)
    spans[dated, 1], spans[dated, 2] = times.searchsorted(start), times.searchsorted(end, "right")
    return spans
