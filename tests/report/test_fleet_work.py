"""A day's work in report.html: finding the right case, and checking its figures."""

from dataclasses import replace

import polars as pl
import pytest
from browser import browser as browser
from browser import page as page
from browser import show
from playwright.sync_api import expect
from report.pages import CHEAT, CLOSED, EXEMPT, RISEN, SHOPS, shop_readings, shops

from oddfleet.report.fleet import render_fleet


def listed(page):
    return page.locator("#ranking td.entity button").all_inner_texts()


def number(text):
    return float(text.replace(",", ""))


def test_an_exact_id_comes_first_and_a_number_is_not_found_inside_another(page, tmp_path):
    show(page, render_fleet(shops()), tmp_path)
    assert listed(page).index("950") < listed(page).index("95")
    page.get_by_label("Flag", exact=True).select_option("flagged")
    page.fill("#search", "95")
    assert listed(page)[:2] == ["95", "950"]
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_text("95")
    page.get_by_label("Flag", exact=True).select_option("any")
    page.fill("#search", "13")
    thirteens = shops().ranking.filter(
        pl.col("entity").str.contains("13") | pl.col("reason").str.contains(r"(^| )13[ %]")
    )
    assert listed(page)[0] == "13" and set(listed(page)) == set(thirteens["entity"]) != set(SHOPS)


def test_an_id_without_a_case_is_given_its_rank_and_opens_no_other(page, tmp_path):
    path = show(page, render_fleet(shops(), cases=4), tmp_path)
    rank = shops().ranking.filter(entity="95")["rank"].item()
    page.fill("#search", "95")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    notice = f"95 is not in this file, which holds the top 4. It ranks {rank} of 40, and is not flagged."
    expect(page.locator(".notice")).to_contain_text(notice)
    page.goto(f"{path.as_uri()}#case=95")
    expect(page.locator(".notice")).to_contain_text(notice)
    expect(page.locator("#case-view")).to_be_hidden()


def test_site_columns_are_searched_shown_and_filtered_and_a_reload_keeps_it_all(page, tmp_path):
    ranking = shops().ranking
    show(page, render_fleet(shops()), tmp_path)
    page.fill("#search", "hull")
    assert listed(page) == ranking.filter(town="Hull")["entity"].to_list()
    expect(page.locator("#ranking .found").first).to_have_text("town: Hull")
    page.get_by_label("Add a site column").select_option("chain")
    page.get_by_label("chain", exact=True).select_option("A")
    page.get_by_label("Flag", exact=True).select_option("unflagged")
    page.get_by_role("button", name="Entity").click()
    wanted = sorted(ranking.filter(town="Hull", chain="A", flagged=False)["entity"])
    assert listed(page) == wanted
    page.get_by_role("button", name=wanted[0]).click()
    page.reload()
    expect(page.locator(".site")).to_contain_text("town: Hull · chain: A")
    page.keyboard.press("j")
    expect(page.locator("#case-view h1")).to_have_text(wanted[1])
    page.keyboard.press("Escape")
    assert listed(page) == wanted
    expect(page.locator("#ranking td[data-name=chain]").first).to_have_text("A")
    page.get_by_label("Remove chain").click()
    assert len(listed(page)) > len(wanted)


def test_an_id_opens_while_text_is_selected_and_selecting_a_reason_opens_nothing(page, tmp_path):
    show(page, render_fleet(shops()), tmp_path)
    box = page.locator("#ranking td.reason").first.evaluate(
        "(cell) => { const all = new Range(); all.selectNodeContents(cell); return all.getClientRects()[0].toJSON() }"
    )
    page.mouse.move(box["x"] + 12, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 150, box["y"] + box["height"] / 2)
    page.mouse.up()
    assert page.evaluate("getSelection().toString()")
    expect(page.locator("#case-view")).to_be_hidden()
    page.locator("#ranking td.entity button").first.click()
    expect(page.locator("#case-view h1")).to_have_text(shops().ranking["entity"][0])


def test_what_is_at_stake_adds_up_with_the_list(page, tmp_path):
    flagged = shops().ranking.filter("flagged")
    assert RISEN in flagged["entity"]
    show(page, render_fleet(shops()), tmp_path)
    short, over = map(number, page.locator(".stake b").all_inner_texts())
    assert short == round(flagged["shortfall"].clip(0).sum())
    assert short - over == pytest.approx(flagged["shortfall"].sum(), abs=1)
    expect(page.locator(".stake").last).to_contain_text(f"shortfalls sum to {flagged['shortfall'].sum():,.0f}")


def test_exempt_days_are_shown_and_reconcile_the_totals_with_the_readings(page, tmp_path):
    case, readings = shops().ranking.filter(entity=CHEAT).row(0, named=True), shop_readings().filter(shop=CHEAT)
    aside, period = (
        readings.filter(pl.col("day").is_between(*days)) for days in (EXEMPT, (case["start"], case["end"]))
    )
    assert period["revenue"].sum() - aside["revenue"].sum() == pytest.approx(case["observed"])
    show(page, render_fleet(shops()), tmp_path)
    page.get_by_role("button", name=CHEAT).click()
    expect(page.locator(".exempt")).to_contain_text("Exempt: 6 May 2013 to 10 May 2013.")
    expect(page.locator(".exempt")).to_contain_text(
        f"leave out 5 exempt days, with {aside['revenue'].sum():,.2f}".rstrip("0")
    )
    chart = page.locator(".charts .chart")
    chart.press("Home")
    expect(chart.locator(".readout")).to_contain_text(
        f"7 Jan 2013 · revenue: {readings['revenue'][0]:,} · expected about"
    )
    for key in ["End", *["ArrowLeft"] * 19]:
        chart.press(key)
    expect(chart.locator(".readout")).to_have_text(f"6 May 2013 · revenue: {aside['revenue'][0]:,} · exempt")


def test_days_off_and_holidays_are_not_missed_readings(page, tmp_path):
    show(page, render_fleet(shops()), tmp_path)
    rows = page.evaluate("JSON.parse(document.getElementById('data').textContent).rows")
    missed = {row["entity"]: [day for span in row["detail"]["missed"] for day in range(*span)] for row in rows}
    assert missed.pop(CLOSED) == [day for day in range(35, 120) if day % 7 != 6]
    assert not any(missed.values())


def test_an_updates_news_is_held_marked_and_filtered_however_low_it_ranks(page, tmp_path):
    last = shops().ranking["entity"][-1]
    flags = pl.DataFrame(
        {"entity": [CHEAT, last], "news": ["new", "recovered"], "rule": ["It fell for three days running.", None]}
    ).with_columns(first_flagged=pl.date(2013, 5, 20))
    show(page, render_fleet(shops(), cases=3, flags=flags), tmp_path)
    page.get_by_label("News").select_option("recovered")
    assert listed(page) == [last]
    page.get_by_label("News").select_option("new")
    page.get_by_role("button", name=CHEAT).click()
    expect(page.locator(".case-head")).to_contain_text("first flagged 20 May 2013")
    expect(page.locator("#case-view .score")).to_contain_text("It fell for three days running.")
    assert "flags start at" not in page.inner_text("#case-view")


def test_an_entity_that_has_stopped_is_never_called_over(page, tmp_path):
    status = pl.when(pl.col("entity") == CLOSED).then(pl.lit("stopped")).otherwise("status")
    run = replace(shops(), blind=shops().blind.with_columns(status=status))
    show(page, render_fleet(run, cases=5), tmp_path)
    expect(page.locator(".tile", has_text="have stopped").locator("b")).to_have_text("1")
    page.get_by_role("button", name=CLOSED).click()
    expect(page.locator(".tile.wide")).to_contain_text("it has stopped")
