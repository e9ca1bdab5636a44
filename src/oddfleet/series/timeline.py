"""Moved to `reading`."""

from oddfleet.series.reading import as_numbers as as_numbers
