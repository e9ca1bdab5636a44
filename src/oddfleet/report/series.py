"""The report of a series' scan: its channels and score in zoomable plots, and its events."""

from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from oddfleet.report.page import compact, render_page
from oddfleet.series.channel import Scale
from oddfleet.series.reading import Series
from oddfleet.series.timeline import as_numbers

LISTED_EVENTS = 300
PLOTTED_CHANNELS = 24
_OPEN_CHANNELS = 4
_POINTS = 300_000
_DETAILED_EVENTS, _DETAIL = 50, 400


def series_report(
    series: Series, expected: np.ndarray, scores: pl.DataFrame, events: pl.DataFrame, notes: tuple[str, ...]
) -> str:
    """`expected` is channels x steps, and NaN outside events."""
    rows, row_at = series.rows, series.row_at()
    dated = rows.times.dtype in (pl.Date, pl.Datetime)
    steps = np.flatnonzero(row_at >= 0)
    x = np.interp(np.arange(steps[0], steps[-1] + 1), steps, _on_axis(rows.times)[row_at[steps]])
    shown = slice(steps[0], steps[-1] + 1)
    listed = events.head(LISTED_EVENTS).with_columns(
        pl.Series(name, _on_axis(events[edge].head(LISTED_EVENTS))) for name, edge in (("from", "start"), ("to", "end"))
    )
    spans = np.column_stack([_on_axis(events["start"]), _on_axis(events["end"])])
    detail = np.zeros(len(x), bool)
    for edge in np.searchsorted(x, spans[:_DETAILED_EVENTS]).ravel():
        detail[max(edge - _DETAIL // 2, 0) : edge + _DETAIL // 2] = True

    names = list(dict.fromkeys([*events["channel"], *rows.names]))[:PLOTTED_CHANNELS]
    budget = _POINTS // (len(names) + 1)
    by_step = np.where(row_at >= 0, scores["score"].to_numpy()[row_at], np.nan)
    charts = [_chart("Score", by_step[shown], None, x, detail, budget) | {"spans": spans}]
    for name in names:
        number = rows.names.index(name)
        chart = _chart(name, series.readings[number, shown], expected[number, shown], x, detail, budget)
        charts.append(chart | {"spans": spans[(events["channel"] == name).to_numpy()]})
    trained = series.train - steps[0]
    return render_page(
        "series.html",
        title=f"{len(events):,} odd stretch{'es' * (len(events) > 1)}" if len(events) else "No odd stretches",
        data={"x": _times(x) if len(x) <= budget else None, "dated": dated, "charts": charts, "open": _OPEN_CHANNELS},
        scripts=["series.js"],
        styles=["series.css"],
        name=PurePath(rows.source).name,
        events=listed.to_dicts(),
        unlisted=len(events) - len(listed),
        folded=max(len(names) - _OPEN_CHANNELS, 0),
        unplotted=len(rows.names) - len(names),
        thinned=len(x) > budget,
        trained_until=rows.times[int(row_at[steps[steps < series.train][-1]])] if trained > 0 else None,
        notes=notes,
    )


def _on_axis(times: pl.Series) -> np.ndarray:
    """Seconds on the data's own clock, or the times' own numbers."""
    if times.dtype == pl.Datetime:
        times = times.dt.replace_time_zone(None)
    return as_numbers(times) / (1e6 if times.dtype in (pl.Date, pl.Datetime) else 1)


def _times(x: np.ndarray) -> np.ndarray:
    return x.astype(np.int64) if (x == np.rint(x)).all() and np.abs(x).max() < 2**53 else x


def _chart(
    label: str, values: np.ndarray, expected: np.ndarray | None, x: np.ndarray, detail: np.ndarray, budget: int
) -> dict[str, Any]:
    scale = Scale.of(values)
    digits = 4 + int(np.log10(max(abs(scale.centre) / scale.spread, 1)))
    kept = _outline(values, budget // 2) | detail if len(x) > budget else np.ones(len(x), bool)
    due = np.flatnonzero(~np.isnan(expected[kept])) if expected is not None else np.empty(0, int)
    return {
        "label": label,
        "x": _times(x[kept]) if len(x) > budget else None,
        "values": compact(values[kept], digits),
        "expected": [due, compact([] if expected is None else expected[kept][due], digits)],
    }


def _outline(values: np.ndarray, buckets: int) -> np.ndarray:
    """The ends, and the lowest and highest step of each bucket, so that no spike is thinned away."""
    width = -(-len(values) // buckets)
    table = np.pad(values, (0, -len(values) % width), constant_values=np.nan).reshape(-1, width)
    kept, firsts = np.zeros(len(values), bool), np.arange(0, len(values), width)
    kept[firsts + np.nan_to_num(table, nan=np.inf).argmin(axis=1)] = True
    kept[firsts + np.nan_to_num(table, nan=-np.inf).argmax(axis=1)] = True
    kept[[0, -1]] = True
    return kept
