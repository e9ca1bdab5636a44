"""Receipt lines and single sales that come in several files: each counts once, and a guess never changes a total."""

import numpy as np
import polars as pl

from oddfleet.data.cells.times import to_ticks
from oddfleet.data.layout.settled import Layout
from oddfleet.data.notes import quoted
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.span import first_slot, partial_ends
from oddfleet.errors import InputError

KEPT_DAYS, KEPT_STEPS = 35, 4
"""Each sale of the history's last days, or its last few steps, is kept. Of older steps there are only the totals."""
SLOT, _COPY = "\0slot", "\0copy"
_STEP = ["entity", SLOT]
_CURE = "give --repeats sum if they are further sales, or --repeats last if they are all of that step's"


def is_of_sales(layout: Layout) -> bool:
    return bool(layout.lines) or (layout.repeats == "sum" and not layout.billed and not any(layout.cumulative))


def kept_from(calendar: Calendar, layout: Layout) -> int:
    """The first slot whose sales are kept."""
    steps = max(KEPT_STEPS, round(KEPT_DAYS / calendar.days_per_step))
    return first_slot(calendar, layout.step) + max(0, len(calendar) - steps)


def slotted(rows: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """With each row's slot, and in the types in which one sale compares equal from any file."""
    rows = rows.cast({pl.Enum: pl.String}).cast({"time": pl.Datetime("us") if layout.step.dated else pl.Int64})
    rows = rows.with_columns(pl.selectors.numeric().exclude("time").cast(pl.Float64))
    return rows.with_columns(pl.Series(SLOT, layout.step.slots(to_ticks(rows["time"]))))


def merged_sales(stored: pl.DataFrame, new: pl.DataFrame, repeats: str | None) -> pl.DataFrame:
    """Both are `slotted`. A new sale that equals a stored one is that one again."""
    keys = new.columns
    if repeats == "last":
        return pl.concat([stored.join(new, on=_STEP, how="anti"), new])
    # With neither a receipt's number nor a time of day, nothing tells two equal sales from one that came twice.
    told_apart = "receipt" in keys or _has_clock(pl.concat([stored["time"], new["time"]]))
    if repeats == "sum" and not told_apart:
        return pl.concat([stored, new])
    old, new = (
        rows.with_columns(pl.int_range(pl.len()).over(keys).alias(_COPY))
        for rows in (stored.join(new, on=_STEP, how="semi"), new)
    )
    fresh, lacking = (
        one.join(other, [*keys, _COPY], "anti", nulls_equal=True) for one, other in ((new, old), (old, new))
    )
    if repeats != "sum" and len(doubtful := _doubtful(old, new, fresh, lacking) if told_apart else lacking):
        entity, time = doubtful.sort("entity", "time").select("entity", "time").row(0)
        raise InputError(f"its sales of {quoted(entity)} around {time} differ from the stored ones; {_CURE}")
    return pl.concat([stored, fresh.drop(_COPY)])


def _has_clock(times: pl.Series) -> bool:
    return times.dtype.is_temporal() and times.dt.time().n_unique() > 1


def _doubtful(old: pl.DataFrame, new: pl.DataFrame, fresh: pl.DataFrame, lacking: pl.DataFrame) -> pl.DataFrame:
    """The stored sales that the new ones may mean to correct, or to withdraw."""
    identity = ["entity", "time", *(["receipt"] if "receipt" in new else [])]
    rivals = lacking.join(fresh, identity, "semi", nulls_equal=True)
    if len(lacking) == len(old):  # Nothing came again, so this is no second export. A few meet in a minute by chance.
        clashing = fresh.join(lacking, identity, "semi", nulls_equal=True)
        return rivals if 5 * len(clashing) > len(fresh.join(old, _STEP, "semi")) else rivals.clear()
    again = old.join(lacking, old.columns, "anti", nulls_equal=True)
    spans = new.join(again, _STEP, "semi").group_by(_STEP).agg(first=pl.min("time"), last=pl.max("time"))
    inside = lacking.join(spans, _STEP).filter(pl.col("time").is_between("first", "last", closed="none"))
    return pl.concat([rivals, inside.select(rivals.columns)])


def with_totals(new: Panel, stored: np.ndarray, older: np.ndarray, repeats: str | None) -> np.ndarray:
    """The panel's values, given that only totals are `stored` for the steps that are `older`."""
    values = new.values
    both = (values[:, 0] == values[:, 0]) & (stored[:, 0] == stored[:, 0]) & older
    if repeats == "sum":
        ours, theirs = np.nan_to_num(values), np.nan_to_num(stored)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = (ours * ours[:, :1] + theirs * theirs[:, :1]) / (ours + theirs)[:, :1]
            price = (ours + theirs)[:, :1] / (ours[:, :1] / ours + theirs[:, :1] / theirs)  # Takings over items.
        mean = np.where((np.array(new.channels) == "mean_price")[:, None] & np.isfinite(price), price, mean)
        return np.where(both[:, None], np.where(np.array(new.additive)[:, None], ours + theirs, mean), values)
    if repeats != "last" and (other := both & ~np.isclose(values[:, 0], stored[:, 0], rtol=1e-9)).any():
        entity, step = np.argwhere(other)[0]
        raise InputError(
            f"its sales of {quoted(new.entities[entity])} at {new.calendar.times[step]} may be only a part of that "
            f"stored step, which is too old to compare them one by one; {_CURE}"
        )
    return values


def ends_partway(sales: pl.DataFrame, layout: Layout) -> bool:
    counts = sales["time"].value_counts(name="rows").sort("time")
    return len(counts) > 0 and any(
        own[-1] for own, _ in partial_ends(counts["time"], counts["rows"].to_numpy(), layout)
    )
