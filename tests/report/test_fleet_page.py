"""report.html in a real browser. The `page` fixture fails any test in which a script fails or a request leaves."""

import re

import numpy as np
import polars as pl
import pytest
from browser import browser as browser
from browser import overflows, pages_printed, show
from browser import page as page
from playwright.sync_api import expect
from shown_fleets import MARKUP, meters, noisy_fleet, tills, times_of

import oddfleet
from oddfleet.report.fleet import render_fleet


def listed(page):
    return page.locator("#ranking td.entity button").all_inner_texts()


def test_search_filter_and_sort(page, tmp_path):
    ranking = tills().ranking
    show(page, render_fleet(tills()), tmp_path)
    expect(page.locator("#headline h1")).to_have_text(f"{ranking['flagged'].sum()} of 80 entities are flagged")
    assert listed(page) == ranking["entity"].to_list()
    assert page.locator("#ranking svg.spark").count() == 80
    page.get_by_label("Flag", exact=True).select_option("flagged")
    page.get_by_role("button", name="Shortfall").click()
    assert listed(page) == ranking.filter("flagged").sort("shortfall", descending=True)["entity"].to_list()
    page.get_by_label("Flag", exact=True).select_option("any")
    page.fill("#search", "t0042")
    assert listed(page) == ["T0042"]
    page.fill("#search", "no such thing")
    expect(page.locator("#ranking")).to_contain_text("Nothing matches")


def test_markup_stays_text_and_nothing_but_the_file_is_loaded(page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    path = show(page, render_fleet(tills()), tmp_path)
    page.get_by_role("button", name=MARKUP).click()
    page.reload()
    expect(page.locator("#case-view h1")).to_have_text(MARKUP)
    expect(page.locator("#case-view .site")).to_have_text("town: <i>Ely</i>")
    page.get_by_role("button", name="The fleet").click()
    assert page.locator("img").count() == 0 and "flagged" in page.title()
    assert {url.partition("#")[0] for url in requests} == {path.as_uri()}
    assert "default-src 'none'" in (policy := page.get_attribute("meta[http-equiv]", "content"))
    assert "connect-src" not in policy


def test_the_keyboard_alone_reaches_a_case_and_comes_back(page, tmp_path):
    entities = tills().ranking["entity"]
    show(page, render_fleet(tills()), tmp_path)
    for key in ("/", "Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#case-view h1")).to_have_text(entities[1])
    page.keyboard.press("j")
    expect(page.locator("#case-view h1")).to_have_text(entities[2])
    chart = page.locator(".charts .chart").last
    before = chart.screenshot()
    page.locator(".charts .chart").first.press("+")
    assert chart.screenshot() != before
    page.keyboard.press("Escape")
    expect(page.locator(":focus")).to_have_text(entities[2])


@pytest.mark.parametrize("scanned", [tills, meters])
def test_every_view_fits_a_phone_and_a_case_fits_one_page(page, tmp_path, scanned):
    page.set_viewport_size({"width": 360, "height": 700})
    show(page, render_fleet(scanned()), tmp_path)
    for view in ("The fleet", "Ranked list", "Case"):
        page.get_by_role("navigation").get_by_role("button", name=view).click()
        assert not overflows(page)
    for heading in ("Readings against", "Calendar of", "closest honest peers", "What drove the score"):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    expect(page.locator("#case-view")).to_contain_text("A column is a " + ("day" if scanned is meters else "week"))
    assert pages_printed(page) == pages_printed(page, "A4") == 1


@pytest.mark.parametrize(
    ("times", "shape", "calendar"),
    [
        (times_of("2021-01-04", 7, 110, "D"), {}, "A row is a year"),
        (times_of("2019-01", 1, 48, "D"), {}, "A row is a year"),
        (np.arange(1, 61), {"entities": 3}, "Time runs down"),
        (times_of("2024-03-04T00", 1, 24 * 4, "us"), {}, "A column is a day"),
        (times_of("2024-01-01", 1, 40, "D"), {"channels": 14}, "A column is a week"),
    ],
    ids=["weeks", "months", "three entities on numbered steps", "four days of hours", "many channels"],
)
def test_other_calendars_and_entities_without_history(page, tmp_path, times, shape, calendar):
    readings = noisy_fleet(times, **shape)
    zero = readings.filter(id="e01").with_columns(pl.exclude("id", "time") * 0, id=pl.lit("zero"))
    readings = pl.concat([readings, zero, readings.tail(3).with_columns(id=pl.lit("new"))])
    show(page, render_fleet(oddfleet.scan(readings, id="id", time="time").run), tmp_path)
    for entity, words in (("new", "Too little history"), ("zero", "Always zero"), ("e00", calendar)):
        page.get_by_role("button", name="Ranked list").click()
        page.get_by_role("button", name=entity, exact=True).click()
        expect(page.locator("#case-view")).to_contain_text(words)
        assert not re.search("NaN|undefined|null|Infinity", page.inner_text("main"))
    assert pages_printed(page) == 1
    page.get_by_role("button", name="The fleet").click()
    assert not re.search("NaN|undefined|null|Infinity", page.inner_text("main"))
