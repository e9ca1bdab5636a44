"""From a table, or lines of text, to channels on even steps."""

from oddfleet.series.reading.series import Series as Series
from oddfleet.series.reading.timeline import as_numbers as as_numbers
