import datetime

import numpy as np
import polars as pl
import pytest
from daily_fleets import (
    CHEAT,
    SHOPS,
    STORED,
    assert_same,
    contents,
    daily_folder,
    days,
    readings,
    stored_values,
    update,
)
from fleet.shops import day, frame_of, name, takings

import oddfleet
from oddfleet import InputError
from oddfleet.daily import watch
from oddfleet.store import verdicts
from oddfleet.store.appending import Added
from oddfleet.store.runs import load_run


@pytest.fixture
def folder(tmp_path):
    return daily_folder(tmp_path)


def changes(result):
    return dict(result.changes["entity", "change"].rows())


def follow(folder, values, edges):
    return [update(folder, days(values, start, stop)) for start, stop in zip(edges, edges[1:], strict=False)]


def test_an_update_equals_score_on_its_rolling_horizon(folder):
    result = update(folder, days(readings(), STORED, 110), horizon=90)
    scored = oddfleet.score(folder, days(readings(), 20, 110))
    assert_same(result.ranking.drop("flagged"), scored.ranking.drop("flagged"))
    assert_same(load_run(folder).ranking, result.ranking)
    assert update(folder, days(readings(), 110)).run.calendar.times[0].item() == day(21)
    update(folder, days(readings(), 111), horizon=365)
    np.testing.assert_array_equal(stored_values(folder), readings()[:, :112])


def test_newly_flagged_then_still_flagged_then_recovered(folder):
    values = readings()
    values[9, 100:114] *= 0.3
    new, still, over, later = follow(folder, values, [100, 107, 114, 135, 136])
    assert changes(new) == {name(9): "newly flagged", name(CHEAT): "still flagged"}
    assert changes(still)[name(9)] == "still flagged"
    assert over.recovered["entity", "first_flagged"].rows() == [(name(9), day(106))]
    assert changes(later) == {name(CHEAT): "still flagged"}
    assert later.still_flagged["first_flagged"].item() == day(98)
    assert pl.read_csv(folder / "changes.csv")["entity"].to_list() == [name(CHEAT)]


def test_the_same_file_twice_changes_nothing(folder):
    values = readings()
    values[9, 101:106] *= 0.5
    first, second = (update(folder, days(values, STORED, 125)) for _ in range(2))
    assert second.added == Added(0, 0, 0, 0) and "already has" in " ".join(second.notes)
    assert_same(first.ranking, second.ranking)
    assert set(changes(second).values()) == {"still flagged"}


def test_late_and_corrected_readings_end_as_if_they_had_been_right(folder, tmp_path):
    values, wrong = readings(), readings()
    wrong[5, 101], wrong[6, 100:110] = np.nan, wrong[6, 100:110] / 100
    assert name(6) in update(folder, days(wrong, STORED, 110)).newly_flagged["entity"]
    result = update(folder, days(values, 95, 111).filter(pl.col("shop").is_in([name(5), name(6)])))
    assert result.added == Added(new=2, late=1, corrected=10, entities=0)
    assert changes(result)[name(6)] == "recovered"
    late, right = update(folder, days(values, 110)), update(daily_folder(tmp_path, "right"), days(values, STORED, 111))
    assert_same(late.ranking, right.ranking)


def test_an_empty_cell_erases_nothing(folder):
    update(folder, days(readings(), 90, 101).with_columns(pl.when(pl.col("shop") != name(1)).then("revenue")))
    np.testing.assert_array_equal(stored_values(folder)[:, :STORED], readings()[:, :STORED])


def test_readings_from_before_the_history(folder):
    earlier = days(readings(), 0, 7).with_columns(pl.col("date") - datetime.timedelta(7))
    assert update(folder, earlier).added == Added(0, 7 * SHOPS, 0, 0)
    np.testing.assert_array_equal(stored_values(folder), readings()[:, np.r_[:7, :STORED]])


def test_a_new_entity_waits_for_enough_history(folder):
    def with_newcomer(start, stop):
        rows = days(readings(), start, stop)
        return pl.concat([rows, rows.filter(shop=name(0)).with_columns(shop=pl.lit("a new shop"))])

    first = update(folder, with_newcomer(100, 102))
    assert first.added.entities == 1
    assert first.ranking["entity", "status", "score"].row(-1) == ("a new shop", "too little history", None)
    row = update(folder, with_newcomer(102, 120)).ranking.filter(entity="a new shop")
    assert row["status", "flagged"].row(0) == ("active", False)
    np.testing.assert_array_equal(stored_values(folder)[1:], readings()[:, :120])


def test_an_entity_that_falls_silent_is_reported_once_and_leaves_with_the_horizon(folder):
    values = readings()
    values[8, 100:] = np.nan
    assert [changes(result).get(name(8)) for result in follow(folder, values, [100, 110, 111])] == ["silent", None]
    assert name(8) not in update(folder, days(values, 111, 190), horizon=80).ranking["entity"]


@pytest.mark.parametrize(("silent", "change"), [([8], "newly flagged"), ([8, 9, 10], None)])
def test_two_weeks_of_silence_are_flagged_where_that_is_rare(folder, silent, change):
    values = readings()
    values[silent, 100:] = np.nan
    _, result = follow(folder, values, [100, 113, 114])
    assert changes(result).get(name(8)) == change
    assert result.newly_flagged["reason"].to_list() == ["has stopped; its last reading was for 2024-04-09"] * bool(
        change
    )


def test_an_exempt_silence_is_not_flagged(folder):
    values, closure = readings(), pl.DataFrame({"Filiale": [name(8)], "start": [day(100)], "end": [day(130)]})
    values[8, 100:] = np.nan
    result = update(folder, days(values, 100, 115), exempt=closure)
    assert result.newly_flagged.is_empty()
    assert result.run.readings_of([name(7), name(8)]).exempt.sum(axis=1).tolist() == [0, 15]


def test_what_a_scan_would_flag_for_three_days_is_flagged(folder, monkeypatch):
    monkeypatch.setattr(watch, "FAR", np.inf)
    values = readings()
    values[9, 100:] *= 0.5
    update(folder, days(readings(), 100, 115))
    results = [update(folder, days(values, start, stop)) for start, stop in ((100, 116), (116, 117), (117, 118))]
    assert [changes(result).get(name(9)) for result in results] == [None, None, "newly flagged"]
    assert results[2].newly_flagged["raised_by"].item() == "a score above the cut for 3 days"


def test_three_weeks_of_zeros_are_flagged(folder):
    values = readings()
    values[8, 100:] = 0
    flagged = follow(folder, values, [100, 107, 114, 121])[-1].ranking.filter("flagged", entity=name(8))
    assert "zero" in flagged["reason"].item() and flagged["start"].item() == day(100)


def test_a_cleared_entity_returns_only_on_new_evidence(folder):
    values = readings()
    values[CHEAT, 130:] *= 0.2
    verdicts.record(folder, [verdicts.Verdict(name(CHEAT), verdicts.CLEARED)])
    results = follow(folder, values, [100, 101, 115, 130, 142, 143])
    found = [changes(result).get(name(CHEAT)) for result in results]
    assert found == ["cleared", None, None, "newly flagged", "still flagged"]
    assert results[3].newly_flagged["start", "first_flagged"].row(0) == (day(130), day(141))


def test_a_cleared_entity_that_goes_back_to_normal_stays_cleared(folder):
    values = readings()
    values[CHEAT, 110:] *= 2
    verdicts.record(folder, [verdicts.Verdict(name(CHEAT), verdicts.CLEARED)])
    assert not any(result.ranking["flagged"].any() for result in follow(folder, values, [100, 110, 118, 126, 140]))


def test_undoing_a_clearance_brings_the_flag_back(folder):
    (verdict,) = verdicts.record(folder, [verdicts.Verdict(name(CHEAT), verdicts.CLEARED)])
    update(folder, days(readings(), 100))
    verdicts.undo(folder, verdict)
    assert update(folder, days(readings(), 101)).ranking.filter("flagged")["entity"].to_list() == [name(CHEAT)]


def test_a_steady_fleet_does_not_drift(folder):
    result = update(folder, days(readings(), STORED, 120), refit="auto")
    assert not result.drift.detected and result.refitted is None


def test_drift_is_named_and_a_refit_keeps_the_verdicts(folder):
    values = readings()
    values[:, 100:] *= np.random.default_rng(1).lognormal(0, 0.5, (SHOPS, 120))
    verdicts.record(folder, [verdicts.Verdict(name(CHEAT), verdicts.CONFIRMED)])
    held = update(folder, days(values, STORED, 125))
    assert held.drift.detected and held.refitted is None and "A refit is due: the fleet has drifted." in held.notes
    assert any("spread" in move.what for move in held.drift.moved[:10])
    result = update(folder, days(values, 125), refit="auto")
    assert result.refitted == "the fleet has drifted"
    assert result.ranking.filter(entity=name(CHEAT))["known", "flagged"].row(0) == ("confirmed", True)
    assert not update(folder, days(values, 126), refit="auto").drift.detected


def test_a_longer_horizon_makes_a_refit_due(folder):
    assert "the horizon went from 99 to 140 steps" in " ".join(update(folder, days(readings(), STORED, 140)).notes)


def test_one_mistyped_date_does_not_move_the_horizon(folder):
    typo = days(readings(), 100).head(1).with_columns(date=datetime.date(2042, 4, 10))
    result = update(folder, pl.concat([days(readings(), 100), typo]))
    assert result.run.calendar.times[-1].item() == day(100) and "2042-04-10" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (days(readings(), 100).with_columns(date=datetime.date(2042, 4, 10)), {}, "far from the history"),
        (days(readings(), 100).drop("revenue"), {}, "no column 'revenue'"),
        (days(readings(), 100).clear(), {}, "no rows"),
        (days(readings(), 100), {"horizon": 5}, "too short"),
        (days(readings(), 100), {"refit": "weekly"}, "--refit"),
    ],
)
def test_bad_input_loses_nothing(folder, data, options, message):
    before = contents(folder)
    with pytest.raises(InputError, match=message):
        update(folder, data, **options)
    assert contents(folder) == before


def test_a_days_file_is_read_as_the_scans_were(tmp_path):
    """Alone, 02/03/2024 and 1.234 are ambiguous, and an id's zeros may be lost."""
    values = (takings(20, 62) * 10).round()

    def written(rows, path, zeros):
        lines = (
            f"{int(shop[4:]) + 1:0{zeros}};{date:%d/%m/%Y};{revenue:_.{zeros // 2}f}"
            for shop, date, revenue in rows.rows()
        )
        path.write_text("shop;date;revenue\n" + "\n".join(lines).replace(".", ",").replace("_", "."))
        return path

    oddfleet.scan(written(days(values, 0, 61), tmp_path / "all.csv", 4), out=tmp_path / "out", cases=1)
    result = update(tmp_path / "out", written(days(values, 61), tmp_path / "day.csv", 1))
    assert result.added == Added(20, 0, 0, 0)
    np.testing.assert_array_equal(stored_values(tmp_path / "out"), values)


@pytest.mark.parametrize("options", [{"cumulative": "revenue"}, {"every": "1w"}])
def test_steps_that_are_made_from_several_readings(tmp_path, options):
    values = takings(12, 140)
    values = values.cumsum(axis=1) if "cumulative" in options else values
    oddfleet.scan(days(values, 0, 129), out=tmp_path, cases=1, **options)
    *_, result = follow(tmp_path, values, [129, 130, 136, 140])
    assert_same(result.ranking.drop("flagged"), oddfleet.score(tmp_path, frame_of(values)).ranking.drop("flagged"))


def test_half_a_day_of_hourly_readings(tmp_path):
    hours = frame_of(takings(12, 24 * 21))
    hours = hours.with_columns(date=datetime.datetime(2024, 1, 1) + (pl.col("date") - day(0)) / 24)
    noon = datetime.datetime(2024, 1, 20, 12)
    oddfleet.scan(hours.filter(pl.col("date") < noon), out=tmp_path, cases=1)
    result = update(tmp_path, hours.filter(pl.col("date") >= noon))
    assert result.added == Added(12 * 36, 0, 0, 0)
    assert_same(result.ranking.drop("flagged"), oddfleet.score(tmp_path, hours).ranking.drop("flagged"))


def test_a_day_of_receipt_lines_is_ranked_once_it_is_whole(tmp_path):
    rng = np.random.default_rng(0)
    times = np.datetime64("2024-01-01T09", "ms") + rng.integers(30, size=9000).astype("m8[D]")
    lines = pl.DataFrame(
        {
            "till": rng.choice(list("ABCDEFGHIJ"), 9000),
            "time": times + rng.integers(30_000, size=9000).astype("m8[s]"),
            "receipt": np.arange(9000),
            "amount": rng.lognormal(2, 0.5, 9000).round(2),
        }
    )
    last = pl.col("time").dt.day() == 30
    oddfleet.scan(lines.filter(~last), out=tmp_path, cases=1)
    result = update(tmp_path, lines.filter(last))
    assert_same(result.ranking.drop("flagged"), oddfleet.score(tmp_path, lines).ranking.drop("flagged"))
    assert update(tmp_path, lines.filter(last)).added == Added(0, 0, 0, 0)
    assert update(tmp_path, lines.filter(last).head(3)).added == Added(0, 0, 0, 0)
    morning = lines.filter(last, pl.col("time").dt.hour() < 12).with_columns(pl.col("time") + datetime.timedelta(1))
    assert_same(update(tmp_path, morning).ranking, result.ranking)


def test_a_new_scan_keeps_the_history_that_updates_built(folder):
    result = oddfleet.scan(frame_of(takings(12, 30)), out=folder, cases=1)
    assert "earlier-1" in result.notes[-1] and not (folder / "changes.csv").exists()
    np.testing.assert_array_equal(stored_values(folder / "earlier-1"), readings()[:, :STORED])
