"""Receipt lines: which columns are found, what voids do to the takings, and what the tallies hold."""

import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oddfleet import InputError
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.tallies import MOST_GOODS, MOST_OPERATORS, Tallies, tally
from oddfleet.data.readings import read_panel, read_readings
from oddfleet.lines.simulation import simulate_lines

LINES = simulate_lines(6, 10, cheats=0).lines
void = pl.col("type") == "void"
TAKINGS = LINES.filter(~void).select((pl.col("price") * pl.col("quantity")).sum()).item()


def read(frame, **options):
    return read_panel(frame, ReadOptions(**options))


def takings(frame, **options):
    return pl.Series(read(frame, **options).values[:, 0].ravel()).drop_nans().sum()


def habits(frame, **options):
    return read(frame, **options).tallies.habits.select(pl.selectors.numeric().sum()).collect().row(0, named=True)


def test_plain_columns_are_found_and_voids_are_no_revenue():
    panel = read(LINES)
    lines = panel.tallies.layout.lines
    assert (lines.product, lines.operator, lines.void) == ("item", "cashier", ("type",))
    assert takings(LINES) == pytest.approx(TAKINGS)
    assert [note.facts["count"] for note in panel.notes if note.kind == "voids"] == [len(LINES.filter(void))]
    assert takings(LINES, void="none") > TAKINGS + 10


@pytest.mark.parametrize(
    ("name", "marked", "unmarked", "option"),
    [
        ("Status", " Cancelled", "Completed", None),
        ("Buchung", "STORNO", "Verkauf", None),
        ("is_void", True, False, None),
        ("voided", 1, 0, None),
        ("cancelled", "Y", None, None),
        ("state", "voided", "not voided", None),
        ("code", 9, 1, "code=9"),
        ("status", "V", "S", "status=V"),
    ],
)
def test_voids_however_they_are_marked(name, marked, unmarked, option):
    frame = LINES.with_columns(pl.when(void).then(pl.lit(marked)).otherwise(pl.lit(unmarked)).alias(name)).drop("type")
    assert takings(frame, void=option) == pytest.approx(TAKINGS)


@pytest.mark.parametrize("options", [{}, {"values": "amount"}, {"repeats": "sum"}])
def test_single_sales_lose_their_voids_too(options):
    sales = LINES.select("till", "time", amount=pl.col("price") * pl.col("quantity"), status="type")
    assert takings(sales, **options) == pytest.approx(TAKINGS)


def test_a_void_that_reverses_a_sale_takes_that_sale_out():
    voids = LINES.filter(void)
    both = [LINES.with_columns(pl.col("type").replace("void", "sale")), voids.with_columns(-pl.col("quantity"))]
    assert takings(pl.concat(both)) == pytest.approx(TAKINGS)
    assert takings(pl.concat([LINES.filter(~void), both[1]])) <= TAKINGS + 1e-6
    assert takings(pl.concat([LINES, both[1]])) == pytest.approx(TAKINGS)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (LINES.with_columns(status=pl.col("type").str.head(1)).drop("type"), {}, "--void 'status=v'"),
        (LINES.with_columns(status=pl.col("type")), {}, "may mark voided lines"),
        (LINES, {"void": "type=voided"}, "did you mean 'void'"),
        (LINES, {"product": "goods"}, "no column 'goods' for --product"),
        (LINES.drop("item"), {"trade": "trade"}, "--trade needs the goods"),
    ],
)
def test_what_is_unclear_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        read(frame, **options)


def test_each_habit_is_counted():
    rows = [
        (1, "tea", 20.0, 0, "sale"), (2, "tea", 49.0, 0, "sale"), (2, "jam", 0.5, 2, "sale"),
        (3, "jam", 7.0, 0, "void"), (4, "jam", -7.0, 0, "sale"), (7, "tea", 33.0, 0, "sale"),
    ]  # fmt: skip
    day = pl.DataFrame(rows, ["receipt", "product", "amount", "discount", "status"], orient="row")
    days = pl.DataFrame({"date": [datetime.date(2024, 1, at) for at in range(1, 6)]})
    counts = habits(pl.DataFrame({"till": ["A", "B"]}).join(days, how="cross").join(day, how="cross"), id="till")
    each = dict(lines=6, sold=4, voids=1, refunds=1, discounts=1, receipts=3, gaps=1, round=1, near_limit=1)  # noqa: C408
    assert {name: counts[name] / 10 for name in each} == each


def test_tallies_of_parts_merge_into_those_of_the_whole():
    readings = read_readings(LINES)
    odd = pl.col("time").dt.hour() % 2 == 1
    parts = [tally(readings.lines.filter(side), readings.layout) for side in (odd, ~odd)]
    whole, merged = tally(readings.lines, readings.layout), Tallies.merged(parts)
    assert_frame_equal(merged.goods, whole.goods, check_row_order=False)
    assert_frame_equal(merged.habits.drop("gaps"), whole.habits.drop("gaps"), check_row_order=False)


def test_tallies_are_bounded_and_keep_their_totals():
    lines = simulate_lines(3, 4, cheats=0, receipts=300).lines.with_row_index()
    lines = lines.with_columns(item=pl.format("p{}", "index"), cashier=pl.format("c{}", "receipt")).drop("index")
    tallies = read(lines, id="till").tallies
    goods, worked = tallies.goods.collect(), tallies.habits.collect()
    assert goods.group_by("entity", "slot").len()["len"].max() == MOST_GOODS + 1
    assert worked.group_by("entity", "slot").agg(pl.n_unique("operator"))["operator"].max() == MOST_OPERATORS + 1
    assert (goods["lines"].sum(), worked["lines"].sum()) == (len(lines.filter(type="sale")), len(lines))
    assert_frame_equal(read(lines.reverse(), id="till").tallies.goods, tallies.goods, check_row_order=False)
