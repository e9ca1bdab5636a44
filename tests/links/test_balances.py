import numpy as np
import polars as pl
import pytest
from linked_fleets import day, homes, ids, long, total_of

import oddfleet
from oddfleet.data.layout.steps import Step
from oddfleet.data.panel.calendar import Calendar
from oddfleet.errors import InputError
from oddfleet.links.feeders import Totals
from oddfleet.links.fit import Fit
from oddfleet.links.losses import ENOUGH, Feeder, explain

PARENTS = [f"TX{at}" for at in range(6)]
LATE = 14 * 24


def accused(total, shown, per_day=24):
    steps = len(total)
    losses = explain(Feeder(total, shown, 0 * shown, np.zeros(steps), np.arange(steps) % per_day))
    return np.flatnonzero(losses.evidence > ENOUGH).tolist()


def test_trying_a_series_equals_fitting_it():
    rng = np.random.default_rng(0)
    target, technical, terms, tried, noise = rng.normal(size=40), *rng.normal(size=(3, 2, 40)), rng.uniform(1, 2, 40)
    fit, late = Fit(target, technical, terms, noise), tried[0] * (np.arange(40) >= 10)
    rows = np.vstack([np.vstack([technical, terms, late]).T / noise[:, None], np.eye(2, 5)])
    rate = np.linalg.lstsq(rows, np.r_[target / noise, 0, 0])[0][-1]
    shared, own, along = (sums[0, 1] for sums in fit.trial(tried, np.array([0, 10, 25, 40])))
    assert shared / (own - along @ along) == pytest.approx(rate)
    assert np.divide(*fit.whole(late[None]))[0] == pytest.approx(rate)


@pytest.mark.parametrize("seed", range(4))
def test_a_balanced_parent_accuses_nobody(seed):
    use = homes(15, seed=seed)
    assert accused(total_of(use, seed), use) == accused(use.sum(axis=0), use) == []


def test_a_thief_is_found_among_more_meters_than_readings():
    use = np.random.default_rng(0).lognormal(0, 0.5, (60, 36))
    use[7] *= 3
    shown = use * np.where(np.arange(60) == 7, 0.3, 1)[:, None]
    assert accused(total_of(use), shown, 1) == [7]


def test_meters_that_move_alike_share_the_evidence():
    use = homes(12)
    use[1] = use[0]
    assert accused(total_of(use), use * np.r_[0.5, np.ones(11)][:, None]) == []


@pytest.fixture(scope="module")
def network():
    use = homes()
    use[25, LATE:] *= 0.2
    shown = use.copy()
    shown[3] *= 0.5
    shown[14, LATE:] *= 0.4
    shown[17, 20 * 24 :] = 0
    shown[[5, 33, 34], 100:130] = np.nan
    totals = np.array([total_of(use[10 * at : 10 * at + 10], at) for at in range(6)])
    totals[5, LATE:] += 3
    totals[0, 300:320] = np.nan
    parent = np.repeat(PARENTS, 10)
    parent[31] = "TX4"
    sites = pl.DataFrame({"meter": ids(60), "transformer": parent})
    return long(shown, "kwh", "meter", step="h"), sites, long(totals, "kwh", "transformer", PARENTS, "h"), use


@pytest.fixture(scope="module")
def scanned(network, tmp_path_factory):
    data, sites, totals, _ = network
    out = tmp_path_factory.mktemp("balances")
    return oddfleet.scan(data, sites=sites, parent="transformer", totals=totals, out=out), out


def row_of(result, entity):
    return result.ranking.filter(entity=entity).row(0, named=True)


def test_thieves_are_flagged_with_what_they_hid_and_since_when(scanned, network):
    assert sorted(scanned[0].ranking.filter("flagged")["entity"]) == ["T003", "T014", "T017"]
    always, late, use = row_of(scanned[0], "T003"), row_of(scanned[0], "T014"), network[3]
    assert (always["start"], late["start"]) == (day(0), day(14))
    assert always["shortfall"] == pytest.approx(use[3].sum() / 2, rel=0.1)
    assert late["shortfall"] == pytest.approx(use[14, LATE:].sum() * 0.6, rel=0.1)
    assert always["reason"].startswith("TX0 loses ") and "this meter explains" in always["reason"]


def test_a_drop_that_the_parent_shares_is_honest(scanned):
    assert "the total of TX2 shares the drop" in row_of(scanned[0], "T025")["reason"]


def test_wrong_mapping_and_unmetered_use_are_reported(scanned):
    rows = {row["parent"]: row for row in pl.read_csv(scanned[1] / "balances.csv").to_dicts()}
    assert rows["TX4"]["mismapped"] == "T031 (TX3)" and rows["TX3"]["finding"] == rows["TX4"]["finding"] == "balances"
    assert rows["TX3"]["technical"] / rows["TX3"]["total"] == pytest.approx(0.04, abs=0.005)
    assert rows["TX5"]["unexplained"] == pytest.approx(3 * LATE, rel=0.1) and rows["TX5"]["since"] == str(day(14))
    assert "in the total of TX3" in row_of(scanned[0], "T031")["reason"]


def as_dial(totals):
    dial = pl.col("kwh").fill_nan(None).fill_null(strategy="forward").cum_sum().shift(fill_value=0) + 1000
    return totals.with_columns(dial.over("transformer"))


def by_quarter(totals):
    return pl.concat(
        totals.with_columns(pl.col("time") + pl.duration(minutes=m), pl.col("kwh") / 4) for m in (0, 15, 30, 45)
    )


def by_six_hours(totals):
    return totals.group_by("transformer", pl.col("time").dt.truncate("6h")).agg(pl.sum("kwh"))


def wide(totals):
    return totals.pivot("transformer", index="time")


@pytest.mark.parametrize("written", [as_dial, by_quarter, by_six_hours, wide])
def test_totals_in_other_forms_find_the_same_thief(network, written, tmp_path):
    data, sites, totals, _ = network
    oddfleet.scan(
        data.filter(pl.col("meter") < "T020"), sites=sites, parent="transformer", totals=written(totals), out=tmp_path
    )
    assert "T003" in pl.read_csv(tmp_path / "balances.csv").filter(parent="TX0")["suspects"].item()


def test_an_update_adds_to_the_totals(scanned, network, tmp_path):
    scanned[0].save(tmp_path)
    data, totals = (
        frame.filter(pl.col("time").dt.date() == day(27)).with_columns(pl.col("time") + pl.duration(days=1))
        for frame in network[:3:2]
    )
    updated = oddfleet.update(tmp_path, data, totals=totals)
    before, after = (result.balances.filter(parent="TX1")["total"].item() for result in (scanned[0], updated))
    assert after == pytest.approx(before + totals.filter(transformer="TX1")["kwh"].sum())
    assert row_of(updated, "T003")["flagged"] and row_of(updated, "T003")["end"] == day(28)


def test_the_disk_engine_agrees(scanned, network, tmp_path):
    data, sites, totals, _ = network
    data.write_parquet(tmp_path / "data.parquet")
    on_disk = oddfleet.scan(tmp_path / "data.parquet", sites=sites, parent="transformer", totals=totals, engine="disk")
    assert on_disk.ranking.equals(scanned[0].ranking) and on_disk.balances.equals(scanned[0].balances)


def test_totals_that_cannot_be_used_are_refused(scanned, network):
    data, sites, totals, _ = network
    with pytest.raises(InputError, match="times the sum of their meters"):
        oddfleet.score(scanned[1], data, totals=totals.with_columns(pl.col("kwh") / 1000))
    with pytest.raises(InputError, match="--parent needs --totals"):
        oddfleet.scan(data, sites=sites, parent="transformer")
    with pytest.raises(InputError, match="--totals needs a scan with --parent"):
        oddfleet.scan(data, sites=sites, totals=totals)
    with pytest.raises(InputError, match="'TX0' has several readings at 2024-01-01"):
        oddfleet.scan(data, sites=sites, parent="transformer", totals=pl.concat([totals, totals.with_columns(kwh=1.0)]))


def test_monthly_totals_reach_to_the_end_of_their_month():
    days = Calendar(np.arange("2023-07-01", "2024-03-01", dtype="M8[D]"), 86_400.0)
    months = np.arange("2023-07", "2024-03", dtype="M8[M]").astype("M8[us]").astype(np.int64)
    totals = Totals.of(pl.DataFrame({"tick": months, "value": [9.0, 7] * 4}), days, Step.of(86_400))
    assert totals.summed(np.ones(len(days))).tolist() == [31, 31, 30, 31, 30, 31, 31, 29]


def test_a_balanced_network_adds_no_flag(scanned, network):
    use = homes(seed=5)
    numbered = list(range(6))  # Parent 0 is a parent too.
    totals = long(np.array([total_of(ten, 9) for ten in np.split(use, 6)]), "kwh", "transformer", numbered, "h")
    sites = network[1].with_columns(transformer=np.repeat(numbered, 10))
    result = oddfleet.score(scanned[1], long(use, "kwh", "meter", step="h"), sites=sites, totals=totals)
    assert not result.ranking["flagged"].any() and result.balances["finding"].to_list() == ["balances"] * 6
