"""Read a feed, check it, and merge it into the history. The cost follows the feed, not the history."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.daily.feed.dates import without_strays
from oddfleet.daily.feed.ids import coverage, other_ids, with_known_ids
from oddfleet.daily.feed.suspicions import DATES, IDS, refuse
from oddfleet.daily.feed.values import odd_values
from oddfleet.daily.settings import Settings, reading_as_before
from oddfleet.data.cells.times import to_ticks
from oddfleet.data.known.sites import read_known
from oddfleet.data.panel.span import first_slot
from oddfleet.data.readings import Readings, read_readings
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


def take_in(feed: Feed, history: History, settings: Settings) -> tuple[Appended, list[Any]]:
    """The longer history, whose new files no state lists yet; and notes."""
    readings = _read(feed, history, settings)
    readings, respelled = with_known_ids(readings, history)
    readings, strays, misdated = (readings, [], None) if DATES in feed.accept else without_strays(readings, history)
    ids = readings.frame["entity"].unique().sort()
    refuse(readings.name, {IDS: other_ids(ids, history), DATES: misdated}, feed.accept)
    appended = add_readings(history, readings, feed.repeats)
    refuse(readings.name, odd_values(history, appended.history, appended.touched, appended.unfinished), feed.accept)
    return appended, [*readings.notes, *respelled, *strays, *coverage(ids, history), str(appended.added)]


def _read(feed: Feed, history: History, settings: Settings) -> Readings:
    """The frame has the rows `as_given`: a step that the feed only begins is completed by the next."""
    options, layout = reading_as_before(settings, history.layout, feed.reading)
    assert layout is not None
    own = layout if is_of_sales(layout) else replace(at_own_step(layout), repeats=feed.repeats or layout.repeats)
    readings = read_readings(feed.data, replace(options, sites=None, exempt=None), own)
    frame, notes = as_given(readings), [note for note in readings.notes if note.kind not in ("layout", "partial step")]
    if is_of_sales(layout):
        frame = _without_cut_start(frame, readings, history, notes)
    elif not layout.billed:  # A bill's row with no amount still says where the next period starts.
        frame = frame.filter(pl.any_horizontal(pl.col(layout.channels).is_not_null()))
    everyone = pl.concat([history.index["entity"], frame["entity"].unique().cast(pl.String)]).unique().sort()
    known, joined = read_known(options, everyone, layout)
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
