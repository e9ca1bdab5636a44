"""Finding rings: linked entities that made one change at about one date."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.fleet.ranking import attributes_of
from oddfleet.fleet.run import Run
from oddfleet.links import together
from oddfleet.links.readings import Outlines, edges_of
from oddfleet.links.ties import HUB

LIKELY, POSSIBLE = 1.4, -3.0
"""The log odds from which a group holds a ring, and from which its entities at least move up the list."""
LARGEST = 30
"""More entities than this that change together are an event, whatever links them."""
FEWEST_BYSTANDERS = 5
ALWAYS_READ, READ_SHARE = 20_000, 0.08
"""Of a large fleet, only so many linked entities are read again: the groups whose own scores are highest."""
_AT_ONCE = 4000


@dataclass(frozen=True)
class Ring:
    rows: np.ndarray
    """Its members, and `odds` the log odds that each is one. `suspects` may be too, and have `faint` odds."""
    odds: np.ndarray
    suspects: np.ndarray
    faint: np.ndarray
    evidence: float
    signal: int
    direction: int
    start: int
    """The stretches on which it begins, and after which it ends."""
    stop: int


def worth_reading(run: Run, members: pl.DataFrame) -> pl.DataFrame:
    """The members, of those that can be judged, of the groups to look at."""
    place = pl.Series(run.scores).fill_nan(None).rank() / len(run.scores) - 0.5
    members = members.with_columns(place=place.gather(members["row"])).drop_nulls().filter(pl.len().over("group") > 1)
    if members["row"].n_unique() > (room := max(ALWAYS_READ, READ_SHARE * len(run.scores))):
        lean = pl.col("place") ** 3 + pl.col("place").clip(0) ** 2
        groups = members.group_by("group").agg(size=pl.len(), lean=(lean - 1 / 24).sum() / pl.len().sqrt())
        groups = groups.sort("lean", "group", descending=True).filter(pl.col("size").cum_sum() <= room)
        members = members.join(groups, on="group", how="semi", maintain_order="left")
    return members.drop("place")


class RingSearch:
    """`rows` are those of the `outlines`. `usual` is the fleet's sample, and `sampled` its rows."""

    def __init__(self, run: Run, rows: np.ndarray, outlines: Outlines, sampled: np.ndarray, usual: Outlines) -> None:
        self.run, self.rows, self.moves, self.sampled = run, rows, outlines.moves, sampled
        self.wander = [together.Wander.of(moves) for moves in usual.moves.swapaxes(0, 1)]
        self.usual = self.ratios(usual.moves)
        # A change that is common in the fleet is less of a coincidence. A few entities alone do not make it so.
        ordered = np.sort(self.usual, axis=0)
        self.common = np.maximum(ordered[: -min(6, len(ordered) // 2) or None].sum(axis=0) / len(ordered), 1)
        self.prior = np.ones(self.common.shape) * np.array([[0.75], [0.25]])
        self.prior /= self.prior.sum()

    def ratios(self, moves: np.ndarray) -> np.ndarray:
        return together.beyond_own(np.stack([way.ratios(moves[:, at]) for at, way in enumerate(self.wander)], axis=1))

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        places, again = np.unique(np.searchsorted(self.rows, rows), return_inverse=True)
        return np.asarray((self.ratios(self.moves[places]) / self.common)[again])

    def evidence(self, ratios: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return together.shared_evidence(ratios.reshape(len(ratios), -1), starts, self.prior.ravel())

    def rings(self, members: pl.DataFrame, groups: dict[str, int]) -> list[Ring]:
        """`groups` is how many each link has.

        An entity is in one ring at most: the likeliest. A doubtful one has only suspects.
        """
        found = [
            ring
            for (link,), own in members.group_by("link", maintain_order=True)
            for ring in self._likely(own, groups[link])
        ]
        rings: list[Ring] = []
        doubtful, found = [ring for ring in found if not len(ring.rows)], [ring for ring in found if len(ring.rows)]
        ring_of: dict[int, int] = {}
        for ring in sorted(found, key=lambda ring: -ring.evidence):
            taken = np.array([ring_of.get(row, -1) for row in ring.rows.tolist()])
            rest, first = replace(ring, rows=ring.rows[taken < 0], odds=ring.odds[taken < 0]), taken.max()
            if first >= 0 and abs(rings[first].start - ring.start) <= 2 and rings[first].direction == ring.direction:
                rows, odds = np.r_[rings[first].rows, rest.rows], np.r_[rings[first].odds, rest.odds]
                rings[first] = replace(rings[first], rows=np.sort(rows), odds=odds[rows.argsort()])
                ring_of |= dict.fromkeys(rest.rows.tolist(), first)
            elif len(rest.rows) > 1:
                ring_of |= dict.fromkeys(rest.rows.tolist(), len(rings))
                rings.append(rest)
        return rings + doubtful

    def _likely(self, members: pl.DataFrame, groups: int) -> Iterator[Ring]:
        rows, starts = members["row"].to_numpy(), members["group"].is_first_distinct().arg_true().to_numpy().astype(int)
        stops, evidence = np.r_[starts[1:], len(rows)], []
        for part in np.split(np.arange(len(starts)), np.flatnonzero(np.diff(starts // _AT_ONCE)) + 1):
            first = starts[part[0]]
            changes = self.evidence(self.of_rows(rows[first : stops[part[-1]]]), starts[part] - first)
            top = changes.max(axis=1, keepdims=True)
            evidence.append(top[:, 0] + np.log(np.exp(changes - top).sum(axis=1)))
        odds = together.chances(np.concatenate(evidence), groups)
        for group in np.flatnonzero(odds > POSSIBLE):
            if ring := self._ring(rows[starts[group] : stops[group]], float(odds[group])):
                yield ring

    def _ring(self, rows: np.ndarray, odds: float) -> Ring | None:
        ratios = self.of_rows(rows)
        changes = self.evidence(ratios, np.zeros(1, int))[0]
        signal, rise, edge = map(int, np.unravel_index(changes.argmax(), self.prior.shape))
        weight, flat = np.exp(changes - np.logaddexp.reduce(changes)), ratios.reshape(len(rows), -1).astype(float)
        share = (1 + (ratios[:, signal, rise, edge] > 1).sum()) / (2 + len(rows))
        chance = (1 - 1 / (1 + flat * share / (1 - share))) @ weight / (1 + np.exp(-odds))
        own, inside = np.log(chance.clip(1e-9) / (1 - chance).clip(1e-9)), chance * (1 + np.exp(-odds)) > 0.5
        if not 2 <= inside.sum() <= LARGEST or self._is_event(rows, inside, signal, rise, edge):
            return None
        # The same members, changing back, mark its other end.
        back = np.log(0.2 + 0.8 * ratios[inside, signal, 1 - rise]).sum(axis=0) - np.log(ratios.shape[-1])
        back[max(edge - 1, 0) : edge + 2] = -np.inf
        other, last = int(back.argmax()), len(edges_of(self.run)) - 2
        if back.max() > 2 and other < edge:
            edge, other, rise = other, edge, 1 - rise
        signal *= bool(np.mean(ratios[inside, 0, rise, edge] > 1) < 0.75)  # The main channel, if it shows it too.
        stop = (other if back.max() > 2 else last) + 1
        inside &= chance > 0.5
        inside &= odds > LIKELY and inside.sum() > 1
        return Ring(rows[inside], own[inside], rows[~inside], own[~inside], odds, signal, 2 * rise - 1, edge + 1, stop)

    def _is_event(self, group: np.ndarray, inside: np.ndarray, signal: int, rise: int, edge: int) -> bool:
        """Whether entities with no link to them made the change too, in a place or trade that they have in common."""
        others = ~np.isin(self.sampled, group)
        ratios = self.usual[others, signal, rise, edge]
        for column in attributes_of(self.run.blind):
            values = column.gather(group[inside]).drop_nulls().to_list()
            value = max(values, key=values.count, default=None)
            if values.count(value) > inside.sum() / 2 and not column.dtype.is_nested():
                near = ratios[(column.gather(self.sampled[others]) == value).fill_null(False).to_numpy()]
                if len(near) >= FEWEST_BYSTANDERS and np.mean(near > 3) >= 0.5:
                    return True
        return bool((ratios > 30).sum() > max(3 * inside.sum(), HUB / 5, 0.05 * len(ratios)))
