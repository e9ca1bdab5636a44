"""Readings from lines of text, one at a time, for a stream."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from typing import Any

from oddfleet.data import words
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_BLANKS = ("", "na", "n/a", "null", "none", "-")


@dataclass(frozen=True)
class Line:
    """`faults` names the cells that are no numbers: they count as gaps, since a monitor must outlive a bad line."""

    time: Any
    values: list[float | None]
    faults: list[str]


def read_lines(
    lines: Iterable[str], time: str | None, values: str | None, options: FileOptions
) -> tuple[list[str], Iterator[Line]]:
    """The channels' names, and their readings. Only the first one or two lines can tell the layout."""
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    skipped = max(int(options.header or 1) - 1, 0)
    numbered = (entry for entry in numbered if entry[0] > skipped)
    first = next(numbered, None)
    if first is None:
        raise InputError("the input ended before its first line; pipe in lines of a time and readings")
    marks = "\t;|" if options.decimal == "," else "\t;|,"
    separator = options.separator or next((mark for mark in marks if mark in first[1]), "\t")

    if separator == ";" and options.decimal is None:  # Between semicolons a comma is a decimal mark.
        options = replace(options, decimal=",")

    def split(line: str) -> list[str]:
        return [cell.strip() for cell in next(csv.reader([line.rstrip("\r\n")], delimiter=separator))]

    names = split(first[1])
    headed = int(options.header) > 0 if options.header is not None else all(_number(n, options) is None for n in names)
    if headed:
        first = next(numbered, (first[0] + 1, ""))
    else:
        names = [f"column_{place}" for place in range(1, len(names) + 1)] if len(names) > 1 else ["value"]
    time_place, places = _layout(names, split(first[1]) if first[1] else [], time, values, options)

    def readings() -> Iterator[Line]:
        for number, line in chain([first] if first[1] else [], numbered):
            cells = split(line)
            if len(cells) > len(names) and any(cells[len(names) :]):
                yield Line(None, [None] * len(places), [f"line {number} has {len(cells)} cells, not {len(names)}"])
                continue
            cells += [""] * len(names)
            found = [_number(cells[place], options) for place in places]
            faults = [
                f"line {number}, column {names[place]!r}: {cells[place][:40]!r} is not a number"
                for place, value in zip(places, found, strict=True)
                if value is None and cells[place].lower() not in _BLANKS
            ]
            yield Line(None if time_place is None else _time(cells[time_place], options), found, faults)

    return [names[place] for place in places], readings()


def _layout(
    names: list[str], sample: list[str], time: str | None, values: str | None, options: FileOptions
) -> tuple[int | None, list[int]]:
    wanted = [name.strip() for name in values.split(",")] if values else []
    for name in [*wanted, *([time] if time else [])]:
        if name not in names:
            raise InputError(f"the input has no column {name!r}; its columns are {', '.join(names)}")
    sample = sample + [""] * len(names)
    text = [
        at for at in range(len(names)) if sample[at].lower() not in _BLANKS and _number(sample[at], options) is None
    ]
    named = [at for at, name in enumerate(names) if (words.TIME.is_all_of(name) or name == "t") and len(names) > 1]
    dated = [at for at in text if any(letter.isdigit() for letter in sample[at])]
    time_place = names.index(time) if time else next(iter(named + dated), None)
    places = [names.index(name) for name in wanted] or [at for at in range(len(names)) if at not in (time_place, *text)]
    if not places:
        raise InputError(f"no column of the first reading holds a number: {', '.join(names)}; check --decimal")
    return time_place, places


def _number(cell: str, options: FileOptions) -> float | None:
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
    return cell or None
