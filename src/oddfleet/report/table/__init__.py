"""The page of a table's odd rows."""

from oddfleet.report.table.page import render_table

__all__ = ["render_table"]
