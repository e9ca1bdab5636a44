"""Which columns only explain the readings, as the weather does, and are never held against an entity."""

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.layout.settled import ENTITY, TIME
from oddfleet.data.notes import Note, noted
from oddfleet.data.options import ReadOptions

FEWEST_SHARING, FEWEST_TIMES, MOST_ENTITIES = 4, 10, 300
ALIKE = 0.9
"""The share of a column's variation that another entity's values must match, in their own units."""


def named_context(columns: list[str], options: ReadOptions) -> tuple[str, ...]:
    return words.find_columns(columns, options.context_columns, "--context")


def shared_context(readings: pl.DataFrame, additive: dict[str, bool]) -> tuple[list[str], list[Note]]:
    """The averaged columns in which most entities have the values of several others, beside a main one that adds up."""
    main, *others = additive
    found = [name for name in others if additive[main] and not additive[name] and _is_shared(readings, name)]
    wording = "Took {column:listed} as context, which explains and never accuses: many entities share its values."
    return found, [noted("context", wording, column=found)] if found else []


def _is_shared(readings: pl.DataFrame, name: str) -> bool:
    rows = readings.select(pl.col(ENTITY, TIME).to_physical().rank("dense") - 1, name).drop_nulls()
    rows = rows.filter(pl.col(ENTITY) < MOST_ENTITIES)
    entity, time, values = (column.to_numpy() for column in rows)
    if not len(rows) or (int(entity.max()) + 1) * (int(time.max()) + 1) > 20 * len(rows):
        return False
    table, there = np.zeros((2, entity.max() + 1, time.max() + 1))
    table[entity, time], there[entity, time] = values - values.mean(), 1
    count, total, squares = there @ there.T, table @ there.T, table**2 @ there.T
    apart, variation = squares + squares.T - 2 * table @ table.T, squares - total**2 / np.maximum(count, 1)
    alike = (apart < (1 - ALIKE) * variation - 1e-9 * squares) & (count >= FEWEST_TIMES)
    return bool(np.mean(alike.sum(axis=1) >= FEWEST_SHARING) > 0.6)
