import numpy as np
import polars as pl
import pytest
from daily_fleets import CHEAT, STORED, assert_same, contents, daily_folder, days, readings
from fleet.shops import frame_of, name, takings

import oddfleet
from oddfleet import CustomFeature, InputError


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scanned")
    return folder, oddfleet.scan(days(readings(), 0, STORED), out=folder, cases=1)


def test_a_saved_model_gives_the_scans_own_ranking(scanned):
    folder, scan = scanned
    assert_same(oddfleet.load(folder).score(days(readings(), 0, STORED)).ranking, scan.ranking)


def test_one_entity_alone_scores_as_it_did_in_the_fleet(scanned):
    folder, scan = scanned
    alone = oddfleet.score(folder, days(readings(), 0, STORED).filter(shop=name(CHEAT))).ranking
    assert alone["flagged"].item()
    assert_same(alone, scan.ranking.filter(entity=name(CHEAT)))


def test_other_entities_on_other_days(scanned):
    values = takings(80, 200, seed=1)
    values[7, 160:] /= 2
    ranking = oddfleet.score(scanned[0], days(values, 100, 200).with_columns(shop="new " + pl.col("shop"))).ranking
    assert ranking["entity"][0].endswith(name(7))
    assert ranking["flagged"][0] and ranking["flagged"].sum() <= 2


def test_what_labels_taught_is_saved(tmp_path):
    data = days(readings(), 0, STORED)
    scan = oddfleet.scan(data, [name(CHEAT)], out=tmp_path, cases=1)
    assert_same(oddfleet.score(tmp_path, data).ranking["entity", "score"], scan.ranking["entity", "score"])


def test_a_custom_feature_must_be_passed_again(tmp_path):
    peak = CustomFeature("peak", lambda series: np.nanmax(series, axis=1))
    data = frame_of(takings(20, 40))
    scan = oddfleet.scan(data, features=[peak], out=tmp_path, cases=1)
    with pytest.raises(InputError, match="custom feature 'peak'"):
        oddfleet.load(tmp_path)
    assert_same(oddfleet.score(tmp_path, data, features=[peak]).ranking, scan.ranking)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (days(readings(), 0, 5), {}, "too short to score"),
        (days(readings(), 0, 50).rename({"revenue": "litres"}), {}, "no column 'revenue'"),
        (days(readings(), 0, 50), {"every": "1w"}, "--every was settled by the scan"),
        (days(readings(), 0, 50), {"fdr": 2}, "--fdr"),
    ],
)
def test_refusals_write_nothing(scanned, tmp_path, data, options, message):
    with pytest.raises(InputError, match=message):
        oddfleet.score(scanned[0], data, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_scoring_never_changes_the_models_folder(tmp_path):
    before = contents(folder := daily_folder(tmp_path))
    oddfleet.score(folder, days(readings(), 50, 150))
    with pytest.raises(InputError, match="another --out"):
        oddfleet.score(folder, days(readings(), 50, 150), out=folder)
    assert contents(folder) == before
