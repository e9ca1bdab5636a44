"""A shard's tallies of receipt lines on disk, in stretches of time, so that an update rewrites little."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from oddfleet.data.layout.settled import Layout
from oddfleet.data.panel.tallies import STEP, Tallies
from oddfleet.store.disk import fresh_name

STRETCH_STEPS = 32
"""New steps join the last stretch until it has this many."""
ROW_GROUP = 50_000
Paths = Callable[[str], Path]


@dataclass(frozen=True)
class Stretch:
    """Two Parquet files. No two stretches of a shard share a slot."""

    goods: str
    habits: str
    first: int
    last: int


def write_tallies(tallies: Tallies, place: Path) -> tuple[Stretch, ...]:
    goods, habits = tallies.goods.collect(), tallies.habits.collect()
    if habits.is_empty():
        return ()
    names = fresh_name("goods.parquet"), fresh_name("habits.parquet")
    for rows, name in zip((goods, habits), names, strict=True):
        rows.write_parquet(place / name, compression="lz4", row_group_size=ROW_GROUP)
    slots = habits["slot"].to_numpy()
    return (Stretch(*names, int(slots.min()), int(slots.max())),)


def read_tallies(stretches: Sequence[Stretch], path: Paths, layout: Layout) -> Tallies:
    if not stretches:
        return Tallies.none(layout)
    goods = pl.scan_parquet([path(one.goods) for one in stretches], glob=False, hive_partitioning=False)
    habits = pl.scan_parquet([path(one.habits) for one in stretches], glob=False, hive_partitioning=False)
    return Tallies(goods, habits, layout)


def with_tallies(
    stretches: Sequence[Stretch], whole: Tallies, further: Tallies, path: Paths, place: Path
) -> tuple[Stretch, ...]:
    """The `whole` tallies replace those of the same entity and step, and the `further` ones are added to them."""
    steps = whole.habits.select(STEP).unique().collect()
    slots = pl.concat([steps["slot"], further.habits.select("slot").collect()["slot"]]).to_numpy()
    if not len(slots):
        return tuple(stretches)
    first, last = slots.min(), slots.max()
    if short := [one for one in stretches[-1:] if one.last - one.first < STRETCH_STEPS and one.last < first]:
        first = short[0].first
    touched = [one for one in stretches if one.last >= first and one.first <= last]
    merged = Tallies.merged([read_tallies(touched, path, whole.layout).without(steps), whole, further])
    kept = [one for one in stretches if one not in touched]
    return tuple(sorted([*kept, *write_tallies(merged, place)], key=lambda one: one.first))
