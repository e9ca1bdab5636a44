"""Entities' attributes: the static columns of the readings, and a table of sites."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.columns import typed_columns
from oddfleet.data.files.table import read_cells
from oddfleet.data.files.writing import unescaped
from oddfleet.data.known.exempt import read_events
from oddfleet.data.layout.ids import find_id_columns, match_ids, row_ids
from oddfleet.data.layout.settled import ENTITY, Layout
from oddfleet.data.notes import Note, listed, naming, noted, quoted
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.errors import InputError


@dataclass(frozen=True)
class Known:
    """Small tables by id, which every partition of the readings shares."""

    sites: pl.DataFrame | None = None
    """ENTITY, and attributes."""
    events: pl.DataFrame | None = None
    """ENTITY (null for all), and the ticks of `start` and `end`, both included."""


def read_known(
    options: ReadOptions, entities: pl.Series, layout: Layout, own_columns: Sequence[str] | None = None
) -> tuple[Known, list[Note]]:
    """The sites and events, matched with the whole fleet's ids.

    Given the readings' `own_columns`, the group must be among those or the sites'.
    """
    side = replace(options.for_side_files(), encoding=options.encoding or layout.encoding)
    sites, events, notes = None, None, []
    if options.sites is not None:
        sites, own = read_sites(options.sites, entities, layout, side)
        notes += own
    if options.exempt is not None:
        events, own = read_events(options.exempt, entities, layout, side)
        notes += own
    group, columns = options.group or layout.group, [] if sites is None else sites.drop(ENTITY).columns
    if options.group and own_columns is not None:
        if not (either := list(dict.fromkeys([*own_columns, *columns]))):
            raise InputError(f"no column {quoted(group)} for --group; add it, or give a table that has it with --sites")
        words.find_column([group] if group in either else either, options.group, "--group")
    if sites is not None and group and group not in columns:  # The group goes by the name that the user gave it.
        sites = sites.rename({name: group for name in columns if words.same_name(name, group)})
    return Known(sites, events), notes


def read_sites(
    sites: Any, entities: pl.Series, layout: Layout, options: FileOptions
) -> tuple[pl.DataFrame, list[Note]]:
    table = read_cells(sites, options)
    with naming(table.name):
        columns = find_id_columns(table.frame, entities, layout.shape.id, False)
        ids = (
            unescaped(row_ids(table.frame, columns).cast(pl.String))
            if table.separator
            else row_ids(table.frame, columns).cast(pl.String)
        )
        places, matched = match_ids(ids, entities)
        if (places < 0).all():
            raise InputError(
                f"no column holds the ids of the readings (such as {quoted(entities[0])}); give --sites a "
                f"column named {listed(layout.shape.id)}"
            )
        frame, typing = _typed(table.frame.drop(columns), options, table.separator, table.written)
        frame = frame.with_columns(ids.alias(ENTITY)).drop_nulls(ENTITY).unique(maintain_order=True)
        if len(twice := frame.filter(pl.col(ENTITY).is_duplicated())):
            raise InputError(
                f"the id {quoted(twice[ENTITY].min())} has rows that differ in {listed(columns)}; keep one "
                "row for each id"
            )
    notes = [*table.notes, *typing, *matched]
    found = np.unique(places[places >= 0])
    wording = "Joined {names:listed} to {entities:#entity}." if frame.width > 1 else "It has no column beside the ids."
    notes.append(noted("sites", wording, names=frame.drop(ENTITY).columns, entities=len(found)))
    if len(found) < len(entities):
        lacking = entities.gather(np.setdiff1d(np.arange(len(entities)), found))
        wording = "No row for {count:#entity}, such as {example:quoted}."
        notes.append(noted("no site", wording, count=len(lacking), example=lacking[0]))
    if len(unused := ids.filter(places < 0)):
        wording = "No readings for {count:#row}, such as {example:quoted}."
        notes.append(noted("unused sites", wording, count=len(unused), example=unused[0]))
    return frame, [note.about(table.name) for note in notes]


def _typed(
    frame: pl.DataFrame, options: FileOptions, separator: str | None, written: bool
) -> tuple[pl.DataFrame, list[Note]]:
    """Attributes are only carried along, so one that is ambiguous or partly text stays as it was written."""
    columns, notes = [], []
    for column in frame:
        try:
            typed, own = typed_columns(column.to_frame(), options, separator, written)
        except InputError:
            typed, own = column.to_frame(), []
        lossless = typed.to_series().null_count() == column.null_count() or typed.dtypes[0] == pl.String
        columns.append(typed.to_series() if lossless else column)
        notes += own if lossless else []
    return pl.DataFrame(columns), notes


def join_attributes(entities: pl.Series, own: pl.DataFrame, known: Known) -> pl.DataFrame:
    """A row per entity: the data's static columns, and the sites' columns, which win over those of the same name."""
    frame = entities.to_frame(ENTITY)
    if own.width > 1:
        frame = frame.join(own.cast({ENTITY: pl.String}), on=ENTITY, how="left", maintain_order="left")
    if known.sites is not None:
        places = match_ids(known.sites[ENTITY], entities)[0]
        exact = known.sites[ENTITY].is_in(entities.implode()).to_numpy()
        rows = np.full(len(entities), -1)
        for usable in (places >= 0, exact):
            rows[places[usable]] = np.flatnonzero(usable)
        picks = pl.Series(rows).replace(-1, None)
        frame = frame.with_columns(column.gather(picks) for column in known.sites.drop(ENTITY))
    return frame.drop(ENTITY) if frame.width > 1 else pl.DataFrame()


def own_attributes(beside: pl.DataFrame, layout: Layout, written: bool) -> pl.DataFrame:
    """Each entity's commonest value of each attribute."""
    frame = pl.DataFrame(schema={ENTITY: beside[ENTITY].dtype})
    for name in layout.attributes:
        if name in beside:
            counts = beside.group_by(ENTITY, name).len("\x1frows").drop_nulls(name)
            usual = counts.sort("\x1frows", name).unique(ENTITY, keep="last").drop("\x1frows")
            frame = frame.join(usual, on=ENTITY, how="full", coalesce=True)
    typed = _typed(frame.drop(ENTITY), layout.shape.options, None, written)[0]
    return frame.with_columns(typed.get_columns())
