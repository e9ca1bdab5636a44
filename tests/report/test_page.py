import json

import numpy as np
from browser import browser as browser
from browser import page as page
from shown_fleets import MARKUP, tills

from oddfleet.report.fleet import render_fleet
from oddfleet.report.page import compact, in_notebook, to_json


def test_data_becomes_strict_json():
    data = {"a": np.array([1.5, np.nan, np.inf]), "b": np.int64(3), "c": np.datetime64("2024-01-02"), "d": (True, None)}
    assert json.loads(to_json(data)) == {"a": [1.5, None, None], "b": 3, "c": "2024-01-02", "d": [True, None]}


def test_compact_keeps_significant_digits_in_few_letters():
    assert to_json(compact([[123456.7, 0.00012346], [np.nan, -1.23456]])) == "[[123500,0.0001235],[null,-1.235]]"


def test_the_report_works_in_a_notebook_and_cannot_reach_it(page, tmp_path):
    (path := tmp_path / "notebook.html").write_text(
        f"<meta charset=utf-8><title>notebook</title>{in_notebook(render_fleet(tills()))}", "utf-8"
    )
    page.goto(path.as_uri())
    frame = page.frame_locator("iframe")
    frame.get_by_role("button", name=MARKUP).click()
    assert frame.locator("#case-view h1").inner_text() == MARKUP
    frame.get_by_role("button", name="The fleet").click()
    assert frame.get_by_role("heading", name="Data quality").is_visible()
    assert page.frames[1].evaluate("origin") == "null"
    assert (page.title(), page.url) == ("notebook", path.as_uri())
