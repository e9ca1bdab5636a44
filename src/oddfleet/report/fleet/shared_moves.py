"""What the whole fleet, or a peer group, did together: moves that count against nobody."""

from typing import Any

import numpy as np

from oddfleet.fleet.baseline.peers import FEWEST_PEERS
from oddfleet.fleet.reasons.phrases import Phrases
from oddfleet.fleet.run import Run
from oddfleet.report.fleet.sample import Sample
from oddfleet.report.packing import coarse, means, median_along, stretch_of

MOST_EVENTS = 12
LEAST_MOVE = 0.15
"""A shared move is an event from this size (a group's, from twice it), if it stands clear of everyday movement."""
MOST_IDLE = 0.5


def fleet_course(run: Run, sample: Sample) -> dict[str, Any] | None:
    """The fleet's level and activity on each step, and its largest events. None if it is too small to have any."""
    if len(sample.main) < FEWEST_PEERS:
        return None
    level, idle = _against_habit(run, sample.main)
    fleet, stretch = _shared(level, idle), stretch_of(level.shape[1])
    found: list[tuple[Any, ...]] = [(*event, None) for event in _events(*fleet, LEAST_MOVE)]
    for group in np.unique(sample.groups[sample.groups >= 0]):
        members = sample.groups == group
        if FEWEST_PEERS <= members.sum() < len(members):
            own = _shared(level[members], idle[members])
            events = _events(own[0] - fleet[0], np.where(fleet[1] < MOST_IDLE, own[1], 0), 2 * LEAST_MOVE)
            found += [(size * members.mean(), *rest, group) for size, *rest in events]
    wording = run.phrases
    largest = sorted(found, key=lambda event: -event[0])[:MOST_EVENTS]
    return {
        "level": coarse(100 * means(fleet[0], stretch)),
        "idle": coarse(100 * means(fleet[1], stretch), 0, 100),
        "moves": [_told(run, sample, wording, *event[1:]) for event in sorted(largest, key=lambda event: event[1:3])],
        "more": len(found) - len(largest),
    }


def _against_habit(run: Run, main: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each reading as a change from its entity's usual one at that point of the week, and whether it is missing or 0.

    Both are NaN where the entity does not usually work, and outside its life.
    """
    rhythm, read = run.model.observer.plan.timeline.rhythm, main == main
    alive = np.logical_or.accumulate(read, axis=1) & np.logical_or.accumulate(read[:, ::-1], axis=1)[:, ::-1]
    filled, usual = np.where(alive, np.nan_to_num(main), np.nan).astype(np.float32), np.empty(main.shape, np.float32)
    for phase in range(rhythm):
        usual[:, phase::rhythm] = median_along(filled[:, phase::rhythm])[:, None]
    due, working = alive & (np.abs(usual) > 0), np.abs(filled) > 0
    change = (filled - usual) / np.where(due & working, np.abs(usual), np.nan)
    return change, np.where(due, ~working, np.float32(np.nan))


def _shared(level: np.ndarray, idle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median change and the idle share on each step. A few entities do not speak for the rest."""
    fewest, due = max(FEWEST_PEERS, len(level) // 5), (idle == idle).sum(axis=0)
    middle = np.where((level == level).sum(axis=0) >= fewest, median_along(np.ascontiguousarray(level.T)), np.nan)
    return middle, np.nansum(idle, axis=0) / np.where(due >= fewest, due, np.nan)


def _events(level: np.ndarray, idle: np.ndarray, least: float) -> list[tuple[float, int, int, str, float]]:
    """The size, start, stop, kind and mean value of each stretch that stands out."""
    bar = max(least, 2.5 * float(np.nan_to_num(median_along(np.abs(level)))))
    closed, events = idle >= MOST_IDLE, []
    for kind, marks, values in (
        ("idle", closed, idle),
        ("above", ~closed & (level > bar), level),
        ("below", ~closed & (level < -bar), -level),
    ):
        # A usual day off does not end an event.
        known = np.flatnonzero((values == values) | closed)
        edges = np.flatnonzero(np.diff(marks[known], prepend=False, append=False)).reshape(-1, 2)
        for first, stop in edges:
            steps = known[first:stop]
            events.append((float(values[steps].sum()), int(steps[0]), int(steps[-1]) + 1, kind, values[steps].mean()))
    return events


def _told(
    run: Run, sample: Sample, wording: Phrases, start: int, stop: int, kind: str, value: float, group: int | None
) -> dict[str, Any]:
    peers = run.model.peers
    if group is None:
        who, against = "The whole fleet", "usual"
    else:
        name = f"{peers.column} {peers.names[group]}" if peers.column else "A group of similar entities"
        who, against = f"{name} ({np.mean(sample.groups == group):.0%} of the fleet)", "the rest"
    what = f"{run.model.channels[0]} {value:.0%} {kind} {against}"
    return {
        "start": start,
        "stop": stop,
        "when": wording.dates[start] + (f" to {wording.dates[stop - 1]}" if stop - start > 1 else ""),
        "who": who,
        "what": f"{value:.0%} read zero or sent nothing" if kind == "idle" else what,
    }
