"""The commonest honest story: a shop closes once, for a holiday or a refit, and comes back as good or better."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.measures.changes import CHANGE
from oddfleet.fleet.measures.observer import Observation
from oddfleet.fleet.reasons.status import missed_since

LONGEST_DAYS = 50
REFIT_DAYS = 8
"""A shorter break is a holiday, which brings no new custom: it does not account for a rise."""


@dataclass(frozen=True)
class Closures:
    """Each entity's longest break, and whether it accounts for the entity's period."""

    explains: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    rise: np.ndarray
    """The main channel after it against before it, in logs."""


def closures_of(observation: Observation, activity: np.ndarray, plan: SignalPlan) -> Closures:
    signals, (_, start, stop, last) = observation.signals, observation.spans.T
    steps, rows = np.arange(signals.shape[2]), np.arange(len(signals))
    working = signals[:, plan.habit("idle")] == 0
    missed = activity * (~working & ~np.isnan(signals[:, plan.habit("reporting")]))
    run = missed_since(missed, working)
    peak = run.argmax(axis=1)
    closed = np.maximum.accumulate(steps * working, axis=1)[rows, peak] + 1
    reopened = np.where(working & (steps > peak[:, None]), steps, len(steps)).min(axis=1)
    length, departure = run[rows, peak], observation.baseline.departure[:, 0]
    days = plan.timeline.days_per_step
    after = mean_of(np.where(steps >= reopened[:, None], departure, np.nan))
    rise = after - mean_of(np.where(steps < closed[:, None] - 14 / days, departure, np.nan))
    only_break = length > 0.75 * (missed * (steps >= start[:, None]) * (steps < stop[:, None])).sum(axis=1)
    near = (start >= closed - 21 / days) & (start <= reopened + 3)
    # A period that runs on past the reopening must be a rise.
    outlasts = (stop > reopened + 14 / days) & (observation.measures[:, CHANGE, 0] < 0)
    short = (length >= 3) & (reopened - closed <= LONGEST_DAYS / days) & (reopened < last - 2)
    plausible = (rise > -0.1) & (rise < np.where((reopened - closed) * days >= REFIT_DAYS, 0.9, 0.1))
    explains = short & only_break & near & ~outlasts & plausible & plan.additive[0]
    return Closures(explains, closed, reopened, rise)
