"""Read a feed, check it, and merge it into the history. The cost follows the feed, not the history."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from oddfleet.daily.feed.dates import without_strays
from oddfleet.daily.feed.ids import coverage, other_ids, with_known_ids
from oddfleet.daily.feed.suspicions import DATES, IDS, refuse
from oddfleet.daily.feed.values import odd_values
from oddfleet.daily.settings import Settings, reading_as_before
from oddfleet.data.readings import Readings, read_readings
from oddfleet.engines.survey import read_known
from oddfleet.store.appending import Appended, add_readings
from oddfleet.store.history import History, at_own_step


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
    appended = add_readings(history, readings)
    refuse(readings.name, odd_values(history, appended.history, appended.touched, appended.unfinished), feed.accept)
    return appended, [*readings.notes[1:], *respelled, *strays, *coverage(ids, history), str(appended.added)]


def _read(feed: Feed, history: History, settings: Settings) -> Readings:
    options, layout = reading_as_before(settings, history.layout, feed.reading)
    assert layout is not None
    readings = read_readings(feed.data, replace(options, sites=None, exempt=None), at_own_step(layout))
    # A bill's row with no amount still says where the next period starts.
    frame = readings.frame.filter(pl.any_horizontal(pl.col(layout.channels).is_not_null()) | layout.billed)
    everyone = pl.concat([history.index["entity"], frame["entity"].unique().cast(pl.String)]).unique().sort()
    known = read_known(options, everyone, layout, notes := list(readings.notes))
    layout = replace(layout, repeats=feed.repeats or layout.repeats)
    return replace(readings, frame=frame, layout=layout, known=known, notes=tuple(notes))
