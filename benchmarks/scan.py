"""File to ranking, against pandas + tsfresh + IsolationForest; and the very first demo, against stumpy's first call.

Each side runs in a new process, so imports count. At 100,000 tills the peer's features are timed on a slice.
"""

from timing import THREADS, arguments, compare, timed  # isort: skip

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SLICE = 4000
OURS = "import oddfleet, sys; oddfleet.scan(sys.argv[1]).ranking.write_csv(sys.argv[2])"
STUMPY = "import numpy, stumpy; stumpy.stump(numpy.random.default_rng(0).normal(size=1000), 50)"


def peer(path, out):
    """Print how many more seconds the features of the tills beyond the slice would take."""
    import pandas as pd
    from sklearn.ensemble import IsolationForest
    from tsfresh_peer import extract

    frame = pd.read_csv(path, parse_dates=["date"])
    tills = frame["till"].unique()
    part = frame[frame["till"].isin(tills[:SLICE])]
    extract(part[part["till"] == tills[0]], 1, "till", "date")
    started = time.perf_counter()
    features = extract(part, THREADS, "till", "date").fillna(0)
    seconds = time.perf_counter() - started
    scores = IsolationForest(n_jobs=THREADS, random_state=0).fit(features).score_samples(features)
    pd.Series(-scores, features.index).sort_values(ascending=False).to_csv(out)
    print(seconds * max(0, len(tills) / SLICE - 1))


def python(*words, **options):
    return subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True, **options).stdout


def write_fleet(path, tills):
    import polars as pl

    from oddfleet.fleet.simulation import simulate_tills

    with open(path, "w") as file:
        for part, start in enumerate(range(0, tills, 20_000)):
            readings = simulate_tills(min(20_000, tills - start), seed=0).readings
            readings.with_columns(pl.col("till") + f"-{part}").write_csv(file, include_header=not part)


def main():
    options = arguments(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cold = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache")}
        first, _ = timed(lambda: python("-m", "oddfleet", "demo", "--out", folder / "demo", env=cold))
        compare("First demo, compiling included", first, "stumpy", timed(lambda: python("-c", STUMPY, env=cold))[0])
        path, out = folder / "tills.csv", folder / "ranking.csv"
        for tills, repeats in [(200, 2)] if options.quick else [(2200, 2), (100_000, 1)]:
            write_fleet(path, tills)
            ours, _ = timed(lambda: python("-c", OURS, path, out), repeats)
            theirs, rest = timed(lambda: python(__file__, "peer", path, out))
            compare(f"File to ranking, {tills:,} x 365 x 4", ours, "tsfresh pipeline", theirs + float(rest))


if __name__ == "__main__":
    peer(*sys.argv[2:]) if sys.argv[1:2] == ["peer"] else main()
