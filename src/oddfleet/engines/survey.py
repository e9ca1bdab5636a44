"""A table too large to hold, settled from its distinct ids, its distinct times and a few whole entities."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from oddfleet.data.cells.times import to_ticks
from oddfleet.data.cells.words import folded, same_name
from oddfleet.data.files.frames import flat
from oddfleet.data.files.table import Table
from oddfleet.data.known.sites import Known, filled_in, read_known
from oddfleet.data.layout.ids import loose_ids, row_ids
from oddfleet.data.layout.rows import to_rows
from oddfleet.data.layout.settled import FILE_NAME, Layout, Shape
from oddfleet.data.layout.shape import find_shape
from oddfleet.data.layout.timecolumns import times_of
from oddfleet.data.notes import Note, listed, naming
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.repeats import main_total
from oddfleet.data.panel.span import partial_ends, whole_calendar
from oddfleet.data.panel.totals import find_totals
from oddfleet.data.readings import Readings, partition_readings, read_readings, to_panel
from oddfleet.engines.large import COUNT, FILE, LargeTable, Origin
from oddfleet.errors import InputError
from oddfleet.hashing import id_keys, stable_sample

SURVEYED_ROWS, FEWEST_SURVEYED = 200_000, 40

Ends = tuple[tuple[int, Note], ...]
"""The slot of a first or last step that the whole input covers only in part, and the note that tells so."""


@dataclass(frozen=True)
class Settled:
    """What earlier readings settled, if there were any."""

    layout: Layout | None = None
    known: Known = field(default_factory=Known)


@dataclass(frozen=True)
class Reader:
    """Turns the raw rows of some whole entities into their panel, with no further guess."""

    origin: Origin
    layout: Layout
    calendar: Calendar
    known: Known
    ends: Ends

    def read(self, rows: pl.DataFrame) -> tuple[Panel, Readings]:
        readings = replace(partition_readings(self.origin.table(rows), self.layout), known=self.known)
        frame, notes = readings.frame, list(readings.notes)
        for slot, note in self.ends:
            within = pl.Series(self.layout.step.slots(to_ticks(frame["time"])) == slot)
            notes.append(
                replace(note, facts=note.facts | {"count": 0}, lost=main_total(frame.filter(within), self.layout))
            )
            frame = frame.filter(~within)
        return to_panel(replace(readings, frame=frame, notes=tuple(notes)), self.calendar), readings

    def panel(self, rows: pl.DataFrame) -> Panel:
        return self.read(rows)[0]


@dataclass(frozen=True)
class Survey:
    reader: Reader
    ids: pl.DataFrame
    """The distinct values of the id columns, as they are written, and COUNT."""
    entities: pl.Series
    """The entity of each row of `ids`; null if it has no id, or only totals others."""
    id_columns: dict[str, bool]
    notes: tuple[Note, ...]

    def spellings(self, entities: Iterable[str]) -> pl.DataFrame:
        return _spellings(self.ids, self.entities, pl.Series(list(entities), dtype=pl.String))


def survey(table: LargeTable, options: ReadOptions, settled: Settled) -> Survey:
    origin, glimpse = table.origin, table.origin.table(table.glimpse())
    with naming(glimpse.name):
        shape = settled.layout.shape if settled.layout else find_shape(glimpse, options)[0]
        ids, entities = _ids(table, shape := _as_written(shape, glimpse), glimpse)
    everyone = entities.drop_nulls().unique().sort()
    size = max(FEWEST_SURVEYED, len(everyone) * SURVEYED_ROWS // int(ids[COUNT].sum()))
    some = table.rows_of(_spellings(ids, entities, everyone.gather(stable_sample(id_keys(everyone), size))))
    grouped = options.sites is None or any(same_name(name, options.group or "") for name in some.columns)
    own = replace(options.without_side_tables(), id=list(shape.id), group=options.group if grouped else None)
    readings = read_readings(origin.table(some), replace(own, link=None, parent=None), settled.layout)
    shape = _as_written(readings.layout.shape, glimpse)
    with naming(glimpse.name):
        totals = find_totals(everyone, shape, lambda tally: table.map(partial(_on_keyed_rows, origin, shape, tally)))
        layout = readings.layout.tied_as(options)
        layout = replace(layout, totals=tuple(sorted({*totals, *layout.totals})))
        calendar, ends = _calendar(table, layout, shape, glimpse) or (to_panel(readings).calendar, ())
    everyone, entities = everyone.filter(~everyone.is_in(layout.totals)), entities.replace(layout.totals, None)
    known, noted = read_known(options, everyone, layout, readings.attributes.columns[1:])
    found = [note for note in readings.notes if "count" not in note.facts]  # The partitions will count.
    notes = (*found[:1], *origin.like.notes, *found[1:], *(note for _, note in ends), *noted)
    reader = Reader(origin, layout, calendar, filled_in(known, settled.known), ends)
    return Survey(reader, ids, entities, id_columns(glimpse, shape), notes)


def id_columns(table: Table, shape: Shape) -> dict[str, bool]:
    """The input's own id columns, and whether a dataframe of it may hold them as numbers."""
    own = [table.frame[name] for name in shape.id if name in table.frame]
    return {ids.name: ids.dtype.is_numeric() or table.written for ids in own} if len(own) == len(shape.id) else {}


def _as_written(shape: Shape, table: Table) -> Shape:
    """The shape, with its ids and times spelled as this table has them."""
    spelled = {folded(name): name for name in table.frame.columns}
    ids, time = (
        tuple(name if name in table.frame else spelled.get(folded(name), name) for name in names)
        for names in (shape.id, shape.time)
    )
    return replace(shape, id=ids, time=time)


def _ids(table: LargeTable, shape: Shape, glimpse: Table) -> tuple[pl.DataFrame, pl.Series]:
    columns = [FILE if name == FILE_NAME and name not in glimpse.frame and glimpse.parts else name for name in shape.id]
    if shape.form == "columns" or not columns or not set(columns) <= {FILE, *glimpse.frame.columns}:
        raise InputError(
            f"large input needs its ids in a column, among {listed(glimpse.frame.columns)}; name it with --id, or use "
            "--engine memory"
        )
    named = ids = table.counts(columns)
    if FILE in columns:
        named = ids.with_columns(pl.Series(FILE_NAME, table.origin.stems).gather(ids[FILE]))
    entities = row_ids(flat(named).frame, shape.id).cast(pl.String)
    _check_filled(ids, entities, shape.id)
    return ids, entities


def _check_filled(counts: pl.DataFrame, keys: pl.Series, columns: Sequence[str]) -> None:
    """An id or a date that is written once for its block is lost when the rows are dealt out."""
    if 2 * counts[COUNT].filter(keys.is_null()).sum() >= counts[COUNT].sum():
        raise InputError(f"most rows have nothing in {listed(columns)}; fill every row, or use --engine memory")


def _on_keyed_rows(
    origin: Origin, shape: Shape, function: Callable[[pl.DataFrame], pl.DataFrame], rows: pl.DataFrame
) -> pl.DataFrame:
    return function(to_rows(origin.table(rows), shape).frame)


def _spellings(ids: pl.DataFrame, entities: pl.Series, wanted: pl.Series) -> pl.DataFrame:
    return ids.filter(loose_ids(entities).is_in(loose_ids(wanted).implode())).drop(COUNT)


def _calendar(table: LargeTable, layout: Layout, shape: Shape, glimpse: Table) -> tuple[Calendar, Ends] | None:
    """From all the times, where a column holds them. Else the sample decides."""
    if shape.form != "long" or shape.since or not set(shape.time) <= set(glimpse.frame.columns):
        return None
    counts = table.counts(shape.time, layout.sources if set(layout.sources) <= set(glimpse.frame.columns) else ())
    times = times_of(flat(counts).frame, shape.time, shape.options).values.alias("time")
    _check_filled(counts, times, shape.time)
    counts = pl.DataFrame([times, counts[COUNT]]).drop_nulls().group_by("time").sum().sort("time")
    times, rows = counts["time"], counts[COUNT].to_numpy().astype(np.int64)
    slots = layout.step.slots(to_ticks(times))
    ends = tuple((int(slots[own][0]), replace(note, lost=0.0)) for own, note in partial_ends(times, rows, layout))
    return whole_calendar(times, rows, layout), ends
