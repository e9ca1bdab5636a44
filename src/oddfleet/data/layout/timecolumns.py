"""Which columns hold the rows' times, and those columns as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.dates import possible_dates
from oddfleet.data.cells.distinct import distinct, share, spread
from oddfleet.data.cells.text import as_text, is_text
from oddfleet.data.cells.times import DAY_TICKS, MOMENT, Times, read_clock, read_times, to_ticks
from oddfleet.data.layout.steps import even_gap
from oddfleet.data.notes import listed, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

SLOTS_IN_A_DAY = (24, 48, 96, 144, 288, 1440)


def find_time_column(frame: pl.DataFrame, options: FileOptions | None = None) -> str | None:
    """The name of the column that holds the rows' times, or None.

    Of several, it is the one with most distinct times. Numbers count only if their name, or their even steps, say so.
    """
    options = options or FileOptions()
    found, doubts = {}, []
    for numeric in (False, True):
        for column in frame:
            if numeric and frame.width > 50 and column.name not in words.TIME:
                continue
            try:
                times = None if read_clock(column) is not None else read_times(column, options, 0.6, numeric)
            except InputError as doubt:
                doubts.append((column.n_unique(), doubt))
                continue
            if times and (not numeric or _meant_as_times(times, frame.width, options)):
                found[column.name] = times.values
        if doubts or any(values.min() != values.max() for values in found.values()):
            break
    # An ambiguous column matters only if it could be the one.
    if doubts and max(count for count, _ in doubts) > max((values.n_unique() for values in found.values()), default=0):
        raise max(doubts, key=lambda doubt: doubt[0])[1]
    if len(found) <= 1:
        return next(iter(found), None)
    if any(name not in words.STAMP and _even_step(values) for name, values in found.items()):
        found = {name: values for name, values in found.items() if name not in words.STAMP}
    counts = {name: values.n_unique() for name, values in found.items()}
    close = [name for name in found if counts[name] >= 0.5 * max(counts.values())]
    return min(
        close,
        key=lambda name: (
            name in words.END and name not in words.START,
            not words.TIME.is_all_of(name),
            name not in words.TIME,
            counts[name] < 0.9 * max(counts.values()) - 1,  # An interval's end may run into one more day.
            found[name].cast(MOMENT).min(),
            name,
        ),
    )


def find_time_columns(frame: pl.DataFrame, options: FileOptions) -> tuple[str, ...]:
    """The columns that together give the time: one; a date and a time of day; or year, month and day."""
    main = find_time_column(frame, options)
    hours = [column.name for column in frame if words.HOUR.is_all_of(column.name) and _whole(column) is not None]
    minutes = [name for name in frame.columns if words.MINUTE.is_all_of(name)][:1]
    if main is not None:
        clocks = [column.name for column in frame if column.dtype != pl.Duration and read_clock(column) is not None]
        # Each end of an interval may have a date and a time. The date's own is named as it is, or follows it.
        place = frame.columns.index
        clocks.sort(key=lambda name: ((name in words.END) != (main in words.END), abs(place(name) - place(main) - 0.4)))
        beside = [name for name in clocks + hours if name != main]
        beside = [name for name in beside if name in words.TIME or frame[name].n_unique() > 1]
        beside += [column.name for column in frame if _is_numbered_clock(column, frame[main])]
        dates = read_times(frame[main], options, 0.6) if beside else None
        if dates and not (to_ticks(dates.values.drop_nulls()) % DAY_TICKS).any():
            return main, beside[0], *(minutes if beside[0] in hours else ())
        return (main,)
    parts = [
        next((name for name in frame.columns if kind.is_all_of(name)), "")
        for kind in (words.YEAR, words.MONTH, words.DAY)
    ]
    if parts[0] and parts[1]:
        return tuple(filter(None, parts + (hours and hours[:1] + minutes) if parts[2] else parts))
    if parts[0] and (weeks := [name for name in frame.columns if words.WEEK.is_all_of(name)]):
        return parts[0], weeks[0]
    steps = [column for column in frame if column.name in words.TIME and _numbered(spread(column, 200)) is not None]
    return (max(steps, key=lambda column: column.n_unique()).name,) if steps else ()


def times_of(frame: pl.DataFrame, names: Sequence[str], options: FileOptions) -> Times:
    """The time of each row from the named columns: dates, moments, or numbered steps."""
    columns = [frame[name] for name in names]
    if len(columns) > 1 and (years := _whole(columns[0])) is not None and 1900 <= (years.median() or 0) <= 2100:  # type: ignore[operator]
        parts = [as_text(column).str.strip_chars() for column in columns[:3]]
        joint = "-W" if len(parts) == 2 and names[1] in words.WEEK else "-"
        if len(parts) == 2 and parts[1].str.contains(r"\p{L}").any():
            joint = " "
        columns = [
            pl.select(pl.concat_str(parts, separator=joint)).to_series().alias(", ".join(names[:3])),
            *columns[3:],
        ]
    elif len(columns) == 2 and read_clock(columns[0]) is not None:
        columns.reverse()
    elif len(columns) == 1 and names[0] in words.WEEK and options.date_format is None:
        columns = [_as_iso_weeks(columns[0])]
    times = read_times(columns[0], options, 0.6)
    if times is None and len(columns) == 1 and (steps := _numbered(columns[0])) is not None:
        if options.date_format != "steps" and words.YEAR.is_all_of(names[0]) and steps.is_between(1900, 2100).all():
            return Times(pl.select(pl.date(pl.lit(steps), 1, 1)).to_series())
        return _from_bare_digits(steps, options) or Times(steps)
    if times is None or len(columns) > 3:
        raise InputError(
            f"cannot read times from {listed(names)} (such as {quoted(columns[0].drop_nulls().first())}); "
            "name another column with --time, or give its pattern with --date-format"
        )
    if len(columns) == 1:
        return times
    moments = times.values.cast(pl.Date).cast(MOMENT).to_physical() + _time_of_day(columns[1])
    if len(columns) == 3:
        if (minutes := _whole(columns[2])) is None:
            raise InputError(f"column {quoted(columns[2].name)} holds no minutes; change --time")
        moments += minutes * 60_000_000
    return replace(times, values=moments.cast(MOMENT))


def _as_iso_weeks(column: pl.Series) -> pl.Series:
    """In a column of weeks, 202405 and `KW 05/2024` are week 5, not May."""
    text = as_text(column).str.strip_chars()
    weeks = text.str.replace(r"^((?:19|20)\d\d)[-/. ]?(\d\d)$|^\p{L}* ?(\d\d?)[-/. ](\d{4})$", "${1}${4}-W${2}${3}")
    return weeks if share(weeks != text) >= 0.9 else column


def _time_of_day(column: pl.Series) -> pl.Series:
    if (clock := read_clock(column)) is not None:
        return clock
    numbers = as_text(column).str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    low, high = (numbers.min(), numbers.max()) if numbers.count() else (-1, -1)
    assert isinstance(low, float | int) and isinstance(high, float | int)
    if low >= 0 and high < 1:
        return (numbers * 86_400).round().cast(pl.Int64) * 1_000_000
    if low >= 0 and 300 < high <= 240_000:  # 1330, or 133000
        packed = numbers.cast(pl.Int64) * (100 if high <= 2400 else 1)
        if ((packed // 100 % 100 < 60) & (packed % 100 < 60)).all():
            return (packed // 10_000 * 3600 + packed // 100 % 100 * 60 + packed % 100) * 1_000_000
    slots = (
        24
        if words.HOUR.is_all_of(column.name) and high <= 25
        else next((n for n in SLOTS_IN_A_DAY if n - 1 <= high <= n + n // 24), 0)
    )
    if low < 0 or not slots:
        raise InputError(f"column {quoted(column.name)} holds no times of day; write them as 13:30, or change --time")
    return ((numbers - int(low >= 1 and high >= slots)) * (DAY_TICKS // slots)).cast(pl.Int64)


def _meant_as_times(times: Times, width: int, options: FileOptions) -> bool:
    name = times.values.name
    if name in words.TIME:
        return True
    if width < 2 or any(name in kind for kind in (words.ENTITY, words.CODE, words.AMOUNT, words.COUNT)):
        return False
    if _even_step(times.values) < 60e6:
        return False
    middle = np.median(to_ticks(times.values.drop_nulls().unique())) / DAY_TICKS
    return bool(times.form != "serial" or 10_957 <= middle < 29_220 or options.date_format == "excel")  # 2000 to 2050


def _even_step(times: pl.Series) -> float:
    return even_gap(times, 0.7) if times.drop_nulls().n_unique() >= 5 else 0.0


def _from_bare_digits(numbers: pl.Series, options: FileOptions) -> Times | None:
    """Dates with no marks, such as 31012024 or 240131. Numbered steps would not all be dates."""
    if options.date_format == "steps" or not numbers.is_between(10_100, 31_129_999).all():
        return None
    digits = as_text(numbers).str.zfill(8 if (numbers > 999_999).any() else 6)
    written = digits.str.replace(r"^(\d\d)(\d\d)", "$1/$2/")
    return read_times(written, options, 0.99) if all(map(possible_dates, spread(written, 40))) else None


def _is_numbered_clock(column: pl.Series, dates: pl.Series) -> bool:
    """Times of day as 1330, or as the number of a half-hour: unlike an accounting period, they vary within a date."""
    if not words.CLOCK.is_all_of(column.name) or column.name == dates.name or _whole(column) is None:
        return False
    try:
        return pl.DataFrame([dates, _time_of_day(column)]).n_unique() > 3 * dates.n_unique()
    except InputError:
        return False


def _whole(column: pl.Series) -> pl.Series | None:
    if not (column.dtype.is_numeric() or is_text(column)):
        return None
    whole = (
        column.cast(pl.Int64)
        if column.dtype.is_integer()
        else as_text(column).str.strip_chars().cast(pl.Int64, strict=False)
    )
    return whole if whole.count() >= max(1, 0.9 * column.count()) else None


def _numbered(column: pl.Series) -> pl.Series | None:
    """Steps such as 17, `w44` or `Day 3`, as numbers."""
    if column.dtype.is_integer():
        return column.cast(pl.Int64)
    if not (column.dtype.is_numeric() or is_text(column)):
        return None
    texts, codes = distinct(column)
    parts = as_text(texts).str.strip_chars().str.extract_groups(r"^(\p{L}+[ _.-]?)?(-?\d+)(?:\.0+)?$").struct.unnest()
    steps = parts[:, 1].cast(pl.Int64, strict=False).gather(codes).alias(column.name)
    alike = parts[:, 0].str.to_lowercase().drop_nulls().n_unique() <= 1
    return steps if alike and steps.count() >= max(1, 0.9 * column.count()) else None
