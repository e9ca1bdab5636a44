"""A table too large to hold, settled from its distinct ids, its distinct times and a few whole entities."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import polars as pl

from oddfleet.data.cells.words import same_name
from oddfleet.data.files.table import Table, read_cells
from oddfleet.data.known.exempt import read_events
from oddfleet.data.known.sites import Known, read_sites
from oddfleet.data.layout.ids import row_ids
from oddfleet.data.layout.settled import Layout
from oddfleet.data.layout.shape import find_shape
from oddfleet.data.layout.timecolumns import times_of
from oddfleet.data.notes import listed, naming
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.span import find_calendar
from oddfleet.data.readings import partition_panel, read_readings, to_panel
from oddfleet.errors import InputError
from oddfleet.hashing import id_keys, stable_sample
from oddfleet.store.history import filled_in

COUNT = "\0rows"
_SURVEYED_ROWS, _FEWEST_SURVEYED = 200_000, 40


@dataclass(frozen=True)
class Settled:
    """What earlier readings settled, if there were any."""

    layout: Layout | None = None
    known: Known = field(default_factory=Known)


class LargeTable(Protocol):
    name: str

    def glimpse(self) -> pl.DataFrame:
        """Some thousands of rows, from all over the table."""

    def counts(self, columns: Sequence[str]) -> pl.DataFrame:
        """The distinct values of these columns, and the number of rows with each in COUNT."""

    def rows_of(self, ids: pl.DataFrame) -> pl.DataFrame:
        """The rows whose id columns have these values."""


@dataclass(frozen=True)
class Reader:
    """Turns the raw rows of some whole entities into their panel, with no further guess."""

    layout: Layout
    calendar: Calendar
    known: Known

    def panel(self, rows: pl.DataFrame) -> Panel:
        return partition_panel(read_cells(rows).frame, self.layout, self.calendar, self.known)


@dataclass(frozen=True)
class Survey:
    reader: Reader
    ids: pl.DataFrame
    """The distinct values of the id columns, as they are written, and COUNT."""
    entities: pl.Series
    """The entity of each row of `ids`."""
    notes: tuple[str, ...]

    def spellings(self, entities: Iterable[str]) -> pl.DataFrame:
        return _spellings(self.ids, self.entities, pl.Series(list(entities), dtype=pl.String))


def survey(table: LargeTable, options: ReadOptions, settled: Settled) -> Survey:
    layout = settled.layout
    with naming(table.name):
        glimpse = read_cells(table.glimpse()).frame
        shape = layout.shape if layout else find_shape(Table(glimpse, (), table.name), options)[0]
        if shape.form == "columns" or not shape.id or not set(shape.id) <= set(glimpse.columns):
            raise InputError(
                f"large input needs its ids in a column, among {listed(glimpse.columns)}; name it with --id, or use "
                "--engine memory, which mends more"
            )
        ids = table.counts(shape.id)
        entities = row_ids(ids, shape.id).cast(pl.String)
        if 2 * ids[COUNT].filter(entities.is_null()).sum() > ids[COUNT].sum():
            raise InputError(f"most rows have no id in {listed(shape.id)}; large input needs one in every row")
    everyone = entities.drop_nulls().unique().sort()
    size = max(_FEWEST_SURVEYED, len(everyone) * _SURVEYED_ROWS // int(ids[COUNT].sum()))
    some = table.rows_of(_spellings(ids, entities, everyone.gather(stable_sample(id_keys(everyone), size))))
    try:
        readings = read_readings(
            some, replace(options, id=list(shape.id), sites=None, exempt=None, group=_own(options, some)), layout
        )
    except InputError as error:
        raise InputError(f"{table.name}: {str(error).removeprefix('the table: ')}") from error
    layout, notes = replace(readings.layout, group=options.group or readings.layout.group), [readings.notes[0]]
    notes += [
        note for note in readings.notes[1:] if "count" not in getattr(note, "facts", ())
    ]  # Counts are the sample's.
    known = filled_in(read_known(options, everyone, layout, notes), settled.known)
    with naming(table.name):
        calendar = _calendar(table, layout) or to_panel(readings).calendar
    return Survey(Reader(layout, calendar, known), ids, entities, tuple(notes))


def read_known(options: ReadOptions, everyone: pl.Series, layout: Layout, notes: list[str]) -> Known:
    """The sites and events, matched with a whole fleet's ids where only some of its readings are at hand."""
    sites = events = None
    if options.sites is not None:
        sites, own = read_sites(options.sites, everyone, layout, options.for_side_files())
        if (group := layout.group) and group not in sites.columns:
            sites = sites.rename({name: group for name in sites.columns if same_name(name, group)})
        notes += own
    if options.exempt is not None:
        events, own = read_events(options.exempt, everyone, layout, options.for_side_files())
        notes += own
    return Known(sites, events)


def merged_notes(parts: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """One note of each kind from the partitions. Its counts are one partition's, so it says how many had it."""
    kinds = [{re.sub(r"[\d,]+ \w+|such as.*", "", str(note)): str(note) for note in notes} for notes in parts]
    counts, first = (
        Counter(kind for own in kinds for kind in own),
        {k: n for own in kinds[::-1] for k, n in own.items()},
    )
    if len(parts) == 1:
        return tuple(first.values())
    return tuple(f"In {count:,} of {len(parts):,} partitions, such as: {first[kind]}" for kind, count in counts.items())


def _own(options: ReadOptions, rows: pl.DataFrame) -> str | None:
    """The --group, unless it is left to the sites."""
    in_rows = str(options.group).strip().casefold() in (name.strip().casefold() for name in rows.columns)
    return options.group if in_rows or options.sites is None else None


def _spellings(ids: pl.DataFrame, entities: pl.Series, wanted: pl.Series) -> pl.DataFrame:
    return ids.filter(entities.str.to_lowercase().is_in(wanted.str.to_lowercase().implode())).drop(COUNT)


def _calendar(table: LargeTable, layout: Layout) -> Calendar | None:
    """From all the times, where each is a step. Else the sample decides, since it shows which ends are partial."""
    shape = layout.shape
    if shape.form != "long" or layout.step != layout.reading_step:
        return None
    counts = table.counts(shape.time)
    times = times_of(read_cells(counts.drop(COUNT)).frame, shape.time, shape.options).values.alias("time")
    counts = pl.DataFrame([times, counts[COUNT]]).drop_nulls().group_by("time").sum().sort("time")
    return find_calendar(counts["time"], counts[COUNT].to_numpy().astype(np.int64), layout)
