"""The whole-column parsers."""

import datetime as dt

import polars as pl
import pytest

from oddfleet import InputError
from oddfleet.data.files.table import find_time_column, parse_numbers, parse_times
from oddfleet.data.options import FileOptions


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1 234,5", "1'000", "−3"], [1234.5, 1000, -3]),
        (["12,34,567.5", "１２"], [1234567.5, 12]),
        (["$1,200.50", "($30.00)", "-$5", "$ (7.00)", "$-"], [1200.5, -30, -5, -7, 0]),
        (["12,5 €", "3,25- €"], [12.5, -3.25]),
        (["12.3%", "5 %"], [0.123, 0.05]),
        (["1.5 kWh", "2kWh", "#DIV/0!"], [1.5, 2, None]),
        (["1,5E+03", "2,5e-1"], [1500, 0.25]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["987", *(f"1.{n}0" for n in range(10, 20))], [987, *range(1100, 1200, 10)]),
    ],
)
def test_numbers(texts, expected):
    assert parse_numbers(pl.Series(texts)).to_list() == expected


@pytest.mark.parametrize(
    "texts", [["T1", "T2"], ["85123A", "71053B"], ["2024-01-02"], ["1.2.3"], ["5 kWh", "1 MWh"], ["10:30"]]
)
def test_text_is_not_numbers(texts):
    assert parse_numbers(pl.Series(texts)) is None


def test_a_lone_comma_before_three_digits_is_ambiguous():
    with pytest.raises(InputError, match="--decimal"):
        parse_numbers(pl.Series(["1,234", "2,345"]))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *(
            (text, "2024-03-05")
            for text in ("5 März 2024", "5 марта 2024 г.", "March 5th, 2024", "05MAR2024", "5.3.2024")
        ),
        *(
            (text, "2024-03-05")
            for text in ("5 de marzo de 2024", "2024-W10-2", "20240305", 20240305, 45356, 1709596800)
        ),
        *((text, "2024-03-01") for text in ("2024-03", "Mar-24", "03/2024", "2024年3月", "2024M03", 202403)),
        *(
            (text, "2024-03-05 13:30")
            for text in ("2024-03-05T13:30:00Z", "2024-03-05 13:30:00-0500", "Mar 5 2024 1:30 PM")
        ),
        *(
            (text, "2024-03-05 13:30")
            for text in (45356.5625, "45356,5625", 1709645400000, 202403051330, "20240305T133000")
        ),
        ("2024-03-04 24:00", "2024-03-05"),
        ("2024-03-05 12:10 a.m.", "2024-03-05 00:10"),
        ("2024-Q2", "2024-04-01"),
    ],
)
def test_times(cell, expected):
    assert parse_times(pl.Series([cell])).cast(pl.Datetime).item() == dt.datetime.fromisoformat(expected)


def test_monthly_dates_are_not_days_of_january():
    months = [dt.date(year, month, 1) for year in (2023, 2024) for month in range(1, 13)]
    for pattern in ("%m/%d/%Y", "%d/%m/%Y"):
        texts = pl.Series([month.strftime(pattern) for month in months])
        assert parse_times(texts).to_list() == months
        with pytest.raises(InputError, match="--date-order"):
            parse_times(texts[:12])


def test_mixed_orders_are_refused():
    with pytest.raises(InputError, match="mixes day-first"):
        parse_times(pl.Series(["25/01/2024", "01/26/2024", "01/02/2024"]))


def test_a_pattern_and_a_zone():
    assert parse_times(pl.Series(["2024|065"]), FileOptions(date_format="%Y|%j")).item() == dt.date(2024, 3, 5)
    zurich = FileOptions(timezone="Europe/Zurich")
    assert parse_times(pl.Series(["2024-07-01T10:00Z"]), zurich).item() == dt.datetime(2024, 7, 1, 12)
    with pytest.raises(InputError, match="--timezone"):
        parse_times(pl.Series([1709645400]), FileOptions(timezone="Mars"))


def test_numbers_are_the_time_only_if_named_or_evenly_stepped():
    amounts, serials = [45_310, 41_000, 52_007, 48_113, 45_000, 39_999], list(range(45_300, 45_306))
    assert find_time_column(pl.DataFrame({"a": amounts, "b": range(6)})) is None
    assert find_time_column(pl.DataFrame({"a": amounts, "b": serials})) == "b"
    assert find_time_column(pl.DataFrame({"date": amounts, "meter": serials})) == "date"
