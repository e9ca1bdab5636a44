import base64
import json
import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from shown_fleets import meters, noisy_fleet, tills, times_of
from typer.testing import CliRunner

import oddfleet
from oddfleet.cli import build_app
from oddfleet.fleet.verdicts import with_verdicts
from oddfleet.report import packing
from oddfleet.report.fleet import page as fleet
from oddfleet.report.fleet import render_fleet
from oddfleet.report.fleet.overview import command_of
from oddfleet.report.fleet.sample import Sample


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.S)[1])


def unpack(packed):
    if "floats" in packed:
        return np.frombuffer(base64.b64decode(packed["floats"]), "<f8" if packed["wide"] else "<f4")
    levels = np.frombuffer(base64.b64decode(packed["bytes"]), np.uint8)
    return np.where(levels == 255, np.nan, packed["least"] + levels * packed["step"])


def test_packing_and_averaging_match_the_obvious_way():
    values = np.random.default_rng(0).normal(size=(3, 23))
    values[:, ::5] = np.nan
    np.testing.assert_allclose(unpack(packing.exact(values)), values.ravel(), rtol=1e-6)
    np.testing.assert_allclose(unpack(packing.coarse(values)), values.ravel(), atol=0.02)
    np.testing.assert_allclose(packing.median_along(values), np.nanmedian(values, axis=1))
    obvious = np.stack([np.nanmean(values[:, at : at + 7], axis=1) for at in range(0, 23, 7)], axis=1)
    np.testing.assert_allclose(packing.means(values, 7), obvious)
    np.testing.assert_allclose(packing.whole_means(values, 7)[:, -1], np.nanmean(values[:, -7:], axis=1))


def test_the_report_holds_the_head_of_the_ranking_and_its_true_readings():
    run = tills()
    data = data_of(render_fleet(run, cases=7))
    assert [row["entity"] for row in data["rows"]] == run.ranking["entity"][:7].to_list()
    assert data["scores"]["flagged"] == run.ranking["flagged"].sum()
    for row in data["rows"]:
        charts = {chart["name"]: chart for chart in row["detail"]["charts"]}
        assert set(run.model.channels) <= set(charts)
        readings = run.readings_of([row["entity"]]).values[0, 0]
        np.testing.assert_allclose(unpack(charts["revenue"]["observed"]), readings, rtol=1e-6)
        start, stop = np.ravel(row["detail"]["periods"])[[0, -1]]
        assert [str(time) for time in run.calendar.times[[start, stop - 1]]] == [row["start"], row["end"]]
    assert render_fleet(run, cases=7) == render_fleet(run, cases=7)


def test_the_band_holds_the_readings_outside_the_period_and_not_inside():
    detail = data_of(render_fleet(meters(), cases=1))["rows"][0]["detail"]
    chart = next(chart for chart in detail["charts"] if chart["name"] == "load")
    observed, (_, low, high) = unpack(chart["observed"]), unpack(chart["course"]).reshape(3, -1)
    held = (observed >= low) & (observed <= high)
    assert held[:20].mean() > 0.8 and not held[20:].any()
    inside, outside = unpack(detail["day"]).reshape(2, 24)
    np.testing.assert_allclose(inside / outside, 0.5, atol=0.06)


def test_peers_are_never_flagged_confirmed_or_the_entity_itself():
    def peers_of(run):
        return {row["entity"]: row["detail"]["peers"]["entities"] for row in data_of(render_fleet(run))["rows"]}

    run = tills()
    peers, flagged = peers_of(run), set(run.ranking.filter("flagged")["entity"])
    assert all(len(peers[entity]) == 3 for entity in flagged)
    assert not any({entity, *flagged} & set(found) for entity, found in peers.items())
    caught = peers[min(flagged)][0]
    assert not any(caught in found for found in peers_of(with_verdicts(run, {caught: 1})).values())


def test_the_closest_peer_is_the_one_that_moved_alike_outside_the_period():
    rng = np.random.default_rng(1)
    others = rng.lognormal(3, 0.3, (9, 60))
    others[0] = 20
    own, inside = 1.3 * others[5] * rng.lognormal(0, 0.1, 60), np.arange(60) >= 25
    own[inside] = others[2, inside]
    sample = Sample(None, others, np.zeros(9, int))
    assert sample.closest(own[None], inside[None], np.ones((1, 9), bool))[0][0] == 5


def test_a_holiday_is_a_step_on_which_most_who_usually_work_do_not():
    main = np.ones((20, 28))
    main[2:, 6::7], main[3:, 9], main[:5, 16] = np.nan, 0, np.nan
    assert np.flatnonzero(Sample(None, main, np.zeros(20, int)).closed(7)).tolist() == [9]


def test_shared_closures_and_surges_are_moves_and_a_lone_drop_is_none():
    time = pl.col("time")
    readings = noisy_fleet(times_of("2024-01-01", 1, 70, "D")).filter(time != pl.date(2024, 1, 10))
    surge = pl.when(time.is_between(pl.date(2024, 2, 1), pl.date(2024, 2, 3))).then(1.6).otherwise(1)
    data = data_of(render_fleet(oddfleet.scan(readings.with_columns(pl.col("load") * surge)).run, cases=1))
    rise, closure = data["fleet"]["course"]["moves"]
    assert (closure["when"], closure["what"]) == (["10 Jan 2024"], "100% read zero or sent nothing")
    assert rise["when"] == ["1 Feb 2024 to 3 Feb 2024"] and re.fullmatch(r"load [56]\d% above usual", rise["what"])
    assert data["fleet"]["quality"][0]["absent"] == pytest.approx(1 / 70)


def test_a_million_entities_make_a_file_under_5_mb():
    run = tills()
    filler = run.blind.sort("score", nulls_last=True).head(1).drop("entity")
    ids = pl.select(entity=pl.format("z{}", pl.int_range(10**6, 2 * 10**6)))
    blind = pl.concat([run.blind, ids.join(filler, how="cross").with_columns(score=-20.0)], how="diagonal")

    def readings_of(entities):
        known = run.readings_of([entity if entity[0] != "z" else "T0001" for entity in entities])
        rows = np.searchsorted(known.entities, [entity if entity[0] != "z" else "T0001" for entity in sorted(entities)])
        return replace(known.take(rows), entities=np.array(sorted(entities), object))

    page = render_fleet(replace(run, blind=blind, scores=blind["score"].to_numpy(), readings_of=readings_of))
    assert len(page.encode()) < 5_000_000
    assert (data_of(page)["fleet"]["entities"], len(data_of(page)["rows"])) == (1_000_080, 100)


def test_long_cases_give_way_to_the_size_limit_unless_more_are_asked_for(monkeypatch):
    monkeypatch.setattr(fleet, "CASES_BYTES", 100_000)
    assert 1 < len(data_of(render_fleet(tills()))["rows"]) < 20
    assert len(data_of(render_fleet(tills(), cases=80))["rows"]) == 80
    with pytest.raises(oddfleet.InputError, match="--cases"):
        render_fleet(tills(), cases=0)


def test_the_command_keeps_names_as_text():
    settings = {"files": ["my $(file).csv"], "values": ["a b", "c"], "seed": 0, "top": None, "date_order": "dmy"}
    words = ["oddfleet", "scan", "my $(file).csv", "--date-order", "dmy", "--values", "a b,c", "--seed", "0"]
    assert shlex.split(command_of(settings)) == words


def test_the_command_in_the_report_reproduces_the_ranking(tmp_path):
    noisy_fleet(times_of("2024-01-01", 1, 40, "D"), channels=2).write_csv(path := tmp_path / "my readings.csv")
    result = oddfleet.scan(path, values=["load1", "load"], direction="low", seed=4, out=tmp_path / "first")
    words = shlex.split(data_of((tmp_path / "first" / "report.html").read_text("utf-8"))["fleet"]["command"])
    assert CliRunner().invoke(build_app(), [*words[1:], "--out", str(tmp_path / "second")]).exit_code == 0
    assert (tmp_path / "second" / "ranking.csv").read_bytes() == result.written[0].read_bytes()
