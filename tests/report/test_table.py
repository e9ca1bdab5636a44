import numpy as np
import polars as pl
from browser import browser as browser
from browser import page as page
from browser import show
from playwright.sync_api import expect
from report.pages import wide_table
from sample_tables import changed, orders

from oddfleet import scan_table
from oddfleet.report.table import page as report

MARKUP = "<img src=x onerror=alert(1)></script>"


def test_the_report_draws_filters_and_keeps_text_as_text(page, tmp_path):
    frame = changed(orders(300), 9, km=5000, order=MARKUP).rename({"km": f"km {MARKUP}"})
    show(page, scan_table(frame).to_html(), tmp_path)
    first = page.locator("#cases tbody tr").first
    assert f"km {MARKUP} is 5000, expected about" in first.inner_text().replace("5,000", "5000")
    assert first.locator("svg .seen").count() == first.locator("svg .expected").count() == 1
    first.click()
    assert page.locator("img").count() == 0
    assert page.locator("#scores canvas").is_visible()
    page.get_by_label("Search").fill("onerror")
    expect(page.locator("#cases tbody tr").first).to_contain_text("Row 9")


def test_an_opened_row_leads_with_its_blamed_cell_however_far_right_that_is(page, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_CELLS", 40)
    show(page, wide_table().to_html(), tmp_path)
    page.get_by_role("button", name="Row 9", exact=True).press("Enter")
    cell = page.locator(".under .pairs div").first
    expect(cell).to_have_class("blamed-cell")
    assert cell.locator("dt").inner_text() == "km" and float(cell.locator("dd").inner_text().replace(",", "")) == 5000
    page.keyboard.press("Enter")
    expect(page.locator(".under")).to_have_count(0)


def test_a_columns_name_finds_only_the_rows_whose_reason_names_it(page, tmp_path):
    show(page, wide_table().to_html(), tmp_path)
    page.get_by_label("Search").fill("km")
    named = wide_table().ranking.head(100).filter(pl.col("reason").str.contains("km"))
    assert page.locator("#cases td.row button").all_inner_texts() == [f"Row {row}" for row in named["row"]]
    assert 0 < len(named) < 50


def test_a_categorys_picture_names_the_values_and_counts_them(page, tmp_path):
    towns = np.resize(["Paris", "Lyon", "Berlin", "Bonn", "Madrid", "Paris"], 600)
    countries = {"Paris": "FR", "Lyon": "FR", "Berlin": "DE", "Bonn": "DE", "Madrid": "ES"}
    frame = pl.DataFrame({"town": towns, "country": [countries[town] for town in towns]})
    frame = changed(frame.with_columns(language=pl.col("country").str.to_lowercase()), 0, country="ES")
    show(page, scan_table(frame).to_html(), tmp_path)
    picture = page.locator("#cases tbody tr").first.locator("figure", has_text="country")
    assert picture.locator(".category").all_text_contents() == ["○FR299", "DE200", "▲ES101"]


def test_a_row_of_a_file_is_named_and_found_by_its_line(page, tmp_path):
    changed(orders(300), 9, km=5000).write_csv(path := tmp_path / "orders.csv")
    show(page, scan_table(path).to_html(), tmp_path)
    page.get_by_label("Search").fill("11")
    expect(page.locator("#cases td.row button").first).to_have_text("Line 11")
