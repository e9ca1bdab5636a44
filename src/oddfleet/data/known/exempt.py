"""Known events, such as a refit or an outage, which count as no evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.text import as_text
from oddfleet.data.cells.times import DAY_TICKS, to_ticks
from oddfleet.data.files.table import read_cells
from oddfleet.data.files.writing import unescaped
from oddfleet.data.known.dated import FOR_EVER, side_times
from oddfleet.data.layout.ids import clean_ids, find_id_columns, match_ids, row_ids
from oddfleet.data.layout.settled import ENTITY, Layout
from oddfleet.data.notes import Note, listed, naming, noted, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError


def read_events(
    exempt: Any, entities: pl.Series, layout: Layout, options: FileOptions
) -> tuple[pl.DataFrame, list[Note]]:
    table = read_cells(exempt, options, allow_empty=True)
    frame, notes = table.frame, list(table.notes)
    if frame.is_empty():
        none = pl.DataFrame(schema={ENTITY: pl.String, "start": pl.Int64, "end": pl.Int64})
        return none, [noted("events", "no events.").about(table.name)]
    with naming(table.name):
        bounds = _bound_columns(frame, layout)
        ticks = _bounds(frame, bounds, layout, options)
        others = frame.drop(bounds)
        ids = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        if others.width:
            columns = find_id_columns(others, entities, layout.shape.id, bool(table.separator))
            written = row_ids(others, columns).cast(pl.String)
            written = unescaped(written) if table.separator else written
            places, matched = match_ids(written, entities)
            everyone = pl.Series(
                [text is None or text == "*" or words.EVERYONE.is_all_of(text) for text in written]
            ) & pl.Series(places < 0)
            named = columns[0] in words.ENTITY or columns[0] in words.CODE or columns[0] in layout.shape.id
            if named or (places >= 0).any() or (everyone & written.is_not_null()).any():
                ids = written.zip_with(~everyone, ids)
                notes += matched
                if len(unknown := written.filter(~everyone & pl.Series(places < 0))):
                    wording = "No readings for the entity of {count:#event}, such as {example:quoted}."
                    notes.append(noted("unused events", wording, count=len(unknown), example=unknown[0]))
    wording = "{count:#known event} count as no evidence, {shared:,} of them for all entities."
    notes.append(noted("events", wording, count=frame.height, shared=ids.null_count()))
    events = pl.DataFrame({ENTITY: clean_ids(ids), "start": ticks[0], "end": ticks[1]})
    return events, [note.about(table.name) for note in notes]


def _bound_columns(frame: pl.DataFrame, layout: Layout) -> list[str]:
    ids = {words.folded(name) for name in (*layout.shape.id, "entity")}
    names = [name for name in frame.columns if words.folded(name) not in ids]
    starts, ends = ([name for name in names if name in kind] for kind in (words.START, words.END))
    ends = [name for name in ends if name not in starts[:1] and (name not in words.ENTITY or len(names) < frame.width)]
    if starts:
        return [starts[0], *ends[-1:]]
    dated = [
        name
        for name in names
        if name in words.TIME or as_text(frame[name]).str.contains(r"\d[-/.]\d+[-/.]\d|\d \p{L}+\.? \d{4}").any()
    ]
    if not 1 <= len(dated) <= 2:
        raise InputError(f"--exempt needs the columns entity, start and end, not {listed(frame.columns)}")
    return dated


def _bounds(frame: pl.DataFrame, names: Sequence[str], layout: Layout, options: FileOptions) -> np.ndarray:
    """Starts and ends. An end that is a date takes in its whole day, and an empty one never comes."""
    written = (
        pl.concat([as_text(frame[name]).alias("start and end") for name in names]).str.strip_chars().replace("", None)
    )
    times = side_times(written.to_frame(), [written.name], layout, options)
    bad = written.is_not_null() & (times.is_null() | (times.dtype.is_integer() == layout.step.dated))
    if bad.any() or times[: frame.height].has_nulls():
        kind = "date" if layout.step.dated else "step number"
        raise InputError(
            f"{quoted(written.filter(bad).first())} in {listed(names)} is no {kind}; give each event a "
            "start such as the readings have"
        )
    ticks = np.where(times.is_null().to_numpy(), FOR_EVER, to_ticks(times.fill_null(strategy="forward"))).reshape(
        len(names), -1
    )[[0, -1]]
    if len(names) == 2 and not any(name in words.START for name in names):
        ticks.sort(axis=0)
    if len(backwards := np.flatnonzero(ticks[1] < ticks[0])):
        raise InputError(
            f"the event that starts {quoted(written[int(backwards[0])])} ends before that; check {listed(names)}"
        )
    if layout.step.dated:
        clocked = written.str.contains(r"\d:\d\d").fill_null(False).to_numpy()[-frame.height :] & (
            times.dtype != pl.Date
        )
        ticks[1] += np.where((ticks[1] % DAY_TICKS == 0) & ~clocked, DAY_TICKS - 1, 0)
    return ticks


def exempt_mask(entities: pl.Series, starts: np.ndarray, events: pl.DataFrame) -> np.ndarray:
    """Entities x steps: does a known event touch the step? `starts` has each step's first tick, and one more."""
    mask = np.zeros((len(entities), len(starts) - 1), bool)
    places = match_ids(events[ENTITY], entities)[0]
    firsts = np.maximum(np.searchsorted(starts, events["start"].to_numpy(), "right") - 1, 0)
    stops = np.searchsorted(starts, events["end"].to_numpy(), "right")
    for everyone, place, first, stop in zip(events[ENTITY].is_null(), places, firsts, stops, strict=True):
        if everyone or place >= 0:
            mask[slice(None) if everyone else place, first:stop] = True
    return mask
