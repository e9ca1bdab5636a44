"""Tables of numbers by time and site: the parents' totals, and context such as the weather."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.numbers import holds_numbers
from oddfleet.data.cells.text import as_text, tidied
from oddfleet.data.files.table import Table, read_cells
from oddfleet.data.known.dated import side_ticks
from oddfleet.data.layout.rows import numbers_of
from oddfleet.data.layout.settled import Layout, Shape
from oddfleet.data.layout.timecolumns import find_time_column, find_time_columns
from oddfleet.data.notes import Note, listed, naming, noted, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

KEYS = ("by", "site", "name", "tick")
"""With `value`, the columns of such a table. `by` names the entities' column that holds `site`; both may be empty."""


def read_totals(source: Any, layout: Layout, options: FileOptions) -> tuple[pl.DataFrame, list[Note]]:
    """A row for each parent and time, or a column for each parent."""
    table = read_cells(source, options)
    notes = list(table.notes)
    with naming(table.name):
        frame, ticks = _timed(table, layout, options, "--totals")
        named = [name for name in frame.columns if words.same_name(name, layout.parent or "")]
        texts = [column.name for column in frame if not holds_numbers(column)]
        repeated = frame.columns[:1] if ticks.is_duplicated().mean() > 0.5 else []  # type: ignore[operator]
        if key := next(iter([*named, *texts, *repeated]), None):
            numbers = [name for name in frame.columns if name != key and name not in texts]
            main = [name for name in numbers if words.same_name(name, layout.channels[0])] or numbers
            if len(main) != 1:
                raise InputError(f"--totals needs one column of numbers, or one named {quoted(layout.channels[0])}")
            rows = _long(table, main, ticks, notes).with_columns(site=tidied(as_text(frame[key])))
        else:
            rows = _long(table, frame.columns, ticks, notes).with_columns(site="name")
        rows = _settled(rows.with_columns(by=pl.lit(""), name=pl.lit("")), layout)
    wording = "The totals of {parents:#parent}, in {rows:#reading}."
    notes.append(noted("parents", wording, parents=rows["site"].n_unique(), rows=len(rows)))
    return rows, [note.about(table.name) for note in notes]


def read_context(
    source: Any, attributes: Sequence[str], layout: Layout, options: FileOptions
) -> tuple[pl.DataFrame, list[Note]]:
    """It holds for all entities, unless it has a column of their ids or of one of their `attributes`."""
    table = read_cells(source, options)
    notes = list(table.notes)
    with naming(table.name):
        frame, ticks = _timed(table, layout, options, "--context")
        known = {"entity": "entity", **dict.fromkeys(layout.shape.id, "entity"), **{name: name for name in attributes}}
        keys = [(name, known[own]) for own in known for name in frame.columns if words.same_name(name, own)]
        key, by = keys[0] if keys else (None, "")
        names = [column.name for column in frame if column.name != key and holds_numbers(column)]
        if not names or (not key and ticks.is_duplicated().mean() > 0.5):  # type: ignore[operator]
            raise InputError(
                "--context needs a time and numbers; and, if they differ by site, a column that the sites have too, "
                f"such as {listed(list(known), 4)}"
            )
        site = pl.concat([tidied(as_text(frame[key]))] * len(names)) if key else pl.lit("")
        rows = _settled(
            _long(table, names, ticks, notes).with_columns(pl.col("name").str.to_lowercase(), site=site, by=pl.lit(by)),
            layout,
        )
    notes.append(noted("context", "Context: {names:listed}, to which each entity has its own response.", names=names))
    return rows, [note.about(table.name) for note in notes]


def continued(earlier: pl.DataFrame | None, later: pl.DataFrame | None) -> pl.DataFrame | None:
    """Later rows add to the earlier ones, and correct them."""
    if earlier is None or later is None:
        return later if earlier is None else earlier
    return pl.concat([earlier, later]).unique(KEYS, keep="last").sort(KEYS)


def _timed(table: Table, layout: Layout, options: FileOptions, option: str) -> tuple[pl.DataFrame, pl.Series]:
    """The columns beside the time, and its ticks."""
    names = [name for own in layout.shape.time for name in table.frame.columns if words.same_name(name, own)]
    if not names or len(names) < len(layout.shape.time):
        if not find_time_column(table.frame, options):
            raise InputError(f"{option} needs a column of times; it has {listed(table.frame.columns)}")
        names = list(find_time_columns(table.frame, options))
    return table.frame.drop(names), side_ticks(table.frame, names, layout, options)


def _long(table: Table, names: Sequence[str], ticks: pl.Series, notes: list[Note]) -> pl.DataFrame:
    shape = Shape("long", (), decimal_hint="," if table.separator == ";" else ".")
    values = {name: numbers_of(table.frame[name], shape, notes).cast(pl.Float64) for name in names}
    if not values:
        raise InputError("it has no column of numbers")
    return pl.concat(pl.DataFrame({"tick": ticks, "value": values[name], "name": name}) for name in names)


def _settled(rows: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Copies count once. A few times with two readings, as when the clocks go back, are left out."""
    rows = rows.select(*KEYS, "value").drop_nulls().unique().sort(KEYS)
    twice = rows.select(KEYS).is_duplicated()
    if twice.sum() > max(0.02 * len(rows), 4 * rows["site"].n_unique()):
        site, tick = rows.filter(twice).select("site", "tick").row(0)
        time = pl.Series([tick]).cast(pl.Datetime("us"))[0] if layout.step.dated else tick
        raise InputError(f"{quoted(site) if site else 'it'} has several readings at {time}; keep one for each time")
    return rows.filter(~twice)
