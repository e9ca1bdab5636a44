"""A small fleet whose cases a scan without labels mostly misses, scanned once."""

from functools import cache

import numpy as np
from fleet.shops import frame_of, name, takings

import oddfleet
from oddfleet.fleet.rehearsal.library import SCHEMES

SHOPS, CASES = 200, 24
REHEARSED = [scheme for scheme in SCHEMES if scheme.name == "rescale"]
HALVED, NEWCOMER = name(SHOPS - 2), name(SHOPS - 1)


@cache
def readings():
    """The first shops book part of every other day's takings a day late. One halves, and one has three readings."""
    values = takings(SHOPS, 84)
    late = 0.16 * values[:CASES, 20::2]
    values[:CASES, 20::2] -= late
    values[:CASES, 21::2] += late
    values[-2, 50:] /= 2
    values[-1, :-3] = np.nan
    return frame_of(values.round(2))


@cache
def blind():
    return oddfleet.scan(readings(), schemes=REHEARSED).run


def verdicts(confirmed, cleared=0):
    return {name(row): int(row < CASES) for row in (*range(confirmed), *range(CASES, CASES + cleared))}
