"""New readings, merged into a history. A reading replaces the stored one; an absent reading erases nothing."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from oddfleet.data.cells.times import to_ticks
from oddfleet.data.files import limits
from oddfleet.data.known.sites import Known, join_attributes
from oddfleet.data.layout.settled import ENTITY
from oddfleet.data.notes import counted, naming, quoted
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.span import calendar_between, first_slot
from oddfleet.data.readings import Readings, to_panel
from oddfleet.errors import InputError
from oddfleet.fleet.reasons.status import last_true
from oddfleet.store.history import OPENING, History, Shard, filled_in, keeps_rows, shard_size, write_block, write_rows
from oddfleet.store.state import checking

BLOCK_STEPS = 32
"""New days join a shard's last block until it has this many, so that an update rewrites little."""
_SLOT, _SHARD = "\0slot", "\0shard"


@dataclass(frozen=True)
class Added:
    """What an update's files changed. A reading is one entity's at one step, whatever the channels."""

    new: int
    late: int
    corrected: int
    entities: int

    def __str__(self) -> str:
        if not (self.new or self.late or self.corrected):
            return "Nothing new: the history already has these readings, or they complete no step."
        told = f"Added {counted(self.new, 'new reading')}, {self.late:,} late and {self.corrected:,} corrected."
        return told + (f" {counted(self.entities, 'entity')} joined." if self.entities else "")


@dataclass(frozen=True)
class Appended:
    history: History
    """The longer history, whose new files lie beside the old."""
    added: Added
    touched: pl.DataFrame
    """Each `entity` with new or changed readings, and `since` when."""
    unfinished: bool = False
    """Whether the last step has only its first hours' sales so far."""


def add_readings(history: History, readings: Readings) -> Appended:
    size, step = len(history.index), readings.layout.step
    slots = pl.Series(_SLOT, step.slots(to_ticks(readings.frame["time"])))
    readings = replace(readings, frame=readings.frame.with_columns(slots))
    with naming(readings.name):
        history = _widened(history, readings)
    contents, index = history.contents, history.index
    shards, filled, last = list(contents.shards), contents.filled.copy(), index["last"].to_numpy().copy()
    known_until, touched, counts = last.max(), np.full(len(index), -1), np.zeros(3, int)
    openings = [f"{OPENING}{at}" for at in range(len(contents.channels)) if any(readings.layout.cumulative)]
    opening = np.array([index[name] if name in index else np.full(len(index), np.nan) for name in openings]).T
    frame = readings.frame.join(index.select("entity", pl.col("shard").alias(_SHARD)), on="entity")
    for (at,), rows in frame.partition_by(_SHARD, as_dict=True, include_key=False).items():
        panel, shard = _panel_of(history, shards[at], replace(readings, frame=rows))
        places = index["entity"].search_sorted(pl.Series(panel.entities, dtype=pl.String)).to_numpy()
        steps = first_slot(panel.calendar, step) - first_slot(contents.calendar, step) + np.arange(len(panel.calendar))
        shards[at], before = _merged(history, at, shard, panel, index["row"].to_numpy()[places], int(steps[0]))
        reported, had = ((values == values).any(axis=1) for values in (panel.values, before))
        changed = ((panel.values == panel.values) & (panel.values != before)).any(axis=1)
        if readings.layout.lines and readings.layout.repeats != "last":
            _check_whole_steps(panel, before, changed & had, readings.name)
        counts += [kind.sum() for kind in (changed & ~had & (steps > known_until), changed & ~had, changed & had)]
        if panel.opening is not None:
            opening[places] = panel.opening
        filled[steps] |= reported.any(axis=0)
        last[places] = np.maximum(last[places], np.where(reported.any(axis=1), steps[last_true(reported)], -1))
        touched[places] = np.where(changed.any(axis=1), steps[changed.argmax(axis=1)], -1)
    contents, (new, fresh, corrected) = replace(contents, shards=tuple(shards), filled=filled), counts.tolist()
    history = replace(
        history, contents=contents, index=index.with_columns(last=last, **dict(zip(openings, opening.T, strict=True)))
    )
    since = index.select("entity", since=contents.calendar.times[touched]).filter(touched >= 0)
    return Appended(history, Added(new, fresh - new, corrected, len(index) - size), since)


def _widened(history: History, readings: Readings) -> History:
    """The same readings, with room on the calendar and in the index for the new ones."""
    contents, index, step = history.contents, history.index, readings.layout.step
    first = first_slot(contents.calendar, step)
    calendar = _calendar(
        readings, np.append(readings.frame[_SLOT].to_numpy(), [first, first + len(contents.filled) - 1])
    )
    earlier = first - first_slot(calendar, step)
    filled = np.pad(contents.filled, (earlier, len(calendar) - len(contents.filled) - earlier))
    shards = [
        replace(shard, blocks=tuple(replace(b, start=b.start + earlier, stop=b.stop + earlier) for b in shard.blocks))
        for shard in contents.shards
    ]
    # Newcomers fill the last shard, then open new ones.
    joined = readings.frame.select(pl.col("entity").unique()).join(index, on="entity", how="anti").sort("entity")
    taken = int((index["shard"] == len(shards) - 1).sum())
    room = max(taken, shard_size(len(contents.channels), max(len(calendar), 365)))
    place = pl.int_range(taken, taken + len(joined))
    joined = joined.with_columns(row=place % room, last=-1, shard=len(shards) - 1 + place // room)
    shards += [Shard()] * max(0, (taken + len(joined) - 1) // room)
    moved = index.with_columns(last=pl.when(pl.col("last") >= 0).then(pl.col("last") + earlier).otherwise(-1))
    index = pl.concat([moved, joined.cast({name: index.schema[name] for name in joined.columns})], how="diagonal").sort(
        "entity"
    )
    known = filled_in(readings.known, history.known)
    contents = replace(contents, calendar=calendar, filled=filled, shards=tuple(shards))
    attributes = _attributes(history, readings, index["entity"], known)
    return replace(history, contents=contents, index=index, attributes=attributes, known=known)


def _attributes(history: History, readings: Readings, entities: pl.Series, known: Known) -> pl.DataFrame:
    """An entity's latest attributes count."""
    if len(entities) == len(history.index) and readings.known.sites is None and not readings.attributes.width:
        return history.attributes
    own = history.index.select(pl.col("entity").alias(ENTITY)).hstack(history.attributes)
    if readings.attributes.width:
        both = pl.concat([own, readings.attributes.rename({"entity": ENTITY})], how="diagonal_relaxed")
        own = both.group_by(ENTITY).agg(pl.all().drop_nulls().last())
    return join_attributes(entities, own, known)


def _panel_of(history: History, shard: Shard, readings: Readings) -> tuple[Panel, Shard]:
    """One shard's new rows as a panel. Where steps are made from several rows, all its rows are gone through again."""
    layout, rows, calendar = readings.layout, readings.frame.drop(_SLOT), history.contents.calendar
    if not keeps_rows(layout):
        calendar = _calendar(readings, readings.frame[_SLOT].to_numpy())
    elif shard.rows:
        with checking(path := history.path(shard.rows)):
            rows = pl.concat([pl.read_parquet(path, glob=False), rows], how="vertical_relaxed")
        rows = rows.group_by("entity", "time").agg(pl.all().drop_nulls().last())
    shard = replace(shard, rows=write_rows(rows, history.place)) if keeps_rows(layout) else shard
    limits.check_panel(rows["entity"].n_unique(), len(layout.channels), len(calendar), 10 * len(rows))
    return to_panel(Readings(rows, layout, name=readings.name), calendar), shard


def _merged(
    history: History, at: int, shard: Shard, new: Panel, rows: np.ndarray, first: int
) -> tuple[Shard, np.ndarray]:
    """The shard with the panel written over its `rows`, from the step `first`. Also return what stood there."""
    calendar, members = history.contents.calendar, history.index.filter(shard=at).sort("row")["entity"].to_numpy()
    blocks, before, everyone = list(shard.blocks), np.full_like(new.values, np.nan), np.arange(len(members))
    edges = {0, len(calendar), *(block.start for block in blocks), *(block.stop for block in blocks[:-1])}
    if blocks and blocks[-1].stop - blocks[-1].start >= BLOCK_STEPS * calendar.per_day:
        edges.add(blocks[-1].stop)
    for start, stop in pairwise(sorted(edges)):
        low, high = max(start, first), min(stop, first + len(new.calendar))
        if low >= high:
            continue
        values = np.full((len(members), len(new.channels), stop - start), np.nan)
        history.fill(values, everyone, shard, everyone, start)
        target, source = np.s_[rows, :, low - start : high - start], np.s_[..., low - first : high - first]
        before[source] = values[target]
        # A panel made again from all the rows is the whole truth; any other may lack what is stored.
        values[target] = np.where(np.isnan(new.values[source]) & (not shard.rows), before[source], new.values[source])
        if not np.array_equal(values[target], before[source], equal_nan=True):
            stretch = Calendar(calendar.times[start:stop], calendar.seconds)
            block = write_block(Panel(members, new.channels, stretch, values, new.additive), start, history.place)
            blocks = [*(other for other in blocks if not start <= other.start < stop), block]
    return replace(shard, blocks=tuple(sorted(blocks, key=lambda block: block.start))), before


def _check_whole_steps(new: Panel, before: np.ndarray, revised: np.ndarray, name: str) -> None:
    """Receipt lines are stored as totals, so a few late lines would replace a whole day's."""
    doubtful = revised & ((new.values[:, 0] < 0.8 * before[:, 0]) | (new.calendar.days_per_step > 1))
    if doubtful.any():
        entity, step = np.argwhere(doubtful)[0]
        raise InputError(
            f"{name}: its lines for {quoted(new.entities[entity])} at {new.calendar.times[step]} may be only a part of "
            "that stored step; give all the step's lines, or --repeats last if these are all"
        )


def _calendar(readings: Readings, slots: np.ndarray) -> Calendar:
    first, last = readings.layout.step.starts(np.array([slots.min(), slots.max()])).tolist()
    return calendar_between(readings.layout, first, last)
