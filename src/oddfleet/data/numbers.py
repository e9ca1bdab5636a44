"""Numbers as people write them."""

import polars as pl

from oddfleet.data.options import FileOptions


def parse_numbers(column: pl.Series, options: FileOptions | None = None) -> pl.Series | None:
    """The whole column as numbers, or None if it does not hold numbers."""
    if column.dtype.is_numeric():
        return column
    numbers = column.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == column.null_count() else None
