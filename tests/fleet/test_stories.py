"""One fleet with a story in each of its first shops, through the public function."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fleet.shops import day, frame_of, name, takings
from polars.testing import assert_frame_equal

import oddfleet
from oddfleet import SCHEMES, CustomFeature, Scheme
from oddfleet.fleet.cases import cases_of

OLD_DROP, NEW_DROP, RISE, REFIT, LATE, GONE, DEAD, BRIEF, OLD_AND_NEW = range(9)
HONEST = takings(150, 200)


@pytest.fixture(scope="module")
def readings():
    values = HONEST.copy()
    values[OLD_DROP, 40:90] *= 0.5
    values[NEW_DROP, 160:] *= 0.4
    values[RISE, 120:] *= 2.5
    values[REFIT, 80:100], values[REFIT, 100:] = np.nan, values[REFIT, 100:] * 1.25
    values[LATE, :90] = values[GONE, 120:] = values[BRIEF, 3:] = np.nan
    values[DEAD] = 0
    values[OLD_AND_NEW, 30:80] *= 0.2
    values[OLD_AND_NEW, 170:] *= 0.5
    return frame_of(values.round(2))


@pytest.fixture(scope="module")
def ranking(readings):
    return oddfleet.scan(readings).ranking


def row(ranking, shop):
    return ranking.filter(entity=name(shop)).row(0, named=True)


def flagged(ranking):
    return {int(entity[4:]) for entity in ranking.filter("flagged")["entity"]}


def test_only_the_changed_shops_are_flagged(ranking):
    assert flagged(ranking) == {OLD_DROP, NEW_DROP, RISE, OLD_AND_NEW}
    assert ranking["rank"].to_list() == list(range(1, 151))


def test_period_reason_and_amounts(ranking):
    found = row(ranking, OLD_DROP)
    assert (found["start"], found["end"], found["ongoing"], found["last_seen"]) == (day(40), day(89), False, day(199))
    assert found["observed"] == pytest.approx(HONEST[OLD_DROP, 40:90].sum() / 2, rel=1e-4)
    assert found["expected"] == pytest.approx(HONEST[OLD_DROP, 40:90].sum(), rel=0.05)
    share = found["shortfall"] / found["expected"]
    assert found["reason"].startswith(f"revenue {share:.0%} below expected from 10 Feb to 30 Mar 2024")
    assert row(ranking, NEW_DROP)["ongoing"]


def test_a_rise_is_no_shortfall(ranking):
    assert row(ranking, RISE)["start"] == day(120) and row(ranking, RISE)["shortfall"] < 0


def test_a_refit_is_named(ranking):
    found = row(ranking, REFIT)
    assert "no readings from 21 Mar to 9 Apr 2024, then came back" in found["reason"] and found["start"] == day(80)
    assert re.search(r"2\d% (higher|above expected)", found["reason"])


def test_status(ranking):
    states = [row(ranking, shop)["status"] for shop in (LATE, GONE, DEAD, BRIEF)]
    assert states == ["active", "stopped", "always zero", "too little history"]
    assert ranking["entity"][-1] == name(BRIEF) and ranking["score"].null_count() == 1


@pytest.mark.parametrize(("direction", "shops"), [("low", {OLD_DROP, NEW_DROP, OLD_AND_NEW}), ("high", {RISE})])
def test_direction(readings, direction, shops):
    assert flagged(oddfleet.scan(readings, direction=direction).ranking) == shops


def test_since_finds_a_recent_drop_behind_an_older_and_larger_one(readings):
    recent = oddfleet.scan(readings, since=day(150)).ranking
    assert flagged(recent) == {NEW_DROP, RISE, OLD_AND_NEW}
    assert row(recent, OLD_AND_NEW)["start"] == day(170)


def test_top_and_sort(readings):
    budget = oddfleet.scan(readings, top=6, sort="shortfall").ranking
    assert budget["flagged"].to_list() == [True] * 6 + [False] * 144
    assert budget["shortfall"][:6].is_sorted(descending=True, nulls_last=True)
    assert set(budget["rank"][:6]) == set(range(1, 7))


def test_row_order_and_concurrent_calls_change_nothing(readings, ranking):
    shuffles = [readings.sample(fraction=1, shuffle=True, seed=seed) for seed in range(2)]
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(oddfleet.scan, shuffles):
            assert_frame_equal(result.ranking, ranking, check_exact=True)


@pytest.mark.parametrize("detector", ["knn", "euclidean-neighbour"])
def test_a_named_detector(readings, ranking, detector):
    found = oddfleet.scan(readings, detector=detector).ranking
    assert (
        row(found, OLD_AND_NEW)["rank"] <= 8 and row(found, OLD_AND_NEW)["score"] != row(ranking, OLD_AND_NEW)["score"]
    )


def test_a_scheme_and_a_feature_of_the_users_own():
    """Prices that end in .99 move no level, so only the user's additions can see them."""

    def ending(scene):
        return np.floor(scene.readings) + 0.99

    values = takings(100, 100)
    values[:3, 50:] = np.floor(values[:3, 50:]) + 0.99
    cents = CustomFeature("ends in 99", lambda series: np.mean(np.round(series * 100) % 100 == 99, axis=1))
    mine = {"schemes": [*SCHEMES, Scheme("ending", ending)], "features": [cents]}
    tampered = {name(shop) for shop in range(3)}
    assert set(oddfleet.scan(frame_of(values)).ranking["entity"][:3]) != tampered
    taught = oddfleet.scan(frame_of(values), **mine).ranking
    assert set(taught["entity"][:3]) == tampered and taught["reason"][:3].str.contains("ends in 99").any()


@pytest.mark.parametrize(
    "option",
    [{"direction": "down"}, {"since": "soon"}, {"since": "2031-01-01"}, {"top": 0}, {"fdr": 2}, {"sort": "id"}],
)
def test_a_bad_option_is_named(readings, option):
    with pytest.raises(oddfleet.InputError, match=f"--{next(iter(option))}"):
        oddfleet.scan(readings, **option)


def test_a_shop_that_was_odd_from_its_first_day_is_flagged_for_its_whole_life():
    values = takings(300, 140)
    values[:2] = np.random.default_rng(1).uniform(50, 950, (2, 140)).round(2)
    result = oddfleet.scan(frame_of(values))
    flagged = result.ranking.filter("flagged").sort("entity")
    assert flagged["entity"].to_list() == [name(row) for row in range(2)]
    assert flagged["reason"].str.contains("whole history").all()
    assert flagged.select("start", "end", "shortfall").row(0) == (day(0), day(139), None)
    assert cases_of(result.run, [name(0)]).inside.all()
