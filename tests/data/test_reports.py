"""Tables laid out for people, as accounting systems, pivot tables and meter head-ends export them."""

import csv
import datetime as dt
import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from data.exports import assert_same, meters, noted, read, saved, tills

from oddfleet import InputError

IDS = ["K1", "K2", "K3", "K4", "K5", "K6"]
FLEET = tills(45, IDS).with_columns(pl.col("revenue").round() + 1000)
DAYS = sorted(set(FLEET["date"]))
CELLS = {(till, day): values for till, day, *values in FLEET.rows()}
HEADER = ["Store", "Date", "Sales", "Receipts"]


def sheet(folder, rows):
    with xlsxwriter.Workbook(folder / "report.xlsx", {"default_date_format": "dd.mm.yyyy"}) as book:
        page = book.add_worksheet()
        for number, row in enumerate(rows):
            page.write_row(number, 0, row)
    return folder / "report.xlsx"


def text(folder, rows, separator=";"):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows(rows)
    return saved(folder, content.getvalue())


def total(ids=IDS, days=DAYS):
    return np.sum([CELLS[till, day] for till in ids for day in days], axis=0).tolist()


def by_store(above, name, below):
    lines = ([[name(till, day), day, *CELLS[till, day]] for day in DAYS] for till in IDS)
    return [row for till, own in zip(IDS, lines, strict=True) for row in [*above(till), *own, *below(till)]]


def by_day(date, below):
    lines = ([[till, date(till, day), *CELLS[till, day]] for till in IDS] for day in DAYS)
    return [row for day, own in zip(DAYS, lines, strict=True) for row in [*own, *below(day)]]


def across(name, ids, share=1):
    return [name, *(total(ids, [day])[0] * share for day in DAYS)]


def nothing(*_):
    return []


STORES = [across(till, [till]) for till in IDS]
LONG = {
    "ledger": [
        ["", *HEADER[1:]],
        *by_store(lambda till: [[till]], lambda *_: None, lambda till: [[f"Total for {till}", None, *total([till])]]),
    ],
    "merged ids": [
        HEADER,
        *by_store(
            nothing, lambda till, day: till if day == DAYS[0] else None, lambda t: [["Total", None, *total([t])]]
        ),
    ],
    "merged dates": [
        HEADER,
        *by_day(lambda till, day: day if till == "K1" else None, lambda day: [["Total", None, *total(days=[day])]]),
    ],
    "dated subtotals": [HEADER, *by_store(nothing, lambda t, _: t, lambda t: [[f"Total {t}", DAYS[-1], *total([t])]])],
    "totals in any language": [
        HEADER,
        *by_day(lambda _, day: day, lambda day: [["Yhteensä", day, *total(days=[day])]]),
    ],
    "merged header": [["Store", "Date", "Result"], [None, None, "Sales", "Receipts"], *FLEET.rows()],
    "row numbers": [["№ п/п", *HEADER], *([number, *row] for number, row in enumerate(FLEET.rows()))],
    "export stamp": [
        [*HEADER, "Exported at"],
        *([*row, f"2024-03-01 08:{number // 60:02}:{number % 60:02}"] for number, row in enumerate(FLEET.rows())),
    ],
    "all in column A": [[",".join(map(str, row))] for row in [HEADER, *FLEET.rows()]],
    "a row per measure": [
        ["Store", "Item", *DAYS],
        *(
            [None if place else till, name, *(CELLS[till, day][place] for day in DAYS)]
            for till in IDS
            for place, name in enumerate(HEADER[2:])
        ),
    ],
    "days taken for months": [
        HEADER,
        *(
            [till, dt.date(2024, day.day, day.month) if day.day <= 12 else f"{day:%d/%m/%Y}", *values]
            for till, day, *values in FLEET.rows()
        ),
    ],
}
WIDE = {
    "pivot": [["Sum of Sales", "Column Labels"], ["Row Labels", *DAYS], *STORES, across("Grand Total", IDS)],
    "regions": [
        ["Store", *DAYS],
        *[across("Total", IDS), *STORES, across("Total North", IDS[:2]), across("Total South", IDS[2:])],
    ],
    "average": [["Store", *DAYS], *STORES, across("Total", IDS), across("Average", IDS, 1 / 6)],
    "week numbers": [
        ["Date", "Week", *IDS],
        *([day, day.isocalendar().week, *(CELLS[till, day][0] for till in IDS)] for day in DAYS),
    ],
}


@pytest.mark.parametrize("name", [*LONG, *WIDE])
def test_a_report_gives_the_panel_of_its_clean_table(name, tmp_path):
    panel = read(sheet(tmp_path, (LONG | WIDE)[name]))
    assert_same(panel, read(FLEET if name in LONG else FLEET.drop("receipts")))


def test_a_business_called_total_stays():
    assert len(read(tills(ids=["Total", "Total Berlin", "Esso", "Shell", "Mean"]))) == 5


@pytest.mark.parametrize(
    "written",
    [
        lambda day: f"{['lun.', 'mar.', 'mer.', 'jeu.', 'ven.', 'sam.', 'dim.'][day.weekday()]} {day:%d/%m/%Y}",
        lambda day: f"{day:%Y/%m/%d}({'月火水木金土日'[day.weekday()]})",
        lambda day: f"{day:%Y/%m/%d} 上午 12:00:00",
        lambda day: f"{day:%d/%m/%Y} 12:00:00 a. m.",
        lambda day: f"{day:%d%b%Y}:00:00:00",
        lambda day: f"{day:%a %b %d %Y} 00:00:00 GMT+0100 (Central European Time)",
        lambda day: f"{day:%d.%m.%Y} 00:00 - {day:%d.%m.%Y} 23:59",
        lambda day: f"{day:%d/%m}/{day.year + 543}",
        lambda day: f"{day:%d%m%Y}",
        lambda day: f"{day:%y%m%d}",
        lambda day: (day - dt.date(1899, 12, 30)).days if day.day > 25 else f"{day:%d/%m/%Y}",
    ],
)
def test_dates_of_many_countries(written, tmp_path):
    assert_same(read(text(tmp_path, [HEADER, *by_day(lambda _, day: written(day), nothing)])), read(FLEET))


@pytest.mark.parametrize("written", ["{:.0f}.-", "{:.0f},- €", "RM{:,.2f}", "S/ {:.2f}", '="{}"', "${:,.0f}"])
def test_money_of_many_countries(written, tmp_path):
    fleet = FLEET.with_columns(pl.col("revenue") * 10)
    rows = [[till, day, written.format(sales), count] for till, day, sales, count in fleet.rows()]
    assert_same(read(text(tmp_path, [HEADER, *rows])), read(fleet))


@pytest.mark.parametrize(("written", "message"), [("{} CR", "mixes the units"), ("{}k", "cannot be read as numbers")])
def test_a_mark_on_some_amounts_is_not_ignored(written, message, tmp_path):
    rows = [[till, day, written.format(sales) if count % 4 == 0 else sales] for till, day, sales, count in FLEET.rows()]
    with pytest.raises(InputError, match=f"'Sales' .*{message}"):
        read(text(tmp_path, [HEADER[:3], *rows]))


def test_a_month_merged_over_its_days_is_refused(tmp_path):
    months = [None, *(f"{day:%B %Y}" if day.day == 1 else None for day in DAYS)]
    with pytest.raises(InputError, match="full date"):
        read(sheet(tmp_path, [months, ["Store", *(day.day for day in DAYS)], *STORES]))


def test_times_of_day_as_numbers():
    frame, time = meters(48 * 4, 30), pl.col("time")
    hour, minute = time.dt.hour().cast(int), time.dt.minute().cast(int)
    for columns in (
        {"Time": hour * 100 + minute},
        {"Time": time.dt.to_string("%H%M%S")},
        {"Settlement Period": hour * 2 + minute // 30 + 1},
        {"Hour": hour, "Minute": minute},
    ):
        assert_same(read(frame.select("meter", "kwh", Date=time.dt.date(), **columns)), read(frame))


@pytest.mark.parametrize("pattern", ["%G%V", "%G-%V", "KW %V/%G"])
def test_weeks_with_their_year(pattern):
    frame = meters(70, 7 * 1440)
    assert_same(read(frame.select("meter", "kwh", week=pl.col("time").dt.to_string(pattern))), read(frame))


def test_a_placeholder_is_absent_unless_true_readings_are_of_its_size():
    frame, marked = meters(), pl.int_range(pl.len()) % 50 == 7
    holed = frame.with_columns(kwh=pl.when(marked).then(-9999).otherwise("kwh"))
    assert_same(read(holed), read(frame.filter(~marked)))
    assert noted(read(holed), "8 cells", "-9999")
    assert np.nanmin(read(holed.with_columns(kwh=-pl.col("kwh").abs())).values) > -10
    balances = frame.with_columns(kwh=(-5000 * pl.col("kwh")).round())
    assert np.isfinite(read(balances.with_columns(balances["kwh"].scatter(7, -9999))).values).all()


def test_a_change_of_unit_is_refused():
    with pytest.raises(InputError, match="'unit' .*change unit"):
        read(
            meters().with_columns(unit=pl.when(pl.col("time").dt.day() > 2).then(pl.lit("Wh")).otherwise(pl.lit("kWh")))
        )


def test_a_target_is_not_the_main_channel():
    assert read(FLEET.select("till", "date", "revenue", sales_target="receipts")[:, ::-1]).channels[0] == "revenue"
