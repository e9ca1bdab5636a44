import json
import re

import numpy as np
from browser import browser, page  # noqa: F401
from playwright.sync_api import expect
from series_samples import hourly, noise, seasonal, spiked

from oddfleet import scan_series
from oddfleet.report.series import page as report

MARKUP = "</script><img src=x onerror=alert(1)>"


def show(tab, result, folder):
    tab.goto(result.save(folder)[-1].as_uri())


def test_an_event_zooms_the_plots_and_names_stay_text(page, tmp_path):  # noqa: F811
    others = {f"other {number}": noise(seed=number) for number in range(1, 6)}
    show(page, scan_series(hourly(**others, **{MARKUP: spiked(500)})), tmp_path)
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


def test_a_clean_series_says_so(page, tmp_path):  # noqa: F811
    show(page, scan_series(seasonal(), 500), tmp_path)
    assert page.inner_text("h1") == "No odd stretches" and page.locator("canvas").count() == 2


def test_thinning_keeps_the_highs_and_lows(monkeypatch):
    monkeypatch.setattr(report, "_POINTS", 200)
    series = 1e6 + noise()
    text = re.search(r'id="data">(.*?)</script>', scan_series(series).to_html())[1]
    values = json.loads(text)["channels"][0]["values"]
    assert len(values) <= 102
    np.testing.assert_allclose([min(values), max(values)], [series.min(), series.max()], atol=0.01, rtol=0)
