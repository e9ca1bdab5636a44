"""Long readings into the panel's array."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.cells.distinct import any_repeated, blocks, combined, ordered_sums
from oddfleet.data.layout.settled import Layout
from oddfleet.data.notes import counted, quoted
from oddfleet.data.panel.registers import increments

_COMPLETE = 0.9


@dataclass(frozen=True)
class Places:
    """Where each row goes."""

    ids: pl.Series
    entity: np.ndarray
    """Each row's place among the ids."""
    when: np.ndarray
    """Each row's place among the distinct times."""
    ticks: np.ndarray
    """The distinct times, sorted."""
    slots: np.ndarray
    """Each distinct time's place in the calendar, which may be outside it."""
    starts: np.ndarray
    """The first tick of each step of the calendar, and of the one after."""

    @property
    def length(self) -> int:
        return len(self.starts) - 1


def fill(frame: pl.DataFrame, places: Places, layout: Layout, notes: list[str]) -> tuple[np.ndarray, np.ndarray | None]:
    """Entities x channels x time, and each dial's first reading. Rows that share a step are added up or averaged."""
    count, length, width = len(places.ids), places.length, len(layout.channels)
    values = np.full((count, width, length), np.nan)
    opening = np.full((count, width), np.nan) if any(layout.cumulative) else None
    inside = (places.slots >= 0) & (places.slots < length)
    rows = slice(None) if inside.all() else np.flatnonzero(inside[places.when])
    entity, slot = (
        places.entity[rows],
        places.slots.astype(np.uint16 if length < 1 << 16 else np.int32)[places.when[rows]],
    )
    shared = any_repeated(entity, slot, length)
    if shared:
        cells = combined(entity, slot, length)
        done = "Resampled" if layout.reading_step not in (None, layout.step) else "Gathered"
        notes.append(f"{done} {counted(len(cells), 'row')} into steps of {layout.step}, by each channel's sum or mean.")
    for channel, name in enumerate(layout.channels):
        column = frame[name]
        if opening is not None and layout.cumulative[channel]:
            read = pl.DataFrame({"entity": places.entity, "when": places.when, "dial": column}).drop_nulls()
            first = read.group_by("entity").agg(pl.col("dial").sort_by("when").first())
            opening[first["entity"].to_numpy(), channel] = first["dial"].to_numpy()
            column = pl.Series(_differenced(column, places, layout, notes))
        if not isinstance(rows, slice):
            column = column.gather(rows)
        if shared:
            values[:, channel] = _gathered(column, cells, places, layout, channel, notes)
            continue
        target = values.reshape(-1)[channel * length :]
        for block in blocks(len(column)):
            target[combined(entity[block], slot[block], width * length)] = column[block].to_numpy()
    return values, opening


def _gathered(
    column: pl.Series, cells: np.ndarray, places: Places, layout: Layout, channel: int, notes: list[str]
) -> np.ndarray:
    shape = len(places.ids), places.length
    sums, counts = (
        array.reshape(shape) for array in ordered_sums(cells, column.cast(pl.Float64).to_numpy(), shape[0] * shape[1])
    )
    if not layout.additive[channel]:
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    known = counts > 0
    if layout.reading_step not in (None, layout.step):
        partial = _incomplete(counts, places, layout)
        if partial.any():
            entity, slot = np.argwhere(partial)[0]
            when = layout.step.labels(layout.step.slots(places.starts[[slot]] - layout.step.lead))[0]
            notes.append(
                f"Took {counted(int(partial.sum()), 'total')} of "
                f"{quoted(column.name or layout.channels[channel])} as absent "
                f"because readings are missing from them, such as {quoted(places.ids[int(entity)])} at {when}."
            )
        known &= ~partial
    return np.where(known, sums, np.nan)


def _incomplete(counts: np.ndarray, places: Places, layout: Layout) -> np.ndarray:
    """Steps whose total lacks readings.

    Of an entity that usually reports at every time, that is any step. Of one that often does not, such as a shop that
    closes, it is only its first and last.
    """
    assert layout.reading_step is not None
    room = np.maximum(np.diff(layout.reading_step.slots(places.starts - layout.reading_step.lead)), 1)
    shares = counts / room
    known = counts > 0
    ranked = np.sort(shares, axis=1)
    usual = ranked[np.arange(len(counts)), places.length - 1 - known.sum(axis=1) // 2 % places.length][:, None]
    seen = np.cumsum(known, axis=1)
    edge = (seen == 1) | (seen == seen[:, -1:])
    return known & (shares < _COMPLETE * usual) & (edge | (usual >= 0.99))


def _differenced(column: pl.Series, places: Places, layout: Layout, notes: list[str]) -> np.ndarray:
    dial = column.cast(pl.Float64).to_numpy()
    rows = np.flatnonzero(~np.isnan(dial))
    rows = rows[np.argsort(combined(places.entity[rows], places.when[rows], len(places.ticks)), kind="stable")]
    steps, fell = increments(places.entity[rows], dial[rows])
    # What was added over a gap belongs to no one step.
    slots = (layout.reading_step or layout.step).slots(places.ticks)[places.when[rows]]
    late = np.flatnonzero((np.diff(slots) > 1) & ~np.isnan(steps[1:])) + 1
    steps[late] = np.nan
    note = f"{quoted(column.name)} is a running total, so its differences are used; see --cumulative."
    if len(fell):
        row = rows[fell[0]]
        example = (
            f"{quoted(places.ids[int(places.entity[row])])} from {dial[rows[fell[0] - 1]]:.12g} to {dial[row]:.12g}"
        )
        note += f" It fell {counted(len(fell), 'time')} (resets, rollovers or misreadings), such as {example}."
    if len(late):
        example = quoted(places.ids[int(places.entity[rows[late[0]]])])
        note += f" Took {counted(len(late), 'difference')} across gaps as absent, such as one of {example}."
    notes.append(note)
    result = np.full(len(dial), np.nan)
    result[rows] = steps
    return result
