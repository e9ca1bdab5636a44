"""Make the folder that later releases must still open: python tests/store/make_format_1.py

Run it only until format 1 is released. From then on, a new format gets a fixture of its own beside this one.
"""

import datetime
import tempfile
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

import oddfleet
from oddfleet.learning.boosting import boost
from oddfleet.store import verdicts

SHOPS, DAYS = 50, 58


def readings():
    rng = np.random.default_rng(0)
    receipts = rng.poisson(rng.lognormal(5, 0.4, (SHOPS, 1)) * np.resize([1, 1, 1, 1.1, 1.3, 1.4, 0.6], DAYS))
    revenue = receipts * rng.lognormal(2, 0.03, receipts.shape)
    revenue[[1, 2, 3], 35:] *= 0.2
    shop, day = np.indices(receipts.shape).reshape(2, -1)
    ids, dates = [f"shop{number:02}" for number in shop], np.datetime64("2024-01-01") + day
    return pl.DataFrame({"shop": ids, "date": dates, "revenue": revenue.ravel().round(2), "receipts": receipts.ravel()})


def few_trees(*arguments, **options):
    """They are most of a model's size."""
    return boost(*arguments, **options | {"trees": 16, "rate": 0.6})


@patch("oddfleet.fleet.rehearsal.trees.boost", few_trees)
@patch("oddfleet.daily.onsets.boost", few_trees)
def make(place):
    rows, folder, date = readings(), place / "folder", pl.col("date")
    last, stored = rows["date"].max(), rows["date"].max() - datetime.timedelta(1)
    sites = rows.select("shop").unique().sort("shop").with_columns(town=pl.Series(["Aare", "Bode"] * (SHOPS // 2)))
    oddfleet.scan(rows.filter(date < stored), ["shop01"], sites=sites, out=folder, cases=1)
    verdicts.record(folder, [verdicts.Verdict("shop02", verdicts.CLEARED, "Road works")])
    result = oddfleet.update(folder, rows.filter(date=stored), cases=1)
    assert sorted(result.still_flagged["entity"]) == ["shop01", "shop03"], result.changes
    result.ranking.write_parquet(place / "ranking.parquet")
    oddfleet.score(folder, rows).ranking.write_parquet(place / "scored.parquet")
    rows.filter(date < last).write_parquet(place / "stored.parquet")
    rows.filter(date=last).write_parquet(place / "next.parquet")
    (folder / "report.html").unlink()


if __name__ == "__main__":
    target = Path(__file__).with_name("format_1.zip")
    with tempfile.TemporaryDirectory() as place, zipfile.ZipFile(target, "w", zipfile.ZIP_LZMA) as archive:
        make(Path(place))
        for path in sorted(filter(Path.is_file, Path(place).rglob("*"))):
            archive.write(path, path.relative_to(place))
    print(f"Wrote {target}: {target.stat().st_size:,} bytes.")
