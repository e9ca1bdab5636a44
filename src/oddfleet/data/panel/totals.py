"""Totals, subtotals and averages that stand among the entities as if they were more of them."""

from collections.abc import Callable

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.layout.rows import Rows, numbers_of, own_columns
from oddfleet.data.layout.settled import ENTITY, TIME, Shape
from oddfleet.data.notes import counted, listed
from oddfleet.errors import InputError

_LOOKED_AT, _COLUMNS_TRIED = 20_000, 4


def without_totals(rows: Rows, shape: Shape) -> Rows:
    """A name is never enough, since there are filling stations called Total: the readings must add up too."""
    ids = rows.frame[ENTITY].dtype.categories  # type: ignore[attr-defined]
    lettered = ids.filter(ids.str.contains(r"\p{L}{3}|^\D+$"))
    plain = lettered.filter(~lettered.str.contains(r"\d"))
    worded = [name for name in {*lettered[:_LOOKED_AT], *plain[:_LOOKED_AT]} if name in words.TOTAL]
    if len(ids) < 3 or not (worded or len(plain)):
        return rows
    means = [name for name in plain[:_LOOKED_AT] if words.MEAN.is_all_of(name)]
    columns = sorted(own_columns(rows.frame), key=lambda name: (name not in words.AMOUNT, name in words.AVERAGE))
    for column in columns[: _COLUMNS_TRIED if worded or means else 1]:
        try:
            values = numbers_of(rows.frame[column], shape, []).cast(pl.Float64)
        except InputError:
            continue
        frame = rows.frame.select(ENTITY, TIME).with_columns(value=values)
        real = frame.filter(~pl.col(ENTITY).is_in(means))
        sums = dict(real.group_by(ENTITY).agg(pl.sum("value")).iter_rows())
        found = _named_totals(sums, worded) or _unnamed_total(real, sums, plain)
        found += [name for name in means if _is_made_of_others(frame, name, found + means, pl.Expr.mean)]
        if found:
            kept = ~pl.col(ENTITY).is_in(found)
            frame = rows.frame.filter(kept)
            count = counted(rows.frame.height - frame.height, "reading")
            note = f"Left out {count} of {listed(sorted(found), 3)}: totals or averages of the other entities."
            return Rows(frame, rows.beside.filter(kept), (*rows.notes, note))
    return rows


def _named_totals(sums: dict[str, float], worded: list[str]) -> list[str]:
    """All that are named so, if each of their levels (regions, the whole) adds up the rest; or else one of them."""
    whole, worded = sum(sums.values()), sorted(name for name in worded if name in sums)
    for group in (worded, *([name] for name in worded)):
        own = sum(sums[name] for name in group)
        slack = 0.01 if all(map(words.TOTAL.is_all_of, group)) else 1e-4
        if own and any(np.isclose(own, levels * (whole - own), slack) for levels in (1, 2, 3)[: len(group)]):
            return list(group)
    return []


def _unnamed_total(frame: pl.DataFrame, sums: dict[str, float], plain: pl.Series) -> list[str]:
    """Whatever it is called in whatever language, an entity that is the sum of three or more others at every time."""
    largest = max(sums, key=lambda name: abs(sums[name]), default="")
    if largest not in plain or np.count_nonzero(list(sums.values())) < 4:
        return []
    adds_up = np.isclose(2 * sums[largest], sum(sums.values()), 1e-3)
    return [largest] if adds_up and _is_made_of_others(frame, largest, [largest], pl.Expr.sum) else []


def _is_made_of_others(frame: pl.DataFrame, name: str, apart: list[str], how: Callable[[pl.Expr], pl.Expr]) -> bool:
    value, entity = pl.col("value"), pl.col(ENTITY)
    times = frame.group_by(TIME).agg(
        own=how(value.filter(entity == name)), others=how(value.filter(~entity.is_in(apart)))
    )
    times = times.drop_nulls()
    return len(times) >= 5 and np.allclose(times["own"], times["others"], 2e-3)
