"""A table of any shape as rows that each have an entity and a time."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.columns import is_bookkeeping
from oddfleet.data.cells.distinct import spread
from oddfleet.data.cells.numbers import read_numbers
from oddfleet.data.cells.text import as_text, tidied
from oddfleet.data.cells.times import MOMENT, Times
from oddfleet.data.files.table import Table
from oddfleet.data.layout.headings import filled_down
from oddfleet.data.layout.ids import as_enum, clean_ids, merge_spellings, row_ids
from oddfleet.data.layout.settled import ENTITY, FILE_NAME, OFFSET, PART, SINCE, TIME, VALUE, Shape
from oddfleet.data.layout.shape import part_numbers, with_file_names
from oddfleet.data.layout.timecolumns import times_of
from oddfleet.data.layout.wide import dated_header
from oddfleet.data.notes import Note, counted, listed, noted, quoted
from oddfleet.errors import InputError

_MOST_CHANNELS = 200
_CHANNEL, _COPY = "\x1fchannel", "\x1fcopy"


@dataclass(frozen=True)
class KeyedRows:
    frame: pl.DataFrame
    """ENTITY, TIME, perhaps PART and OFFSET, and the columns that may be channels, not yet typed."""
    beside: pl.DataFrame
    """ENTITY, and the columns that may be attributes."""
    notes: tuple[Note, ...]
    omitted: tuple[tuple[Note, pl.DataFrame], ...] = ()
    """Rows that were left out, shaped as `frame`, so that the summary can tell what they were worth."""


def own_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if not name.startswith("\x1f")]


def numbers_of(column: pl.Series, shape: Shape, notes: list[Note]) -> pl.Series:
    """A column that has to hold numbers. Whole numbers stay so; NaN and infinities become null."""
    if column.dtype == pl.Boolean or not column.count():
        return column.cast(pl.Float64)
    found = read_numbers(column, shape.decimal, shape.decimal_hint, least=0.5)
    if found is None:
        raise InputError(
            f"column {quoted(column.name)} holds text such as {quoted(column.drop_nulls()[0])}, not numbers; "
            "mend it, or choose other columns with --values"
        )
    notes += found.notes
    values = found.values
    if values.null_count() > column.null_count():  # Leaving out all cells of some spelling would bias the rest.
        unread = as_text(column).filter(values.is_null() & as_text(column).str.contains(r"\d"))
        if len(unread) > max(5, 0.05 * column.count()):
            raise InputError(
                f"column {quoted(column.name)} has {counted(len(unread), 'cell')} such as {quoted(unread.max())}, "
                "which cannot be read as numbers; write them as the others are"
            )
    if not values.dtype.is_float() or values.is_finite().all():
        return values
    if endless := int(values.is_infinite().sum()):
        wording = "Took {count:#cell} of {column:quoted} as absent: infinite, such as 'inf'."
        notes.append(noted("infinite", wording, count=endless, column=column.name))
    return pl.select(pl.when(values.is_finite()).then(values)).to_series()


def to_rows(table: Table, shape: Shape, times: Times | None = None) -> KeyedRows:
    frame = table.frame
    if FILE_NAME in (*shape.id, *shape.time) and FILE_NAME not in frame:
        frame = with_file_names(table, FILE_NAME in shape.time)
    notes: list[Note] = []
    added = [pl.Series(PART, part_numbers(table))] if len(table.parts) > 1 else []
    if shape.since:
        added.append(times_of(frame, [shape.since], shape.options).values.alias(SINCE))
    if shape.time:
        times = times or times_of(frame, shape.time, shape.options)
        notes += times.notes
        added.append(times.values.alias(TIME))
        if times.offsets is not None and times.offsets.min() != times.offsets.max():
            added.append(times.offsets.alias(OFFSET))
    if shape.form != "columns":
        added.append(row_ids(frame, shape.id).alias(ENTITY))
    frame = filled_down(_with_added(frame, added), notes)
    omitted = []
    for key, names, what in ((TIME, shape.time, "time"), (ENTITY, shape.id, "id")):
        if key in frame and frame[key].has_nulls():
            lost, frame = frame.filter(pl.col(key).is_null()), frame.filter(pl.col(key).is_not_null())
            if frame.is_empty():
                raise InputError(f"column {listed(names)} has no {what} in any row; name another with --{what}")
            example = ", ".join(str(cell) for cell in lost.select(own_columns(lost)[:8]).row(0) if cell is not None)
            wording = "Left out {count:#row} with no {what} in {column:listed}, such as {example:quoted}."
            note = noted("no key", wording, count=lost.height, what=what, column=names, example=example)
            with suppress(InputError):  # Remarks hold no numbers.
                lost = _reshaped(lost, shape, [])[0]
            omitted.append((note, lost))
    if shape.form == "long":
        entities, merged = merge_spellings(frame[ENTITY], frame[TIME])
        frame = _with_added(frame, [entities.alias(ENTITY)]) if merged else frame
        notes += merged
    frame, beside = _reshaped(frame, shape, notes)
    return KeyedRows(frame, beside, tuple(notes), tuple(omitted))


def _reshaped(frame: pl.DataFrame, shape: Shape, notes: list[Note]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row per entity and time, and the columns that may be attributes."""
    beside = frame = frame.drop(*shape.time, *(() if shape.form == "columns" else shape.id), shape.since or [])
    if shape.form == "columns":
        frame = _from_entity_columns(frame, shape, notes)
        beside = frame.select(ENTITY)
    elif shape.form != "long":
        frame, beside = _from_time_columns(frame, shape, notes)
    if _CHANNEL in frame or shape.channel:
        return _with_a_column_per_channel(frame, shape, notes), beside.drop(shape.channel or [], strict=False)
    return frame, beside


def _with_added(frame: pl.DataFrame, columns: list[pl.Series]) -> pl.DataFrame:
    """Cut new columns into the frame's own chunks, or polars will soon copy all the others to match them."""
    lengths = frame.to_series().chunk_lengths()
    cuts = list(zip(np.cumsum([0, *lengths]).tolist(), lengths, strict=False))
    return frame.with_columns(pl.concat([column.slice(*cut) for cut in cuts], rechunk=False) for column in columns)


def _stacked(frame: pl.DataFrame, names: list[str], shape: Shape, notes: list[Note]) -> tuple[pl.DataFrame, np.ndarray]:
    """The named columns one below the other, and the column that each row came from."""
    typed, columns = [], frame.select(names).get_columns()
    texts = [column.cast(pl.String).alias(VALUE) for column in columns if not column.dtype.is_numeric()]
    parsed = numbers_of(pl.concat(texts, rechunk=True), shape, notes) if texts else pl.Series()
    for column in columns:
        if not column.dtype.is_numeric():
            column, parsed = parsed[: frame.height], parsed[frame.height :]
        typed.append(column.cast(pl.Float64).alias(VALUE))
    keys = frame.select(name for name in frame.columns if name.startswith("\x1f"))
    rows = pl.concat([keys] * len(names), rechunk=True) if keys.width else pl.DataFrame()
    values = numbers_of(pl.concat(typed, rechunk=True), shape, notes)
    return rows.with_columns(values), np.repeat(np.arange(len(names), dtype=np.uint32), frame.height)


def _from_entity_columns(frame: pl.DataFrame, shape: Shape, notes: list[Note]) -> pl.DataFrame:
    columns = frame.select(own_columns(frame))
    names = [
        c.name for c in columns if c.dtype.is_numeric() or not c.count() or read_numbers(spread(c, 50), ".", least=0.5)
    ]
    periods = words.YEAR, words.MONTH, words.WEEK, words.DAY, words.HOUR
    names = [name for name in names if not any(kind.is_all_of(name) for kind in periods)]
    if not names:
        raise InputError("no column holds numbers; check --id and --time")
    if len(names) < columns.width:
        notes.append(noted("unused", "Left out {column:listed}: not readings.", column=columns.drop(names).columns))
    rows, source = _stacked(frame, names, shape, notes)
    ids = pl.Series(ENTITY, names)
    return rows.with_columns(as_enum(clean_ids(ids).fill_null(ids)).gather(source))


def _from_time_columns(frame: pl.DataFrame, shape: Shape, notes: list[Note]) -> tuple[pl.DataFrame, pl.DataFrame]:
    if shape.channel:
        frame = frame.with_columns(frame[shape.channel].alias(_CHANNEL))
    if shape.form == "dated":
        header = dated_header(own_columns(frame), shape.options, least=1)
        if header is None:
            raise InputError("the header has no dates, unlike the earlier readings; give files of one kind")
        notes += header.times.notes
        rows, source = _stacked(frame, header.columns, shape, notes)
        rows = rows.with_columns(header.times.values.gather(source).alias(TIME))
        if any(header.channels):
            rows = rows.with_columns(pl.Series(_CHANNEL, [name or VALUE for name in header.channels]).gather(source))
        return rows, frame.drop(header.columns)
    rows, source = _stacked(frame, list(shape.slots), shape, notes)
    ticks = pl.Series(TIME, shape.slot_ticks, pl.Int64).gather(source)
    if shape.time and rows[TIME].dtype.is_integer():
        ticks += (rows[TIME] - shape.first_period) * (max(shape.slot_ticks) - min(shape.slot_ticks) + 1)
        wording = "Steps are numbered, with no dates: {step} is {slot:quoted} of {column:quoted} {period}."
        step, slot = shape.slot_ticks[0], shape.slots[0]
        notes.append(noted("numbered", wording, step=step, slot=slot, column=shape.time[0], period=shape.first_period))
    elif shape.time:
        ticks = (ticks + rows[TIME].cast(MOMENT).to_physical()).cast(MOMENT)
    return rows.with_columns(ticks), frame.drop(shape.slots)


def _with_a_column_per_channel(frame: pl.DataFrame, shape: Shape, notes: list[Note]) -> pl.DataFrame:
    kinds = tidied(as_text(frame[_CHANNEL if _CHANNEL in frame else str(shape.channel)])).fill_null(VALUE)
    names = kinds.unique().sort().to_list()
    others = [column for column in frame.select(own_columns(frame)) if column.name != shape.channel]
    others = [c for c in others if c.name not in words.CODE and not is_bookkeeping(c)]
    numeric = [c for c in others if read_numbers(spread(c, 50), ".", least=0.9)]
    numeric = [column for column in numeric if words.folded(column.name) == VALUE] or numeric
    numeric = [column for column in numeric if column.count()] or numeric
    if not numeric or len(names) * len(numeric) > _MOST_CHANNELS:
        raise InputError(
            f"{quoted(shape.channel)} must name at most {_MOST_CHANNELS} channels, beside a column of "
            "numbers; check --channel"
        )
    keys = [name for name in (ENTITY, TIME, PART, OFFSET, SINCE) if name in frame]
    values = [numbers_of(column, shape, notes) for column in numeric]
    rows = (
        frame.select(keys)
        .with_columns(*values, kinds.alias(_CHANNEL))
        .sort([column.name for column in values], nulls_last=True)
    )
    # Repeated rows stay apart here, to be settled like any others.
    rows = rows.with_columns(pl.int_range(pl.len()).over(*keys, _CHANNEL).alias(_COPY))
    channels = [
        pl.when(pl.col(_CHANNEL) == name)
        .then(pl.col(column.name))
        .max()
        .alias(name if len(values) == 1 else f"{name} {column.name}")
        for name in names
        for column in values
    ]
    return rows.group_by(*keys, _COPY).agg(channels).drop(_COPY)
