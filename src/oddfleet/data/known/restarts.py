"""Dates from which an entity is a new one, as with a new tenant or solar panels."""

from typing import Any

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.text import as_text, is_text, tidied
from oddfleet.data.files.table import read_cells
from oddfleet.data.files.writing import unescaped
from oddfleet.data.known.dated import side_ticks
from oddfleet.data.layout.ids import find_id_columns, match_ids, row_ids
from oddfleet.data.layout.settled import ENTITY, Layout
from oddfleet.data.layout.timecolumns import find_time_column
from oddfleet.data.notes import Note, listed, naming, noted, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_SCHEMA = {ENTITY: pl.String, "from": pl.Int64, "cause": pl.String}


def read_restarts(
    source: Any, entities: pl.Series, layout: Layout, options: FileOptions
) -> tuple[pl.DataFrame, list[Note]]:
    table = read_cells(source, options, allow_empty=True)
    if (frame := table.frame).is_empty():
        return pl.DataFrame(schema=_SCHEMA), [noted("restarts", "no restarts.").about(table.name)]
    with naming(table.name):
        others = [name for name in frame.columns if not any(words.same_name(name, own) for own in layout.shape.id)]
        named = [name for kind in (words.START, words.TIME) for name in others if name in kind]
        if frame.width < 2 or not (date := named[0] if named else find_time_column(frame.select(others), options)):
            raise InputError(f"--restarts needs the columns entity and date, not {listed(frame.columns)}")
        columns = find_id_columns(frame.drop(date), entities, layout.shape.id, bool(table.separator))
        ids, ticks = row_ids(frame, columns).cast(pl.String), side_ticks(frame, [date], layout, options)
        ids = unescaped(ids) if table.separator else ids
        if ticks.has_nulls():
            raise InputError(f"the restart of {quoted(ids.filter(ticks.is_null())[0])} has no date in {quoted(date)}")
    causes = [tidied(as_text(column)) for column in frame.drop(date, *columns) if is_text(column)]
    places, notes = match_ids(ids, entities)
    notes.append(noted("restarts", "{count:#restart}: each entity is judged from its latest on.", count=len(frame)))
    if len(unknown := ids.filter(places < 0)):
        wording = "No readings for the entity of {count:#restart}, such as {example:quoted}."
        notes.append(noted("unused restarts", wording, count=len(unknown), example=unknown[0]))
    restarts = pl.DataFrame({ENTITY: ids, "from": ticks, "cause": causes[0] if causes else None}, _SCHEMA)
    return restarts.drop_nulls(ENTITY), [note.about(table.name) for note in (*table.notes, *notes)]
