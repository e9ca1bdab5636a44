"""A fleet's readings on disk: Parquet blocks, each a shard of entities over a stretch of the calendar.

A block is an ordinary long table with a row for every entity and time, so that it reshapes into a panel without a
join. New readings rewrite only the blocks that they touch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells.times import to_ticks
from oddfleet.data.known.exempt import exempt_mask
from oddfleet.data.known.sites import Known
from oddfleet.data.layout.settled import Layout
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.span import first_slot
from oddfleet.data.panel.spreading import with_gaps_exempt
from oddfleet.data.panel.tallies import Tallies, is_tallied
from oddfleet.data.readings import Readings
from oddfleet.fleet.reasons.status import last_true
from oddfleet.store.codec import Tables
from oddfleet.store.disk import fresh_name
from oddfleet.store.folder import Change
from oddfleet.store.sales import is_of_sales, kept_from
from oddfleet.store.state import SAVED, State, checking
from oddfleet.store.tallies import Stretch, read_tallies, write_tallies

SHARD_CELLS = 8_000_000
"""Readings in a shard: 64 MB as a panel."""
ROW_GROUP = 50_000
"""Rows that Parquet decodes together, and so the cost of fetching one entity."""
OPENING = "opening "
_BLOCK = ("file", "entities", "start", "stop")
_STRETCH = ("goods", "habits", "first", "last")
_KNOWN_PARTS = {"exempt": "events", "exemptions": "events"}
"""The part that holds a field of `Known`, where it is not the field's name."""


@dataclass(frozen=True)
class ReadingsBlock:
    file: str
    entities: int
    """It holds the shard's first so many entities. The others joined later."""
    start: int
    stop: int


@dataclass(frozen=True)
class Shard:
    blocks: tuple[ReadingsBlock, ...] = ()
    rows: str | None = None
    """The file of readings as they were given: its `kept_rows`."""
    tallies: tuple[Stretch, ...] = ()

    @property
    def files(self) -> list[str]:
        tallies = (name for stretch in self.tallies for name in (stretch.goods, stretch.habits))
        return [*filter(None, [self.rows]), *(block.file for block in self.blocks), *tallies]


@dataclass(frozen=True)
class Contents:
    channels: tuple[str, ...]
    additive: tuple[bool, ...]
    calendar: Calendar
    filled: np.ndarray
    """For each step, whether any entity has a reading."""
    shards: tuple[Shard, ...]
    layout: str | None
    complete: bool = True
    """False if only some entities' readings were kept, as after a scan on Spark."""
    sales_from: int | None = None
    """The slot from which the shards' rows hold every sale."""

    def stored(self) -> tuple[dict[str, Any], Tables]:
        """The schema of formats 1 and 2."""
        shards = [
            {"rows": shard.rows, "blocks": [{name: getattr(block, name) for name in _BLOCK} for block in shard.blocks]}
            | {"tallies": [{name: getattr(stretch, name) for name in _STRETCH} for stretch in shard.tallies]}
            for shard in self.shards
        ]
        stored = {
            "channels": self.channels, "additive": [bool(adds) for adds in self.additive], "layout": self.layout,
            "calendar": {"times": {"array": "times"}, "seconds": self.calendar.seconds}, "filled": {"array": "filled"},
            "shards": shards, "complete": self.complete, "sales_from": self.sales_from,
        }  # fmt: skip
        return stored, {"times": self.calendar.times, "filled": self.filled}

    @classmethod
    def of(cls, stored: dict[str, Any], tables: Tables) -> "Contents":
        shards = tuple(
            Shard(
                tuple(ReadingsBlock(*(block[name] for name in _BLOCK)) for block in shard["blocks"]),
                shard["rows"],
                tuple(Stretch(*(stretch[name] for name in _STRETCH)) for stretch in shard.get("tallies", ())),
            )
            for shard in stored["shards"]
        )
        calendar = Calendar(tables[stored["calendar"]["times"]["array"]], stored["calendar"]["seconds"])
        channels, additive, filled = tuple(stored["channels"]), tuple(stored["additive"]), stored["filled"]["array"]
        rest = stored["layout"], stored["complete"], stored.get("sales_from")
        return cls(channels, additive, calendar, tables[filled], shards, *rest)


@dataclass(frozen=True)
class Written:
    """A part of a fleet that is now on disk."""

    shard: Shard
    index: pl.DataFrame
    attributes: pl.DataFrame
    filled: np.ndarray


@dataclass(frozen=True)
class History:
    place: Path
    contents: Contents
    index: pl.DataFrame
    """entity, shard, row (in its shard) and last (the step of its last reading); sorted by entity. With running totals,
    also each channel's first reading, as "opening 0" and so on."""
    attributes: pl.DataFrame
    """A row for each row of the index, or no columns."""
    known: Known = field(default_factory=Known)
    state: State | None = field(default=None, repr=False)

    @classmethod
    def of(cls, place: Path, like: Panel, layout: Layout | None, known: Known, parts: Sequence[Written]) -> "History":
        filled, shards = np.any([part.filled for part in parts], axis=0), tuple(part.shard for part in parts)
        stored = layout.to_json() if layout else None
        contents = Contents(like.channels, like.additive, like.calendar, filled, shards, stored)
        if layout and is_of_sales(layout) and all(shard.rows for shard in shards):
            contents = replace(contents, sales_from=kept_from(like.calendar, layout))
        index = pl.concat(part.index.with_columns(shard=pl.lit(at, pl.Int32)) for at, part in enumerate(parts))
        attributes, order = (
            pl.concat((part.attributes for part in parts), how="diagonal_relaxed"),
            index["entity"].arg_sort(),
        )
        return cls(place, contents, index[order], attributes[order] if attributes.width else attributes, known)

    @classmethod
    def load(cls, state: State) -> "History":
        with checking(state.part("history.json")):
            contents = Contents.of(*state.document("history"))
        attributes = state.frame("attributes") if state.has("attributes") else pl.DataFrame()
        return cls(state.folder / SAVED, contents, state.frame("entities"), attributes, known_of(state), state)

    def save(self, change: Change) -> None:
        entries: Mapping[str, list[int]] = self.state.files if self.state else {}
        for shard in self.contents.shards:
            for name in shard.files:
                with checking(
                    path := (self.state.folder / SAVED if self.state and name in entries else self.place) / name
                ):
                    path.stat()
                change.adopt(path, entries.get(name))
        change.add_document("history", *self.contents.stored())
        known = {_KNOWN_PARTS.get(name, name): frame for name, frame in vars(self.known).items()}
        for part, frame in {"entities": self.index, "attributes": self.attributes, **known}.items():
            if frame is not None and frame.width:
                change.add_frame(part, frame)

    @cached_property
    def layout(self) -> Layout | None:
        return Layout.from_json(self.contents.layout) if self.contents.layout else None

    @property
    def judged(self) -> tuple[str, ...]:
        """The channels that are no context."""
        return self.layout.judged if self.layout else self.contents.channels

    def panel(self, entities: Sequence[str], calendar: Calendar) -> Panel:
        """These entities, sorted, on a stretch of the calendar. One that is not held here has no readings."""
        ids, contents = pl.Series("entity", entities, pl.String).unique().sort(), self.contents
        places = self.index["entity"].search_sorted(ids).clip(0, len(self.index) - 1)
        places = places.set(self.index["entity"].gather(places) != ids, None)
        shard, row = (self.index[name].gather(places).fill_null(-1).to_numpy() for name in ("shard", "row"))
        values = np.full((len(ids), len(contents.channels), len(calendar)), np.nan)
        _, ours, theirs = np.intersect1d(contents.calendar.times, calendar.times, True, return_indices=True)
        for at in np.unique(shard[shard >= 0]) if len(ours) else ():
            held, window = np.flatnonzero(shard == at), values[..., theirs[0] : theirs[-1] + 1]
            self.fill(window, held, contents.shards[at], row[held], ours[0])
        attributes = self.attributes.select(pl.all().gather(places))
        exempt = None
        if self.known.events is not None and self.layout:
            step = self.layout.step
            starts = step.starts(first_slot(calendar, step) + np.arange(len(calendar) + 1))
            exempt = exempt_mask(ids, starts, self.known.events)
        exempt = with_gaps_exempt(exempt, values, self.layout) if self.layout else exempt
        opening = None
        if self.layout and any(self.layout.cumulative):
            first = self.index.select(pl.col(f"^{OPENING}.*$").gather(places))
            opening = first.to_numpy() if first.width else np.full(values.shape[:2], np.nan)
        panel = Panel(ids.to_numpy(), contents.channels, calendar, values, contents.additive, attributes, exempt)
        panel = replace(panel, longest_wait=self.layout.longest_wait) if self.layout else panel
        return replace(panel, opening=opening, tallies=self._tallies(np.unique(shard[shard >= 0]), calendar))

    def _tallies(self, shards: np.ndarray, calendar: Calendar) -> Tallies | None:
        if not (self.layout and is_tallied(self.layout)):
            return None
        first = first_slot(calendar, self.layout.step)
        stretches = [one for at in shards for one in self.contents.shards[at].tallies if one.last >= first]
        return read_tallies(stretches, self.path, self.layout)

    def fill(self, values: np.ndarray, places: np.ndarray, shard: Shard, rows: np.ndarray, first: int) -> None:
        """Copy some rows of a shard into `values[places]`, which begins at the calendar's step `first`."""
        for block in shard.blocks:
            start, stop = max(block.start, first), min(block.stop, first + values.shape[2])
            if start >= stop or not (held := rows < block.entities).any():
                continue
            steps, wanted = block.stop - block.start, rows[held]
            with checking(path := self.path(block.file)):
                table = pl.scan_parquet(path, glob=False).drop("entity", "time")
                if len(wanted) * ROW_GROUP < block.entities * steps:
                    table = pl.concat(table.slice(int(row) * steps, steps) for row in wanted)
                    wanted = np.arange(len(wanted))
                for at, channel in enumerate(table.collect()):
                    readings = channel.to_numpy().reshape(-1, steps)[:, start - block.start : stop - block.start]
                    in_order = np.array_equal(wanted, np.arange(len(readings)))
                    values[places[held], at, start - first : stop - first] = readings if in_order else readings[wanted]

    def path(self, name: str) -> Path:
        return self.state.path(name) if self.state and name in self.state.files else self.place / name


def known_of(state: State) -> Known:
    return Known(*(state.frame_if_any(_KNOWN_PARTS.get(table.name, table.name)) for table in fields(Known)))


def layout_of(state: State) -> Layout | None:
    with checking(state.part("history.json")):
        stored = state.document("history")[0]["layout"]
    return stored and Layout.from_json(stored)


def keeps_rows(layout: Layout) -> bool:
    """Whether a step is made from several readings, or from a dial's last two. Later ones then need the earlier."""
    return not layout.lines and (any(layout.cumulative) or layout.step != layout.reading_step)


def as_given(readings: Readings) -> pl.DataFrame:
    """Each sale; or else each reading, those of a partial first or last step too."""
    if readings.lines is not None and is_of_sales(readings.layout):
        return readings.lines
    return (
        readings.frame if readings.ends is None else pl.concat([readings.frame, readings.ends], how="vertical_relaxed")
    )


def kept_rows(readings: Readings, calendar: Calendar) -> pl.DataFrame | None:
    """What an update will need beside the panel on this calendar, to complete a step."""
    if is_of_sales(layout := readings.layout):
        rows = as_given(readings)
        return rows.filter(layout.step.slots(to_ticks(rows["time"])) >= kept_from(calendar, layout))
    return as_given(readings) if keeps_rows(layout) else None


def at_own_step(layout: Layout) -> Layout:
    """Reading with this keeps the rows of a week that the files only begin or end."""
    return replace(layout, step=layout.reading_step or layout.step)


def shard_size(channels: int, steps: int) -> int:
    return max(1, SHARD_CELLS // (channels * steps))


def write_shard(panel: Panel, place: Path, rows: pl.DataFrame | None = None) -> Written:
    reported = (panel.values == panel.values).any(axis=1)
    index = pl.DataFrame({"entity": pl.Series(panel.entities, dtype=pl.String)}).with_columns(
        row=pl.int_range(pl.len(), dtype=pl.Int32), last=pl.Series(last_true(reported), dtype=pl.Int32)
    )
    if panel.opening is not None:
        index = index.with_columns(pl.Series(f"{OPENING}{at}", first) for at, first in enumerate(panel.opening.T))
    tallies = () if panel.tallies is None else write_tallies(panel.tallies.of(panel.entities.tolist()), place)
    shard = Shard((write_block(panel, 0, place),), None if rows is None else write_rows(rows, place), tallies)
    return Written(shard, index, panel.attributes, reported.any(axis=0))


def write_block(panel: Panel, start: int, place: Path) -> ReadingsBlock:
    """`start` is where the panel's calendar begins on the history's."""
    steps, ids = len(panel.calendar), pl.Series(panel.entities, dtype=pl.String)
    columns = {
        "entity": ids.cast(pl.Enum(ids)).gather(np.repeat(np.arange(len(panel), dtype=np.uint32), steps)),
        "time": pl.Series(panel.calendar.times).gather(np.tile(np.arange(steps, dtype=np.uint32), len(panel))),
        **{channel: panel.values[:, at].ravel() for at, channel in enumerate(panel.channels)},
    }
    name = fresh_name("readings.parquet")
    pl.DataFrame(columns).write_parquet(place / name, compression="lz4", statistics=False, row_group_size=ROW_GROUP)
    return ReadingsBlock(name, len(panel), int(start), int(start + steps))


def write_rows(rows: pl.DataFrame, place: Path) -> str:
    name = fresh_name("rows.parquet")
    rows.cast({pl.Enum: pl.String}).write_parquet(place / name, compression="lz4", statistics=False)
    return name
