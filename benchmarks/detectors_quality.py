"""Each detector's mean ROC-AUC and average precision on labelled tables, and the forests among columns of noise.

`--data` holds the folders `tables` (numeric) and `mixed`, of Parquet files whose column `label` is 1 for an odd row.
"""

from timing import arguments

# isort: split
import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

from oddfleet.data.files.table import read_table
from oddfleet.data.options import FileOptions
from oddfleet.detectors import DETECTORS, make_detector
from oddfleet.table.encoding import encode
from oddfleet.table.roles import find_roles
from oddfleet.table.scorers import Method

NOISES = {
    "none": lambda rows, random: rows[:, :0],
    "Gaussian": lambda rows, random: random.normal(size=(len(rows), 10 * rows.shape[1])),
    "shuffled columns": lambda rows, random: random.permuted(np.tile(rows, 10), axis=0),
}


def tables(folder, most_rows, most_tables):
    for path in sorted(folder.glob("*.parquet"))[:most_tables]:
        frame = pl.read_parquet(path)
        frame = frame.gather_every(-(-len(frame) // most_rows)).sample(fraction=1, shuffle=True, seed=0)
        if frame["label"].sum():
            # As `scan_table` prepares it. The reasons are skipped, since they cost more than most detectors.
            typed = read_table(frame.drop("label"), FileOptions()).frame
            yield encode(typed, find_roles(typed, None, None, None, None)), frame["label"].to_numpy()


def quality(pairs):
    figures = [(roc_auc_score(*pair), average_precision_score(*pair)) for pair in pairs]
    return " | ".join(f"{figure:.3f}" for figure in np.mean(figures, axis=0))


def each_detector(kinds, names):
    print("| Detector | Numeric AUC | Numeric AP | Mixed AUC | Mixed AP |")
    for name in names:
        method = Method(name, seed=0)
        found = (quality((truth, method.fit(table, table.rows)[1]) for table, truth in kind) for kind in kinds)
        print(f"| {name} | {' | '.join(found)} |", flush=True)


def among_noise(numeric):
    print("| Noise added, ten columns for each | Detector | AUC | AP |")
    for noise, draw in NOISES.items():
        found = {name: [] for name in ("forest", "subspace-forest-published", "subspace-forest", "default")}
        for table, truth in numeric:
            random, rows = np.random.default_rng(0), table.rows
            rows = random.permutation(np.hstack([rows, draw(rows, random)]), axis=1)
            for name, pairs in found.items():
                pairs.append((truth, make_detector(name).fit(rows).training_scores_))
        for name, pairs in found.items():
            print(f"| {noise} | {name} | {quality(pairs)} |", flush=True)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=[*DETECTORS, "noise"], nargs="*", help="all of it takes several minutes")
    given = parser.parse_args()
    chosen, most_tables = given.only or [*DETECTORS, "noise"], 1 if given.quick else None
    if names := [name for name in chosen if name != "noise"]:
        most_rows = 1000 if given.quick else 50_000
        each_detector([list(tables(given.data / kind, most_rows, most_tables)) for kind in ("tables", "mixed")], names)
    if "noise" in chosen:
        among_noise(list(tables(given.data / "tables", 1000 if given.quick else 5000, most_tables)))
