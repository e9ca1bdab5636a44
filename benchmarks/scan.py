"""File to ranking, against pandas + tsfresh + IsolationForest; and the very first demo, which compiles the kernels.

Each side runs in a new process, so imports count. The peer gives no reasons, periods or flags.
"""

from timing import THREADS, arguments, compare, python, side_by_side, timed  # isort: skip

import os
import sys
import tempfile
from pathlib import Path

OURS = "import oddfleet, sys; oddfleet.scan(sys.argv[1]).ranking.write_csv(sys.argv[2])"


def peer(path, out):
    import pandas as pd
    from sklearn.ensemble import IsolationForest
    from tsfresh_peer import extract

    features = extract(pd.read_csv(path, parse_dates=["date"]), THREADS, "till", "date").fillna(0)
    scores = IsolationForest(n_jobs=THREADS, random_state=0).fit(features).score_samples(features)
    pd.Series(-scores, features.index).sort_values(ascending=False).to_csv(out)


def main():
    from oddfleet.fleet.simulation import simulate_tills

    parser = arguments(__doc__)
    parser.add_argument("--tills", type=int, nargs="+", default=[2200, 20_000])
    parser.add_argument("--first-demo", action="store_true", help="also time a demo with no compiled kernels")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.first_demo:
            cold = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache")}
            seconds, _ = timed(lambda: python("-m", "oddfleet", "demo", "--out", folder / "demo", env=cold))
            print(f"First demo, compiling included: {seconds:.1f} s", flush=True)
        path, out = folder / "tills.csv", folder / "ranking.csv"
        sides = lambda: python("-c", OURS, path, out), lambda: python(__file__, "peer", path, out)
        simulate_tills(200, seed=0).readings.write_csv(path)
        side_by_side(*sides, runs=1)
        for tills in [200] if options.quick else options.tills:
            simulate_tills(tills, seed=0).readings.write_csv(path)
            (ours, _), (theirs, _) = side_by_side(*sides)
            compare(f"File to ranking, {tills:,} x 365 x 4", ours, "tsfresh pipeline", theirs)


if __name__ == "__main__":
    peer(*sys.argv[2:]) if sys.argv[1:2] == ["peer"] else main()
