"""Text files as tables of text cells: at once, quickly where they are regular, or a block at a time."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.numbers import PLAIN_WHOLE, shows_point
from oddfleet.data.files import limits
from oddfleet.data.files.dialect import (
    HEAD_BYTES,
    SEPARATORS,
    Dialect,
    find_dialect,
    find_separator,
    head_of,
    quoted_by_the_book,
    split,
    whole_records,
)
from oddfleet.data.files.encoding import decoded
from oddfleet.data.files.grid import Cells, numbered, to_cells
from oddfleet.data.files.header import HEAD_ROWS, find_header
from oddfleet.data.files.sources import Source
from oddfleet.data.options import FileOptions

LARGE_BYTES = 1 << 23

_PADDED = "\x1fpadded"
_YEAR_1000 = -354_285


def read_delimited(content: bytes, options: FileOptions) -> Cells:
    """Read UTF-8 text."""
    content = with_newlines(content)
    separator = find_separator(head_of(content), options)
    grid = split(content, separator)
    return _below_header(grid, _lines_of(grid, content, 1), Dialect(separator, find_header(grid, options)))


def read_blocks(
    chunks: Iterable[bytes], options: FileOptions, dialect: Dialect | None = None, ends: bool = True
) -> Iterator[Cells]:
    """Read a file from chunks of whole lines. With a `dialect` they begin below its header; `ends` if they end it."""
    rest, line = b"", 1
    for (text, encoding), following in pairwise(chain(decoded(chunks, options.encoding), [None])):  # type: ignore[misc]
        rest, starts = with_newlines(rest + text), dialect is None
        dialect = dialect or find_dialect(head_of(rest), options)
        end = whole_records(rest, dialect.separator) if following else len(rest)
        end = end if len(rest) - end <= limits.CELL_BYTES else len(rest)  # A quote that is never closed.
        block, rest = rest[:end], rest[end:]
        if block:
            grid = dialect.rows(block)
            header = replace(dialect.header, names=grid.columns)
            own = Dialect(dialect.separator, header if starts else replace(header, first_row=0, notes=()))
            cells = _below_header(grid, _lines_of(grid, block, line), own, ends and not following)
            yield cells.encoded(encoding, options)
            line += block.count(b"\n")


def with_newlines(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _lines_of(grid: pl.DataFrame, content: bytes, first: int) -> pl.Series:
    """The line on which each row starts. A quoted cell may take several."""
    if grid.height >= content.count(b"\n") + (not content.endswith(b"\n")):
        return numbered(grid.height, first)
    inner = grid.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
    return numbered(grid.height, first) + inner.cum_sum() - inner


def _below_header(grid: pl.DataFrame, lines: pl.Series, dialect: Dialect, ends: bool = True) -> Cells:
    return to_cells(grid, dialect.header, lines, dialect.separator, ends)


def split_again(cells: Cells, options: FileOptions) -> Cells:
    """A spreadsheet that expected another separator puts each whole line in one cell, and saves it so."""
    if cells.frame.dtypes != [pl.String] or options.separator:
        return cells
    lines = cells.frame.to_series()
    marks = [mark for mark in SEPARATORS if lines.name.count(mark) > 1]
    if not any(lines.head(HEAD_ROWS).str.contains(mark, literal=True).all() for mark in marks):
        return cells
    again = read_delimited(f"{lines.name}\n{lines.str.join(chr(10)).item()}".encode(), replace(options, header=None))
    own = (
        None
        if cells.lines is None or again.lines is None
        else cells.lines.gather(again.lines.clip(2, len(lines) + 1) - 2)
    )
    return replace(again, notes=(*cells.notes, *again.notes), lines=own)


def read_large(source: Source, options: FileOptions) -> Cells | None:
    """The quick way for a large, regular UTF-8 file, or None: straight from disk, with plain columns typed at once."""
    if source.size < LARGE_BYTES or options.header is not None:
        return None
    with suppress(pl.exceptions.PolarsError, UnicodeError):
        start = source.read(HEAD_BYTES + 1)
        if b"\0" in start or start.count(b"\r") != start.count(b"\r\n") + start.endswith(b"\r") or b"\n" not in start:
            return None
        start = start[: start.rindex(b"\n") + 1].removeprefix(b"\xef\xbb\xbf")
        dialect = find_dialect(head := head_of(start), options)
        regular = dialect.first_row == 1 and not dialect.notes and quoted_by_the_book(start, dialect.separator)
        if not regular or len(dialect.names) > 1000:
            return None
        lines = sum(chunk.count(b"\n") + (not chunk.endswith(b"\n")) for chunk in source.chunks(HEAD_BYTES))
        limits.check_rectangle(lines, len(dialect.names), source.size)
        ids = str(getattr(options, "id", None) or "").lower()
        kinds = {
            cells.name: pl.String if cells.name.lower() in ids else _plain_type(cells[1:].drop_nulls(), options)
            for cells in dialect.rows(head)
        }
        rows = _read_typed(source, dialect.separator, kinds)
        if rows is not None and rows.height == lines - 1 and all(_as_written(column) for column in rows):
            return to_cells(rows, replace(dialect.header, first_row=0), numbered(rows.height, 2), dialect.separator)
    return None


def _plain_type(cells: pl.Series, options: FileOptions) -> type[pl.DataType]:
    """The type of a column that starts as programs write it. If a later cell differs, the slow way takes over."""
    if cells.is_empty():
        return pl.String
    if cells.str.contains(PLAIN_WHOLE).all():
        return pl.Int64
    if options.date_format is None and cells.str.contains(r"^\d{4}-\d\d-\d\d$").all():
        return pl.Date
    if cells.name in words.ENTITY or cells.name in words.CODE:  # Till 1.10 is not till 1.1.
        return pl.String
    decimals = options.decimal != "," and shows_point(cells) and not cells.cast(pl.Float64, strict=False).has_nulls()
    return pl.Float64 if decimals else pl.String


def _read_typed(source: Source, separator: str, kinds: dict[str, type[pl.DataType]]) -> pl.DataFrame | None:
    # Whole numbers that may be ids pass through text, so that a leading zero cannot vanish unseen.
    codes = [name for name, kind in kinds.items() if kind == pl.Int64 and not words.is_measure(name)]
    dates = [name for name, kind in kinds.items() if kind == pl.Date]
    schema = kinds | dict.fromkeys(codes + dates, pl.String)
    text = pl.scan_csv(source.content, separator=separator, has_header=False, skip_rows=1, schema=schema, glob=False)
    padded = [pl.col(name).str.starts_with("0") & (pl.col(name) != "0") for name in codes]
    rows = text.with_columns(
        pl.col(codes).cast(pl.Int64),
        pl.col(dates).str.to_date("%Y-%m-%d", cache=False),
        pl.any_horizontal(padded or [False]).alias(_PADDED),
    ).collect(engine="streaming")
    return None if rows[_PADDED].any() else rows.drop(_PADDED)


def _as_written(column: pl.Series) -> bool:
    if column.dtype == pl.Date:
        return (column.to_physical() > _YEAR_1000).all()
    if column.dtype == pl.Float64:
        return math.isfinite(column.sum())
    return True
