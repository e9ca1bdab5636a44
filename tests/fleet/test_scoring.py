"""Fit, course and apply on panels."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fleet.shops import day, name, panel_of, takings
from polars.testing import assert_frame_equal

from oddfleet import InputError
from oddfleet.data.readings import read_panel
from oddfleet.fleet import ranking as ranks
from oddfleet.fleet.model import course, fit
from oddfleet.fleet.scoring import apply
from oddfleet.fleet.simulation import simulate_tills


def rank(frame, cut):
    return ranks.rank(frame.with_columns(probability=None), cut)


def ranked(panel, **options):
    model = fit(panel, **options)
    frame = apply(model, model.course, panel).frame
    return rank(frame, model.tail.cut(frame["score"].to_numpy(), 0.15))


def flagged(ranking):
    return set(ranking.filter("flagged")["entity"])


@pytest.fixture(scope="module")
def tills():
    fleet = simulate_tills(300, 150, rented=0.04)
    panel = read_panel(fleet.readings)
    return panel, fit(panel), fleet.truth


def test_rented_tills_are_found_and_dated(tills):
    panel, model, truth = tills
    frame = apply(model, model.course, panel).frame
    found = rank(frame, model.tail.cut(frame["score"].to_numpy(), 0.15)).filter("flagged")
    found = found.join(truth, on="entity", suffix="_true")
    assert found["label"].sum() >= 9 and found["label"].mean() >= 0.8
    assert (found["start"] - found["start_true"]).dt.total_days().abs().median() <= 1


@pytest.mark.parametrize("partitions", [7, 300])
def test_partitions_give_the_same_ranking(tills, partitions):
    panel, model, _ = tills
    parts = [apply(model, model.course, panel.take(np.arange(at, len(panel), partitions))) for at in range(partitions)]
    whole = apply(model, model.course, panel).frame
    joined = pl.concat([part.frame for part in parts])
    assert_frame_equal(rank(joined, 3), rank(whole, 3), rel_tol=0, abs_tol=1e-9)


def test_threads_do_not_change_the_model(tills, monkeypatch):
    panel, model, _ = tills
    monkeypatch.setenv("ODDFLEET_THREADS", "3")
    other = fit(panel)
    assert_frame_equal(
        apply(other, other.course, panel).frame, apply(model, model.course, panel).frame, check_exact=True
    )


def test_course_is_the_fitted_one_on_the_same_fleet_and_on_a_few_of_it(tills):
    panel, model, _ = tills
    for part in (panel, panel.take(slice(0, 2))):
        np.testing.assert_array_equal(course(model, part).groups, model.course.groups)


def test_course_follows_new_dates():
    values = takings(80, 140)
    values[:, 120:] *= 0.5
    values[7, 110:] *= 0.5
    model, later = fit(panel_of(values[:, :100])), panel_of(values)
    scores = apply(model, course(model, later), later).frame["score"].to_numpy()
    assert np.flatnonzero(scores >= model.tail.cut(scores, 0.15)).tolist() == [7]


def test_a_cohorts_dip_is_not_flagged_but_a_lone_one_is():
    values = takings(500, 150)
    values[:200, 60:85] *= 0.6
    values[300, 100:125] *= 0.6
    assert flagged(ranked(panel_of(values))) == {name(300)}


def test_a_named_group_is_its_members_baseline():
    values = takings(60, 120)
    values[:8, 80:] *= 0.5
    values[30, 80:] *= 0.5
    panel = panel_of(values, attributes={"town": ["coast"] * 8 + ["inland"] * 51 + ["alone"]})
    assert flagged(ranked(panel, group="town")) == {name(30)}
    assert "too few peers" in fit(panel, group="town").notes[0]


def test_a_season_that_returns_every_year_is_not_flagged():
    values = takings(60, 1000)
    values[:2] *= 1 + (np.arange(1000) % 364 > 280)
    values[5, 850:930] *= 0.6
    assert flagged(ranked(panel_of(values))) == {name(5)}


@pytest.mark.parametrize("seed", range(2))
def test_a_fleet_of_twenty(seed):
    values = takings(20, 150, seed)
    assert flagged(ranked(panel_of(values))) == set()
    values[3, 90:] *= 0.5
    assert flagged(ranked(panel_of(values))) == {name(3)}


def test_constant_readings_give_no_flags_and_no_nan():
    ranking = ranked(panel_of(np.ones((30, 40))))
    assert ranking["score"].is_finite().all() and not ranking["flagged"].any()


def test_skimming_is_told_from_fewer_customers():
    revenue = takings(80, 150)
    receipts = (revenue / 9 * np.random.default_rng(1).lognormal(0, 0.03, revenue.shape)).round()
    revenue[4, 60:100] = (revenue[4, 60:100] * 0.75).round(2)
    top = ranked(panel_of(np.stack([revenue, receipts], axis=1))).row(0, named=True)
    assert (top["entity"], top["start"], top["end"]) == (name(4), day(60), day(99))
    assert "revenue per receipt 2" in top["reason"] and top["reason"].endswith("receipts as usual")


def test_meters_whose_hours_moved_or_went_flat():
    rng, hour = np.random.default_rng(0), np.arange(24 * 35) % 24
    values = (rng.lognormal(0, 0.4, (70, len(hour))) * (1 + 3 * (hour >= 17) * (hour < 22))).round(3)
    values[1, 24 * 20 :] = np.roll(values[1, 24 * 20 :], 9)
    values[2, 24 * 20 :] = values[2].mean().round(3)
    ranking = ranked(panel_of(values, seconds=3600.0))
    assert flagged(ranking) == {name(1), name(2)}
    assert ranking["start"][:2].to_list() == [day(20)] * 2


def test_exempt_days_are_no_evidence():
    values, exempt = takings(40, 120), np.zeros((40, 120), bool)
    values[:2, 60:90] *= 0.4
    exempt[0, 60:90] = True
    assert flagged(ranked(replace(panel_of(values), exempt=exempt))) == {name(1)}


def test_too_short_a_fleet_is_refused():
    with pytest.raises(InputError, match="too short"):
        fit(panel_of(takings(30, 6)))
