"""Windows that pass their view's limit, and which of them the other views bear out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from oddfleet.series.channel import Channel, View
from oddfleet.series.scoring.limits import block_length, noise_limit
from oddfleet.series.scoring.views import NEIGHBOURS

HINT = 0.6
"""Of a view's limit. From here an alarm counts if the score of all views stands out there."""

CERTAIN = 1.5
"""From here it needs no support."""

_RAISED, _OUTSTANDING = 4.0, 8.0  # Scores, whose unit is their own mean deviation.


@dataclass(frozen=True)
class Alarm:
    """The windows of one view that pass its limit, and by what factor."""

    channel: int
    aspect: str
    window: int
    reach: int
    starts: np.ndarray
    strength: np.ndarray

    def only(self, kept: np.ndarray) -> "Alarm":
        return replace(self, starts=self.starts[kept], strength=self.strength[kept])

    def clear_of(self, marked: np.ndarray) -> np.ndarray:
        """Which windows no marked step can have swayed."""
        low = max(self.starts[0] - self.reach, 0)
        totals = np.concatenate([[0], np.cumsum(marked[low : self.starts[-1] + self.window + self.reach])])
        edges = np.clip(
            [self.starts - self.reach - low, self.starts + self.window + self.reach - low], 0, len(totals) - 1
        )
        return totals[edges[0]] == totals[edges[1]]

    def groups(self) -> list["Alarm"]:
        """The windows, in groups that overlap."""
        cuts = np.flatnonzero(np.diff(self.starts) > self.window + 1) + 1
        return [self.only(group) for group in np.split(np.arange(len(self.starts)), cuts) if len(group)]


@dataclass(frozen=True)
class Detection:
    """A score for each step, and the alarms from which events are made.

    `spikes` holds the readings that were due at a channel's faulty spikes, and NaN elsewhere. `beneath` holds each
    channel that has many spikes, without them, and the alarms that it raises then.
    """

    scores: np.ndarray
    alarms: list[Alarm]
    spikes: dict[int, np.ndarray] = field(default_factory=dict)
    beneath: dict[int, tuple[Channel, list[Alarm]]] = field(default_factory=dict)


def alarms_of(views: Sequence[View], train: int, least: float = 1.0) -> list[Alarm]:
    """From one view of each channel: the windows that pass `least` times its limit."""
    return [
        Alarm(channel, view.aspect, view.window, view.reach, view.starts[over], view.oddness[over] / view.limit)
        for channel, view in enumerate(views)
        if (over := view.oddness > max(least * view.limit, 1.1 * _accepted(view, train))).any()
    ]


def _accepted(view: View, train: int) -> float:
    """The oddness that the training stretch reaches twice. Once may be a glitch that the user overlooked."""
    clean = view.starts + view.window <= train
    if not clean.any():
        return 0.0
    starts, oddness = view.starts[clean], np.nan_to_num(view.oddness[clean])
    return float(oddness[np.abs(starts - starts[oddness.argmax()]) > 2 * (view.window + NEIGHBOURS)].max(initial=0))


def borne_out(alarms: Sequence[Alarm], scores: np.ndarray) -> list[Alarm]:
    """The weaker an alarm, the higher the score that it needs: one view in thirty is often wrong alone."""
    groups = [group for alarm in alarms for group in alarm.groups()]
    ordinary = np.maximum(scores, 0)
    for group in groups:
        if len(passing := group.starts[group.strength > 1]):
            ordinary[max(passing[0] - group.reach, 0) : passing[-1] + group.window + group.reach] = np.nan
    outstanding = max(_OUTSTANDING, 0.8 * noise_limit(ordinary, block_length(len(scores), 16), len(scores)))
    kept = []
    for group in groups:
        strongest, best = group.strength.max(), group.starts[group.strength.argmax()]
        own = scores[best : best + group.window]
        if strongest > CERTAIN or (strongest > 1 and own.max() > _RAISED) or own.mean() > outstanding:
            kept.append(group.only(group.strength >= min(1, 0.9 * strongest)))
    return kept
