"""What an update refuses, and what it must let pass. The checks need a history and no model."""

import datetime

import numpy as np
import polars as pl
import pytest
from fleet.shops import day

from oddfleet.daily.feed.taking import Feed, take_in
from oddfleet.daily.horizon import latest
from oddfleet.data.options import ReadOptions
from oddfleet.engines.opening import open_fleet
from oddfleet.engines.survey import Settled
from oddfleet.errors import SuspectFeedError

TILLS, STORED = 150, 100
till, date, revenue, receipts = map(pl.col, ("till", "date", "revenue", "receipts"))


def tills(noise=0.07):
    rng = np.random.default_rng(0)
    trade = rng.lognormal(5, 0.4, (TILLS, 1)) * np.resize([1, 1, 1, 1, 1.2, 1.3, 0.4], 200)
    count = rng.poisson(trade * rng.lognormal(0, noise, trade.shape))
    takings = count * rng.lognormal(2.3, 0.2, (TILLS, 1)) * rng.lognormal(0, 0.04, trade.shape)
    who, when = np.indices(trade.shape).reshape(2, -1)
    ids, dates = [f"T{number:03}" for number in who], np.datetime64(day(0)) + when
    return pl.DataFrame({"till": ids, "date": dates, "revenue": takings.ravel().round(2), "receipts": count.ravel()})


ROWS = tills()


def days(start, stop=None, rows=ROWS):
    return rows.filter(date.is_between(day(start), day((stop or start + 1) - 1)))


def history_of(rows, place, **options):
    with open_fleet(rows, ReadOptions(**options), "memory", None, Settled(), None, lambda step: None) as fleet:
        return fleet.stored(place)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return history_of(days(0, STORED), tmp_path_factory.mktemp("history"))


def taken(history, rows, *accept):
    return take_in(Feed(rows, {}, accept=accept), history, {})


def some(changed, unchanged, below="T030"):
    return pl.when(till < below).then(changed).otherwise(unchanged)


SUSPECT = {
    "cents": (days(100).with_columns(revenue * 100), "units", "'revenue' is about (9\\d|100|110) times"),
    "thousands": (days(100).with_columns(revenue / 1000), "units", "1/"),
    "tenfold": (days(100).with_columns(revenue * 10), "units", "times the usual"),
    "both channels": (days(100).with_columns(revenue * 1000, receipts * 1000), "units", "another unit"),
    "one region in cents": (days(100).with_columns(some(revenue * 100, revenue)), "units", "for 20% of"),
    "a tenth of the fleet in cents": (days(100).head(15).with_columns(revenue * 100), "units", "100%"),
    "one day of ten": (days(100, 110).with_columns(revenue * (1 + 99 * (date == day(104)))), "units", str(day(104))),
    "a month again in cents": (days(70, 101).with_columns(revenue * 100), "units,rewrites", "another unit"),
    "yesterday again with tax": (days(99, 101).with_columns(revenue * 1.19), "rewrites", "about 1.2 times"),
    "swapped": (days(100).rename({"revenue": "receipts", "receipts": "revenue"}), "columns,units", "look swapped"),
    "all ids respelled": (days(100).with_columns(till.str.replace("T", "T-")), "ids", "'T-000' looks like 'T000'"),
    "one id respelled": (days(100).with_columns(till.replace("T007", "T 7")), "ids", "'T 7' looks like 'T007'"),
    "other ids": (days(100).with_columns(till="shop " + till.str.slice(1)), "ids", "150 of its 150 ids are unknown"),
    "two rows ahead": (days(100).with_columns(some(day(131), date, "T002").alias("date")), "dates", "2 rows of 2"),
    "all a month ahead": (days(131), "dates", "no readings in between"),
    "all a month back": (days(100).with_columns(date=day(72)), "rewrites", "other values"),
    "years back": (days(100).with_columns(date=datetime.date(2014, 4, 10)), "dates", "far from the history"),
}


@pytest.mark.parametrize("case", SUSPECT)
def test_a_suspect_feed_is_refused_with_its_cause_and_the_option_that_accepts_it(history, case):
    rows, accept, cause = SUSPECT[case]
    with pytest.raises(SuspectFeedError, match=f"{cause}.* --accept {accept}$"):
        taken(history, rows)
    assert len(taken(history, rows, *accept.split(","))[0].touched) == rows["till"].n_unique()


HONEST = {
    "a day": days(100),
    "three months": days(100, 200),
    "after a missed week": days(107),
    "a month again": days(70, 101),
    "a holiday": days(100).with_columns(revenue / 12, receipts // 12),
    "a sale": days(100).with_columns(revenue * 6, receipts * 6),
    "closed": days(100).with_columns(revenue * 0, receipts * 0),
    "a price rise": days(100).with_columns(revenue * 1.3),
    "token sales at a few": days(100).with_columns(some(revenue / 200, revenue, "T008")),
    "yesterday completed": days(99).with_columns(revenue * np.linspace(1.05, 1.5, TILLS)),
    "corrections for a few": days(50, 100).filter(till < "T010").with_columns(revenue * 1.0 + (till < "T002") * 50),
    "new tills": pl.concat([days(100), days(100).head(40).with_columns(till="new " + till)]),
    "two new tills alone": days(80, 100).filter(till < "T002").with_columns(till="new " + till),
}


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_feed_passes(history, case):
    assert len(taken(history, HONEST[case])[0].touched)


def test_a_noisy_fleet_passes_day_after_day_and_its_cents_do_not(tmp_path):
    rows = tills(noise=1.2)
    history = history_of(days(0, STORED, rows), tmp_path)
    for today in range(STORED, STORED + 15):
        history = taken(history, days(today, rows=rows))[0].history
    with pytest.raises(SuspectFeedError, match="another unit"):
        taken(history, days(STORED + 15, rows=rows).with_columns(revenue * 100))


def test_what_was_accepted_once_goes_on_and_can_be_repaired(history):
    cents = days(100, 102).with_columns(revenue * 100)
    history = taken(history, days(100, rows=cents), "units")[0].history
    history = taken(history, days(101, rows=cents))[0].history
    assert taken(history, days(100, 102))[0].added.corrected == 2 * TILLS


def test_a_part_of_the_fleet_is_said_to_be_so(history):
    assert "only part of the fleet: 15 of 150" in " ".join(map(str, taken(history, days(100).head(15))[1]))
    assert "only part" not in " ".join(map(str, taken(history, days(100))[1]))


def test_the_first_day_of_a_month_is_no_drop(tmp_path):
    history = history_of(days(0, 182), tmp_path, every="1mo")
    appended = taken(history, days(182))[0]
    assert latest(appended.history, 99, appended.unfinished).times[-1].item() == datetime.date(2024, 6, 1)


def test_a_dial_keeps_its_first_reading_and_cannot_change_its_unit(tmp_path):
    dials = ROWS.select(till, date, revenue.cum_sum().over(till))
    history = history_of(days(0, STORED, dials).filter(till != "T000"), tmp_path, cumulative="revenue")
    with pytest.raises(SuspectFeedError, match="another unit"):
        taken(history, days(STORED, rows=dials).with_columns(revenue * 1000))
    history = taken(history, days(STORED, rows=dials))[0].history
    opening = history.panel(["T000", "T001"], history.contents.calendar).opening[:, 0]
    assert opening.tolist() == [days(STORED, rows=dials)["revenue"][0], days(0, rows=dials)["revenue"][1]]
