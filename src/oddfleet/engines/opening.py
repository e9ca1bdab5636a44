"""Data -> a fleet, on the engine that suits it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_readings, to_panel
from oddfleet.engines.disk import StoredFleet
from oddfleet.engines.files import LargeFiles, to_history
from oddfleet.engines.fleet import Fleet
from oddfleet.engines.memory import HeldFleet
from oddfleet.engines.spark import SparkFleet, SparkTable, spark_rows
from oddfleet.engines.survey import Settled
from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.store.history import at_own_step, filled_in, keeps_rows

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
    progress("Reading")
    if on_spark or engine == "spark":
        with spark_rows(data, master, options) as (rows, name):
            yield SparkFleet(SparkTable(rows, name, options), options, settled)
    elif engine != "memory" and (files := LargeFiles.of(data, options, only_large=engine == "auto")):
        scratch = None if place else TemporaryDirectory(prefix="oddfleet-")
        try:
            history, notes = to_history(
                files, options, settled, Path(scratch.name if scratch else str(place)), progress
            )
        except OSError as error:
            if place:
                raise
            raise InputError(f"the temporary folder cannot be written ({error}); give `out`, or set TMPDIR") from error
        yield StoredFleet(history, history.contents.calendar, notes, scratch)
    elif engine == "disk":
        raise InputError("--engine disk reads Parquet, or plain UTF-8 CSV, from files that share their columns")
    else:
        yield _held(data, options, settled)


def detached(run: Run) -> Run:
    """The run, able to outlive the engine that it was scored on."""
    return run.readings_of.with_leading_readings(run) if isinstance(run.readings_of, SparkFleet) else run


def _held(data: Any, options: ReadOptions, settled: Settled) -> HeldFleet:
    readings = read_readings(data, options, settled.layout)
    readings = replace(readings, known=filled_in(readings.known, settled.known))
    panel = to_panel(readings)
    if keeps_rows(readings.layout) and readings.ends is not None and _rereadable(data):
        # An update will bring the rest of the step that was left out.
        readings = replace(readings, frame=read_readings(data, options, at_own_step(readings.layout)).frame)
    return HeldFleet(panel, readings)


def _rereadable(data: Any) -> bool:
    given = data if isinstance(data, list | tuple) else [data]
    paths = [Path(item) for item in given if isinstance(item, str | os.PathLike)]
    return not any(str(path) == "-" or path.is_fifo() for path in paths)
