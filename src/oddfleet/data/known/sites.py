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
from oddfleet.data.known.by_site import continued, read_context, read_totals
from oddfleet.data.known.exempt import read_events
from oddfleet.data.known.moves import date_column, split_moves
from oddfleet.data.known.restarts import read_restarts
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
    moves: pl.DataFrame | None = None
    """ENTITY, the tick `from` which a `column` of the sites changed, and its `old` and `new` text."""
    restarts: pl.DataFrame | None = None
    """ENTITY, the tick `from` which it is a new one, and the `cause`."""
    totals: pl.DataFrame | None = None
    """The parents' readings and the context, as `by_site` has them."""
    context: pl.DataFrame | None = None


def filled_in(known: Known, earlier: Known) -> Known:
    """Tables that were given again replace the earlier ones, but totals and context carry on from them."""
    given = {name: table for name, table in vars(known).items() if table is not None}
    given |= {} if known.sites is None else {"moves": known.moves}
    carried = {name: continued(getattr(earlier, name), getattr(known, name)) for name in ("totals", "context")}
    return replace(earlier, **given | carried)


def read_known(
    options: ReadOptions,
    entities: pl.Series,
    layout: Layout,
    own_columns: Sequence[str] | None = None,
    attributes: Sequence[str] = (),
) -> tuple[Known, list[Note]]:
    """The side tables, matched with the whole fleet's ids.

    Given the readings' `own_columns`, the group, links and parent must be among those or the sites'. `attributes`
    are those of earlier readings.
    """
    side = replace(options.for_side_files(), encoding=options.encoding or layout.encoding)
    sites = moves = events = restarts = totals = context = None
    notes: list[Note] = []
    if options.sites is not None:
        sites, moves, own = read_sites(options.sites, entities, layout, side)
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
    if own_columns is not None:
        _check_ties(options, list(dict.fromkeys([*own_columns, *columns])))
    if options.restarts is not None:
        restarts, own = read_restarts(options.restarts, entities, layout, side)
        notes += own
    if options.totals is not None:
        if not layout.parent:
            raise InputError(
                "--totals needs a scan with --parent, the column of the sites that names each one's parent"
            )
        totals, own = read_totals(options.totals, layout, side)
        notes += own
    if options.context_table is not None:
        context, own = read_context(options.context_table, [*(own_columns or ()), *columns, *attributes], layout, side)
        notes += own
    return Known(sites, events, moves, restarts, totals, context), notes


def _check_ties(options: ReadOptions, columns: list[str]) -> None:
    if options.parent and options.totals is None:
        raise InputError("--parent needs --totals, a table of the parents' own readings")
    for option, names in (("--link", options.link), ("--parent", options.parent)):
        if names and not columns:
            raise InputError(f"no column for {option}; give a table that has it with --sites")
        words.find_columns(columns, names, option)


def read_sites(
    sites: Any, entities: pl.Series, layout: Layout, options: FileOptions
) -> tuple[pl.DataFrame, pl.DataFrame | None, list[Note]]:
    """Each entity's latest row, and the moves before it, if there are any."""
    table, moves = read_cells(sites, options), None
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
        frame = frame.with_columns(ids.alias(ENTITY))
        kept = frame[ENTITY].is_not_null() & frame.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        frame = frame.filter(kept)
        if frame[ENTITY].is_duplicated().any() and (date := date_column(frame.columns)):
            latest, moves = split_moves(frame.with_columns(table.frame[date].filter(kept)), date, layout, options)
            frame = frame.filter(latest).drop(date)
        if len(twice := frame.filter(pl.col(ENTITY).is_duplicated())):
            raise InputError(
                f"the id {quoted(twice[ENTITY].min())} has rows that differ in {listed(columns)}; keep one "
                "row for each id, or date them in a column 'from'"
            )
    notes = [*table.notes, *typing, *matched]
    found = np.unique(places[places >= 0])
    wording = "Joined {names:listed} to {entities:#entity}." if frame.width > 1 else "It has no column beside the ids."
    notes.append(noted("sites", wording, names=frame.drop(ENTITY).columns, entities=len(found)))
    if moves is not None:
        wording = "{moves:#dated change} of {entities:#entity}."
        notes.append(noted("moves", wording, moves=moves.n_unique([ENTITY, "from"]), entities=moves[ENTITY].n_unique()))
    if len(found) < len(entities):
        lacking = entities.gather(np.setdiff1d(np.arange(len(entities)), found))
        wording = "No row for {count:#entity}, such as {example:quoted}."
        notes.append(noted("no site", wording, count=len(lacking), example=lacking[0]))
    if len(unused := ids.filter(places < 0)):
        wording = "No readings for {count:#row}, such as {example:quoted}."
        notes.append(noted("unused sites", wording, count=len(unused), example=unused[0]))
    return frame, moves, [note.about(table.name) for note in notes]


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
