"""Files -> a fleet's readings -> a panel.

Reading settles a layout and building a panel settles a calendar. Given both, `partition_readings` and `to_panel`
turn any other rows of the same kind into a panel with no further guess.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import blocks, distinct
from oddfleet.data.cells.times import to_ticks
from oddfleet.data.files import limits
from oddfleet.data.files.table import Table, read_cells
from oddfleet.data.known.circumstances import in_circumstances
from oddfleet.data.known.exempt import exempt_mask
from oddfleet.data.known.sites import Known, join_attributes, own_attributes, read_known
from oddfleet.data.layout.ids import entity_codes
from oddfleet.data.layout.registers import with_block_titles
from oddfleet.data.layout.rows import KeyedRows, to_rows
from oddfleet.data.layout.settled import ENTITY, FILE_NAME, OFFSET, PART, SINCE, Layout
from oddfleet.data.layout.settling import describe, settle_layout
from oddfleet.data.layout.shape import find_shape
from oddfleet.data.notes import Note, listed, naming, noted
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.filling import Places, fill
from oddfleet.data.panel.receipts import line_columns, rolled_up
from oddfleet.data.panel.repeats import added_up, has_repeats, main_total, settle_repeats
from oddfleet.data.panel.span import calendar_between, find_calendar, first_slot, without_partial_ends
from oddfleet.data.panel.spreading import with_gaps_exempt
from oddfleet.data.panel.tallies import is_tallied, tally
from oddfleet.data.panel.totals import totals_among
from oddfleet.data.panel.typed import typed_rows
from oddfleet.errors import InputError

__all__ = [
    "Known",
    "Layout",
    "Readings",
    "calendar_between",
    "partition_readings",
    "read_panel",
    "read_readings",
    "to_panel",
]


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
    notes: tuple[Note, ...] = ()
    name: str = "the readings"
    ends: pl.DataFrame | None = None
    """As `frame`: the rows of a first or last step that the input covers only in part, which are left out of it."""
    lines: pl.DataFrame | None = None
    """Where readings add up receipt lines or single sales: each of those, typed, ends and all. See `rolled_up`."""


def read_panel(data: Any, options: ReadOptions | None = None) -> Panel:
    readings = read_readings(data, options)
    return in_circumstances(to_panel(readings), readings.layout, readings.known)


def read_readings(data: Any, options: ReadOptions | None = None, layout: Layout | None = None) -> Readings:
    """Read a fleet's readings. With a `layout`, read them as earlier ones were; `options` then only opens the files."""
    options = options or ReadOptions()
    if layout is not None:
        options = replace(options, encoding=options.encoding or layout.encoding)
    table = with_block_titles(read_cells(data, options))
    with naming(table.name):
        if layout is None:
            shape, times = find_shape(table, options)
            rows = to_rows(table, shape, times)
            rows = _without_totals(rows, totals := totals_among(rows, shape))
            layout, found = settle_layout(rows, shape, options)
        else:
            rows, found = to_rows(_spelled_as(table, layout), layout.shape), []
            rows = _without_totals(rows, totals := (*layout.totals, *totals_among(rows, layout.shape)))
        layout = replace(layout, totals=tuple(sorted(set(totals))), encoding=table.encoding or layout.encoding)
        readings = _to_readings(rows, layout, table, [describe(layout), *table.notes, *rows.notes, *found])
        layout = layout.tied_as(options)
    ids = rows.frame[ENTITY].dtype.categories  # type: ignore[attr-defined]
    known, notes = read_known(options, ids.filter(~ids.is_in(layout.totals)), layout, readings.attributes.columns[1:])
    return replace(readings, layout=layout, known=known, notes=(*readings.notes, *notes))


def to_panel(readings: Readings, calendar: Calendar | None = None) -> Panel:
    """Put readings on their own calendar, or on a given one of the same step; rows outside it are left out."""
    frame, layout, step, notes = readings.frame, readings.layout, readings.layout.step, list(readings.notes)
    ids, entity = entity_codes(frame["entity"])
    times, when = distinct(frame["time"])
    gappy = not layout.billed and all(frame[name].has_nulls() for name in layout.channels)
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
        outside = ((places.slots < 0) | (places.slots >= len(calendar))) & (counts > 0)
        if outside.any() and not layout.billed:  # Bills reach into the calendar from beyond it.
            note = noted(
                "strays",
                "Left out {count:#row} far from the others, outside {first} to {last}, such as at {time}.",
                count=int(counts[outside].sum()),
                first=str(calendar.times[0]),
                last=str(calendar.times[-1]),
                time=str(times.filter(outside)[-1]),
            )
            notes.append(replace(note, lost=main_total(frame.filter(outside[when]), layout)))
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
        with_gaps_exempt(None if events is None else exempt_mask(ids, places.starts, events), values, layout),
        tuple(notes),
        opening,
        tally(readings.lines, layout) if readings.lines is not None and is_tallied(layout) else None,
        longest_wait=layout.longest_wait,
    )


def partition_readings(table: Table, layout: Layout) -> Readings:
    """Some whole entities' readings, with those of any partial first or last step."""
    with naming(table.name):
        rows = _without_totals(to_rows(_spelled_as(table, layout), layout.shape), layout.totals)
        return _to_readings(rows, layout, table, list(rows.notes), whole=False)


def _counts(when: np.ndarray, size: int) -> np.ndarray:
    counts = np.zeros(size, np.int64)
    for block in blocks(len(when)):
        counts += np.bincount(when[block], minlength=size)
    return counts


def _spelled_as(table: Table, layout: Layout) -> Table:
    """The table, with its columns spelled as the layout knows them."""
    shape = layout.shape
    needed = [*shape.time, *shape.slots, *filter(None, (shape.channel, shape.since))]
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
    absent = [name for name in layout.context if name in needed and name not in frame]  # Context may come late.
    frame = frame.with_columns(pl.lit(None, pl.Float64).alias(name) for name in absent)
    if lacking := [name for name in needed if name not in frame and not (name == FILE_NAME and table.parts)]:
        raise InputError(f"no column {listed(lacking)}, which the earlier readings had; give files of one kind")
    return replace(table, frame=frame)


def _without_totals(rows: KeyedRows, totals: tuple[str, ...]) -> KeyedRows:
    if not (found := sorted(set(totals) & set(rows.frame[ENTITY].dtype.categories if totals else ()))):  # type: ignore[attr-defined]
        return rows
    total = pl.col(ENTITY).is_in(found)
    lost = rows.frame.filter(total)
    wording = "Left out {count:#reading} of {ids:listed3}: totals or averages of the other entities."
    omitted = (*rows.omitted, (noted("totals", wording, count=lost.height, ids=found), lost))
    return replace(rows, frame=rows.frame.filter(~total), beside=rows.beside.filter(~total), omitted=omitted)


def _to_readings(rows: KeyedRows, layout: Layout, table: Table, notes: list[Note], whole: bool = True) -> Readings:
    """Only the `whole` input shows whether its first and last step are partial."""
    typed = typed_rows(rows, layout, notes)
    frame, ends = without_partial_ends(typed, layout, notes) if whole else (typed, typed.clear())
    lines = (
        typed.drop(PART, OFFSET, strict=False)
        if layout.lines or (layout.repeats == "sum" and layout.reading_step is None)
        else None
    )
    if layout.lines:
        frame, ends = rolled_up(frame, layout), rolled_up(ends, layout)
    elif has_repeats(typed["entity"], typed["time"]):
        frame, ends = settle_repeats(frame, layout, notes), added_up(ends, layout)
    frame, ends = (part.drop(PART, OFFSET, strict=False) for part in (frame, ends))
    if layout.shape.since:
        frame = _with_starts(frame, rows.frame)
    attributes = own_attributes(rows.beside, layout, table.written) if layout.attributes else pl.DataFrame()
    if attributes.width:
        # The group goes by the name that the user gave it.
        spelled = {
            name: layout.group for name in layout.attributes if layout.group and words.same_name(name, layout.group)
        }
        spelled = {} if layout.group in layout.attributes else spelled
        attributes = attributes.rename({"entity": "entity name", ENTITY: "entity", **spelled}, strict=False)
    return Readings(frame, layout, attributes, Known(), tuple(notes), table.name, ends if ends.height else None, lines)


def _with_starts(bills: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A bill runs from the row before it, so an empty row marks where each starts."""
    starts = rows.select(entity=ENTITY, time=pl.col(SINCE).cast(bills["time"].dtype)).drop_nulls().unique()
    return pl.concat([bills, starts.join(bills, on=["entity", "time"], how="anti")], how="diagonal")
