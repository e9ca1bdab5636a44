"""The table inside a grid of text: the rows below its header, without blanks and totals."""

from collections import Counter
from dataclasses import dataclass, replace

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.numbers import read_numbers
from oddfleet.data.files import limits
from oddfleet.data.files.header import (
    BLANK,
    LOOKED_AT,
    NUMBER,
    NUMERIC,
    TIME,
    TIMELY,
    UNNAMED,
    WORD,
    Header,
    cell_kinds,
    shown_row,
)
from oddfleet.data.notes import Note, noted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError


@dataclass(frozen=True)
class Cells:
    """A table before typing: columns from text files are still text."""

    frame: pl.DataFrame
    notes: tuple[Note, ...] = ()
    separator: str | None = None
    written: bool = False
    """Was it typed or saved as text, so that the types of its cells say nothing?"""
    lines: pl.Series | None = None
    """Each row's line in its text file, or row in its sheet."""
    encoding: str | None = None
    """Of text that was not Unicode."""

    def encoded(self, encoding: str | None, options: FileOptions) -> "Cells":
        guess = noted("encoding", "Read the text as {encoding}; --encoding overrides that.", encoding=encoding)
        notes = (guess, *self.notes) if encoding and not options.encoding else self.notes
        return replace(self, notes=notes, encoding=encoding)


def numbered(rows: int, first: int = 1) -> pl.Series:
    return pl.int_range(first, first + rows, dtype=pl.UInt32, eager=True)


def to_cells(
    grid: pl.DataFrame, header: Header, lines: pl.Series, separator: str | None = None, ends: bool = True
) -> Cells:
    """`lines` numbers the grid's rows. Only a grid that `ends` its file can close with totals."""
    _check_cell_sizes(grid)
    grid, lines, notes = grid[header.first_row :], lines[header.first_row :], list(header.notes)
    grid.columns = header.names
    unnamed = [grid[name] for name in header.names if UNNAMED.fullmatch(name)]
    if separator and header.named_width:
        _check_overflow(grid, header, lines, separator)
    grid = grid.drop(column.name for column in unnamed if _blank(column).all())
    if grid.width and len(gaps := _gaps(grid, lines, notes)):
        kept = pl.repeat(True, grid.height, eager=True).scatter(gaps, False)
        grid, lines = grid.filter(kept), lines.filter(kept)
    if grid.width and ends:
        grid = _without_footer(grid, notes)
    return Cells(grid, tuple(notes), separator, written=True, lines=lines[: grid.height])


def _blank(column: pl.Series) -> pl.Series:
    return column.is_null() if column.dtype != pl.String else (column.str.strip_chars() == "").fill_null(True)


def _check_cell_sizes(grid: pl.DataFrame) -> None:
    for number, column in enumerate(grid, 1):
        if column.estimated_size() <= limits.CELL_BYTES:
            continue
        if column.dtype == pl.String and (column.str.len_bytes().max() or 0) > limits.CELL_BYTES:  # type: ignore[operator]
            raise InputError(f"column {number} has a cell past the limit of {limits.CELL_BYTES:,} bytes; shorten it")


def _check_overflow(grid: pl.DataFrame, header: Header, lines: pl.Series, separator: str) -> None:
    """A number beyond the last named column was pushed there by a separator inside a cell."""
    for column in grid[:, header.named_width :]:
        pushed = column.cast(pl.String).str.strip_chars().str.contains(f"{NUMERIC}|{TIMELY}").arg_true()
        if len(pushed):
            raise InputError(
                f"row {lines[pushed[0]]:,} ({shown_row(grid.row(pushed[0]))}) has more cells than the "
                f"header has names; put quotes around cells that hold {separator!r}, or name every column"
            )


def _gaps(grid: pl.DataFrame, lines: pl.Series, notes: list[Note]) -> pl.Series:
    """The empty rows, and the header where it comes again in exports pasted together."""
    fullest = sorted(grid[:, :LOOKED_AT], key=lambda column: (column.null_count(), column.dtype == pl.String))
    empty = _blank(fullest[0]).arg_true()
    for column in grid if len(empty) else ():
        empty = empty.filter(_blank(column.gather(empty)))
        if empty.is_empty():
            break
    if grid.width == 1:  # In a single series, an empty line is a missing value.
        empty = empty.filter(empty.cast(pl.Int64) - pl.int_range(len(empty), eager=True) == grid.height - len(empty))
    again = pl.Series(dtype=empty.dtype)
    if grid.width > 1 and all(dtype == pl.String for dtype in grid.dtypes):
        named = [column for column in grid[:, :3] if not UNNAMED.fullmatch(column.name)]
        if len(named) > 1:
            again = (named[-1] == named[-1].name).arg_true()
            again = again.filter(named[-2].gather(again).str.strip_chars(" \ufeff") == named[-2].name)
    for kind, rows in (("empty row", empty), ("repeated header", again)):
        if len(rows):
            wording = f"Skipped {{count:#{kind}}}, such as row {{line:,}}."
            notes.append(noted(kind, wording, count=len(rows), line=lines[rows[0]]))
    return pl.concat([empty, again]).sort()


def _without_footer(grid: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    dropped: list[tuple[object, ...]] = []
    while grid.height > 2 and len(dropped) < 10 and _is_footer(grid[:, :LOOKED_AT]):
        dropped.append(grid.row(-1))
        grid = grid[:-1]
    if dropped:
        wording = "Skipped {count:#row} of totals or remarks, such as {example}."
        notes.append(noted("footer", wording, count=len(dropped), example=shown_row(dropped[-1])))
    return grid


def _is_footer(grid: pl.DataFrame) -> bool:
    tail = grid.tail(12).cast(pl.String)
    flat = pl.concat([column.alias("") for column in tail]).str.strip_chars().fill_null("")
    kinds, last = cell_kinds(flat), flat.gather_every(tail.height, tail.height - 1).to_list()
    columns = [kinds[start : start + tail.height] for start in range(0, len(kinds), tail.height)]
    usual = [Counter(column[:-1]).most_common(1)[0][0] for column in columns]
    pairs = [(kind, column[-1]) for kind, column in zip(usual, columns, strict=True)]
    misplaced = any(kind in (NUMBER, TIME) and own == WORD for kind, own in pairs)
    holed = any(kind != BLANK and own == BLANK for kind, own in pairs)
    filled = [cell for cell in last if cell]
    if len(filled) == 1 and (
        filled[0].startswith("```") or (holed and grid.width > 2 and " " in filled[0] and (misplaced or TIME in usual))
    ):
        return True
    total = any(words.TOTAL.is_all_of(cell) for cell in filled)
    undated = any(kind == TIME and own == BLANK for kind, own in pairs)
    if total and (misplaced or undated):
        return True
    if not (total or misplaced or any(kind in (WORD, TIME) and own == BLANK for kind, own in pairs)):
        return False
    # Whatever it is called, a row that adds up the others is their total.
    sums = [_adds_up(column) for column, (_, own) in zip(grid, pairs, strict=True) if own == NUMBER]
    return bool(sums) and (any(sums) if total else sum(sums) > len(sums) / 2) or (total and holed and TIME not in usual)


def _adds_up(column: pl.Series) -> bool:
    try:
        numbers = read_numbers(column, None, least=0.5)
    except InputError:
        return False
    if numbers is None or numbers.values[-1] is None:
        return False
    above, last = numbers.values[:-1].cast(pl.Float64), numbers.values[-1]
    return (above != 0).sum() > 1 and abs(above.sum() - last) <= 1e-3 * abs(last)
