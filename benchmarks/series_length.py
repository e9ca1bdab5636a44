"""The default's time on a series ten times as long, and the stream's time per reading."""

from timing import arguments, side_by_side, timed  # isort: split

import numpy as np

from oddfleet import SeriesStream, scan_series


def readings(length):
    """A daily cycle on a drift, with noise and a spike every 20,000 steps."""
    random, steps = np.random.default_rng(0), np.arange(length)
    drift = 0.002 * random.normal(size=length).cumsum()
    return np.sin(2 * np.pi * steps / 288) + drift + 0.1 * random.normal(size=length) + 2 * (steps % 20_011 == 1_000)


if __name__ == "__main__":
    length = 2_000 if arguments(__doc__).parse_args().quick else 100_000
    short, long = readings(length), readings(10 * length)
    scan_series(short[:2_000])
    (first, _), (second, result) = side_by_side(lambda: scan_series(short), lambda: scan_series(long))
    print(f"{len(short):,} points {first:.2f} s, {len(long):,} points {second:.2f} s: {second / first:.1f}x the time")
    print(f"{len(result.events)} events for {np.count_nonzero(np.arange(len(long)) % 20_011 == 1_000)} spikes")
    stream = SeriesStream()
    seconds, _ = timed(lambda: [stream.update(reading) for reading in short.tolist()])
    print(f"stream: {len(short) / seconds:,.0f} readings a second")
