"""Raw rows on Spark's executors."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from oddfleet.data.files.parquet import TimeColumn
from oddfleet.data.options import FileOptions
from oddfleet.engines.large import COUNT, FILE, Origin, T
from oddfleet.errors import InputError

ROW = "oddfleet_row"
"""Rises through each file, since a shuffle loses the rows' order."""
_BATCH_CELLS = 4_000_000


@dataclass(frozen=True)
class Columns:
    """Spark trips over dots and letter case, so it knows the columns as c0, c1 and so on."""

    names: tuple[str, ...]
    times: dict[str, TimeColumn] = field(default_factory=dict)
    options: FileOptions = FileOptions()

    def of(self, names: Sequence[str]) -> list[str]:
        return [f"c{self.names.index(name)}" for name in names]

    def frame(self, table: Any) -> pl.DataFrame:
        """An Arrow table of these rows, as the disk would give it."""
        rows = pl.DataFrame(table).rename({f"c{at}": name for at, name in enumerate(self.names)}, strict=False)
        if ROW in rows:
            rows = rows.sort([name for name in (FILE, ROW) if name in rows]).drop(ROW)
        times = {name: column for name, column in self.times.items() if name in rows}
        return rows.with_columns(column.read(name, rows[name].dtype, self.options) for name, column in times.items())


class SparkTable:
    def __init__(self, rows: Any, columns: Columns, origin: Origin) -> None:
        self.rows, self.columns, self.origin = rows, columns, origin

    def glimpse(self) -> pl.DataFrame:
        return self._local(self.rows.limit(max(100, 300_000 // len(self.columns.names))))

    def counts(self, columns: Sequence[str], filled: Sequence[str] = ()) -> pl.DataFrame:
        rows = self.rows.dropna(how="all", subset=self.columns.of(filled)) if filled else self.rows
        counts = rows.groupBy(*self.columns.of(columns)).count()
        return self._local(counts.withColumnRenamed("count", COUNT))

    def rows_of(self, ids: pl.DataFrame) -> pl.DataFrame:
        from pyspark.sql import functions

        keys = self.columns.of(ids.columns)
        wanted = self.rows.sparkSession.createDataFrame(ids.rows(), self.rows.select(*keys).schema)
        return self._local(self.rows.join(functions.broadcast(wanted), keys, "semi").select(*self.rows.columns))

    def map(self, function: Callable[[pl.DataFrame], T]) -> Iterator[T]:
        columns = self.columns

        def on_executor(batches: Iterator[Any]) -> Iterator[Any]:
            import pyarrow

            held: list[Any] = []
            for batch in batches:
                if sum(one.num_rows * one.num_columns for one in held) > _BATCH_CELLS:
                    yield from _packed(function, columns.frame(pyarrow.Table.from_batches(held))).to_batches()
                    held = []
                held.append(batch)
            if held:
                yield from _packed(function, columns.frame(pyarrow.Table.from_batches(held))).to_batches()

        return _unpacked(self.rows.mapInArrow(on_executor, "result binary"))

    def map_groups(self, function: Callable[[pl.DataFrame], T], key: Any, count: int) -> Iterator[T]:
        """The function's result on each of up to `count` partitions, in which rows with one `key` lie together."""
        from pyspark.sql import functions

        columns, part = self.columns, "oddfleet_partition"
        groups = self.rows.withColumn(part, functions.pmod(key, count)).repartition(count, part).groupBy(part)
        return _unpacked(
            groups.applyInArrow(lambda table: _packed(function, columns.frame(table).drop(part)), "result binary")
        )

    def _local(self, rows: Any) -> pl.DataFrame:
        return self.columns.frame(rows.toArrow())


def _packed(function: Callable[[pl.DataFrame], Any], rows: pl.DataFrame) -> Any:
    """The result, or the refusal, as one cell."""
    import pyarrow

    os.environ.setdefault("ODDFLEET_THREADS", "1")  # Spark already runs a task on each core.
    try:
        result = function(rows)
    except InputError as error:
        result = error
    return pyarrow.table({"result": [pickle.dumps(result)]})


def _unpacked(results: Any) -> Iterator[Any]:
    from pyspark import StorageLevel

    # Fetching runs one partition at a time, so all are computed first.
    results = results.persist(StorageLevel.DISK_ONLY)
    try:
        results.count()
        for row in results.toLocalIterator():
            if isinstance(result := pickle.loads(row.result), InputError):
                raise result
            yield result
    finally:
        results.unpersist()
