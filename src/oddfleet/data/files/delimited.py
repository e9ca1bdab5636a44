"""Text files as a grid of text cells."""

import csv
import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from io import StringIO

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.numbers import PLAIN_WHOLE, shows_point
from oddfleet.data.files import limits
from oddfleet.data.files.grid import Cells, to_cells
from oddfleet.data.files.header import HEAD_ROWS, find_header
from oddfleet.data.files.sources import Source
from oddfleet.data.notes import quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

HEAD_BYTES = 1 << 21
LARGE_BYTES = 1 << 23

_PADDED = "\x1fpadded"
_YEAR_1000 = -354_285
_SEPARATORS = "\t;|,"
_ONE_COLUMN = r"[^\W\d][^,;|\t\n]*(?:\n-?\d+(?:,\d+)?)+\n*"
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_ENCODINGS = (*_UNICODE, "cp1251", "cp1252", "gb18030", "cp932", "cp949")


def to_utf8(content: bytes, given: str | None) -> tuple[bytes, list[str]]:
    import chardet

    whole = len(content) + 1  # The first accent may come late.
    encoding = (
        given or chardet.detect(content, max_bytes=whole, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    )
    if encoding is None:
        raise InputError("not a table: give CSV, Excel, Parquet or JSON, or name its --encoding")
    notes = [] if given or encoding in _UNICODE else [f"Read the text as {encoding}; --encoding overrides that."]
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode(), notes
    except LookupError as error:
        raise InputError(f"--encoding {quoted(encoding)} is unknown; use a name such as utf-8 or cp1252") from error
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"line {line:,} is not {encoding} text; give the file's --encoding") from error


def read_delimited(content: bytes, options: FileOptions) -> Cells:
    """Read UTF-8 text."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head = _head(content)
    separator = options.separator or _find_separator(head)
    return to_cells(_split(content, head, separator), options, separator)


def split_again(cells: Cells, options: FileOptions) -> Cells:
    """A spreadsheet that expected another separator puts each whole line in one cell, and saves it so."""
    if cells.frame.dtypes != [pl.String] or options.separator:
        return cells
    lines = cells.frame.to_series()
    marks = [mark for mark in _SEPARATORS if lines.name.count(mark) > 1]
    if not any(lines.head(HEAD_ROWS).str.contains(mark, literal=True).all() for mark in marks):
        return cells
    split = read_delimited(f"{lines.name}\n{lines.str.join(chr(10)).item()}".encode(), replace(options, header=None))
    return replace(split, notes=(*cells.notes, *split.notes))


def read_large(source: Source, options: FileOptions) -> Cells | None:
    """The quick way for a large, regular UTF-8 file, or None: straight from disk, with plain columns typed at once."""
    if source.size < LARGE_BYTES or options.encoding or options.header is not None:
        return None
    with suppress(pl.exceptions.PolarsError, UnicodeError):
        start = source.read(HEAD_BYTES + 1)
        if b"\0" in start or start.count(b"\r") != start.count(b"\r\n") + start.endswith(b"\r") or b"\n" not in start:
            return None
        head = _head(start[: start.rindex(b"\n") + 1].removeprefix(b"\xef\xbb\xbf"))
        separator = options.separator or _find_separator(head)
        top = _split(head.encode(), head, separator)
        header = find_header(top, options)
        if header.first_row != 1 or header.notes or top.width > 1000 or not _quoted_by_the_book(start, separator):
            return None
        ids = str(getattr(options, "id", None) or "").lower()
        if top.width > 50:
            with source.open() as file:
                lines = sum(block.count(b"\n") for block in iter(lambda: file.read(HEAD_BYTES), b""))
            limits.check_rectangle(lines, top.width, source.size)
        kinds = {
            name: pl.String if name.lower() in ids else _plain_type(cells[1:].drop_nulls().alias(name), options)
            for name, cells in zip(header.names, top, strict=True)
        }
        rows = _read_typed(source, separator, kinds)
        if rows is not None and all(_as_written(column) for column in rows):
            return to_cells(rows, options, separator, header)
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


def _head(content: bytes) -> str:
    lines = content[:HEAD_BYTES].split(b"\n", HEAD_ROWS)
    whole = lines if len(content) <= HEAD_BYTES and len(lines) <= HEAD_ROWS else lines[:-1]
    if not whole:
        limits.check_columns(max(lines[0].count(mark.encode()) for mark in _SEPARATORS))
        raise InputError(f"the first line is longer than the limit of {HEAD_BYTES >> 20} MB; check that it is a table")
    return b"\n".join(whole).decode()


def _widths(head: str, separator: str) -> list[int]:
    unquoted = re.sub(r'"[^"]*"', "x", head)
    return [line.count(separator) + 1 for line in unquoted.split("\n") if line.strip()]


def _find_separator(head: str) -> str:
    """The mark that splits most lines into the same number of cells. Commas come last: they are also in numbers."""
    if stated := re.match(r'"?sep=([ -~\t])"?\r?\n', head, re.IGNORECASE):
        return stated[1]
    agreeing = {}
    for separator in _SEPARATORS:
        widths = _widths(head, separator)
        usual = Counter(width for width in widths if width > 1).most_common(1)
        # Rows may stop short, as where a spreadsheet leaves out the empty cells at their ends.
        split = sum(width > 1 for width in widths)
        agreeing[separator] = (usual[0][1] + split) / 2 if usual and (split > len(widths) / 3 or widths[0] > 1) else 0
    best = max(agreeing.values())
    if not best or re.fullmatch(_ONE_COLUMN, head):
        spaced = set(_widths(head, " "))
        numeric = re.search(r"^\S+(?: \S+)* -?[\d.]+$", head.rstrip().rpartition("\n")[2][-200:])
        return " " if numeric and len(spaced) == 1 and min(spaced) > 2 else "\t"
    return next(separator for separator in _SEPARATORS if agreeing[separator] >= 0.8 * best)


def _split(content: bytes, head: str, separator: str) -> pl.DataFrame:
    width = max(_widths(head, separator), default=1)
    limits.check_rectangle(content.count(b"\n"), width, len(content))
    if _quoted_by_the_book(content, separator):
        with suppress(pl.exceptions.PolarsError):
            schema = {str(place): pl.String for place in range(width)}
            padding = (separator * (width - 1) + " \n").encode()  # polars takes the width from the first line.
            return pl.read_csv(padding + content, separator=separator, has_header=False, schema=schema)[1:]
    return _split_slowly(content.decode(), separator)


def _quoted_by_the_book(content: bytes, separator: str) -> bool:
    """polars is fast, but takes any quote for the edge of a cell; people also type them for inches."""
    head = content if len(content) <= HEAD_BYTES else content[:HEAD_BYTES].rpartition(b"\n")[0]
    edge = re.escape(separator).encode() + rb"\r\n"
    return b'"' not in head or b'"' not in re.sub(rb'(?<![^%b])(?:"[^"]*+")++(?![^%b])' % (edge, edge), b"", head)


def _split_slowly(text: str, separator: str) -> pl.DataFrame:
    for strict in (True, False):
        reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
        rows: list[list[str]] = []
        try:
            for row in reader:
                if not strict and any("\n" in cell for cell in row):
                    raise csv.Error
                rows.append(row)
            break
        except csv.Error as error:
            if not strict:
                raise InputError(
                    f"row {len(rows) + 1:,} has a quote that is never closed, or a cell past the limit of "
                    f"{limits.CELL_BYTES:,} bytes; mend that row"
                ) from error
    width = max(map(len, rows), default=1)
    limits.check_rectangle(len(rows), width, len(text))
    return pl.DataFrame(
        {str(place): [row[place] or None if place < len(row) else None for row in rows] for place in range(width)},
        schema={str(place): pl.String for place in range(width)},
    )
