"""When was this series odd?"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.files.databases.addresses import beside, check_query
from oddfleet.data.notes import Note, noted, worded
from oddfleet.data.options import FileOptions, Names, ReadOptions
from oddfleet.data.single import read_single
from oddfleet.errors import InputError
from oddfleet.parallel import check_process
from oddfleet.series.channel import Channel
from oddfleet.series.events.listing import list_events
from oddfleet.series.events.stretches import find_stretches
from oddfleet.series.reading.series import Series, on_steps
from oddfleet.series.reading.teaching import step_labels, with_training
from oddfleet.series.scoring.methods import SERIES_DETECTORS, WINDOWED, common_window, run_classifier, run_detector
from oddfleet.store.results import Placed, write_results


@dataclass(frozen=True)
class SeriesScan:
    scores: pl.DataFrame
    """`time` and `score`, a row per input row in input order. Higher is stranger; null where nothing can be said."""
    events: pl.DataFrame
    """The strangest first: start, end, channel, kind, score, reason, expected, observed, and all its channels."""
    notes: tuple[str, ...]
    """What was read and found."""
    _series: Series = field(repr=False)
    _expected: np.ndarray = field(repr=False)

    def to_html(self) -> str:
        """The report, as one page that needs no network."""
        from oddfleet.report.series import series_report

        return series_report(self._series, self._expected, self.scores, self.events, self.notes)

    def save(self, out: str | os.PathLike[str], format: str = "csv") -> list[Path]:
        """Write `scores`, `events` and `report.html` into the folder `out`, and return their paths."""
        return list(self._write(out, format).paths)

    def _write(self, out: str | os.PathLike[str], format: str) -> Placed:
        events = self.events
        if format in ("csv", "xlsx"):  # A cell holds no list.
            events = events.with_columns(pl.col("channels").list.join(", "))
        tables = {f"scores.{format}": self.scores, f"events.{format}": events}
        return write_results(out, "series", {**tables, "report.html": self.to_html()})

    def _repr_html_(self) -> str:
        from oddfleet.report.page import in_notebook

        return in_notebook(self.to_html())


def scan_series(
    data: Any,
    train: Any = None,
    *,
    time: Names = None,
    values: Names = None,
    channel: str | None = None,
    cumulative: Names = None,
    detector: str = "default",
    window: int | None = None,
    period: int | None = None,
    labels: Any = None,
    classifier: str | None = None,
    seed: int = 0,
    **reading: Any,
) -> SeriesScan:
    """Score every reading of one series, and list its odd stretches.

    `data` is a path, a list of paths, a database URL, a table or an array of numbers. `channel` is the column that
    names each row's register, and `cumulative` the channels that are dials, or "none"; both are found if absent.
    `train` marks clean readings: a number of rows
    from the start, the date before which all is well, or a file or table of their own. `labels` is a table of odd
    stretches (start, end), from which `classifier` learns to find more. `window` and `period` are in steps, and are
    found from the data if absent. `reading` takes the options of `FileOptions`, such as `sheet`.
    """
    check_process()
    _check_choices(detector, window, labels, classifier)
    options = ReadOptions(
        time=time, values=values, channel=channel, cumulative=cumulative, **vars(FileOptions(**reading))
    )
    check_query(data, options.query)
    series = with_training(on_steps(read_single(data, options)), beside(train, data), options)
    channels = _channels(series, period, window)
    window = window or common_window(channels, detector)
    if labels is None:
        detection = run_detector(detector, channels, window, seed)
    else:
        detection = run_classifier(
            classifier or "forest", channels, window, step_labels(series, beside(labels, data), options), seed
        )
    notes = [*series.notes, _period_note(series, channels)]
    if labels is not None or detector in WINDOWED:
        notes.append(noted("window", "The window is {steps:,} steps.", steps=window))
        if labels is None and len(channels[0]) < 14 * window:
            wording = "Too few such windows fit to tell the noise, so expect no events; a shorter --window helps."
            notes.append(noted("few windows", wording))
    scores = np.where(np.isnan(series.readings).all(axis=0), np.nan, detection.scores)
    if np.isnan(scores).all():
        raise InputError(f"{series.rows.source}: gaps leave nothing to compare; try a shorter --window, or the default")
    by_row = pl.Series("score", np.where(series.steps >= 0, scores[series.steps], np.nan), nan_to_null=True)
    events, expected = list_events(series, channels, find_stretches(channels, detection), scores)
    return SeriesScan(pl.DataFrame([series.rows.times, by_row]), events, worded(notes), series, expected)


def _check_choices(detector: str, window: int | None, labels: Any, classifier: str | None) -> None:
    if detector not in SERIES_DETECTORS:
        raise InputError(f"there is no detector {detector!r}; give --detector one of {', '.join(SERIES_DETECTORS)}")
    if classifier is not None and labels is None:
        raise InputError("--classifier learns from labelled stretches; give them with --labels")
    if labels is not None and detector != "default":
        raise InputError("--labels are learned by a --classifier, not by a --detector; leave one of the two out")
    if window is not None and labels is None and detector not in WINDOWED:
        raise InputError(f"--detector {detector} takes no --window; leave it out, or choose one such as matrix-profile")


def _channels(series: Series, period: int | None, window: int | None) -> list[Channel]:
    length, source = series.readings.shape[1], series.rows.source
    for option, steps in (("--period", period), ("--window", window)):
        if steps is not None and not 2 <= steps <= length // 3:
            raise InputError(f"{source}: {option} {steps} does not fit {length:,} steps; choose 2 to {length // 3}")
    for name, readings in zip(series.rows.names, series.readings, strict=True):
        if np.count_nonzero(~np.isnan(readings[: series.train or None])) < 3:
            where = " in the training stretch" if series.train else ""
            raise InputError(f"{source}: column {name!r} has under three readings{where}; leave it out with --values")
    return [Channel.of(readings, series.train, period) for readings in series.readings]


def _period_note(series: Series, channels: list[Channel]) -> Note:
    periods = {name: channel.period for name, channel in zip(series.rows.names, channels, strict=True)}
    if len(set(periods.values())) == 1:
        steps = channels[0].period
        return noted("period", "The period is {steps:,} steps." if steps else "No period was found.", steps=steps)
    found = [f"{name} {period:,}" for name, period in periods.items() if period]
    return noted(
        "period", "Periods, in steps: {periods}" + ", and more" * (len(found) > 8) + ".", periods=", ".join(found[:8])
    )
