"""The inputs of a table's scan: its rows, known-normal rows, labels, rules and generalisation trees."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.text import as_text, tidied
from oddfleet.data.files.encoding import to_utf8
from oddfleet.data.files.table import read_cells
from oddfleet.data.known.labels import Labels, read_labels
from oddfleet.data.layout.ids import clean_ids
from oddfleet.data.notes import listed, naming, noted, quoted
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.detectors.columns import TableColumn
from oddfleet.detectors.estimators.generalisation import Lineages
from oddfleet.errors import InputError
from oddfleet.table.source import SourceTable


def stacked(table: SourceTable, normal: SourceTable) -> pl.DataFrame:
    """The table, and below it the known-normal rows: nulls in a column that they lack."""
    spelled = {words.folded(name).replace(" ", ""): name for name in normal.frame.columns}
    columns = []
    for ours in table.frame:
        name = ours.name if ours.name in normal.frame else spelled.get(words.folded(ours.name).replace(" ", ""))
        other = normal.frame[name] if name else ours.clear(len(normal.frame))
        if not ours.count() or not other.count():
            kind = other.dtype if other.count() else ours.dtype
            ours, other = ours.cast(kind, strict=False), other.cast(kind, strict=False)
        elif ours.dtype.is_numeric() and other.dtype.is_numeric():
            ours, other = (
                (ours, other) if ours.dtype == other.dtype else (ours.cast(pl.Float64), other.cast(pl.Float64))
            )
        elif ours.dtype in (pl.Date, pl.Datetime) and other.dtype in (pl.Date, pl.Datetime):
            ours, other = _on_the_clock(ours), _on_the_clock(other)
        elif ours.dtype.is_temporal() != other.dtype.is_temporal():
            raise InputError(f"{normal.name}: column {quoted(other.name)} holds times in only one of the two tables")
        elif ours.dtype != other.dtype:
            ours, other = as_text(ours), as_text(other)
        columns.append(pl.concat([ours, other.alias(ours.name)]))
    return pl.DataFrame(columns)


def check_trained(frame: pl.DataFrame, scored: Sequence[str], table: SourceTable, normal: SourceTable) -> None:
    """`frame` is `stacked`: each column to be scored needs known-normal values."""
    if lacking := [name for name in scored if not frame[name][len(table.frame) :].count()]:
        raise InputError(f"{normal.name}: no values for {listed(lacking)}; add them, or name them in --ignore")


def _on_the_clock(times: pl.Series) -> pl.Series:
    return (times if times.dtype == pl.Date else times.dt.replace_time_zone(None)).cast(pl.Datetime("ms"))


def label_column(labels: Any, frame: pl.DataFrame) -> str | None:
    """The table's own column that `labels` names, if it names one and no file."""
    if not isinstance(labels, str) or os.path.exists(labels):
        return None
    if labels.isidentifier():  # More likely a mistyped column than a missing file.
        return words.find_column(frame.columns, labels, "--labels")
    return next((name for name in frame.columns if words.same_name(name, labels)), None)


def row_labels(labels: Any, frame: pl.DataFrame, ids: Sequence[str], options: FileOptions) -> Labels:
    """From a column of the table, a label for each row, or ids with labels. Without an id column, ids are positions."""
    positions = pl.int_range(len(frame), eager=True).cast(pl.String)
    if (name := label_column(labels, frame)) is not None:
        labels, ids = pl.DataFrame({"entity": positions, "label": frame[name]}), ()
    elif _is_one_a_row(labels, len(frame)):
        values = np.array(labels, dtype=float)
        counts = {"confirmed": int((values == 1).sum()), "cleared": int((values == 0).sum())}
        return Labels(values, (noted("labels", "Labels: {confirmed:,} confirmed and {cleared:,} cleared.", **counts),))
    elif isinstance(labels, str | os.PathLike) or hasattr(labels, "columns"):
        given = read_cells(labels, options.for_side_files(), allow_empty=True).frame.columns
        named = [name for name in ids if any(words.same_name(name, other) for other in given)]
        ids = named or (() if "row" in map(words.folded, given) else ids)
    keys = [clean_ids(frame[name]).fill_null("") for name in ids]
    key = max(keys, key=lambda column: column.n_unique(), default=positions.alias("row"))
    side = options.for_side_files()
    distinct = key.unique(maintain_order=True)
    found = read_labels(labels, distinct, ReadOptions(id=[key.name], decimal=side.decimal, date_order=side.date_order))
    return Labels(found.values[key.cast(pl.Enum(distinct)).to_physical().to_numpy()], found.notes)


def _is_one_a_row(labels: Any, count: int) -> bool:
    if isinstance(labels, str | os.PathLike | dict | set) or hasattr(labels, "columns"):
        return False
    try:
        values = np.array(labels, dtype=float)
    except (TypeError, ValueError):
        return False
    return values.shape == (count,) and bool(np.isin(values[~np.isnan(values)], (0, 1)).all())


def read_rules(rules: Any) -> list[str]:
    """A list of rules, or a text file with one on each line. A line that starts with # is a comment."""
    name = "the rules"
    if isinstance(rules, str | os.PathLike):
        try:
            with naming(name := os.fspath(rules)):
                rules = to_utf8(Path(name).read_bytes(), None)[0].decode("utf-8-sig").splitlines()
        except OSError as error:
            raise InputError(f"{name}: cannot be read; give --rules a text file with a rule a line") from error
    if not (texts := [text.strip() for text in rules if text.strip() and not text.lstrip().startswith("#")]):
        raise InputError(f"{name}: there is no rule; write one such as: amount > 500 and country != FR")
    return texts


def read_trees(trees: Any, columns: Sequence[TableColumn], options: FileOptions) -> dict[int, Lineages]:
    """A table whose rows are a column's name, one of its values, and that value's ancestors, the nearest first."""
    table = read_cells(trees, options.for_side_files())
    places = {column.name: place for place, column in enumerate(columns) if column.kind == "category"}
    found: dict[int, dict[float, tuple[str, ...]]] = {}
    with naming(table.name):
        if table.frame.width < 3 or not places:
            raise InputError("--trees needs the columns column, value and group, and a table that has categories")
        for name, value, *ancestors in pl.DataFrame([tidied(as_text(column)) for column in table.frame]).rows():
            place = places[words.find_column(list(places), name or "", "--trees")]
            if (code := columns[place].value(value or "")) >= 0:
                lineage = tuple(filter(None, ancestors))
                if found.setdefault(place, {}).setdefault(code, lineage) != lineage:
                    raise InputError(f"{quoted(value)} of {quoted(name)} is in two groups; keep one of its rows")
    return dict(found)
