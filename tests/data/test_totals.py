"""A guess never changes a total: what is read adds up to the input's total, less exactly what the notes list."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from data.exports import START, meters, noted, read, tills

from oddfleet import InputError

DAY = dt.timedelta(1)


def sales(random, rate, days=60, prices=None, clock=False):
    counts = random.poisson(rate, (12, days))
    shop, day = (np.repeat(axis, counts[counts > 0]) for axis in np.nonzero(counts))
    seconds = day * 86_400 + clock * random.integers(8 * 3600, 20 * 3600, len(day))
    amounts = random.lognormal(4, 0.8, len(day)).round(2) if prices is None else random.choice(prices, len(day))
    when = pl.Series(np.datetime64(START, "us") + seconds * 10**6)
    return pl.DataFrame({"shop": [f"S{n}" for n in shop], "date": when if clock else when.dt.date(), "amount": amounts})


def bills(random, gaps=(20, 42), count=30):
    lengths = random.integers(*gaps, (count, 14))
    ends = np.datetime64("2023-01-01") + lengths.cumsum(1)
    return pl.DataFrame(
        {
            "account": np.repeat([f"A{n}" for n in range(count)], 14),
            "from": (ends - lengths + 1).ravel(),
            "to": ends.ravel(),
            "amount": 10.0 * lengths.ravel(),
        }
    )


def an_export(random):
    """Rows with an id, a date and an amount, and the options to read them with."""
    kind = random.integers(5)
    if kind == 0:
        frame = tills(50, seed=random.integers(99)).select(shop="till", date="date", amount="revenue")
    elif kind == 1:
        frame = meters(24 * 9 + random.integers(24)).select(shop="meter", date="time", amount="kwh")
    elif kind == 2:
        frame = bills(random, count=12).select(shop="account", date="to", amount="amount")
    else:
        prices = [None, None, [2.5], [2.5, 4.0, 9.99]][random.integers(4)]
        frame = sales(random, random.choice([0.1, 0.5, 3]), prices=prices, clock=random.random() < 0.3)
    options = {"id": "shop"}
    if kind == 4:
        frame, options = (
            frame.with_row_index("invoice_no"),
            options | {"amount": "amount"} if random.random() < 0.5 else options,
        )
    return frame, options | ({"every": "1w"} if kind != 2 and random.random() < 0.3 else {})


def with_mishaps(frame, random):
    def some(count):
        return frame.sample(count, seed=int(random.integers(99)))

    middle = frame["date"].sort()[len(frame) // 2]
    extras = [
        some(3),
        some(2).with_columns(amount=pl.col("amount") + 7),
        some(2).with_columns(shop=pl.lit(None, pl.String)),
        some(2).with_columns(date=pl.lit(None, frame["date"].dtype)),
        some(1).with_columns(pl.col("date").dt.offset_by("20y")),
        some(2).with_columns(amount=-pl.col("amount")),
        frame.filter(pl.col("date").is_between(middle, middle + 5 * DAY)),
    ]
    parts = [frame, *(extra for extra in extras if random.random() < 0.3)]
    return parts if random.random() < 0.4 else [pl.concat(parts).sample(fraction=1, shuffle=True, seed=0)]


def accounted_for(panel):
    return np.nansum(panel.values[:, 0]) + sum(note.lost or 0 for note in panel.notes)


@pytest.mark.parametrize("seed", range(40))
def test_what_is_read_and_what_is_listed_add_up_to_the_input(seed):
    random = np.random.default_rng(seed)
    frame, options = an_export(random)
    parts = with_mishaps(frame, random)
    try:
        panels = [read(parts, **options)]
    except InputError as refusal:
        assert "id 'shop'" in str(refusal) and "--repeats sum" in str(refusal)
        panels = [read(parts, **options, repeats=how) for how in ("sum", "last")]
    for panel in panels:
        assert accounted_for(panel) == pytest.approx(pl.concat(parts)["amount"].sum(), abs=0.01)
        assert all(f"{round(note.lost, 3):,.15g} off the total" in str(note) for note in panel.notes if note.lost)


@pytest.mark.parametrize("rate", [0.03, 0.2, 0.5, 1, 8])
@pytest.mark.parametrize("prices", [None, [2.5], [2.5, 4.0, 9.99]])
def test_every_single_sale_counts(rate, prices):
    frame = sales(np.random.default_rng(1), rate, 200, prices)
    assert np.nansum(read(frame).values) == pytest.approx(frame["amount"].sum())


def test_two_tills_with_one_price_are_not_each_others_copies():
    files = [sales(np.random.default_rng(seed), 12, 20, [2.5]) for seed in (1, 2)]
    assert np.nansum(read(files).values) == pl.concat(files)["amount"].sum()


def test_an_invoice_number_tells_a_second_sale_from_a_copy():
    frame = tills().select("till", "date", "revenue").with_row_index("invoice_no")
    second = frame[3].with_columns(invoice_no=pl.lit(999, pl.UInt32))
    panel = read(pl.concat([frame, second, frame[9]]), id="till")
    assert panel.values.sum() == pytest.approx(frame["revenue"].sum() + second["revenue"][0])


def test_lone_twins_among_sparse_sales_are_refused():
    frame = sales(np.random.default_rng(0), 0.2).unique(["shop", "date"])
    with pytest.raises(InputError, match="--repeats sum"):
        read(pl.concat([frame, frame[5]]))


@pytest.mark.parametrize("minutes", [15, 60])
def test_the_hour_that_comes_twice_counts_twice_without_offsets_too(minutes):
    frame = meters(72 * 60 // minutes, minutes, dt.datetime(2024, 10, 26))
    again = frame.filter(pl.col("time").dt.day() == 27, pl.col("time").dt.hour() == 2)
    both = pl.concat([frame, again.with_columns(kwh=pl.when(pl.col("meter") == "M0").then("kwh").otherwise(0.7))])
    assert read(both).values.sum() == pytest.approx(both["kwh"].sum())
    differing = both.filter(pl.col("meter") != "M0")
    assert read(pl.concat([differing, differing])).values.sum() == pytest.approx(differing["kwh"].sum())


@pytest.mark.parametrize("columns", [("from", "to"), ("to",)])
@pytest.mark.parametrize("gaps", [(20, 42), (27, 35), (10, 60), (50, 72)])
def test_bills_are_shared_among_the_months_that_they_cover(columns, gaps):
    frame = bills(np.random.default_rng(0), gaps)
    panel = read(frame.select("account", *columns, "amount"))
    days = np.diff(panel.calendar.times).astype(int)
    daily = panel.values[:, 0, :-1] / days
    assert np.isfinite(daily).sum(axis=1).min() >= 8 and np.nanmedian(daily) == pytest.approx(10)
    assert np.nanquantile(np.abs(daily[:, 2:] - 10), 0.9) < 1e-9 and accounted_for(panel) == pytest.approx(
        frame["amount"].sum()
    )


def test_rent_that_is_paid_around_the_turn_of_the_month_stays_as_paid():
    frame = tills(24).select("till", rent=pl.lit(500.0) + pl.int_range(pl.len()) % 7)
    months = np.tile(np.datetime64("2023-01") + np.arange(24), 6).astype("M8[D]")
    frame = frame.with_columns(date=months + np.random.default_rng(0).integers(-2, 3, len(frame)))
    np.testing.assert_array_equal(read(frame).values.ravel(), frame["rent"])


def test_rows_with_no_date_are_listed_with_their_amount():
    frame = tills()
    panel = read(pl.concat([frame, frame[0].with_columns(date=None, revenue=1234.5)], how="vertical_relaxed"))
    assert noted(panel, "1 row with no time", "1,234.5 off the total")


def test_a_refund_of_999_is_no_placeholder():
    frame = sales(np.random.default_rng(0), 1, prices=[499.0, 999.0, 1299.0, 20.0])
    frame = pl.concat([frame, frame[:3].with_columns(amount=-999.0)])
    assert np.nansum(read(frame).values) == frame["amount"].sum()
