"""The page of a series' events."""

from oddfleet.report.series.page import series_report

__all__ = ["series_report"]
