"""A fleet on Apache Spark. The driver sees the ids, a sample, the scores, and the leading entities' readings."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from oddfleet.data.notes import first_line, naming
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.array import Panel
from oddfleet.engines.fleet import Part, sample_ids
from oddfleet.engines.survey import COUNT, Settled, merged_notes, survey
from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.store.history import SHARD_CELLS, History, shard_size, write_shard
from oddfleet.store.runs import StoredReadings

KEPT_ENTITIES, KEPT_CELLS = 5000, 20_000_000
"""The leading entities whose readings come to the driver, for the report and the review."""
_PART, _COUNT = "oddfleet_partition", "oddfleet_rows"


@contextmanager
def spark_rows(data: Any, master: str | None, options: ReadOptions) -> Iterator[tuple[Any, str]]:
    """The data as a Spark DataFrame, and its name. A session that is started here is stopped here."""
    try:
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise InputError("--engine spark needs PySpark: pip install 'oddfleet[spark]'") from error
    given = data if isinstance(data, list | tuple) else [data]
    paths = [os.fspath(item) for item in given if isinstance(item, str | os.PathLike)]
    name, started = paths[0] if paths else "the Spark DataFrame", None
    try:
        if not type(data).__module__.startswith("pyspark"):
            if not paths or len(paths) < len(given):
                raise InputError("--engine spark takes a Spark DataFrame, or paths that the executors can read")
            if (session := SparkSession.getActiveSession()) is None:
                session = started = _start(SparkSession.builder, master)
            if all(path.lower().removesuffix(".gz").endswith(".csv") for path in paths):
                data = session.read.csv(
                    paths, header=True, sep=options.separator, encoding=options.encoding, escape='"'
                )
            else:
                data = session.read.parquet(*paths)
        yield data, name
    except Exception as error:
        if not isinstance(error, PySparkException | ConnectionError) and not type(error).__module__.startswith("py4j"):
            raise
        cause = first_line(getattr(error, "java_exception", None) or error)
        raise InputError(f"{name}: Spark failed ({cause}); check the paths, --master and Spark's log") from error
    finally:
        if started:
            with suppress(ConnectionError):  # Java has died, and the error above says why.
                started.stop()


def _start(builder: Any, master: str | None) -> Any:
    builder = builder.appName("oddfleet").config("spark.sql.session.timeZone", "UTC")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    if not master and "PYSPARK_GATEWAY_PORT" not in os.environ:  # Under spark-submit, its --master holds.
        master = "local[*]"
    if master and master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config("spark.driver.host", "127.0.0.1").config("spark.ui.enabled", "false")
        builder = builder.config("spark.driver.memory", "4g")  # It is the executor too, and the default is 1g.
    session = (builder.master(master) if master else builder).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    return session


class SparkTable:
    def __init__(self, rows: Any, name: str, options: ReadOptions) -> None:
        # Spark shows instants on its session's clock, and so do we, unless --timezone names another.
        instants = [name for name, kind in rows.dtypes if kind == "timestamp" and options.timezone is None]
        self.rows = rows.withColumns({name: _column(name).cast("timestamp_ntz") for name in instants})
        self.name = name

    def glimpse(self) -> pl.DataFrame:
        return _local(self.rows.limit(max(100, 300_000 // len(self.rows.columns))))

    def counts(self, columns: Sequence[str]) -> pl.DataFrame:
        from pyspark.sql import functions

        counts = self.rows.groupBy(*map(_column, columns)).agg(functions.count("*").alias(_COUNT))
        return _local(counts).rename({_COUNT: COUNT})

    def rows_of(self, ids: pl.DataFrame) -> pl.DataFrame:
        from pyspark.sql import functions

        schema = self.rows.select(*map(_column, ids.columns)).schema
        wanted = functions.broadcast(self.rows.sparkSession.createDataFrame(ids.rows(), schema))
        return _local(self.rows.join(wanted, ids.columns, "semi")).select(self.rows.columns)


class SparkFleet:
    def __init__(self, table: SparkTable, options: ReadOptions, settled: Settled) -> None:
        self.table, self.survey = table, survey(table, options, settled)
        self.calendar, self.channels = self.survey.reader.calendar, self.survey.reader.layout.channels
        self.entities, self.notes = self.survey.entities.drop_nulls().unique().sort().to_numpy(), self.survey.notes

    def __call__(self, entities: Sequence[str]) -> Panel:
        with naming(self.table.name):
            return self.survey.reader.panel(self.table.rows_of(self.survey.spellings(entities)))

    def map(self, function: Callable[[Panel], Part]) -> Iterator[Part]:
        from pyspark import StorageLevel
        from pyspark.sql import functions

        rows, reader = self.table.rows, self.survey.reader
        cells = int(self.survey.ids[COUNT].sum()) * len(rows.columns)
        count = max(
            len(self.entities) // shard_size(len(self.channels), len(self.calendar)), cells // (2 * SHARD_CELLS)
        )
        count = max(count + 1, min(8, len(self.entities) // 50))
        kinds = dict(rows.dtypes)
        part = functions.pmod(functions.xxhash64(*(_key(name, kinds[name]) for name in reader.layout.shape.id)), count)
        named = rows.dropna(subset=[_quoted(name) for name in reader.layout.shape.id])
        groups = named.withColumn(_PART, part).repartition(count, _PART).groupBy(_PART)

        def on_executor(table: Any) -> Any:
            import pyarrow

            os.environ.setdefault("ODDFLEET_THREADS", "1")  # Spark already runs a task on each core.
            try:
                panel = reader.panel(pl.DataFrame(table).drop(_PART))
                result: Any = function(panel), panel.notes
            except InputError as error:
                result = error
            return pyarrow.table({"result": [pickle.dumps(result)]})

        # Fetching runs one partition at a time, so all are scored first.
        results, notes = groups.applyInArrow(on_executor, "result binary").persist(StorageLevel.DISK_ONLY), []
        try:
            results.count()
            for row in results.toLocalIterator():
                if isinstance(result := pickle.loads(row.result), InputError):
                    raise InputError(f"{self.table.name}: {result}")
                notes.append(result[1])
                yield result[0]
        finally:
            results.unpersist()
        if lost := int(self.survey.ids[COUNT].filter(self.survey.entities.is_null()).sum()):
            self.notes = (*self.notes, f"Left out {lost:,} rows with no id.")
        self.notes = (*self.notes, *merged_notes(sorted(notes, key=str)))

    def with_leading_readings(self, run: Run) -> Run:
        """The run, cut loose from Spark: it keeps the readings of the sample and of the first entities alone."""
        size = min(KEPT_ENTITIES, max(100, KEPT_CELLS // (len(self.channels) * len(self.calendar))))
        sample = sample_ids(self.entities, self.channels, self.calendar, run.model.seed)
        panel, reader = self([*run.ranking["entity"][:size], *sample, *run.labels]), self.survey.reader
        scratch = TemporaryDirectory(prefix="oddfleet-")
        place = Path(scratch.name)
        history = History.of(place, panel, reader.layout, reader.known, [write_shard(panel, place)])
        history = replace(history, contents=replace(history.contents, complete=False))
        return replace(run, readings_of=StoredReadings(history, self.calendar, scratch))


def _key(name: str, kind: str) -> Any:
    """Equal for all spellings of an id: it ignores case, spaces, marks and zeros."""
    from pyspark.sql import functions

    if kind in ("int", "bigint", "smallint"):
        return _column(name)
    return functions.regexp_replace(functions.lower(_column(name).cast("string")), r"[^\p{L}1-9]", "")


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _column(name: str) -> Any:
    from pyspark.sql import functions

    return functions.col(_quoted(name))


def _local(rows: Any) -> pl.DataFrame:
    return pl.DataFrame(rows.toArrow())
