"""Readings from a stream of text, by the rules for a file.

The first lines settle the layout. Each later batch is read together with them, so that it gets their decimal mark and
order of dates.
"""

import codecs
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedIOBase
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells.text import NO_VALUE
from oddfleet.data.files.dialect import find_dialect
from oddfleet.data.files.encoding import to_utf8
from oddfleet.data.files.table import Table
from oddfleet.data.notes import Note, noted
from oddfleet.data.options import ReadOptions
from oddfleet.data.single import Single, read_single
from oddfleet.errors import InputError

_RECENT = 50  # Rows kept from batch to batch, since a dial's use is measured from its earlier readings.
_CHUNK = 1 << 16


@dataclass(frozen=True)
class Line:
    """`faults` tell what could not be read. It counts as a gap, since a monitor must outlive a bad line."""

    time: Any
    values: np.ndarray
    faults: tuple[Note, ...] = ()


class LineReader:
    """Waits for the first `head` lines, and then gives each line as soon as it has come."""

    def __init__(self, source: BufferedIOBase, options: ReadOptions, head: int) -> None:
        self._batches = _batches(source, options.encoding)
        lines: list[str] = []
        while len(lines) < head and (batch := next(self._batches, None)) is not None:
            lines += batch
        if not "".join(lines).strip():
            raise InputError("the input ended before its first line; pipe in lines of a time and readings")
        self._dialect = find_dialect("\n".join(lines[:head]) + "\n", options)
        self._batches = chain([lines[self._dialect.first_row :]], self._batches)
        self._head = self._split(lines[self._dialect.first_row : head], 0)[0]
        first = self._read(self._head, options)
        if len(first.times) != len(self._head):
            raise InputError("--follow needs a line for each time, not for each day; leave it out to read this layout")
        self.names, self.notes = first.names, (*self._dialect.notes, *first.notes)
        self._options = replace(options, time=first.time_columns, cumulative=first.dials or "none")
        self.timed, self._recent = bool(first.time_columns), self._head.clear()

    def __iter__(self) -> Iterator[Line]:
        lines = self._lines()
        return lines if set(self.names) <= set(self._dialect.names) else _by_time(lines)

    def _lines(self) -> Iterator[Line]:
        number = self._dialect.first_row + 1
        for batch in self._batches:
            rows, places = self._split(batch, number)
            if places:
                yield from self._parse(rows, places)
            number += len(batch)

    def _split(self, lines: list[str], number: int) -> tuple[pl.DataFrame, list[tuple[int, int]]]:
        """The lines that are not blank, as text; and the number and width of each. One that is too wide is empty."""
        names, rows, places = self._dialect.names, [], []
        for at, line in enumerate(lines, number):
            if line.strip():
                cells = [cell.strip() or None for cell in self._dialect.cells(line)]
                fits = not any(cells[len(names) :])
                rows.append((cells * fits + [None] * len(names))[: len(names)])
                places.append((at, len(names) if fits else len(cells)))
        return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row"), places

    def _read(self, rows: pl.DataFrame, options: ReadOptions) -> Single:
        return read_single(Table(rows, (), "the input", separator=self._dialect.separator, written=True), options)

    def _parse(self, rows: pl.DataFrame, places: list[tuple[int, int]]) -> Iterator[Line]:
        """A batch that cannot be read is halved, down to the lines at fault."""
        read = None
        with suppress(InputError):
            read = self._read(pl.concat([self._head, self._recent, rows]), self._options)
        if read is None or not set(self.names) <= set(read.names):
            if half := len(rows) // 2:
                yield from self._parse(rows[:half], places[:half])
                yield from self._parse(rows[half:], places[half:])
            else:
                fault = noted("bad line", "line {line} is unlike the first lines", line=places[0][0])
                yield Line(None, np.full(len(self.names), np.nan), (fault,))
            return
        values = read.values[[read.names.index(name) for name in self.names], -len(rows) :].T
        times = read.times.tail(len(rows)) if read.time_columns else [None] * len(rows)
        filled = rows.select(pl.all().str.contains(NO_VALUE).not_().fill_null(False)).rows(named=True)
        lines = [
            self._line(*each, read) for each in zip(places, rows.rows(named=True), filled, times, values, strict=True)
        ]
        self._recent = pl.concat([self._recent, rows.filter([not line.faults for line in lines])]).tail(_RECENT)
        yield from lines

    def _line(
        self, place: tuple[int, int], cells: dict, filled: dict, time: Any, values: np.ndarray, read: Single
    ) -> Line:
        line, width = place
        nothing = np.full(len(values), np.nan)
        if width != len(cells):
            wording = "line {line} has {width} cells, not {usual}"
            return Line(None, nothing, (noted("bad line", wording, line=line, width=width, usual=len(cells)),))
        if read.time_columns and time is None:
            wording = "line {line}: {cell:quoted} is not a time"
            return Line(None, nothing, (noted("bad time", wording, line=line, cell=cells[read.time_columns[0]]),))
        wording = "line {line}, column {column:quoted}: {cell:quoted} is no reading"
        faults = (
            noted("bad cell", wording, line=line, column=name, cell=cells[name])
            for name, value in zip(self.names, values, strict=True)
            if np.isnan(value) and filled.get(name) and name not in read.dials
        )
        return Line(time, values, tuple(faults))


def _batches(source: BufferedIOBase, encoding: str | None) -> Iterator[list[str]]:
    """The whole lines that have come, without waiting for more. A damaged byte spoils only its cell."""
    first, rest = source.read1(_CHUNK), ""
    found: str = json.detect_encoding(first)  # It knows Unicode's byte order marks.
    if found == "utf-8":
        found = to_utf8(first[: first.rfind(b"\n") + 1] + b"\n", encoding)[1] or encoding or found
    for text in codecs.iterdecode(chain([first], iter(partial(source.read1, _CHUNK), b"")), found, "replace"):
        *lines, rest = (rest + text).replace("\r\n", "\n").split("\n")
        yield lines
    yield rest.split("\r")


def _by_time(lines: Iterator[Line]) -> Iterator[Line]:
    """Each register has a line of its own. A time is given once it has them all, or the next one begins."""
    held = None
    for line in lines:
        if held and held.time == line.time:
            line = Line(line.time, np.fmax(held.values, line.values), held.faults + line.faults)
        elif held:
            yield held
        held = line if np.isnan(line.values).any() else None
        if held is None:
            yield line
    if held:
        yield held
