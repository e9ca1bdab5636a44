"""Whether an entity can be judged, and whether it is still at work."""

import numpy as np

from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.baseline.timeline import FEWEST_STEPS

ACTIVE, STOPPED, ALWAYS_ZERO, TOO_LITTLE = "active", "stopped", "always zero", "too little history"


def has_history(signals: np.ndarray, plan: SignalPlan) -> np.ndarray:
    return (signals[:, plan.habit("reporting")] > 0).sum(axis=1) >= FEWEST_STEPS


def last_true(marks: np.ndarray) -> np.ndarray:
    """The last position that is set in each row; -1 if none is."""
    return np.where(marks.any(axis=1), marks.shape[1] - 1 - marks[:, ::-1].argmax(axis=1), -1)


def missed_since(missed: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Entities x steps: the sum of `missed` since the last step that is marked."""
    so_far = np.cumsum(missed, axis=1)
    return so_far - np.maximum.accumulate(so_far * marks, axis=1)


def status_of(values: np.ndarray, signals: np.ndarray, activity: np.ndarray, plan: SignalPlan) -> np.ndarray:
    """`activity` is the chance that each entity works on each step. One has stopped if it missed a week's worth."""
    working = np.asarray((np.abs(plan.timeline.by_step(values)) > 0).any(axis=(1, 3)))
    since = np.arange(working.shape[1]) > last_true(working)[:, None]
    stopped = (activity * since).sum(axis=1) > max(3, plan.timeline.rhythm)
    always_zero = ~working.any(axis=1) & (values == 0).any(axis=(1, 2))
    return np.select([always_zero, ~has_history(signals, plan), stopped], [ALWAYS_ZERO, TOO_LITTLE, STOPPED], ACTIVE)
