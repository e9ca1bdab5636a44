"""New readings, merged into a history. A reading replaces the stored one; an absent reading erases nothing."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from oddfleet.data.files import limits
from oddfleet.data.known.sites import Known, filled_in, join_attributes
from oddfleet.data.layout.settled import ENTITY, Layout
from oddfleet.data.notes import counted, naming
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.receipts import rolled_up
from oddfleet.data.panel.span import calendar_between, first_slot
from oddfleet.data.panel.tallies import is_tallied, tally
from oddfleet.data.readings import Readings, to_panel
from oddfleet.fleet.reasons.status import last_true
from oddfleet.store.history import OPENING, History, Shard, keeps_rows, shard_size, write_block, write_rows
from oddfleet.store.sales import SLOT, ends_partway, is_of_sales, kept_from, merged_sales, slotted, with_totals
from oddfleet.store.state import checking
from oddfleet.store.tallies import with_tallies

BLOCK_STEPS = 32
"""New days join a shard's last block until it has this many, so that an update rewrites little."""
_SHARD = "\0shard"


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


def add_readings(history: History, readings: Readings, repeats: str | None = None) -> Appended:
    """The `readings` are `as_given`. `repeats` settles what doubtful sales mean: see `merged_sales`."""
    size, layout, sales_from = len(history.index), readings.layout, _sales_from(history, readings.layout)
    readings = replace(readings, frame=slotted(readings.frame, layout))
    with naming(readings.name):
        history = _widened(history, readings)
    contents, index = history.contents, history.index
    if sales_from is not None:
        contents = replace(contents, sales_from=max(sales_from, kept_from(contents.calendar, layout)))
        history = replace(history, contents=contents)
    shards, filled, last = list(contents.shards), contents.filled.copy(), index["last"].to_numpy().copy()
    known_until, touched, counts, unfinished = last.max(), np.full(len(index), -1), np.zeros(3, int), False
    openings = [f"{OPENING}{at}" for at in range(len(contents.channels)) if any(layout.cumulative)]
    opening = np.array([index[name] if name in index else np.full(len(index), np.nan) for name in openings]).T
    frame = readings.frame.join(index.select("entity", pl.col("shard").alias(_SHARD)), on="entity")
    for (at,), rows in frame.partition_by(_SHARD, as_dict=True, include_key=False).items():
        if sales_from is None:
            panel, shard = _panel_of(history, shards[at], replace(readings, frame=rows))
        else:
            with naming(readings.name):
                panel, shard, partway = _panel_of_sales(history, shards[at], rows, sales_from, repeats)
            unfinished |= partway
        places = index["entity"].search_sorted(pl.Series(panel.entities, dtype=pl.String)).to_numpy()
        first = first_slot(panel.calendar, layout.step) - first_slot(contents.calendar, layout.step)
        shards[at], before = _merged(history, at, shard, panel, index["row"].to_numpy()[places], first)
        steps = first + np.arange(len(panel.calendar))
        reported, had = ((values == values).any(axis=1) for values in (panel.values, before))
        changed = ((panel.values == panel.values) & (panel.values != before)).any(axis=1)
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
    return Appended(history, Added(new, fresh - new, corrected, len(index) - size), since, unfinished)


def _widened(history: History, readings: Readings) -> History:
    """The same readings, with room on the calendar and in the index for the new ones."""
    contents, index, step = history.contents, history.index, readings.layout.step
    first = first_slot(contents.calendar, step)
    calendar = _calendar(
        readings.layout, np.append(readings.frame[SLOT].to_numpy(), [first, first + len(contents.filled) - 1])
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
    layout, rows, calendar = readings.layout, readings.frame.drop(SLOT), history.contents.calendar
    if not keeps_rows(layout):
        calendar = _calendar(layout, readings.frame[SLOT].to_numpy())
    elif shard.rows:
        rows = pl.concat([_stored_rows(history, shard.rows, layout).drop(SLOT), rows])
        rows = rows.group_by("entity", "time").agg(pl.all().drop_nulls().last())
    shard = replace(shard, rows=write_rows(rows, history.place)) if keeps_rows(layout) else shard
    limits.check_panel(rows["entity"].n_unique(), len(layout.channels), len(calendar), 10 * len(rows))
    return to_panel(Readings(rows, layout, name=readings.name), calendar), shard


def _sales_from(history: History, layout: Layout) -> int | None:
    """None unless steps are added up from sales. Of a history that kept none, those of later steps will be."""
    contents = history.contents
    if not is_of_sales(layout) or contents.sales_from is not None:
        return contents.sales_from
    return first_slot(contents.calendar, layout.step) + int(np.flatnonzero(contents.filled)[-1]) + 1


def _panel_of_sales(
    history: History, shard: Shard, new: pl.DataFrame, sales_from: int, repeats: str | None
) -> tuple[Panel, Shard, bool]:
    """One shard's recent sales, stored and new, and its new older ones. Also return if the last step is unfinished."""
    layout, is_recent, whole = history.layout, pl.col(SLOT) >= sales_from, history.contents.calendar
    assert layout is not None
    stored = _stored_rows(history, shard.rows, layout).filter(is_recent) if shard.rows else new.clear()
    recent, end = merged_sales(stored, new.filter(is_recent), repeats), first_slot(whole, layout.step) + len(whole) - 1
    sales = pl.concat([new.filter(~is_recent), recent.filter(pl.col(SLOT) <= end)])
    calendar = _calendar(layout, sales[SLOT].to_numpy())
    panel = to_panel(Readings(rolled_up(sales.drop(SLOT), layout), layout), calendar)
    totals = np.full_like(panel.values, np.nan)
    if (older := first_slot(calendar, layout.step) + np.arange(len(calendar)) < sales_from).any():
        totals = history.panel(panel.entities.tolist(), calendar).values
        panel = replace(panel, values=with_totals(panel, totals, older, repeats))
    if is_tallied(layout):
        lines = pl.concat([new.filter(~is_recent), recent.join(new, ["entity", SLOT], "semi")])
        shard = _with_lines(history, shard, lines, replace(panel, values=totals), older, repeats)
    kept = write_rows(recent.filter(pl.col(SLOT) >= history.contents.sales_from).drop(SLOT), history.place)
    return panel, replace(shard, rows=kept), sales[SLOT].max() == end and ends_partway(sales, layout)


def _with_lines(
    history: History, shard: Shard, lines: pl.DataFrame, stored: Panel, older: np.ndarray, repeats: str | None
) -> Shard:
    """The tallies follow the totals: lines of an `older` step that is `stored` count only if `repeats` says how."""
    layout = history.layout
    assert layout is not None
    rows, steps = np.nonzero(older & ~np.isnan(stored.values[:, 0]) & (repeats != "last"))
    ids, slots = pl.Series(stored.entities[rows], dtype=pl.String), first_slot(stored.calendar, layout.step) + steps
    held = pl.DataFrame({"entity": ids, SLOT: slots})
    whole = tally(lines.join(held, held.columns, "anti"), layout)
    further = tally(lines.join(held if repeats == "sum" else held.clear(), held.columns, "semi"), layout)
    return replace(shard, tallies=with_tallies(shard.tallies, whole, further, history.path, history.place))


def _stored_rows(history: History, name: str, layout: Layout) -> pl.DataFrame:
    with checking(path := history.path(name)):
        return slotted(pl.read_parquet(path, glob=False), layout)


def _merged(
    history: History, at: int, shard: Shard, new: Panel, rows: np.ndarray, first: int
) -> tuple[Shard, np.ndarray]:
    """The shard with the panel written over its `rows`, from the step `first`. Also return what stood there."""
    calendar, members = history.contents.calendar, history.index.filter(shard=at).sort("row")["entity"].to_numpy()
    is_whole = shard.rows and history.contents.sales_from is None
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
        values[target] = np.where(np.isnan(new.values[source]) & (not is_whole), before[source], new.values[source])
        if not np.array_equal(values[target], before[source], equal_nan=True):
            stretch = Calendar(calendar.times[start:stop], calendar.seconds)
            block = write_block(Panel(members, new.channels, stretch, values, new.additive), start, history.place)
            blocks = [*(other for other in blocks if not start <= other.start < stop), block]
    return replace(shard, blocks=tuple(sorted(blocks, key=lambda block: block.start))), before


def _calendar(layout: Layout, slots: np.ndarray) -> Calendar:
    first, last = layout.step.starts(np.array([slots.min(), slots.max()])).tolist()
    return calendar_between(layout, first, last)
