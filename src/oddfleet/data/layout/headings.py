"""Ids and dates that are written once, at the top of their block of rows."""

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import share, spread
from oddfleet.data.cells.numbers import read_numbers
from oddfleet.data.layout.settled import ENTITY, OFFSET, TIME
from oddfleet.data.notes import Note, noted


def filled_down(frame: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    for key, what in ((TIME, "time"), (ENTITY, "id")):
        if key in frame and _is_written_once(frame, key):
            blank = frame[key].is_null()
            wording = "Gave {count:#row} the {column} written once above them, such as {example:quoted}."
            notes.append(noted("filled down", wording, count=int(blank.sum()), column=what, example=str(frame[key][0])))
            # What is written once with it, such as the payment type, goes down too. An amount would multiply.
            along = [column for column in frame if column.is_null().equals(blank) and not _may_be_amount(column)]
            frame = frame.with_columns(column.forward_fill() for column in along)
    return frame


def _is_written_once(frame: pl.DataFrame, key: str) -> bool:
    """Pivot tables, ledgers and merged cells give an id or a date only at the top of its block."""
    column = frame[key]
    if column.count() > len(column) / 2 or column[0] is None:
        return False
    again = column.filter(column.is_not_null() & column.is_duplicated()).unique()
    if key == ENTITY:
        return all(name in words.TOTAL for name in again)
    if ENTITY in frame and frame[ENTITY].is_null().equals(column.is_null()):  # Both are on a receipt's first line.
        return True
    moves = column.drop_nulls().to_physical().diff()
    if max(share(moves > 0), share(moves < 0)) < 0.8:  # Not headings, but a time that few rows have.
        return False
    if again.is_empty() or ENTITY not in frame:
        return again.is_empty()
    filled = frame.select(ENTITY, pl.col(TIME).forward_fill()).drop_nulls()
    return filled.n_unique() >= 0.99 * filled.height


def _may_be_amount(column: pl.Series) -> bool:
    if column.name in (ENTITY, TIME, OFFSET) or column.name in words.CODE or words.RECEIPT.is_all_of(column.name):
        return False
    return read_numbers(spread(column, 50), ".", least=0.9) is not None
