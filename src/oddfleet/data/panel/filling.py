"""Long readings into the panel's array."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.data.cells.distinct import any_repeated, blocks, combined, ordered_sums
from oddfleet.data.layout.settled import Layout
from oddfleet.data.notes import Note, noted
from oddfleet.data.panel.dials import dial_notes, dial_use
from oddfleet.data.panel.spreading import bill_starts, shared_out, through_the_day

_COMPLETE, _COVERED = 0.9, 0.95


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

    def in_order(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(combined(self.entity[rows], self.when[rows], len(self.ticks)), kind="stable")]


def fill(
    frame: pl.DataFrame, places: Places, layout: Layout, notes: list[Note]
) -> tuple[np.ndarray, np.ndarray | None]:
    """Entities x channels x time, and each dial's first reading. Rows that share a step are added up or averaged."""
    count, length, width = len(places.ids), places.length, len(layout.channels)
    values = np.full((count, width, length), np.nan)
    opening = np.full((count, width), np.nan)
    inside = (places.slots >= 0) & (places.slots < length)
    rows = slice(None) if inside.all() else np.flatnonzero(inside[places.when])
    entity = places.entity[rows]
    slot = places.slots.astype(np.uint16 if length < 1 << 16 else np.int32)[places.when[rows]]
    cells = combined(entity, slot, length) if any_repeated(entity, slot, length) else None
    if cells is not None and not layout.billed and not all(layout.cumulative):
        wording = "Gathered {count:#row} into steps of {step}, by each channel's sum or mean."
        notes.append(noted("gathered", wording, count=len(cells), step=str(layout.step)))
    for channel, name in enumerate(layout.channels):
        column = frame[name]
        if layout.cumulative[channel]:
            values[:, channel], opening[:, channel] = _from_dial(column, places, layout, notes)
        elif layout.billed and layout.additive[channel]:
            values[:, channel] = _from_bills(column, places, layout, notes)
        else:
            column = column if isinstance(rows, slice) else column.gather(rows)
            if cells is not None:
                values[:, channel] = _gathered(column, cells, places, layout, notes)
                continue
            target = values.reshape(-1)[channel * length :]
            for block in blocks(len(column)):
                target[combined(entity[block], slot[block], width * length)] = column[block].to_numpy()
    return values, opening if any(layout.cumulative) else None


def _gathered(column: pl.Series, cells: np.ndarray, places: Places, layout: Layout, notes: list[Note]) -> np.ndarray:
    shape = len(places.ids), places.length
    sums, counts = (
        array.reshape(shape) for array in ordered_sums(cells, column.cast(pl.Float64).to_numpy(), shape[0] * shape[1])
    )
    if not layout.additive[layout.channels.index(column.name)]:
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    whole = counts > 0
    if layout.reading_step not in (None, layout.step):
        whole &= ~_incomplete(counts, places, layout)
    return _only_whole(column.name, sums, counts > 0, whole, places, layout, notes)


def _incomplete(counts: np.ndarray, places: Places, layout: Layout) -> np.ndarray:
    """Steps whose total lacks readings.

    Of an entity that usually reports at every time, that is any step. Of one that often does not, such as a shop that
    closes, it is only its first and last.
    """
    assert layout.reading_step is not None
    room = np.maximum(np.diff(layout.reading_step.slots(places.starts - layout.reading_step.lead)), 1)
    shares = np.minimum(counts / room, 1)
    known = counts > 0
    ranked = np.sort(shares, axis=1)
    usual = ranked[np.arange(len(counts)), places.length - 1 - known.sum(axis=1) // 2 % places.length][:, None]
    seen = np.cumsum(known, axis=1)
    edge = (seen == 1) | (seen == seen[:, -1:])
    return known & (shares < _COMPLETE * usual) & (edge | (usual >= 0.99))


def _from_dial(column: pl.Series, places: Places, layout: Layout, notes: list[Note]) -> tuple[np.ndarray, np.ndarray]:
    shown = column.cast(pl.Float64).to_numpy()
    rows = places.in_order(np.flatnonzero(~np.isnan(shown)))
    # A reading that was due at a step closes that step, however early or late it was taken.
    due = layout.reading_step
    ends = due.starts(due.slots(places.ticks) + 1) if due else through_the_day(places.ticks, layout.step.dated)
    entity, until, shown = places.entity[rows], ends[places.when[rows]], shown[rows]
    dial = dial_use(entity, places.ticks[places.when[rows]], shown)
    notes += dial_notes(column.name, shown, dial, places.ids[int(entity[dial.falls[0]])] if len(dial.falls) else "")
    entity, until, shown = entity[dial.rows], until[dial.rows], shown[dial.rows]
    opening = np.full(len(places.ids), np.nan)
    opening[entity[::-1]] = shown[::-1]
    return _spread(column.name, entity, np.roll(until, 1), until, dial.use, places, layout, notes), opening


def _from_bills(column: pl.Series, places: Places, layout: Layout, notes: list[Note]) -> np.ndarray:
    rows = places.in_order(np.arange(len(column)))
    entity, amounts = places.entity[rows], column.cast(pl.Float64).to_numpy()[rows]
    until = through_the_day(places.ticks, layout.step.dated)[places.when[rows]]
    return _spread(column.name, entity, bill_starts(entity, until, amounts), until, amounts, places, layout, notes)


def _spread(
    name: str,
    entity: np.ndarray,
    since: np.ndarray,
    until: np.ndarray,
    amounts: np.ndarray,
    places: Places,
    layout: Layout,
    notes: list[Note],
) -> np.ndarray:
    known = ~np.isnan(amounts)
    since = np.minimum(since, until - 1)[known]
    sums, covered = shared_out(entity[known], since, until[known], amounts[known], places.starts, len(places.ids))
    if count := np.count_nonzero(
        np.searchsorted(places.starts, since, "right") < np.searchsorted(places.starts, until[known])
    ):
        wording = "Spread {count:#reading} of {column:quoted} evenly over the steps since the reading before."
        notes.append(noted("spread", wording, count=int(count), column=name))
    beyond = round(float(amounts[known].sum() - sums.sum()), 4)
    if name == layout.channels[0] and abs(beyond) > 1e-9 * np.abs(sums).sum():
        note = noted(
            "before the calendar", "Left out the parts of {column:quoted} beyond the first and last step.", column=name
        )
        notes.append(replace(note, lost=beyond))
    return _only_whole(name, sums, covered > 0, covered >= _COVERED, places, layout, notes)


def _only_whole(
    name: str, sums: np.ndarray, known: np.ndarray, whole: np.ndarray, places: Places, layout: Layout, notes: list[Note]
) -> np.ndarray:
    """A total of part of a step would look like a drop."""
    if (partial := known & ~whole).any():
        entity, slot = np.argwhere(partial)[0]
        note = noted(
            "partial total",
            "Took {count:#total} of {column:quoted} as absent because readings are missing from them, such as "
            "{entity:quoted} at {time}.",
            count=int(partial.sum()),
            column=name,
            entity=places.ids[int(entity)],
            time=str(layout.step.labels(layout.step.slots(places.starts[[slot]] - layout.step.lead))[0]),
        )
        notes.append(replace(note, lost=float(sums[partial].sum())) if name == layout.channels[0] else note)
    return np.where(whole, sums, np.nan)
