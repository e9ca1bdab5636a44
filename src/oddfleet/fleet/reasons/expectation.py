"""What was expected of each entity in the user's units, had it gone on as it did outside its period."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.measures.observer import Observation


@dataclass(frozen=True)
class Expectation:
    inside: np.ndarray
    """Entities x steps: the period."""
    course: np.ndarray
    """Entities x signals x steps: the expected value of a step on which the entity works."""
    activity: np.ndarray
    """Entities x steps: the chance that it works."""
    seen: np.ndarray
    """Entities x signals: the mean in the period, over the steps with a value; `due` is the course's."""
    due: np.ndarray


def expectation_of(observation: Observation, plan: SignalPlan) -> Expectation:
    signals, baseline = observation.signals.astype(np.float32), observation.baseline
    steps = np.arange(signals.shape[2])
    inside = (steps >= observation.spans[:, [1]]) & (steps < observation.spans[:, [2]])
    within, without = (np.where(mask[:, None], 0 * signals, np.float32(np.nan)) for mask in (inside, ~inside))
    course = plan.expand(baseline.expected + mean_of(baseline.departure + without)[..., None], observation.knee)
    # The mean of logs lies under the log of the mean. Scale the course so that it adds up outside the period.
    seen, due = mean_of(signals + without), mean_of(course + without)
    course *= np.where(plan.relative & (seen * due > 0), np.clip(seen / (due + (due == 0)), 0.2, 5), 1)[..., None]
    activity = np.clip(course[:, plan.habit("reporting")], 0, 1)
    if plan.zero_is_closed:
        activity = activity * (1 - np.clip(course[:, plan.habit("idle")], 0, 1))
    return Expectation(inside, course, activity, mean_of(signals + within), mean_of(course + within))


def main_totals(
    values: np.ndarray, observation: Observation, expectation: Expectation, plan: SignalPlan, idle_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The main channel's expected and observed totals over the period; means, if it does not add up.

    A step without work adds to what was expected only where `idle_counts`: a lost row alone is no shortfall.
    """
    if not plan.additive[0]:
        return expectation.due[:, 0].astype(float), expectation.seen[:, 0].astype(float)
    level = observation.signals[:, 0]
    counted = expectation.inside & ~np.isnan(observation.signals[:, plan.habit("reporting")])
    observed = np.nansum(plan.timeline.by_step(values[:, 0]), axis=-1)
    with np.errstate(all="ignore"):  # The level of a day with gaps was scaled up; expect only the part that was read.
        read = np.where(np.isnan(level), 0, np.where(level != 0, observed / level, 1))
    weight = np.where(idle_counts[:, None], np.where(read > 0, 1, expectation.activity), read)
    return (expectation.course[:, 0] * weight * counted).sum(axis=1), (observed * counted).sum(axis=1)


def band_of(observation: Observation, expectation: Expectation, plan: SignalPlan) -> tuple[np.ndarray, np.ndarray]:
    """The range, in the user's units, that holds about 19 of 20 ordinary steps."""
    baseline = observation.baseline
    outside = np.where(expectation.inside[:, None], np.nan, baseline.departure)
    shift = mean_of(outside)[..., None]
    width = 2 * np.maximum(1.25 * mean_of(np.abs(outside - shift)), baseline.noise)[..., None]
    low, high = (plan.expand(baseline.expected + shift + side * width, observation.knee) for side in (-1, 1))
    return np.where((observation.signals < 0).any(axis=2, keepdims=True), low, np.maximum(low, 0)), high
