"""Totals, subtotals and averages that stand among the entities as if they were more of them."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.times import to_ticks
from oddfleet.data.layout.rows import KeyedRows, numbers_of, own_columns
from oddfleet.data.layout.settled import ENTITY, TIME, Shape
from oddfleet.errors import InputError

_LOOKED_AT, _COLUMNS_TRIED = 20_000, 4

OverRows = Callable[[Callable[[pl.DataFrame], pl.DataFrame]], Iterable[pl.DataFrame]]
"""Calls a function on the keyed rows, in as many batches as their size demands."""


def totals_among(rows: KeyedRows, shape: Shape) -> tuple[str, ...]:
    return find_totals(rows.frame[ENTITY].dtype.categories, shape, lambda tally: [tally(rows.frame)])  # type: ignore[attr-defined]


def find_totals(ids: pl.Series, shape: Shape, over_rows: OverRows) -> tuple[str, ...]:
    """A name is never enough, since there are filling stations called Total: the readings must add up too."""
    lettered = ids.filter(ids.str.contains(r"\p{L}{3}|^\D+$"))
    plain = lettered.filter(~lettered.str.contains(r"\d"))
    worded = [name for name in {*lettered[:_LOOKED_AT], *plain[:_LOOKED_AT]} if name in words.TOTAL]
    if len(ids) < 3 or not (worded or len(plain)):
        return ()
    means = [name for name in plain[:_LOOKED_AT] if words.MEAN.is_all_of(name)]
    for column in range(_COLUMNS_TRIED if worded or means else 1):

        def tallied(apart: list[str] | None = None, column: int = column) -> pl.DataFrame:
            parts = pl.concat(over_rows(partial(_tally, shape, column, apart)))
            return parts.group_by(pl.exclude("sum", "count")).sum()

        sums = dict(tallied().filter(~pl.col(ENTITY).is_in(means)).select(ENTITY, "sum").iter_rows())
        found = _named_totals(sums, worded)
        if not found and (largest := _half_of_all(sums, plain)):
            found = [largest] if _is_made_of_others(tallied([largest, *means]), largest, pl.col("sum")) else []
        if means and sums:
            times = tallied(found + means)
            found += [name for name in means if _is_made_of_others(times, name, pl.col("sum") / pl.col("count"))]
        if found:
            return tuple(sorted(found))
    return ()


def _tally(shape: Shape, place: int, apart: list[str] | None, rows: pl.DataFrame) -> pl.DataFrame:
    """Sums and counts of the column at `place`: by entity; or by time, for each of `apart` and for the rest as one."""
    columns = sorted(own_columns(rows), key=lambda name: (name not in words.AMOUNT, name in words.AVERAGE))
    try:
        values = numbers_of(rows[columns[place]], shape, []).cast(pl.Float64)
    except (InputError, IndexError):
        rows, values = rows.clear(), pl.Series(dtype=pl.Float64)
    entity = pl.col(ENTITY)
    keys = [entity] if apart is None else [pl.when(entity.is_in(apart)).then(entity), pl.col(TIME)]
    groups = rows.select(ENTITY, TIME).with_columns(value=values).group_by(keys)
    tally = groups.agg(sum=pl.sum("value"), count=pl.count("value").cast(pl.Int64)).cast({ENTITY: pl.String})
    return tally if apart is None else tally.with_columns(pl.Series(TIME, to_ticks(tally[TIME])))


def _named_totals(sums: dict[str, float], worded: list[str]) -> list[str]:
    """All that are named so, if each of their levels (regions, the whole) adds up the rest; or else one of them."""
    whole, worded = sum(sums.values()), sorted(name for name in worded if name in sums)
    for group in (worded, *([name] for name in worded)):
        own = sum(sums[name] for name in group)
        slack = 0.01 if all(map(words.TOTAL.is_all_of, group)) else 1e-4
        if own and any(np.isclose(own, levels * (whole - own), slack) for levels in (1, 2, 3)[: len(group)]):
            return list(group)
    return []


def _half_of_all(sums: dict[str, float], plain: pl.Series) -> str | None:
    """Whatever it is called in whatever language, an entity as large as three or more others may be their total."""
    largest = max(sums, key=lambda name: abs(sums[name]), default="")
    if largest not in plain or np.count_nonzero(list(sums.values())) < 4:
        return None
    return largest if np.isclose(2 * sums[largest], sum(sums.values()), 1e-3) else None


def _is_made_of_others(times: pl.DataFrame, name: str, value: pl.Expr) -> bool:
    own, others = (
        times.filter(pl.col(ENTITY).eq_missing(who)).select(TIME, value=value.fill_nan(None)) for who in (name, None)
    )
    both = own.join(others, on=TIME).drop_nulls()
    return len(both) >= 5 and np.allclose(both["value"], both["value_right"], 2e-3)
