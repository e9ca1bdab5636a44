"""Who had which owner, address or parent, and when; and the groups that this makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.text import as_text, tidied
from oddfleet.data.known.moves import spelling_of
from oddfleet.fleet.ranking import attributes_of
from oddfleet.fleet.run import Run

HUB = 100
"""A value that more entities share, such as a bank or a shopping centre, ties none of them together."""
CHAIN = ""
"""Stands for the link of a group that only several links hold together."""


def stays_of(run: Run, name: str, moves: pl.DataFrame | None, option: str) -> pl.DataFrame:
    """link, row, value, key (null for a value that links nobody), and the calendar's positions `start` and `stop`.

    `moves` are placed among the run's entities.
    """
    attributes = attributes_of(run.blind).columns
    column = f"site {name}" if f"site {name}" in attributes else words.find_column(attributes, name, option)
    steps = len(run.calendar)
    stays = pl.DataFrame({"row": np.arange(len(run.blind)), "value": as_text(run.blind[column])})
    stays = stays.with_columns(start=pl.lit(0, pl.Int64), stop=pl.lit(steps, pl.Int64))
    if moves is not None and len(own := moves.filter(pl.col("column").is_in([name, column])).sort("row", "from")):
        at = pl.col("at").clip(0, steps)
        left = own.select("row", value="old", start=at.shift(fill_value=0).over("row"), stop=at)
        latest = own.unique("row", keep="last").select("row", value="new", start=at, stop=pl.lit(steps, pl.Int64))
        stays = pl.concat([stays.join(own, on="row", how="anti"), left, latest]).sort("row", "start", "stop")
    values = stays.select(pl.col("value").unique()).with_columns(key=spelling_of(pl.col("value"))).drop_nulls("value")
    values = values.with_columns(tidy=tidied(values["value"]))
    stays = stays.join(values, on="value", maintain_order="left")
    return stays.select(link=pl.lit(column), row="row", value="tidy", key="key", start="start", stop="stop")


@dataclass(frozen=True)
class Ties:
    stays: pl.DataFrame
    """As `stays_of` gives them, with the number of their `group`; none of a hub, or of a value that is not shared."""
    hubs: pl.DataFrame
    """link, value and size."""

    @classmethod
    def of(cls, run: Run, names: Sequence[str], moves: pl.DataFrame | None) -> "Ties":
        stays = pl.concat(stays_of(run, name, moves, "--link") for name in names).drop_nulls("key")
        sizes = stays.group_by("link", "key").agg(pl.min("value"), size=pl.col("row").n_unique())
        hub = pl.col("size") > min(HUB, max(len(run.blind) / 3, 10))
        groups = sizes.filter(pl.col("size") > 1, ~hub).sort("link", "key").with_row_index("group").drop("size")
        stays = stays.drop("value").join(groups, on=["link", "key"]).drop("key").sort("group", "row", "start")
        return cls(stays, sizes.filter(hub).sort("size", "link", "key", descending=True).drop("key"))

    @cached_property
    def members(self) -> pl.DataFrame:
        """link, group and row, each once, by group."""
        return self.stays.select("link", "group", "row").unique(maintain_order=True)

    def with_chains(self) -> pl.DataFrame:
        """`members`, and the groups of entities that reach each other through several values."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        members = self.members
        if members["link"].n_unique() < 2:
            return members
        group, row = members["group"].to_numpy().astype(int), members["row"].to_numpy()
        nodes = (groups := int(group.max()) + 1) + int(row.max()) + 1
        chain = connected_components(
            coo_array((np.ones(len(row), bool), (group, groups + row)), (nodes, nodes)), False
        )[1]
        chains = members.with_columns(
            size=pl.len().over("group"), chain=pl.Series(groups + chain[group], dtype=pl.UInt32)
        )
        chains = chains.group_by("chain", "row").agg(pl.max("size"))
        chains = chains.filter(pl.len().over("chain").is_between(pl.max("size").over("chain") + 1, HUB))
        return pl.concat([members, chains.select(link=pl.lit(CHAIN), group="chain", row="row").sort("group", "row")])

    def among(self, sets: pl.DataFrame) -> pl.DataFrame:
        """For rows in numbered `set`s: the link and value of each stay that two of a set share, the commonest first."""
        shared = sets.select("set", "row").join(self.stays.unique(["group", "row"]), on="row")
        shared = shared.with_columns(sharing=pl.len().over("set", "group")).filter(pl.col("sharing") > 1)
        shared = shared.sort("set", "sharing", "group", "row", descending=[False, True, False, False])
        return shared.select("set", "row", "link", "value", "sharing")
