"""Rows that cover uneven stretches of time: bills, and dials that are read by hand."""

from itertools import permutations

import numpy as np
import polars as pl

from oddfleet.data.cells.times import DAY_TICKS, read_times, to_ticks
from oddfleet.data.layout.settled import Shape
from oddfleet.data.layout.steps import SECOND, WEEK, Step, nearest_months
from oddfleet.data.options import FileOptions
from oddfleet.data.panel.calendar import DAY, MONTH
from oddfleet.errors import InputError

_LONG = 5.5 * DAY_TICKS
_MOST_DATE_COLUMNS = 5


def find_period_columns(frame: pl.DataFrame, shape: Shape) -> tuple[str, str] | None:
    """The columns that start and end each row's period, if the periods follow each other and differ in length."""
    others = [column for column in frame[:, :100] if column.name not in (*shape.id, *shape.time)]
    dates = [times for column in others if (times := _dates(column, shape.options)) is not None]
    if not dates or len(shape.time) > 1 or not {*shape.id, *shape.time} <= set(frame.columns):
        return None
    if (own := _dates(frame[shape.time[0]], shape.options)) is not None:
        dates.insert(0, own)
    for start, end in permutations(dates[:_MOST_DATE_COLUMNS], 2):
        periods = frame.select(id=pl.struct(shape.id), start=start, end=end).drop_nulls().unique().sort("start")
        days = (pl.col("end") - pl.col("start")).dt.total_days()
        follows = (pl.col("start") - pl.col("end").shift().over("id")).dt.total_days().is_between(0, 1)
        in_months = pl.col("start").dt.day() == pl.col("start").dt.day().first().over("id")
        even = (days == days.first()).all() | (in_months.all() & (days.max() - days.min() <= 3))
        if periods.select((days.median() >= 5) & (follows.mean() >= 0.7) & ~even).item():
            return start.name, end.name
    return None


def are_uneven(entities: np.ndarray, ticks: np.ndarray) -> bool:
    """Are the readings a week or more apart, and not on set days? Rows are distinct, by entity and time."""
    same = entities[1:] == entities[:-1]
    gaps, moments = np.diff(ticks)[same], ticks.astype("M8[us]")
    if not len(gaps) or np.median(gaps) < _LONG:
        return False
    months = np.diff(moments.astype("M8[M]").astype(np.int64))[same]
    day, next_day = (_day_of_month(moments + np.timedelta64(days, "D")) for days in (0, 1))
    monthly = (months == np.median(months)) & ((np.diff(day)[same] == 0) | (np.diff(next_day)[same] == 0))
    return bool(min(np.mean(~monthly), np.mean(gaps != np.median(gaps))) > 0.02)


def cover_their_gaps(entities: np.ndarray, ticks: np.ndarray, amounts: np.ndarray, step: Step) -> bool:
    """Is each amount for the time since the one before? A sale is no larger for coming after a long wait."""
    months = (step if step.seconds == MONTH else Step.of(MONTH)).slots(ticks)
    frame = pl.DataFrame({"entity": entities, "tick": ticks, "amount": amounts, "month": months}, nan_to_null=True)
    month = pl.col("month")
    frame = frame.with_columns(gap=pl.col("tick").diff().over("entity"), twice=month == month.shift().over("entity"))
    frame = frame.filter(pl.col("gap") > 0, pl.col("amount") > 0)
    logs = pl.col("gap", "amount").log()
    grows = frame.select(logs - logs.mean().over("entity")).select(pl.corr("gap", "amount")).item() or 0
    if grows > max(0.2, 4 / np.sqrt(frame.height + 1)):
        return True
    gaps = frame["gap"].to_numpy() / DAY_TICKS
    # Too noisy to tell so; but sales do not keep to a cycle of about a month, which now and then falls twice in one.
    cyclic = len(gaps) > 20 and 25 < np.median(gaps) < 36 and np.mean((gaps > 18) & (gaps < 45)) > 0.9
    return bool(cyclic and frame["twice"].any())


def step_to_share_among(entities: np.ndarray, ticks: np.ndarray) -> Step:
    """The calendar's step that is nearest to the usual gap: a shorter one would only repeat each reading."""
    gaps = np.diff(ticks)[entities[1:] == entities[:-1]] / SECOND
    usual = float(np.median(gaps)) if len(gaps) else 30 * DAY
    return Step.of(nearest_months(usual) if usual >= 20 * DAY else WEEK)


def longest_wait(entities: np.ndarray, ticks: np.ndarray, step: Step) -> int:
    """In steps: well beyond nearly all the gaps between readings, and the step that the last one covers in part."""
    gaps = np.diff(step.slots(ticks))[entities[1:] == entities[:-1]]
    return 1 + int(1.5 * np.quantile(gaps, 0.995)) if len(gaps) else 1


def _day_of_month(moments: np.ndarray) -> np.ndarray:
    return (moments - moments.astype("M8[M]")).astype(np.int64) // DAY_TICKS


def _dates(column: pl.Series, options: FileOptions) -> pl.Series | None:
    try:
        times = read_times(column, options, numeric=False)
    except InputError:
        return None
    if times is None or np.median(np.diff(np.unique(to_ticks(times.values.drop_nulls())), prepend=0)) < DAY_TICKS / 2:
        return None
    return times.values.cast(pl.Date).alias(column.name)
