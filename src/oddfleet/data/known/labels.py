"""What inspections found: a label for some of the entities."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.text import NO_VALUE, as_text, tidied
from oddfleet.data.files.header import UNNAMED
from oddfleet.data.files.table import Table, read_cells
from oddfleet.data.layout.ids import clean_ids, find_id_columns, match_ids
from oddfleet.data.notes import Note, listed, naming, noted, quoted
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.errors import InputError

_UNREADABLE = -1.0
# Our own ranking's columns. A flag there is our guess, and must never come back as a verdict.
_RANKING = {"rank", "score", "flagged", "status", "reason", "ongoing", "expected", "observed", "shortfall"}


@dataclass(frozen=True)
class Labels:
    values: np.ndarray
    """For each entity: 1 confirmed, 0 cleared, NaN unknown."""
    notes: tuple[Note, ...] = ()
    table: Table | None = None
    """The table as it was read, less its id columns."""
    places: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """Each row's place among the entities, or -1."""
    bare: bool = False
    """No column held labels, so the rows were taken as a list of confirmed cases."""


def read_labels(labels: Any, entities: Iterable[str], options: FileOptions | None = None) -> Labels:
    """Read a file or table of ids and labels, a dict of them, or a bare list or file of confirmed ids.

    Of the `ReadOptions` of a scan, only what holds for any file is used: not the readings' sheet or separator.
    """
    known = pl.Series([str(entity) for entity in entities], dtype=pl.String)
    id_names = words.split_names(options.id) if isinstance(options, ReadOptions) else []
    options = options.for_side_files() if isinstance(options, ReadOptions) else options or FileOptions()
    table = _as_table(labels, known, options)
    values = np.full(len(known), np.nan)
    if table.frame.is_empty():
        return Labels(values, (noted("labels", "no labels.").about(table.name),))
    with naming(table.name):
        columns = find_id_columns(table.frame, known, id_names, bool(table.separator))
        ids = pl.select(pl.concat_str([clean_ids(table.frame[name]) for name in columns], separator=" / ")).to_series()
        table = replace(table, frame=table.frame.drop(columns))
        read = _verdicts(table.frame)
        verdicts = np.ones(len(ids)) if read is None else read
        places, matched = match_ids(ids, known, escaped=bool(table.separator))
        given = ~np.isnan(verdicts)
        if given.any() and (places < 0).all():
            raise InputError(
                f"no id in {listed(columns)} (such as {quoted(ids.drop_nulls().first())}) is an entity of the readings "
                f"(such as {quoted(known.first())}); check the file, and --id"
            )
    confirmed, cleared = (np.unique(places[(places >= 0) & (verdicts == verdict)]) for verdict in (1, 0))
    values[confirmed], values[cleared] = 1, 0
    values[both := np.intersect1d(confirmed, cleared)] = np.nan
    counts = {"confirmed": int((values == 1).sum()), "cleared": int((values == 0).sum())}
    notes = [noted("labels", "{confirmed:,} confirmed and {cleared:,} cleared.", **counts), *table.notes, *matched]
    if len(unknown := ids.filter(given & (places < 0))):
        wording = "Left out {count:#label} whose id is not in the readings: {ids:listed3}."
        notes.append(noted("unused labels", wording, count=len(unknown), ids=unknown.to_list()))
    if len(both):
        wording = "Took {count:#entity} with conflicting labels as unknown: {ids:listed3}."
        notes.append(noted("conflicting labels", wording, count=len(both), ids=known.gather(both).to_list()))
    return Labels(values, tuple(note.about(table.name) for note in notes), table, places, read is None)


def _as_table(labels: Any, known: pl.Series, options: FileOptions) -> Table:
    if isinstance(labels, str | os.PathLike):
        table = read_cells(labels, options, allow_empty=True)
        # With so few columns and all of them text, only the ids can show that the first row is no header.
        header = pl.Series([name for name in table.frame.columns if not UNNAMED.fullmatch(name)], dtype=pl.String)
        is_row = (match_ids(header, known, True)[0] >= 0).any() or (
            table.frame.width == 1 and header.str.contains(r"\d").any()
        )
        if table.frame.is_empty() and len(header) > 2 and (match_ids(header, known, True)[0] >= 0).mean() > 0.5:
            return replace(table, frame=header.to_frame("entity"))
        if is_row and table.written and options.header is None:
            names = ["" if UNNAMED.fullmatch(name) else name for name in table.frame.columns]
            first = pl.DataFrame([names], [f"column {n}" for n in range(1, len(names) + 1)], orient="row")
            rest = table.frame.cast(pl.String).rename(dict(zip(table.frame.columns, first.columns, strict=True)))
            return replace(table, frame=pl.concat([first, rest]))
        return table
    if type(labels).__module__.startswith("pandas") and labels.ndim == 1:
        by_id = (
            labels.index.name
            or type(labels.index).__name__ != "RangeIndex"
            and labels.dropna().nunique() <= 2
            and not (_read(_texts(labels)) == _UNREADABLE).any()
        )
        labels = list(labels.items()) if by_id else list(labels)
    if isinstance(labels, Mapping) and not any(isinstance(value, list | np.ndarray) for value in labels.values()):
        labels = list(labels.items())
    if hasattr(labels, "columns") or isinstance(labels, Mapping) or not isinstance(labels, Iterable):
        return replace(read_cells(labels, options, allow_empty=True), name="the labels")
    rows = list(labels)
    if rows and all(isinstance(row, os.PathLike | Mapping) for row in rows):
        return read_cells(rows, options)
    pairs = [tuple(row[:2]) if isinstance(row, tuple | list) else (row, 1) for row in rows]
    return Table(
        pl.DataFrame({"entity": _texts(pair[0] for pair in pairs), "label": _texts(pair[-1] for pair in pairs)}),
        (),
        "the labels",
    )


def _texts(values: Iterable[object]) -> pl.Series:
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _verdicts(frame: pl.DataFrame) -> np.ndarray | None:
    """From the column that holds labels. None if there is none: the rows are a list of confirmed cases."""
    ours = {"rank", "score"} <= set(map(words.folded, frame.columns))
    names = [name for name in frame.columns[:200] if not (ours and words.folded(name) in _RANKING)]
    read = {name: _read(frame[name]) for name in names}
    named = [name for name in names if words.folded(name) in ("label", "verdict")] or [
        name
        for name in names
        if name in words.LABEL and name not in words.TIME and (np.isnan(read[name]) | (read[name] >= 0)).mean() >= 0.5
    ]
    fitting = named or [
        name for name in names if not ours and (read[name] >= 0).sum() > max(0, (read[name] == _UNREADABLE).sum() - 1)
    ]
    fitting = [name for name in fitting if not np.isnan(read[name]).all()] or fitting[:1]
    if len(fitting) > 1:
        raise InputError(f"{listed(fitting)} could each hold the labels; name the right one 'label'")
    if not fitting:
        if ours:
            raise InputError(
                "this ranking has no column of labels; add one named 'label', with 1 for confirmed and 0 for cleared"
            )
        # Only dates and remarks may stand beside a bare list: anything else could be verdicts in words unknown here.
        if doubtful := [
            name
            for name in names
            if frame[name].count()
            and name not in words.TIME
            and name not in words.REMARK
            and not as_text(frame[name]).str.contains(r"\d[-/.]\d+[-/.]\d").any()
        ]:
            raise InputError(
                f"no column holds labels ({quoted(doubtful[0])} has "
                f"{quoted(frame[doubtful[0]].drop_nulls()[0])}); add one "
                "named 'label', with 1 for confirmed and 0 for cleared, or give only the confirmed ids"
            )
        return None
    verdicts = read[fitting[0]]
    if len(odd := frame[fitting[0]].filter(verdicts == _UNREADABLE)):
        raise InputError(
            f"column {quoted(fitting[0])} has {quoted(odd[0])}, which is no label; write 1 or confirmed, 0 "
            "or cleared, or nothing"
        )
    return verdicts


def _read(column: pl.Series) -> np.ndarray:
    texts = tidied(as_text(column)).str.normalize("NFKC").str.to_lowercase().fill_null("")
    meanings = {text: _meaning(text) for text in texts.unique()[:1000]}
    verdicts = texts.replace_strict(meanings, default=_UNREADABLE, return_dtype=pl.Float64).to_numpy()
    return np.where(texts.str.contains(NO_VALUE).to_numpy(), np.nan, verdicts)


def _meaning(text: str) -> float:
    try:
        return {1.0: 1.0, 0.0: 0.0}.get(float(text.replace(",", ".")), _UNREADABLE)
    except ValueError:
        kinds = ((words.CONFIRMED, 1.0), (words.CLEARED, 0.0), (words.UNDECIDED, np.nan))
        return next((verdict for kind, verdict in kinds if kind.is_all_of(text)), _UNREADABLE)
