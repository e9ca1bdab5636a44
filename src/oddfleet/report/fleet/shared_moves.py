"""What the whole fleet, or a peer group, did together: moves that count against nobody."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddfleet.fleet.baseline.peers import FEWEST_PEERS
from oddfleet.fleet.periods import runs_of
from oddfleet.fleet.run import Run
from oddfleet.report.fleet.sample import Sample, within_life
from oddfleet.report.packing import coarse, means, median_along, stretch_of

LEAST_MOVE = 0.15
"""A move is listed from this size (a group's, from twice it), if it stands clear of everyday movement."""
MOST_IDLE = 0.5
ALIKE = 2.5
"""Moves recur only if their sizes lie within this factor. An earthquake is no repeat of an Easter."""
BEYOND_CHANCE = 2.5
"""Among many moves, some fall on one point of a cycle by chance. Repeats must be this many times as many."""


@dataclass(frozen=True)
class Move:
    start: int
    stop: int
    kind: str
    """idle, above or below."""
    mean: float
    group: int | None = None
    share: float = 1.0
    """Of the fleet."""

    @property
    def size(self) -> float:
        return self.mean * (self.stop - self.start) * self.share

    def is_like(self, other: "Move") -> bool:
        return (self.kind, self.group) == (other.kind, other.group) and 1 / ALIKE <= self.size / other.size <= ALIKE


@dataclass(frozen=True)
class Cycle:
    """Moves recur if they come within `slack` days of one point of it, `fewest` times and in `share` of turns."""

    name: str
    days: float
    slack: float
    fewest: int
    share: float


CYCLES = (Cycle("year", 365.25, 4, 2, 0.5), Cycle("month", 30.44, 2, 4, 0.4), Cycle("week", 7, 0, 5, 0.12))


def fleet_course(run: Run, sample: Sample) -> dict[str, Any] | None:
    """The fleet's level and activity on each step, and its moves, the largest first. None if it is too small."""
    if len(sample.main) < FEWEST_PEERS:
        return None
    level, idle = _against_habit(run, sample.main)
    fleet, stretch = _shared(level, idle), stretch_of(level.shape[1])
    moves = list(_moves(*fleet, LEAST_MOVE))
    for group in np.unique(sample.groups[sample.groups >= 0]):
        members = sample.groups == group
        if FEWEST_PEERS <= members.sum() < len(members):
            own = _shared(level[members], idle[members])
            found = _moves(own[0] - fleet[0], np.where(fleet[1] < MOST_IDLE, own[1], 0), 2 * LEAST_MOVE)
            moves += [replace(move, group=group, share=members.mean()) for move in found]
    return {
        "level": coarse(100 * means(fleet[0], stretch)),
        "idle": coarse(100 * means(fleet[1], stretch), 0, 100),
        "moves": [_told(run, *fold) for fold in _folded(run, moves)],
    }


def _against_habit(run: Run, main: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each reading as a change from its entity's usual one at that point of the week, and whether it is missing or 0.

    Both are NaN where the entity does not usually work, and outside its life.
    """
    rhythm, read = run.model.observer.plan.timeline.rhythm, main == main
    alive = within_life(read)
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


def _moves(level: np.ndarray, idle: np.ndarray, least: float) -> Iterator[Move]:
    bar = max(least, 2.5 * float(np.nan_to_num(median_along(np.abs(level)))))
    closed = idle >= MOST_IDLE
    for kind, marks, values in (
        ("idle", closed, idle),
        ("above", ~closed & (level > bar), level),
        ("below", ~closed & (level < -bar), -level),
    ):
        # A usual day off does not end a move.
        known = np.flatnonzero((values == values) | closed)
        for first, stop in runs_of(marks[known]):
            steps = known[first:stop]
            yield Move(int(steps[0]), int(steps[-1]) + 1, kind, float(values[steps].mean()))


def _folded(run: Run, moves: list[Move]) -> list[tuple[list[Move], Cycle | None]]:
    """Each move with its repeats, in time order, and their cycle. Those with the largest move come first."""
    timeline, folds = run.model.observer.plan.timeline, list[tuple[list[Move], Cycle | None]]()
    left = dict.fromkeys(sorted(moves, key=lambda move: -move.size))
    if run.calendar.dated:
        days = run.calendar.times[:: timeline.stride].astype("datetime64[D]").astype(float)
        for cycle in (cycle for cycle in CYCLES if cycle.name == "year" or timeline.days_per_step == 1):
            least = max(cycle.fewest, cycle.share * (days[-1] - days[0]) / cycle.days)
            for seed in list(left):
                if seed not in left:
                    continue
                alike = [move for move in left if move.is_like(seed)]
                # The largest move may be an odd one out, so look again from the most typical of its repeats.
                typical = sorted(_repeats(seed, alike, days, cycle), key=lambda move: move.size)
                repeats = _repeats(typical[(len(typical) - 1) // 2], alike, days, cycle)
                by_chance = len(alike) * (2 * cycle.slack + 1) / cycle.days
                if len(repeats) >= max(least, BEYOND_CHANCE * by_chance):
                    folds.append((repeats, cycle))
                    left = {move: None for move in left if move not in repeats}
    folds += [([move], None) for move in left]
    return sorted(folds, key=lambda fold: -max(move.size for move in fold[0]))


def _repeats(seed: Move, moves: list[Move], days: np.ndarray, cycle: Cycle) -> list[Move]:
    """In each turn of the cycle, the move that comes nearest to the place of `seed`."""
    nearest: dict[int, tuple[float, Move]] = {}
    for move in moves:
        apart = (days[move.start] + days[move.stop - 1] - days[seed.start] - days[seed.stop - 1]) / 2
        turn = round(apart / cycle.days)
        if (off := abs(apart - turn * cycle.days)) <= nearest.get(turn, (cycle.slack,))[0]:
            nearest[turn] = off, move
    return [nearest[turn][1] for turn in sorted(nearest)]


def _told(run: Run, moves: list[Move], cycle: Cycle | None) -> dict[str, Any]:
    peers, first, dates = run.model.peers, moves[0], run.phrases.dates
    if first.group is None:
        who, against = "The whole fleet", "usual"
    else:
        name = f"{peers.column} {peers.names[first.group]}" if peers.column else f"Peer group {first.group + 1}"
        who, against = f"{name} ({first.share:.0%} of the fleet)", "the rest"
    sizes = " to ".join(dict.fromkeys(f"{end(move.mean for move in moves):.0%}" for end in (min, max)))
    what = f"{run.model.channels[0]} {sizes} {first.kind} {against}"
    return {
        "spans": [(move.start, move.stop) for move in moves],
        "when": [" to ".join(dict.fromkeys([dates[move.start], dates[move.stop - 1]])) for move in moves],
        "cycle": cycle and cycle.name,
        "who": who,
        "what": f"{sizes} read zero or sent nothing" if first.kind == "idle" else what,
    }
