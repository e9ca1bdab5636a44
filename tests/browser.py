"""Real headless Chromium. A test module imports the fixture `browser`, and `page` or `phone`."""

import os
import shutil
import subprocess
import unicodedata
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright


def installed(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {names[0]} on PATH: install it to test the pages")
    return program


@pytest.fixture(scope="module")
def browser():
    program = installed("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    with _tab(browser, viewport={"width": 1280, "height": 800}) as tab:
        yield tab


@pytest.fixture
def phone(browser):
    with _tab(browser, viewport={"width": 360, "height": 700}, has_touch=True) as tab:
        yield tab


@contextmanager
def _tab(browser, **device):
    """A tab. The test fails if a script fails, the page's policy refuses something, or a request leaves the machine."""
    context, faults = browser.new_context(**device), []
    context.set_default_timeout(60_000)

    def check_request(request):
        address = urlsplit(request.url)
        if address.scheme not in ("file", "data", "blob") and address.hostname != "127.0.0.1":
            faults.append(request.url)

    context.on("request", check_request)
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield context.new_page()
    context.close()
    assert faults == []


def show(page, html, folder):
    (path := folder / "report.html").write_text(html, "utf-8")
    page.goto(path.as_uri())
    return path


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def pages_printed(page, paper="Letter"):
    return sheets(page.pdf(format=paper))


def sheets(pdf):
    return _read(pdf).count("\f")


def pdf_text(pdf):
    """What is on the sheets, in the order in which it was drawn, with single spaces. What is cut off is missing."""
    return " ".join(_read(pdf).split())


def _read(pdf):
    read = subprocess.run([installed("pdftotext"), "-raw", "-", "-"], input=pdf, capture_output=True, check=True)
    return unicodedata.normalize("NFKC", read.stdout.decode())  # "fi" may be one glyph.
