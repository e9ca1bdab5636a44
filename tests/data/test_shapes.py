"""Ids, times, channels and steps are found in tables of every shape."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from data.exports import START, assert_same, meters, noted, read, saved, tills

from oddfleet import InputError
from oddfleet.data.panel.calendar import DAY, MONTH


def test_a_long_table_with_gaps():
    frame = tills()
    panel = read(frame[1:].sample(fraction=1, shuffle=True, seed=1))
    expected = frame.select("revenue", "receipts").to_numpy().reshape(6, 40, 2).transpose(0, 2, 1).copy()
    expected[0, :, 0] = np.nan
    np.testing.assert_array_equal(panel.values, expected)
    assert panel.channels == ("revenue", "receipts") and panel.calendar.times.dtype == "M8[D]"
    assert noted(panel, "id 'till'", "time 'date'", "1 day")


def test_names_are_not_needed():
    frame = tills(ids=range(1, 9)).with_columns(pl.col("revenue").cast(pl.Int64))
    assert_same(read(frame.select(c="revenue", d="receipts", b="date", a="till")), read(frame))


def test_only_readings_become_channels():
    row = pl.int_range(pl.len())
    frame = tills().with_columns(
        area=pl.col("till").str.len_chars() * 10,
        is_fraud=row % 50 == 0,
        promo=(row % 3 == 0).cast(pl.Int8),
        weekday=pl.col("date").dt.weekday(),
        clerk_id=row % 7 + 100,
        remark=pl.format("r{}", row % 9),
        mean_price=pl.col("revenue") / pl.col("receipts"),
    )
    panel = read(frame.with_row_index("Unnamed: 0").select(pl.all()).select(reversed(["Unnamed: 0", *frame.columns])))
    assert panel.channels == ("revenue", "receipts", "mean_price") and panel.additive == (True, True, False)
    assert panel.attributes.to_dict(as_series=False) == {"area": [30, 40, 40, 90, 40, 20]}
    assert all(noted(panel, "Left out", name) for name in ("is_fraud", "promo", "weekday", "clerk_id", "remark"))
    assert read(frame, values="Receipts, promo", mean=["promo"]).additive == (True, False)


def test_ids_stay_as_written(tmp_path):
    for ids in (["007", "07", "7"], ["1.1", "1.10", "1e1"], [*map(str, range(10, 40)), "A1"], ["NA", "None", "Total"]):
        assert read(saved(tmp_path, tills(ids=ids).write_csv())).entities.tolist() == ids
    assert read(tills(ids=[17850.0, 12.0])).entities.tolist() == ["12", "17850"]


def test_ids_that_differ_in_case_or_zeros_are_one_unless_they_report_together():
    frame, late = tills(), pl.col("date") > dt.date(2024, 2, 1)
    assert_same(
        read(
            frame.with_columns(
                pl.when(late).then(pl.col("till").str.to_lowercase().str.strip_chars_start("0")).otherwise("till")
            )
        ),
        read(frame),
    )
    assert len(read(tills(ids=["aB", "Ab", "c"]))) == 3


def test_wide_tables_equal_long_ones(tmp_path):
    frame = tills()
    one, wide = frame.drop("receipts"), frame.pivot("date", index="till", values="revenue")
    totals = wide.with_columns(Total=pl.sum_horizontal(pl.exclude("till")))
    assert_same(read(pl.concat([totals, totals.sum().with_columns(till=pl.lit("Total"))])), read(one))
    assert_same(read(frame.pivot("till", index="date", values="revenue")), read(one))
    assert_same(read(frame.to_pandas().pivot(index="till", columns="date", values="revenue")), read(one))
    assert_same(read(frame.pivot("date", index="till", values=["revenue", "receipts"])), read(frame))
    assert_same(read(frame.unpivot(index=["till", "date"], variable_name="metric")), read(frame))
    assert_same(read(frame.unpivot(index=["till", "date"]).pivot("date", index=["till", "variable"])), read(frame))
    assert read(wide, values="revenue").channels == ("revenue",)
    wide[:, :25].write_csv(tmp_path / "january.csv")
    wide.select("till", *wide.columns[20:]).write_csv(tmp_path / "later.csv")
    assert_same(read(tmp_path), read(one))


def test_totals_for_each_day_are_no_entity():
    frame = tills()
    totals = frame.group_by("date").agg(pl.sum("revenue", "receipts")).with_columns(till=pl.lit("Total"))
    assert_same(read(pl.concat([frame, totals], how="diagonal")), read(frame))


def test_a_file_per_entity_or_per_day(tmp_path):
    frame = tills()
    for column, pattern in (("till", "{}.csv"), ("date", "sales_{}.csv")):
        (tmp_path / column).mkdir()
        for (key,), rows in frame.partition_by(column, as_dict=True, include_key=False).items():
            rows.write_csv(tmp_path / column / pattern.format(key))
        assert_same(read(tmp_path / column), read(frame))
    frame.write_parquet(tmp_path / "hive", partition_by="date")
    assert_same(read(tmp_path / "hive"), read(frame))


def test_times_in_several_columns():
    frame, time = meters(), pl.col("time")
    day, hour = time.dt.date().alias("date"), time.dt.hour().alias("hour")
    parts = [time.dt.year().alias("year"), time.dt.month().alias("month"), time.dt.day().alias("day")]
    for columns in ([day, time.dt.time()], [day, hour], [day, hour + 1], [*parts, hour]):
        assert_same(read(frame.select("meter", *columns, "kwh")), read(frame))


@pytest.mark.parametrize("name", [lambda h: f"{h:02}:00", lambda h: f"{h + 1:02}:00", lambda h: f"H{h + 1}"])
def test_a_row_per_meter_and_day(name):
    frame = meters()
    slots = frame.with_columns(date=pl.col("time").dt.date(), slot=pl.Series([name(t.hour) for t in frame["time"]]))
    assert_same(read(slots.pivot("slot", index=["meter", "date"], values="kwh")), read(frame))


def test_numbered_steps_get_no_dates():
    values = np.random.default_rng(0).random((4, 30))
    frame = pl.DataFrame(values, [f"d{n}" for n in range(30)]).with_columns(atm=pl.Series(list("abcd")), start=START)
    panel = read(frame)
    assert panel.calendar.seconds is None and panel.calendar.times.tolist() == list(range(30))
    np.testing.assert_array_equal(panel.values[:, 0], values)
    assert read(frame, step="1d").calendar.seconds == DAY
    assert_same(read(frame.drop("start").unpivot(index="atm", variable_name="day")), panel)


def test_a_row_per_meter_and_numbered_week():
    values = np.random.default_rng(0).random((3, 2, 168))
    values[2] = 0
    frame = pl.DataFrame(values.reshape(6, 168), [f"V{n:03}" for n in range(1, 169)])
    frame = frame.with_columns(week=pl.Series(["w9", "w10"] * 3), home=pl.Series([5, 5, 6, 6, 7, 7]))
    with pytest.raises(InputError, match="--step"):
        read(frame)
    panel = read(frame, id="home", time="week", step="1h")
    np.testing.assert_array_equal(panel.values[:, 0], values.reshape(3, -1))
    assert not panel.calendar.dated and panel.calendar.per_day == 24


def test_numbered_sensors_are_channels():
    frame = (
        tills()
        .select("till", "date")
        .with_columns(pl.DataFrame(np.random.default_rng(0).normal(size=(240, 8)), [f"s{n}" for n in range(8)]))
    )
    assert read(frame).values.shape == (6, 8, 40)


@pytest.mark.parametrize(
    ("every", "seconds"),
    [
        ("5m", 300),
        ("8h", 28_800),
        ("1w", 7 * DAY),
        ("14d", 14 * DAY),
        ("1mo", MONTH),
        ("3mo", 3 * MONTH),
        ("1y", 12 * MONTH),
    ],
)
def test_steps_from_minutes_to_years(every, seconds):
    times = pl.select(
        pl.lit(dt.datetime(2001, 1, 3)).dt.offset_by(
            pl.format("{}" + every.lstrip("0123456789"), pl.int_range(30) * int(every.rstrip("mhwdoy")))
        )
    ).to_series()
    frame = tills(30).with_columns(date=pl.concat([times] * 6))
    panel = read(frame.sample(fraction=0.8, seed=0))
    assert panel.calendar.seconds == seconds and np.isfinite(panel.values[:, 0]).sum() == 144


@pytest.mark.parametrize(("minutes", "late", "spread"), [(60, 0, 200), (1440, 21 * 3600, 7200)])
def test_times_that_wander_fall_in_their_own_steps(minutes, late, spread):
    frame = meters(minutes=minutes)
    noise = pl.Series(np.random.default_rng(0).integers(-spread, spread, len(frame)) + late) * 1_000_000
    assert_same(read(frame.with_columns(frame["time"] + noise.cast(pl.Duration("us")))), read(frame))


def test_dead_short_and_late_entities_stay_and_absent_is_not_zero():
    till, date = pl.col("till"), pl.col("date")
    frame = tills().filter(
        (till != "Z9") | (date < dt.date(2024, 1, 4)), (till != "007") | (date > dt.date(2024, 1, 20))
    )
    frame = frame.with_columns(pl.when(till == "1050").then(0).when(till != "K-12").then("revenue").alias("revenue"))
    assert np.isfinite(read(frame.drop("receipts")).values).sum(axis=(1, 2)).tolist() == [20, 40, 40, 40, 0, 3]


@pytest.mark.parametrize("year", [1024, 2023, 2025, 2204])
def test_a_mistyped_year_is_left_out(year):
    frame = meters(960, 1)
    stray = frame[5].with_columns(time=dt.datetime(year, 1, 1, 3))
    panel = read(pl.concat([frame, stray]))
    assert_same(panel, read(frame))
    assert noted(panel, "Left out 1 row", str(year))


def test_a_calendar_past_the_limit_is_refused():
    frame = pl.concat([meters(500, 1), meters(500, 1, dt.datetime(2124, 1, 1))])
    with pytest.raises(InputError, match="limit is 2,000,000"):
        read(frame)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame.drop("date"), {}, "no readings over time.*--time"),
        (lambda frame: frame.filter(till="007").drop("till"), {}, "--id.*oddfleet series"),
        (lambda frame: frame.select("date"), {}, "no column names the entity"),
        (lambda frame: frame.select("till", "date"), {}, "no readings.*--values"),
        (lambda frame: frame, {"id": "shop"}, "no column 'shop' for --id; choose from 'till'"),
        (lambda frame: frame, {"time": "till"}, "cannot read times from 'till'"),
        (lambda frame: frame.with_columns(x=pl.lit("a")), {"values": "x"}, "'x' holds text"),
        (lambda frame: frame, {"every": "1h"}, "--every must be a multiple"),
        (lambda frame: frame, {"step": "7min"}, "--step '7min' is no step"),
        (lambda frame: frame, {"group": "region"}, "'region' for --group"),
        (lambda frame: frame, {"repeats": "all"}, "--repeats must be"),
    ],
)
def test_refusals_name_the_cure(change, options, message):
    with pytest.raises(InputError, match=message):
        read(change(tills()), **options)


def test_an_id_of_two_columns():
    frame = tills(ids=range(6)).with_columns(store=pl.col("till") // 2, till=pl.col("till") % 2)
    with pytest.raises(InputError, match="--id"):
        read(frame)
    assert read(frame, id="store,till").entities[:3].tolist() == ["0 / 0", "0 / 1", "1 / 0"]


def test_single_sales_at_any_time_add_up_to_days():
    random = np.random.default_rng(0)
    seconds = random.integers(0, 40 * 86_400, 5000)
    frame = pl.DataFrame({"shop": random.choice(list("abcde"), 5000), "kind": random.choice(["x", "y"], 5000)})
    panel = read(frame.with_columns(at=np.datetime64(START, "us") + seconds * 10**6, amount=seconds % 7 + 0.5))
    assert panel.values.shape == (5, 1, 40) and panel.values.sum() == (seconds % 7 + 0.5).sum()


def test_hourly_and_quarter_hourly_meters_meet_at_hours():
    quarters = meters(384, 15).with_columns(pl.col("meter") + "q", kwh=0.25)
    frame = pl.concat([meters(count=1), quarters])
    assert (read(frame).values[1:] == 1).all()


def test_weeks_run_on_over_a_new_year():
    week = pl.int_range(pl.len()) % 40 + 30
    panel = read(tills().drop("date").with_columns(year=2023 + week // 52, week=week % 52 + 1))
    assert panel.calendar.times[0] == np.datetime64("2023-07-31") and np.isfinite(panel.values).all()


def test_an_id_written_once_for_its_block():
    frame = tills()
    assert_same(read(frame.with_columns(pl.when(pl.col("date") == START.date()).then("till"))), read(frame))


def test_ids_that_a_spreadsheet_rounded_are_refused():
    with pytest.raises(InputError, match="'till' .*rounded"):
        read(tills(ids=["1.23457E+15", "1.23458E+15"]))
