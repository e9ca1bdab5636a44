"""A Spark DataFrame, or paths that the executors can read, as a table of raw rows."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlparse

import polars as pl

from oddfleet.data.files.databases import is_database, public_name
from oddfleet.data.files.grid import Cells
from oddfleet.data.files.parquet import TimeColumn, is_parquet, time_columns
from oddfleet.data.files.sources import Source, file_names, given_part, is_data
from oddfleet.data.files.table import Table, inputs_of, is_delimited, is_path
from oddfleet.data.notes import Note, first_line
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.engines.files import origin_of
from oddfleet.engines.large import FILE, Origin
from oddfleet.engines.spark.session import spark_session
from oddfleet.engines.spark.table import ROW, Columns, SparkTable
from oddfleet.engines.spark.text import FOUND, PLACE, found_in, read_text
from oddfleet.errors import InputError

_NANOSECONDS = "spark.sql.legacy.parquet.nanosAsLong"
_SCHEME = r"^\w+:/+"


@contextmanager
def spark_table(data: Any, master: str | None, options: ReadOptions) -> Iterator[SparkTable]:
    try:
        from pyspark.errors import PySparkException
    except ImportError as error:
        raise InputError("--engine spark needs PySpark: pip install 'oddfleet[spark]'") from error
    is_frame = type(data).__module__.startswith("pyspark")
    if not is_frame and not all(is_path(item) and not is_database(item) for item in inputs_of(data) or [None]):
        raise InputError("--engine spark takes a Spark DataFrame, or paths that the executors can read")
    name = "the Spark DataFrame" if is_frame else public_name(inputs_of(data)[0])
    opening = options.without_side_tables()  # It goes to the executors.
    try:
        with ExitStack() as stack:
            if is_frame:
                rows = _on_the_clock(data.toDF(*(f"c{at}" for at in range(len(data.columns)))), options)
                yield SparkTable(rows, Columns(tuple(data.columns)), Origin(Table(pl.DataFrame(), (), name)))
            else:
                yield _of_files(stack.enter_context(spark_session(master)), data, opening, stack)
    except Exception as error:
        if not isinstance(error, PySparkException | ConnectionError) and not type(error).__module__.startswith("py4j"):
            raise
        cause = first_line(getattr(error, "java_exception", None) or error)
        raise InputError(f"{name}: Spark failed ({cause}); check the paths, --master and Spark's log") from error


def _of_files(session: Any, data: Any, options: FileOptions, stack: ExitStack) -> SparkTable:
    from pyspark import StorageLevel
    from pyspark.sql import functions

    sources = [source for item in inputs_of(data) for source in _sources(session, os.fspath(item))]
    kinds = {_kind(source) for source in sources}
    if kinds not in ({"parquet"}, {"text"}):
        raise InputError(
            f"{public_name(inputs_of(data)[0])}: Spark reads Parquet or CSV, of one kind; try --engine disk"
        )
    paths = [re.sub(r"[\\*?{}\[\]]", r"\\\g<0>", _location(source)) for source in sources]
    times: dict[str, TimeColumn] = {}
    if kinds == {"parquet"}:
        times = time_columns(sources[0]) if sources[0].content else {}
        stack.callback(session.conf.set, _NANOSECONDS, session.conf.get(_NANOSECONDS))
        session.conf.set(_NANOSECONDS, "true")
        read = session.read.options(mergeSchema=True, recursiveFileLookup=True).parquet(*paths)
        names, notes, row = read.columns, list[Note](), functions.col("_metadata.row_index").alias(ROW)
        own = [functions.col("`" + name.replace("`", "``") + "`").alias(f"c{at}") for at, name in enumerate(names)]
        rows = _with_places(read, sources).select(*own, PLACE, row)
        files = [(source.name, source.stem, [Cells(pl.DataFrame())], 1) for source in sources]
        # A zone that the file names holds. Other instants are on the session's clock.
        times = {
            name: column
            for name, column in times.items()
            if column.offset or column.zone != "UTC" or _is_long(read, name)
        }
        rows = _on_the_clock(rows, options, [f"c{names.index(name)}" for name in times])
    else:
        lines = session.read.options(lineSep="\n", recursiveFileLookup=True).text(paths)
        rows, names, notes = read_text(_with_places(lines, sources), sources, options)
        stack.callback((rows := rows.persist(StorageLevel.DISK_ONLY)).unpersist)
        blocks: list[list[tuple[Cells, int]]] = [[] for _ in sources]
        for at, about, height in found_in(rows):
            blocks[at].append((about, height))
        files = [
            (source.name, source.stem, [about for about, _ in own], sum(height for _, height in own))
            for source, own in zip(sources, blocks, strict=True)
        ]
        rows = rows.where(functions.col(FOUND).isNull()).drop(FOUND)
    origin = origin_of(data, files)
    origin = replace(origin, like=replace(origin.like, notes=(*origin.like.notes, *notes)))
    rows, names = _with_file_columns(rows, names, sources, [bool(file[3]) for file in files])
    return SparkTable(rows, Columns(tuple(names), times, options), origin)


def _sources(session: Any, given: str) -> list[Source]:
    """A file that the driver cannot open itself has no content."""
    if not re.match(r"\w\w+:/", given) and session.conf.get("spark.hadoop.fs.defaultFS", "file:").startswith("file:"):
        return [Source(name, Path(name), given_part(given)) for name in file_names(given)]
    listing = session.read.format("binaryFile").option("recursiveFileLookup", True).load(given).inputFiles()
    names = sorted(map(unquote, listing))
    names = [name for name in names if is_data(PurePosixPath(PurePosixPath(name).name))] or names
    within = urlparse(given).path
    return [Source(name, b"", name[: name.find(within) + len(within)] if within in name else "") for name in names]


def _kind(source: Source) -> str | None:
    if not source.content:
        return "text" if re.search(r"(?i)\.(csv|tsv|tab|txt)(\.gz)?$", source.name) else "parquet"
    return "parquet" if is_parquet(source) else "text" if is_delimited(source) or source.name.endswith(".gz") else None


def _location(source: Source) -> str:
    return "file:///" + Path(os.path.abspath(source.name)).as_posix().lstrip("/") if source.content else source.name


def _is_long(rows: Any, name: str) -> bool:
    return dict(rows.dtypes)[name] == "bigint"


def _with_places(rows: Any, sources: Sequence[Source]) -> Any:
    """The rows, their `_metadata`, and their file's PLACE."""
    from pyspark.sql import functions

    places = {re.sub(_SCHEME, "", _location(source)): at for at, source in enumerate(sources)}
    uris = [(key, places[unquote(key)]) for key in {re.sub(_SCHEME, "", uri) for uri in rows.inputFiles()}]
    files = rows.sparkSession.createDataFrame(uris, f"oddfleet_path string, {PLACE} long")
    path = functions.regexp_replace("_metadata.file_path", _SCHEME, "").alias("oddfleet_path")
    return rows.select("*", "_metadata", path).join(functions.broadcast(files), "oddfleet_path")


def _with_file_columns(
    rows: Any, names: list[str], sources: Sequence[Source], filled: list[bool]
) -> tuple[Any, list[str]]:
    """In place of PLACE, the columns that the names of folders hold, and FILE if there are several."""
    from pyspark.sql import functions

    added = list(dict.fromkeys(name for source in sources for name in source.folder_columns if name not in names))
    kinds, sources_filled = ["string"] * len(added), [(at, one) for at, one in enumerate(sources) if filled[at]]
    values: list[list[Any]] = [[at, *map(one.folder_columns.get, added)] for at, one in sources_filled]
    if len(values) > 1:
        added, kinds, values = [*added, FILE], [*kinds, "long"], [[*own, at] for at, own in enumerate(values)]
    if added:
        schema = ", ".join([f"{PLACE} long", *(f"c{len(names) + at} {kind}" for at, kind in enumerate(kinds))])
        rows = rows.join(functions.broadcast(rows.sparkSession.createDataFrame(values, schema)), PLACE)
    return rows.drop(PLACE), [*names, *added]


def _on_the_clock(rows: Any, options: FileOptions, zoned: Sequence[str] = ()) -> Any:
    """Spark shows instants on its session's clock, and so do we, unless --timezone names another."""
    instants = [name for name, kind in rows.dtypes if kind == "timestamp" and name not in zoned]
    return rows.withColumns({name: rows[name].cast("timestamp_ntz") for name in instants if not options.timezone})
