"""How a text file is cut into cells, settled on its first lines. Files, streams, disk and Spark all ask here."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO

import polars as pl

from oddfleet.data.files import limits
from oddfleet.data.files.header import HEAD_ROWS, Header, distinct_names, find_header
from oddfleet.data.notes import Note
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

HEAD_BYTES = 1 << 21
SEPARATORS = "\t;|,"

_ONE_COLUMN = r"[^\W\d][^,;|\t\n]*(?:\n-?\d+(?:,\d+)?)+\n*"
_DECIMALS = r"(?: *+-?[\d.]*+(?:,\d+)?+(?:\n|$))*+"


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: Header

    @property
    def names(self) -> list[str]:
        return self.header.names

    @property
    def first_row(self) -> int:
        """How many rows of titles, names and units come before the data."""
        return self.header.first_row

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.header.notes

    def cells(self, line: str) -> list[str]:
        return next(csv.reader([line.rstrip("\r\n")], delimiter=self.separator, skipinitialspace=True))

    def rows(self, text: str | bytes) -> pl.DataFrame:
        """Lines from below the header, as named columns of text. Cells past the last name get columns too."""
        grid = split(text.encode() if isinstance(text, str) else text, self.separator, len(self.names))
        grid.columns = distinct_names(self.names + [""] * (grid.width - len(self.names)))
        return grid


def find_dialect(head: str, options: FileOptions) -> Dialect:
    head = re.sub(r"\r\n?", "\n", head.removeprefix("\ufeff"))
    separator = find_separator(head, options)
    return Dialect(separator, find_header(split(head.encode(), separator), options))


def whole_records(content: bytes, separator: str) -> int:
    """Where the last record ends that no open quote runs on from."""
    if content.count(b'"') % 2 == 0:
        return content.rfind(b"\n") + 1
    edge = re.escape(separator).encode() + rb"\n"
    records = re.match(rb'(?:(?:[^"\n]++|(?<=[^%b])"|"(?:[^"]++|"")*+")*+\n)*+' % edge, content)
    return records.end() if records else 0


def head_of(content: bytes) -> str:
    lines = content[:HEAD_BYTES].split(b"\n", HEAD_ROWS)
    whole = lines if len(content) <= HEAD_BYTES and len(lines) <= HEAD_ROWS else lines[:-1]
    if not whole:
        limits.check_columns(max(lines[0].count(mark.encode()) for mark in SEPARATORS))
        raise InputError(f"the first line is longer than the limit of {HEAD_BYTES >> 20} MB; check that it is a table")
    return b"\n".join(whole).decode()


def _widths(head: str, separator: str) -> list[int]:
    unquoted = re.sub(r'"[^"]*"', "x", head)
    return [line.count(separator) + 1 for line in unquoted.split("\n") if line.strip()]


def find_separator(head: str, options: FileOptions) -> str:
    """The mark that splits most lines into the same number of cells. Commas come last: they are also in numbers."""
    if options.separator:
        return options.separator
    if options.decimal == "," and re.fullmatch(_DECIMALS, head):
        return "\t"
    if stated := re.match(r'"?sep=([ -~\t])"?\r?\n', head, re.IGNORECASE):
        return stated[1]
    agreeing = {}
    for separator in SEPARATORS:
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
    return next(separator for separator in SEPARATORS if agreeing[separator] >= 0.8 * best)


def split(content: bytes, separator: str, least: int = 1) -> pl.DataFrame:
    """UTF-8 text as a grid of at least so many columns, with a row for each record."""
    width, lines = max(least, *_widths(head_of(content), separator), 1), content.count(b"\n")
    limits.check_rectangle(lines, width, len(content))
    start = content if len(content) <= HEAD_BYTES else content[:HEAD_BYTES].rpartition(b"\n")[0]
    if quoted_by_the_book(start, separator):
        with suppress(pl.exceptions.PolarsError):
            schema = {str(place): pl.String for place in range(width)}
            padding = (separator * (width - 1) + " \n").encode()  # polars takes the width from the first line.
            grid = pl.read_csv(padding + content, separator=separator, has_header=False, schema=schema)[1:]
            if grid.height == lines + (not content.endswith(b"\n")) or quoted_by_the_book(content, separator):
                return grid
    return _split_slowly(content.decode(), separator, least)


def quoted_by_the_book(content: bytes, separator: str) -> bool:
    """polars is fast, but takes any quote for the edge of a cell; people also type them for inches."""
    edge = re.escape(separator).encode() + rb"\r\n"
    cell = rb'(?<![^%b])(?:"[^"]*+")++(?![^%b])' % (edge, edge)
    return re.fullmatch(rb'(?:[^"]++|%b)*+' % cell, content) is not None


def _split_slowly(text: str, separator: str, least: int) -> pl.DataFrame:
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
    width = max([least, *map(len, rows)])
    limits.check_rectangle(len(rows), width, len(text))
    return pl.DataFrame(
        {str(place): [row[place] or None if place < len(row) else None for row in rows] for place in range(width)},
        schema={str(place): pl.String for place in range(width)},
    )
