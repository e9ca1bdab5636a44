"""Entities up close: their readings against what was expected, on the very periods that the ranking has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.circumstances import circumstances_of
from oddfleet.fleet.baseline.departures import baseline_of
from oddfleet.fleet.baseline.peers import FEWEST_PEERS
from oddfleet.fleet.periods import marks_of
from oddfleet.fleet.reasons.clauses import Reason
from oddfleet.fleet.reasons.clauses.links import Hides
from oddfleet.fleet.reasons.expectation import expectation_of
from oddfleet.fleet.reasons.record import Record
from oddfleet.fleet.reasons.stored import reasons_in
from oddfleet.fleet.reasons.weighing import Weighing, weigh
from oddfleet.fleet.run import Run


@dataclass(frozen=True)
class Cases:
    """Arrays of entities x signals x steps in the user's units, for the signals of the run's plan."""

    panel: Panel
    observed: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    activity: np.ndarray
    """Entities x steps: the chance that each was to work on that step."""
    inside: np.ndarray
    """Entities x steps: the periods. The ranking's `start` and `end` are the first step of the first, and the last."""
    aside: np.ndarray
    """Entities x steps: exempt or not asked about, and so in no total."""
    totals: np.ndarray
    """2 x entities x steps: each step's part in the ranking's `expected`, and in its `observed`."""
    group: np.ndarray
    reasons: list[Reason]
    named: list[list[int]]
    """The signals that each reason speaks of, in its order."""
    weighings: list[Weighing]


def cases_of(run: Run, entities: Sequence[str]) -> Cases:
    """Rows follow `panel.entities`, which are sorted."""
    panel, model, phrases = run.readings_of(entities), run.model, run.phrases
    plan, steps = model.observer.plan, len(phrases.starts)
    rows = run.blind[run.blind["entity"].search_sorted(pl.Series(panel.entities, dtype=pl.String))]
    reasons = reasons_in(rows, phrases)
    inside, missed, aside = (
        np.array([marks_of(getattr(reason, runs), steps) for reason in reasons], bool).reshape(-1, steps)
        for runs in ("periods", "missed", "aside")
    )
    hidden = np.repeat(aside, plan.timeline.stride, axis=1)
    panel_as_scored = replace(panel, exempt=hidden if panel.exempt is None else hidden | panel.exempt)
    signals = plan.derive(panel.values, panel_as_scored.exempt)
    scaled, knee = plan.compress(signals)
    learn = partial(baseline_of, course=run.course, floor=model.observer.floor, timeline=plan.timeline)
    baseline = learn(
        scaled, group=model.peers.named_groups(panel), circumstances=circumstances_of(panel, plan.timeline)
    )
    record = Record.of(plan, panel_as_scored, signals, knee, baseline, learn)
    relearnt = np.array([reason.relearnt for reason in reasons], bool)
    expectation = expectation_of(record.apart_from(inside & relearnt[:, None]), inside)
    low, high = expectation.band()
    for at, reason in enumerate(reasons):
        for hides in (clause for clause in reason.clauses if isinstance(clause, Hides) and clause.shown > 0):
            # Its own readings may show nothing else. What it really used is known from its parent.
            used = signals[at, 0] * (1 + hides.hidden / hides.shown)
            for line in (expectation.course, low, high):
                line[at, 0] = np.where(inside[at] & (used == used), used, line[at, 0])
    observed = plan.derive(panel.values)
    if plan.zero_is_closed:  # The signals leave closed steps out, but a chart must show their zeros.
        closed = (observed[:, [plan.habit("idle")]] == 1) & np.isnan(observed[:, : len(plan.additive)])
        observed[:, : len(plan.additive)][closed & np.array(plan.additive)[:, None]] = 0
    place = {signal.name: at for at, signal in enumerate(plan.signals)}
    peers = len(model.peers.entities) >= FEWEST_PEERS
    return Cases(
        panel, observed, expectation.course, low, high, expectation.activity, inside, aside,
        np.stack(expectation.main_steps(inside, missed)), baseline.group, reasons,
        [[place[name] for name in reason.signals if name in place] for reason in reasons],
        [weigh(reasons[at], expectation.take(at), phrases, rows["ongoing"][at], peers) for at in range(len(rows))],
    )  # fmt: skip
