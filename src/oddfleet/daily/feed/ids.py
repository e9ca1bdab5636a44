"""Whose readings a feed holds."""

from dataclasses import replace

import polars as pl

from oddfleet.data.layout.ids import match_ids
from oddfleet.data.notes import Note, counted, noted, quoted
from oddfleet.data.readings import Readings
from oddfleet.store.history import History

RECENT_STEPS = 28
REPLACED_SHARE, FEWEST_REPLACED = 0.05, 3
"""So many strangers, where as many known entities are missing, are more likely the same ones under other ids."""


def with_known_ids(readings: Readings, history: History) -> tuple[Readings, list[Note]]:
    """An id that a spreadsheet has respelled is no new entity, unless the stored spelling reports beside it."""
    frame, attributes, known = readings.frame.cast({"entity": pl.String}), readings.attributes, history.index["entity"]
    ids, spellings, notes = frame["entity"].unique().sort(), {}, []
    if len(unknown := ids.filter(~ids.is_in(known.implode()))):
        places = match_ids(unknown, known)[0]
        given, stored = unknown.filter(places >= 0), known.gather(places[places >= 0])
        alone = stored.is_unique() & ~stored.is_in(ids.implode())
        if spellings := dict(zip(given.filter(alone), stored.filter(alone), strict=True)):
            wording = "Matched {count:#id} despite letter case or leading zeros: {given:quoted} is {stored:quoted}."
            first = next(iter(spellings))
            notes.append(noted("respelled", wording, count=len(spellings), given=first, stored=spellings[first]))
    respelled = pl.col("entity").cast(pl.String).replace(spellings)
    attributes = attributes.with_columns(respelled) if attributes.width else attributes
    return replace(readings, frame=frame.with_columns(respelled), attributes=attributes), notes


def reporting(history: History) -> pl.Series:
    """The entities with a reading in the history's last weeks."""
    recent = pl.col("last") > pl.col("last").max() - RECENT_STEPS * history.contents.calendar.per_day
    return history.index.filter(recent)["entity"]


def other_ids(ids: pl.Series, history: History) -> str | None:
    """Why these distinct, sorted ids look like the fleet's own in another spelling, if they do."""
    fleet, strangers = reporting(history), ids.filter(~ids.is_in(history.index["entity"].implode()))
    if strangers.is_empty() or (missing := fleet.filter(~fleet.is_in(ids.implode()))).is_empty():
        return None
    told = (
        f"{len(strangers):,} of its {counted(len(ids), 'id')} are unknown, and {len(missing):,} known ones are missing"
    )
    if len(twins := _bare(strangers).join(_bare(missing), on="bare").sort("entity")):
        return f"{told}: {quoted(twins['entity'][0])} looks like {quoted(twins['entity_right'][0])}"
    if min(len(strangers), len(missing)) >= max(min(FEWEST_REPLACED, len(fleet)), REPLACED_SHARE * len(fleet)):
        return f"{told}: it has ids such as {quoted(strangers[0])}, and the history {quoted(missing[0])}"
    return None


def coverage(ids: pl.Series, history: History) -> list[Note]:
    fleet = reporting(history)
    if 2 * (count := int(fleet.is_in(ids.implode()).sum())) > len(fleet):
        return []
    wording = "The feed covers only part of the fleet: {count:,} of {fleet:#entity}."
    return [noted("partial feed", wording, count=count, fleet=len(fleet))]


def _bare(ids: pl.Series) -> pl.DataFrame:
    """Without marks, spaces, leading zeros or other than ASCII letters, which another encoding garbles."""
    plain = pl.col("entity").str.to_lowercase().str.extract_all(r"[a-z]+|[1-9][0-9]*").list.join(" ")
    return ids.to_frame("entity").with_columns(bare=plain).filter(pl.col("bare").str.len_chars() > 0)
