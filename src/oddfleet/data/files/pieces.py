"""Input of any size as pieces that are read only when they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from oddfleet.data.files.databases.addresses import Address, is_database
from oddfleet.data.files.databases.queries import read_query
from oddfleet.data.files.delimited import read_blocks
from oddfleet.data.files.grid import Cells
from oddfleet.data.files.parquet import is_parquet, scan_parquet
from oddfleet.data.files.sources import Source, find_sources
from oddfleet.data.files.table import folder_columns, inputs_of, is_delimited, read_source
from oddfleet.data.notes import naming
from oddfleet.data.options import FileOptions

BLOCK_BYTES = 1 << 25
HELD_CELLS = 8_000_000


@dataclass(frozen=True)
class Piece:
    rows: pl.LazyFrame
    height: int
    about: Cells
    """How it was read, without its rows."""


@dataclass(frozen=True)
class InputFile:
    """A file, a sheet or a query's result."""

    name: str
    stem: str
    pieces: list[Piece]


class Spill:
    """Holds the first pieces, and writes the others into a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.cells = folder, 0

    @property
    def used(self) -> bool:
        return self.cells > HELD_CELLS

    def piece(self, cells: Cells) -> Piece:
        frame = cells.frame
        self.cells += frame.height * frame.width
        rows = frame.lazy()
        if self.used and frame.height:
            frame.write_parquet(path := self.folder / f"{self.cells}.parquet", compression="lz4", mkdir=True)
            rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        return Piece(rows, frame.height, replace(cells, frame=pl.DataFrame(), lines=None))


def read_pieces(data: Any, options: FileOptions, spill: Spill) -> Iterator[InputFile]:
    for item in inputs_of(data):
        if is_database(item):
            yield InputFile(Address.of(item).name, "", [spill.piece(cells) for cells in read_query(item, options)])
            continue
        for source in find_sources(item):
            if (pieces := _large(source, options, spill)) is None:
                for part in read_source(source, options):
                    yield InputFile(part.name, part.stem, [spill.piece(part.cells)])
            else:
                added = folder_columns(source, pieces[0].rows.collect_schema().names())
                pieces = [replace(piece, rows=piece.rows.with_columns(added)) for piece in pieces]
                yield InputFile(source.name, source.stem, pieces)


def _large(source: Source, options: FileOptions, spill: Spill) -> list[Piece] | None:
    with naming(source.name):
        if is_parquet(source):
            return [Piece(*scan_parquet(source, options), Cells(pl.DataFrame()))]
        if source.size > BLOCK_BYTES and is_delimited(source):
            return [spill.piece(cells) for cells in read_blocks(source.chunks(BLOCK_BYTES), options)]
    return None
