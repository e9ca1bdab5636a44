"""Each command, from a CSV file to its output folder, beside the script that an analyst would write instead.

Both sides run in a new process, so imports count; kernels are already compiled. The peers draw no report.
"""

from timing import THREADS, arguments, timed  # isort: skip

import sys
import tempfile
from pathlib import Path

from scan import python

DAYS = 200


def fleet_features(path):
    import pandas as pd
    from tsfresh_peer import extract

    return extract(pd.read_csv(path, parse_dates=["date"]), THREADS, "till", "date").fillna(0)


def peer_features(path, out):
    fleet_features(path).to_csv(out)


def peer_scan(path, out):
    from sklearn.ensemble import IsolationForest

    features = fleet_features(path)
    features.assign(score=IsolationForest(n_jobs=THREADS).fit(features).score_samples(features))["score"].to_csv(out)


def peer_evaluate(path, labels):
    import pandas as pd
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

    known, folds = pd.read_csv(labels, index_col="entity")["label"], RepeatedStratifiedKFold(n_repeats=3)
    cross_val_score(RandomForestClassifier(), fleet_features(path).loc[known.index], known, cv=folds, n_jobs=THREADS)


def peer_table(path, out):
    import pandas as pd
    from pyod.models.iforest import IForest

    rows = pd.get_dummies(pd.read_csv(path)).astype(float)
    pd.Series(IForest(n_jobs=THREADS).fit(rows.fillna(rows.median()).to_numpy()).decision_scores_).to_csv(out)


def peer_series(path, out):
    import pandas as pd
    import stumpy

    pd.Series(stumpy.stump(pd.read_csv(path)["load"], 96)[:, 0]).to_csv(out)


def write_inputs(tills, rows, points):
    import numpy as np
    import polars as pl

    from oddfleet.fleet.simulation import FIRST_DAY, simulate_tills

    fleet, rng = simulate_tills(tills, DAYS + 2, rented=0.05, receipts=40, seed=11), np.random.default_rng(11)
    day = (pl.col("date") - pl.lit(FIRST_DAY.item())).dt.total_days()
    for name, days in {"fleet": day < DAYS, "first": day == DAYS, "second": day > DAYS}.items():
        fleet.readings.filter(days).write_csv(f"{name}.csv")
    fleet.truth.select("entity", "label").head(400).write_csv("labels.csv")
    numbers = {f"x{at}": (rng.lognormal(at / 4, 0.5, rows)).round(2) for at in range(10)}
    kinds = {f"kind {at}": rng.choice(list("abcdef"), rows) for at in range(3)}
    pl.DataFrame(numbers | kinds).write_csv("table.csv")
    times = np.datetime64("2020-01-01T00:00", "ms") + np.arange(points) * np.timedelta64(15, "m")
    load = rng.normal(10 + 3 * np.sin(np.arange(points) * 2 * np.pi / 96)).round(3)
    pl.DataFrame({"time": times, "load": load}).write_csv("series.csv")


COMMANDS = {
    "scan fleet.csv --out scanned": "scan fleet.csv out.csv",
    "score scanned fleet.csv": "scan fleet.csv out.csv",
    "update scanned first.csv": None,
    "update scanned second.csv": "scan fleet.csv out.csv",
    "review scanned --visits 20": None,
    "features fleet.csv": "features fleet.csv out.csv",
    "evaluate fleet.csv --labels labels.csv": "evaluate fleet.csv labels.csv",
    "evaluate fleet.csv": None,
    "table table.csv": "table table.csv out.csv",
    "series series.csv": "series series.csv out.csv",
}


def measure(sizes, chosen, with_peers=True):
    """A cell of seconds, and one of the speed-up, for each command."""
    cells, peers = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        python(__file__, "inputs", *sizes, cwd=folder)
        for command in chosen:
            ours = timed(lambda: python("-m", "oddfleet", *command.split(), cwd=folder))[0]  # noqa: B023
            if (peer := with_peers and COMMANDS[command]) and peer not in peers:
                peers[peer] = timed(lambda: python(Path(__file__).resolve(), *peer.split(), cwd=folder))[0]  # noqa: B023
            cells[command] = f"{ours:.1f} s | {f'{peers[peer] / ours:.1f}x' if peer else ''}"
    return cells


def main():
    parser = arguments(__doc__)
    parser.add_argument("names", nargs="*", help="only these commands")
    options = parser.parse_args()
    chosen = [command for command in COMMANDS if command.split()[0] in options.names or not options.names]
    sizes = [(300, 2000, 5000)] + [(10_000, 500_000, 200_000)] * (not options.quick)
    measure(sizes[0], chosen, with_peers=False)
    columns = [measure(size, chosen) for size in sizes]
    for command in chosen:
        print(f"| `{command}` |", " | ".join(column[command] for column in columns), "|")


if __name__ == "__main__":
    if sys.argv[1:2] == ["inputs"]:
        write_inputs(*map(int, sys.argv[2:]))
    elif len(sys.argv) == 4 and sys.argv[2].endswith(".csv"):
        globals()[f"peer_{sys.argv[1]}"](*sys.argv[2:])
    else:
        main()
