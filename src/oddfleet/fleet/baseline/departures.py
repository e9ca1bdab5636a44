"""What each entity should have done, given its own rhythm, its other years and its peers."""

from dataclasses import dataclass, replace

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.circumstances import circumstances_of, explained
from oddfleet.fleet.baseline.cohorts import FEWEST_MEMBERS, Cohorts
from oddfleet.fleet.baseline.filters import blend, fast_part, local_mean, mean_of, noise_of, overlaps
from oddfleet.fleet.baseline.peers import CHUNK, Course, closest_groups
from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.baseline.timeline import Timeline
from oddfleet.parallel import map_chunks

FREEDOM = 0.45
"""How far an entity may follow a pattern more or less than its group does: the prior's standard deviation."""


@dataclass(frozen=True)
class Baseline:
    """Entities x signals x steps, on the compressed scale. A signal is `expected + departure`."""

    expected: np.ndarray
    departure: np.ndarray
    cycle: np.ndarray
    """The part of `expected` that is the entity's own short cycle."""
    noise: np.ndarray
    """Entities x signals."""
    group: np.ndarray
    cohort: np.ndarray
    """The cohort whose slow change is part of `expected`, or -1."""
    circumstances: np.ndarray
    """Those that `expected` allows for, as `circumstances_of` gives them."""


def baseline_of(
    scaled: np.ndarray,
    course: Course,
    floor: np.ndarray,
    timeline: Timeline,
    group: np.ndarray | None = None,
    circumstances: np.ndarray | None = None,
) -> Baseline:
    """`floor` is the least noise of each signal. Without `group`, each entity joins the group closest to it."""
    reach = timeline.reach(scaled.shape[2])
    if len(course.groups) == 1:
        group = np.zeros(len(scaled), int)
    elif group is None:
        group = closest_groups(scaled, floor, course, timeline)
    expected = course.groups[group]
    fast, cycle = fast_part(scaled - expected, reach, timeline.rhythm)
    degrees = np.empty((*scaled.shape[:2], course.patterns.shape[1]), np.float32)
    overlaps(fast, course.quick_patterns, degrees)
    degrees /= (course.quick_patterns**2).sum(axis=2) + (np.hypot(noise_of(fast), floor)[..., None] / FREEDOM) ** 2
    blend(degrees, course.patterns, expected)
    expected += cycle
    expected += mean_of(scaled - expected)[..., None]
    circumstances = scaled[:, :0] if circumstances is None else circumstances
    if circumstances.shape[1]:
        expected += explained(scaled, expected, circumstances, floor, timeline)
    if 0 < timeline.year * 1.1 < scaled.shape[2]:
        expected += _yearly_habit(scaled - expected, timeline.year)
    cohort, shared = course.cohorts.explain(scaled - expected)
    expected += shared
    departure = scaled - expected
    return Baseline(expected, departure, cycle, np.hypot(noise_of(departure), floor), group, cohort, circumstances)


def with_cohorts(
    course: Course, scaled: np.ndarray, floor: np.ndarray, plan: SignalPlan, group: np.ndarray | None, sample: Panel
) -> Course:
    """The course with the slow changes that many of a sample share. Steps that are no dates share nothing."""
    timeline, watched = plan.timeline, min(len(plan.additive) + len(plan.ratios), 8)
    if not timeline.year or len(scaled) < 3 * FEWEST_MEMBERS:
        return course

    def departure(rows: slice) -> np.ndarray:
        own = None if group is None else group[rows], circumstances_of(sample.take(rows), timeline)
        return baseline_of(scaled[rows], course, floor, timeline, *own).departure

    departures = np.concatenate(map_chunks(departure, len(scaled), CHUNK))
    return replace(course, cohorts=Cohorts.among(departures, floor, watched))


def _yearly_habit(departure: np.ndarray, year: int) -> np.ndarray:
    """The departure that a step shares with the same season of a neighbouring year.

    Taking the smaller of the two means that one year's anomaly leaves no echo in the next.
    """
    # Near either end, take the nearest whole year's mean: that of a part year would be seasonal itself.
    whole_years = np.clip(np.arange(departure.shape[2]), year // 2, departure.shape[2] - 1 - year // 2)
    season = np.nan_to_num(local_mean(departure, year // 52) - local_mean(departure, year // 2)[..., whole_years])
    now, later = season[..., :-year], season[..., year:]
    shared = np.where(now * later > 0, np.where(np.abs(now) < np.abs(later), now, later), 0)
    habit = np.zeros_like(season)
    habit[..., year:] = shared
    habit[..., :-year] = np.where(np.abs(shared) > np.abs(habit[..., :-year]), shared, habit[..., :-year])
    return habit
