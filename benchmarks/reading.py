"""Reading: a clean CSV against bare polars, and a large Parquet file as a panel against a pandas pivot."""

import tempfile
from pathlib import Path

from timing import arguments, compare, side_by_side  # isort: skip

import numpy as np
import pandas as pd
import polars as pl

from oddfleet.data.files.table import read_table
from oddfleet.data.readings import read_panel

DAYS = 365


def fleet(entities):
    random, rows = np.random.default_rng(0), np.arange(entities * DAYS)
    return pl.DataFrame(
        {
            "till": rows // DAYS,
            "date": np.datetime64("2024-01-01") + rows % DAYS,
            "revenue": random.gamma(4, 400, len(rows)).round(2),
            "receipts": random.poisson(90, len(rows)),
            "cash_share": random.random(len(rows)).round(3),
            "mean_price": random.gamma(9, 2, len(rows)).round(2),
        }
    )


def text_file(path, entities):
    fleet(entities).write_csv(path)
    (ours, table), (theirs, bare) = side_by_side(lambda: read_table(path), lambda: pl.read_csv(path))
    assert table.frame.equals(bare.with_columns(pl.col("date").str.to_date()))
    compare(f"CSV of {len(bare):,} rows to a typed table", ours, "polars.read_csv", theirs)


def pivoted(path):
    wide = pd.read_parquet(path).pivot(index="till", columns="date")
    return wide.to_numpy(float).reshape(len(wide), -1, DAYS)


def panel(path, entities):
    fleet(entities).write_parquet(path)
    (ours, result), (theirs, expected) = side_by_side(lambda: read_panel(path), lambda: pivoted(path))
    assert np.array_equal(result.values[np.argsort(result.entities.astype(int))], expected)
    compare(f"Parquet of {entities:,} x {DAYS} x 4 to a panel", ours, "pandas pivot", theirs)


if __name__ == "__main__":
    quick = arguments(__doc__).parse_args().quick
    with tempfile.TemporaryDirectory() as scratch:
        text_file(Path(scratch) / "clean.csv", 1_000 if quick else 27_400)
        panel(Path(scratch) / "all.parquet", 1_000 if quick else 27_400)
