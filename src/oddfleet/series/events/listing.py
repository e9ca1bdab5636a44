"""Stretches of single channels as the table of events."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddfleet.series.channel import Channel
from oddfleet.series.events.expectation import expect, ordinary_steps
from oddfleet.series.events.explaining import explain
from oddfleet.series.events.reasons import UsualRange
from oddfleet.series.events.stretches import OddStretch, covered
from oddfleet.series.reading import Series

_SHORT = 64  # Stretches of different channels that touch within so many steps are one event, whatever their lengths.
_COLUMNS = {
    "start": pl.Int64,
    "end": pl.Int64,
    "channel": pl.String,
    "kind": pl.String,
    "score": pl.Float64,
    "reason": pl.String,
    "expected": pl.Float64,
    "observed": pl.Float64,
    "channels": pl.List(pl.String),
}


def list_events(
    series: Series, channels: Sequence[Channel], stretches: Sequence[OddStretch], scores: np.ndarray
) -> tuple[pl.DataFrame, np.ndarray]:
    """The events, strangest first; and what was expected in them, as channels x steps with NaN elsewhere."""
    odd, row_at, names = covered(stretches, len(scores)), series.row_at(), series.rows.names
    ordinary = {
        number: UsualRange.of(channels[number].readings[ordinary_steps(channels[number], odd)])
        for number in {stretch.channel for stretch in stretches}
    }
    reasons = {
        each: reason for each in stretches if (reason := explain(each, channels[each.channel], ordinary[each.channel]))
    }
    rows, lines = [], []
    for lead, *others in _across_channels(list(reasons)):
        numbers = list(dict.fromkeys(stretch.channel for stretch in (lead, *others)))
        reason, struck = reasons[lead], [names[at] for at in numbers]
        text = f"{reason}; also in {', '.join(struck[1:])}" if others else str(reason)
        own, present = lead.expectation, ~np.isnan(lead.expectation.observed)
        means = own.course[present].mean(), own.observed[present].mean()
        score = np.fmax.reduce(scores[lead.start : lead.stop])
        rows.append((row_at[lead.start], row_at[lead.stop - 1], struck[0], reason.kind, score, text, *means, struck))
        lines.append((True, lead.channel, own))
        lines += [(False, at, expect(channels[at], lead.start, lead.stop, odd)) for at in numbers[1:]]
    expected = np.full(series.readings.shape, np.nan)
    # A spike within a longer event keeps the line that its reason quotes.
    for _, number, line in sorted(lines, key=lambda entry: (entry[0], -len(entry[2].course))):
        expected[number, line.start : line.start + len(line.course)] = line.course
    frame = pl.DataFrame(rows, _COLUMNS, orient="row")  # type: ignore[arg-type]
    frame = frame.with_columns(series.rows.times.gather(frame[edge]).alias(edge) for edge in ("start", "end"))
    return frame.fill_nan(None).sort("score", descending=True, nulls_last=True, maintain_order=True), expected


def _across_channels(stretches: Sequence[OddStretch]) -> list[list[OddStretch]]:
    """One event for what strikes several channels at once, led by the one that it strikes hardest."""
    events: list[list[OddStretch]] = []
    leads = np.zeros((len(stretches), 4), int)
    for stretch in sorted(stretches, key=lambda stretch: -stretch.evidence):
        starts, stops, numbers, stuck = leads[: len(events)].T
        shared = np.minimum(stops, stretch.stop) - np.maximum(starts, stretch.start)
        either = np.maximum(stops, stretch.stop) - np.minimum(starts, stretch.start)
        together = (4 * (shared + 1) >= either) | ((shared > 0) & (either <= _SHORT))
        same = np.flatnonzero(together & (numbers != stretch.channel) & (stuck | (stretch.aspect != "stuck")))
        if len(same):
            events[same[0]].append(stretch)
        else:
            leads[len(events)] = stretch.start, stretch.stop, stretch.channel, stretch.aspect == "stuck"
            events.append([stretch])
    return sorted(events, key=lambda event: (event[0].start, event[0].channel))
