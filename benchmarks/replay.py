"""Replay fleets day by day through `update`, with no look ahead: how soon are schemes flagged, and how many else?

    python benchmarks/replay.py [--only tills_2]

A fleet takes about six minutes: 323 updates. `--cost` only times a day's update against `score`.
"""

import datetime
import tempfile
import time
from pathlib import Path

from timing import arguments, compare, side_by_side

import numpy as np  # isort: skip
import polars as pl

import oddfleet

FIRST_DAYS = 42


def replay(readings, folder, days, every):
    """The days on which each entity was flagged, and the refits."""
    first = readings["date"].min()
    dates = [first + datetime.timedelta(day) for day in range(FIRST_DAYS - 1, days, every)]
    scan = oddfleet.scan(readings.filter(pl.col("date") <= dates[0]), out=folder, cases=1)
    marks, refits = [scan.ranking.filter("flagged").select("entity", day=dates[0])], []
    for before, day in zip(dates, dates[1:], strict=False):
        result = oddfleet.update(folder, readings.filter(pl.col("date").is_between(before, day, "right")), cases=1)
        marks.append(result.ranking.filter("flagged").select("entity", day=day))
        refits += [f"{day} ({result.refitted})"] if result.refitted else []
    return pl.concat(marks), refits


def delays(marks, truth):
    """Days from each scheme's start to its first mark on or after it; infinite for a miss."""
    since = marks.join(truth, on="entity").filter(pl.col("day") >= pl.col("start"))
    first = since.group_by("entity").agg(delay=(pl.col("day") - pl.col("start")).min().dt.total_days())
    return truth.filter(label=1).join(first, on="entity", how="left").with_columns(pl.col("delay").fill_null(np.inf))


def show(title, found):
    by_scheme = found.group_by("scheme").agg(pl.median("delay")).sort("scheme").rows()
    sudden = found.filter(pl.col("scheme") != "ramp")["delay"]
    print(
        f"{title}: median {sudden.median()} days over all but ramp ({(sudden <= 14).sum()} of {len(sudden)} within 14)"
    )
    print("  " + ", ".join(f"{scheme} {delay:g}" for scheme, delay in by_scheme), flush=True)


def update_against_score(path, folder):
    """An ordinary day, with both commands' full work: from a file to the saved results."""
    readings = pl.read_parquet(path)
    first, *days = readings["date"].unique().sort()[-6:]
    oddfleet.scan(readings.filter(pl.col("date") < first), out=folder / "daily")
    oddfleet.update(folder / "daily", readings.filter(date=first))
    for day in days:
        readings.filter(date=day).write_parquet(folder / f"{day}.parquet")
    files = (folder / f"{day}.parquet" for day in days)
    (ours, updated), (theirs, scored) = side_by_side(
        lambda: oddfleet.update(folder / "daily", next(files)),
        lambda: oddfleet.score(folder / "daily", path, out=folder / "scored"),
        runs=len(days),
    )
    assert updated.ranking.select("entity", "score").equals(scored.ranking.select("entity", "score"))
    compare("A day's update", ours, "score", theirs)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", default=["tills_1", "tills_2", "tills_3", "untouched_1"])
    parser.add_argument("--every", type=int, default=1, help="days between updates")
    parser.add_argument("--cost", action="store_true", help="skip the replay")
    options, everything = parser.parse_args(), []
    for name in [] if options.cost else options.only[: 1 if options.quick else None]:
        source, started = options.data / "fleets" / name, time.perf_counter()
        readings = pl.read_parquet(source / "data.parquet")
        truth = pl.read_csv(source / "truth.csv", infer_schema=False).cast({"label": pl.Int64})
        with tempfile.TemporaryDirectory() as folder:
            marks, refits = replay(readings, folder, 50 if options.quick else 365, options.every)
        honest = truth.filter(label=0)["entity"]
        print(f"{name}: {time.perf_counter() - started:.0f} s; refits on {', '.join(refits)}")
        print(f"  untampered ever flagged: {honest.is_in(marks['entity'].implode()).mean():.1%}")
        if truth["label"].sum():
            truth = truth.with_columns(pl.col("start").str.to_date())
            everything.append(delays(marks, truth))
            show("  flagged", everything[-1])
    if len(everything) > 1:
        show("All fleets", pl.concat(everything))
    with tempfile.TemporaryDirectory() as folder:
        update_against_score(options.data / "fleets" / options.only[0] / "data.parquet", Path(folder))


if __name__ == "__main__":
    main()
