"""The rows that a database has gained since a history's last time."""

import datetime as dt
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells.times import to_ticks
from oddfleet.data.files.databases import public_name
from oddfleet.data.files.databases.queries import Since, read_query
from oddfleet.data.files.grid import Cells
from oddfleet.data.files.table import Table, joined, stacked
from oddfleet.data.layout.settled import Layout
from oddfleet.data.layout.timecolumns import times_of
from oddfleet.data.notes import naming
from oddfleet.data.options import FileOptions

_ZONES = dt.timedelta(days=2)
"""The database's clock may be another than the history's."""


def read_since(data: Any, options: FileOptions, layout: Layout, start: Any) -> Table | None:
    """All of a query's rows from the day or the step `start` on; None if there are none."""
    shape, since, first = layout.shape, None, 0
    if shape.time and layout.step.dated:
        day = np.datetime64(start, "D")
        since, first = Since(shape.time[0], day.item() - _ZONES), int(day.astype("M8[us]").astype(np.int64))
    elif shape.time and shape.form == "long":
        since, first = Since(shape.time[0], int(start)), int(start)

    def recent(cells: Cells) -> Cells:
        if since is None or cells.frame.is_empty() or not set(shape.time) <= set(cells.frame.columns):
            return cells
        with naming(public_name(data)):
            times = times_of(cells.frame, shape.time, shape.options).values
        kept = pl.Series(to_ticks(times.fill_null(strategy="min")) >= first) & times.is_not_null()
        return replace(cells, frame=cells.frame.filter(kept))

    part = joined(data, map(recent, read_query(data, options, since)))
    return stacked([part], part.name) if part.cells.frame.height else None
