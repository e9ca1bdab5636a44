"""Every engine and command reads a messy file as it reads the clean one. Spark's turn is in test_spark.py."""

import datetime as dt
import io

import numpy as np
import polars as pl
import pytest
from data.exports import assert_same, meters
from engines.messy import LATE, MESSES, ROWS, assert_clean, opened

from oddfleet import InputError
from oddfleet.data.files import pieces
from oddfleet.data.files.table import read_table
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.data.single import read_single
from oddfleet.engines import files, survey
from oddfleet.series.reading.lines import LineReader
from oddfleet.store import history


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """Many blocks, stretches and partitions, and a sample that is not the whole fleet."""
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 2500)
    monkeypatch.setattr(pieces, "HELD_CELLS", 300)
    monkeypatch.setattr(files, "STRETCH_ROWS", 100)
    monkeypatch.setattr(survey, "SURVEYED_ROWS", 1)
    monkeypatch.setattr(survey, "FEWEST_SURVEYED", 4)
    monkeypatch.setattr(history, "SHARD_CELLS", 170)


@pytest.mark.parametrize("engine", ["memory", "disk"])
@pytest.mark.parametrize("save", MESSES)
def test_a_messy_file_gives_the_clean_panel(save, engine, tmp_path):
    save(tmp_path)
    assert_clean(tmp_path, engine)


def test_the_later_file_wins_and_file_names_are_ids(tmp_path):
    for (till,), rows in ROWS.filter(pl.col("till").str.contains(r"^\w+$|-")).group_by("till"):
        for place, part in enumerate([rows.with_columns(pl.col("revenue") + LATE), rows.filter(LATE)]):
            part.drop("till").write_parquet(tmp_path / str(place) / f"{till}.parquet", mkdir=True)
    panels = [opened(tmp_path, engine, id="file name", repeats="last")[0] for engine in ("memory", "disk")]
    assert_same(*panels)
    assert panels[1].values[0, 0].tolist() == ROWS.filter(till="007")["revenue"].to_list()


def test_partial_ends_and_their_losses_are_the_same(tmp_path):
    meters(24 * 9, start=dt.datetime(2024, 1, 1, 14), count=6).write_csv(tmp_path / "a.csv")
    (held, notes), (stored, again) = (opened(tmp_path, engine, every="1d") for engine in ("memory", "disk"))
    assert_same(held, stored)
    losses = [sorted((note.facts["count"], note.lost) for note in own if note.lost) for own in (notes, again)]
    assert len(losses[0]) == 2
    np.testing.assert_allclose(*losses)


def test_dates_written_once_are_not_dealt_out(tmp_path):
    once = pl.when(pl.col("date").is_first_distinct()).then("date")
    ROWS.sort("date", "till").with_columns(once).write_csv(tmp_path / "a.csv")
    assert_clean(tmp_path, "memory")
    with pytest.raises(InputError):
        opened(tmp_path, "disk")


def test_more_rows_than_32_bits_can_count(tmp_path):
    pl.select(till=pl.repeat(1, 5_000_000, dtype=pl.Int8)).write_parquet(path := tmp_path / "a.parquet")
    (one,) = pieces.read_pieces(path, FileOptions(), pieces.Spill(tmp_path))
    large = files.LargeFiles(path, [one] * 900)
    assert large.height == 4_500_000_000 and files.may_be_large([path] * 900, FileOptions())
    assert large.slice(4_400_000_000 - 1, 2).collect().rows() == [(1, 879), (1, 880)]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_fleets_tables_series_and_streams_read_the_same_numbers(encoding, tmp_path):
    cells, numbers = ["1.201", "987,5", "1.034,25", "n/a", "2.000"] * 4, [1201, 987.5, 1034.25, np.nan, 2000] * 4
    lines = [f"K1;{day:02}.03.2024;{cell}" for day, cell in enumerate(cells, 1)]
    text = "\r\n".join(["Umsätze für München", "", "Kasse;Datum;Umsatz", *lines, ""])
    (path := tmp_path / "a.csv").write_bytes(text.encode(encoding))
    options = ReadOptions()
    found = [
        *(opened(path, engine, id="Kasse")[0].values[0, 0] for engine in ("memory", "disk")),
        read_table(path).frame["Umsatz"].to_numpy(),
        read_single(path, options).values[0],
        [line.values[0] for line in LineReader(io.BytesIO(path.read_bytes()), options, 15)],
    ]
    np.testing.assert_array_equal(np.array(found, float), [numbers] * len(found))
