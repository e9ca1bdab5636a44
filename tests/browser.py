"""Real headless Chromium. A test module imports both fixtures: `browser` and `page`."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH: install it to test the pages")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A tab. The test fails if a script fails, the page's policy refuses something, or a request leaves the machine."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []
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
