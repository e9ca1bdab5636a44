"""Large files, cut into partitions of whole entities and written as shards."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from oddfleet.data.layout.ids import loose_ids
from oddfleet.data.notes import Note, merged
from oddfleet.data.panel.array import Panel
from oddfleet.engines.files import FIRST, LAST, LargeFiles
from oddfleet.engines.large import COUNT
from oddfleet.engines.survey import Survey
from oddfleet.parallel import map_threads, thread_count
from oddfleet.store.history import SHARD_CELLS, History, Written, kept_rows, shard_size, write_shard

SIDE_BY_SIDE = 4
_PART = "oddfleet_partition"


def to_history(
    files: LargeFiles, found: Survey, place: Path, spill: Path, progress: Callable[[str], None]
) -> tuple[History, tuple[Note, ...]]:
    """Write the files' readings as shards in `place`. Also return what was noted in reading them."""
    reader, partitions = found.reader, _partitions(files, found, spill)

    def convert(rows: pl.LazyFrame) -> tuple[Written, Panel]:
        panel, readings = reader.read(rows.collect())
        return write_shard(panel, place, kept_rows(readings, reader.calendar)), _emptied(panel)

    done: list[tuple[Written, Panel]] = []
    for start in range(0, len(partitions), batch := min(thread_count(), SIDE_BY_SIDE)):
        progress(f"Reading partition {start + 1:,} of {len(partitions):,}")
        done += map_threads(convert, partitions[start : start + batch])
    history = History.of(place, done[0][1], reader.layout, reader.known, [written for written, _ in done])
    return history, merged([*found.notes, *(note for _, panel in done for note in panel.notes)])


def _emptied(panel: Panel) -> Panel:
    return replace(panel.take(np.arange(0)), tallies=None)


def _partitions(files: LargeFiles, found: Survey, spill: Path) -> list[pl.LazyFrame]:
    """Slices of the files if each entity's rows lie together, as they usually do; else the rows are dealt out."""
    columns, reader = found.ids.drop(COUNT).columns, found.reader
    spans, keys = files.spans[tuple(columns)], loose_ids(found.entities)
    size, room = shard_size(len(reader.layout.channels), len(reader.calendar)), 2 * SHARD_CELLS / files.width
    # An entity weighs its share of a panel or of the raw rows, whichever is more.
    weight = np.where(keys.is_null().to_numpy(), 0, np.maximum(1 / size, spans[COUNT].to_numpy() / room))
    part = pl.Series(_PART, np.unique((np.cumsum(weight) - weight).astype(int), return_inverse=True)[1])
    together = (spans[LAST] - spans[FIRST] + 1 == spans[COUNT]).all()
    if together and keys.is_unique().all() and not keys.has_nulls():
        bounds = spans.group_by(part, maintain_order=True).agg(pl.min(FIRST), pl.sum(COUNT)).drop(_PART)
        return [files.slice(first, count) for first, count in bounds.iter_rows()]
    # As columns: a literal series under `over` is copied for each group, which is quadratic in entities.
    dealt = (
        pl.when(pl.col("key").is_null()).then(part.filter(keys.is_not_null())[0]).otherwise(pl.min(_PART).over("key"))
    )
    places = spans.select(columns).hstack(pl.DataFrame([part, keys.alias("key")]).select(dealt.alias(_PART)))
    for start, rows in files.stretches():
        rows.join(places.lazy(), on=columns, nulls_equal=True, maintain_order="left").sink_parquet(
            pl.PartitionBy(spill / f"from-{start:020}", key=_PART, include_key=False),
            compression="lz4",
            statistics=False,
            mkdir=True,
        )
    return [
        pl.scan_parquet(sorted(spill.glob(f"from-*/{_PART}={number}/*")), glob=False, hive_partitioning=False)
        for number in places[_PART].unique().sort()
    ]
