"""Planted changes and rough marks in; the kind of change, its exact dates and totals that agree with them out."""

import re
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl
import pytest
from fleet.reason_checks import untruths
from fleet.shops import day, frame_of, name, panel_of, takings

import oddfleet
from oddfleet.data.panel.calendar import DAY, MONTH, Calendar
from oddfleet.data.readings import read_panel
from oddfleet.fleet.baseline.departures import baseline_of
from oddfleet.fleet.baseline.filters import noise_of
from oddfleet.fleet.baseline.peers import course_of
from oddfleet.fleet.baseline.signals import SignalPlan
from oddfleet.fleet.cases import cases_of
from oddfleet.fleet.periods import Periods, extent, marks_of
from oddfleet.fleet.reasons.clauses import PARTS, Kind, Reason
from oddfleet.fleet.reasons.clauses.context import LikeConfirmed, Shared
from oddfleet.fleet.reasons.clauses.history import Oddity, Trait
from oddfleet.fleet.reasons.describing import describe
from oddfleet.fleet.reasons.grounds import Grounds
from oddfleet.fleet.reasons.phrases import Phrases
from oddfleet.fleet.simulation import simulate_tills

DAYS, START, STOP = 240, 100, 170
ROUGH = [(START + 9, STOP + 6)]
SEEDS = range(3)


def described(panel, marks, aside=None, **grounds):
    """The first entity's row and typed reason, once it has passed the check against the readings."""
    plan = SignalPlan.of(panel)
    signals = plan.derive(panel.values, panel.exempt if aside is None else aside)
    scaled, knee = plan.compress(signals)
    floor = np.maximum(0.4 * np.median(noise_of(scaled), axis=0), 1e-9)
    floor[-4:] = 0.25
    course = course_of(scaled, np.full(len(panel), -1), plan.timeline)
    inside, unusual = np.zeros((len(panel), signals.shape[2]), bool), np.arange(len(panel)) == 0
    inside[0] = marks_of(marks, inside.shape[1])
    given = {"ordinary": ~unusual, "lifelong": np.zeros(len(panel)), "credit": np.ones(signals.shape[:2])} | grounds
    periods = Periods(inside, *extent(signals[:, plan.habit("reporting")] >= 0))
    learn = partial(baseline_of, course=course, floor=floor, timeline=plan.timeline)
    frame = describe(plan, panel, signals, knee, learn(scaled), periods, Grounds(**given), relearn=learn)
    frame = frame.with_columns(entity=pl.Series(panel.entities, dtype=pl.String))
    assert untruths(panel, plan, Phrases(panel.calendar, plan.timeline), frame) == []
    return frame.row(0, named=True), Reason.from_json(frame[PARTS][0])


def changed(change, seed=0, marks=ROUGH, **grounds):
    """`change` takes the first shop's readings from START to STOP, and all of them."""
    values = takings(40, DAYS, seed)
    values[0, START:STOP] = change(values[0, START:STOP].copy(), values[0])
    return described(panel_of(values.round(2)), marks, **grounds)


def kinds(reason):
    return [clause.kind for clause in reason.clauses]


CHANGES = {
    "drop": (
        lambda x, _: 0.6 * x,
        Kind.STEP,
        r"revenue (3[89]|4[012])% below expected from 10 Apr to 18 Jun 2024 \(a sudden step down\)$",
    ),
    "rise": (lambda x, _: 3 * x, Kind.STEP, r"revenue (2.9|3.[01]) times the expected level from"),
    "zeros": (lambda x, _: 0 * x, Kind.BREAK, "revenue read zero from 10 Apr to 18 Jun 2024, then came back at about"),
    "silence": (lambda x, _: np.nan * x, Kind.BREAK, "no readings from 10 Apr to 18 Jun 2024, then came back at about"),
    "stuck": (lambda x, _: 0 * x + 431.5, Kind.FLAT, "revenue stuck at 431.5 from 10 Apr to 18 Jun 2024"),
    "capped": (lambda x, _: np.minimum(x, np.quantile(x, 0.3)), Kind.CAPPED, "revenue capped at"),
    "replayed": (lambda x, all: np.resize(all[START - 10 : START], len(x)), Kind.REPLAYED, ".* of 10 days before on"),
    "round": (lambda x, _: np.round(0.7 * x, -1), Kind.ROUNDED, "revenue in round numbers from .* multiples of 10"),
    "rhythm": (
        lambda x, _: x * np.resize([0.5, 1, 1, 1, 1, 1, 1.6], len(x)),
        Kind.RHYTHM,
        ".*above expected on Tuesdays, .*below expected on Wednesdays",
    ),
    "erratic": (
        lambda x, _: x * np.random.default_rng(0).lognormal(-0.1, 0.45, len(x)),
        Kind.SCATTER,
        ".* times as erratic",
    ),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("story", CHANGES)
def test_each_kind_of_change_is_named_and_its_edges_are_sharpened(story, seed):
    change, kind, words = CHANGES[story]
    row, reason = changed(change, seed)
    assert reason.kind == kind and re.match(words, row["reason"]) and not row["ongoing"]
    ((start, stop),) = reason.periods
    assert max(abs(start - START), abs(stop - STOP)) <= (6 if story in ("capped", "rhythm", "erratic") else 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_drift_has_no_first_day(seed):
    values = takings(40, DAYS, seed)
    values[0, 80:] *= np.linspace(1, 0.4, DAYS - 80)
    row, reason = described(panel_of(values), [(160, DAYS)])
    assert kinds(reason) == [Kind.DRIFT] and abs(reason.periods[0][0] - 80) < 25 and row["ongoing"]
    assert re.findall(r"\d+ [A-Z]\w\w", row["reason"]) == ["27 Aug"] and "a gradual drift down" in row["reason"]


def test_a_new_shop_that_catches_up_drifts_back():
    values = takings(40, DAYS)
    values[0, :90] *= np.linspace(0.3, 1, 90)
    row, reason = described(panel_of(values), [(0, 50)])
    assert reason.kind == Kind.DRIFT and reason.clauses[0].fading and "from 1 Jan 2024: it began 6" in row["reason"]


@pytest.mark.parametrize("marks", [[(20, 200)], [(29, 32), (120, 123)], []])
def test_spikes_are_told_by_their_dates_and_only_they_are_totalled(marks):
    values, odd = takings(40, DAYS), [30, 65, 66, 121, 190]
    values[0, odd] *= 4
    row, _ = described(panel_of(values), marks)
    assert row["reason"].endswith("on 5 odd days: 31 Jan, 6 Mar, 7 Mar, 1 May and 9 Jul 2024")
    assert row["observed"] == pytest.approx(values[0, odd].sum())
    assert row["expected"] == pytest.approx(row["observed"] / 4, rel=0.15)


def test_a_weekday_that_is_skimmed_is_named():
    values = takings(40, DAYS)
    values[0, 103::7] *= 0.3
    assert described(panel_of(values), [(100, DAYS)])[0]["reason"].endswith("all on Saturdays")


@pytest.mark.parametrize(
    "marks", [[(40, 200)], [(45, 75), (150, 205)], [(at, at + 3) for at in range(42, 200, 5) if not 75 < at < 150]]
)
def test_two_periods_leave_out_the_time_between_them(marks):
    values = takings(40, DAYS)
    honest, both = values[0].copy(), np.r_[40:80, 150:200]
    values[0, both] *= 0.5
    row, reason = described(panel_of(values), marks)
    assert reason.periods == [[40, 80], [150, 200]] and (row["start"], row["end"]) == (day(40), day(199))
    assert "from 10 Feb to 20 Mar 2024 and from 30 May to 18 Jul 2024" in row["reason"]
    assert row["shortfall"] == pytest.approx(honest[both].sum() / 2, rel=0.08)


def test_a_collapse_does_not_bend_what_is_expected():
    """The entity follows the fleet's late rise no more and no less for having collapsed as it began."""
    values = takings(40, 49)
    values[:, 38:] *= 1.6
    honest = values[0, 38:].sum()
    values[0, 38:] *= 0.01
    row, reason = described(panel_of(values), [(38, 49)])
    assert kinds(reason) == [Kind.STEP] and row["expected"] == pytest.approx(honest, rel=0.12)


def test_a_drop_and_a_rise_are_each_told_and_then_added_up():
    values = takings(40, DAYS)
    values[0, 40:80] *= 0.3
    values[0, 150:200] *= 2
    _, reason = described(panel_of(values), [(40, 80), (150, 200)])
    assert kinds(reason) == [Kind.STEP, Kind.STEP, Kind.IN_ALL]


def test_bursts_lead_with_the_shortfall_and_days_off_are_not_missed():
    values = takings(40, DAYS)
    values[:, 6::7] = np.nan
    honest = np.nansum(values[0, START:STOP])
    values[0, START:STOP] *= np.where(np.arange(STOP - START) % 20 // 4 == 3, 1.9, np.nan)
    row, reason = described(panel_of(values), ROUGH)
    assert re.match(r"revenue in all \d+% below expected .* of its 60 usual working days, though", row["reason"])
    assert reason.kind == Kind.GAPS and row["expected"] == pytest.approx(honest, rel=0.05)


def test_bursts_that_were_not_marked_are_not_passed_off_as_a_rise():
    values = takings(40, DAYS)
    values[0, START:STOP] *= np.where(np.arange(STOP - START) % 16 < 6, 2, np.nan)
    row, reason = described(panel_of(values), [])
    assert reason.kind == Kind.GAPS and row["shortfall"] > 0


def test_a_shop_that_fell_silent_in_its_period_is_not_over():
    values = takings(40, DAYS)
    values[0, START:STOP] *= 0.5
    values[0, STOP:] = np.nan
    row, _ = described(panel_of(values), [(START, STOP)])
    assert (row["status"], row["ongoing"], row["end"]) == ("stopped", True, day(STOP - 1))
    assert row["reason"].endswith("it has stopped: no readings after 18 Jun 2024")


@pytest.mark.parametrize("marks", [[], [(10, 20)], [(200, DAYS)]])
def test_falling_to_zero_is_never_nothing_unusual(marks):
    values = takings(40, DAYS)
    honest, values[0, 200:] = values[0, 200:].sum(), 0
    row, _ = described(panel_of(values), marks, ordinary=np.ones(40, bool))
    assert row["reason"] == "revenue read zero from 19 Jul to 27 Aug 2024, and it has not come back"
    assert row["ongoing"] and row["shortfall"] == pytest.approx(honest, rel=0.08)


def test_a_plain_rise_is_told_though_something_else_was_marked_unless_only_drops_were_asked_about():
    values = takings(40, DAYS)
    values[0, 180:] *= 1.4
    values[0, 30:60] = np.round(values[0, 30:60], -2)
    row, reason = described(panel_of(values), [(30, 60)])
    assert re.search(r"\d\d% above expected from 29 Jun to 27 Aug 2024", row["reason"])
    assert "above expected from" not in described(panel_of(values), [(30, 60)], direction=-1)[0]["reason"]


@pytest.mark.parametrize("seed", SEEDS)
def test_small_whole_numbers_are_not_made_up(seed):
    rng = np.random.default_rng(seed)
    rates = takings(40, DAYS, seed) / 15
    rates[0, START:] *= 0.04
    repeats = [Oddity(SignalPlan.of(panel_of(rates)).habit("repeated"), Trait.REPEATS, 0.8, 0.5)]
    _, reason = described(
        panel_of(rng.poisson(rates) + 1.0), [(START, DAYS)], oddities={0: repeats}, lifelong=np.ones(40)
    )
    assert kinds(reason) == [Kind.STEP]


def test_a_dial_that_is_read_now_and_then_neither_repeats_itself_nor_has_stopped():
    use = takings(40, DAYS)
    use[0, START:] *= 0.4
    read = np.random.default_rng(0).random(use.shape) < 0.25
    read[0, -10:] = False
    panel = read_panel(frame_of(np.where(read, use.cumsum(axis=1).round(2), np.nan)))
    row, reason = described(panel, [(START, len(panel.calendar) - 15)])
    assert row["status"] == "active" and not {Kind.REPLAYED, Kind.FLAT} & set(kinds(reason))
    assert re.match(r"revenue [56]\d% below expected", row["reason"])


def test_a_drift_that_wavers_is_one_drift():
    values = takings(40, 720, noise=0.05)
    values[0, 100:] *= np.linspace(1, 0.6, 620) * (1 + 0.08 * np.sin(np.arange(620) / 20))
    assert kinds(described(panel_of(values), [(300, 380), (420, 500), (560, 720)])[1]) == [Kind.DRIFT]


def test_steps_that_were_set_aside_are_history_but_in_no_total():
    values, aside = takings(40, 49), np.zeros((40, 49), bool)
    aside[0, 3:45] = True
    row, _ = described(panel_of(values), [], aside, ordinary=np.ones(40, bool), direction=-1)
    assert (row["status"], row["reason"], row["start"]) == ("active", "nothing unusual of the kind asked about", None)


def test_exempt_days_are_in_no_total():
    values, exempt = takings(40, DAYS), np.zeros((40, DAYS), bool)
    values[0, START:STOP] *= 0.5
    exempt[0, 120:130] = True
    row, _ = described(replace(panel_of(values), exempt=exempt), ROUGH)
    assert row["observed"] == pytest.approx(values[0, np.r_[START:120, 130:STOP]].sum())


@pytest.mark.parametrize("measure", Trait)
def test_a_whole_history_has_plain_words_its_whole_life_and_no_shortfall(measure):
    values = takings(40, DAYS)
    share = measure in (Trait.ZEROS, Trait.ABSENCE, Trait.REPEATS, Trait.ROUNDNESS)
    oddity = Oddity(0, measure, *((0.5, 0.1) if share else (values[0].mean(), 20)), "ends in 99")
    row, _ = described(panel_of(values), [(50, 60)], oddities={0: [oddity]}, lifelong=np.ones(40))
    assert "most" in row["reason"] and ("whole history" in row["reason"]) == (measure != Trait.OPENING)
    assert (row["start"], row["end"], row["shortfall"]) == (day(0), day(DAYS - 1), None)


def test_a_whole_historys_mean_is_that_of_the_readings():
    values = np.random.default_rng(0).poisson(0.4, (40, 2, DAYS)).astype(float)
    values[0, 1] = np.where(np.arange(DAYS) < 120, np.nan, 6)
    row, _ = described(panel_of(values), [], oddities={0: [Oddity(1, Trait.LEVEL, 3.6, 0.4)]}, lifelong=np.ones(40))
    assert "receipts averaged 6 (0.4 for most)" in row["reason"]


def test_a_shared_change_leaves_an_entity_ordinary():
    row, reason = changed(lambda x, _: x, ordinary=np.ones(40, bool), shared={0: Shared("revenue", 20, START)})
    assert reason.ordinary and row["reason"].endswith("in revenue: 20 entities share this change from 10 Apr 2024")


@pytest.mark.parametrize(("value", "usual", "told"), [(0.01, 0, False), (0.03, 0.11, False), (0.2, 0.01, True)])
def test_a_habit_is_named_only_if_it_is_far_more_frequent_than_usual(value, usual, told):
    oddities = {0: [Oddity(0, Trait.ROUNDNESS, value, usual)]}
    row, _ = changed(lambda x, _: x, marks=[], oddities=oddities, lifelong=np.ones(40))
    assert ("round number" in row["reason"]) == told


@pytest.mark.parametrize("closed", [0, np.nan])
def test_holidays_and_days_off_add_nothing_to_what_was_expected(closed):
    values, holidays = takings(40, DAYS), [20, 60, 115, 129, 150, 200]
    values[:, 6::7] = values[2:, holidays] = values[0, holidays] = closed
    honest, values[0, START:STOP] = np.nansum(values[0, START:STOP]), np.nan
    row, reason = described(panel_of(values), ROUGH)
    assert reason.kind == Kind.BREAK and row["expected"] == pytest.approx(honest, rel=0.035)


@pytest.mark.parametrize("marks", [[], [(3, 5)], [(60, 90)]])
def test_a_slight_drift_of_many_channels_is_told_before_the_whole_history(marks):
    values = np.random.default_rng(0).normal(500, 1, (40, 8, 90))
    values[0] += np.resize([2.5, -2.5], (8, 1)) * np.exp((np.arange(90) - 90) / 25)
    panel = replace(panel_of(values), channels=tuple(f"sensor {at}" for at in range(8)), additive=(False,) * 8)
    oddities = {0: [Oddity(2, Trait.FOLLOWING, 1, 0)]}
    row, reason = described(panel, marks, oddities=oddities, lifelong=np.ones(40))
    assert reason.kind in (Kind.DRIFT, Kind.LEVEL, Kind.STEP) and reason.periods[0][0] > 10 and row["ongoing"]
    (more,) = (clause for clause in reason.clauses if clause.kind == Kind.MORE_CHANNELS)
    assert {name[-1] for name in more.up} <= set("0246") and {name[-1] for name in more.down} <= set("1357")
    assert all(name in row["reason"] for name in more.up + more.down)


def test_a_clause_added_later_makes_an_ordinary_entity_a_lead():
    panel = panel_of(takings(40, DAYS))
    row, reason = described(panel, [(50, 60)], ordinary=np.ones(40, bool))
    assert row["reason"].startswith("nothing unusual; its largest change: revenue")
    words = reason.adding(LikeConfirmed("revenue", "the rhythm")).words(
        Phrases(panel.calendar, SignalPlan.of(panel).timeline)
    )
    assert words.startswith("like the confirmed cases in the rhythm of revenue; revenue ")


def test_noise_around_zero_has_no_percentage_and_keeps_its_digits():
    values = np.random.default_rng(0).normal(0, 2e-6, (40, DAYS))
    values[0, START:STOP] += 1e-5
    row, _ = described(replace(panel_of(values), additive=(False,)), ROUGH)
    assert re.match(r"revenue at 0.0000\d+ against an expected", row["reason"])
    assert row["shortfall"] == pytest.approx(-1e-5, rel=0.1)


@pytest.mark.parametrize(
    ("seconds", "unit", "dates"),
    [(7 * DAY, "W", "from 21 May to 29 Jul 2020"), (MONTH, "M", "from Sep 2021 to Jun 2022")],
)
def test_weeks_and_months_end_on_their_last_day(seconds, unit, dates):
    values = np.random.default_rng(0).lognormal(5, 0.05, (40, 40))
    values[0, 20:30] *= 0.5
    times = (np.datetime64("2020-01-02", unit) + np.arange(40)).astype("datetime64[D]")
    row, _ = described(replace(panel_of(values), calendar=Calendar(times, seconds)), [(21, 29)])
    assert dates in row["reason"] and str(row["end"]) in ("2020-07-29", "2022-06-30")


HOUR = np.arange(24)
EVENING = (HOUR >= 17) & (HOUR < 22)
WITHIN_DAYS = {
    "cut": (
        lambda x: x * np.where(EVENING, 0.3, 1),
        r"revenue (6[6-9]|7[0-4])% below expected between 17:00 and 22:00 from 26 Jan",
    ),
    "off": (
        lambda x: x * ((HOUR >= 3) & (HOUR < 22)),
        "revenue read zero between 22:00 and 03:00 on most days from 26 Jan",
    ),
    "lost": (
        lambda x: np.where(EVENING, np.nan, x),
        "no readings of revenue between 17:00 and 22:00 on most days from 26 Jan",
    ),
    "shifted": (
        lambda x: np.roll(x, -5, axis=1),
        "revenue had its usual daily pattern about 5 hours earlier from 26 Jan",
    ),
    "backwards": (lambda x: x[:, ::-1], "revenue ran through its usual day backwards from 26 Jan"),
    "flat": (lambda x: 0 * x + x.mean(axis=1, keepdims=True), "revenue flat from 26 Jan"),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("story", WITHIN_DAYS)
def test_changes_within_the_day(story, seed):
    change, words = WITHIN_DAYS[story]
    usual = 1 + 3 * EVENING + 1.5 * ((HOUR >= 7) & (HOUR < 9))
    values = np.random.default_rng(seed).lognormal(0, 0.3, (20, 49, 24)) * usual
    values[0, 25:] = change(values[0, 25:])
    row, _ = described(panel_of(values.reshape(20, -1).round(3), seconds=3600.0), [(29, 49)])
    assert re.match(words, row["reason"]) and row["ongoing"]


@cache
def scanned(direction):
    return oddfleet.scan(simulate_tills(150, 150, rented=0.08).readings, direction=direction).run


@pytest.mark.parametrize("direction", ["both", "low"])
def test_every_reason_of_a_scan_holds_and_each_case_adds_up_to_the_ranking(direction):
    run = scanned(direction)
    cases = cases_of(run, run.blind["entity"].to_list())
    assert untruths(cases.panel, run.model.observer.plan, run.phrases, run.blind) == []
    known = run.blind["expected"].is_not_null().to_numpy()
    totals = run.blind.select("expected", "observed").to_numpy().T
    np.testing.assert_allclose(cases.totals.sum(axis=2)[:, known], totals[:, known], rtol=1e-5, atol=1e-3)
    assert known.sum() > 50 and PARTS not in run.ranking.columns


def test_what_speaks_for_and_against_follows_the_readings():
    values = takings(60, 150)
    values[0, 100:], values[1, 60:80] = 0, np.nan
    values[2, 90:] *= 0.4
    run = oddfleet.scan(frame_of(values), top=3).run
    zeros, _, drop = cases_of(run, [name(row) for row in range(3)]).weighings
    assert zeros.in_its_favour == [] and "only zeros" in zeros.for_inspection[0]
    assert "times as large" in drop.for_inspection[0] and "Similar entities kept their level" in str(
        drop.for_inspection
    )
