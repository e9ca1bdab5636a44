"""Where a table keeps its ids and times: in columns, in the header, or in the names of its files."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import distinct, spread
from oddfleet.data.cells.numbers import decimal_hint, read_numbers
from oddfleet.data.cells.times import DAY_TICKS, Times, to_ticks
from oddfleet.data.files.header import UNNAMED
from oddfleet.data.files.table import Table
from oddfleet.data.layout.bills import find_period_columns
from oddfleet.data.layout.identity import find_id, find_row_id, middle_rows
from oddfleet.data.layout.registers import names_registers, register_columns
from oddfleet.data.layout.settled import FILE_NAME, HEADER, TIME, Shape
from oddfleet.data.layout.steps import SECOND, WEEK, parse_step
from oddfleet.data.layout.timecolumns import SLOTS_IN_A_DAY, find_time_columns, times_of
from oddfleet.data.layout.wide import are_times_of_day, clock_header, dated_header, numbered_header
from oddfleet.data.notes import listed, quoted
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.calendar import DAY
from oddfleet.errors import InputError

_LEAST_ENTITY_COLUMNS = 5


def with_file_names(table: Table, as_dates: bool = False) -> pl.DataFrame:
    """The rows, each with the name of its file, or the date in that name."""
    names = pl.Series(FILE_NAME, [name for name, _ in table.parts], pl.String)
    if as_dates:
        names = names.str.extract(r"(\d{1,4}[-._]\d\d?[-._]\d{2,4}|\d{8}|\d{4}[-_]\d\d)").str.replace_all("_", "-")
    return table.frame.with_columns(names.gather(part_numbers(table)))


def part_numbers(table: Table) -> np.ndarray:
    return np.repeat(np.arange(len(table.parts), dtype=np.uint32), [rows for _, rows in table.parts])


def find_shape(table: Table, options: ReadOptions) -> tuple[Shape, Times | None]:
    """The shape, and the rows' own times if they have any."""
    frame = table.frame
    names = [*frame.columns, *([FILE_NAME] if len(table.parts) > 1 else [])]
    ids = words.find_columns([*names, HEADER] if options.id == HEADER else names, options.id, "--id")
    time = words.find_columns(names, options.time, "--time")
    channel = options.channel and words.find_column(frame.columns, options.channel, "--channel")
    hint = decimal_hint(frame, table.separator) if options.decimal is None and pl.String in frame.dtypes else None
    shape = Shape(
        "long",
        ids,
        time,
        channel,
        decimal=options.decimal,
        decimal_hint=hint,
        date_order=options.date_order,
        date_format=options.date_format,
        timezone=options.timezone,
    )
    free = [name for name in frame.columns if name not in (*ids, *time, channel)]

    if not time and (header := dated_header(free, options)):
        rest = frame.drop(header.columns)
        # Beside nothing but a column of times, such numbers are meters, not serial dates.
        if HEADER not in ids and (
            header.times.form == "written" or rest.width != 1 or not find_time_columns(rest, options)
        ):
            _check_merged_dates(frame.columns, header.columns)
            shape = replace(shape, form="dated", date_order=options.date_order or header.times.order)
            return _with_row_id(shape, table, rest), None
    slots = clock_header(free) or numbered_header(free)
    if options.values and all(name in slots for name in words.split_names(options.values)):
        slots = {}
    beside = frame.select(name for name in free if name not in slots)
    if slots and not time and _is_row_per_entity(frame, beside, ids):
        return _with_row_id(
            replace(shape, form="slots", slots=tuple(slots), slot_ticks=_numbers(slots)), table, beside
        ), None

    time = time or find_time_columns(beside, options)
    if not time and len(table.parts) > 1 and not with_file_names(table, True)[FILE_NAME].has_nulls():
        time = (FILE_NAME,)
    time = time or tuple(name for name in beside.columns if _is_named_time(name) and beside[name].count())[:1]
    if not time:
        raise InputError(
            f"no readings over time: none of {listed(frame.columns)} holds times, and the header has no "
            "dates; name the "
            "column with --time. A table of attributes goes in --sites, and `oddfleet table` finds odd rows"
        )
    times = times_of(with_file_names(table, True) if FILE_NAME in time else frame, time, options)
    shape = replace(shape, time=time, date_order=options.date_order or times.order)
    clocked = are_times_of_day(slots)
    if slots and ids != (HEADER,) and (ids or clocked or len(table.parts) > 1 or set(beside.columns) - set(time)):
        shape = with_slots(shape, slots, times.values, options)
    others = frame.select(name for name in frame.columns if name not in (*time, *shape.slots))
    if len(table.parts) > 1 and FILE_NAME not in time and (not ids or FILE_NAME in ids):
        others = others.with_columns(with_file_names(table)[FILE_NAME])
    shape = _with_id_and_channel(shape, others, times.values, options, frame.columns)
    if shape.id == (HEADER,) and HEADER not in frame:
        return replace(shape, form="columns"), times
    if shape.form == "long" and (period := find_period_columns(frame, shape)):
        return replace(shape, since=period[0], time=period[1:]), None
    return shape, times


def _is_named_time(name: str) -> bool:
    return words.TIME.is_all_of(name) or words.WEEK.is_all_of(name)


def _check_merged_dates(columns: list[str], dated: list[str]) -> None:
    unnamed = [name for name in columns[columns.index(dated[0]) :] if UNNAMED.fullmatch(name)]
    if len(unnamed) >= len(dated):
        raise InputError(
            f"{quoted(dated[0])} is followed by columns with no name, as where a month is merged over its days; "
            "give each column its full date"
        )


def _named_in(options: ReadOptions, columns: list[str]) -> list[str]:
    """Columns that the user gave another role."""
    roles = [
        options.amount,
        options.price,
        options.quantity,
        options.receipt,
        options.payment,
        options.product,
        options.operator,
        options.discount,
        options.trade,
        (options.void or "").partition("=")[0],
        *words.split_names(options.values),
    ]
    given = {words.folded(name) for name in roles if name}
    return [name for name in columns if words.folded(name) in given]


def _numbers(slots: dict[str, int]) -> tuple[int, ...]:
    """Times of day with no date are just steps in a row."""
    return tuple(range(1, len(slots) + 1)) if ":" in next(iter(slots)) else tuple(slots.values())


def _is_row_per_entity(frame: pl.DataFrame, beside: pl.DataFrame, ids: tuple[str, ...]) -> bool:
    names = ids or [
        name for name in [find_row_id(beside.select(n for n in beside.columns if n not in words.TIME))] if name
    ]
    return (
        bool(names)
        and FILE_NAME not in names
        and HEADER not in names
        and frame.select(names).n_unique() >= 0.8 * frame.height
    )


def _with_row_id(shape: Shape, table: Table, beside: pl.DataFrame) -> Shape:
    if len(table.parts) > 1 and FILE_NAME in shape.id:
        beside = beside.with_columns(with_file_names(table)[FILE_NAME])
    for channel in [shape.channel] if shape.channel else [*register_columns(beside.drop(shape.id)), None]:
        found, rows = shape.id or (find_row_id(beside.drop(channel or [])),), beside
        if found == (None,) and len(table.parts) > 1:
            found, rows = (FILE_NAME,), rows.with_columns(with_file_names(table)[FILE_NAME])
        ids = tuple(filter(None, found))
        # An id may be written only on the first of its rows.
        if ids and (
            channel in (None, shape.channel)
            or names_registers(rows.fill_null(strategy="forward"), str(channel), ids, ())
        ):
            return replace(shape, id=ids, channel=channel)
    raise InputError("no column beside the times names the entity; add one, or name it with --id")


def with_slots(shape: Shape, slots: dict[str, int], times: pl.Series, options: ReadOptions) -> Shape:
    """A row that has a time and a run of columns is a day or a week of readings, or else has numbered channels."""
    names, count = tuple(slots), len(slots)
    wide = replace(shape, form="slots", slots=names, slot_ticks=_numbers(slots))
    step = options.step and parse_step(options.step, "--step")
    places = [number - min(slots.values()) for number in slots.values()]
    if times.dtype.is_integer():
        if not (step and step * count in (DAY, WEEK)) and count < 48 and ":" not in names[0]:
            return shape
        if not step:
            raise InputError(
                f"{quoted(names[0])} to {quoted(names[-1])} look like steps within each {quoted(shape.time[0])}; give "
                "their length with --step (such as 15min), or name the channels with --values"
            )
        periods = times.drop_nulls().unique().sort().to_numpy()
        if periods[-1] in (52, 53) and periods[0] <= 1 and np.diff(periods).max(initial=0) > 8:
            raise InputError(
                f"{quoted(shape.time[0])} seems to run over a new year; write it with the year, as 2024-W52"
            )
        return replace(wide, first_period=int(periods[0]))
    if ":" in names[0]:
        return replace(wide, slot_ticks=tuple(slots.values()))
    ticks = np.unique(to_ticks(times.drop_nulls()))
    period = int(np.diff(ticks).min()) if len(ticks) > 1 else 0
    per_day = next(
        (size for size in SLOTS_IN_A_DAY if 0 <= count * DAY_TICKS // max(period, DAY_TICKS) - size <= size // 24), 0
    )
    if step and (not period or count * step * SECOND <= 1.05 * period or options.time and count >= 48):
        width = round(step * SECOND)
    elif not step and per_day and period in (DAY_TICKS, 7 * DAY_TICKS):
        width = DAY_TICKS // per_day
    else:
        return shape
    return replace(wide, slot_ticks=tuple(place * width for place in places))


def _with_id_and_channel(
    shape: Shape, others: pl.DataFrame, times: pl.Series, options: ReadOptions, columns: list[str]
) -> Shape:
    """The id shows in the rows of one register, and a column of registers only once the id is known."""
    if shape.id == (HEADER,) and HEADER not in others:
        return shape
    given = _named_in(options, others.columns)
    tried = [] if shape.channel or options.amount or options.price else register_columns(others.drop(shape.id))
    for channel in [shape.channel] if shape.channel else [name for name in tried if name not in given]:
        one = (others[channel] == others[channel].drop_nulls().mode().sort()[0]).fill_null(False)
        try:
            ids = shape.id or _find_ids(shape, others.filter(one).drop(channel, *given), times.filter(one), columns)
        except InputError:
            if shape.channel:
                raise
            continue
        moments, when = distinct(times)
        rows = others.with_columns(times.alias(TIME))[middle_rows(when, moments.count())]
        if shape.channel or (HEADER not in ids and names_registers(rows, channel, ids, [TIME])):
            return replace(shape, id=ids, channel=channel)
    return replace(shape, id=shape.id or _find_ids(shape, others.drop(given), times, columns))


def _find_ids(shape: Shape, others: pl.DataFrame, times: pl.Series, columns: list[str]) -> tuple[str, ...]:
    # With several rows for one time in one file, the file is not the entity.
    if FILE_NAME in others and others.select(FILE_NAME, times.alias(TIME)).n_unique() < 0.9 * len(times):
        others = others.drop(FILE_NAME)
    alone = shape.form == "long" and times.n_unique() >= 0.9 * len(times)
    if alone and not any(words.ENTITY.is_all_of(name) or words.CODE.is_all_of(name) for name in others.columns):
        measured = [
            name for name in others.columns if re.search(r"\D", name) and (name in words.AVERAGE or name in words.COUNT)
        ]
        numeric = sum(read_numbers(spread(column, 50), ".", least=0.9) is not None for column in others[:, :100])
        if numeric >= max(_LEAST_ENTITY_COLUMNS, 0.8 * min(others.width, 100)) and len(measured) < others.width / 4:
            return (HEADER,)
    found = find_id(others, times)
    if found is None and FILE_NAME in others:
        found = FILE_NAME
    if found is None:  # It may be written only on the first row of each block.
        sparse = [one for one in others if 1 < one.count() <= len(one) / 2 and one[0] is not None]
        named = [one for one in sparse if one.name in words.ENTITY or UNNAMED.fullmatch(one.name)]
        found = max(named, key=lambda one: one.count()).name if named else None
    if found is None:
        numeric = sum(read_numbers(spread(column, 50), ".", least=0.9) is not None for column in others[:, :100])
        raise InputError(
            f"no column names the entity (there are {listed(columns)}); give --id COLUMN"
            + ", or --id header if each column is an entity" * (shape.form == "long" and numeric > 1)
            + ". For one meter or series, use `oddfleet series`"
        )
    return (found,)
