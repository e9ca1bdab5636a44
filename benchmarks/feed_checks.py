"""Replay real fleets through the feed's checks: how many honest days are refused, and how many spoilt ones?

python benchmarks/feed_checks.py --data DIR
"""

import tempfile
from collections import Counter
from pathlib import Path

from timing import arguments

import polars as pl  # isort: skip

from oddfleet.daily.feed.suspicions import SUSPICIONS
from oddfleet.daily.feed.taking import Feed, take_in
from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_readings
from oddfleet.engines.opening import open_fleet
from oddfleet.engines.survey import Settled
from oddfleet.errors import SuspectFeedError

FLEETS = ("tills_1", "restaurants_1", "meters_1", "sgcc_1", "inspected_1")
ENTITIES, SPOILT_DAYS = 300, 8


def spoilt(rows, channels):
    main = pl.col(channels[0])
    yield from {"x100": rows.with_columns(main * 100), "/1000": rows.with_columns(main / 1000)}.items()
    yield "x10", rows.with_columns(main * 10)
    if len(channels) > 1:
        yield "swapped", rows.rename({channels[0]: channels[1], channels[1]: channels[0]})


def refusal(rows, history):
    try:
        return None, take_in(Feed(rows, {}), history, {})[0].history
    except SuspectFeedError as error:
        return error, None


def replay(path, place):
    readings = read_readings(path)
    rows, channels = readings.frame.cast({"entity": pl.String}), readings.layout.channels
    ids = rows["entity"].unique().sort()
    rows = rows.filter(pl.col("entity").is_in(ids.sample(min(ENTITIES, len(ids)), seed=0).implode()))
    day = pl.col("time").dt.date() if rows["time"].dtype.is_temporal() else pl.col("time")
    days = rows.select(day.unique().sort()).to_series()
    first, later = days[min(42, len(days) // 2)], days[min(42, len(days) // 2) :]
    options = ReadOptions(id="entity", time="time", values=channels)
    with open_fleet(rows.filter(day < first), options, "memory", None, Settled(), None, lambda step: None) as fleet:
        history = fleet.stored(place)
    refused, caught, tried = 0, Counter(), later.gather_every(max(1, len(later) // SPOILT_DAYS))
    for today in later:
        feed = rows.filter(day == today)
        for name, bad in spoilt(feed, channels) if today in tried else ():
            caught[name] += refusal(bad, history)[0] is not None
        error, longer = refusal(feed, history)
        if error:
            print(f"  {error}")
            refused, longer = refused + 1, take_in(Feed(feed, {}, accept=SUSPICIONS), history, {})[0].history
        history = longer
    return f"{refused} of {len(later)} honest feeds refused; of {len(tried)} spoilt: {dict(caught)}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", default=FLEETS)
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as place:
            print(f"{name}: {replay(options.data / 'fleets' / name / 'data.parquet', Path(place))}", flush=True)


if __name__ == "__main__":
    main()
