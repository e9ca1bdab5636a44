"""Keyed rows as numbers, less the copies, and what all that was left out is worth."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from oddfleet.data.cells.numbers import without_placeholders
from oddfleet.data.layout.rows import KeyedRows, numbers_of
from oddfleet.data.layout.settled import ENTITY, OFFSET, PART, TIME, Layout
from oddfleet.data.notes import Note, noted
from oddfleet.data.panel.copies import copied_rows
from oddfleet.data.panel.receipts import note_lines, typed_lines
from oddfleet.data.panel.repeats import has_repeats, main_total
from oddfleet.errors import InputError


def typed_rows(rows: KeyedRows, layout: Layout, notes: list[Note]) -> pl.DataFrame:
    """`entity`, `time`, then the channels and perhaps PART and OFFSET; or what `typed_lines` gives."""
    frame, omitted = rows.frame, list(rows.omitted)
    if layout.step.dated == frame[TIME].dtype.is_integer():
        raise InputError("the times are not of the kind that the earlier readings had; give files of one kind")
    if layout.repeats == "sum" and has_repeats(frame[ENTITY], frame[TIME]):
        copied = copied_rows(frame, layout)
        if len(copies := frame.filter(copied)):
            entity, time = copies.select(ENTITY, TIME).bottom_k(1, by=[ENTITY, TIME]).row(0)
            wording = "Left out {count:#row} that overlapping exports repeat, such as {entity:quoted} at {time}."
            omitted.append((noted("copies", wording, count=copies.height, entity=entity, time=str(time)), copies))
            frame = frame.filter(~copied)
    for note, lost in omitted:
        with suppress(InputError):  # Remarks hold no numbers.
            note = replace(note, lost=main_total(_typed(lost, layout, []), layout))
        notes.append(note)
    typed = _typed(frame, layout, notes)
    if layout.lines:
        note_lines(typed, notes)
    elif gappy := [name for name in layout.channels if typed[name].has_nulls()]:
        entity, time = typed.select("entity", "time").row(typed[gappy[0]].is_null().arg_max() or 0)
        wording = "No reading in {count:#cell} of {names:listed}, such as {entity:quoted} at {time}: absent, not zero."
        count = sum(typed[name].null_count() for name in gappy)
        notes.append(noted("absent", wording, count=count, names=gappy, entity=entity, time=str(time)))
    return typed


def _typed(frame: pl.DataFrame, layout: Layout, notes: list[Note]) -> pl.DataFrame:
    if layout.lines:
        return typed_lines(frame, layout, notes)
    channels = []
    for name, source in zip(layout.channels, layout.sources, strict=True):
        # Later rows need not have every register.
        column = frame[source] if source in frame else pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
        numbers = numbers_of(column, layout.shape, notes).alias(name)
        channels.append(without_placeholders(numbers, notes, refunds=layout.repeats == "sum"))
    keys = frame.select(name for name in (ENTITY, TIME, PART, OFFSET) if name in frame)
    return keys.rename({ENTITY: "entity", TIME: "time"}, strict=False).with_columns(channels)
