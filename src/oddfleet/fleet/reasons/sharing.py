"""Changes that many entities share, and the change of its own that can hide one's part in them."""

import numpy as np

from oddfleet.fleet.baseline.cohorts import Cohorts
from oddfleet.fleet.baseline.departures import Baseline
from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.periods import marks_of
from oddfleet.fleet.reasons.clauses.context import Shared
from oddfleet.fleet.reasons.spells.spell import PLAIN

MOST_EDGES = 400


def shares_of(
    cohorts: Cohorts, baseline: Baseline, plan: SignalPlan, unusual: np.ndarray
) -> tuple[dict[int, Shared], dict[int, np.ndarray]]:
    """By row: the change that it shares; and, where the baseline overlooked that, the marks of its own change."""
    measured = len(plan.additive) + len(plan.ratios)
    leading = (cohorts.patterns.std(axis=2) / cohorts.scale)[:, :measured].argmax(axis=1).tolist()
    events = [
        Shared(plan.signals[leading[at]].name, size, cohorts.start(at)) for at, size in enumerate(cohorts.members)
    ]
    shared = {row: events[at] for row, at in enumerate(baseline.cohort.tolist()) if at >= 0}
    marks = {}
    for row in np.flatnonzero(unusual & (baseline.cohort < 0)).tolist():
        best = PLAIN**2
        for at, signal in enumerate(leading):
            series, pattern = baseline.departure[row, signal], cohorts.patterns[at, signal]
            (alone, _), (beside, run) = _one_run(series), _one_run(series - pattern)
            # Checking its size keeps a second period of the entity's own from passing for the pattern.
            if (gain := (alone - beside) / baseline.noise[row, signal] ** 2) > best and _follows(series, pattern, run):
                best, shared[row], marks[row] = gain, events[at], run
    return shared, marks


def _follows(series: np.ndarray, pattern: np.ndarray, run: np.ndarray) -> bool:
    """Outside the run, is the pattern there at about its full size?"""
    own, theirs = (part[~run & (series == series)] for part in (series, pattern))
    theirs = theirs - theirs.mean()
    return bool(0.7 * (theirs @ theirs) < own @ theirs < 1.5 * (theirs @ theirs))


def _one_run(series: np.ndarray) -> tuple[float, np.ndarray]:
    """The sum of squares that is left when one run has a level of its own, and the best such run."""
    known = np.flatnonzero(series == series)
    if (count := len(known)) < 3:
        return 0, np.zeros(len(series), bool)
    centred = series[known].astype(float) - series[known].mean()
    cuts = np.unique(np.arange(MOST_EDGES + 1) * count // MOST_EDGES)
    totals, length = np.concatenate([[0], np.cumsum(centred)])[cuts], cuts - cuts[:, None]
    fit = count * (totals - totals[:, None]) ** 2 / np.maximum(length * (count - length), 1)
    # A change has a beginning: a run from the first step only tells of the one after it.
    fit *= (length > 0) & (cuts[:, None] > 0)
    start, stop = cuts[list(np.unravel_index(fit.argmax(), fit.shape))]
    return float(centred @ centred - fit.max()), marks_of([(known[start], known[stop - 1] + 1)], len(series))
