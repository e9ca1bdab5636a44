"""Who an entity's peers are, and what they did on each step."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddfleet.fleet.baseline.cohorts import Cohorts
from oddfleet.fleet.baseline.filters import fast_part, local_mean, mean_of, noise_of, overlaps, take_cycle
from oddfleet.fleet.baseline.timeline import Timeline
from oddfleet.lines.market import Market
from oddfleet.parallel import map_chunks, map_threads

FEWEST_PEERS = 5
"""A named group, or a step, with fewer entities than this falls back on the whole fleet; a fleet, on nobody."""
SMALLEST_COHORT = 20
MOST_GROUPS = 16
PATTERNS = 8
SLOW_SAY = 0.5
ROUGH = 400
"""Entities enough for a first estimate."""
CHUNK = 128


@dataclass(frozen=True)
class Course:
    """What the fleet and each peer group did, on the signals' compressed scale. All arrays are float32."""

    fleet: np.ndarray
    """Signals x steps."""
    groups: np.ndarray
    """Groups x signals x steps. The last group is the whole fleet."""
    marks: np.ndarray
    """Signals x groups x steps: the movement that tells each group from the fleet."""
    patterns: np.ndarray
    """Signals x patterns x steps: the ways in which the groups move. An entity follows each to its own degree."""
    quick_patterns: np.ndarray
    """The patterns' quick movement, orthogonal. Degrees are learnt on it, so they cannot absorb a lasting change."""
    cohorts: Cohorts
    market: Market | None = None
    """What the fleet sold and did, where the readings were made of receipt lines. It has dates of its own."""

    def between(self, start: int, stop: int) -> "Course":
        def cut(array: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(array[..., start:stop])

        arrays: dict[str, Any] = {
            name: cut(array) for name, array in vars(self).items() if isinstance(array, np.ndarray)
        }
        return replace(self, **arrays, cohorts=replace(self.cohorts, patterns=cut(self.cohorts.patterns)))


def course_of(scaled: np.ndarray, groups: np.ndarray, timeline: Timeline, named: int = 0) -> Course:
    """The course of a sample's compressed signals, given each entity's group (-1 for none).

    `named` is the number of groups, if the user named them. No entity then follows another group's ways.
    """
    reach = timeline.reach(scaled.shape[2])
    fleet, own = _fleet_course(scaled, timeline)
    noise = mean_of(noise_of(own[:ROUGH] - fleet).T)[:, None]

    def group_course(group: int) -> np.ndarray:
        middle, count = _middle(own[groups == group] - fleet)
        # Keep only what stands clear of the group's own sampling noise.
        return fleet + middle * middle**2 / (middle**2 + 3 * noise**2 / np.maximum(count, 1) + 1e-20)

    courses = map_threads(group_course, range(max(named, groups.max(initial=-1) + 1)))
    courses_ = np.stack([*courses, fleet]).astype(np.float32)
    marks: np.ndarray = marks_of(courses_ - fleet, timeline).swapaxes(0, 1)
    ways = np.concatenate([fleet[None], courses_[: 0 if named else -1] - fleet])
    quick: np.ndarray = fast_part(ways, reach, timeline.rhythm)[0].swapaxes(0, 1).astype(np.float64)
    turn = np.linalg.eigh(quick @ quick.swapaxes(1, 2))[1][:, :, ::-1][:, :, :PATTERNS].swapaxes(1, 2)
    arrays = (marks, turn @ ways.swapaxes(0, 1), turn @ quick)
    marks, patterns, quick = (np.ascontiguousarray(array, np.float32) for array in arrays)
    return Course(fleet, courses_, marks, patterns, quick, Cohorts.none(*fleet.shape))


def find_groups(scaled: np.ndarray, floor: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Cluster a sample by its quick movement.

    Slow movement is left out on purpose: cheats who begin on different days would form a group of their own.
    """
    smallest = max(SMALLEST_COHORT, len(scaled) // 50)
    if len(scaled) < 3 * smallest:
        return np.full(len(scaled), -1)
    fleet, _ = _fleet_course(scaled[:ROUGH], timeline)

    def quick(part: slice) -> np.ndarray:
        fast = fast_part(scaled[part] - fleet, timeline.reach(scaled.shape[2]), timeline.rhythm)[0]
        fast /= np.hypot(noise_of(fast), floor)[..., None]
        return np.where(fast == fast, np.clip(fast, -4, 4), 0).reshape(len(fast), -1)

    rows = np.vstack(map_chunks(quick, len(scaled), CHUNK))
    points = _leading_directions(rows - rows.mean(axis=0))
    groups = _k_means(points, min(MOST_GROUPS, len(scaled) // (2 * smallest), 1 + 2 * points.shape[1]))
    large = np.flatnonzero(np.bincount(groups) >= smallest)
    return np.where(np.isin(groups, large), np.searchsorted(large, groups), -1) if len(large) > 1 else groups * 0 - 1


def marks_of(departure: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Departures from the fleet, with the slow part damped: every entity drifts a little, whatever its group."""
    slow = local_mean(departure, timeline.reach(departure.shape[2]))
    marks = departure - slow
    take_cycle(marks, timeline.rhythm)
    slow -= mean_of(departure)[..., None]
    slow *= SLOW_SAY
    marks += slow
    return marks


def closest_groups(scaled: np.ndarray, floor: np.ndarray, course: Course, timeline: Timeline) -> np.ndarray:
    """The group whose marks best explain each entity's."""
    marks = marks_of(scaled - course.fleet, timeline)
    noise = np.hypot(noise_of(marks), floor)
    shared, own = np.empty((2, *marks.shape[:2], len(course.groups)), np.float32)
    overlaps(marks, course.marks, shared)
    overlaps(marks * np.float32(0) + np.float32(1), course.marks**2, own)
    return ((2 * shared - own) / noise[..., None] ** 2).sum(axis=1).argmax(axis=1)


def _fleet_course(scaled: np.ndarray, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """The fleet's course, and each entity's signals without its own level and short cycle."""

    def without_own(part: np.ndarray, fleet: np.ndarray) -> np.ndarray:
        own = part - fast_part(part - fleet, timeline.reach(part.shape[2]), timeline.rhythm)[1]
        return own - mean_of(own - fleet)[..., None]

    # A rough course first, or entities that saw only part of a season would get the wrong level.
    rough = _middle(without_own(scaled[:ROUGH], np.zeros(scaled.shape[1:], np.float32)))[0]
    own = np.concatenate(map_chunks(lambda rows: without_own(scaled[rows], rough), len(scaled), CHUNK))
    return np.stack(map_threads(lambda signal: _middle(signal[:, None])[0][0], own.swapaxes(0, 1))), own


def _middle(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the middle half of the entities on each step, and how many were there; 0 where too few were."""
    ordered = np.sort(np.ascontiguousarray(series.transpose(1, 2, 0)), axis=-1)
    count = (ordered == ordered).sum(axis=-1)
    place, cut = np.arange(len(series), dtype=np.int32), (count[..., None] + 1) // 4
    total = ordered.sum(axis=-1, where=(place >= cut) & (place < count[..., None] - cut))
    middle = total / np.maximum(count - 2 * cut[..., 0], 1)
    return np.where(count >= FEWEST_PEERS, middle, 0).astype(np.float32), count


def _leading_directions(rows: np.ndarray) -> np.ndarray:
    """The rows on those principal axes that stand above the noise, by a randomised SVD."""
    probe = np.random.default_rng(0).standard_normal((rows.shape[1], 32)).astype(np.float32)
    some = rows[: 3 * ROUGH]
    for _ in range(3):
        probe = some.T @ np.linalg.qr(some @ probe)[0]
    axes, sizes, _ = np.linalg.svd(probe.astype(np.float64), full_matrices=False)
    return (rows @ axes[:, : min(12, int((sizes > 1.5 * np.median(sizes)).sum()))]).round(3)


def _k_means(points: np.ndarray, count: int) -> np.ndarray:
    """Lloyd's algorithm from the first rows, which the sample's order makes a random draw; the best of a few starts."""
    best, least = np.zeros(len(points), int), np.inf
    for start in range(4):
        centres = points[start * count : (start + 1) * count]
        for _ in range(20):
            distance = (centres**2).sum(axis=1) - 2 * points @ centres.T
            members = distance.argmin(axis=1)[:, None] == np.arange(count)
            centres = members.T @ points / np.maximum(members.sum(axis=0), 1)[:, None]
        if (cost := distance.min(axis=1).sum()) < least:
            best, least = distance.argmin(axis=1), cost
    return best
