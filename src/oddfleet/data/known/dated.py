"""What side tables with dates have in common: their times, read as the readings' own were."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddfleet.data.cells.times import to_ticks
from oddfleet.data.layout.settled import Layout
from oddfleet.data.layout.timecolumns import times_of
from oddfleet.data.notes import listed, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

FOR_EVER = 2**62
"""The tick after all others. Its negative comes before all."""


def side_times(frame: pl.DataFrame, names: Sequence[str], layout: Layout, options: FileOptions) -> pl.Series:
    """Dates that could be read in two orders follow the readings'."""
    try:
        return times_of(frame, names, options if layout.step.dated else FileOptions(date_format="steps")).values
    except InputError:
        if layout.shape.date_order is None or not layout.step.dated:
            raise
        return times_of(frame, names, layout.shape.options).values


def side_ticks(frame: pl.DataFrame, names: Sequence[str], layout: Layout, options: FileOptions) -> pl.Series:
    """Null where the cell is empty."""
    written = frame[names[0]].cast(pl.String).str.strip_chars().replace("", None)
    if not written.count():
        return pl.repeat(None, len(frame), dtype=pl.Int64, eager=True)
    times = side_times(frame, names, layout, options)
    if (bad := written.is_not_null() & (times.is_null() | (times.dtype.is_integer() == layout.step.dated))).any():
        kind = "date" if layout.step.dated else "step number"
        raise InputError(f"{quoted(written.filter(bad)[0])} in {listed(names)} is no {kind}, as the readings have")
    ticks = pl.Series(to_ticks(times.fill_null(strategy="forward").fill_null(strategy="backward")))
    return ticks.scatter(np.flatnonzero(times.is_null()), None)
