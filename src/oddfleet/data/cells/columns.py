"""A type for each text column, settled on the whole column."""

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import spread
from oddfleet.data.cells.numbers import PLAIN_WHOLE, decimal_hint, read_numbers, with_decimal_point
from oddfleet.data.cells.text import NO_TEXT, as_text, nulled, tidied
from oddfleet.data.cells.times import DAY_TICKS, Times, read_clock, read_times
from oddfleet.data.notes import Note, noted
from oddfleet.data.options import FileOptions

_MOST_CATEGORIES = 30
_MOST_NOTES = 12
_MANY_COLUMNS = 50


def typed_columns(
    frame: pl.DataFrame, options: FileOptions, separator: str | None, written: bool
) -> tuple[pl.DataFrame, list[Note]]:
    """Text becomes numbers, times or booleans where it is that, and dates that lost their format get it back."""
    if pl.String not in frame.dtypes and not any(map(_is_named_date, frame.columns)):
        return frame, []
    hint = decimal_hint(frame, separator)
    columns = []
    notes: list[Note] = []
    plain = _plain_numbers(frame) if written and frame.width > _MANY_COLUMNS and options.decimal != "," else {}
    for column in frame:
        column = plain.get(column.name, column)
        if column.dtype == pl.String and column.count():
            column, own = _typed(column, options, hint, written)
            notes += own
        if column.dtype.is_numeric() and (times := _numbered_dates(column, options)):
            column = times.values
            notes += times.notes
        columns.append(column)
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [
            noted("more", "There are {more:,} more such notes on other columns.", more=len(notes) - _MOST_NOTES + 1)
        ]
    return pl.DataFrame(columns), notes


def is_bookkeeping(column: pl.Series) -> bool:
    """What an export notes about its own rows, or about the card that paid. Air quality has too many values."""
    name = column.name
    if (name not in words.STATUS and name not in words.SERIAL) or name in words.ENTITY or name in words.AMOUNT:
        return False
    cells = as_text(spread(column, 500))
    return not cells.str.contains(r"^\d+[.,]\d*[1-9]$").any() if name in words.SERIAL else cells.n_unique() <= 12


def _plain_numbers(frame: pl.DataFrame) -> dict[str, pl.Series]:
    """The columns that hold only numbers as programs write them, found in one pass over very many."""
    texts = [column for column in frame if column.dtype == pl.String and column.count()]
    if not texts:
        return {}
    cells = pl.concat([column.alias("") for column in texts], rechunk=True)

    def by_column(found: pl.Series, null: bool) -> np.ndarray:
        return found.fill_null(null).to_numpy().reshape(len(texts), -1)

    whole = by_column(cells.str.contains(PLAIN_WHOLE), True).all(axis=1)
    numbers = cells.cast(pl.Float64, strict=False)
    decimal = by_column(numbers.is_finite() | cells.is_null(), False).all(axis=1)
    decimal &= by_column(with_decimal_point(cells), False).any(axis=1)
    return {
        column.name: column.cast(pl.Int64 if is_whole else pl.Float64)
        for column, is_whole, is_decimal in zip(texts, np.ravel(whole), np.ravel(decimal), strict=True)
        if is_whole or is_decimal
    }


def _typed(
    column: pl.Series, options: FileOptions, hint: str | None, written: bool
) -> tuple[pl.Series, tuple[Note, ...]]:
    patterned = "%" in (options.date_format or "")
    if patterned and (times := read_times(column, options, numeric=False)):
        return times.values, times.notes
    if numbers := read_numbers(column, options.decimal, hint):
        if not _are_codes(column, numbers.values, written):
            return numbers.values, numbers.notes
    elif (clock := read_clock(column)) is not None and clock.count() == column.count() and (clock < DAY_TICKS).all():
        return (clock * 1000).cast(pl.Time), ()
    elif clock is None and (times := read_times(column, options, numeric=False)):
        return times.values, times.notes
    return _text(column) if written else (column, ())


def _is_named_date(name: str) -> bool:
    return (name in words.DATE or name in words.STAMP or words.TIME.is_all_of(name)) and not words.is_measure(name)


def _numbered_dates(column: pl.Series, options: FileOptions) -> Times | None:
    """Spreadsheet serials, 20240131 and epoch times, in a column that is named for dates and has only likely ones."""
    if options.date_format == "steps" or not _is_named_date(column.name) or column.name in words.CODE:
        return None
    times = read_times(column, options)
    if times is None or times.values.null_count() > column.null_count():
        return None
    # A "time" or "cycle" of 45,000 may be a length or a count; a spreadsheet's dates span few years.
    years = times.values.dt.year()
    return times if years.is_between(1930 if column.name in words.DATE else 2000, 2060).all() else None


def _are_codes(text: pl.Series, numbers: pl.Series, written: bool) -> bool:
    """Digits that are names: as numbers they would lose their leading zeros, last digits or lettered fellows."""
    if words.is_measure(text.name):
        return False
    if numbers.dtype.is_float():
        return bool(spread(text, 60).str.contains(r"^\d{16,}$").any())
    if numbers.null_count() > text.null_count() and (text.name in words.CODE or text.name in words.ENTITY):
        return True
    if not written and numbers.n_unique() <= _MOST_CATEGORIES:  # Someone chose to store these as text.
        return True
    return bool(text.filter(text.str.starts_with("0")).str.contains(r"^0\d+$").any())


def _text(column: pl.Series) -> tuple[pl.Series, tuple[Note, ...]]:
    values = column.unique().drop_nulls().sort()
    tidy = tidied(values)
    tidy = nulled(tidy, tidy.str.contains(NO_TEXT))
    if tidy.count() and tidy.str.to_lowercase().drop_nulls().is_in(["true", "false"]).all():
        return column.replace_strict(values, tidy.str.to_lowercase() == "true", default=None), ()
    changed = tidy.ne_missing(values)
    if not changed.any():
        return column, ()
    old = values.filter(changed)
    wording = "Trimmed or emptied {count:#cell} of {column:quoted}, such as {text:quoted}."
    note = noted("trimmed", wording, count=int(column.is_in(old.implode()).sum()), column=column.name, text=old[-1])
    return column.replace(old, tidy.filter(changed)), (note,)
