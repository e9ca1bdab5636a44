"""Voided lines, which are counted and are never revenue."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells.times import DAY_TICKS, to_ticks
from oddfleet.data.layout.details import is_among, is_void, lowered
from oddfleet.data.notes import Note, noted


def with_voids(lines: pl.DataFrame, frame: pl.DataFrame, void: tuple[str, ...], notes: list[Note]) -> pl.DataFrame:
    if not void:
        return lines.with_columns(voided=False)
    states = lowered(frame[void[0]].unique()).drop_nulls()
    marks = void[1:] or tuple(sorted({state for state in states if is_void(void[0], state)}))
    marked = is_among(frame[void[0]], marks)
    voided = marked | _reversed(lines, marked)
    if marked.any():
        wording = "Left out {count:#voided line} ({marks:listed} in {column:quoted}): voids are never revenue."
        note = noted("voids", wording, count=int(voided.sum()), marks=marks, column=void[0])
        notes.append(replace(note, lost=float(lines["amount"].filter(voided).sum())))
    lines, kept = lines.with_columns(voided=voided), ~pl.col("voided")
    return lines.with_columns(pl.when(kept).then(pl.col("amount", "items")).otherwise(0.0), pl.col("refunded") & kept)


def _reversed(lines: pl.DataFrame, marked: np.ndarray) -> np.ndarray:
    """The sales that were left as they were, and voided with a second line of the opposite amount."""
    found, undoing = np.zeros(len(lines), bool), marked & (lines["amount"].to_numpy() < 0)
    if not undoing.any():
        return found
    ticks = to_ticks(lines["time"])
    day = ticks if lines["time"].dtype.is_integer() else ticks // DAY_TICKS
    keys = ["entity", "day", "size", *(["product"] if "product" in lines else [])]
    rows = lines.with_row_index().with_columns(day=day, size=pl.col("amount").abs(), marked=marked)
    voids = rows.filter(undoing)
    sales = rows.filter(pl.col("amount") > 0).join(voids, on=keys, how="semi", nulls_equal=True)
    # A sale that is itself marked, or on the void's own receipt, is the likeliest to be meant.
    own = pl.struct(*keys, "receipt" if "receipt" in lines else "time")
    sales = sales.sort("marked", own.is_in(voids.select(own).to_series().implode()), "time", descending=True)
    turn = pl.int_range(pl.len()).over(keys).alias("turn")
    met = sales.with_columns(turn).join(voids.with_columns(turn), on=[*keys, "turn"], how="semi", nulls_equal=True)
    found[met["index"].to_numpy()] = True
    return found
