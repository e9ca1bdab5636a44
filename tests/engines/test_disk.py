import numpy as np
import polars as pl
import pytest
from daily_fleets import STORED, assert_same, daily_folder, days, readings, stored_values, update
from fleet.shops import name

import oddfleet
from oddfleet import InputError
from oddfleet.data.options import ReadOptions
from oddfleet.engines import files, fleet
from oddfleet.engines.opening import open_fleet
from oddfleet.engines.survey import Settled
from oddfleet.store import history
from oddfleet.store.state import State

ROWS = days(readings(), 0, STORED)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(history, "SHARD_CELLS", 1500)
    monkeypatch.setattr(history, "ROW_GROUP", 200)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return oddfleet.load(daily_folder(tmp_path_factory.mktemp("model")))


def test_a_scan_in_partitions_equals_one_in_memory_and_can_be_updated(tmp_path):
    data = ROWS.with_columns(region=pl.col("shop").str.slice(-2, 1))
    data.write_parquet(tmp_path / "rows.parquet")
    on_disk = oddfleet.scan(tmp_path / "rows.parquet", engine="disk", out=tmp_path / "out", cases=1)
    assert sum(name.startswith("readings") for name in State.of(tmp_path / "out").files) >= 4
    assert_same(on_disk.ranking, oddfleet.scan(data).ranking)
    update(tmp_path / "out", days(readings(), STORED, 105))
    np.testing.assert_array_equal(stored_values(tmp_path / "out"), readings()[:, :105])


def by_month(rows, folder):
    rows.with_columns(month=pl.col("date").dt.month()).write_parquet(folder, partition_by="month")


@pytest.mark.parametrize(
    ("file", "write"),
    [
        ("shuffled.parquet", lambda rows, path: rows.sample(fraction=1, shuffle=True, seed=0).write_parquet(path)),
        ("repeated.parquet", lambda rows, path: pl.concat([rows, rows.head(150)]).write_parquet(path)),
        ("by-date.csv", lambda rows, path: rows.sort("date").write_csv(path)),
        ("semicolons.csv", lambda rows, path: rows.write_csv(path, separator=";", include_bom=True)),
        ("months", by_month),
    ],
)
def test_the_files_order_and_kind_do_not_matter(model, tmp_path, file, write):
    write(ROWS, tmp_path / file)
    assert_same(model.score(tmp_path / file, engine="disk").ranking, model.score(ROWS).ranking)


def test_a_wide_table(tmp_path):
    ROWS.pivot("date", index="shop").write_csv(path := tmp_path / "wide.csv")
    in_memory = oddfleet.scan(path, out=tmp_path / "out", cases=1)
    assert_same(oddfleet.score(tmp_path / "out", path, engine="disk").ranking, in_memory.ranking)


def test_large_files_take_the_disk_by_themselves(model, tmp_path, monkeypatch):
    ROWS.write_parquet(path := tmp_path / "rows.parquet")
    monkeypatch.setattr(files, "LARGE_CELLS", 1000)
    steps = []
    model.score(path, progress=steps.append)
    assert any("partition" in step for step in steps)


def test_only_the_leading_entities_features_are_kept(model, monkeypatch):
    whole = model.score(ROWS)
    monkeypatch.setattr(fleet, "POOL", 8)
    monkeypatch.setattr(fleet, "POOLED_SAMPLE", 5)
    bounded = model.score(ROWS)
    assert_same(bounded.ranking, whole.ranking)
    assert set(whole.ranking["entity"][:8]) <= set(bounded.run.blind["entity"][bounded.run.pool])
    assert len(bounded.run.pool) <= 13
    np.testing.assert_array_equal(bounded.run.features, whole.run.features[bounded.run.pool])


def test_newcomers_open_new_shards(tmp_path):
    folder, values = daily_folder(tmp_path), np.vstack([readings(), readings() * 3])
    assert update(folder, days(values, 0, 101)).added.entities == 60
    update(folder, days(values, 101, 140))
    update(folder, days(values, 140, 142).filter(pl.col("shop") != name(0)))
    values[0, 140:] = np.nan
    np.testing.assert_array_equal(stored_values(folder), values[:, :142])


def test_files_that_cannot_be_partitioned_are_refused(model, tmp_path):
    ROWS.write_parquet(tmp_path / "a.parquet")
    ROWS.rename({"revenue": "litres"}).write_parquet(tmp_path / "b.parquet")
    with pytest.raises(InputError, match="files of one kind"):
        model.score([tmp_path / "a.parquet", tmp_path / "b.parquet"], engine="disk", out=tmp_path / "out")
    with pytest.raises(InputError, match="--engine disk reads"):
        model.score(ROWS, engine="disk")
    assert not (tmp_path / "out").exists()


def test_many_entities_in_order_of_date_are_dealt_out(tmp_path):
    count = 70_000  # Its square is more rows than polars can hold.
    day, shop = np.indices((3, count)).reshape(2, -1)
    rows = {
        "shop": pl.Series(shop).cast(pl.String),
        "date": np.datetime64("2024-01-01") + day,
        "sales": shop % 97 + 0.5,
    }
    pl.DataFrame(rows).write_parquet(path := tmp_path / "days.parquet")
    with open_fleet(path, ReadOptions(values="sales"), "disk", None, Settled(), None, lambda step: None) as fleet:
        assert len(fleet.entities) == count and fleet(["69999"]).values.tolist() == [[[69999 % 97 + 0.5] * 3]]
