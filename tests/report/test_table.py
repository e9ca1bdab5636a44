from browser import browser, page  # noqa: F401
from sample_tables import changed, orders

from oddfleet import scan_table

MARKUP = "<img src=x onerror=alert(1)></script>"


def test_the_report_draws_filters_and_keeps_text_as_text(page, tmp_path):  # noqa: F811
    frame = changed(orders(300), 9, km=5000, order=MARKUP).rename({"km": f"km {MARKUP}"})
    page.goto(scan_table(frame).save(tmp_path)[1].as_uri())
    first = page.locator("#cases tbody tr").first
    assert f"km {MARKUP} is 5000, expected about" in first.inner_text()
    assert first.locator("svg .seen").count() == first.locator("svg .expected").count() == 1
    assert page.locator("img").count() == 0
    assert page.locator("#scores canvas").is_visible()
    page.get_by_label("Search").fill("is 5000")
    assert page.locator("#cases tbody tr:visible").count() == 1
