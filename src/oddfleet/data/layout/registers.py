"""Rows of different registers or quantities, such as import and export or power and gas. Each is a channel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.columns import is_bookkeeping
from oddfleet.data.cells.distinct import share, spread
from oddfleet.data.cells.text import as_text, is_text, tidied
from oddfleet.data.files.table import Table
from oddfleet.data.notes import noted

MOST_REGISTERS = 20
_TITLE = "measure"
_CODED = r"^(?:(?:\d-\d:)?\d{1,2}\.(?:8|29)\.\d(?:\*\d+)?|[AQR][-+]|[-+][AQR])$"  # As OBIS and meters' plates have it.


def register_columns(frame: pl.DataFrame) -> list[str]:
    """The columns whose name or cells suggest that they say which register a row holds."""
    metered = any(name in words.METERED for name in frame.columns)
    found = []
    for column in frame[:, :100]:
        name = column.name
        if not (is_text(column) or column.dtype.is_integer()) or name in words.PAYMENT:
            continue
        named = words.CHANNEL.is_all_of(name) or (metered and name in words.REGISTER and not is_bookkeeping(column))
        few = (named or is_text(column)) and spread(column, 100).n_unique() <= MOST_REGISTERS
        if few and 1 < column.drop_nulls().n_unique() <= MOST_REGISTERS and (named or _names_quantities(column)):
            found.append(name)
    return sorted(found, key=lambda name: (-frame[name].n_unique(), name))


def names_registers(frame: pl.DataFrame, name: str, ids: Sequence[str], times: Sequence[str]) -> bool:
    """Has an entity several of this column's values, with one row for each at a time?"""
    rows = frame.unique()
    entities = rows.n_unique(ids) if ids else 1
    if rows.n_unique([*ids, name]) == entities or rows.n_unique([*ids, *times, name]) < 0.97 * rows.height:
        return False
    plainly = words.CHANNEL.is_all_of(name) and words.folded(name) != "channel"  # That may be where a sale was made.
    return plainly or _names_quantities(rows[name]) or run_side_by_side(rows, name, ids, times)


def run_side_by_side(rows: pl.DataFrame, name: str, ids: Sequence[str], times: Sequence[str]) -> bool:
    """Do the column's values each have a row at most times, as departments do and the kinds of single sales do not?"""
    apart, together = (rows.n_unique(keys) if keys else 1 for keys in ([*ids, *times, name], [*ids, *times]))
    rarer = apart - rows.unique([*ids, *times, name])[name].unique_counts().to_numpy().max()
    room = rows.n_unique([*ids, name]) * (rows.n_unique(times) if times else 1)
    return bool(apart >= 0.97 * rows.height and apart - together >= max(1, rarer / 2) and apart >= 0.3 * room)


def with_block_titles(table: Table) -> Table:
    """Green Button and its like go through the same times twice, under a title for used and one for returned energy."""
    frame = table.frame
    if not table.written or frame.width < 2 or _TITLE in frame or not frame[:, 1].has_nulls():
        return table
    first = frame.to_series()
    timely = r"^\s*\d+[-/.]\d+[-/.]\d"
    if first.dtype != pl.String or share(spread(first, 100).str.contains(timely)) < 0.6:
        return table
    timed = first.str.contains(timely).fill_null(False).to_numpy()
    sizes = [rows for _, rows in table.parts] or [frame.height]
    part = np.repeat(np.arange(len(sizes)), sizes)
    again = timed & ~frame.select(pl.struct(first, part=pl.Series(part)).is_first_distinct()).to_series().to_numpy()
    if not again.any():
        return table
    titles = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    titles.scatter(np.cumsum([0, *sizes[:-1]]), frame.columns[1])
    plain = titles.count()
    for row, cells in zip(np.flatnonzero(~timed).tolist(), frame.filter(~timed).iter_rows(), strict=True):
        named = [str(cell).strip() for cell in cells if cell and str(cell) in words.FLOW]
        if named and str(cells[0]).strip() != first.name and again[row : row + 50].any():
            titles[row] = max(reversed(named), key=lambda cell: cell in words.RETURNED)
    if titles.count() == plain:
        return table
    wording = "Took {count:#row} with no time as titles of blocks, each of which is a channel."
    kept = np.bincount(part[timed], minlength=len(sizes)).tolist()
    return replace(
        table,
        frame=frame.with_columns(titles.forward_fill().alias(_TITLE)).filter(timed),
        parts=tuple((name, rows) for (name, _), rows in zip(table.parts, kept, strict=False)),
        notes=(*table.notes, noted("block titles", wording, count=int((~timed).sum()))),
    )


def _names_quantities(column: pl.Series) -> bool:
    cells = tidied(as_text(column.drop_nulls().unique()))
    if not is_text(column) or words.ENTITY.is_all_of(column.name) and column.name not in words.REGISTER:
        return False
    units = cells.str.to_lowercase().str.extract(r"^[kmg]?(wh|w|varh|m3|m³|j|therms?|l)$")
    if not units.has_nulls():
        return units.n_unique() == len(units)
    measures = all(words.AMOUNT.is_all_of(cell) or words.COUNT.is_all_of(cell) for cell in cells)
    return measures or all(cell in words.FLOW for cell in cells) or bool(cells.str.contains(_CODED).all())
