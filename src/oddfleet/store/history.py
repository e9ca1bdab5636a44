"""A fleet's readings on disk: Parquet blocks, each a shard of entities over a stretch of the calendar.

A block is an ordinary long table with a row for every entity and time, so that it reshapes into a panel without a
join. New readings rewrite only the blocks that they touch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from oddfleet.data.calendar import Calendar
from oddfleet.data.panel import Panel
from oddfleet.store.codec import Arrays, decode, encode
from oddfleet.store.folder import SAVED, Change, State, checking, fresh_name

SHARD_CELLS = 12_000_000
"""Readings in a shard: about 100 MB as a panel."""
_FEW = 50
"""Up to this many entities of a shard are read by their rows, without the rest of the block."""


@dataclass(frozen=True)
class Block:
    file: str
    entities: int
    """It holds the shard's first so many entities. The others joined later."""
    start: int
    stop: int


@dataclass(frozen=True)
class Contents:
    channels: tuple[str, ...]
    additive: tuple[bool, ...]
    calendar: Calendar
    shards: tuple[tuple[Block, ...], ...]
    complete: bool = True
    """False if only some entities' readings were kept, as after a scan on Spark."""


@dataclass(frozen=True)
class History:
    place: Path
    contents: Contents
    index: pl.DataFrame
    """entity, shard, row and a struct of attributes, if any; sorted by entity."""
    state: State | None = field(default=None, repr=False)

    @classmethod
    def of(cls, place: Path, like: Panel, shards: Sequence[tuple[Block, pl.DataFrame]]) -> "History":
        """From what `write_shard` gave for each part of a fleet."""
        contents = Contents(like.channels, like.additive, like.calendar, tuple((block,) for block, _ in shards))
        index = pl.concat(rows.with_columns(shard=pl.lit(at, pl.Int32)) for at, (_, rows) in enumerate(shards))
        return cls(place, contents, index.sort("entity"))

    @classmethod
    def load(cls, state: State) -> "History":
        stored, arrays = state.document("history")
        with checking(state.part("history.json")):
            return cls(state.folder / SAVED, decode(stored, Contents, arrays), state.frame("entities"), state)

    def save(self, change: Change) -> None:
        known: Mapping[str, list[int]] = self.state.files if self.state else {}
        for blocks in self.contents.shards:
            for block in blocks:
                change.adopt(self.place / block.file, known.get(block.file))
        arrays: Arrays = {}
        change.add_document("history", encode(self.contents, Contents, arrays), arrays)
        change.add_frame("entities", self.index)

    def panel(self, entities: Sequence[str], calendar: Calendar) -> Panel:
        """These entities, sorted, on a stretch of the calendar. One that is not held here has no readings."""
        wanted = pl.DataFrame({"entity": pl.Series(entities, dtype=pl.String).unique().sort()})
        return self._panel(wanted.join(self.index, on="entity", how="left", maintain_order="left"), calendar)

    def shard(self, shard: int, calendar: Calendar) -> Panel:
        return self._panel(self.index.filter(shard=shard), calendar)

    def read(self, block: Block, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Some rows of a block: their readings, and their exempt steps if the block has any."""
        steps, few = block.stop - block.start, len(rows) <= _FEW < block.entities // 20
        path = self.place / block.file
        if self.state and block.file in self.state.files:
            path = self.state.path(block.file, verify=not few)
        with checking(path):
            table = pl.scan_parquet(path, glob=False).select(pl.all().exclude("entity", "time"))
            frame = (pl.concat(table.slice(int(row) * steps, steps) for row in rows) if few else table).collect()
            chosen = slice(None) if few or np.array_equal(rows, np.arange(block.entities)) else rows
            columns = [column.to_numpy().reshape(-1, steps)[chosen] for column in frame]
        channels = len(self.contents.channels)
        return np.stack(columns[:channels], axis=1), columns[channels] if len(columns) > channels else None

    def _panel(self, index: pl.DataFrame, calendar: Calendar) -> Panel:
        contents = self.contents
        values, exempt = np.full((len(index), len(contents.channels), len(calendar)), np.nan), None
        _, ours, theirs = np.intersect1d(contents.calendar.times, calendar.times, True, return_indices=True)
        shard, row = (index[name].fill_null(-1).to_numpy() for name in ("shard", "row"))
        for at in np.unique(shard[shard >= 0]) if len(ours) else ():
            for block in contents.shards[at]:
                start, stop = max(block.start, ours[0]), min(block.stop, ours[-1] + 1)
                held = np.flatnonzero((shard == at) & (row < block.entities))
                if start >= stop or not len(held):
                    continue
                readings, events = self.read(block, row[held])
                source = slice(start - block.start, stop - block.start)
                target = slice(start - ours[0] + theirs[0], stop - ours[0] + theirs[0])
                values[held, :, target] = readings[..., source]
                if events is not None:
                    exempt = np.zeros(values.shape[::2], bool) if exempt is None else exempt
                    exempt[held, target] = events[:, source]
        attributes = index["attributes"].struct.unnest() if "attributes" in index.columns else pl.DataFrame()
        entities = index["entity"].to_numpy()
        return Panel(entities, contents.channels, calendar, values, contents.additive, attributes, exempt)


def shard_size(channels: int, steps: int) -> int:
    return max(1, SHARD_CELLS // (channels * steps))


def write_shard(panel: Panel, place: Path) -> tuple[Block, pl.DataFrame]:
    """A part of a fleet as one block, and its rows of the index."""
    rows = pl.DataFrame({"entity": pl.Series(panel.entities, dtype=pl.String)})
    rows = rows.with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))
    if panel.attributes.width:
        rows = rows.with_columns(attributes=panel.attributes.to_struct())
    return write_block(panel, 0, place), rows


def write_block(panel: Panel, start: int, place: Path) -> Block:
    """`start` is where the panel's calendar begins on the history's."""
    steps = len(panel.calendar)
    ids = pl.Series(panel.entities, dtype=pl.String)
    columns = {
        "entity": ids.cast(pl.Enum(ids)).gather(np.repeat(np.arange(len(panel), dtype=np.uint32), steps)),
        "time": pl.Series(panel.calendar.times).gather(np.tile(np.arange(steps, dtype=np.uint32), len(panel))),
    }
    for at, channel in enumerate(panel.channels):
        columns[_unused(channel, columns)] = pl.Series(panel.values[:, at].ravel())
    if panel.exempt is not None and panel.exempt.any():
        columns[_unused("exempt", columns)] = pl.Series(panel.exempt.ravel())
    name = fresh_name("readings.parquet")
    pl.DataFrame(columns).write_parquet(place / name, compression="lz4", statistics=False)
    return Block(name, len(panel), start, start + steps)


def shifted(blocks: Sequence[Block], steps: int) -> tuple[Block, ...]:
    return tuple(replace(block, start=block.start + steps, stop=block.stop + steps) for block in blocks)


def _unused(name: str, taken: Mapping[str, object]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
