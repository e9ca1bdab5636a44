"""Which row of a grid names its columns, and which rows above and below it are titles and units."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.dates import possible_dates
from oddfleet.data.cells.text import NO_VALUE, tidied
from oddfleet.data.notes import Note, noted, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

HEAD_ROWS = 80
UNNAMED = re.compile(r"column \d+")
# Names that polars would take for a choice of columns.
PATTERN = re.compile(r"\*|\^.*\$")

BLANK, WORD, NUMBER, TIME, ABSENT = range(5)
NUMERIC = (
    r"^[(+−-]?\s?(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3} )?\s?-?[.,]?\d[\d.,'’\s]*"
    r"(?:[eE][-+]?\d+)?[-)]?\s?(?:[%\p{Sc}]|\s\p{L}{1,4}\.?)?[-)]?$"
)
TIMELY = r"^\d{1,4}[-/.年]\d\d?[-/.月]\d|^\d\d?:\d\d|^\d{4}-W?\d\d$"
LOOKED_AT = 60


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_row: int
    notes: tuple[Note, ...] = ()
    named_width: int = 0


def find_header(grid: pl.DataFrame, options: FileOptions) -> Header:
    given = None if options.header is None else int(options.header)
    if given is not None and given > grid.height:
        raise InputError(f"--header {given} is past the last row, {grid.height}")
    head = grid[: given or HEAD_ROWS]
    flat = tidied(pl.concat([column.alias("") for column in head])).fill_null("")
    rows = [flat.gather_every(head.height, row).to_list() for row in range(head.height)]
    place, first = (given - 1, given) if given is not None else _find_rows(flat, head.height, rows)
    names = rows[place] if place >= 0 and rows else [""] * grid.width
    if place > 0 and sum(map(bool, rows[place - 1])) > 1:
        names = _with_row_above(names, rows[place - 1])
    skipped = [row for number, row in enumerate(rows[:first]) if number != place and any(row)]
    notes = []
    if skipped:
        wording = "Skipped {count:#row} of titles or units, such as {example}."
        notes.append(noted("titles", wording, count=len(skipped), example=shown_row(skipped[0])))
    if place < 0 and given is None:
        wording = "No row names the columns, so they are 'column 1' and so on; --header overrides that."
        notes.append(noted("headless", wording))
    named_width = max((number for number, name in enumerate(names, 1) if name), default=0)
    return Header(distinct_names(names), first, tuple(notes), named_width)


def _with_row_above(names: list[str], upper: list[str]) -> list[str]:
    """Merged cells: a name merged downwards is in the upper row, and a group's name is over its first column."""
    groups = pl.Series(upper).replace("", None).forward_fill().fill_null("")
    repeats = Counter(names)
    return [
        f"{group} {name}".strip() if name and repeats[name] > 1 else name or above
        for above, group, name in zip(upper, groups, names, strict=True)
    ]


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


def cell_kinds(cells: pl.Series) -> list[int]:
    cell = pl.first()
    kind = pl.when(cell == "").then(BLANK).when(cell.str.contains(NO_VALUE)).then(ABSENT)
    kind = kind.when(cell.str.contains(TIMELY)).then(TIME).when(cell.str.contains(NUMERIC)).then(NUMBER)
    kinds = cells.to_frame().select(kind.otherwise(WORD)).to_series().to_list()
    maybe = cells.str.contains(r"\d\d") & cells.str.contains(r"\p{L}{3}")
    for place in maybe.arg_true()[:2000]:
        if kinds[place] == WORD and possible_dates(re.sub(r"\s\d\d?:\d\d.*", "", cells[place])):
            kinds[place] = TIME
    return kinds


def _find_rows(flat: pl.Series, height: int, rows: list[list[str]]) -> tuple[int, int]:
    """The header's row (-1 if there is none) and the first row of data."""
    kinds = cell_kinds(flat[: height * LOOKED_AT])
    table = {row: kinds[row::height] for row in range(height) if any(rows[row])}
    if not table:
        return -1, 0
    widest = max(sum(map(bool, row)) for row in table.values())
    broad = [row for row in table.values() if sum(map(bool, row)) >= min(2, widest)]
    columns = list(zip(*broad[len(broad) // 2 :], strict=True))
    core = [place for place, column in enumerate(columns) if sum(map(bool, column)) > len(column) / 2]
    usual = {place: Counter(k for k in columns[place] if k not in (BLANK, ABSENT)).most_common(1) for place in core}
    typed = {place: kind[0][0] for place, kind in usual.items() if kind and kind[0][0] != WORD}

    def full(row: int) -> bool:  # A corner cell may be empty, as above an index.
        filled = sum(map(bool, table[row]))
        corner = widest == 2 and not table[row][0] and row + 1 in table
        return filled + corner >= max(min(2, widest), widest / 2) and all(table[row][place] for place in core[1:])

    def unlike(row: int) -> float:
        if full(row) and any(kind == TIME == table[row][place] for place, kind in typed.items()):
            return 0.0  # A date where the dates are: data, however odd its other cells.
        differs = [table[row][p] != kind for p, kind in typed.items() if table[row][p] not in (BLANK, ABSENT)]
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
    worded = [row for row in heads if len(typed) > 1 and not any(re.search(r"\d", rows[row][p]) for p in typed)]
    while first in table and unlike(first) == 1 and (_are_units(rows[first]) or first in worded):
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
    absent = pl.Series(cells, dtype=pl.String).str.contains(NO_VALUE)
    cells = [cell for cell, is_absent in zip(cells, absent, strict=True) if not is_absent]
    units = sum(cell in words.UNIT or cell[0] in "([" or not words.folded(cell) for cell in cells)
    return units > 0 and (units >= len(cells) / 2 or not all(row))


def _is_above_names(upper: list[str], lower: list[str]) -> bool:
    """Of two rows of words, is the upper one a title or a row of groups, rather than the lower one a row of units?"""
    cells = [cell for cell in upper if cell]
    titled = (
        any(cell.endswith(":") for cell in cells) or len(set(cells)) < len(cells) or len(cells) < sum(map(bool, lower))
    )
    known = [
        sum(
            any(cell in kind for kind in (words.ENTITY, words.TIME, words.AMOUNT, words.LABEL))
            for cell in row[:LOOKED_AT]
        )
        for row in (upper, lower)
    ]
    return titled or (known[1] > known[0] and not _are_units(lower))


def shown_row(row: list[str] | tuple[object, ...]) -> str:
    return quoted(", ".join(str(cell) for cell in row[:20] if cell not in (None, "")))
