"""When was this series odd?"""

import os
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.files.writing import write_frame, write_text
from oddfleet.data.options import FileOptions, Names
from oddfleet.errors import InputError
from oddfleet.series.channel import Channel
from oddfleet.series.events.expectation import ordinary_steps
from oddfleet.series.events.reasons import Event, Ordinary, explain
from oddfleet.series.events.stretches import Stretch, covered, find_stretches
from oddfleet.series.reading.rows import Series, on_steps, read_rows
from oddfleet.series.reading.teaching import step_labels, with_training
from oddfleet.series.scoring.methods import SERIES_DETECTORS, WINDOWED, common_window, run_classifier, run_detector


@dataclass(frozen=True)
class SeriesScan:
    scores: pl.DataFrame
    """`time` and `score`, a row per input row in input order. Higher is stranger; null where nothing can be said."""
    events: pl.DataFrame
    """The strangest first: start, end, channel, kind, score, reason, expected, observed."""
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
        paths = [Path(out) / name for name in (f"scores.{format}", f"events.{format}", "report.html")]
        page = self.to_html()
        write_frame(self.scores, paths[0])
        write_frame(self.events, paths[1])
        write_text(page, paths[2])
        return paths

    def _repr_html_(self) -> str:
        from oddfleet.report.page import in_notebook

        return in_notebook(self.to_html())


def scan_series(
    data: Any,
    train: Any = None,
    *,
    time: Names = None,
    values: Names = None,
    detector: str = "default",
    window: int | None = None,
    period: int | None = None,
    labels: Any = None,
    classifier: str | None = None,
    seed: int = 0,
    **reading: Any,
) -> SeriesScan:
    """Score every reading of one series, and list its odd stretches.

    `data` is a path, a list of paths, a table or an array of numbers. `train` marks clean readings: a number of rows
    from the start, the date before which all is well, or a file or table of their own. `labels` is a table of odd
    stretches (start, end), from which `classifier` learns to find more. `window` and `period` are in steps, and are
    found from the data if absent. `reading` takes the options of `FileOptions`, such as `sheet`.
    """
    _check_choices(detector, window, labels, classifier)
    options = FileOptions(**reading)
    series = with_training(on_steps(read_rows(data, time, values, options)), train, options)
    channels = _channels(series, period, window)
    window = window or common_window(channels, detector)
    if labels is None:
        detection = run_detector(detector, channels, window, seed)
    else:
        detection = run_classifier(classifier or "forest", channels, window, step_labels(series, labels, options), seed)
    notes = [*series.notes, _period_note(series, channels)]
    if labels is not None or detector in WINDOWED:
        notes.append(f"The window is {window:,} steps.")
        if labels is None and len(channels[0]) < 14 * window:
            notes.append("Too few such windows fit to tell the noise, so expect no events; a shorter --window helps.")
    scores = np.where(np.isnan(series.readings).all(axis=0), np.nan, detection.scores)
    if np.isnan(scores).all():
        raise InputError(f"{series.rows.source}: gaps leave nothing to compare; try a shorter --window, or the default")
    by_row = pl.Series("score", np.where(series.steps >= 0, scores[series.steps], np.nan), nan_to_null=True)
    stretches, expected = find_stretches(channels, detection.alarms), np.full(series.readings.shape, np.nan)
    for stretch in stretches:
        expected[stretch.channel, stretch.start : stretch.stop] = stretch.expectation.course
    events = _events(series, channels, stretches, scores)
    return SeriesScan(pl.DataFrame([series.rows.times, by_row]), events, tuple(notes), series, expected)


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


def _period_note(series: Series, channels: list[Channel]) -> str:
    periods = {name: channel.period for name, channel in zip(series.rows.names, channels, strict=True)}
    if len(set(periods.values())) == 1:
        return f"The period is {channels[0].period:,} steps." if channels[0].period else "No period was found."
    found = [f"{name} {period:,}" for name, period in periods.items() if period]
    return f"Periods, in steps: {', '.join(found[:8])}{', and more' * (len(found) > 8)}."


def _events(series: Series, channels: list[Channel], stretches: list[Stretch], scores: np.ndarray) -> pl.DataFrame:
    odd, row_at, names = covered(stretches, len(scores)), series.row_at(), series.rows.names
    ordinary = {
        number: Ordinary.of(channels[number].readings[ordinary_steps(channels[number], odd)])
        for number in {stretch.channel for stretch in stretches}
    }
    events = []
    for stretch in stretches:
        expectation, steps = stretch.expectation, np.arange(stretch.start, stretch.stop)
        kept = ~np.isnan(expectation.observed) & (steps >= series.train)
        if kept.any():
            expectation = replace(expectation, observed=expectation.observed[kept], course=expectation.course[kept])
            kind, reason = explain(replace(stretch, expectation=expectation), ordinary[stretch.channel], names)
            (first, last), score = row_at[steps[kept][[0, -1]]], np.fmax.reduce(scores[steps[kept]])
            means = expectation.course.mean(), expectation.observed.mean()
            events.append((first, last, names[stretch.channel], kind, score, reason, *means))
    types = (pl.Int64, pl.Int64, pl.String, pl.String, pl.Float64, pl.String, pl.Float64, pl.Float64)
    frame = pl.DataFrame(events, list(zip((column.name for column in fields(Event)), types, strict=True)), orient="row")
    frame = frame.with_columns(series.rows.times.gather(frame[edge]).alias(edge) for edge in ("start", "end"))
    return frame.fill_nan(None).sort("score", descending=True, nulls_last=True, maintain_order=True)
