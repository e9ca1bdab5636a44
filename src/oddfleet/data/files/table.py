"""Any input as one table."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from oddfleet.data.cells.columns import typed_columns
from oddfleet.data.cells.numbers import parse_numbers
from oddfleet.data.cells.times import parse_times
from oddfleet.data.files import nem12, parquet
from oddfleet.data.files.databases.addresses import Address, is_database, public_name
from oddfleet.data.files.databases.queries import read_query
from oddfleet.data.files.delimited import read_delimited, read_large, split_again
from oddfleet.data.files.encoding import to_utf8
from oddfleet.data.files.frames import read_frame
from oddfleet.data.files.grid import Cells, numbered
from oddfleet.data.files.records import read_json
from oddfleet.data.files.sources import Source, find_sources
from oddfleet.data.files.stacking import aligned, notes_of_files
from oddfleet.data.files.workbook import read_workbook
from oddfleet.data.layout.timecolumns import find_time_column, find_time_columns, times_of
from oddfleet.data.notes import Note, naming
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

_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_WORKBOOK = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0")
_NO_TABLE = re.compile(rb"%PDF|\x1f\x8b|\x89PNG|\xff\xd8\xff|(?i:\s*<(?:\?xml|!doc|html|table))")


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    """Rows in input order."""
    notes: tuple[Note, ...]
    """What was skipped or retyped, for the run's summary."""
    name: str
    """What messages call the input."""
    parts: tuple[tuple[str, int], ...] = ()
    """The name of each file or sheet, without its ending, and its number of rows."""
    separator: str | None = None
    written: bool = False
    """Was it saved as text or in a sheet, rather than with a type for each column?"""
    encoding: str | None = None
    """Of the text that was not Unicode."""
    lines: tuple[tuple[str, pl.Series | int], ...] = field(default=(), repr=False)
    """The full name of each file or sheet, and the line of each of its rows, or just their number."""

    def origins(self) -> pl.DataFrame:
        """The `file` and the `line` of each row. A line is a sheet's row, and elsewhere a row's number from 1."""
        return pl.concat(
            pl.DataFrame({"line": numbered(lines) if isinstance(lines, int) else lines}).select(
                pl.lit(name).alias("file"), pl.col("line").cast(pl.Int64)
            )
            for name, lines in self.lines or [(self.name, self.frame.height)]
        )


@dataclass(frozen=True)
class Part:
    """A file, a sheet, a query's result or a dataframe."""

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
    if isinstance(data, Table):
        return data
    options = options or FileOptions()
    parts = [part for item in inputs_of(data) for part in _read_parts(item, options)]
    if not parts:
        raise InputError("no input was given; name a file, a folder or a table")
    table = stacked(parts, name_of(data, [part.name for part in parts]))
    if table.frame.is_empty() and not allow_empty:
        raise InputError(f"{table.name}: it is empty, with no rows of data; export it again")
    return table


def inputs_of(data: Any) -> Sequence[Any]:
    several = isinstance(data, list | tuple) and all(is_path(item) or hasattr(item, "columns") for item in data)
    return data if several else [data]


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def name_of(data: Any, files: Sequence[str]) -> str:
    if len(files) == 1:
        return files[0]
    return public_name(data) if is_path(data) else f"{files[0]} and {len(files) - 1:,} more"


def stacked(parts: Sequence[Part], name: str) -> Table:
    filled = [part for part in parts if part.cells.frame.height] or parts[:1]
    cells = [part.cells for part in filled]
    frame, notes = cells[0].frame, notes_of_files([(p.name, p.cells.notes, p.cells.frame.height) for p in parts])
    if len(filled) > 1:
        frames, missing = aligned([part.name for part in filled], [own.frame.lazy() for own in cells])
        frame, notes = pl.concat(pl.collect_all(frames)), notes + missing
    return Table(
        frame,
        tuple(notes),
        name,
        tuple((part.stem, part.cells.frame.height) for part in filled) if len(parts) > 1 or parts[0].stem else (),
        cells[0].separator,
        any(own.written for own in cells),
        next((own.encoding for own in cells if own.encoding), None),
        tuple((p.name, p.cells.frame.height if p.cells.lines is None else p.cells.lines) for p in filled),
    )


def joined(given: Any, batches: Iterable[Cells]) -> Part:
    """A query's batches as one part."""
    name, cells = Address.of(given).name, list(batches)
    frames = aligned([name] * len(cells), [own.frame.lazy() for own in cells])[0]
    return Part(name, "", replace(cells[0], frame=pl.concat(pl.collect_all(frames), rechunk=True)))


def is_delimited(source: Source) -> bool:
    start = source.read(64).removeprefix(b"\xef\xbb\xbf")
    other = any(kind.match(start) for kind in (_JSON, _WORKBOOK, _NO_TABLE, nem12.START))
    return not (other or parquet.is_parquet(source) or source.name.lower().endswith(_JSON_ENDINGS))


def read_source(source: Source, options: FileOptions) -> Iterator[Part]:
    with naming(source.name):
        sheets = _read_sheets(source, options)
    for sheet, cells in sheets.items():
        if len(sheets) > 1:
            yield Part(f"{source.name} [{sheet}]", sheet, cells)
        else:
            added = folder_columns(source, cells.frame.columns) if cells.frame.height else []
            yield Part(source.name, source.stem, replace(cells, frame=cells.frame.with_columns(added)))


def folder_columns(source: Source, own: Sequence[str]) -> list[pl.Expr]:
    return [pl.lit(value, pl.String).alias(name) for name, value in source.folder_columns.items() if name not in own]


def _read_parts(data: Any, options: FileOptions) -> Iterator[Part]:
    if is_database(data):
        yield joined(data, read_query(data, options))
    elif is_path(data):
        for source in find_sources(data):
            yield from read_source(source, options)
    else:
        with naming("the table"):
            cells = read_frame(data)
        yield Part("the table", "", cells)


def _read_sheets(source: Source, options: FileOptions) -> dict[str, Cells]:
    """The content decides the format: exports often carry the wrong ending."""
    start = source.read(64)
    if parquet.is_parquet(source):
        return {"": parquet.read_parquet(source, options)}
    if _WORKBOOK.match(start):
        return {sheet: split_again(cells, options) for sheet, cells in read_workbook(source, options).items()}
    if _NO_TABLE.match(start):
        raise InputError("not a table that can be read; save it as CSV, xlsx, Parquet or JSON Lines")
    if is_delimited(source) and (cells := read_large(source, options)):
        return {"": cells}
    content, encoding = to_utf8(source.read(), options.encoding)
    if not content or content.isspace():
        cells = Cells(pl.DataFrame())
    elif nem12.START.match(content):
        cells = nem12.read_nem12(content)
    elif _JSON.match(content) or source.name.lower().endswith(_JSON_ENDINGS):
        cells = read_json(content)
    else:
        cells = split_again(read_delimited(content, options), options)
    return {"": cells.encoded(encoding, options)}
