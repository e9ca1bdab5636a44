"""Files and query results larger than memory, as one table of raw rows."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.files.databases import is_database
from oddfleet.data.files.grid import Cells
from oddfleet.data.files.parquet import is_parquet, scan_parquet
from oddfleet.data.files.pieces import InputFile
from oddfleet.data.files.sources import Source, file_names
from oddfleet.data.files.stacking import aligned, notes_of_files
from oddfleet.data.files.table import Table, inputs_of, is_path, name_of
from oddfleet.data.options import FileOptions
from oddfleet.engines.large import COUNT, FILE, Origin, T
from oddfleet.errors import InputError

LARGE_CELLS = 60_000_000
"""Parquet with more cells than this is read in partitions; likewise other files of more than LARGE_BYTES."""
LARGE_BYTES = 1_500_000_000
STRETCH_ROWS = 1 << 24
"""A query goes over the files that start within so many rows: polars reads ahead in all, and counts in 32 bits."""
FIRST, LAST = "\0first", "\0last"
_ROW, _GLIMPSED_CELLS, _BATCH_CELLS = "\0row", 400_000, 16_000_000


def may_be_large(data: Any, options: FileOptions) -> bool:
    """A query's size shows only once it is read."""
    items = inputs_of(data)
    if not all(map(is_path, items)) or any(map(is_database, items)):
        return all(map(is_path, items))
    cells = size = 0
    for name in filter(os.path.isfile, (name for item in items for name in file_names(os.fspath(item)))):
        with suppress(OSError, InputError):  # The reader will tell.
            if is_parquet(source := Source(name, Path(name))):
                rows, height = scan_parquet(source, options)
                cells += height * len(rows.collect_schema())
            else:
                size += source.size
    return cells > LARGE_CELLS or size > LARGE_BYTES


def origin_of(data: Any, files: Sequence[tuple[str, str, Sequence[Cells], int]]) -> Origin:
    """From each file's name and stem, what was found in reading its pieces, and its number of rows."""
    name, found = name_of(data, [file[0] for file in files]), [own for file in files if file[3] for own in file[2]]
    if not found:
        raise InputError(f"{name}: it is empty, with no rows of data; export it again")
    notes = notes_of_files(
        [(name, [note for own in cells for note in own.notes], rows) for name, _, cells, rows in files]
    )
    like = Table(
        pl.DataFrame(),
        tuple(notes),
        name,
        separator=found[0].separator,
        written=any(own.written for own in found),
        encoding=next((own.encoding for own in found if own.encoding), None),
    )
    return Origin(like, tuple(stem for _, stem, _, rows in files if rows))


class LargeFiles:
    def __init__(self, data: Any, files: Sequence[InputFile]) -> None:
        sizes = [sum(piece.height for piece in file.pieces) for file in files]
        about = [
            (one.name, one.stem, [p.about for p in one.pieces], rows) for one, rows in zip(files, sizes, strict=True)
        ]
        origin, filled = origin_of(data, about), [file for file, rows in zip(files, sizes, strict=True) if rows]
        pieces = [(at, piece) for at, file in enumerate(filled) for piece in file.pieces if piece.height]
        frames, missing = aligned([filled[at].name for at, _ in pieces], [piece.rows for _, piece in pieces])
        self.origin = replace(origin, like=replace(origin.like, notes=(*origin.like.notes, *missing)))
        self._frames = [
            rows.with_columns(pl.lit(at, pl.UInt32).alias(FILE)) if len(filled) > 1 else rows
            for rows, (at, _) in zip(frames, pieces, strict=True)
        ]
        self._starts = np.cumsum([0, *(piece.height for _, piece in pieces)])
        self.height, self.width = int(self._starts[-1]), len(frames[0].collect_schema())
        self.spans: dict[tuple[str, ...], pl.DataFrame] = {}
        """What `counts` has given, with each value's FIRST and LAST row."""

    def slice(self, first: int, count: int) -> pl.LazyFrame:
        starts, stop = self._starts.tolist(), min(first + count, self.height)
        within = range(np.searchsorted(starts, first, "right") - 1, np.searchsorted(starts, stop))
        return pl.concat(
            self._frames[at].slice(start := max(0, first - starts[at]), stop - starts[at] - start) for at in within
        )

    def stretches(self) -> Iterator[tuple[int, pl.LazyFrame]]:
        """All rows, in runs of whole files, and where each starts."""
        for _, run in groupby(range(len(self._frames)), lambda at: self._starts[at] // STRETCH_ROWS):
            places = list(run)
            yield int(self._starts[places[0]]), pl.concat(self._frames[at] for at in places)

    def glimpse(self) -> pl.DataFrame:
        size = max(10, _GLIMPSED_CELLS // 8 // self.width)
        return pl.concat(self.slice(at, size) for at in range(0, self.height, max(size, self.height // 8))).collect()

    def counts(self, columns: Sequence[str], filled: Sequence[str] = ()) -> pl.DataFrame:
        row, kept = pl.col(_ROW), pl.any_horizontal([pl.col(name).is_not_null() for name in filled] or [True])
        parts: list[pl.DataFrame] = []
        for start, rows in self.stretches():
            groups = rows.with_row_index(_ROW).filter(kept).group_by(columns)
            own = groups.agg(pl.len().alias(COUNT), row.min().alias(FIRST), row.max().alias(LAST))
            own = own.with_columns(pl.col(COUNT).cast(pl.Int64), pl.col(FIRST, LAST).cast(pl.Int64) + start)
            both = pl.concat([*parts, own.collect(engine="streaming")])
            parts = [both.group_by(columns).agg(pl.sum(COUNT), pl.min(FIRST), pl.max(LAST))]
        spans = parts[0].sort(FIRST)
        self.spans[tuple(columns)] = spans
        return spans.drop(FIRST, LAST)

    def rows_of(self, ids: pl.DataFrame) -> pl.DataFrame:
        within = [pl.col(column.name).is_in(column.unique().implode()) for column in ids]
        rows = pl.concat(rows.filter(*within).collect(engine="streaming") for _, rows in self.stretches())
        return rows.join(ids, on=ids.columns, how="semi", maintain_order="left")

    def map(self, function: Callable[[pl.DataFrame], T]) -> Iterator[T]:
        size = max(1, _BATCH_CELLS // self.width)
        return (function(self.slice(first, size).collect()) for first in range(0, self.height, size))

    def whole(self) -> Table:
        return replace(self.origin.table(self.slice(0, self.height).collect()), notes=self.origin.like.notes)
