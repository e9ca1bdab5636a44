"""Read a feed, check it, and merge it into the history. The cost follows the feed, not the history."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.daily.feed.dates import without_strays
from oddfleet.daily.feed.ids import coverage, other_ids, reporting, with_known_ids
from oddfleet.daily.feed.suspicions import DATES, IDS, refuse
from oddfleet.daily.feed.values import odd_values
from oddfleet.daily.settings import Settings, reading_as_before
from oddfleet.data.cells.times import to_ticks
from oddfleet.data.files.databases import is_database, public_name, query_of
from oddfleet.data.files.table import Table, inputs_of, read_cells
from oddfleet.data.known.sites import read_known
from oddfleet.data.layout.settled import Layout
from oddfleet.data.notes import noted
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.span import first_slot
from oddfleet.data.readings import Readings, read_readings
from oddfleet.engines.recent import read_since
from oddfleet.engines.survey import id_columns
from oddfleet.errors import InputError
from oddfleet.store.appending import Appended, add_readings
from oddfleet.store.history import History, as_given, at_own_step
from oddfleet.store.sales import is_of_sales


@dataclass(frozen=True)
class Feed:
    """An update's input, and how to take it."""

    data: Any
    reading: dict[str, Any]
    repeats: str | None = None
    accept: Collection[str] = ()


def take_in(feed: Feed, history: History, settings: Settings) -> tuple[Appended, list[Any], dict[str, bool]]:
    """The longer history, whose new files no state lists yet; notes; and the feed's `id_columns`."""
    options, layout = reading_as_before(settings, history.layout, feed.reading)
    assert layout is not None and history.layout is not None
    options = replace(options, encoding=options.encoding or layout.encoding)
    if (url := next(iter(inputs_of(feed.data)), None)) is not None and _takes_stored_query(feed, url):
        query = query_of(settings["files"], options.query)
        table = _since_last(url, replace(options, query=query), layout, history)
        feed = replace(feed, repeats="last") if is_of_sales(layout) else feed
    else:
        table = read_cells(feed.data, options)
    readings, columns = _read(table, options, layout, feed.repeats, history), id_columns(table, layout.shape)
    remembered = replace(history.layout, encoding=table.encoding or layout.encoding).to_json()
    history = replace(history, contents=replace(history.contents, layout=remembered))
    del table
    readings, respelled = with_known_ids(readings, history)
    readings, strays, misdated = (readings, [], None) if DATES in feed.accept else without_strays(readings, history)
    ids = readings.frame["entity"].unique().sort()
    refuse(readings.name, {IDS: other_ids(ids, history), DATES: misdated}, feed.accept)
    appended = add_readings(history, readings, feed.repeats)
    refuse(readings.name, odd_values(history, appended.history, appended.touched, appended.unfinished), feed.accept)
    notes = [*readings.notes, *respelled, *strays, *coverage(ids, history), str(appended.added)]
    if appended.unfinished:
        wording = "The sales of {step} are stored, and will be ranked once the rest of that step has come."
        notes.append(noted("unfinished", wording, step=appended.history.contents.calendar.times[-1]))
    return appended, notes, columns


def _takes_stored_query(feed: Feed, url: Any) -> bool:
    alone = len(inputs_of(feed.data)) == 1
    return alone and is_database(url) and not query_of([os.fspath(url)], feed.reading.get("query"))


def _since_last(url: Any, options: ReadOptions, layout: Layout, history: History) -> Table:
    """All rows from the last day that most of the fleet has reached, which so replace the stored ones."""
    last = history.index.filter(pl.col("entity").is_in(reporting(history).implode()))["last"].to_numpy()
    start = history.contents.calendar.times[int(np.median(last))]
    if (table := read_since(url, options, layout, start)) is None:
        raise InputError(f"{public_name(url)}: the scan's query gives no rows from {start} on; give another --query")
    return table


def _read(table: Table, options: ReadOptions, layout: Layout, repeats: str | None, history: History) -> Readings:
    """The frame has the rows `as_given`: a step that the feed only begins is completed by the next."""
    own = layout if is_of_sales(layout) else replace(at_own_step(layout), repeats=repeats or layout.repeats)
    readings = read_readings(table, options.without_side_tables(), own)
    frame, notes = as_given(readings), [note for note in readings.notes if note.kind not in ("layout", "partial step")]
    if is_of_sales(layout):
        frame = _without_cut_start(frame, readings, history, notes)
    elif not layout.billed:  # A bill's row with no amount still says where the next period starts.
        frame = frame.filter(pl.any_horizontal(pl.col(layout.channels).is_not_null()))
    everyone = pl.concat([history.index["entity"], frame["entity"].unique().cast(pl.String)]).unique().sort()
    known, joined = read_known(options, everyone, layout, attributes=history.attributes.columns)
    notes += joined
    return replace(readings, frame=frame, layout=layout, known=known, notes=tuple(notes))


def _without_cut_start(sales: pl.DataFrame, readings: Readings, history: History, notes: list[Any]) -> pl.DataFrame:
    """An export of the last so many days begins in mid-step. Where only a total is stored, that part adds nothing."""
    step, kept_from = readings.layout.step, history.contents.sales_from
    cut = [note for note in readings.notes if note.kind == "partial step" and note.facts["column"] == "first"]
    slots = step.slots(to_ticks(sales["time"]))
    stored = first_slot(history.contents.calendar, step) + np.flatnonzero(history.contents.filled)
    if not cut or slots.min() not in stored or (kept_from is not None and slots.min() >= kept_from):
        return sales
    notes += cut
    return sales.filter(slots > slots.min())
