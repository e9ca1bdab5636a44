"""Each page is opened and printed in Firefox."""

import re

import pytest
from browser import pdf_text, sheets
from firefox import firefox
from report.pages import CHEAT, PAGES, address_of, missing_from, shops
from shown_fleets import save_run

from oddfleet.api.review import review


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


def printed(tab, address, selector):
    texts = tab.open(address, selector)
    pdf = tab.pdf()
    assert any(texts) and missing_from(pdf_text(pdf), texts) == []
    assert tab.errors == []
    return pdf


@pytest.mark.parametrize("name", PAGES)
def test_a_page_prints_whole(tab, tmp_path, name):
    shown = PAGES[name]()
    pdf = printed(tab, address_of(shown, tmp_path), shown.selector)
    assert name in ("list", "evaluation") or re.search(rb"/Subtype\s*/Image", pdf), "the charts are missing"
    assert name != "case" or sheets(pdf) == 1


def test_the_review_prints_its_list_and_a_case(tab, tmp_path):
    save_run(shops(), tmp_path)
    with review(tmp_path, browser=False) as server:
        printed(tab, server.url, "#ranking td.reason")
        assert sheets(printed(tab, f"{server.url.partition('#')[0]}#case={CHEAT}", PAGES["case"]().selector)) == 1
