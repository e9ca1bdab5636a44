"""Files -> a fleet's readings -> a panel.

Reading settles a layout and building a panel settles a calendar. Given both, `partition_panel` turns any other rows of
the same kind into a panel with no further guess.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import blocks, distinct
from oddfleet.data.cells.text import nulled
from oddfleet.data.cells.times import to_ticks
from oddfleet.data.files import limits
from oddfleet.data.files.table import Table, read_cells
from oddfleet.data.known.exempt import exempt_mask, read_events
from oddfleet.data.known.sites import Known, join_attributes, own_attributes, read_sites
from oddfleet.data.layout.ids import entity_codes
from oddfleet.data.layout.rows import Rows, numbers_of, own_columns, to_rows
from oddfleet.data.layout.settled import ENTITY, FILE_NAME, OFFSET, PART, TIME, Layout
from oddfleet.data.layout.settling import describe, settle_layout
from oddfleet.data.layout.shape import find_shape
from oddfleet.data.notes import counted, listed, naming, quoted
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.filling import Places, fill
from oddfleet.data.panel.receipts import line_columns, roll_up
from oddfleet.data.panel.repeats import has_repeats, settle_repeats, without_copies
from oddfleet.data.panel.span import calendar_between, find_calendar, first_slot, without_partial_ends
from oddfleet.data.panel.totals import without_totals
from oddfleet.errors import InputError

__all__ = [
    "Known",
    "Layout",
    "Readings",
    "calendar_between",
    "partition_panel",
    "read_panel",
    "read_readings",
    "to_panel",
]

_PLACEHOLDERS = (-999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99_999, -999_999)


@dataclass(frozen=True)
class Readings:
    frame: pl.DataFrame
    """`entity` (an Enum; text will do), `time` (Date, Datetime or Int64), then the channels, in no set order of rows.
    Repeated rows are settled and receipt lines rolled up; running totals are still as they were read."""
    layout: Layout
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """`entity` and the data's own static columns, a row per entity; or no columns."""
    known: Known = field(default_factory=Known)
    """The sites and the exempt events."""
    notes: tuple[str, ...] = ()
    name: str = "the readings"


def read_panel(data: Any, options: ReadOptions | None = None) -> Panel:
    return to_panel(read_readings(data, options))


def read_readings(data: Any, options: ReadOptions | None = None, layout: Layout | None = None) -> Readings:
    """Read a fleet's readings. With a `layout`, read them as earlier ones were; `options` then only opens the files."""
    options = options or ReadOptions()
    table = read_cells(data, options)
    with naming(table.name):
        if layout is None:
            shape, times = find_shape(table, options)
            rows = without_totals(to_rows(table, shape, times), shape)
            layout, found = settle_layout(rows, shape, options)
        else:
            rows, found = without_totals(to_rows(_spelled_as(table, layout), layout.shape), layout.shape), []
        notes = [describe(layout), *table.notes, *rows.notes, *found]
        rows = replace(rows, frame=without_partial_ends(rows.frame, layout, notes))
        readings = _to_readings(rows, layout, table, notes)
    return _with_known(readings, options)


def to_panel(readings: Readings, calendar: Calendar | None = None) -> Panel:
    """Put readings on their own calendar, or on a given one of the same step; rows outside it are left out."""
    frame, layout, step, notes = readings.frame, readings.layout, readings.layout.step, list(readings.notes)
    ids, entity = entity_codes(frame["entity"])
    times, when = distinct(frame["time"])
    gappy = all(frame[name].has_nulls() for name in layout.channels)
    filled = frame.select(pl.any_horizontal(pl.col(layout.channels).is_not_null())).to_series() if gappy else None
    counts = _counts(when if filled is None else when[filled.to_numpy()], len(times))
    with naming(readings.name):
        if calendar is None:
            if not counts.any():
                raise InputError(f"no readings: {listed(layout.channels)} is empty; choose other columns with --values")
            calendar = find_calendar(times.filter(counts > 0), counts[counts > 0], layout)
            limits.check_panel(len(ids), len(layout.channels), len(calendar), frame.height)
        first, ticks = first_slot(calendar, step), to_ticks(times)
        places = Places(
            ids, entity, when, ticks, step.slots(ticks) - first, step.starts(first + np.arange(len(calendar) + 1))
        )
        if len(outside := np.flatnonzero(((places.slots < 0) | (places.slots >= len(calendar))) & (counts > 0))):
            notes.append(
                f"Left out {counted(int(counts[outside].sum()), 'row')} far from the others, outside "
                f"{calendar.times[0]} to {calendar.times[-1]}, such as at {times[int(outside[-1])]}."
            )
        values, opening = fill(frame, places, layout, notes)
    own = (
        readings.attributes.rename({readings.attributes.columns[0]: ENTITY})
        if readings.attributes.width
        else readings.attributes
    )
    events = readings.known.events
    return Panel(
        ids.to_numpy(),
        layout.channels,
        calendar,
        values,
        layout.additive,
        join_attributes(ids, own, readings.known),
        None if events is None else exempt_mask(ids, places.starts, events),
        tuple(notes),
        opening,
    )


def partition_panel(frame: pl.DataFrame, layout: Layout, calendar: Calendar, known: Known | None = None) -> Panel:
    """The panel of some whole entities, from their rows with the input's own columns, typed or still text."""
    table = _spelled_as(Table(frame, (), "the partition", written=set(frame.dtypes) <= {pl.String, pl.Float64}), layout)
    if frame.is_empty():
        shape = 0, len(layout.channels), len(calendar)
        opening = np.empty(shape[:2]) if any(layout.cumulative) else None
        return Panel(np.empty(0, object), layout.channels, calendar, np.empty(shape), layout.additive, opening=opening)
    with naming(table.name):
        rows = to_rows(table, layout.shape)
        readings = _to_readings(rows, layout, table, list(rows.notes))
    return to_panel(replace(readings, known=known or Known()), calendar)


def _counts(when: np.ndarray, size: int) -> np.ndarray:
    counts = np.zeros(size, np.int64)
    for block in blocks(len(when)):
        counts += np.bincount(when[block], minlength=size)
    return counts


def _spelled_as(table: Table, layout: Layout) -> Table:
    """The table, with its columns spelled as the layout knows them."""
    shape = layout.shape
    needed = [*shape.time, *shape.slots, *([shape.channel] if shape.channel else [])]
    needed += () if shape.form == "columns" else shape.id
    if shape.form == "long" and not shape.channel:
        needed += line_columns(layout.lines) if layout.lines else layout.sources
    spelled = {words.folded(name): name for name in table.frame.columns}
    renames = {
        spelled[key]: name
        for name in (*needed, *layout.attributes)
        if name not in table.frame and (key := words.folded(name)) in spelled
    }
    frame = table.frame.rename(renames)
    if lacking := [name for name in needed if name not in frame and not (name == FILE_NAME and table.parts)]:
        raise InputError(f"no column {listed(lacking)}, which the earlier readings had; give files of one kind")
    return replace(table, frame=frame)


def _to_readings(rows: Rows, layout: Layout, table: Table, notes: list[str]) -> Readings:
    frame = rows.frame
    if layout.step.dated == frame[TIME].dtype.is_integer():
        raise InputError("the times are not of the kind that the earlier readings had; give files of one kind")
    repeated = has_repeats(frame)
    if repeated and layout.repeats == "sum":
        frame = without_copies(frame, layout, notes)
    if layout.lines:
        frame = roll_up(frame, layout, notes)
    else:
        absent = (
            pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
            if layout.shape.form != "long" or layout.shape.channel
            else None
        )
        channels = [
            numbers_of(frame[source] if source in frame or absent is None else absent, layout.shape, notes).alias(name)
            for name, source in zip(layout.channels, layout.sources, strict=True)
        ]
        channels = [_without_placeholder(column, notes) for column in channels]
        frame = frame.select(name for name in (ENTITY, TIME, PART, OFFSET) if name in frame).with_columns(channels)
        frame = settle_repeats(frame, layout, notes) if repeated else frame
        _note_absent(frame, layout, notes)
    attributes = own_attributes(rows.beside, layout, table.written) if layout.attributes else pl.DataFrame()
    if attributes.width:
        # The group goes by the name that the user gave it.
        spelled = {
            name: layout.group for name in layout.attributes if layout.group and words.same_name(name, layout.group)
        }
        spelled = {} if layout.group in layout.attributes else spelled
        attributes = attributes.rename({"entity": "entity name", ENTITY: "entity", **spelled}, strict=False)
    frame = frame.select(ENTITY, TIME, *(pl.nth(frame.columns.index(name)) for name in layout.channels))
    return Readings(
        frame.rename({ENTITY: "entity", TIME: "time"}), layout, attributes, notes=tuple(notes), name=table.name
    )


def _without_placeholder(column: pl.Series, notes: list[str]) -> pl.Series:
    """Loggers write -9999 where they have no reading."""
    low = column.min()
    if low not in _PLACEHOLDERS or (marked := column == low).sum() < (column < 0).sum():
        return column
    notes.append(
        f"Took {counted(int(marked.sum()), 'cell')} of {quoted(column.name)} as absent: {low!s}, where no other "
        "reading is negative."
    )
    return nulled(column, marked)


def _note_absent(frame: pl.DataFrame, layout: Layout, notes: list[str]) -> None:
    gappy = [name for name in layout.channels if frame[name].has_nulls()]
    if gappy:
        row = frame[gappy[0]].is_null().arg_max() or 0
        count = counted(sum(frame[name].null_count() for name in gappy), "cell")
        notes.append(
            f"No reading in {count} of {listed(gappy)}, such as {quoted(frame[ENTITY][row])} at "
            f"{frame[TIME][row]}: absent, not zero."
        )


def _with_known(readings: Readings, options: ReadOptions) -> Readings:
    layout, notes, sites, events = readings.layout, list(readings.notes), None, None
    ids = readings.frame["entity"].dtype.categories  # type: ignore[attr-defined]
    if options.sites is not None:
        sites, own = read_sites(options.sites, ids, layout, options.for_side_files())
        notes += own
    if options.exempt is not None:
        events, own = read_events(options.exempt, ids, layout, options.for_side_files())
        notes += own
    if options.group:
        with naming(readings.name):
            columns = [*readings.attributes.columns[1:], *(own_columns(sites) if sites is not None else [])]
            if not columns:
                raise InputError(
                    f"no column {quoted(options.group)} for --group; add it, or give a table that has it with --sites"
                )
            columns = [options.group] if options.group in columns else list(dict.fromkeys(columns))
            spelling = {words.find_column(columns, options.group, "--group"): options.group}
        sites = None if sites is None else sites.rename(spelling, strict=False)
        layout = replace(layout, group=options.group)
    return replace(readings, layout=layout, known=Known(sites, events), notes=tuple(notes))
