"""Whether rows that share an entity and a time are separate sales, as far as the file tells."""

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.columns import is_bookkeeping
from oddfleet.data.cells.distinct import share
from oddfleet.data.cells.times import to_ticks
from oddfleet.data.layout.registers import MOST_REGISTERS, run_side_by_side
from oddfleet.data.layout.rows import own_columns
from oddfleet.data.layout.settled import ENTITY, OFFSET, PART, TIME, Shape
from oddfleet.data.layout.steps import Step
from oddfleet.data.notes import listed, quoted
from oddfleet.errors import InputError

_PERVASIVE, SPARSE = 0.3, 0.6


def are_sales(sample: pl.DataFrame, channels: tuple[str, ...], step: Step) -> bool:
    """Sales have numbers of their own, or come two and three at a time as often as chance has it."""
    numbered = [name for name in own_columns(sample) if words.is_receipt_number(name) and name not in channels]
    keys = _keys(sample)
    moments = sample.n_unique(keys)
    if (moments == sample.height and not numbered) or (rows := _counting(sample, channels)).is_empty():
        return False
    filled = share_of_steps(sample, step)
    if any(sample.n_unique([*keys, name]) > moments or filled < SPARSE for name in numbered):
        return True
    sizes = rows.group_by(*keys, *([PART] if PART in rows else [])).len()["len"]
    filled = min(filled, 0.98)
    by_chance = 1 + np.log(1 - filled) * (1 - filled) / filled
    if sizes.n_unique() > 2 and share(sizes > 1) >= _PERVASIVE:
        return True
    return bool(share(sizes > 1) >= 0.4 * by_chance and (filled < SPARSE or sizes.n_unique() > 2))


def find_repeats(sample: pl.DataFrame, channels: tuple[str, ...], step: Step, shape: Shape, sales: bool) -> str:
    """`sum` for sales and shifts; else `newest`, which takes only plain copies and corrections for repeats."""
    if sample.n_unique(keys := _keys(sample)) == sample.height:
        return "sum" if sales else "newest"
    rows = _counting(sample, channels)
    others = [name for name in own_columns(rows) if name not in channels]
    if rows.n_unique(keys) < rows.height:
        if any(name in words.SHIFT and rows.n_unique([*keys, name]) == rows.height for name in others):
            return "sum"
        for name in sorted(others, key=lambda name: (rows[name].n_unique(), name)):
            few = rows[name].n_unique() <= min(rows.height / 4, 50 * MOST_REGISTERS) and not is_bookkeeping(rows[name])
            if (
                few
                and share(rows.select(keys).is_duplicated()) > 0.02
                and run_side_by_side(rows, name, [ENTITY], [TIME])
            ):
                channel = f"--channel {quoted(name)} for a channel each, " * (rows[name].n_unique() <= MOST_REGISTERS)
                raise InputError(
                    f"with the id {listed(shape.id)}, an entity has several rows for one time, one for each "
                    f"{quoted(name)}; give --repeats sum to add them up, {channel}or --id "
                    f"{','.join([*shape.id, name])!r} for an entity each"
                )
    if sales:
        return "sum"
    # Where most steps have no row, a few equal ones are as likely to be two tickets as one copied.
    filled = sample.filter(pl.any_horizontal(pl.col(channels).fill_null(0) != 0))
    within = [*keys, *([PART] if PART in sample else [])]
    twins = filled.filter(filled.select(within).is_duplicated())
    if twins.height and (
        _has_one_price(filled, channels) or (twins.height < 40 and share_of_steps(sample, step) < SPARSE)
    ):
        raise unclear_repeats(twins.select(ENTITY, TIME), shape)
    return "newest"


def unclear_repeats(rows: pl.DataFrame, shape: Shape, in_files: bool = False) -> InputError:
    """`rows` has the entity and the time of each."""
    entity, time = rows.bottom_k(1, by=rows.columns).row(0)
    ids = ",".join(["file name", *shape.id])
    return InputError(
        f"with the id {listed(shape.id)}, {rows.height:,} rows share an entity and a time, such as {quoted(entity)} at "
        f"{time}, and nothing tells if they are repeats; give --repeats sum if each counts, or --repeats last or first "
        "if one replaces the other" + f", or --id {ids!r} if each file has its own entities" * in_files
    )


def _keys(frame: pl.DataFrame) -> list[str]:
    return [name for name in (ENTITY, TIME, OFFSET) if name in frame]


def _counting(sample: pl.DataFrame, channels: tuple[str, ...]) -> pl.DataFrame:
    """The rows with readings. Equal ones count once, unless all of an entity's rows are equal anyway."""
    rows = sample.filter(pl.any_horizontal(pl.col(channels).is_not_null()))
    return rows if _has_one_price(rows, channels) else rows.unique([*_keys(rows), *channels], maintain_order=True)


def _has_one_price(rows: pl.DataFrame, channels: tuple[str, ...]) -> bool:
    sold = rows.filter(pl.col(channels[0]) != 0).unique([ENTITY, TIME, *channels])
    alike = sold.group_by(ENTITY, *channels).len().group_by(ENTITY).agg(most=pl.max("len"), all=pl.sum("len"))
    alike = alike.filter(pl.col("all") >= 3)
    return int(alike["most"].sum()) > 0.8 * int(alike["all"].sum())


def share_of_steps(sample: pl.DataFrame, step: Step) -> float:
    """Of the steps from each entity's first row to its last, those that have a row."""
    slots = sample.select(ENTITY, slot=step.slots(to_ticks(sample[TIME]))).group_by(ENTITY)
    each = slots.agg(had=pl.n_unique("slot"), room=pl.max("slot") - pl.min("slot") + 1)
    return float(each["had"].sum()) / max(1.0, float(each["room"].sum()))
