"""A type for each text column, settled on the whole column."""

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import spread
from oddfleet.data.cells.numbers import PLAIN_WHOLE, decimal_hint, read_numbers, with_decimal_point
from oddfleet.data.cells.text import NO_TEXT, nulled, tidied
from oddfleet.data.cells.times import DAY_TICKS, read_clock, read_times
from oddfleet.data.notes import counted, quoted
from oddfleet.data.options import FileOptions

_MOST_CATEGORIES = 30
_MOST_NOTES = 12
_MANY_COLUMNS = 50


def typed_columns(
    frame: pl.DataFrame, options: FileOptions, separator: str | None, written: bool
) -> tuple[pl.DataFrame, list[str]]:
    """Text becomes numbers, times or booleans where it is that. Other columns are not touched."""
    if pl.String not in frame.dtypes:
        return frame, []
    hint = decimal_hint(frame, separator)
    columns = []
    notes: list[str] = []
    plain = _plain_numbers(frame) if written and frame.width > _MANY_COLUMNS and options.decimal != "," else {}
    for column in frame:
        column = plain.get(column.name, column)
        if column.dtype == pl.String and column.count():
            column, own = _typed(column, options, hint, written)
            notes += own
        columns.append(column)
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"There are {len(notes) - _MOST_NOTES + 1:,} more such notes on other columns."]
    return pl.DataFrame(columns), notes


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
) -> tuple[pl.Series, tuple[str, ...]]:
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


def _text(column: pl.Series) -> tuple[pl.Series, tuple[str, ...]]:
    values = column.unique().drop_nulls().sort()
    tidy = tidied(values)
    tidy = nulled(tidy, tidy.str.contains(NO_TEXT))
    if tidy.count() and tidy.str.to_lowercase().drop_nulls().is_in(["true", "false"]).all():
        return column.replace_strict(values, tidy.str.to_lowercase() == "true", default=None), ()
    changed = tidy.ne_missing(values)
    if not changed.any():
        return column, ()
    old = values.filter(changed)
    count = counted(int(column.is_in(old.implode()).sum()), "cell")
    note = f"Trimmed or emptied {count} of {quoted(column.name)}, such as {quoted(old[-1])}."
    return column.replace(old, tidy.filter(changed)), (note,)
