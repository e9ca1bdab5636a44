"""Some parents and their meters: each parent's loss explained, once wrongly mapped meters are where they belong."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from oddfleet.links.feeders import Meters, Totals
from oddfleet.links.losses import ENOUGH, Feeder, Losses, explain

ROUNDS = 3
MOST_DOUBTED = 3
"""Of each parent's meters, so many are looked for elsewhere: those that its total shows least."""


@dataclass(frozen=True)
class Balance:
    meters: np.ndarray
    """Their places among the network's."""
    totals: Totals
    feeder: Feeder
    losses: Losses


@dataclass
class Network:
    meters: Meters
    stays: dict[str, list[tuple[int, int, int]]]
    """By parent: each meter's place, and the start and stop of its time there."""
    totals: Mapping[str, Totals]
    per_day: int
    balances: dict[str, Balance] = field(default_factory=dict)
    mismapped: dict[int, tuple[str, str | None]] = field(default_factory=dict)
    """By meter: the parent that it is listed under, and the one whose total holds its use."""

    @classmethod
    def solved(cls, meters: Meters, stays: pl.DataFrame, totals: Mapping[str, Totals], per_day: int) -> "Network":
        groups = stays.group_by("parent", maintain_order=True)
        network = cls(meters, {parent: own["at", "start", "stop"].rows() for (parent,), own in groups}, totals, per_day)
        changed = set(network.stays)
        for _ in range(ROUNDS):
            network.balance(changed)
            if not (changed := network.remap()):
                break
        network.balance(changed)
        for parent, balance in network.balances.items():
            for meter in balance.meters[balance.losses.strays].tolist():
                network.mismapped[meter] = network.mismapped.get(meter, (parent, None))[0], None
        return network

    def balance(self, parents: set[str]) -> None:
        steps = np.arange(self.meters.use.shape[1])
        for parent in sorted(parents):
            self.balances.pop(parent, None)
            at, start, stop = np.array(sorted(self.stays[parent]), int).reshape(-1, 3).T
            meters, row = np.unique(at, return_inverse=True)
            there = np.zeros((len(meters), len(steps)), bool)
            for place, first, last in zip(row, start, stop, strict=True):
                there[place, first:last] = True
            if found := self.meters.under(self.totals[parent], meters, there, self.per_day):
                self.balances[parent] = Balance(meters, *found, explain(found[1]))

    def remap(self) -> set[str]:
        """Move each meter that one total lacks and another holds. Gives the parents that this changed."""
        doubted = [
            (int(balance.meters[at]), parent, float(balance.losses.absence[at]))
            for parent, balance in self.balances.items()
            for at in np.argsort(-balance.losses.absence, kind="stable")[: MOST_DOUBTED + len(balance.losses.strays)]
            if balance.losses.absence[at] > 0
        ]
        if not doubted or len(self.balances) < 2:
            return set()
        parents, use, changed = list(self.balances), self.meters.use[[meter for meter, *_ in doubted]], set()
        held = np.array([one.losses.holds(one.totals.summed(use)) for one in self.balances.values()])
        needed = ENOUGH + np.log(len(parents)) + 3
        for (meter, parent, absence), evidence in zip(doubted, held.T, strict=True):
            evidence[parents.index(parent)] = -np.inf
            if evidence.max() > 2 and absence + evidence.max() > needed:
                home, stays = parents[evidence.argmax()], self.stays[parent]
                self.stays[home] += [stay for stay in stays if stay[0] == meter]
                self.stays[parent] = [stay for stay in stays if stay[0] != meter]
                listed = self.mismapped.pop(meter, (parent, None))[0]
                self.mismapped |= {} if listed == home else {meter: (listed, home)}
                changed |= {parent, home}
        return changed
