"""Pairs of rows from one group, beside pairs from any two.

What a grouping determines differs less within the first kind. That test needs no model of each group, so it is as
fair to a product with three sales as to one with thousands.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.sampling import draw, sample_rows
from oddfleet.table.encoding import Encoded

FEWEST_PAIRS = 30
TELLING = 0.7
"""A grouping tells something of a column if it shrinks the differences to this share."""
_SAMPLE = 32_768
_MOST_PAIRS = 2048
_MOST_GROUPINGS = 24


@dataclass(frozen=True)
class Pairs:
    """Positions of rows: each of `rows` is in one group with its fellow, and unrelated to its stranger."""

    grouping: str
    rows: np.ndarray
    fellows: np.ndarray
    strangers: np.ndarray

    def values(self, table: Encoded, places: Sequence[int]) -> list[np.ndarray]:
        """Those columns of the rows, of their fellows, and of their strangers."""
        return [table.rows[np.ix_(rows, np.array(places, int))] for rows in (self.rows, self.fellows, self.strangers)]


def draw_pairs(table: Encoded, seed: int) -> list[Pairs]:
    """For the finest groupings, the finest first."""
    if not table.groupings:
        return []
    sample, found = sample_rows(table.rows, _SAMPLE, seed), []
    for name in sorted(table.groupings, key=lambda name: -table.groupings[name].max())[:_MOST_GROUPINGS]:
        codes = table.groupings[name]
        order = sample[np.argsort(codes[sample], kind="stable")]
        firsts = np.flatnonzero((codes[order[:-1]] == codes[order[1:]]) & (codes[order[1:]] >= 0))
        firsts = firsts[draw(len(firsts), _MOST_PAIRS, seed, salt=3)]
        if len(firsts) >= FEWEST_PAIRS:
            found.append(Pairs(name, order[firsts], order[firsts + 1], np.roll(order[firsts + 1], 1)))
    return found
