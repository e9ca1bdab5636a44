"""Each command, from a CSV file to its output folder; and where a short script does the same job, that script.

Both sides run in a new process, so imports count; kernels are already compiled. The peers give no reasons and draw no
report. A command with no peer runs once.
"""

from timing import THREADS, arguments, python, side_by_side, timed  # isort: skip

import sys
import tempfile
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve()
DAYS = 200


def peer_table(path, out):
    import pandas as pd
    from pyod.models.iforest import IForest

    rows = pd.get_dummies(pd.read_csv(path)).astype(float)
    pd.Series(IForest(n_jobs=THREADS).fit(rows.fillna(rows.median()).to_numpy()).decision_scores_).to_csv(out)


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
    "scan fleet.csv --out scanned": (HERE.with_name("scan.py"), "peer", "fleet.csv", "out.csv"),
    "score scanned fleet.csv": None,
    "update scanned first.csv": None,
    "update scanned second.csv": None,
    "review scanned --visits 20": None,
    "features fleet.csv": None,
    "evaluate fleet.csv --labels labels.csv": None,
    "evaluate fleet.csv": None,
    "table table.csv": (HERE, "peer", "table.csv", "out.csv"),
    "series series.csv": None,
}


def measure(sizes, chosen, with_peers=True):
    """A cell of seconds, and one of the speed-up, for each command."""
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        run = partial(python, cwd=folder)
        run(HERE, "inputs", *sizes)
        for command in chosen:
            oddfleet = partial(run, "-m", "oddfleet", *command.split())
            if with_peers and COMMANDS[command]:
                (ours, _), (theirs, _) = side_by_side(oddfleet, partial(run, *COMMANDS[command]))
                cells[command] = f"{ours:.1f} s | {theirs / ours:.1f}x"
            else:
                cells[command] = f"{timed(oddfleet)[0]:.1f} s | "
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
    elif sys.argv[1:2] == ["peer"]:
        peer_table(*sys.argv[2:])
    else:
        main()
