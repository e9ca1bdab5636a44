"""Several files as one table, their columns matched by name."""

import re
from collections.abc import Sequence

import polars as pl

from oddfleet.data.cells.text import as_text
from oddfleet.data.cells.times import MOMENT
from oddfleet.data.cells.words import folded
from oddfleet.data.files import limits
from oddfleet.data.notes import Note, listed, merged, noted
from oddfleet.errors import InputError


def common_names(files: Sequence[str], columns: Sequence[list[str]]) -> tuple[list[list[str]], list[Note]]:
    """Each file's columns in one spelling, whatever their case and order."""
    spelling: dict[str, str] = {}
    spelled = [[spelling.setdefault(folded(name), name) for name in own] for own in columns]
    spelled = [new if len(set(new)) == len(own) else own for new, own in zip(spelled, columns, strict=True)]
    limits.check_columns(len(spelling))
    # Columns named after dates may differ from file to file.
    worded = [{name for name in own if not re.search(r"\d\d", name)} for own in spelled]
    widest = max(range(len(files)), key=lambda place: len(worded[place]))
    lacking = [place for place, names in enumerate(worded) if names != worded[widest]]
    for place in lacking:
        if not worded[place] < worded[widest] or not worded[place]:
            raise InputError(
                f"{files[place]}: its columns ({listed(spelled[place])}) are not those of {files[widest]} "
                f"({listed(spelled[widest])}); give only files of one kind"
            )
    if not lacking:
        return spelled, []
    wording = "Columns are missing from {files:#file}: {name} has no {absent:listed}."
    count, absent = len({files[place] for place in lacking}), sorted(worded[widest] - worded[lacking[0]])
    return spelled, [noted("missing columns", wording, files=count, name=files[lacking[0]], absent=absent)]


def aligned(files: Sequence[str], frames: Sequence[pl.LazyFrame]) -> tuple[list[pl.LazyFrame], list[Note]]:
    """The frames, all with the same columns and types."""
    columns = [frame.collect_schema().names() for frame in frames]
    spelled, notes = common_names(files, columns)
    frames = [
        frame if old == new else frame.rename(dict(zip(old, new, strict=True)))
        for frame, old, new in zip(frames, columns, spelled, strict=True)
    ]
    schemas = [frame.collect_schema() for frame in frames]
    types: dict[str, set[pl.DataType]] = {}
    for schema in schemas:
        for name, kind in schema.items():
            types.setdefault(name, set()).update([kind] if kind != pl.Null else [])
    common = {name: _common_type(kinds) for name, kinds in types.items()}

    def fitted(name: str, own: pl.DataType | None) -> pl.Expr:
        if own is not None and own.is_float() and common[name] == pl.String:
            return pl.col(name).map_batches(as_text, pl.String, is_elementwise=True)
        return (pl.lit(None) if own is None else pl.col(name)).cast(common[name]).alias(name)

    return [
        frame.with_columns(
            fitted(name, schema.get(name)) for name in common if schema.get(name) != common[name]
        ).select(pl.selectors.by_name(common))
        for frame, schema in zip(frames, schemas, strict=True)
    ], notes


def notes_of_files(files: Sequence[tuple[str, Sequence[Note], int]]) -> list[Note]:
    """From the name, the notes and the number of rows of each file."""
    if len(files) == 1:
        return list(merged(files[0][1]))
    empty = [name for name, _, rows in files if not rows]
    notes = [noted("files", "Read {files:#file}.", files=len(files) - len(empty))]
    own = merged(note.about(name) for name, notes, rows in files if rows for note in notes)
    notes += own if len(own) <= 4 else merged(note.about("In the files") for note in own)
    if empty:
        notes.append(
            noted("empty files", "Skipped {files:#empty file}: {names:listed3}.", files=len(empty), names=empty)
        )
    return notes


def _common_type(kinds: set[pl.DataType]) -> pl.DataType:
    if len(kinds) < 2:
        return next(iter(kinds), pl.Null())
    if all(kind.is_numeric() for kind in kinds):
        return pl.concat([pl.DataFrame(schema={"": kind}) for kind in kinds], how="vertical_relaxed").dtypes[0]
    zones = {getattr(kind, "time_zone", None) for kind in kinds}
    if all(kind in (pl.Date, pl.Datetime) for kind in kinds) and len(zones) == 1:
        return pl.Datetime(MOMENT.time_unit, zones.pop())
    return pl.String()
