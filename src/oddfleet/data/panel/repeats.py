"""Rows that share an entity and a time, made one. None is dropped on a guess: what is unclear is refused."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells.distinct import any_repeated, distinct, ordered_sums
from oddfleet.data.layout.sales import unclear_repeats
from oddfleet.data.layout.settled import OFFSET, PART, Layout
from oddfleet.data.notes import Note, noted

_KEYS = ["entity", "time"]
_RECENCY = "\x1frecency"


def has_repeats(entities: pl.Series, times: pl.Series) -> bool:
    moments, when = distinct(times)
    return any_repeated(entities.to_physical().to_numpy(), when, len(moments))


def main_total(frame: pl.DataFrame, layout: Layout) -> float | None:
    """Of typed rows; None unless the main channel's cells add up."""
    if not layout.additive[0] or layout.cumulative[0]:
        return None
    return float(frame["amount" if layout.lines and "amount" in frame else layout.channels[0]].cast(pl.Float64).sum())


def settle_repeats(frame: pl.DataFrame, layout: Layout, notes: list[Note]) -> pl.DataFrame:
    """One row for each entity and time. `frame` has the keys and the typed channels."""
    if PART in frame:  # The later export is the one that reaches further, whatever the files are called.
        frame = frame.with_columns(pl.col("time").max().over("entity", PART).alias(_RECENCY))
    repeated = frame.select(_KEYS).is_duplicated()
    # A row with no reading, as wide files leave for each other's dates, never replaces one.
    rows = frame.filter(repeated, pl.any_horizontal(pl.col(layout.channels).is_not_null()))
    if layout.repeats not in ("sum", "mean"):
        rows = _without_replaced(rows, layout, notes)
    if len(parts := rows.filter(rows.select(_KEYS).is_duplicated())):
        wording = (
            ("Averaged" if layout.repeats == "mean" else "Added up")
            + " {count:#row} that share an entity and a time, such as {entity:quoted} at {time}"
            + ("; see --repeats." if layout.repeats in ("sum", "mean") else ", when clocks went back.")
        )
        note = noted("added up", wording, count=parts.height, **_example(parts))
        notes.append(_with_loss(note, parts, added_up(parts, layout), layout))
    empty = frame.filter(repeated).select(_KEYS).unique().join(rows, on=_KEYS, how="anti")
    alone = frame.filter(~repeated).select(*_KEYS, *layout.channels)
    return pl.concat([alone, added_up(rows, layout), empty], how="diagonal_relaxed")


def added_up(rows: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """A row for each entity and time, with each channel's sum or mean, and a dial's highest reading."""
    rows = rows.sort(_KEYS)
    groups = rows.select(pl.struct(_KEYS).rle_id()).to_series().to_numpy()
    result = rows.group_by(_KEYS, maintain_order=True).agg(pl.col(layout.channels).max())
    for name, additive, dial in zip(layout.channels, layout.additive, layout.cumulative, strict=True):
        if not dial:
            sums, counts = ordered_sums(groups, rows[name].cast(pl.Float64).to_numpy(), result.height)
            values = sums if additive and layout.repeats != "mean" else sums / np.maximum(counts, 1)
            result = result.with_columns(pl.Series(name, np.where(counts > 0, values, np.nan), nan_to_null=True))
    return result


def _without_replaced(rows: pl.DataFrame, layout: Layout, notes: list[Note]) -> pl.DataFrame:
    """Only the two hours that share a name when clocks go back keep a row each."""
    channels, keys = list(layout.channels), [*_KEYS, *([OFFSET] if OFFSET in rows else [])]
    folded = _in_folded_hour(rows, layout)
    pairs, rows = rows.filter(folded), rows.filter(~folded)
    if layout.repeats == "newest":
        rows = rows.sort(*([_RECENCY, PART] if PART in rows else []), *channels)
    different = rows.unique(
        [*keys, *channels], keep="first" if layout.repeats == "first" else "last", maintain_order=True
    )
    if count := rows.height - different.height:
        copies = rows.filter(rows.select(*keys, *channels).is_duplicated())
        wording = "Counted {count:#repeated row} once, such as {entity:quoted} at {time}."
        notes.append(_with_loss(noted("copies", wording, count=count, **_example(copies)), rows, different, layout))
    folded = _in_folded_hour(different, layout)
    pairs, different = pl.concat([pairs, different.filter(folded)]), different.filter(~folded)
    values = pl.col(channels).drop_nulls()
    kept = different.group_by(keys).agg(values.first() if layout.repeats == "first" else values.last())
    if len(rivals := different.filter(pl.any_horizontal(values.n_unique().over(keys) > 1))):
        if layout.repeats == "newest":
            _check_corrections(rows, rivals, keys, layout)
        which = layout.repeats if layout.repeats != "newest" else "later file's" if PART in rows else "larger"
        wording = "Rows disagree at {count:#time}, such as {entity:quoted} at {time}: kept the {which}; see --repeats."
        note = noted("replaced", wording, count=rivals.n_unique(keys), which=which, **_example(rivals))
        notes.append(_with_loss(note, different, kept, layout))
    return pl.concat([frame.select(*_KEYS, *channels) for frame in (kept, pairs)])


def _check_corrections(rows: pl.DataFrame, rivals: pl.DataFrame, keys: list[str], layout: Layout) -> None:
    """A later file corrects an earlier one only if the two are plainly exports of the same readings."""
    kinds = zip(layout.channels, layout.additive, layout.cumulative, strict=True)
    if not (amounts := [name for name, additive, dial in kinds if additive and not dial]):
        return

    def differ(*among: str) -> pl.Expr:
        return pl.any_horizontal(pl.col(amounts).drop_nulls().n_unique().over(*keys, *among) > 1)

    rivals = rivals.filter(differ())
    in_files = PART in rows and rows.filter(differ(PART)).is_empty()
    if in_files:
        value = pl.col(amounts[0]).cast(pl.Float64)
        times = rows.group_by(keys).agg(low=value.min(), high=value.max()).filter(pl.col("high") != 0)
        agree = (times["high"] - times["low"] <= 0.03 * times["high"].abs()).to_numpy()
        if agree.sum() >= max(3, len(agree) / 2):
            return
    if rivals.height:
        raise unclear_repeats(rivals.select(_KEYS), layout.shape, in_files)


def _in_folded_hour(rows: pl.DataFrame, layout: Layout) -> pl.Series:
    """Without offsets, that hour shows as the only one that comes twice, early on a Sunday when clocks change."""
    if OFFSET in rows or rows["time"].dtype != pl.Datetime:
        return pl.repeat(False, rows.height, eager=True)
    time, day = pl.col("time"), pl.col("time").dt.date()
    month, date = time.dt.month(), time.dt.day()
    autumn = (month.is_in([3, 10]) & (date >= 25)) | (month.is_in([4, 11]) & (date <= 7))
    twice = pl.len().over(*_KEYS, *([PART] if PART in rows else [])) == 2
    doubled = pl.when(twice).then(time)
    alone = (doubled.max() - doubled.min()).over("entity", day) < pl.duration(hours=1)
    return (
        rows.select(autumn & (time.dt.weekday() == 7) & (time.dt.hour() < 4) & twice & alone)
        .to_series()
        .fill_null(False)
    )


def _with_loss(note: Note, before: pl.DataFrame, after: pl.DataFrame, layout: Layout) -> Note:
    had, has = main_total(before, layout), main_total(after, layout)
    return note if had is None or has is None else replace(note, lost=round(had - has, 4))


def _example(rows: pl.DataFrame) -> dict[str, str]:
    entity, time = rows.select(_KEYS).bottom_k(1, by=_KEYS).row(0)
    return {"entity": entity, "time": str(time)}
