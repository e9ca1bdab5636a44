"""Verdicts belong to the evidence that was seen."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from fleet.shops import day, frame_of, name, takings
from shown_fleets import noisy_fleet, times_of

import oddfleet
from oddfleet.store import verdicts
from oddfleet.store.verdicts import CLEARED, CONFIRMED, Verdict
from oddfleet.verdicts.seen import anchored, as_seen
from oddfleet.verdicts.standing import standing

SEEN = 100
SKIMS_LATER, GOES_ON, RECOVERS, DIPPED_THEN_SKIMS, DIPPED, SINKS_FURTHER, HONEST = SHOPS = [name(n) for n in range(7)]


def readings():
    values = takings(80, 180)
    values[0, 140:] *= 0.3
    values[1, 70:] *= 0.5
    values[2, 70:110] *= 0.5
    values[3:5, 30:70] *= 0.1
    values[3, 150:] *= 0.5
    values[5, 70:] *= 0.5
    values[5, 140:] *= 0.3
    return values


@cache
def run_until(days):
    return oddfleet.scan(frame_of(readings()[:, :days])).run


def recorded(folder, action, run=None, shops=SHOPS):
    verdicts.record(folder, as_seen(run or run_until(SEEN), [Verdict(shop, action) for shop in shops]))
    return verdicts.history(folder)


def test_a_clearance_covers_the_period_that_was_seen_and_no_later_one(tmp_path):
    history = recorded(tmp_path, CLEARED)
    assert standing(run_until(SEEN), history).labels == dict.fromkeys(SHOPS, 0)
    held = standing(run_until(180), history)
    assert held.labels == dict.fromkeys([GOES_ON, RECOVERS, DIPPED, HONEST], 0)
    returned = held.run.ranking.filter(pl.col("entity").is_in(list(held.overtaken))).sort("entity")
    assert returned["entity", "flagged", "start"].rows() == [
        (SKIMS_LATER, True, day(140)),
        (DIPPED_THEN_SKIMS, True, day(150)),
        (SINKS_FURTHER, True, day(140)),
    ]


@pytest.mark.parametrize(
    ("times", "per_step"),
    [(times_of("2024-01-01T00", 6, 360, "h"), 4), (times_of("2022-01-03", 7, 90, "D"), 1), (np.arange(90), 1)],
    ids=["six hours", "weeks", "numbered steps"],
)
def test_the_rule_holds_on_other_calendars(tmp_path, times, per_step):
    readings = noisy_fleet(times.astype("M8[us]") if per_step > 1 else times)  # e00 halves from step 60.
    seen, later = (pl.col("time") >= readings["time"][step * per_step] for step in (72, 78))
    readings = readings.with_columns(pl.col("load") / pl.when(later, id="e01").then(4).otherwise(1))
    history = recorded(tmp_path, CLEARED, oddfleet.scan(readings.filter(~seen)).run, ["e00", "e01"])
    held = standing(oddfleet.scan(readings).run, history)
    assert (held.labels, list(held.overtaken)) == ({"e00": 0}, ["e01"])


def test_a_confirmation_stands_as_readings_arrive(tmp_path):
    assert standing(run_until(180), recorded(tmp_path, CONFIRMED)).labels == dict.fromkeys(SHOPS, 1)


def test_only_a_flag_raised_after_a_clearance_overtakes_it(tmp_path):
    flags = {GOES_ON: day(SEEN - 1), SKIMS_LATER: day(SEEN)}
    assert list(standing(run_until(180), recorded(tmp_path, CLEARED), flags).overtaken) == [SKIMS_LATER]


def test_a_flag_that_a_rescan_dated_anew_overtakes_only_for_another_period(tmp_path):
    held = standing(run_until(180), recorded(tmp_path, CLEARED), dict.fromkeys(SHOPS[:6], day(179)))
    assert list(held.overtaken) == [SKIMS_LATER, DIPPED_THEN_SKIMS, SINKS_FURTHER]


FRAME, REVENUE = frame_of(readings()[:, :SEEN]), pl.col("revenue")


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (FRAME.with_columns((REVENUE * 100).round()).rename({"revenue": "cents"}), {}),
        (FRAME.with_columns(pl.when(pl.col("date") > day(90)).then(REVENUE * 1.1).otherwise(REVENUE.round())), {}),
        (FRAME.filter(pl.col("date") > day(60)), {}),
        (FRAME, {"every": "1w"}),
    ],
    ids=["in cents", "rounded and corrected", "a shorter horizon", "by week"],
)
def test_the_same_fleet_read_another_way_keeps_its_verdicts(tmp_path, data, options):
    held = standing(oddfleet.scan(data, **options).run, recorded(tmp_path, CONFIRMED))
    assert held.labels == dict.fromkeys(SHOPS, 1)


@pytest.mark.parametrize(
    "data",
    [frame_of(takings(20, SEEN, seed=1)), FRAME.with_columns(pl.col("date").dt.offset_by("364d"))],
    ids=["other readings", "other days"],
)
def test_another_fleet_with_the_same_ids_and_columns_inherits_nothing(tmp_path, data):
    held = standing(oddfleet.scan(data).run, recorded(tmp_path, CLEARED))
    assert not held.history and held.notes == ("Kept, but not used: 7 verdicts given on other readings.",)


def test_verdicts_follow_ids_that_lost_their_zeros_or_their_case(tmp_path):
    padded, bare = (
        oddfleet.scan(FRAME.with_columns(shop=id)).run
        for id in (pl.col("shop").str.slice(4), pl.col("shop").str.slice(4).cast(int))
    )
    assert standing(bare, recorded(tmp_path, CLEARED, padded, ["0003"])).labels == {"3": 0}
    assert standing(padded, recorded(tmp_path, CONFIRMED, bare, ["3"])).labels == {"0003": 1}


def test_verdicts_of_schema_1_are_tied_to_the_readings_that_the_folder_held(tmp_path):
    verdicts.record(tmp_path, [Verdict(HONEST, CLEARED, last_seen=str(day(SEEN - 1)))])
    history = anchored(verdicts.history(tmp_path), run_until(SEEN).readings_of)
    assert standing(run_until(180), history).labels == {HONEST: 0}
    assert not standing(oddfleet.scan(frame_of(takings(20, SEEN, seed=1))).run, history).labels


def test_the_latest_judgement_holds_through_visits_and_undo_brings_back_the_one_before(tmp_path):
    for action in (CLEARED, CONFIRMED, "assigned", "skipped", "noted"):
        history = recorded(tmp_path, action, shops=[HONEST])
    held = standing(run_until(SEEN), history)
    assert (held.labels, held.pending[HONEST].action) == ({HONEST: 1}, "assigned")
    assert verdicts.undo(tmp_path, history[1].id) and not verdicts.undo(tmp_path, history[1].id)
    assert standing(run_until(SEEN), verdicts.history(tmp_path)).labels == {HONEST: 0}
