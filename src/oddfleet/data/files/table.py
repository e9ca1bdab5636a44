"""Any input as one table."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from oddfleet.data.cells.columns import typed_columns
from oddfleet.data.cells.numbers import parse_numbers
from oddfleet.data.cells.text import as_text
from oddfleet.data.cells.times import MOMENT, parse_times
from oddfleet.data.cells.words import folded
from oddfleet.data.files import limits
from oddfleet.data.files.delimited import read_delimited, read_large, split_again, to_utf8
from oddfleet.data.files.grid import Cells
from oddfleet.data.files.records import read_frame, read_json, read_parquet
from oddfleet.data.files.sources import Source, find_sources
from oddfleet.data.files.workbook import read_workbook
from oddfleet.data.layout.timecolumns import find_time_column, find_time_columns, times_of
from oddfleet.data.notes import counted, listed, naming
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

__all__ = [
    "Table",
    "find_time_column",
    "find_time_columns",
    "parse_numbers",
    "parse_times",
    "read_cells",
    "read_table",
    "times_of",
]


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    """Rows in input order."""
    notes: tuple[str, ...]
    """What was skipped or retyped: a sentence each, for the run's summary."""
    name: str
    """What messages call the input."""
    parts: tuple[tuple[str, int], ...] = ()
    """The name of each file or sheet, without its ending, and its number of rows."""
    separator: str | None = None
    written: bool = False
    """Was it saved as text or in a sheet, rather than with a type for each column?"""


@dataclass(frozen=True)
class _Part:
    name: str
    stem: str
    cells: Cells


def read_table(data: Any, options: FileOptions | None = None) -> Table:
    """Read a path, folder, pattern, "-", dataframe, or a list of those, and give each column its type."""
    options = options or FileOptions()
    table = read_cells(data, options)
    with naming(table.name):
        frame, notes = typed_columns(table.frame, options, table.separator, table.written)
    return replace(table, frame=frame, notes=(*table.notes, *notes))


def read_cells(data: Any, options: FileOptions | None = None, *, allow_empty: bool = False) -> Table:
    """As `read_table`, but text is still text, so that ids are as they were written."""
    options = options or FileOptions()
    several = isinstance(data, list | tuple) and all(_is_path(item) or hasattr(item, "columns") for item in data)
    parts = [part for item in (data if several else [data]) for part in _read_parts(item, options)]
    if not parts:
        raise InputError("no input was given; name a file, a folder or a table")
    filled = [part for part in parts if part.cells.frame.height] or parts[:1]
    name = parts[0].name
    if len(parts) > 1:
        name = os.fspath(data) if _is_path(data) else f"{name} and {len(parts) - 1:,} more"
    first = filled[0].cells
    if first.frame.is_empty() and not allow_empty:
        raise InputError(f"{name}: it is empty, with no rows of data; export it again")
    sizes = tuple((part.stem, part.cells.frame.height) for part in filled)
    if len(parts) == 1:
        return Table(first.frame, first.notes, name, sizes if parts[0].stem else (), first.separator, first.written)
    frame, notes = _stack(filled)
    if empty := [part.name for part in parts if not part.cells.frame.height]:
        notes.append(f"Skipped {counted(len(empty), 'empty file')}: {listed(empty, 3)}.")
    return Table(frame, tuple(notes), name, sizes, first.separator, any(part.cells.written for part in filled))


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _read_parts(data: Any, options: FileOptions) -> Iterator[_Part]:
    if not _is_path(data):
        with naming("the table"):
            cells = read_frame(data)
        yield _Part("the table", "", cells)
        return
    for source in find_sources(data):
        with naming(source.name):
            sheets = _read_source(source, options)
        for sheet, cells in sheets.items():
            if len(sheets) > 1:
                yield _Part(f"{source.name} [{sheet}]", sheet, cells)
            else:
                yield _Part(
                    source.name, source.stem, _with_folder_columns(cells, source.name.removeprefix(os.fspath(data)))
                )


def _read_source(source: Source, options: FileOptions) -> dict[str, Cells]:
    """The content decides the format: exports often carry the wrong ending."""
    start = source.read(64)
    if start.startswith(b"PAR1"):
        return {"": read_parquet(source)}
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return {sheet: split_again(cells, options) for sheet, cells in read_workbook(source, options).items()}
    if start.startswith((b"%PDF", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff")) or re.match(
        rb"(?i)\s*<(?:\?xml|!doc|html|table)", start
    ):
        raise InputError("not a table that can be read; save it as CSV, xlsx, Parquet or JSON Lines")
    json_start = rb'\s*(?:\[\s*)?\{\s*"'
    if not re.match(json_start, start) and (cells := read_large(source, options)):
        return {"": cells}
    content, notes = to_utf8(source.read(), options.encoding)
    if not content or content.isspace():
        return {"": Cells(pl.DataFrame())}
    is_json = re.match(json_start, content) or source.name.lower().endswith((".json", ".jsonl", ".ndjson"))
    cells = read_json(content) if is_json else split_again(read_delimited(content, options), options)
    return {"": replace(cells, notes=(*notes, *cells.notes))}


def _with_folder_columns(cells: Cells, below: str) -> Cells:
    """Spark and its like keep a column in the names of folders: `date=2024-01-31/part-0.parquet`."""
    pairs = re.findall(r"(\w+)=([^/\\]*)[/\\]", below)
    added = [pl.lit(value).alias(name) for name, value in pairs if name not in cells.frame.columns]
    return replace(cells, frame=cells.frame.with_columns(added)) if added and cells.frame.height else cells


def _stack(parts: list[_Part]) -> tuple[pl.DataFrame, list[str]]:
    """One table from several, matching columns by name whatever their case and order."""
    spelling: dict[str, str] = {}
    frames, notes = [], [f"Read {counted(len(parts), 'file')}."]
    for part in parts:
        frame = part.cells.frame
        renamed = [spelling.setdefault(folded(name), name) for name in frame.columns]
        frames.append(
            frame.rename(dict(zip(frame.columns, renamed, strict=True))) if len(set(renamed)) == frame.width else frame
        )
    limits.check_columns(len(spelling))
    # Columns named after dates may differ from file to file.
    worded = [{name for name in frame.columns if not re.search(r"\d\d", name)} for frame in frames]
    widest = max(range(len(parts)), key=lambda place: len(worded[place]))
    lacking = [place for place, names in enumerate(worded) if names != worded[widest]]
    for place in lacking:
        if not worded[place] < worded[widest] or not worded[place]:
            raise InputError(
                f"{parts[place].name}: its columns ({listed(frames[place].columns)}) are not those of "
                f"{parts[widest].name} ({listed(frames[widest].columns)}); give only files of one kind"
            )
    if lacking:
        absent = sorted(worded[widest] - worded[lacking[0]])
        notes.append(
            f"Columns are missing from {counted(len(lacking), 'file')}: {parts[lacking[0]].name} has no "
            f"{listed(absent)}."
        )
    noted = [f"{part.name}: {note}" for part in parts for note in part.cells.notes]
    notes += noted if len(noted) <= 4 else [*noted[:3], f"There are {len(noted) - 3:,} more such notes on other files."]
    return pl.concat(_with_common_types(frames), how="diagonal_relaxed"), notes


def _with_common_types(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    types: dict[str, set[pl.DataType]] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            types.setdefault(name, set()).update([dtype] if dtype != pl.Null else [])
    mixed = {name: kinds for name, kinds in types.items() if len(kinds) > 1 and not all(k.is_numeric() for k in kinds)}

    def common(column: pl.Series) -> pl.Series:
        naive = all(
            kind in (pl.Date, pl.Datetime) and not getattr(kind, "time_zone", None) for kind in mixed[column.name]
        )
        return column.cast(MOMENT) if naive else as_text(column)

    return (
        [frame.with_columns(common(frame[name]) for name in mixed if name in frame) for frame in frames]
        if mixed
        else frames
    )
