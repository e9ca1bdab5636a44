"""From readings to a score, and the steps that it rests on."""

from dataclasses import dataclass, replace

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.measures.blocks import Seen
from oddfleet.fleet.measures.observer import Observation, Observer
from oddfleet.fleet.model import FleetModel, folds_of
from oddfleet.fleet.periods import extent

CLEAR = 2.5
"""The t statistic from which a change has a direction."""


@dataclass(frozen=True)
class Judged:
    observation: Observation
    scores: np.ndarray
    parts: np.ndarray
    """Each feature's part in the score."""
    marks: np.ndarray
    wanted: np.ndarray
    """Whether the marked steps are of the kind asked about."""


def judge(model: FleetModel, course: Course, panel: Panel, since: int = 0) -> Judged:
    """`since` is a step.

    A period that is too old, or goes the wrong way, is set aside, and the entity is judged once more. It would
    otherwise hide a smaller change, or make the return to normal look like one.
    """
    first = _judge(model, course, panel, since)
    steps = np.arange(first.marks.shape[1])
    old = first.marks & (steps <= np.where(~first.marks & (steps <= since), steps, -1).max(axis=1)[:, None])
    aside = np.where(first.wanted[:, None], old, first.marks)
    if not aside.any():
        return first
    hidden = np.repeat(aside, model.observer.plan.timeline.stride, axis=1)
    again = _judge(
        model, course, replace(panel, exempt=hidden if panel.exempt is None else hidden | panel.exempt), since
    )
    # Coming back higher belongs to the closure that was just set aside.
    moves = _moves(first.observation.seen, aside)
    reopened = (moves[:, -2:].min(axis=1) <= -CLEAR) & (np.abs(extent(again.marks)[0] - extent(aside)[1]) <= 7)
    rose = _moves(again.observation.seen, again.marks)[:, 0] > 0
    return replace(again, wanted=again.wanted & ~(reopened & rose))


def _judge(model: FleetModel, course: Course, panel: Panel, since: int) -> Judged:
    observation = model.observer.observe(course, panel, model.peers.named_groups(panel))
    # A whole history has no date and no direction, and compares only with others of about its length.
    whole = not (since or model.direction) and abs(len(panel.calendar) / len(model.calendar) - 1) < 0.1
    scores, parts = model.evidence.explain(observation.features, folds_of(panel.entities, model.seed), whole)
    marks = _marks(observation, parts, model.observer)
    wanted = np.asarray(marks[:, since:].any(axis=1) | (since == 0))
    if model.direction:
        # The main channel decides if it clearly moved; else activity, or another channel or ratio.
        moves = _moves(observation.seen, marks)
        strongest = moves[np.arange(len(moves)), np.abs(moves).argmax(axis=1)]
        decisive = np.abs(moves[:, 0]) > np.maximum(CLEAR, 0.8 * np.abs(moves[:, -2:]).max(axis=1))
        wanted &= np.where(decisive, moves[:, 0], strongest) * model.direction > 0
    return Judged(observation, scores, parts, marks, wanted)


def _marks(observation: Observation, parts: np.ndarray, observer: Observer) -> np.ndarray:
    """The network's marks where it sees tampering; else those of the block that adds most to the score."""
    blocks = {name: block.marks for name, block in observation.blocks.items() if block.marks is not None}
    claims = {name: parts[:, observer.positions(name)].sum(axis=1) for name in blocks}
    claims["network"] = np.where(observation.features[:, observer.positions("network")[0]] > 0, np.inf, -np.inf)
    chosen = np.argmax(list(claims.values()), axis=0)
    return np.stack(list(blocks.values()))[chosen, np.arange(len(chosen))]


def _moves(seen: Seen, marks: np.ndarray) -> np.ndarray:
    """The t statistics of the marked steps against the others: of channels and ratios, then reporting, then working."""
    plan = seen.plan
    levels = seen.streams[
        :, [*range(len(plan.additive) + len(plan.ratios)), plan.habit("reporting"), plan.habit("idle")]
    ]
    levels[:, -1] *= -1
    inside, outside = (np.where(chosen[:, None], levels, np.nan) for chosen in (marks, ~marks))
    one, other = ((part == part).sum(axis=2) for part in (inside, outside))
    return (mean_of(inside) - mean_of(outside)) * np.sqrt(one * other / np.maximum(one + other, 1))
