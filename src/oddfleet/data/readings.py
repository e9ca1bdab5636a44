"""A table as a fleet's readings, and those as a panel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.calendar import DAY, Calendar
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel import Panel
from oddfleet.data.table import find_time_column, parse_times, read_table


@dataclass(frozen=True)
class Readings:
    frame: pl.DataFrame
    attributes: pl.DataFrame


def read_readings(data: Any, options: ReadOptions | None = None) -> Readings:
    options = options or ReadOptions()
    frame = read_table(data, options).frame
    dated = [name for name in frame.columns if name[:1].isdigit()]
    if len(dated) > 2:
        entity = next(name for name in frame.columns if name not in dated)
        frame = frame.unpivot(dated, index=entity, variable_name="time")
        frame = frame.with_columns(parse_times(frame["time"]))
    time = str(options.time or find_time_column(frame))
    entity = str(options.id or next(name for name in frame.columns if name != time))
    values = options.values.split(",") if isinstance(options.values, str) else options.values
    others = [name for name in frame.columns if name not in (entity, time, options.group)]
    values = values or [name for name in others if frame[name].dtype.is_numeric()]
    ids = pl.col(entity).cast(pl.String).alias("entity")
    groups = pl.DataFrame()
    if options.group:
        groups = frame.group_by(ids).agg(pl.first(options.group)).sort("entity").drop("entity")
    return Readings(frame.select(ids, pl.col(time).alias("time"), *values), groups)


def to_panel(readings: Readings, calendar: Calendar | None = None) -> Panel:
    frame = readings.frame
    entities = frame["entity"].unique().sort()
    times = frame["time"].cast(pl.Datetime("us")).to_numpy()
    step = np.diff(np.unique(times)).min()
    seconds = float(step / np.timedelta64(1, "s"))
    grid = np.arange(times.min().astype("M8[D]"), times.max().astype("M8[D]") + 1, step).astype("M8[us]")
    channels = tuple(frame.columns[2:])
    values = np.full((len(entities), len(channels), len(grid)), np.nan)
    rows = frame["entity"].cast(pl.Enum(entities)).to_physical().to_numpy()
    values[rows, :, np.searchsorted(grid, times)] = frame.select(channels).to_numpy()
    additive = tuple("share" not in name and "price" not in name for name in channels)
    calendar = Calendar(grid.astype("M8[D]") if seconds >= DAY else grid, seconds)
    return Panel(entities.to_numpy(), channels, calendar, values, additive, readings.attributes)


def read_panel(data: Any, options: ReadOptions | None = None) -> Panel:
    return to_panel(read_readings(data, options))
