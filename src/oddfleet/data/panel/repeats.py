"""Rows that share an entity and a time: copies from overlapping exports, corrections, or parts of one reading."""

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import any_repeated, distinct, ordered_sums, share
from oddfleet.data.cells.times import DAY_TICKS, to_ticks
from oddfleet.data.layout.rows import own_columns
from oddfleet.data.layout.settled import ENTITY, OFFSET, PART, TIME, Layout
from oddfleet.data.notes import counted, quoted
from oddfleet.data.panel.receipts import line_keys
from oddfleet.errors import InputError

_PERVASIVE = 0.3
_DAY, _ROW, _COPIES, _STRETCH = "\x1fday", "\x1frow", "\x1fcopies", "\x1fstretch"


def find_repeats(sample: pl.DataFrame, channels: tuple[str, ...], events: bool) -> str:
    """`sum` if many times have several different rows, which are then parts of a reading; else `newest`."""
    keys = [name for name in (ENTITY, TIME, OFFSET) if name in sample]
    rows = sample.filter(pl.any_horizontal(pl.col(channels).is_not_null())).unique([*keys, *channels])
    sizes = rows.group_by(keys).len()["len"]
    if events or not len(sizes):
        return "sum" if events else "newest"
    shifts = [name for name in own_columns(rows) if name in words.SHIFT and name not in channels]
    if rows.height > len(sizes) and any(rows.n_unique([*keys, name]) == rows.height for name in shifts):
        return "sum"
    if share(sizes > 1) < _PERVASIVE or (sizes.max() == 2 and _are_versions(rows, keys, channels[0])):
        return "newest"
    if PART in rows and share(rows.group_by(*keys, PART).len()["len"] > 1) < _PERVASIVE:
        if _are_versions(sample, keys, channels[0]):
            return "newest"
        raise InputError(
            "the files have different readings for the same entities and times; give --repeats sum if they are parts "
            "of one reading, --repeats last if later files correct earlier ones, or add 'file name' to --id"
        )
    columns = [name for name in own_columns(rows) if name not in channels and rows[name].n_unique() <= rows.height / 4]
    for name in sorted(columns, key=lambda name: (rows[name].n_unique(), name)):
        if rows.n_unique([*keys, name]) >= 0.99 * rows.height:
            raise InputError(
                f"an entity has several rows for one time, one for each {quoted(name)}; add them up with "
                "--repeats sum, "
                "make each a channel with --channel, or add that column to --id"
            )
    if sizes.max() == 2 and share(sizes == 2) > 0.9:
        raise InputError(
            "an entity has two different rows for nearly every time; give --repeats sum if they are parts of one "
            "reading, --repeats last if the later one corrects the earlier, or --channel if a column names them"
        )
    return "sum"


def _are_versions(rows: pl.DataFrame, keys: list[str], channel: str) -> bool:
    """Do the rows of one time mostly agree, as a figure does with its rounded or restated self?"""
    value = pl.col(channel).cast(pl.Float64)
    middle = value.quantile(0.5, "lower")
    times = rows.group_by(keys).agg(
        others=value.count().cast(pl.Int64) - 1,
        near=((value - middle).abs() <= 0.03 * middle.abs()).sum().cast(pl.Int64) - 1,
        middle=middle,
    )
    times = times.filter(pl.col("others") > 0, pl.col("middle") != 0)
    return int(times["near"].sum()) > 0.6 * int(times["others"].sum())


def has_repeats(frame: pl.DataFrame) -> bool:
    times, when = distinct(frame[TIME])
    entities = frame[ENTITY].to_physical().to_numpy()
    return any_repeated(entities, when, len(times))


def without_copies(frame: pl.DataFrame, layout: Layout, notes: list[str]) -> pl.DataFrame:
    """Drop the events that overlapping exports hold twice, and keep true twins, such as two equal sales."""
    kept = _without_pasted_copies(_without_earlier_copies(frame, layout) if PART in frame else frame)
    if kept.height < frame.height:
        before, after = (rows.group_by(ENTITY, TIME).len() for rows in (frame, kept))
        lost = before.join(after, on=[ENTITY, TIME]).filter(pl.col("len") > pl.col("len_right"))
        count = counted(frame.height - kept.height, "row")
        notes.append(f"Left out {count} that overlapping exports repeat, such as {_example(lost)}.")
    return kept


def _days(times: pl.Series) -> pl.Series:
    return pl.Series(_DAY, to_ticks(times) // (1 if times.dtype.is_integer() else DAY_TICKS))


def _without_earlier_copies(frame: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Two exports of one line may differ in spelling, row number or status, so only what is read is compared.

    Lines may also agree by chance. They are copies only if most do, on the days that an entity's files share.
    """
    places = frame.select(ENTITY, TIME, PART).with_columns(_days(frame[TIME])).with_row_index(_ROW)
    places = places.filter(pl.col(PART).n_unique().over(ENTITY, _DAY) > 1)
    if places.is_empty():
        return frame
    shared = frame[places[_ROW]]
    keys = [*line_keys(shared, layout), *shared.select(name for name in (ENTITY, TIME, OFFSET) if name in shared)]
    names = [str(number) for number in range(len(keys))]
    places = places.with_columns(key.alias(name) for key, name in zip(keys, names, strict=True))
    places = places.with_columns(twin=pl.int_range(pl.len()).over(*names, PART), size=pl.len().over(ENTITY, _DAY, PART))
    places = places.with_columns(
        copy=pl.col(PART) < pl.col(PART).max().over(*names, "twin"),
        fullest=pl.col("size").max().over(ENTITY, _DAY) / pl.len().over(ENTITY, _DAY),
    )
    mostly = pl.col("copy").sum().over(ENTITY) >= 0.8 * (1 - pl.col("fullest")).sum().over(ENTITY)
    return frame.filter(~pl.int_range(pl.len()).is_in(places.filter("copy", mostly)[_ROW].cast(pl.Int64).implode()))


def _without_pasted_copies(frame: pl.DataFrame) -> pl.DataFrame:
    """Pasted into one file, an overlap shows as days, or long stretches of time, in which every row comes twice."""
    content = [name for name in frame.columns if name != PART]
    if not frame.select(content).is_duplicated().any():
        return frame
    kept = frame.with_columns(pl.lit(0).alias(PART)) if PART not in frame else frame
    kept = kept.group_by(*content, PART).len(_COPIES).group_by(content).agg(pl.max(_COPIES)).sort(TIME)
    copies = pl.col(_COPIES)
    kept = kept.with_columns(_days(kept[TIME]), (copies.min().over(TIME) > 1).rle_id().alias(_STRETCH))
    whole_day = ((copies > 1).mean().over(_DAY) >= 0.9) & (pl.len().over(_DAY) >= 3)
    times = pl.max_horizontal(
        pl.when(whole_day | (pl.len().over(_DAY, ENTITY) >= 5)).then(copies.min().over(_DAY, ENTITY)).otherwise(1),
        pl.when(pl.len().over(_STRETCH) >= 20).then(copies.min().over(_STRETCH)),
    )
    kept = kept.with_columns((copies + times - 1) // times)
    return kept[np.repeat(np.arange(kept.height), kept[_COPIES].to_numpy())].select(content)


def settle_repeats(frame: pl.DataFrame, layout: Layout, notes: list[str]) -> pl.DataFrame:
    """One row for each entity and time. `frame` has the keys and the typed channels."""
    keys = [name for name in (ENTITY, TIME, OFFSET) if name in frame]
    repeated = frame.select(keys).is_duplicated()
    rows, settled = frame.filter(repeated), frame.clear()
    if rows.height:
        settled = _settled(rows, keys, layout, notes)
    frame = pl.concat(
        [frame.filter(~repeated).drop(PART, strict=False), settled.drop(PART, strict=False)], how="diagonal_relaxed"
    )
    # When clocks go back, two hours share a name. They add up in a day's total, but one slot holds their mean.
    if OFFSET in frame and ((layout.step.seconds or 0) <= 3600 or any(layout.cumulative)):
        folded = frame.select(ENTITY, TIME).is_duplicated()
        if folded.any():
            rows = frame.filter(folded)
            notes.append(
                f"Averaged {counted(rows.height, 'row')} in pairs where clocks went back, such as {_example(rows)}."
            )
            means = _aggregated(rows, [ENTITY, TIME], dict.fromkeys(layout.channels, False))
            frame = pl.concat([frame.filter(~folded), means], how="diagonal_relaxed")
    return frame


def _settled(rows: pl.DataFrame, keys: list[str], layout: Layout, notes: list[str]) -> pl.DataFrame:
    channels, how = list(layout.channels), layout.repeats
    if how in ("sum", "mean"):
        adds = {
            name: how == "sum" and additive and not cumulative
            for name, additive, cumulative in zip(channels, layout.additive, layout.cumulative, strict=True)
        }
        done = "Added up" if how == "sum" else "Averaged"
        notes.append(
            f"{done} {counted(rows.height, 'row')} that share an entity and a time, such as "
            f"{_example(rows)}; see --repeats."
        )
        return _aggregated(rows, keys, adds)
    # A row with no reading, as wide files leave for each other's dates, never replaces one.
    filled = rows.filter(pl.any_horizontal(pl.col(channels).is_not_null()))
    different = filled.unique([*keys, *channels])
    if copies := filled.height - different.height:
        example = _example(filled.filter(filled.select(*keys, *channels).is_duplicated()))
        notes.append(f"Counted {counted(copies, 'repeated row')} once, such as {example}.")
    if len(rivals := different.filter(different.select(keys).is_duplicated())):
        which = how if how != "newest" else "later file's, or else the larger" if PART in rows else "larger"
        count = counted(rivals.n_unique(keys), "time")
        notes.append(f"Rows disagree at {count}, such as {_example(rivals)}: kept the {which}; see --repeats.")
    if how == "newest":
        rows = rows.sort(*([PART] if PART in rows else []), *channels)
    kept = pl.col(channels).drop_nulls()
    return rows.group_by(keys).agg(kept.first() if how == "first" else kept.last())


def _aggregated(rows: pl.DataFrame, keys: list[str], adds: dict[str, bool]) -> pl.DataFrame:
    rows = rows.sort(keys)
    groups = rows.select(pl.struct(keys).rle_id()).to_series().to_numpy()
    result = rows.select(keys).filter(np.r_[True, groups[1:] != groups[:-1]])
    for name, additive in adds.items():
        sums, counts = ordered_sums(groups, rows[name].cast(pl.Float64).to_numpy(), result.height)
        values = np.where(counts > 0, sums / (1 if additive else np.maximum(counts, 1)), np.nan)
        result = result.with_columns(pl.Series(name, values, nan_to_null=True))
    return result


def _example(rows: pl.DataFrame) -> str:
    entity, time = rows.select(ENTITY, TIME).bottom_k(1, by=[ENTITY, TIME]).row(0)
    return f"{quoted(entity)} at {time}"
