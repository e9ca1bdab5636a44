"""Data -> a fleet, on the engine that suits it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from oddfleet.data.files.databases import check_query, is_database
from oddfleet.data.files.pieces import Spill, read_pieces
from oddfleet.data.files.table import Table, inputs_of, is_path, read_cells
from oddfleet.data.known.sites import filled_in
from oddfleet.data.notes import first_line
from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_readings, to_panel
from oddfleet.engines.disk import StoredFleet
from oddfleet.engines.files import LargeFiles, may_be_large
from oddfleet.engines.fleet import Fleet
from oddfleet.engines.memory import HeldFleet
from oddfleet.engines.partitions import to_history
from oddfleet.engines.spark.fleet import SparkFleet
from oddfleet.engines.spark.inputs import spark_table
from oddfleet.engines.survey import Settled, id_columns, survey
from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.store.disk import fresh_name

ENGINES = ("auto", "memory", "disk", "spark")


@contextmanager
def open_fleet(
    data: Any,
    options: ReadOptions,
    engine: str,
    master: str | None,
    settled: Settled,
    place: Path | None,
    progress: Callable[[str], None],
) -> Iterator[Fleet]:
    """Shards go into `place`, or a temporary folder."""
    if engine not in ENGINES:
        raise InputError(f"--engine must be one of {', '.join(ENGINES)}, not {engine!r}")
    on_spark = type(data).__module__.startswith("pyspark") or master is not None
    if on_spark and engine not in ("auto", "spark"):
        raise InputError(f"--master and Spark DataFrames go with --engine spark, not {engine}")
    if engine == "disk" and not all(map(is_path, inputs_of(data))):
        raise InputError("--engine disk reads files and databases, not a table that is in memory already")
    if settled.layout is None:  # A model remembers the query of its scan, and may still be given files.
        check_query(data, options.query)
    options = replace(options, encoding=options.encoding or (settled.layout.encoding if settled.layout else None))
    progress("Reading")
    if on_spark or engine == "spark":
        with spark_table(data, master, options) as table:
            yield SparkFleet(table, survey(table, options, settled))
    elif engine == "disk" or (engine == "auto" and may_be_large(data, options)):
        yield _in_pieces(data, options, engine, settled, place, progress)
    else:
        yield _held(read_cells(data, options), options, settled)


def detached(run: Run) -> Run:
    """The run, able to outlive the engine that it was scored on."""
    return run.readings_of.with_leading_readings(run) if isinstance(run.readings_of, SparkFleet) else run


def _held(table: Table, options: ReadOptions, settled: Settled) -> HeldFleet:
    readings = read_readings(table, options, settled.layout)
    readings, ids = (
        replace(readings, known=filled_in(readings.known, settled.known)),
        id_columns(table, readings.layout.shape),
    )
    del table  # Before the panel takes its room.
    return HeldFleet(to_panel(readings), readings, ids)


def _in_pieces(
    data: Any, options: ReadOptions, engine: str, settled: Settled, place: Path | None, progress: Callable[[str], None]
) -> Fleet:
    with _writing(temporary=place is None):
        scratch = None if place else TemporaryDirectory(prefix="oddfleet-")
        place = Path(scratch.name if scratch else str(place))
        spill = Spill(place / fresh_name("partitions"))
        try:
            files = LargeFiles(data, list(read_pieces(data, options, spill)))
            if engine == "auto" and not spill.used and all(map(is_database, inputs_of(data))):
                if scratch:
                    scratch.cleanup()
                return _held(files.whole(), options, settled)
            found = survey(files, options, settled)
            history, notes = to_history(files, found, place, spill.folder, progress)
        finally:
            shutil.rmtree(spill.folder, ignore_errors=True)
    fleet = StoredFleet(history, history.contents.calendar, notes, scratch)
    fleet.ids, fleet.encoding = found.id_columns, found.reader.layout.encoding
    return fleet


@contextmanager
def _writing(temporary: bool) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        if not isinstance(error, OSError) and "os error" not in str(error):
            cure = "check the files, or use --engine memory"
            raise InputError(f"the input cannot be read in partitions ({first_line(error)}); {cure}") from error
        if temporary:
            raise InputError(f"the temporary folder cannot be written ({error}); give `out`, or set TMPDIR") from error
        raise error if isinstance(error, OSError) else OSError(first_line(error)) from None
