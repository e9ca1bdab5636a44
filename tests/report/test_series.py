import json
import re

import numpy as np
import polars as pl
from browser import browser as browser
from browser import page as page
from browser import show
from playwright.sync_api import expect
from report.pages import many_channels
from series_samples import hourly, noise, seasonal, spiked

from oddfleet import scan_series
from oddfleet.report.series import page as report

MARKUP = "</script><img src=x onerror=alert(1)>"


def marked(page):
    return page.locator("#charts h3:has(.badge) span:first-child").all_inner_texts()


def test_an_event_zooms_the_plots_and_names_stay_text(page, tmp_path):
    others = {f"other {number}": noise(seed=number) for number in range(1, 6)}
    show(page, scan_series(hourly(**others, **{MARKUP: spiked(500)})).to_html(), tmp_path)
    assert page.locator("#charts h3").first.inner_text() == MARKUP and page.locator("img").count() == 0
    assert page.locator("#charts canvas").count() == 5
    page.get_by_text("2 other channels").click()
    expect(page.locator("#folded canvas")).to_have_count(2)

    def time_at_left():
        page.locator("#charts .u-over").last.hover(position={"x": 2, "y": 20})
        return page.locator("#charts .readout").last.inner_text()

    assert time_at_left().startswith("1 Jan 2024")
    page.click("#events tbody tr")
    assert "reads 14." in page.inner_text("#chosen") and time_at_left().startswith("17 Jan 2024")
    page.click("#whole")
    assert time_at_left().startswith("1 Jan 2024")


def test_next_goes_through_every_event_and_shows_its_own_channels(page, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "PLOTTED_CHANNELS", 3)
    struck = many_channels().events["channels"].to_list()
    assert max(map(len, struck)) == 2 and len({name for names in struck for name in names}) > 3
    show(page, many_channels().to_html(), tmp_path)
    for channels in struck:
        page.get_by_role("button", name="Next").click()
        assert marked(page) == channels
        expect(page.locator("#charts .chart").first).to_be_in_viewport()
        for chart in page.locator("#charts .chart").all()[:-1]:
            chart.press("ArrowRight")
            expect(chart.locator(".readout")).to_contain_text("expected: 22,")
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    page.keyboard.press("k")
    page.reload()
    expect(page.locator("#chosen h2")).to_contain_text(f"Event {len(struck) - 1}:")
    assert marked(page) == struck[-2]


def test_a_reading_is_told_in_full(page, tmp_path):
    readings = (12_345_678 + 100 * spiked(500)).round(2)
    show(page, scan_series(hourly(flow=readings)).to_html(), tmp_path)
    page.keyboard.press("j")
    (chart := page.locator(".chart").first).press("ArrowRight")
    expect(chart.locator(".readout")).to_contain_text(
        f"21 Jan 2024 20:00 · flow: {readings[500]:,} · expected: 12,346,"
    )


def test_filters_choose_the_events_to_step_through(page, tmp_path):
    show(page, many_channels().to_html(), tmp_path)
    page.get_by_label("Channel", exact=True).select_option("pump 3")
    own = many_channels().events.filter(pl.col("channels").list.contains("pump 3"))
    expect(page.locator("#events tbody tr")).to_have_count(len(own))
    page.get_by_role("button", name="Next").click()
    assert "pump 3" in marked(page)


def test_a_clean_series_says_so(page, tmp_path):
    show(page, scan_series(seasonal(), 500).to_html(), tmp_path)
    assert page.inner_text("h1") == "No odd stretches" and page.locator("canvas").count() == 2


def test_thinning_keeps_the_highs_and_lows_and_every_reading_near_an_event(monkeypatch):
    monkeypatch.setattr(report, "_POINTS", 200)
    series = 1e6 + noise()
    series[700] += 12
    chart = json.loads(re.search(r'id="data">(.*?)</script>', scan_series(series).to_html())[1])["channels"][0]
    assert len(chart["values"]) <= 102 + 201 and set(range(600, 801)) <= set(chart["x"])
    np.testing.assert_allclose(chart["values"], series[chart["x"]], atol=0.01, rtol=0)
    assert {series.argmin(), series.argmax()} <= set(chart["x"])
