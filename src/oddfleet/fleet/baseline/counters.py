"""Channels that count events, such as a drive's read errors. They are measured on one scale for the whole fleet.

Where events are so rare that most entities never have one, there is no course to depart from and nothing to rehearse
on. What matters then is how many there were, how large, and in how many channels.
"""

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.timeline import Timeline

SPARSE = 0.1
MOST_AFFECTED = 1 / 3
MOST_MOVES = 0.3
NOISE = 0.25
"""Stands in for such a channel's noise, on the compressed scale, where an event of the usual size is 0.69."""


def is_rare(totals: np.ndarray) -> bool:
    """For entities x steps: do few entities ever leave zero, and do those seldom move?"""
    affected = totals[(totals != 0).any(axis=1)]
    if not 0 < len(affected) <= MOST_AFFECTED * len(totals) or totals.shape[1] < 2:
        return False
    return bool(np.median((np.diff(affected, axis=1) != 0).mean(axis=1)) < MOST_MOVES)


def event_sizes(sample: Panel, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """The usual size of an event in each channel that counts events, else 0; and the positions of the rare ones.

    Where the main channel is itself mostly zero, as with slow-selling goods, its zeros say nothing about the others.
    """
    sizes, rare, busy = np.zeros(len(sample.channels), np.float32), [], False
    for at in np.flatnonzero(sample.additive):
        totals = np.nansum(timeline.by_step(sample.values[:, at]), axis=-1)
        share = np.count_nonzero(totals) / totals.size
        busy |= at == 0 and share > 3 * SPARSE
        rare += [at] * is_rare(totals)
        if at in rare or (busy and 0 < share <= SPARSE):
            sizes[at] = np.median(np.abs(totals[totals != 0]))
    return sizes, np.array(rare, np.int64)


def burdens(scaled: np.ndarray) -> np.ndarray:
    """Entities x channels: how far each has moved in all, from zero, on a log scale. Gaps are passed over."""
    steps = np.arange(scaled.shape[2])
    latest = np.maximum.accumulate(steps * (scaled == scaled), axis=2)
    held = np.nan_to_num(np.take_along_axis(scaled, latest, axis=2))
    return np.log1p(np.abs(np.diff(held, axis=2, prepend=0)).sum(axis=2))
