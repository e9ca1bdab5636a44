"""The table inside a grid of text: its header, without the titles, units, blanks and totals around it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, pairwise

import polars as pl

from oddfleet.data import limits, words
from oddfleet.data.dates import possible_dates
from oddfleet.data.notes import counted, quoted
from oddfleet.data.numbers import read_numbers
from oddfleet.data.options import FileOptions
from oddfleet.data.text import NO_VALUE, tidied
from oddfleet.errors import InputError

HEAD_ROWS = 80
UNNAMED = re.compile(r"column \d+")
# Names that polars would take for a choice of columns.
PATTERN = re.compile(r"\*|\^.*\$")

_BLANK, _WORD, _NUMBER, _TIME, _ABSENT = range(5)
_NUMERIC = r"^[(+−-]?\s?(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3} )?\s?-?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[-)]?\s?(?:[%\p{Sc}]|\s\p{L}{1,4}\.?)?$"
_TIMELY = r"^\d{1,4}[-/.年]\d\d?[-/.月]\d|^\d\d?:\d\d|^\d{4}-W?\d\d$"
_LOOKED_AT = 60


@dataclass(frozen=True)
class Cells:
    """A table before typing: columns from text files are still text."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
    separator: str | None = None
    written: bool = False
    """Was it typed or saved as text, so that the types of its cells say nothing?"""


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_row: int
    notes: tuple[str, ...] = ()
    named_width: int = 0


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


def find_header(grid: pl.DataFrame, options: FileOptions) -> Header:
    given = None if options.header is None else int(options.header)
    if given is not None and given > grid.height:
        raise InputError(f"--header {given} is past the last row, {grid.height}")
    head = grid[: given or HEAD_ROWS]
    flat = tidied(pl.concat([column.alias("") for column in head])).fill_null("")
    rows = [flat.gather_every(head.height, row).to_list() for row in range(head.height)]
    place, first = (given - 1, given) if given is not None else _find_rows(flat, head.height, rows)
    names = rows[place] if place >= 0 and rows else [""] * grid.width
    if (
        place > 0
        and len(set(filter(None, names))) < len(list(filter(None, names)))
        and sum(map(bool, rows[place - 1])) > 1
    ):
        groups = accumulate(rows[place - 1], lambda before, group: group or before)
        repeats = Counter(names)
        names = [
            f"{group} {name}".strip() if name and repeats[name] > 1 else name
            for group, name in zip(groups, names, strict=True)
        ]
    skipped = [row for number, row in enumerate(rows[:first]) if number != place and any(row)]
    notes = (
        [f"Skipped {counted(len(skipped), 'row')} of titles or units, such as {_shown(skipped[0])}."] if skipped else []
    )
    if place < 0 and given is None:
        notes.append("No row names the columns, so they are 'column 1' and so on; --header overrides that.")
    named_width = max((number for number, name in enumerate(names, 1) if name), default=0)
    return Header(distinct_names(names), first, tuple(notes), named_width)


def distinct_names(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for number, name in enumerate(names, 1):
        name = base = f"({name})" if PATTERN.fullmatch(name) else name or f"column {number}"
        while name in taken:
            copies[base] += 1
            name = f"{base} ({copies[base] + 1})"
        taken[name] = None
    return list(taken)


def _kinds(cells: pl.Series) -> list[int]:
    cell = pl.first()
    kind = pl.when(cell == "").then(_BLANK).when(cell.str.contains(NO_VALUE)).then(_ABSENT)
    kind = kind.when(cell.str.contains(_TIMELY)).then(_TIME).when(cell.str.contains(_NUMERIC)).then(_NUMBER)
    kinds = cells.to_frame().select(kind.otherwise(_WORD)).to_series().to_list()
    maybe = cells.str.contains(r"\d\d") & cells.str.contains(r"\p{L}{3}")
    for place in maybe.arg_true()[:2000]:
        if kinds[place] == _WORD and possible_dates(re.sub(r"\s\d\d?:\d\d.*", "", cells[place])):
            kinds[place] = _TIME
    return kinds


def _find_rows(flat: pl.Series, height: int, rows: list[list[str]]) -> tuple[int, int]:
    """The header's row (-1 if there is none) and the first row of data."""
    kinds = _kinds(flat[: height * _LOOKED_AT])
    table = {row: kinds[row::height] for row in range(height) if any(rows[row])}
    if not table:
        return -1, 0
    widest = max(sum(map(bool, row)) for row in table.values())
    broad = [row for row in table.values() if sum(map(bool, row)) >= min(2, widest)]
    columns = list(zip(*broad[len(broad) // 2 :], strict=True))
    core = [place for place, column in enumerate(columns) if sum(map(bool, column)) > len(column) / 2]
    usual = {place: Counter(k for k in columns[place] if k not in (_BLANK, _ABSENT)).most_common(1) for place in core}
    typed = {place: kind[0][0] for place, kind in usual.items() if kind and kind[0][0] != _WORD}

    def full(row: int) -> bool:  # A corner cell may be empty, as above an index.
        filled = sum(map(bool, table[row]))
        corner = widest == 2 and not table[row][0] and row + 1 in table
        return filled + corner >= max(min(2, widest), widest / 2) and all(table[row][place] for place in core[1:])

    def unlike(row: int) -> float:
        differs = [table[row][p] != kind for p, kind in typed.items() if table[row][p] not in (_BLANK, _ABSENT)]
        return sum(differs) / len(differs) if differs else 0.0

    first_full = next((row for row in table if full(row)), next(iter(table)))
    is_data = [row for row in table if row >= first_full and unlike(row) <= 0.5 and any(table[row][p] for p in typed)]
    start = next((row for row in is_data if row + 1 in is_data or row + 1 >= height), is_data[0] if is_data else height)
    heads = [row for row in table if row < start and full(row) and unlike(row) > 0.5]
    if not heads:
        named = not typed or unlike(first_full) > 0 or _counts_up(rows[first_full]) or len(table) == 1
        above = [row for row in table if row < first_full and unlike(row) > 0.5 and sum(map(bool, table[row])) > 1]
        if not named and above:
            return above[-1], above[-1] + 1
        return (first_full, first_full + 1) if named else (-1, first_full)
    place = heads[-1]
    while place - 1 in heads and not _is_above_names(rows[place - 1], rows[place]):
        place -= 1
    first = place + 1
    while first in table and unlike(first) == 1 and (_are_units(rows[first]) or (first in heads and len(typed) > 1)):
        first += 1
    return place, first


def _counts_up(row: list[str]) -> bool:
    """Numbered or dated columns: 0, 1, 2, or a spreadsheet's serial dates."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 20]
    gaps = [after - before for before, after in pairwise(numbers)]
    even = len(gaps) >= 2 and set(gaps) in ({1}, {-1})
    return (
        even
        or row == ["0", "1"]
        or (len(gaps) >= 4 and len(numbers) >= len(row) / 2 and (min(gaps) > 0 or max(gaps) < 0))
    )


def _are_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    units = sum(cell in words.UNIT or cell[0] in "([" or not words.folded(cell) for cell in cells)
    return units >= len(cells) / 2 or (len(cells) < len(row) and units > 0)


def _is_above_names(upper: list[str], lower: list[str]) -> bool:
    """Of two rows of words, is the upper one a title or a row of groups, rather than the lower one a row of units?"""
    cells = [cell for cell in upper if cell]
    titled = (
        any(cell.endswith(":") for cell in cells) or len(set(cells)) < len(cells) or len(cells) < sum(map(bool, lower))
    )
    known = [
        sum(
            any(cell in kind for kind in (words.ENTITY, words.TIME, words.AMOUNT, words.LABEL))
            for cell in row[:_LOOKED_AT]
        )
        for row in (upper, lower)
    ]
    return titled or (known[1] > known[0] and not _are_units(lower))


def _shown(row: list[str] | tuple[object, ...]) -> str:
    return quoted(", ".join(str(cell) for cell in row[:20] if cell not in (None, "")))


def _blank(column: pl.Series) -> pl.Series:
    return column.is_null() if column.dtype != pl.String else (column.str.strip_chars() == "").fill_null(True)


def _check_cell_sizes(grid: pl.DataFrame) -> None:
    for number, column in enumerate(grid, 1):
        if column.dtype == pl.String and (column.str.len_bytes().max() or 0) > limits.CELL_BYTES:  # type: ignore[operator]
            raise InputError(f"column {number} has a cell past the limit of {limits.CELL_BYTES:,} bytes; shorten it")


def _check_overflow(grid: pl.DataFrame, header: Header, separator: str) -> None:
    """A number beyond the last named column was pushed there by a separator inside a cell."""
    for column in grid[:, header.named_width :]:
        pushed = column.cast(pl.String).str.strip_chars().str.contains(f"{_NUMERIC}|{_TIMELY}").arg_true()
        if len(pushed):
            raise InputError(
                f"row {header.first_row + pushed[0] + 1:,} ({_shown(grid.row(pushed[0]))}) has more cells than the "
                f"header has names; put quotes around cells that hold {separator!r}, or name every column"
            )


def _without_gaps(grid: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop empty rows, and the header where it comes again in exports pasted together."""
    fullest = sorted(grid[:, :_LOOKED_AT], key=lambda column: (column.null_count(), column.dtype == pl.String))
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
    dropped = []
    while grid.height > 2 and len(dropped) < 10 and _is_footer(grid[:, :_LOOKED_AT]):
        dropped.append(grid.row(-1))
        grid = grid[:-1]
    if dropped:
        notes.append(f"Skipped {counted(len(dropped), 'row')} of totals or remarks, such as {_shown(dropped[-1])}.")
    return grid


def _is_footer(grid: pl.DataFrame) -> bool:
    tail = grid.tail(12).cast(pl.String)
    flat = pl.concat([column.alias("") for column in tail]).str.strip_chars().fill_null("")
    kinds, last = _kinds(flat), flat.gather_every(tail.height, tail.height - 1).to_list()
    columns = [kinds[start : start + tail.height] for start in range(0, len(kinds), tail.height)]
    usual = [Counter(column[:-1]).most_common(1)[0][0] for column in columns]
    pairs = [(kind, column[-1]) for kind, column in zip(usual, columns, strict=True)]
    misplaced = any(kind in (_NUMBER, _TIME) and own == _WORD for kind, own in pairs)
    holed = any(kind != _BLANK and own == _BLANK for kind, own in pairs)
    filled = [cell for cell in last if cell]
    if len(filled) == 1 and (
        filled[0].startswith("```") or (holed and grid.width > 2 and " " in filled[0] and (misplaced or _TIME in usual))
    ):
        return True
    total = any(words.TOTAL.is_all_of(cell) for cell in filled)
    undated = any(kind == _TIME and own == _BLANK for kind, own in pairs)
    if total and (misplaced or undated):
        return True
    if not (total or misplaced or any(kind in (_WORD, _TIME) and own == _BLANK for kind, own in pairs)):
        return False
    # Whatever it is called, a row that adds up the others is their total.
    sums = [_adds_up(column) for column, (_, own) in zip(grid, pairs, strict=True) if own == _NUMBER]
    return (
        bool(sums) and (any(sums) if total else sum(sums) > len(sums) / 2) or (total and holed and _TIME not in usual)
    )


def _adds_up(column: pl.Series) -> bool:
    try:
        numbers = read_numbers(column, None, least=0.5)
    except InputError:
        return False
    if numbers is None or numbers.values[-1] is None:
        return False
    above, last = numbers.values[:-1].cast(pl.Float64), numbers.values[-1]
    return (above != 0).sum() > 1 and abs(above.sum() - last) <= 1e-3 * abs(last)
