"""Scans of receipt lines: who is flagged, whether the reasons are true, and that every engine and update agrees."""

import datetime
from functools import cache

import polars as pl
import pytest
from browser import browser as browser
from browser import page as page
from browser import show
from playwright.sync_api import expect
from polars.testing import assert_frame_equal

import oddfleet
from oddfleet.daily.feed.taking import Feed, take_in
from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_panel
from oddfleet.engines.opening import open_fleet
from oddfleet.engines.survey import Settled
from oddfleet.fleet.reasons.stored import reasons_in
from oddfleet.lines.model import fit_lines
from oddfleet.lines.simulation import SCHEMES, simulate_lines
from oddfleet.report.fleet import render_fleet

SHOPS = simulate_lines(60, 91)
LINES = SHOPS.lines.with_columns(pl.col("item").replace("vodka", "<b>vodka</b>"))
amount, time = pl.col("price") * pl.col("quantity"), pl.col("time")
pytestmark = pytest.mark.xdist_group("lines")


@cache
def scanned():
    return oddfleet.scan(LINES, sites=SHOPS.register)


def case(scheme):
    """Its truth, its leading clause, and its lines in the period that is told."""
    truth, run = SHOPS.truth.row(by_predicate=pl.col("scheme") == scheme, named=True), scanned().run
    clause = reasons_in(run.blind.filter(entity=truth["entity"]), run.phrases)[0].clauses[0]
    lines = LINES.filter(till=truth["entity"])
    for start, stop in clause.when:
        lines = lines.filter(time.dt.date().is_between(*run.calendar.times[[start, stop - 1]].tolist()))
    return truth, clause, lines


def test_the_cheats_are_flagged_and_nobody_else():
    assert set(scanned().ranking.filter("flagged")["entity"]) == set(SHOPS.truth.filter(label=1)["entity"])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_is_dated(scheme):
    truth, clause, lines = case(scheme)
    assert abs(lines["time"].min().date() - truth["start"]).days <= 5
    assert bool(clause.when) == (scheme != "false trade")


@pytest.mark.parametrize("scheme", ["rented out", "sideline", "false trade"])
def test_reasons_name_the_trade_and_the_goods(scheme):
    truth, clause, lines = case(scheme)
    sold = lines.filter(type="sale").group_by("item").agg(share=amount.sum()).sort("share", descending=True)
    trade = SHOPS.register.filter(till=truth["entity"])["trade"].item()
    others = LINES.join(SHOPS.register.filter(trade=trade), on="till").filter(pl.col("till") != truth["entity"])
    sellers = others.filter(pl.col("item").is_in(clause.names), type="sale").group_by("item").agg(pl.n_unique("till"))
    assert clause.trade == trade and (sellers["till"].max() or 0) / others["till"].n_unique() <= clause.sold_by + 1e-6
    named = sold.filter(pl.col("item").is_in(clause.names))["share"].sum() / sold["share"].sum()
    assert 0.3 * clause.share < named <= clause.share


def test_the_voiding_cashier_is_named_with_the_true_rate():
    _, clause, lines = case("voiding cashier")
    rates = dict(lines.group_by("cashier").agg((pl.col("type") == "void").mean()).iter_rows())
    assert (clause.habit, clause.operator) == ("voids", max(rates, key=rates.get))
    assert clause.rate == pytest.approx(rates[clause.operator]) and clause.usual < 0.05


def test_prices_hours_and_gaps_are_told_as_they_were():
    assert case("underpriced")[1].by == pytest.approx(-0.35, abs=0.03)
    _, night, lines = case("night trade")
    assert night.hours == [0, 4] and night.rate == pytest.approx((lines["time"].dt.hour() < 4).mean())
    gaps = case("deleted receipts")[1]
    assert gaps.habit == "gaps" and gaps.rate == pytest.approx(0.2, abs=0.06)


def test_the_case_shows_goods_hours_and_operators(page, tmp_path):
    show(page, render_fleet(scanned().run, cases=10), tmp_path)
    truth, clause, lines = case("rented out")
    page.get_by_role("button", name=truth["entity"], exact=True).first.click()
    view = page.locator("#case-view")
    for text in ("Gained", "Lost", "<b>vodka</b>", "When its lines are rung up", *lines["cashier"].unique()):
        expect(view).to_contain_text(text)


def test_disk_and_a_saved_model_rank_as_memory_does(tmp_path):
    LINES.sample(fraction=1, shuffle=True, seed=0).write_parquet(path := tmp_path / "lines.parquet")
    on_disk = oddfleet.scan(path, sites=SHOPS.register, engine="disk", out=tmp_path / "out", cases=1)
    assert_frame_equal(on_disk.ranking, scanned().ranking)
    one = scanned().ranking.head(1)
    alone = oddfleet.score(tmp_path / "out", LINES.filter(till=one["entity"].item())).ranking
    assert_frame_equal(alone.select("score", "reason", "flagged"), one.select("score", "reason", "flagged"))


def test_an_update_flags_goods_that_came_after_the_scan(tmp_path):
    truth = case("rented out")[0]
    before = time.dt.date() < truth["start"]
    scan = oddfleet.scan(LINES.filter(before), sites=SHOPS.register, out=tmp_path, cases=1)
    assert not scan.ranking.filter(entity=truth["entity"])["flagged"].item()
    news = oddfleet.update(tmp_path, LINES.filter(~before), refit="never", cases=1).newly_flagged
    assert "vodka" in news.filter(entity=truth["entity"])["reason"].item()


@pytest.mark.parametrize(
    "feeds",
    [
        [((50, 0), (60, 13), None), ((60, 13), (91, 0), None)],
        [((0, 0), (70, 0), None), ((65, 0), (91, 0), None)],
        [((50, 0), (91, 0), None), ((3, 0), (9, 0), "last"), ((10, 0), (12, 0), None)],
    ],
)
def test_however_the_lines_come_the_stored_tallies_are_those_of_the_whole(feeds, tmp_path):
    lines = LINES.filter(pl.col("till") < "K07")

    def between(*edges):
        start, stop = (datetime.datetime(2025, 1, 6, hour) + datetime.timedelta(day) for day, hour in edges)
        return lines.filter(time.is_between(start, stop, closed="left"))

    with open_fleet(between((0, 0), (50, 0)), ReadOptions(), "memory", None, Settled(), tmp_path, print) as fleet:
        history = fleet.stored(tmp_path)
    for start, stop, repeats in feeds:
        history = take_in(Feed(between(start, stop), {}, repeats), history, {})[0].history
    whole = read_panel(lines)
    stored = history.panel(whole.entities.tolist(), whole.calendar).tallies
    assert_frame_equal(stored.goods, whole.tallies.goods, check_row_order=False)
    assert_frame_equal(stored.habits, whole.tallies.habits, check_row_order=False)


def test_a_line_scheme_of_ones_own_is_learnt_from_what_it_moves():
    panel = read_panel(LINES)
    own = oddfleet.LineScheme("gin", lambda scene: scene.selling(0.5, ["sloe gin"]).with_habit("refunds", 0.2))
    fitted = fit_lines(panel, 1, [own, oddfleet.LineScheme("idle", lambda scene: scene)], 0)
    learnt = fitted.model.explanations[-1]
    assert learnt.scheme == "gin" and learnt.weights.max() > 0
    assert {"goods", "refunds"} == {fitted.model.measures[at][0][0] for at in learnt.columns}
    assert "'idle' changes nothing" in fitted.notes[-1]
    with pytest.raises(oddfleet.InputError, match="must return a LineScene"):
        fit_lines(panel, 1, [oddfleet.LineScheme("none", lambda scene: None)], 0)
