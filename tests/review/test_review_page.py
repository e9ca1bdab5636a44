"""`oddfleet review` as an analyst meets it: the real command, in a real browser."""

import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from browser import browser as browser
from browser import overflows, pages_printed
from browser import page as page
from browser import phone as phone
from daily_fleets import update
from playwright.sync_api import expect
from shown_fleets import MARKUP, save_run, till_readings, tills
from verdicts.reviewed import NEW, RECOVERED, RETURNED, SILENT, decide, eventful_folder, held, rows_of
from verdicts.reviewed import folder as folder

import oddfleet
from oddfleet import InputError
from oddfleet.api.review import review
from oddfleet.fleet.verdicts import with_verdicts
from oddfleet.store import verdicts
from oddfleet.store.runs import load_run
from oddfleet.verdicts.ranker import Moves

expect.set_options(timeout=60_000)


@contextmanager
def command(folder):
    """Yield the process and the address that it prints, and end it as kill -9 does."""
    words = [sys.executable, "-m", "oddfleet", "review", str(folder), "--no-browser", "--reviewer", "Ana"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line.strip() for line in process.stdout if line.startswith("http://127.0.0.1:"))
        finally:
            process.kill()


@contextmanager
def reviewing(page, folder, entity=None):
    with review(folder, browser=False) as server:
        page.goto(server.url)
        find(page, entity) if entity else expect(page.locator("#headline h1")).to_be_visible()
        yield server


def listed(page):
    return page.locator("#ranking tbody .entity button")


def find(page, entity):
    page.fill("#search", entity)
    expect(listed(page)).to_have_text([entity])
    listed(page).click()
    expect(page.locator("#case-view h1")).to_have_text(entity)


def press(page, key, told, where="#told"):
    page.keyboard.press(key)
    settle(page, told, where)


def settle(page, told, where="#told"):
    expect(page.locator(where)).to_contain_text(told)
    expect(page.locator("#judging")).not_to_have_attribute("aria-busy", "true")


def actions(folder):
    return [
        (verdict.entity, verdict.action, verdict.note) for verdict in verdicts.history(folder) if not verdict.undone
    ]


def test_a_verdict_survives_kill_9_and_a_new_scan_that_uses_it(page, folder):
    note, requests = "<script>alert(1)</script> seal cut", []
    page.on("request", lambda request: requests.append(urlsplit(request.url).netloc))
    with command(folder) as (_, first):
        page.goto(first)
        find(page, MARKUP)
        assert "token" not in page.url
        page.keyboard.press("n")
        page.keyboard.type(note)
        page.keyboard.press("Escape")
        press(page, "c", f"Saved: {MARKUP} confirmed")
    press(page, "u", "Not saved: undoing", "#fault")
    oddfleet.scan(till_readings()[0], out=folder, cases=1)
    assert "confirmed" in (folder / "ranking.csv").read_text("utf-8")
    with reviewing(page, folder) as second:
        expect(page.locator("#headline")).to_contain_text("learnt from 1 verdict")
        find(page, MARKUP)
        expect(page.locator(".history li")).to_contain_text("Confirmed by Ana")
        expect(page.locator(".history p")).to_have_text(note)
        assert page.locator("img").count() == 0 and pages_printed(page) == 1
    assert set(requests) == {urlsplit(first).netloc, urlsplit(second.url).netloc}


def test_one_key_judges_and_moves_on_and_undo_goes_back(page, folder):
    with reviewing(page, folder):
        page.get_by_role("button", name="Review the next case").click()
        seen, done = [], ("confirmed", "cleared", "assigned", "skipped")
        for key in "cxvs":
            seen.append(page.inner_text("#case-view h1"))
            press(page, key, f"Saved: {seen[-1]}")
            expect(page.locator("#effect")).to_contain_text(f"After {seen[-1]} ")
        assert actions(folder) == [(*pair, "") for pair in zip(seen, done, strict=True)] and len(set(seen)) == 4
        for entity in seen[:0:-1]:
            press(page, "u", f"Undone: {entity}")
            expect(page.locator("#case-view h1")).to_have_text(entity)
        assert actions(folder) == [(seen[0], "confirmed", "")]


def test_a_confirmation_tells_who_moved_up(page, folder):
    run = load_run(folder)
    moves = ((entity, Moves.between(run, with_verdicts(run, {entity: 1}))) for entity in run.ranking["entity"][:30])
    entity, (riser, before, after) = next((entity, move.risen[0]) for entity, move in moves if move.risen)
    with reviewing(page, folder, entity):
        press(page, "c", f"Saved: {entity}")
        expect(page.locator("#effect")).to_contain_text(f"Moved up: {riser} ({before} → {after})")


def test_enter_saves_a_note_and_typing_on_fires_no_shortcut(page, folder):
    with reviewing(page, folder, "T0020"):
        page.keyboard.press("n")
        page.keyboard.type("Rang the owner\ncloses on Sundays; excuse")
        settle(page, "Rang the owner", ".history")
        expect(page.locator("#note")).to_have_value("closes on Sundays; excuse")
        press(page, "Enter", "closes on Sundays", ".history")
        assert actions(folder) == [
            ("T0020", "noted", "Rang the owner"),
            ("T0020", "noted", "closes on Sundays; excuse"),
        ]
        page.click("#to-list")
        page.fill("#search", "rang owner")
        expect(listed(page)).to_have_text(["T0020"])


def test_a_second_tab_cannot_overwrite_a_verdict_unseen(page, folder):
    with reviewing(page, folder, "T0020") as server:
        (other := page.context.new_page()).goto(server.url)
        find(other, "T0020")
        press(page, "c", "Saved")
        other.fill("#note", "a refit")
        other.get_by_role("button", name="Clear").click()
        settle(other, "changed elsewhere", "#fault")
        expect(other.locator(".history")).to_contain_text("Confirmed")
        press(other, "x", "Saved")
        expect(other.locator("#fault")).to_be_hidden()
        assert actions(folder) == [("T0020", "confirmed", ""), ("T0020", "cleared", "a refit")]


def test_an_update_refuses_a_stale_clearance_and_its_changes_are_shown(page, tmp_path):
    folder, feed = eventful_folder(tmp_path)
    with reviewing(page, folder, NEW):
        update(folder, feed)
        press(page, "x", f"Not saved: {NEW} cleared. New readings", "#fault")
        assert NEW not in held(folder).labels
        for words in ("Flagged", "New", "first flagged 14 May 2024"):
            expect(page.locator(".case-head")).to_contain_text(words)
        expect(page.locator("section.score")).to_contain_text(re.compile("An update flagged it|Updates keep"))
        page.keyboard.press("Escape")
        for words, entities in {"2 newly": [NEW, SILENT], "1 returned": [RETURNED], "1 recovered": [RECOVERED]}.items():
            page.get_by_role("button", name=words).click()
            expect(listed(page)).to_have_text(entities)
        expect(page.locator("#fault")).to_be_hidden()
        find(page, RETURNED)
        expect(page.locator(".history")).to_contain_text("no longer stands")


def test_a_tab_of_one_folder_cannot_act_on_the_next_folder_at_its_port(page, folder, tmp_path):
    save_run(tills(), second := tmp_path / "second")
    decide(second, "T0030", "confirmed")
    with reviewing(page, folder, "T0020") as first:
        press(page, "c", "Saved")
    with review(second, port=urlsplit(first.url).port, browser=False) as server:
        (other := page.context.new_page()).goto(server.url)
        expect(other.locator("#tally")).to_contain_text("1 confirmed")
        press(page, "u", "Open the whole address", "#fault")
        page.goto(server.url)
        expect(page.locator("#undo")).to_be_disabled()
    assert actions(second) == [("T0030", "confirmed", "")]


def test_visit_lists_follow_the_screen_and_bulk_actions_are_undone_whole(page, folder):
    with reviewing(page, folder, "T0020"):
        page.fill("#inspector", "Cy")
        page.get_by_role("button", name="Assign a visit").click()
        settle(page, "Saved: T0020 assigned for a visit by Cy")
        page.fill("#search", "T007")
        page.fill("#count", "4")
        page.fill("#inspectors", "Ana, Bo")
        page.get_by_role("button", name="Export workbook").click()
        settle(page, "Saved: 4 visits assigned")
        with page.expect_download() as download:
            page.get_by_role("button", name="-Bo.xlsx").click()
        assert (
            download.value.path().read_bytes() == (workbook := folder / download.value.suggested_filename).read_bytes()
        )
        assert [(row["entity"][:4], row["inspector"]) for row in rows_of(workbook)] == [("T007", "Bo")] * 2

        labels = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"entity,label\nT0007,0\nT0020,1\n"}
        page.set_input_files("#file", labels)
        expect(page.locator("#preview")).to_contain_text("Closing a visit: 1 ('T0020')")
        page.keyboard.press("u")
        assert len(actions(folder)) == 5
        page.get_by_role("button", name="Record 2").click()
        settle(page, "1 confirmed · 1 cleared", "#tally")
        press(page, "u", "Undone: the import of a.csv")
        press(page, "u", "Undone: 4 visits assigned")
        assert actions(folder) == [("T0020", "assigned", "")]


@pytest.mark.parametrize("arrives", [True, False])
def test_when_the_connection_breaks_the_page_finds_out_whether_the_verdict_was_saved(page, folder, arrives):
    with reviewing(page, folder, "T0020"):
        page.route("**/api/verdicts?*", lambda route: (arrives and route.fetch(), route.abort()))
        press(page, "c", *(["Saved: T0020"] if arrives else ["Not saved: T0020", "#fault"]))
        assert len(actions(folder)) == arrives


@pytest.mark.skipif(sys.platform == "win32", reason="it suspends a process")
def test_a_hung_server_is_noticed_and_so_is_its_return(page, folder):
    with command(folder) as (process, url):
        page.goto(url)
        find(page, "T0020")
        process.send_signal(signal.SIGSTOP)
        press(page, "c", "Not saved: T0020 confirmed", "#fault")
        expect(page.locator("#link")).to_contain_text("does not answer")
        process.send_signal(signal.SIGCONT)
        expect(page.locator("#link")).to_be_hidden()
        assert actions(folder) == []
        decide(folder, "T0030", "noted", "elsewhere")
        with closing(sqlite3.connect(folder / verdicts.FILE)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            page.keyboard.press("c")
            expect(page.locator("#fault")).to_contain_text("Waiting for the server to save")
        settle(page, "Saved: T0020 confirmed")
        expect(page.locator("#fault")).to_be_hidden()


def test_the_list_a_case_and_an_import_fit_a_phone(phone, folder):
    decide(folder, "T0020", "noted", "w" * 300)
    with reviewing(phone, folder):
        assert not overflows(phone)
        phone.set_input_files(
            "#file", {"name": "a" * 90 + ".csv", "mimeType": "text/csv", "buffer": b"entity\nT0007\n"}
        )
        expect(phone.locator("#preview")).to_be_visible()
        assert not overflows(phone)
        phone.get_by_role("button", name="Cancel").click()
        find(phone, "T0020")
        assert not overflows(phone) and phone.locator("#judging").bounding_box()["height"] < 150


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
