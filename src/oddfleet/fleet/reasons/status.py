"""Whether an entity can be judged, and whether it is still at work."""

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.spreading import is_spread
from oddfleet.fleet.baseline.signals import SignalPlan, life_of
from oddfleet.fleet.baseline.timeline import FEWEST_STEPS
from oddfleet.fleet.periods import extent

ACTIVE, STOPPED, ALWAYS_ZERO, TOO_LITTLE = "active", "stopped", "always zero", "too little history"


def has_history(signals: np.ndarray, plan: SignalPlan) -> np.ndarray:
    return (signals[:, plan.habit("reporting")] > 0).sum(axis=1) >= FEWEST_STEPS


def last_true(marks: np.ndarray) -> np.ndarray:
    """The last position that is set in each row; -1 if none is."""
    return extent(marks)[1] - 1


def missed_since(missed: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Entities x steps: the sum of `missed` since the last step that is marked."""
    so_far = np.cumsum(missed, axis=1)
    return so_far - np.maximum.accumulate(so_far * marks, axis=1)


def idle_tail(panel: Panel, plan: SignalPlan) -> np.ndarray:
    """Entities x steps: those after the last on which any channel read other than zero."""
    working = np.asarray(plan.timeline.by_step(np.abs(panel.values) > 0).any(axis=(1, 3)))
    return np.arange(working.shape[1]) > last_true(working)[:, None]


def status_of(panel: Panel, plan: SignalPlan, tail: np.ndarray, missed: np.ndarray) -> np.ndarray:
    """`missed` is the work that was due on each step of the idle `tail`. One has stopped if it missed a week's worth.

    History is counted on the readings, since steps that scoring set aside are history all the same.
    """
    by_step = plan.timeline.by_step
    reported, main = np.asarray(by_step(panel.values == panel.values).any(axis=(1, 3))), by_step(panel.values[:, 0])
    idle = (main == 0).any(axis=-1) & ~(np.abs(main) > 0).any(axis=-1)
    judged = reported & life_of(reported, idle if plan.zero_is_closed else None)
    if panel.exempt is not None:
        judged &= ~by_step(panel.exempt).any(axis=-1)
    patience = np.full(len(panel), float(max(3, plan.timeline.rhythm, panel.longest_wait / plan.timeline.stride)))
    if panel.opening is not None:  # A dial that is read now and then has stopped only after an unusually long wait.
        dial = panel.values[:, 0]
        unread = is_spread(dial) & np.isclose(dial, np.roll(dial, 1, axis=1), 1e-12, 0)
        patience = np.maximum(patience, 2 * missed_since(unread, ~unread).max(axis=1) / plan.timeline.stride)
    stopped = missed.sum(axis=1) > patience
    always_zero = tail[:, 0] & reported.any(axis=1)
    conditions = [always_zero, judged.sum(axis=1) < FEWEST_STEPS, stopped]
    return np.select(conditions, [ALWAYS_ZERO, TOO_LITTLE, STOPPED], ACTIVE)
