"""The comparisons of "Formation of a feature space for the anomaly detection problems in the behavior of objects
with the use of data streams", on our fleets and beside its figures. This takes some minutes.

As there, every case is confirmed and nobody is cleared. Cells are ROC-AUC / average precision in 5 folds.
"""

from timing import arguments  # isort: skip

from dataclasses import replace

import numpy as np
import polars as pl
from labels_fleets import Known, labelled_fleets, print_table

from oddfleet.evaluation.comparisons import compare
from oddfleet.evaluation.methods import published_method
from oddfleet.evaluation.scans import examine, trial_of
from oddfleet.evaluation.stability import STEADY
from oddfleet.evaluation.validation import make_trial
from oddfleet.fleet.simulation import simulate_tills
from oddfleet.learning.classifiers import make_scaler
from oddfleet.learning.published import Published, with_drawn_negatives
from oddfleet.learning.spreading import neighbour_graph, spread_labels

ROUNDS = 30
ON_SPREAD = "published, scored on its spread labels"
PAPER = {
    "approaches": {"z-score": 0.65, "iqr": 0.62, "k-means": 0.75, "supervised": 0.72, "published": 0.94},
    "selectors": {
        "none": 0.85, "correlation": 0.90, "ks": 0.89, "anova": 0.88, "collinearity": 0.87, "combined": 0.94,
        "pca": 0.92, "rfecv": 0.92, "sequential": 0.91, "lasso": 0.89,
    },
    "classifiers": {
        "logistic": 0.91, "tree": 0.82, "bayes": 0.78, "knn": 0.80, "svm": 0.88, "forest": 0.94, "xgboost": 0.94,
        "lightgbm": 0.93,
    },
    "thresholds": {"correlation=0.2": 0.94, "ks=0.05": 0.94, "anova=0.01": 0.94, "collinearity=0.8": 0.94},
}  # fmt: skip


def on_spread_labels(trial):
    """Spread first and cross-validate afterwards, so that the test folds' labels are guesses from their features."""
    graph = neighbour_graph(make_scaler().fit_transform(trial.features))
    spread = spread_labels(graph, with_drawn_negatives(trial.labels, trial.keys)).labels
    return compare(make_trial(trial.features, spread, trial.keys, repeats=1), {ON_SPREAD: published_method()}).table


def tables_of(fleet, quick):
    run = replace(fleet.run, labels=fleet.verdicts(np.where(fleet.cases, 1, np.nan)))
    trial, wanted = trial_of(run, folds=2 if quick else 5, repeats=1), [*PAPER, "stability", "importance"]
    tables = examine(run, trial, "default", Published(), wanted, 2 if quick else ROUNDS, lambda step: None).tables
    return tables | {"approaches": pl.concat([tables["approaches"], on_spread_labels(trial)], how="diagonal_relaxed")}


def comparison_rows(name, fleets):
    for rows in zip(*(tables[name].to_dicts() for tables in fleets.values()), strict=True):
        method, counted = rows[0]["method"], name in ("selectors", "thresholds")
        cells = (
            f"{row['roc_auc']:.2f} / {row['average_precision']:.2f}" + (f" ({row['features']:.0f})" if counted else "")
            for row in rows
        )
        yield method, f"{PAPER[name][method]:.2f}" if method in PAPER[name] else "", *cells


def stability_cells(tables):
    rounds, often = tables["bootstrap"], tables["stability"]["selected"]
    return (
        f"{rounds['features'].mean():.1f} ± {rounds['features'].std():.1f}",
        f"{(often > STEADY).sum() / max(often.sum(), 1e-9):.0%}",
        f"{rounds['roc_auc'].mean():.3f} ± {rounds['roc_auc'].std():.3f}",
        *(f"{table[0, 0]} ({table['roc_auc_loss'][0]:.3f})" for table in (tables["hypotheses"], tables["features"])),
    )


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    data = labelled_fleets(options)
    if not options.quick:
        like_papers = simulate_tills()
        data = {"simulated": (like_papers.readings, like_papers.truth), **{n: data[n] for n in ("tills_1", "meters_1")}}
    fleets = {name: tables_of(Known.of(*fleet), options.quick) for name, fleet in data.items()}
    for name in PAPER:
        print_table([name.capitalize(), "Paper's ROC-AUC", *fleets], comparison_rows(name, fleets))
    measures = "Features selected", "Kept in over 90% of rounds", "ROC-AUC", "Leading hypothesis", "Leading feature"
    papers = "28.3 ± 3.1", "76%", "0.935 ± 0.008", "two modes", "revenue: small_mode_share_of_total"
    print_table(["", "Paper", *fleets], zip(measures, papers, *map(stability_cells, fleets.values()), strict=True))
