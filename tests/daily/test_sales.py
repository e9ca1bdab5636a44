"""However a shop's sales are cut into files, the stored totals are the files' totals, or the feed is refused."""

import datetime
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from oddfleet import InputError
from oddfleet.daily.feed.taking import Feed, take_in
from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_panel
from oddfleet.engines.opening import open_fleet
from oddfleet.engines.survey import Settled

time = pl.col("time")


def at(day, hour=0):
    return datetime.datetime(2024, 1, 1, hour) + datetime.timedelta(day)


def sales_of(kind):
    rng, count = np.random.default_rng(0), 8 * 66 * 30
    times = np.datetime64(at(0), "ms") + rng.integers(66, size=count).astype("m8[D]")
    times += rng.integers(8 * 60, 20 * 60, size=count).astype("m8[m]")
    sales = pl.DataFrame(
        {"till": rng.choice(list("ABCDEFGH"), count), "time": times, "amount": rng.lognormal(2.5, 0.5, count).round(2)}
    ).sort("time")
    if kind == "single sales":
        return sales
    return sales.with_row_index("receipt").with_columns(payment=rng.choice(["cash", "card"], count))


SALES = {kind: sales_of(kind) for kind in ("single sales", "receipt lines")}


@pytest.fixture(params=SALES)
def sales(request):
    return SALES[request.param]


def between(sales, start, stop):
    return sales.filter(time.is_between(start, stop, closed="left"))


def history_of(rows, place, engine="memory", **options):
    rows.write_parquet(path := place / "sales.parquet")
    with open_fleet(path, ReadOptions(**options), engine, None, Settled(), place, lambda step: None) as fleet:
        return fleet.stored(place)


def taken(history, rows, repeats=None):
    return take_in(Feed(rows, {}, repeats), history, {})[0]


def assert_holds(history, rows, **options):
    whole = read_panel(rows, ReadOptions(**options))
    np.testing.assert_allclose(history.panel(whole.entities.tolist(), whole.calendar).values, whole.values)


@pytest.mark.parametrize("engine", ["memory", "disk"])
@pytest.mark.parametrize("overlap", [0, 5])
def test_days_that_are_cut_at_any_hour_add_up(sales, tmp_path, overlap, engine):
    edges = [at(60, 11), at(60, 15), at(61), at(61, 13), at(62, 13), at(65, 12), at(66)]
    history, unfinished = history_of(between(sales, at(0), edges[0]), tmp_path, engine), []
    for start, stop in zip(edges, edges[1:], strict=False):
        appended = taken(history, between(sales, start - datetime.timedelta(hours=overlap), stop))
        history = appended.history
        unfinished.append(appended.unfinished)
    assert unfinished == [True, False, True, True, True, False]
    assert_holds(history, sales)


def test_a_day_that_is_dealt_out_to_two_files_and_sent_again(sales, tmp_path):
    history, today = history_of(between(sales, at(0), at(65)), tmp_path), between(sales, at(65), at(66))
    for part in (today[::2], today[1::2]):
        history = taken(history, part).history
    for again in (today, today[:20], between(sales, at(10, 14), at(66))):
        assert taken(history, again).touched.is_empty()
    assert_holds(history, sales)


def test_weeks_are_completed_day_by_day(sales, tmp_path):
    history = history_of(between(sales, at(0), at(58)), tmp_path, every="1w")
    for day in range(58, 63):
        history = taken(history, between(sales, at(day), at(day + 1))).history
    assert_holds(history, between(sales, at(0), at(63)), every="1w")


@pytest.mark.parametrize("day", [65, 3])
@pytest.mark.parametrize("change", ["corrected", "withdrawn"])
def test_a_changed_export_of_a_stored_day_needs_the_option(sales, tmp_path, day, change):
    history, stored = history_of(sales, tmp_path), between(sales, at(day), at(day + 1))
    other = stored[100].with_columns(pl.col("amount") + 1) if change == "corrected" else stored.clear()
    mended = pl.concat([stored[:100], other, stored[101:]])
    with pytest.raises(InputError, match="--repeats sum .* --repeats last"):
        taken(history, mended)
    others = sales.filter(time.dt.date() != at(day).date())
    assert_holds(taken(history, mended, "last").history, pl.concat([others, mended]))


def test_sales_with_no_number_and_no_time_of_day_need_the_option(tmp_path):
    sales = SALES["single sales"].with_columns(time.dt.date())
    history = history_of(sales[:-100], tmp_path, repeats="sum")
    with pytest.raises(InputError, match="--repeats sum"):
        taken(history, sales[-100:])
    assert_holds(taken(history, sales[-100:], "sum").history, sales, repeats="sum")


def test_a_history_that_kept_no_sales_loses_none(tmp_path):
    sales = SALES["receipt lines"]
    history = history_of(sales[:-10], tmp_path)
    shards = tuple(replace(shard, rows=None) for shard in history.contents.shards)
    history = replace(history, contents=replace(history.contents, shards=shards, sales_from=None))
    with pytest.raises(InputError, match="only a part"):
        taken(history, sales[-10:])
    assert_holds(taken(history, sales[-10:], "sum").history, sales)
