"""How often the default and the stream report an event in series that have none."""

from timing import arguments  # isort: split

import numpy as np
from scipy.signal import lfilter

from oddfleet import SeriesStream, scan_series


def ordinary(length, seed):
    random, steps = np.random.default_rng(seed), np.arange(length)
    period = min(random.choice([7, 12, 24, 37.3, 48, 96, 168, 288]), length // 6)
    wave, noise = np.sin(2 * np.pi * steps / period), random.normal(size=length)
    return {
        "light-tailed noise": [
            noise,
            random.random(length),
            random.poisson(0.5, length),
            lfilter([1], [1, -0.9], noise),
        ],
        "heavy-tailed noise": [random.exponential(size=length), random.standard_t(5, length), np.exp(noise / 2)],
        "random walks": [noise.cumsum()],
        "cycles": [wave, wave + noise / 10, (2 + wave) * (1 + noise / 20), random.poisson(20 + 18 * wave)],
        "cycles with jumps": [np.sign(wave + 0.01) + noise / 20, steps % period / period + noise / 100],
    }


def streamed(series):
    stream = SeriesStream()
    return any(stream.update(reading).events for reading in series.tolist())


if __name__ == "__main__":
    lengths = [365] if arguments(__doc__).parse_args().quick else [365, 1_000, 3_000, 10_000] * 5
    alarms = {}
    for seed, length in enumerate(lengths):
        for kind, group in ordinary(length, seed).items():
            for series in group:
                scans = [len(scan_series(series, train).events) > 0 for train in (None, length // 3)]
                alarms.setdefault(kind, []).append([*scans, streamed(series)])
    for kind, rows in alarms.items():
        blind, trained, stream = np.sum(rows, axis=0)
        print(f"{kind}: of {len(rows)} series, {blind} have events, {trained} with training, {stream} in a stream")
