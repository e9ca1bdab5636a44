"""Readings from lines of text, one at a time, for a stream."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, islice
from statistics import mode
from typing import Any
from unicodedata import normalize

from oddfleet.data.cells import words
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_BLANKS = ("", "na", "n/a", "null", "none", "-")
_HEAD = 12
_GROUPED = re.compile(r"[-+]?\d{1,3}([ '.,])\d{3}(?:\1\d{3})*(?!\1)(?:([.,])\d+)?")


@dataclass(frozen=True)
class Line:
    """`faults` names the cells that are no numbers: they count as gaps, since a monitor must outlive a bad line."""

    time: Any
    values: list[float | None]
    faults: list[str]


def read_lines(
    lines: Iterable[str], time: str | None, values: str | None, options: FileOptions
) -> tuple[list[str], Iterator[Line]]:
    """The channels' names, and their readings. The first few lines tell the layout."""
    skipped = max(int(options.header or 1) - 1, 0)
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip() and number > skipped)
    head = list(islice(numbered, _HEAD))
    if not head:
        raise InputError("the input ended before its first line; pipe in lines of a time and readings")
    marks, text = "\t;|" if options.decimal == "," else "\t;|,", [line for _, line in head]
    common = (mark for mark in marks if 2 * sum(mark in line for line in text) > len(text))
    separator = options.separator or next(common, "\t")
    if separator == ";" and options.decimal is None:  # Between semicolons a comma is a decimal mark.
        options = replace(options, decimal=",")

    def split(line: str) -> list[str]:
        return [cell.strip() for cell in next(csv.reader([line.rstrip("\r\n")], delimiter=separator))]

    rows = [split(line) for line in text]
    names, first = _header(rows, options)
    time_place, places = _layout(names, rows[first:], time, values, options)

    def readings() -> Iterator[Line]:
        for number, line in chain(head[first:], numbered):
            cells = split(line)
            if len(cells) > len(names) and any(cells[len(names) :]):
                yield Line(None, [None] * len(places), [f"line {number} has {len(cells)} cells, not {len(names)}"])
                continue
            cells += [""] * len(names)
            stamp = "" if time_place is None else cells[time_place]
            if stamp.isalpha() and not time:  # A total, or a remark.
                yield Line(None, [None] * len(places), [f"line {number}: {stamp[:40]!r} is not a time"])
                continue
            found = [_number(cells[place], options) for place in places]
            faults = [
                f"line {number}, column {names[place]!r}: {cells[place][:40]!r} is not a number"
                for place, value in zip(places, found, strict=True)
                if value is None and cells[place].lower() not in _BLANKS
            ]
            yield Line(_time(stamp, options) if stamp else None, found, faults)

    return [names[place] for place in places], readings()


def _header(rows: list[list[str]], options: FileOptions) -> tuple[list[str], int]:
    """The columns' names, and the first row of readings. Titles have fewer cells than the names, and units follow."""
    if options.header is not None and int(options.header):
        return rows[0], 1
    width = mode(map(len, rows[::-1]))
    numeric = (at for at, row in enumerate(rows) if any(_number(cell, options) is not None for cell in row))
    first = 0 if options.header is not None else next(numeric, 1)
    if first:
        return max(rows[:first], key=lambda row: sum(map(bool, row[:width]))), first
    return [f"column_{place}" for place in range(1, width + 1)] if width > 1 else ["value"], 0


def _layout(
    names: list[str], rows: list[list[str]], time: str | None, values: str | None, options: FileOptions
) -> tuple[int | None, list[int]]:
    wanted = [name.strip() for name in values.split(",")] if values else []
    for name in [*wanted, *([time] if time else [])]:
        if name not in names:
            raise InputError(f"the input has no column {name!r}; its columns are {', '.join(names)}")
    sample = [[row[at] for row in rows if at < len(row) and row[at].lower() not in _BLANKS] for at in range(len(names))]
    text = [at for at, cells in enumerate(sample) if cells and all(_number(cell, options) is None for cell in cells)]
    named = [at for at, name in enumerate(names) if (words.TIME.is_all_of(name) or name == "t") and len(names) > 1]
    dated = [at for at in text if any(letter.isdigit() for letter in sample[at][-1])]
    time_place = names.index(time) if time else next(iter(named + dated), None)
    places = [names.index(name) for name in wanted] or [at for at in range(len(names)) if at not in (time_place, *text)]
    if not places:
        raise InputError(f"no column of the first lines holds a number: {', '.join(names)}; check --decimal")
    return time_place, places


def _number(cell: str, options: FileOptions) -> float | None:
    cell = normalize("NFKC", cell)
    # 1,234 alone could be either mark, so it is left to the decimal one.
    if (grouped := _GROUPED.fullmatch(cell)) and (grouped[2] or grouped[1] in " '"):
        cell = cell.replace(grouped[1], "").replace(",", ".")
    try:
        return float(cell.replace(",", ".") if options.decimal == "," and "." not in cell else cell)
    except ValueError:
        return None


def _time(cell: str, options: FileOptions) -> Any:
    """A time that cannot be read stays text, which names the reading just as well."""
    pattern = options.date_format or ""
    for read in (lambda: datetime.strptime(cell, pattern), lambda: int(cell), lambda: datetime.fromisoformat(cell)):
        with suppress(ValueError):
            return read()
    return cell
