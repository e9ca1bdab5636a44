"""Times as people write them."""

import polars as pl

from oddfleet.data.options import FileOptions


def parse_times(column: pl.Series, options: FileOptions | None = None) -> pl.Series | None:
    """The whole column as Date or naive Datetime("us"), or None if it does not hold times."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    if column.dtype != pl.String:
        return None
    for pattern in ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%m/%d/%Y"):
        times = column.str.strptime(pl.Datetime("us") if "%H" in pattern else pl.Date, pattern, strict=False)
        if times.null_count() == column.null_count() < len(column):
            return times
    return None


def find_time_column(frame: pl.DataFrame, options: FileOptions | None = None) -> str | None:
    """The name of the column that holds the rows' times, or None."""
    return next((column.name for column in frame if parse_times(column, options) is not None), None)
