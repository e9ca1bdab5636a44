"""Files larger than memory, cut into partitions of whole entities and written as shards."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.files.sources import Source, file_names
from oddfleet.data.notes import first_line, naming
from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_readings
from oddfleet.engines.survey import COUNT, Settled, Survey, merged_notes, survey
from oddfleet.errors import InputError
from oddfleet.parallel import map_threads, thread_count
from oddfleet.store.folder import fresh_name
from oddfleet.store.history import SHARD_CELLS, History, Written, at_own_step, keeps_rows, shard_size, write_shard

LARGE_CELLS = 60_000_000
"""Parquet with more cells than this is read in partitions; likewise plain CSV of more than LARGE_BYTES."""
LARGE_BYTES = 1_500_000_000
SIDE_BY_SIDE = 4
_ROW, _FIRST, _LAST, _PART = "\0row", "\0first", "\0last", "oddfleet_partition"


class LargeFiles:
    """Parquet files, or regular UTF-8 CSV files, that share their columns."""

    def __init__(self, paths: Sequence[str], rows: pl.LazyFrame, parquet: bool) -> None:
        self.name = paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"
        self.paths, self.rows, self.parquet = paths, rows, parquet
        self.spans: dict[tuple[str, ...], pl.DataFrame] = {}

    @classmethod
    def of(cls, data: Any, options: ReadOptions, only_large: bool) -> "LargeFiles | None":
        """None for any other input, which the ordinary reader then takes or refuses."""
        given = data if isinstance(data, list | tuple) else [data]
        if not given or not all(isinstance(item, str | os.PathLike) for item in given):
            return None
        paths = [os.path.abspath(name) for item in given for name in file_names(os.fspath(item))]
        with suppress(OSError, pl.exceptions.PolarsError, UnicodeError):
            if not all(map(os.path.isfile, paths)):
                return None
            if all(Source(path, Path(path)).read(4) == b"PAR1" for path in paths):
                hive = any(os.path.isdir(item) for item in given) and all("=" in os.path.dirname(p) for p in paths)
                rows = pl.scan_parquet(paths, glob=False, hive_partitioning=hive)
                cells = rows.select(pl.len()).collect().item() * len(rows.collect_schema())
                return cls(paths, rows, True) if cells > LARGE_CELLS or not only_large else None
            if sum(map(os.path.getsize, paths)) > LARGE_BYTES or not only_large:
                return cls._of_text(paths, options)
        return None

    @classmethod
    def _of_text(cls, paths: Sequence[str], options: ReadOptions) -> "LargeFiles | None":
        starts = {Source(path, Path(path)).read(1 << 16).partition(b"\n")[0].decode("utf-8-sig") for path in paths}
        if len(starts) > 1 or options.encoding or options.header is not None or "\0" in (header := starts.pop()):
            return None
        separator = options.separator or max(",;\t|", key=header.count)
        rows = pl.scan_csv(list(paths), separator=separator, infer_schema=False, glob=False)
        return cls(paths, rows, False) if len(rows.head(1000).collect().columns) > 2 else None

    def glimpse(self) -> pl.DataFrame:
        if not self.parquet:
            return self.rows.head(50_000).collect()
        height, piece = self.rows.select(pl.len()).collect().item(), max(10, 40_000 // len(self.rows.collect_schema()))
        starts = range(0, height, max(piece, height // 8))
        return pl.concat(self.rows.slice(start, piece).collect() for start in starts) if height else self.rows.collect()

    def counts(self, columns: Sequence[str]) -> pl.DataFrame:
        row = pl.col(_ROW)
        found = self.rows.with_row_index(_ROW).group_by(columns)
        counts = found.agg(pl.len().cast(pl.Int64).alias(COUNT), row.min().alias(_FIRST), row.max().alias(_LAST))
        self.spans[tuple(columns)] = spans = counts.collect(engine="streaming").sort(_FIRST)
        return spans.drop(_FIRST, _LAST)

    def rows_of(self, ids: pl.DataFrame) -> pl.DataFrame:
        within = [pl.col(column.name).is_in(column.unique().implode()) for column in ids]
        rows = self.rows.filter(*within).collect(engine="streaming")
        return rows.join(ids, on=ids.columns, how="semi", maintain_order="left")


def to_history(
    files: LargeFiles, options: ReadOptions, settled: Settled, place: Path, progress: Callable[[str], None]
) -> tuple[History, tuple[str, ...]]:
    """Write the files' readings as shards in `place`. Also return what was noted in reading them."""
    with _reading(files.name):
        found = survey(files, options, settled)
        reader, spill = found.reader, place / fresh_name("partitions")
        partitions = _partitions(files, found, spill)

        def convert(rows: pl.LazyFrame) -> tuple[Written, Any]:
            with naming(files.name):
                panel = reader.panel(frame := rows.collect())
                own = at_own_step(reader.layout)
                kept = read_readings(frame, layout=own).frame if keeps_rows(reader.layout) else None
            return write_shard(panel, place, kept), panel.take(np.arange(0))

        done: list[tuple[Written, Any]] = []
        for start in range(0, len(partitions), batch := min(thread_count(), SIDE_BY_SIDE)):
            progress(f"Reading partition {start + 1:,} of {len(partitions):,}")
            done += map_threads(convert, partitions[start : start + batch])
    shutil.rmtree(spill, ignore_errors=True)
    history = History.of(place, done[0][1], reader.layout, reader.known, [written for written, _ in done])
    return history, (*found.notes, *merged_notes([panel.notes for _, panel in done]))


def _partitions(files: LargeFiles, found: Survey, spill: Path) -> list[pl.LazyFrame]:
    """Slices of the files if each entity's rows lie together, as they usually do; else the rows are dealt out."""
    layout = found.reader.layout
    spans, keys = files.spans[layout.shape.id], found.entities.str.to_lowercase()
    size = shard_size(len(layout.channels), len(found.reader.calendar))
    # An entity weighs its share of a panel or of the raw rows, whichever is more.
    room = 2 * SHARD_CELLS / len(files.rows.collect_schema())
    rows = spans[COUNT].to_numpy()
    weight = np.where(keys.is_null().to_numpy(), 0, np.maximum(1 / size, rows / room))
    part = pl.Series(_PART, np.unique((np.cumsum(weight) - weight).astype(int), return_inverse=True)[1])
    together = (spans[_LAST] - spans[_FIRST] + 1 == spans[COUNT]).all()
    if files.parquet and together and keys.is_unique().all() and not keys.has_nulls():
        bounds = spans.group_by(part, maintain_order=True).agg(pl.min(_FIRST), pl.sum(COUNT)).drop(_PART)
        return [files.rows.slice(first, count) for first, count in bounds.iter_rows()]
    # As columns: a literal series under `over` is copied for each group, which is quadratic in entities.
    dealt = (
        pl.when(pl.col("key").is_null()).then(part.filter(keys.is_not_null())[0]).otherwise(pl.min(_PART).over("key"))
    )
    places = spans.select(layout.shape.id).hstack(pl.DataFrame([part, keys.alias("key")]).select(dealt.alias(_PART)))
    joined = files.rows.join(places.lazy(), on=layout.shape.id, nulls_equal=True, maintain_order="left")
    joined.sink_parquet(
        pl.PartitionBy(spill, key=_PART, include_key=False), compression="lz4", statistics=False, mkdir=True
    )
    folders = sorted(spill.iterdir(), key=lambda folder: int(folder.name.partition("=")[2]))
    return [pl.scan_parquet(sorted(folder.iterdir()), glob=False, hive_partitioning=False) for folder in folders]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        if "os error" in str(error):
            raise OSError(first_line(error)) from error
        cure = "give files of one kind, or use --engine memory, which mends more"
        raise InputError(f"{name}: cannot be read in partitions ({first_line(error)}); {cure}") from error
