"""Sales that overlapping exports hold twice. Two equal sales are no copies: only what chance cannot explain is."""

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.times import DAY_TICKS, to_ticks
from oddfleet.data.layout.rows import own_columns
from oddfleet.data.layout.settled import ENTITY, OFFSET, PART, TIME, Layout
from oddfleet.data.panel.receipts import line_keys

_DAY, _ROW, _COPIES, _RUN = "\x1fday", "\x1frow", "\x1fcopies", "\x1frun"
_LEAST_RUN, _CHANCE = 20, 1e-9


def copied_rows(frame: pl.DataFrame, layout: Layout) -> np.ndarray:
    """A mask of the rows that repeat others."""
    copied = np.zeros(frame.height, bool)
    frame = frame.with_columns(pl.Series(_DAY, to_ticks(frame[TIME]) // (DAY_TICKS if layout.step.dated else 1)))
    frame = frame.with_row_index(_ROW)
    if PART in frame:
        copied[_in_later_files(frame, layout)] = True
    copied[_pasted_twice(frame.filter(~copied), layout)] = True
    return copied


def _in_later_files(frame: pl.DataFrame, layout: Layout) -> np.ndarray:
    """Two exports of one line may differ in spelling, row number or status, so only what is read is compared.

    Lines are copies only if most agree on the days that an entity's files share. Where it has few prices, they would
    agree in any case, so the files must then also have as many lines as each other.
    """
    shared = frame.filter(pl.col(PART).n_unique().over(ENTITY, _DAY) > 1)
    if shared.is_empty():
        return np.empty(0, int)
    keys = [key.alias(str(number)) for number, key in enumerate(line_keys(shared, layout))]
    read, when = [ENTITY, *(key.name for key in keys)], [name for name in (TIME, OFFSET) if name in shared]
    lines = shared.select(_ROW, ENTITY, _DAY, PART, *when, *keys).with_columns(
        twin=pl.int_range(pl.len()).over(*read, *when, PART), size=pl.len().over(ENTITY, _DAY, PART)
    )
    size, clock = pl.col("size"), (pl.col(TIME).n_unique().over(ENTITY) > pl.col(_DAY).n_unique().over(ENTITY))
    lines = lines.with_columns(
        copy=pl.col(PART) < pl.col(PART).max().over(*read, *when, "twin"),
        fullest=size.max().over(ENTITY, _DAY) / pl.len().over(ENTITY, _DAY),
        as_many=(size.max().over(ENTITY, _DAY) == size.min().over(ENTITY, _DAY)) & (size >= 3),
        common=pl.col(_DAY).n_unique().over(read) > 1,
    )
    mostly = pl.col("copy").sum().over(ENTITY) >= 0.8 * (1 - pl.col("fullest")).sum().over(ENTITY)
    telling = clock | (pl.col("common").mean() < 0.5) | (pl.col("as_many").mean() >= 0.6)
    return lines.filter("copy", mostly, telling)[_ROW].to_numpy()


def _may_overlap(frame: pl.DataFrame, twice: np.ndarray) -> bool:
    """Whether enough rows that come `twice` follow each other in time, in the fleet or in an entity."""
    rows = frame.select(ENTITY, TIME).with_columns(twice=twice)
    for order in ([TIME], [ENTITY, TIME]):
        once = np.flatnonzero(~rows.sort(order)["twice"].to_numpy())
        if np.diff(once, prepend=-1, append=len(rows)).max() > 2 * _LEAST_RUN:
            return True
    return False


def _pasted_twice(frame: pl.DataFrame, layout: Layout) -> np.ndarray:
    """In one file, an overlap is a long stretch of time in which every row comes twice, of several entities or days."""
    content = [name for name in frame.columns if name not in (_ROW, _DAY)]
    twice = frame.select(content).hash_rows().is_duplicated().to_numpy()
    numbered = [name for name in own_columns(frame) if words.is_receipt_number(name) and not layout.lines]
    if not twice.any() or not (numbered or _may_overlap(frame, twice)):
        return np.empty(0, int)
    rows = frame.group_by(*content, _DAY).agg(_ROW, pl.len().cast(pl.Int64).alias(_COPIES))
    copies = pl.col(_COPIES)
    if rows.height >= 50 and any(rows[name].is_unique().all() for name in numbered):
        return rows.select(pl.col(_ROW).list.slice(1).explode().drop_nulls()).to_series().to_numpy()
    times = pl.repeat(1, rows.height, dtype=pl.Int64, eager=True)
    rows = rows.sort(TIME, ENTITY)
    for fold in (2, 3):
        even = copies % fold == 0
        # Doubled or not, the rows' own twins show how often one comes twice by chance.
        chance = max(0.1, rows.select((pl.when(even).then(copies // fold).otherwise(copies) > 1).mean()).item())
        least = max(_LEAST_RUN, np.log(_CHANCE) / np.log(min(chance, 0.6)))
        for among, several in (([], ENTITY), ([ENTITY], _DAY)):
            run = [*among, _RUN]
            runs = rows.with_columns(whole=even.all().over(*among, TIME))
            runs = runs.with_columns((pl.col("whole").rle_id().over(among or pl.lit(0))).alias(_RUN))
            long = pl.col("whole") & (pl.len().over(run) >= least) & (pl.col(several).n_unique().over(run) >= 3)
            times = times.zip_with(~runs.select(long).to_series(), pl.Series([fold], dtype=pl.Int64))
    extra = rows.select(pl.col(_ROW).list.slice(copies // pl.lit(times)).explode().drop_nulls())
    return extra.to_series().to_numpy()
