"""Make the folders of format 1 that `score` and Spark write. It needs the code of that format:

git worktree add ../released b0cf74f && PYTHONPATH=../released/src python tests/store/make_format_1.py

format_1.zip, a scan with an update, came from this script as it stood in that commit.
"""

import datetime
import os
import tempfile
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

import oddfleet
from oddfleet.learning.boosting import boost
from oddfleet.store import folder, verdicts

SHOPS, DAYS = 130, 50


def readings():
    rng = np.random.default_rng(0)
    revenue = rng.poisson(rng.lognormal(5, 0.4, (SHOPS, 1)) * np.resize([1, 1, 1, 1.1, 1.3, 1.4, 0.6], DAYS))
    revenue[[1, 2, 3], 30:] //= 5
    shop, day = np.indices(revenue.shape).reshape(2, -1)
    ids, dates = [f"shop{number:03}" for number in shop], np.datetime64("2024-01-01") + day
    return pl.DataFrame({"shop": ids, "date": dates, "revenue": revenue.ravel().astype(float)})


def few_trees(*arguments, **options):
    """They are most of a model's size."""
    return boost(*arguments, **options | {"trees": 8, "rate": 0.9})


@patch("oddfleet.fleet.rehearsal.boost", few_trees)
def make():
    rows = readings()
    rows.write_parquet("all.parquet")
    closed = pl.DataFrame(
        {"shop": ["shop007"], "start": [datetime.date(2024, 1, 10)], "end": [datetime.date(2024, 1, 12)]}
    )
    # With these bounds a small fleet is like a large one: some readings stay on Spark.
    with patch("oddfleet.engines.spark.KEPT_ENTITIES", 10), patch("oddfleet.fleet.model.SAMPLE_SIZE", 60):
        oddfleet.scan("all.parquet", {"shop002": 0}, master="local[1]", exempt=closed, out="spark", cases=1)
        few = rows.filter(pl.col("shop") < "shop040")
        oddfleet.score("spark", few, out="scored", cases=1)
        oddfleet.score("spark", rows.filter(shop="shop001"), out="scored-alone", cases=1)
    verdicts.record("scored", [verdicts.Verdict("shop001", verdicts.CONFIRMED, "Second till")])


if __name__ == "__main__":
    assert folder.FORMAT == 1
    target = Path(__file__).resolve().with_name("format_1_scored.zip")
    with tempfile.TemporaryDirectory() as place, zipfile.ZipFile(target, "w", zipfile.ZIP_LZMA) as archive:
        os.chdir(place)
        make()
        for path in sorted(Path().rglob("*")):
            if path.is_file() and path.name != "report.html":
                archive.write(path)
    print(f"Wrote {target}: {target.stat().st_size:,} bytes.")
