import numpy as np
import polars as pl
import pytest
from linked_fleets import day, ids, long, tills

import oddfleet
from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_panel
from oddfleet.errors import InputError


def row_of(result, entity):
    return result.ranking.filter(entity=entity).row(0, named=True)


@pytest.fixture(scope="module")
def moved():
    values = tills(120)
    values[[0, 1, 2, 3], 100:] *= 0.4
    values[3, 150:] *= 0.4
    values[10, 60:120] *= 0.3
    values[10, 120:] = values[11, :122] = np.nan
    values[11] *= 3
    values[21, 140:] += 0.3 * values[20, 140:]
    values[20, 140:] *= 0.7
    rows = [(entity, None, f"{at} Main St", f"O{at // 2}") for at, entity in enumerate(ids(120))]
    rows[11] = ("T011", None, "10 Main St", "O99")
    rows += [("T000", "10/04/2024", "1 Side St", "O0"), ("T002", "10/04/2024", "2 MAIN ST.", "O1")]
    rows += [("T030", f"2{at}/0{at + 1}/2024", f"{at} Far St", "O15") for at in range(5)]
    sites = pl.DataFrame(rows, ["till", "from", "address", "owner"], orient="row", infer_schema_length=None)
    restarts = pl.DataFrame(
        {"till": ["T001", "T003", "T004"], "date": [day(100), day(100), day(999)], "why": "new tenant"}
    )
    return oddfleet.scan(long(values).drop_nans(), sites=sites, link=["address", "owner"], restarts=restarts)


def test_a_declared_move_explains_a_level_and_is_named(moved):
    row = row_of(moved, "T000")
    assert not row["flagged"] and row["address"] == "1 Side St"
    assert "changed address from 0 Main St to 1 Side St on 10 Apr 2024" in row["reason"]


def test_another_spelling_is_no_move(moved):
    assert row_of(moved, "T002")["flagged"]


def test_moving_often_is_evidence(moved):
    assert row_of(moved, "T030")["flagged"] and "moved 5 times" in row_of(moved, "T030")["reason"]


def test_taking_a_flagged_tills_place_is_evidence(moved):
    assert "to address 10 Main St, which the flagged T010 had left" in row_of(moved, "T011")["reason"]


def test_turnover_that_moves_to_a_linked_till_is_evidence(moved):
    assert "left as it appeared on T021 (both have owner O10)" in row_of(moved, "T020")["reason"]
    assert row_of(moved, "T020")["flagged"] and row_of(moved, "T021")["flagged"]


def test_a_restart_begins_a_new_baseline(moved):
    honest, thief = row_of(moved, "T001"), row_of(moved, "T003")
    assert not honest["flagged"] and "restart on 10 Apr 2024 (new tenant)" in honest["reason"]
    assert thief["flagged"] and abs((thief["start"] - day(150)).days) <= 2
    assert row_of(moved, "T004")["status"] == "active"


def test_two_rows_from_one_date_are_refused():
    sites = pl.DataFrame({"till": "T000", "from": day(3), "owner": ["A", "B"]})
    with pytest.raises(InputError, match="'T000' has two rows from one date"):
        read_panel(long(tills(3, 20)), ReadOptions(sites=sites))


@pytest.fixture(scope="module")
def weather():
    """Six hill homes heat with power, and have a cold spell. So has a thief among them."""
    rng = np.random.default_rng(0)
    stations = 8 + rng.normal(0, 2, 120) + rng.normal(0, 0.5, (2, 120))
    stations[1, 50:80] -= 9
    hills = np.arange(100) < 7
    temperature, heats = stations[hills * 1], (hills | (np.arange(100) % 5 == 0))[:, None]
    use = (8 + heats * 1.5 * (16 - temperature)) * rng.lognormal(0, 0.08, (100, 120))
    use[0, 95:] *= 0.5
    data = long(use, "kwh", "meter").with_columns(temperature=temperature.ravel().round(1))
    sites = pl.DataFrame({"meter": ids(100), "station": np.where(hills, "hill", "town")})
    return data, sites, long(stations.round(1), "temperature", "station", ["town", "hill"])


@pytest.fixture(scope="module")
def by_column(weather, tmp_path_factory):
    out = tmp_path_factory.mktemp("weather")
    return oddfleet.scan(weather[0], out=out), out


def test_a_shared_column_explains_and_never_accuses(by_column):
    ranking = by_column[0].ranking
    assert ranking.filter("flagged")["entity"].to_list() == ["T000"]
    assert abs((ranking["start"][0] - day(95)).days) <= 2
    assert not ranking["reason"].str.contains("temperature").any()


def test_a_file_of_context_gives_what_the_column_does(weather, by_column):
    data, sites, stations = weather
    by_file = oddfleet.scan(data.drop("temperature"), sites=sites, context=stations)
    assert by_file.ranking["entity", "score"].equals(by_column[0].ranking["entity", "score"])


def test_context_on_disk_and_in_an_update(weather, by_column, tmp_path):
    weather[0].write_parquet(path := tmp_path / "data.parquet")
    assert oddfleet.score(by_column[1], path, engine="disk").ranking["score"].equals(by_column[0].ranking["score"])
    by_column[0].save(out := tmp_path / "out")
    feed = weather[0].filter(time=day(118))
    oddfleet.update(out, feed.with_columns(time=day(120)))
    late = oddfleet.update(out, weather[0].filter(time=day(117)).with_columns(time=day(121)).drop("temperature"))
    assert late.ranking.filter("flagged")["entity"].to_list() == ["T000"]


@pytest.mark.parametrize(
    ("options", "channels"),
    [({}, 1), ({"context": "Temperature"}, 1), ({"context": "none"}, 2), ({"values": "kwh,temperature"}, 2)],
)
def test_the_options_choose_the_context(weather, options, channels):
    assert len(read_panel(weather[0], ReadOptions(**options)).channels) == channels


def test_an_entitys_own_sensor_is_no_context(weather):
    own = weather[0].with_columns(temperature=np.random.default_rng(0).normal(60, 3, len(weather[0])))
    assert read_panel(own).context is None


def test_a_change_of_parent_explains_no_level():
    sites = pl.DataFrame({"till": ["T000", "T000", "T001", "T001"], "from": [day(0), day(9)] * 2})
    sites = sites.with_columns(feeder=pl.Series(list("ABAA")), owner=pl.Series(list("XXYZ")))
    totals = long(tills(2, 20), entity="feeder", names=["A", "B"])
    panel = read_panel(long(tills(3, 20)), ReadOptions(sites=sites, parent="Feeder", totals=totals))
    assert np.argwhere(panel.moved).tolist() == [[1, 9]]
