import numpy as np
import polars as pl
import pytest
from browser import browser, page  # noqa: F401
from linked_fleets import day, ids, long, tills

import oddfleet
from oddfleet.daily.opening import open_run
from oddfleet.errors import InputError
from oddfleet.fleet.cases import cases_of
from oddfleet.fleet.linked import spread_verdicts
from oddfleet.fleet.verdicts import with_verdicts

FAINT, LARGE, BRIEF, CHAIN, REGION = range(6), range(12, 24), range(30, 36), range(36, 40), range(120, 150)


def named(rows):
    return [ids(400)[row] for row in rows]


@pytest.fixture(scope="module")
def fleet():
    values = tills(400)
    values[:5, 100:] *= 0.88
    values[LARGE, 60:] *= 0.7
    values[BRIEF, 30:80] *= 0.8
    values[CHAIN, 160:] *= 0.8
    values[REGION, 130:] *= 0.8
    owner = [f"O{row // 6}" for row in range(400)]
    owner[12:24], owner[1], owner[36:42] = ["Big"] * 12, " o-0", ["A", "A", "B", "B", "n/a", "n/a"]
    phone = [None] * 37 + ["555 01", "555-01"] + [None] * 361
    region = ["hills" if row in REGION else "plain" for row in range(400)]
    sites = pl.DataFrame({"till": ids(400), "owner": owner, "phone": phone, "bank": "First", "region": region})
    return values, sites


@pytest.fixture(scope="module")
def scanned(fleet, tmp_path_factory):
    out = tmp_path_factory.mktemp("rings")
    return oddfleet.scan(long(fleet[0]), sites=fleet[1], link="owner,phone,bank", out=out), out


def ring_of(result, rows):
    return result.rings.filter(pl.col("members").str.contains(named(rows)[0])).row(0, named=True)


def test_a_faint_change_that_an_owners_tills_share_is_flagged_and_dated(scanned, fleet):
    ring = ring_of(scanned[0], FAINT)
    assert ring["members"] == ", ".join(named(range(5)))
    assert abs((ring["start"] - day(100)).days) <= 3 and ring["change"] == "revenue down"
    assert ring["shortfall"] == pytest.approx(fleet[0][:5, 100:].sum() * (1 / 0.88 - 1), rel=0.2)
    rows = scanned[0].ranking.filter(pl.col("entity").is_in(named(FAINT))).sort("entity")
    assert rows["flagged"].to_list() == [True] * 5 + [False]
    assert ring["shortfall"] == pytest.approx(rows["shortfall"][:5].sum())
    assert "4 others with owner" in rows["reason"][0]


def test_a_ring_as_large_as_a_cohort_is_no_event(scanned, fleet):
    ring = ring_of(scanned[0], LARGE)
    assert ring["size"] == 12
    assert ring["shortfall"] == pytest.approx(fleet[0][LARGE, 60:].sum() * (1 / 0.7 - 1), rel=0.2)
    rows = scanned[0].ranking.filter(pl.col("entity").is_in(named(LARGE)))
    assert rows["flagged"].all() and not rows["reason"].str.contains("an event").any()


def test_a_ring_can_end(scanned):
    ring = ring_of(scanned[0], BRIEF)
    assert abs((ring["start"] - day(30)).days) <= 3 and abs((ring["end"] - day(79)).days) <= 3
    assert ring["change"] == "revenue down"


def test_links_of_several_kinds_make_one_ring(scanned):
    assert ring_of(scanned[0], CHAIN)["members"] == ", ".join(named(CHAIN))


def test_a_region_and_a_hub_are_no_rings(scanned):
    assert len(scanned[0].rings) == 4
    assert any("bank 'First' with 400" in note for note in scanned[0].notes)


def test_a_members_case_has_the_rankings_totals(scanned):
    run = scanned[0].run
    row = run.ranking.filter(entity="T002")
    assert cases_of(run, ["T002"]).totals.sum(axis=2)[:, 0] == pytest.approx(
        row["expected", "observed"].row(0), rel=1e-4
    )


def test_rings_are_stored_and_retired(scanned, fleet, tmp_path):
    result, out = scanned
    assert pl.read_csv(out / "rings.csv")["members"].to_list() == result.rings["members"].to_list()
    assert open_run(out).linked.rings.equals(result.rings)
    result.save(tmp_path)
    oddfleet.scan(long(fleet[0][:20, :40]), out=tmp_path)
    assert not (tmp_path / "rings.csv").exists()


def test_an_update_and_a_score_follow_the_links(scanned, fleet, tmp_path):
    scanned[0].save(tmp_path)
    again = oddfleet.score(tmp_path, long(fleet[0]))
    assert again.rings.equals(scanned[0].rings)
    feed = long(fleet[0]).filter(time=day(189)).with_columns(time=day(196), revenue=pl.col("revenue") + 1)
    updated = oddfleet.update(tmp_path, feed)
    assert sorted(updated.rings["members"]) == sorted(again.rings["members"])
    assert set(named(range(5))) <= set(updated.still_flagged["entity"])


def test_random_links_change_no_flag(scanned, fleet):
    sites = fleet[1].with_columns(pl.col("owner").shuffle(seed=1), phone=pl.lit(None, pl.String))
    untouched = long(tills(400, seed=3))
    linked = oddfleet.score(scanned[1], untouched, sites=sites)
    alone = oddfleet.score(scanned[1], untouched, sites=sites.with_columns(owner="till"))
    assert linked.rings.is_empty() and linked.ranking["entity", "score", "flagged"].equals(
        alone.ranking["entity", "score", "flagged"]
    )


def test_verdicts_spread_along_a_link_that_confirmed_cases_share(scanned):
    run = with_verdicts(scanned[0].run, dict.fromkeys([*named(range(4)), *named(range(60, 63))], 1))
    assert "shares its owner with the confirmed T060" in run.ranking.filter(entity="T064")["reason"].item()
    assert (run.with_spread(np.zeros(400)) > 0).nonzero()[0].tolist() == [4, 5, 63, 64, 65]


def test_verdicts_do_not_spread_where_labels_do_not_bear_it_out():
    ties = pl.DataFrame({"entity": ids(400), "link": "owner", "group": np.arange(400) // 6})
    assert spread_verdicts(ties, dict.fromkeys(named(range(0, 60, 6)), 1), 400).is_empty()
    together = dict.fromkeys(named([0, 1, 6, 7]), 1)
    doubted = together | dict.fromkeys(named([2, 3, 8, 9]), 0)
    assert spread_verdicts(ties, doubted, 400)["gain"].max() < spread_verdicts(ties, together, 400)["gain"].max() / 2


def test_an_unknown_link_is_refused(fleet):
    with pytest.raises(InputError, match="no column 'landlord' for --link; choose from 'owner'"):
        oddfleet.scan(long(fleet[0][:, :30]), sites=fleet[1], link="landlord")


def test_the_report_draws_each_ring_and_opens_its_members(scanned, page):  # noqa: F811
    page.goto((scanned[1] / "report.html").as_uri() + "#fleet=")
    drawing = page.locator("#fleet-view .ring", has_text="T037")
    assert sorted(drawing.locator(".tie text").all_text_contents()) == ["owner A", "owner B", "phone 555 01"]
    assert drawing.locator("path").count() == 6
    drawing.locator(".member text", has_text="T037").click()
    assert page.locator("#case-view .ring .current title").text_content() == "T037"
    assert "Links" in page.locator("#case-view .drivers").inner_text()
