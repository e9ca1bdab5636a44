"""What holds for all pages: on a phone, by keyboard and on paper."""

import pytest
from browser import browser as browser
from browser import overflows, pdf_text
from browser import page as page
from browser import phone as phone
from playwright.sync_api import expect
from report.pages import PAGES, address_of, missing_from

OFF_SCREEN_OR_BROKEN = """(nodes) => nodes.filter((node) => {
    const range = new Range();
    range.selectNodeContents(node);
    const isNumber = /^[-\\d,.]+$/.test(node.textContent);
    const lines = new Set([...range.getClientRects()].map((box) => box.bottom));
    return range.getBoundingClientRect().right > innerWidth || (isNumber && !node.children.length && lines.size > 1);
}).map((node) => node.textContent)"""


@pytest.mark.parametrize("name", PAGES)
def test_nothing_is_cut_on_a_phone_or_on_a4(phone, tmp_path, name):
    phone.goto(address_of(shown := PAGES[name](), tmp_path))
    expect((texts := phone.locator(shown.selector)).first).to_be_visible()
    assert not overflows(phone)
    assert texts.evaluate_all(OFF_SCREEN_OR_BROKEN) == []
    assert missing_from(pdf_text(phone.pdf(format="A4")), texts.all_text_contents()) == []
    assert not overflows(phone)


@pytest.mark.parametrize("name", ["case", "fleet", "table", "series"])
def test_every_chart_can_be_read_by_keys(page, tmp_path, name):
    page.goto(address_of(PAGES[name](), tmp_path))
    expect((charts := page.get_by_role("application")).first).to_be_visible()
    for chart in charts.all():
        read = []
        for key in ("Home", "ArrowRight", "ArrowRight"):
            chart.press(key)
            read.append(chart.locator(".readout").inner_text())
        assert read[1] and read[2] and read[1] != read[2]


@pytest.mark.parametrize("name", ["case", "series"])
def test_a_finger_zooms_reads_and_resets(phone, tmp_path, name):
    phone.goto(address_of(PAGES[name](), tmp_path))
    chart, touch = phone.locator(".chart").first, phone.context.new_cdp_session(phone)
    chart.scroll_into_view_if_needed()
    box = chart.locator(".u-over").bounding_box()

    def time_at_left():
        chart.locator(".u-over").tap(position={"x": 8, "y": 60})
        return chart.locator(".readout").inner_text().partition(" · ")[0]

    before = time_at_left()
    for kind, share in [("touchStart", 0.5), ("touchMove", 0.6), ("touchMove", 0.8), ("touchEnd", None)]:
        points = [{"x": box["x"] + share * box["width"], "y": box["y"] + 60}] if share else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert before and time_at_left() not in (before, "")
    chart.get_by_role("button", name="Reset").tap()
    expect(chart.get_by_role("button", name="Reset")).to_be_hidden()


def test_charts_are_drawn_by_the_time_that_printing_starts(page, tmp_path):
    page.goto(address_of(PAGES["case"](), tmp_path))
    expect(page.locator(".chart").first).to_be_visible()
    # The Print button's script does not give way before the browser takes its picture.
    assert page.evaluate("""() => {
        dispatchEvent(new Event("beforeprint"));
        const pixels = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        return [...document.querySelectorAll("canvas")].every((canvas) => pixels(canvas).some(Boolean));
    }""")
