"""Reading: a clean CSV against bare polars, and a large Parquet file as a panel against a pandas pivot."""

import tempfile
from pathlib import Path

from timing import arguments, compare, timed  # isort: skip

import numpy as np
import pandas as pd
import polars as pl

from oddfleet.data.files.table import read_table
from oddfleet.data.readings import read_panel

DAYS = 365
PEER_SHARE = 10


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
    theirs, bare = timed(lambda: pl.read_csv(path), 3)
    ours, table = timed(lambda: read_table(path), 3)
    assert table.frame.equals(bare.with_columns(pl.col("date").str.to_date()))
    print(
        f"CSV of {len(bare):,} rows to a typed table: oddfleet {ours:.3f} s, polars.read_csv {theirs:.3f} s, ", end=""
    )
    print(f"{ours / theirs:.2f}x its time (the target is at most 1.5x)")


def pivoted(path):
    wide = pd.read_parquet(path).pivot(index="till", columns="date")
    return wide.to_numpy(float).reshape(len(wide), -1, DAYS)


def panel(folder, entities):
    rows = fleet(entities)
    rows.write_parquet(folder / "all.parquet")
    rows[: entities // PEER_SHARE * DAYS].write_parquet(folder / "slice.parquet")
    del rows
    ours, result = timed(lambda: read_panel(folder / "all.parquet"))
    theirs, expected = timed(lambda: pivoted(folder / "slice.parquet"))
    assert np.array_equal(result.values[np.argsort(result.entities.astype(int))[: len(expected)]], expected)
    task = f"Parquet of {entities:,} x {DAYS} x 4 to a panel"
    compare(task, ours, f"pandas pivot (timed on 1/{PEER_SHARE} and scaled)", theirs * PEER_SHARE)


if __name__ == "__main__":
    quick = arguments(__doc__).parse_args().quick
    with tempfile.TemporaryDirectory() as scratch:
        text_file(Path(scratch) / "clean.csv", 1_000 if quick else 27_400)
        panel(Path(scratch), 1_000 if quick else 100_000)
