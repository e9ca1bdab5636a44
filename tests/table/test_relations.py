"""What an auditor sees at once."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from sample_tables import changed, expenses, sales

from oddfleet import scan_table


def flags(frame, **options):
    return dict(scan_table(frame, **options).ranking.filter("flagged").select("row", "reason").rows())


def with_copies(frame, row, *changes):
    copies = [changed(frame[row], 0, claim=f"X-{number}", **cells) for number, cells in enumerate(changes)]
    return pl.concat([frame, *copies])


@pytest.mark.parametrize("seed", range(3))
def test_a_misfiled_vendor_and_two_extra_zeros_are_the_only_flags(seed):
    frame = changed(expenses(seed=seed), 7, vendor="Inkwell", category="Meals", amount=48.2)
    found = flags(changed(frame, 90, vendor="Deli", category="Meals", amount=2150))
    assert sorted(found) == [7, 90]
    assert found[7].startswith("category is Meals, expected Office Supplies for vendor Inkwell")
    assert found[90].startswith("amount is 2150, expected about 2")


def test_honest_rows_get_no_flags_and_no_date_or_clerk_is_blamed():
    ranking = scan_table(expenses()).ranking
    assert not ranking["flagged"].any()
    assert not ranking["reason"].str.contains("date is|clerk is").any()
    assert (ranking["reason"][100:] == "nothing stands out").all()


def test_a_rare_category_that_nothing_predicts_is_called_rare():
    ranking = scan_table(changed(expenses(3000), 7, clerk="Zed")).ranking
    assert ranking.filter(row=7)["reason"][0].startswith("clerk is Zed, as in no other row")


def test_a_vendor_that_sells_two_kinds_breaks_no_rule():
    frame = expenses(1500)
    both = (pl.col("vendor") == "Motel") & (pl.int_range(pl.len()) % 8 == 0)
    assert not flags(frame.with_columns(category=pl.when(both).then(pl.lit("Travel")).otherwise("category")))


@pytest.mark.parametrize("train", [None, sales(seed=0)[1000:]])
def test_a_wrong_unit_price_comes_before_a_large_honest_sale(train):
    frame = sales()[: 3000 if train is None else 1000]
    product, quantity, value = frame.row(5)
    frame = changed(frame, 5, value=round(value / 5, 2))
    frame = changed(frame, 6, quantity=500, value=round(500 * frame["value"][6] / frame["quantity"][6], 2))
    ranking = scan_table(frame, train).ranking
    start, given = ranking["reason"][0].split(";")[0].split(" for ")
    assert (ranking["row"][0], given) == (5, f"quantity {quantity:.0f} and product_id {product}")
    assert float(start.split("about ")[1]) == pytest.approx(value, rel=0.3)
    assert not ranking.filter(row=6)["flagged"][0]


def test_a_vendor_seen_once_is_judged_by_its_category():
    assert "for category Meals" in flags(changed(expenses(), 7, vendor="Kiosk", category="Meals", amount=2400))[7]


def test_a_negative_amount_escapes_no_check():
    assert flags(changed(expenses(), 7, amount=-90_000))[7].startswith("amount is -90000")


def test_a_second_price_that_many_pay_is_no_mistake():
    random = np.random.default_rng(0)
    item = random.integers(0, 6, 2000)
    price = (3.0 + 2 * item) * np.where((item == 0) & (random.random(2000) < 0.1), 1.5, 1)
    frame = pl.DataFrame({"item": [f"drink {number}" for number in item], "price": price})
    assert list(flags(changed(frame, 3, item="drink 5", price=1.3))) == [3]


@pytest.mark.parametrize(("days", "when"), [(0, "on the same day"), (1, "within 1 day")])
def test_a_payment_made_twice_names_the_other_row(days, when):
    frame = expenses(200)
    found = flags(with_copies(frame, 50, {"date": frame["date"][50] + timedelta(days)}))
    assert sorted(row for row in found if "twice" in found[row]) == [50, 200]
    assert f"as in row 50, {when}: perhaps paid twice" in found[200]


def test_a_monthly_fee_is_no_repeat_until_it_is_paid_twice():
    frame = expenses(200)
    months = [{"date": frame["date"][0] + timedelta(30 * month)} for month in range(1, 6)]
    assert not flags(with_copies(frame, 0, *months))
    assert sorted(list(flags(with_copies(frame, 0, *months, months[2])))[:2]) == [202, 205]


def test_payments_just_under_a_limit_are_one_split():
    parts = [{"vendor": "Skyways", "category": "Travel", "amount": amount} for amount in (990, 975.5, 998)]
    found = flags(with_copies(expenses(), 50, *parts))
    assert sorted(found) == [400, 401, 402]
    assert "just under 1000, as in row 401, row 402, on the same day: perhaps a split payment" in found[400]


def test_a_named_group_is_judged_among_its_own():
    random = np.random.default_rng(0)
    bulk = np.arange(2000) < 60
    frame = pl.DataFrame(
        {
            "customer": np.where(bulk, "wholesale", "retail"),
            "quantity": np.where(bulk, random.poisson(60, 2000), 1 + random.poisson(2, 2000)),
            "price": (np.where(bulk, 6, 10) * random.lognormal(0, 0.1, 2000)).round(2),
        }
    )
    result = scan_table(frame)
    assert not result.ranking["flagged"].any()
    assert "60 rows where 'customer' is 'wholesale'" in " ".join(result.notes)
    found = flags(changed(changed(frame, 3, quantity=600), 99, quantity=60, price=6))
    assert sorted(found) == [3, 99]
    assert found[3].startswith(("quantity is 600, expected about 5", "quantity is 600, expected about 6"))


@pytest.mark.parametrize("more", [0.03, 0.08, 0.2])
def test_buying_two_is_ordinary_and_two_hundred_is_not(more):
    random = np.random.default_rng(0)
    item, count = random.integers(0, 5, 600), random.geometric(1 - more, 600)
    gross = count * (5 + item + random.choice([0, 0.5, 1, 3], 600))
    frame = pl.DataFrame({"item": [f"drink {number}" for number in item], "qty": count, "gross": gross})
    frame = frame.with_columns(net="gross", tax=(pl.col("gross") * 0.07).round(2))
    assert not flags(frame)
    assert list(flags(changed(frame, 3, item="drink 0", qty=200, gross=1000, net=1000, tax=70))) == [3]


def test_neither_the_order_of_rows_nor_the_spelling_of_keys_matters():
    frame = sales().with_row_index("sale_no")
    other = frame.with_columns(product_id=90_000 - pl.col("product_id")).sample(fraction=1, shuffle=True, seed=0)
    ours, theirs = (scan_table(table).ranking.sort("sale_no")["score"] for table in (frame, other))
    np.testing.assert_allclose(ours, theirs, atol=1e-8)


def test_spending_that_a_bank_writes_as_negative_is_checked_alike():
    frame = with_copies(changed(expenses(), 90, vendor="Deli", category="Meals", amount=2150), 50, {})
    found = flags(frame.with_columns(-pl.col("amount")))
    assert sorted(found) == [50, 90, 400]
    assert found[90].startswith("amount is -2150, expected about -2")
