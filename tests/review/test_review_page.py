"""`oddfleet review` as an analyst meets it: the real command, in a real browser."""

import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from browser import browser as browser
from browser import page as page
from playwright.sync_api import expect
from shown_fleets import MARKUP, save_run, till_readings, tills

from oddfleet import InputError
from oddfleet.api.review import review
from oddfleet.store import verdicts

expect.set_options(timeout=60_000)


@pytest.fixture
def folder(tmp_path):
    save_run(tills(), tmp_path / "out")
    return tmp_path / "out"


@contextmanager
def command(folder):
    """Yield the address that the command prints, and end it as kill -9 does."""
    words = [sys.executable, "-m", "oddfleet", "review", str(folder), "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.strip() for line in process.stdout if line.startswith("http://127.0.0.1:"))
        finally:
            process.kill()


def find(page, entity):
    page.fill("#search", entity)
    expect(page.locator("#ranking tbody tr")).to_have_count(1)
    page.get_by_role("button", name=entity).click()
    expect(page.locator("#case-view h1")).to_have_text(entity)


def press(page, key, told):
    page.keyboard.press(key)
    expect(page.locator("#told")).to_contain_text(told)
    expect(page.locator("#judging")).not_to_have_attribute("aria-busy", "true")


def test_a_verdict_survives_kill_9_and_a_new_scan_that_uses_it(page, folder, tmp_path):
    note, requests = "<script>alert(1)</script> seal cut", []
    page.on("request", lambda request: requests.append(urlsplit(request.url).netloc))
    with command(folder) as first:
        page.goto(first)
        find(page, MARKUP)
        assert "token" not in page.url
        page.keyboard.press("n")
        page.keyboard.type(note)
        page.keyboard.press("Enter")
        press(page, "c", f"Saved: {MARKUP} confirmed")
    till_readings()[0].write_parquet(readings := tmp_path / "tills.parquet")
    subprocess.run([sys.executable, "-m", "oddfleet", "scan", readings, "--out", folder], check=True)
    assert "confirmed" in (folder / "ranking.csv").read_text("utf-8")
    with command(folder) as second:
        page.goto(second)
        expect(page.locator("#headline")).to_contain_text("learnt from 1 verdict")
        find(page, MARKUP)
        expect(page.locator(".case-head")).to_contain_text("Confirmed")
        expect(page.locator(".history p")).to_have_text(note)
        assert page.locator("img").count() == 0
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf())) == 1
    assert set(requests) == {urlsplit(first).netloc, urlsplit(second).netloc}
    page.keyboard.press("x")
    expect(page.locator("#fault")).to_contain_text("does not answer")
    assert verdicts.stored_labels(folder) == {MARKUP: 1}


def test_one_key_judges_and_moves_on_and_undo_goes_back(page, folder):
    with review(folder, browser=False) as server:
        page.goto(server.url)
        page.get_by_role("button", name="Review the next case").click()
        seen = []
        for key in "cxvs":
            seen.append(page.inner_text("#case-view h1"))
            press(page, key, f"Saved: {seen[-1]}")
        assert [(v.entity, v.action) for v in verdicts.history(folder)] == [
            *zip(seen, verdicts.ACTIONS[:4], strict=True)
        ]
        assert len(set(seen)) == 4
        for entity in seen[:0:-1]:
            press(page, "u", f"Undone: {entity}")
            expect(page.locator("#case-view h1")).to_have_text(entity)
        assert (list(verdicts.stored_labels(folder)), verdicts.pending(folder)) == (seen[:1], {})
        page.keyboard.press("Escape")
        with page.expect_download() as download:
            page.get_by_role("button", name="Export workbook").click()
        assert download.value.path().read_bytes() == (folder / download.value.suggested_filename).read_bytes()
        page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": b"entity,label\nT0007,0\n"})
        expect(page.locator("#tally")).to_contain_text("1 confirmed · 1 cleared")


def test_a_second_tab_cannot_overwrite_a_verdict_unseen(page, folder):
    with review(folder, browser=False) as server:
        for tab in (page, other := page.context.new_page()):
            tab.goto(server.url)
            find(tab, "T0020")
        press(page, "c", "Saved")
        other.fill("#note", "a refit")
        other.get_by_role("button", name="Clear").click()
        expect(other.locator("#fault")).to_contain_text("changed elsewhere")
        expect(other.locator(".history")).to_contain_text("Confirmed")
        assert verdicts.stored_labels(folder) == {"T0020": 1}
        press(other, "x", "Saved")
        assert [(v.action, v.note) for v in verdicts.history(folder)] == [("confirmed", ""), ("cleared", "a refit")]


def test_without_the_token_the_page_says_what_to_do_and_the_opener_keeps_it_private(page, folder, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    with review(folder) as server:
        page.goto(server.url.partition("#")[0])
        expect(page.locator("#fault")).to_contain_text("Open the whole address")
        assert "T00" not in page.inner_text("body")
        (opener,) = folder.glob("open-review-*")
        assert opened == [opener.as_uri()] and (sys.platform == "win32" or opener.stat().st_mode & 0o077 == 0)
        page.goto(opened[0])
        expect(page.locator("#headline")).to_contain_text("of 80 entities")
        with pytest.raises(InputError, match="--port"):
            review(folder, port=urlsplit(server.url).port, browser=False)
    assert not opener.exists()
