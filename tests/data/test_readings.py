"""Repeats, receipt lines, resampling, running totals, sites, events and partitions."""

import datetime as dt
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from data.exports import IDS, START, assert_same, meters, noted, read, saved, tills

from oddfleet import InputError
from oddfleet.data.files.table import Table
from oddfleet.data.layout.ids import loose_ids, row_ids
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.readings import Layout, calendar_between, partition_readings, read_readings, to_panel

LINES = {"price": "p", "quantity": "q", "receipt": "r", "payment": "how"}


def lines(days=20, count=6000):
    random = np.random.default_rng(0)
    receipt = random.integers(0, count // 3, count)
    seconds = random.integers(0, days, count // 3) * 86_400 + random.integers(8 * 3600, 20 * 3600, count // 3)
    return pl.DataFrame(
        {
            "till": [f"T{n % 3}" for n in receipt],
            "at": [START + dt.timedelta(seconds=int(s)) for s in seconds[receipt]],
            "r": receipt,
            "p": random.choice([0.1, 2.5, 19.99], count),
            "q": random.choice([1, 1, 2, 3, -1], count),
            "how": np.where(receipt % 4, "Card", "Cash"),
        }
    )


def test_overlapping_exports_do_not_double_revenue():
    frame = tills()
    early, late = (
        frame.filter(pl.col("date") <= dt.date(2024, 1, 30)),
        frame.filter(pl.col("date") >= dt.date(2024, 1, 10)),
    )
    partial = early.with_columns(
        pl.when(pl.col("date") == dt.date(2024, 1, 30)).then(5.0).otherwise("revenue").alias("revenue")
    )
    for data in ([early, late], pl.concat([late, early]), [partial, late], [late, partial], [frame, frame]):
        panel = read(data)
        assert_same(panel, read(frame))
        assert noted(panel, "repeated rows once", "'007' at 2024-01")


def test_a_row_that_may_be_a_correction_or_a_second_sale_is_refused():
    frame = tills()
    for data in ([frame, frame[0].with_columns(revenue=1.0)], pl.concat([frame, frame[0].with_columns(revenue=1.0)])):
        with pytest.raises(InputError, match="id 'till'.*'007' at 2024-01-01.*--repeats sum"):
            read(data)
        found = [read(data, repeats=how).values[0, 0, 0] for how in ("last", "first", "sum")]
        assert found == [1, frame["revenue"][0], frame["revenue"][0] + 1]


def test_rows_split_by_a_category_ask_what_is_meant():
    frame = pl.concat([tills(seed=n).with_columns(dept=pl.lit(name)) for n, name in enumerate(["food", "toys"])])
    with pytest.raises(InputError, match="'dept'.*--repeats sum"):
        read(frame)
    np.testing.assert_allclose(read(frame, repeats="sum").values, read(tills()).values + read(tills(seed=1)).values)
    assert read(frame, channel="dept").channels[:2] == ("food revenue", "toys revenue")


def test_receipt_lines_equal_a_slow_roll_up():
    frame, days = lines(), defaultdict(list)
    for row in frame.iter_rows(named=True):
        days[int(row["till"][1]), (row["at"] - START).days].append(row)
    panel = read(frame, **LINES)
    assert panel.channels == ("revenue", "receipts", "cash_share", "mean_price") and panel.values.shape == (3, 4, 20)
    for (till, day), rows in days.items():
        sold = [row for row in rows if row["q"] > 0]
        sales, cash = (
            sum(r["p"] * r["q"] for r in sold if r["how"] in kinds) for kinds in (("Cash", "Card"), ("Cash",))
        )
        expected = [
            sum(r["p"] * r["q"] for r in rows),
            len({r["r"] for r in sold}),
            cash / sales,
            sales / sum(r["q"] for r in sold),
        ]
        np.testing.assert_allclose(panel.values[till, :, day], expected)
    assert noted(panel, "refund lines")


def test_receipt_lines_in_other_guises():
    frame = lines()
    expected, day = read(frame, **LINES), pl.col("at").dt.day()
    assert_same(read(frame.sample(fraction=1, shuffle=True, seed=0), **LINES), expected)
    assert_same(read(frame.rename({"p": "Unit price", "q": "Qty", "r": "ReceiptNo", "how": "Payment"})), expected)
    marked = frame.with_columns(kind=pl.when(pl.col("q") < 0).then(pl.lit("Return")), q=pl.col("q").abs())
    assert_same(read(marked, **LINES, refund="kind=return"), expected)
    overlapping = [frame.filter(day <= 12), frame.filter(day >= 9)]
    assert_same(read(overlapping, **LINES), expected)
    assert_same(read(pl.concat(overlapping), **LINES), expected)
    with pytest.raises(InputError, match="--cash"):
        read(frame.with_columns(pl.col("how").str.len_chars() + pl.col("r") % 2), **LINES)


def test_lines_that_two_exports_spell_differently_count_once(tmp_path):
    frame, day = lines(), pl.col("at").dt.day()
    early, late = (part.with_row_index("No") for part in (frame.filter(day <= 12), frame.filter(day >= 9)))
    early.with_columns(status=pl.lit("open")).write_csv(tmp_path / "a.csv", float_precision=2)
    late.with_columns(status=pl.lit("posted")).write_csv(tmp_path / "b.csv", separator=";", decimal_comma=True)
    assert_same(read(tmp_path, **LINES), read(frame, **LINES))
    pasted = pl.concat([frame.filter(pl.col("at") < dt.datetime(2024, 1, 12, 14)), frame.filter(day >= 9)])
    assert_same(read(pasted, **LINES), read(frame, **LINES))


def test_lines_of_different_departments_all_count():
    frame = lines().with_columns(dept=pl.int_range(pl.len()) % 2)
    assert_same(read(frame.partition_by("dept"), id="till", **LINES), read(frame, id="till", **LINES))


def test_other_amounts_on_a_line_are_not_its_revenue():
    frame, amount = lines(), pl.col("p") * pl.col("q")
    for other in ({"VAT amount": amount * 0.19}, {"Total": amount.sum().over("r")}):
        named = frame.with_columns(**other).rename({"p": "Price", "q": "Qty", "r": "Receipt", "how": "Payment"})
        assert_same(read(named), read(frame, **LINES))


def test_a_receipt_with_its_particulars_on_the_first_line():
    frame = lines().sort("r").with_columns(pl.col("at").dt.truncate("1m"))
    once = frame.with_columns(pl.when(pl.col("r").is_first_distinct()).then(pl.col("till", "at", "how")))
    assert_same(read(once, id="till", **LINES), read(frame, **LINES))


def test_a_time_that_few_rows_have_is_not_filled_down():
    frame = lines().with_columns(pl.when(pl.int_range(pl.len()) % 3 == 0).then("at"))
    assert noted(read(frame, id="till", **LINES), "Left out 4,000 rows with no time")


def test_restated_figures_are_not_added_up():
    frame = tills()
    rounded = frame.filter(pl.col("date") < dt.date(2024, 2, 1)).with_columns(pl.col("revenue").floor())
    assert_same(read([rounded, frame]), read(frame))
    with pytest.raises(InputError, match="--repeats last"):
        read(pl.concat([frame, rounded]))


def test_files_that_disagree_throughout_ask_what_is_meant(tmp_path):
    for number in range(3):
        tills(seed=number).write_csv(tmp_path / f"shop{number}.csv")
    with pytest.raises(InputError, match="--repeats sum.*'file name,till'"):
        read(tmp_path)
    assert len(read(tmp_path, id="file name,till")) == 18


def test_a_second_shift_adds_to_its_day():
    frame = tills().drop("receipts").with_columns(shift=1)
    panel = read(pl.concat([frame, frame[3].with_columns(revenue=100.0, shift=2)]))
    assert panel.channels == ("revenue",) and panel.values[0, 0, 3] == frame["revenue"][3] + 100


def test_several_possible_ids_are_asked_about():
    frame = lines().with_columns(item=pl.format("item {}", pl.int_range(pl.len()) % 40)).rename({"till": "land"})
    with pytest.raises(InputError, match="which column is the entity: .*'item', 'land'.*--id"):
        read(frame.drop("how"))


def test_an_incomplete_last_day_is_not_a_drop():
    panel = read(lines().filter(pl.col("at") < dt.datetime(2024, 1, 20, 12)), **LINES)
    assert len(panel.calendar) == 19 and noted(panel, "2024-01-20", "incomplete")
    assert len(read(meters(24 * 5 + 9), every="1d").calendar) == 5
    assert len(read(tills(38), every="1w").calendar) == 5
    assert np.isnan(read(meters(24 * 5 + 9)).values[:, 0, -15:]).all()


def test_resampling_sums_or_averages_and_leaves_partial_totals_absent():
    frame = meters(24 * 6).with_columns(volts=230 + pl.col("kwh"))
    hourly, daily = read(frame).values.reshape(4, 2, 6, 24), read(frame, every="1d")
    np.testing.assert_allclose(daily.values, np.stack([hourly[:, 0].sum(2), hourly[:, 1].mean(2)], 1))
    assert_same(read(frame, step="1d"), daily)
    gappy = read(pl.concat([frame[:50], frame[60:]]), every="daily")
    assert np.argwhere(np.isnan(gappy.values)).tolist() == [[0, 0, 2]] and noted(gappy, "'M0' at 2024-01-03")
    closed = tills(60).filter(pl.col("date").dt.weekday() < 7)
    np.testing.assert_allclose(read(closed, every="1mo").values[:, 0].sum(), closed["revenue"].sum())


@pytest.mark.parametrize(("start", "hours"), [(dt.datetime(2024, 3, 28, 23), 23), (dt.datetime(2024, 10, 24, 22), 25)])
@pytest.mark.parametrize("as_text", [False, True])
def test_days_when_clocks_change(start, hours, as_text):
    local = pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Zurich")
    frame = meters(96 + hours, start=start).with_columns(local.dt.to_string("%+") if as_text else local, kwh=1.5)
    assert read(frame, every="1d").values[0, 0].tolist() == [36, 36, 1.5 * hours, 36, 36]
    hourly = read(frame).values[0, 0]
    assert (
        len(hourly) == 120 and np.nansum(hourly) == frame["kwh"].sum() / 4 and np.isnan(hourly).sum() == (hours == 23)
    )


def test_dials_are_differenced_across_rollovers_resets_and_misreadings():
    frame = meters(60, 1440)
    usage = frame["kwh"].to_numpy().reshape(4, 60).copy()
    dial = 9950 + usage.cumsum(1)
    dial[0] %= 10_000
    dial[1] -= 5000
    dial[1, 30:] = usage[1, 30:].cumsum()
    dial[2, 20], dial[3, 40] = 0, np.nan
    usage[:, 0], usage[2, 20:22], usage[3, 40:42] = np.nan, usage[2, 20:22].mean(), usage[3, 40:42].mean()
    frame = frame.with_columns(kwh=dial.round(2).ravel()).sample(fraction=1, shuffle=True, seed=0)
    panel = read(frame)
    np.testing.assert_allclose(panel.values[:, 0], usage)
    np.testing.assert_allclose(panel.take(slice(1, 3)).opening[:, 0], dial[1:3, 0])
    assert noted(panel, "running total") and noted(panel, "fell 3 times") and noted(panel, "Spread 2 readings")
    assert_same(read(frame.rename({"kwh": "Current reading"})), panel)
    assert np.nanmax(read(frame, cumulative="none").values) > 9000


def test_error_counters_are_differenced_but_growth_is_not():
    errors = np.random.default_rng(0).poisson(0.2, (6, 2, 100))
    frame = tills(200).with_columns(
        errors=errors.cumsum(2).ravel(), revenue=pl.col("revenue") + 300 * pl.int_range(pl.len())
    )
    panel = read(frame, values="revenue,errors")
    np.testing.assert_array_equal(panel.values[:, 1, 1:100], errors[:, 0, 1:])
    np.testing.assert_array_equal(panel.values[:, 0].ravel(), frame["revenue"])


def test_sites_join_by_id_and_give_the_group(tmp_path):
    sites = saved(tmp_path, "Region;Nr;m2\nNorth;7;10,5\nSouth;k-12;20\nWest;999;1\nNorth;1050;3\n")
    panel = read(tills(), sites=sites, group="region")
    assert panel.attributes["region"].to_list() == ["North", None, "North", None, "South", None]
    assert panel.attributes["m2"][0] == 10.5 and noted(panel, "No row for 3 entities") and noted(panel, "'999'")
    with pytest.raises(InputError, match="'007' has rows that differ"):
        read(tills(), sites=pl.DataFrame({"till": ["007", "007"], "x": [1, 2]}))


def test_a_group_in_the_data_is_an_attribute_even_if_it_changes():
    panel = read(tills().with_columns(Zone=(pl.int_range(pl.len()) + 5) // 120 + 5), group="zone")
    assert panel.attributes["zone"].to_list() == [5, 5, 5, 6, 6, 6] and panel.channels == ("revenue", "receipts")


def test_exempt_events(tmp_path):
    events = saved(
        tmp_path,
        "entity,start,end,why\nK-12,2024-01-03,2024-01-05,refit\nALL,2024-01-10,2024-01-10,\nZ9,2024-02-08,,\n",
    )
    expected = np.zeros((6, 40), bool)
    expected[IDS.index("K-12"), 2:5] = expected[:, 9] = expected[-1, 38:] = True
    np.testing.assert_array_equal(read(tills(), exempt=events).exempt, expected)
    events = pl.DataFrame(
        {"meter": ["M0", "M1"], "from": ["2024-01-02", "2024-01-02 03:00"], "to": ["2024-01-02", "2024-01-02 05:00"]}
    )
    assert read(meters(), exempt=events).exempt.sum(1).tolist() == [24, 3, 0, 0]
    assert read(tills(), exempt=pl.DataFrame({"date": ["2024-01-06"], "what": ["holiday"]})).exempt.sum(0)[
        4:7
    ].tolist() == [0, 6, 0]
    with pytest.raises(InputError, match="ends before"):
        read(tills(), exempt=pl.DataFrame({"entity": ["Z9"], "start": ["2024-01-09"], "end": ["2024-01-02"]}))


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (
            tills().with_columns(pl.col("date").dt.to_string("%d/%m/%Y"), zone=pl.col("till").str.head(1)),
            {"every": "1w"},
        ),
        (
            tills().select("till", "date", n=pl.col("receipts").cast(pl.String).str.replace(r"^(\d)(\d{3})$", "$1.$2")),
            {},
        ),
        (tills().pivot("date", index="till", values="revenue"), {}),
        (meters().with_columns(pl.col("kwh").cum_sum().over("meter")), {}),
        (lines().filter(pl.col("at") < dt.datetime(2024, 1, 20, 12)), LINES),
    ],
)
def test_partitions_with_a_stored_layout_give_the_same_panel(frame, options):
    readings = read_readings(frame, ReadOptions(**options))
    whole = to_panel(readings)
    layout, calendar = Layout.from_json(readings.layout.to_json()), Calendar.from_json(whole.calendar.to_json())
    assert layout == readings.layout
    keys = loose_ids(row_ids(frame, layout.shape.id).cast(pl.String))
    for row, entity in enumerate(whole.entities):
        own = Table(frame.filter(keys == entity.lower().lstrip("0")).cast(pl.String), (), "a part", written=True)
        part = to_panel(partition_readings(own, layout), calendar)
        assert_same(part, whole.take(slice(row, row + 1)))
        assert part.attributes.shape == whole.take(slice(row, row + 1)).attributes.shape


def test_a_new_day_is_read_as_the_earlier_ones_were():
    frame = tills().with_columns(pl.col("date").dt.to_string("%d/%m/%Y"))
    layout = read_readings(frame).layout
    day = read_readings(frame.filter(date="03/02/2024").rename(str.upper), layout=layout)
    panel = to_panel(day, calendar_between(layout, dt.date(2024, 1, 1), dt.date(2024, 2, 9)))
    np.testing.assert_array_equal(panel.values[..., 33], read(frame).values[..., 33])
    with pytest.raises(InputError, match="no column 'revenue'"):
        read_readings(frame.drop("revenue"), layout=layout)
