"""The report of a series' scan: its channels and score in zoomable plots, and its events."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from oddfleet.report.page import compact, render_page
from oddfleet.series.channel import Scale
from oddfleet.series.reading import Series, as_numbers

LISTED_EVENTS = 300
PLOTTED_CHANNELS = 24
"""Of each listed event; and in all, unless the events need more."""
_POINTS, _CLOSE_POINTS = 300_000, 100_000
"""For the whole of all plots, and for all close-ups of events."""
_AROUND = 100
"""A close-up has this many steps on either side of its event, or the event's own length."""


def series_report(
    series: Series, expected: np.ndarray, scores: pl.DataFrame, events: pl.DataFrame, notes: Sequence[object]
) -> str:
    """`expected` is channels x steps, and NaN outside events."""
    rows, row_at = series.rows, series.row_at()
    steps = np.flatnonzero(row_at >= 0)
    shown = slice(steps[0], steps[-1] + 1)
    x = np.interp(np.arange(shown.start, shown.stop), steps, _on_axis(rows.times)[row_at[steps]])
    spans = np.column_stack([_on_axis(events["start"]), _on_axis(events["end"])])
    struck = events["channels"].to_list()
    drawn = [names[:PLOTTED_CHANNELS] for names in struck[:LISTED_EVENTS]]
    names = list(dict.fromkeys(name for names in drawn for name in names))
    names += [name for name in rows.names if name not in names][: max(PLOTTED_CHANNELS - len(names), 0)]
    plots = _Plots(x, spans, _POINTS // (len(names) + 1), _CLOSE_POINTS // (sum(map(len, drawn)) + len(drawn) + 1))

    def channel(name: str) -> dict[str, Any]:
        number, own = rows.names.index(name), [at for at, names in enumerate(struck) if name in names]
        return plots.of(name, series.readings[number, shown], expected[number, shown], own)

    score = np.where(row_at >= 0, scores["score"].to_numpy()[row_at], np.nan)[shown]
    listed = events.head(LISTED_EVENTS).select("start", "end", "kind", "score", "reason")
    return render_page(
        "series/series.html",
        title=f"{len(events):,} odd stretch{'es' * (len(events) > 1)}" if len(events) else "No odd stretches",
        data={
            "x": None if plots.thinned else _times(x),
            "dated": rows.times.dtype in (pl.Date, pl.Datetime),
            "score": plots.of("Score", score, None, range(len(events))),
            "channels": [channel(name) for name in names],
            "events": [
                {
                    **event,
                    "rank": at + 1,
                    "channels": struck[at],
                    "span": spans[at],
                    "view": x[plots.close_up(at)][[0, -1]],
                }
                for at, event in enumerate(listed.to_dicts())
            ],
        },
        scripts=["series/series.js"],
        styles=["series/series.css"],
        name=PurePath(rows.source).name,
        events=listed.rows(),
        unlisted=len(events) - len(listed),
        unplotted=len(rows.names) - len(names),
        thinned=plots.thinned,
        trained_until=rows.times[int(row_at[steps[steps < series.train][-1]])] if series.train > steps[0] else None,
        notes=notes,
    )


@dataclass(frozen=True)
class _Plots:
    """Each plot keeps at most `points` of the whole series, and `close_points` around each of its listed events."""

    x: np.ndarray
    spans: np.ndarray
    points: int
    close_points: int

    @property
    def thinned(self) -> bool:
        return len(self.x) > self.points

    def close_up(self, event: int) -> slice:
        first, last = np.searchsorted(self.x, self.spans[event])
        around = max(_AROUND, last - first)
        return slice(max(first - around, 0), last + around + 1)

    def of(self, label: str, values: np.ndarray, expected: np.ndarray | None, events: Sequence[int]) -> dict[str, Any]:
        kept = _outline(values, self.points)
        for event in (event for event in events if event < LISTED_EVENTS):
            kept[self.close_up(event)] |= _outline(values[self.close_up(event)], self.close_points)
            kept[np.searchsorted(self.x, self.spans[event]).clip(max=len(kept) - 1)] = True
        course = np.empty(0) if expected is None else expected[kept]
        due, digits = np.flatnonzero(~np.isnan(course)), 4 if expected is None else _digits(values)
        return {
            "label": label,
            "x": _times(self.x[kept]) if self.thinned else None,
            "values": compact(values[kept], digits),
            "expected": [due, compact(course[due], digits - 2)],
            "spans": self.spans[list(events)],
        }


def _digits(values: np.ndarray) -> int:
    """Seven, or more where large readings would lose their cents, or a steady one its movement."""
    scale, largest = Scale.of(values), np.nanmax(np.abs(values), initial=1)
    return min(15, max(7, 5 + int(np.log10(max(abs(scale.centre) / scale.spread, 1))), 3 + int(np.log10(largest))))


def _on_axis(times: pl.Series) -> np.ndarray:
    """Seconds on the data's own clock, or the times' own numbers."""
    if times.dtype == pl.Datetime:
        times = times.dt.replace_time_zone(None)
    return as_numbers(times) / (1e6 if times.dtype in (pl.Date, pl.Datetime) else 1)


def _times(x: np.ndarray) -> np.ndarray:
    return x.astype(np.int64) if (x == np.rint(x)).all() and np.abs(x).max() < 2**53 else x


def _outline(values: np.ndarray, points: int) -> np.ndarray:
    """All steps if they are few; else the ends, and each bucket's lowest and highest, so that no spike is lost."""
    if len(values) <= points:
        return np.ones(len(values), bool)
    width = -(-len(values) // max(points // 2, 1))
    table = np.pad(values, (0, -len(values) % width), constant_values=np.nan).reshape(-1, width)
    kept, firsts = np.zeros(len(values), bool), np.arange(0, len(values), width)
    kept[firsts + np.nan_to_num(table, nan=np.inf).argmin(axis=1)] = True
    kept[firsts + np.nan_to_num(table, nan=-np.inf).argmax(axis=1)] = True
    kept[[0, -1]] = True
    return kept
