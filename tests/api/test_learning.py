from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from fleet.late_bookers import CASES, REHEARSED, SHOPS, blind, readings, verdicts
from fleet.shops import name

import oddfleet
from oddfleet import InputError
from oddfleet.api.review import export_visits
from oddfleet.evaluation.visits import expected_hits
from oddfleet.fleet.verdicts import with_verdicts

FORMULA = "autocorrelation(change(versus_peers, 1), 2)"
SITES = pl.DataFrame({"entity": map(name, range(SHOPS)), "price": np.arange(SHOPS) % 3 + 1.0, "probability": "own"})


@cache
def zoned():
    """Honest shops of one zone, of which half are confirmed."""
    zones = np.where((np.arange(SHOPS) >= 100) & (np.arange(SHOPS) < 140), "docks", "town")
    return replace(blind(), blind=blind().blind.with_columns(zone=zones)), {name(row): 1 for row in range(100, 120)}


def test_a_reason_names_the_attribute_that_raised_it_and_an_option_leaves_it_out():
    run, labels = zoned()
    ranking = with_verdicts(run, labels).ranking.filter(pl.col("known").is_null())
    docks, told = (
        ranking.filter(zone="docks"),
        pl.col("reason").str.contains("raised by its zone (docks)", literal=True),
    )
    assert docks["rank"].median() < 50 and docks.select(told.mean()).item() > 0.8
    assert not ranking.filter(zone="town")["reason"].str.contains("raised by").any()
    bare = with_verdicts(replace(run, settings={**run.settings, "attributes": False}), labels)
    np.testing.assert_array_equal(bare.scores, with_verdicts(blind(), labels).scores)


def test_no_confirmation_takes_the_flag_from_a_lead():
    leads = set(blind().ranking.filter("flagged")["entity"])
    assert leads
    for count in 1, 4, 5, 10, CASES:
        assert leads <= set(with_verdicts(blind(), verdicts(count)).ranking.filter("flagged")["entity"])


def test_probabilities_follow_the_score_and_the_run_tells_their_source():
    run = with_verdicts(blind(), verdicts(10, 3))
    for one, source in (blind(), "no labels calibrate"), (run, "too few"):
        unknown = one.ranking.filter(~pl.col("entity").is_in(list(one.labels)))["probability"].drop_nulls()
        assert unknown.is_sorted(descending=True) and unknown.is_between(0, 1).all()
        assert source in str(one.notes[-1])
    assert dict(run.ranking.drop_nulls("known")["known", "probability"].rows()) == {"confirmed": 1, "cleared": 0}
    half = {name(row): int(row < CASES) for row in range(0, SHOPS, 2)}
    assert "calibrated on" in str(with_verdicts(blind(), half).notes[-1])


def test_the_expected_hits_cover_the_true_ones():
    run = with_verdicts(blind(), {name(row): int(row < CASES) for row in range(0, SHOPS, 2)})
    hits = expected_hits(run, 20)
    true = (run.ranking.filter(pl.col("known").is_null())["entity"].head(20) < name(CASES)).sum()
    assert hits.low <= true <= hits.high and str(hits).startswith(f"About {hits.hits:.0f} of 20 visits would be hits")
    assert "cannot tell" in str(expected_hits(with_verdicts(blind(), {name(row): 1 for row in range(90, 100)}), 60))


@pytest.mark.parametrize("method", ["default", "published"])
def test_score_and_update_apply_the_learner_its_formulas_and_its_prices(method, tmp_path):
    scanned = oddfleet.scan(
        readings(), verdicts(12, 30), out=tmp_path, method=method, schemes=REHEARSED, formulas=[FORMULA], sites=SITES,
        value="Price", visit_cost=200,
    )  # fmt: skip
    ranking = scanned.ranking.drop_nulls("score")
    worth = ranking["probability"] * ranking["shortfall"].clip(0) * ranking["price"]
    np.testing.assert_allclose(ranking["expected_recovery"], worth, atol=0.006)
    assert set(ranking["site probability"]) == {"own"}

    listed = pl.read_excel(export_visits(tmp_path, 15))["expected recovery"]
    assert listed.is_sorted(descending=True) and listed[0] > 0

    unknown = ranking.filter(pl.col("known").is_null()).select("entity", "score", "probability")
    scored = unknown.join(oddfleet.score(tmp_path, readings()).ranking, "entity")
    np.testing.assert_allclose(scored["score"], scored["score_right"], atol=1e-4)
    np.testing.assert_allclose(scored["probability"], scored["probability_right"], atol=1e-4)
    updated = oddfleet.update(tmp_path, readings().tail(5), refit="always", schemes=REHEARSED)
    assert [feature.name for feature in updated.run.model.observer.custom] == [FORMULA]
    assert (updated.ranking["entity"].head(20) < name(CASES)).sum() >= 15
    assert updated.ranking["expected_recovery"].max() > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"visit_cost": 5}, "needs --value"),
        ({"sort": "recovery"}, "needs --value"),
        ({"value": -1}, "above 0"),
        ({"value": "0,25"}, "neither a number"),
        ({"value": "probability", "sites": SITES}, "no price"),
        ({"formulas": "nowhere.txt"}, "cannot read"),
    ],
)
def test_bad_prices_and_formulas_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        oddfleet.scan(readings(), **options)
