"""The shapes of real meters' and tills' exports: registers, power, bookkeeping columns, intervals and mixed dates."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from data.exports import START, assert_same, meters, read, saved, tills

from oddfleet import InputError
from oddfleet.data.files.table import read_table
from oddfleet.data.options import ReadOptions
from oddfleet.data.single import read_single


def single(data, **options):
    return read_single(data, ReadOptions(**options))


def with_registers(column, main, other):
    frame = meters()
    second = frame.filter(pl.col("meter") != "M1").with_columns(pl.col("kwh") * 2, pl.lit(other).alias(column))
    return pl.concat([second, frame.with_columns(pl.lit(main).alias(column))])


@pytest.mark.parametrize(
    "register",
    [
        ("Register", "Offtake", "Injection"),
        ("x", "import", "export"),
        ("Soort", "Elektriciteit", "Gas"),
        ("OBIS", "1-0:1.8.0", "1-0:2.8.0"),
        ("unit", "kWh", "m3"),
        ("k", "A+", "A-"),
        ("type", "power", "gas"),
        ("Consumption Category", "GC", "CL"),
        ("Channel", 1, 2),
    ],
)
def test_registers_are_channels(register):
    frame = with_registers(*register)
    for options in ({}, {"id": "meter", "values": "kwh"}):
        panel = read(frame, **options)
        assert panel.channels == tuple(map(str, register[1:])) and all(panel.additive)
        np.testing.assert_array_equal(panel.values[:, 0], read(meters()).values[:, 0])
    one = single(frame.filter(meter="M0").drop("meter"))
    assert set(one.names) == set(panel.channels) and np.isfinite(one.values).sum(axis=1).tolist() == [96, 96]


def test_what_a_meter_measures_is_an_attribute_if_it_measures_one_thing():
    kind = pl.when(pl.col("meter") < "M2").then(pl.lit("gas")).otherwise(pl.lit("electricity"))
    assert_same(read(meters().with_columns(type=kind)), read(meters()))


def test_the_tills_of_a_store_are_no_registers_and_each_cure_works():
    frame = tills(ids=range(6)).select("date", "revenue", store=pl.col("till") // 2, register=pl.col("till") % 2)
    with pytest.raises(InputError, match="id 'store'.*--repeats sum.*--channel 'register'.*--id 'store,register'"):
        read(frame, id="store")
    for cure in ({"repeats": "sum"}, {"channel": "register"}, {"id": "store,register"}):
        assert read(frame, **{"id": "store"} | cure).values.sum() == pytest.approx(frame["revenue"].sum())


def test_bookkeeping_is_neither_id_nor_channel():
    row = pl.int_range(pl.len())
    extras = {
        "Quality": row % 3 * 2,
        "Interval length": 15 + 15 * (row % 7 == 0),
        "PAN Suffix": 1000 + row * 37 % 9000,
        "Card last 4": 1000 + row * 91 % 9000,
        "Peak": pl.when(pl.col("meter") < "M2").then(pl.lit("0")).otherwise((row % 24 > 7).cast(pl.String)),
    }
    assert_same(read(meters().with_columns(**extras)), read(meters()))
    assert "air quality" in read(meters().with_columns((row * 7 % 150).alias("air quality"))).channels


def test_a_square_item_export(tmp_path):
    random = np.random.default_rng(0)
    rows = [
        f"2024-05-{day:02},{random.integers(8, 18):02}:{random.integers(60):02}:00,Drinks,Tea {line},{line},Large,"
        f"${4 * line}.00,-$1.00,${4 * line - 1}.00,T{day}{shop}{sale},P{day}{shop}{sale},Shop {shop},ea,"
        f"{random.choice(['Point of Sale', 'Online'])},{random.integers(1000, 9999)}"
        for day in range(1, 21)
        for shop in "ABC"
        for sale in range(5)
        for line in (1, 2)
    ]
    header = (
        "Date,Time,Category,Item,Qty,Price Point Name,Gross Sales,Discounts,Net Sales,Transaction ID,Payment ID,"
        "Location,Unit,Channel,PAN Suffix"
    )
    for options in ({}, {"id": "Location"}):
        panel = read(saved(tmp_path, "\n".join([header, *rows])), **options)
        assert len(panel) == 3 and (panel.values[:, 0] == 50).all() and (panel.values[:, 1] == 5).all()


@pytest.mark.parametrize(
    ("name", "adds"),
    [
        ("Puissance (W)", False),
        ("power_kw", False),
        ("Consumption (kW)", False),
        ("KWH/hh (per half hour)", True),
        ("Energy per 30 min", True),
        ("Power consumption (kWh)", True),
    ],
)
@pytest.mark.parametrize("changed", [1, 4])
def test_a_change_of_step_is_no_change_of_level(name, adds, changed):
    frame = meters(384, 15).select("meter", "time")
    fine = (pl.col("meter") < f"M{changed}") & (pl.col("time") >= dt.datetime(2024, 1, 2))
    value = pl.when(fine & adds).then(150.0).otherwise(300.0) + pl.col("time").dt.hour() % 2 * pl.when(
        fine & adds
    ).then(1).otherwise(2)
    panel = read(frame.filter(fine | (pl.col("time").dt.minute() % 30 == 0)).with_columns(value.alias(name)))
    assert panel.additive == (adds,) and set(panel.values.ravel()) == {300, 302}


def test_a_column_of_units_says_that_values_are_power():
    assert read(meters().rename({"kwh": "value"}).with_columns(unit=pl.lit("kW"))).additive == (False,)


@pytest.mark.parametrize(
    "names",
    [("From (date)", "From (time)", "Until (date)", "Until (time)"), ("Alkupvm", "Alkuaika", "Loppupvm", "Loppuaika")],
)
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 3, 0, 1), (0, 2, 1, 3)])
def test_an_interval_goes_by_its_own_start(names, order):
    frame = meters()
    start, end = frame["time"], frame["time"] + dt.timedelta(hours=1)
    parts = [start.dt.date(), start.dt.time(), end.dt.date(), end.dt.time()]
    assert_same(read(frame.drop("time").with_columns(parts[at].alias(names[at]) for at in order)), read(frame))


@pytest.mark.parametrize("first, last", [(182, 199), (152, 163), (182, 193), (60, 199)])
@pytest.mark.parametrize("repeats", [None, "sum"])
def test_a_switch_of_date_order_is_refused(first, last, repeats):
    date = pl.col("date")
    switched = date.is_between(*(START.date() + dt.timedelta(day) for day in (first, last)))
    written = pl.when(switched).then(date.dt.to_string("%m/%d/%Y")).otherwise(date.dt.to_string("%d/%m/%Y"))
    with pytest.raises(InputError, match="day-first dates.* with month-first"):
        read(tills(max(last + 1, 194)).with_columns(written), repeats=repeats)


def test_a_holiday_early_in_a_month_is_no_switch_of_date_order():
    frame = tills(366).filter(~pl.col("date").is_between(dt.date(2024, 1, 2), dt.date(2024, 1, 8)))
    assert_same(read(frame.with_columns(pl.col("date").dt.to_string("%d/%m/%Y"))), read(frame))


def green_button(scale):
    lines = [" ====", " Usage Information", " For: account", " ===="]
    for kind, value in (("Energy Consumption", 30), ("Energy Generation", 8)):
        lines += [
            " Meter Reading Information",
            f" Type of readings: Electricity, {kind}, Real energy in kilowatt-hours",
        ]
        lines += [" ====", " Energy consumption time period,Usage(Real energy in kilowatt-hours),Events occurred"]
        days = [START + dt.timedelta(day) for day in range(40)]
        lines += [f" {d:%F %R} to {d + dt.timedelta(1):%F %R},{scale * value + d.weekday() % 2 / 2},," for d in days]
        lines += [" ", " ===="]
    return "\n".join(lines)


def test_green_button_blocks_are_channels(tmp_path):
    paths = [saved(tmp_path, green_button(scale), f"home{scale}.csv") for scale in (1, 2, 3)]
    one, panel = single(paths[0]), read(tmp_path)
    assert one.names == panel.channels and one.names[1] == "Energy Generation"
    assert np.nanmin(one.values, axis=1).tolist() == [30, 8] and one.times.n_unique() == 40
    assert panel.values.min(axis=2).tolist() == [[30, 8], [60, 16], [90, 24]]


@pytest.mark.parametrize("name", [lambda h: f"{h:02}:00-{(h + 1) % 24:02}:00", lambda h: f"H{h + 1}"])
def test_one_meter_with_a_row_per_day(name):
    frame = meters(count=1)
    slots = frame.select("kwh", day=pl.col("time").dt.date(), slot=pl.Series([name(t.hour) for t in frame["time"]]))
    days = slots.pivot("slot", index="day", values="kwh")
    one = single(days)
    assert one.times.to_list() == frame["time"].to_list() and one.values.tolist() == [frame["kwh"].to_list()]
    with pytest.raises(InputError, match="oddfleet series"):
        read(days)


def test_dates_that_lost_their_format_are_dates_in_any_table(tmp_path):
    rows = "".join(f"{45292 + n / 4},{45292 + n},{20240101 + n % 28},{45292 + n}\n" for n in range(50))
    frame = read_table(saved(tmp_path, "created,Order date,day,amount\n" + rows)).frame
    assert frame.row(1) == (dt.datetime(2024, 1, 1, 6), dt.date(2024, 1, 2), dt.date(2024, 1, 2), 45293)


def test_thousands_or_decimals_between_tabs_are_asked_about(tmp_path):
    frame = tills().select("till", "date", revenue=pl.format("1.{}", 101 + pl.col("receipts") % 800))
    path = saved(tmp_path, frame.write_csv(separator="\t"))
    with pytest.raises(InputError, match="--decimal"):
        read(path)
    assert read(path, decimal=",").values.min() > 1100
