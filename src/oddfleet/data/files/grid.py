"""The table inside a grid of text: the rows below its header, without blanks and totals."""

from collections import Counter
from dataclasses import dataclass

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
    find_header,
    shown_row,
)
from oddfleet.data.notes import counted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError


@dataclass(frozen=True)
class Cells:
    """A table before typing: columns from text files are still text."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
    separator: str | None = None
    written: bool = False
    """Was it typed or saved as text, so that the types of its cells say nothing?"""


def to_cells(grid: pl.DataFrame, options: FileOptions, separator: str | None, header: Header | None = None) -> Cells:
    """With a `header`, the grid is only the rows below it."""
    _check_cell_sizes(grid)
    if header is None:
        header = find_header(grid, options)
        grid = grid[header.first_row :]
        grid.columns = header.names
    notes = list(header.notes)
    unnamed = [grid[name] for name in header.names if UNNAMED.fullmatch(name)]
    if separator and header.named_width:
        _check_overflow(grid, header, separator)
    grid = grid.drop(column.name for column in unnamed if _blank(column).all())
    if grid.width:
        grid = _without_footer(_without_gaps(grid, notes), notes)
    return Cells(grid, tuple(notes), separator, written=True)


def _blank(column: pl.Series) -> pl.Series:
    return column.is_null() if column.dtype != pl.String else (column.str.strip_chars() == "").fill_null(True)


def _check_cell_sizes(grid: pl.DataFrame) -> None:
    for number, column in enumerate(grid, 1):
        if column.estimated_size() <= limits.CELL_BYTES:
            continue
        if column.dtype == pl.String and (column.str.len_bytes().max() or 0) > limits.CELL_BYTES:  # type: ignore[operator]
            raise InputError(f"column {number} has a cell past the limit of {limits.CELL_BYTES:,} bytes; shorten it")


def _check_overflow(grid: pl.DataFrame, header: Header, separator: str) -> None:
    """A number beyond the last named column was pushed there by a separator inside a cell."""
    for column in grid[:, header.named_width :]:
        pushed = column.cast(pl.String).str.strip_chars().str.contains(f"{NUMERIC}|{TIMELY}").arg_true()
        if len(pushed):
            raise InputError(
                f"row {header.first_row + pushed[0] + 1:,} ({shown_row(grid.row(pushed[0]))}) has more cells than the "
                f"header has names; put quotes around cells that hold {separator!r}, or name every column"
            )


def _without_gaps(grid: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop empty rows, and the header where it comes again in exports pasted together."""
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
    if len(empty):
        notes.append(f"Skipped {counted(len(empty), 'empty row')}, such as row {empty[0] + 1:,} below the header.")
    if len(again):
        notes.append(f"Skipped {counted(len(again), 'repeated header')}, such as row {again[0] + 1:,} below the first.")
    if not len(empty) + len(again):
        return grid
    return grid.filter(pl.repeat(True, grid.height, eager=True).scatter(pl.concat([empty, again]).sort(), False))


def _without_footer(grid: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    dropped: list[tuple[object, ...]] = []
    while grid.height > 2 and len(dropped) < 10 and _is_footer(grid[:, :LOOKED_AT]):
        dropped.append(grid.row(-1))
        grid = grid[:-1]
    if dropped:
        notes.append(f"Skipped {counted(len(dropped), 'row')} of totals or remarks, such as {shown_row(dropped[-1])}.")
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
