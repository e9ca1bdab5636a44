"""The experiment of the density-subspace forest paper, rerun on the `meters` fleets: its rivals and its sweeps.

As in the paper, a home is one row of its half-hourly readings. The paper's kNN, SVM and AdaBoost are classifiers, so
they are given the true labels and scored by five-fold cross-validation. Accuracy and F1 are those of calling as many
homes odd as were tampered with.
"""

from timing import arguments

# isort: split
from functools import partial

import numpy as np
import polars as pl
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from oddfleet.data.readings import read_panel
from oddfleet.detectors import IsolationForest, SubspaceForest, make_detector
from oddfleet.detectors.isolation_trees import grow_trees
from oddfleet.learning.classifiers import classifier_scores, fit_classifier
from oddfleet.selection import DensitySubspaceSelector

SWEEPS = {"sample_size": (16, 64, 256, 1024), "trees": (10, 25, 100, 500), "bins": (2, 4, 8, 12, 16, 20)}
SHARES = (0.02, 0.05, 0.1)


def fleets(data, quick):
    for folder in sorted(data.glob("fleets/meters_*"))[: 1 if quick else None]:
        panel = read_panel(folder / "data.parquet")
        truth = dict(
            pl.read_csv(folder / "truth.csv", schema_overrides={"entity": pl.String})["entity", "label"].rows()
        )
        yield (
            np.ascontiguousarray(panel.values[:, 0, : 48 if quick else None]),
            np.array([truth[name] for name in panel.entities]),
        )


def unsupervised(detector, rows, truth):
    return detector.fit(rows).training_scores_


def by_shape(detector, rows, truth):
    return unsupervised(detector, rows / np.nanmean(rows, axis=1, keepdims=True).clip(1e-9), truth)


def cross_validated(name, rows, truth):
    scores, rows = np.empty(len(rows)), np.nan_to_num(rows)
    for known, unseen in StratifiedKFold(5, shuffle=True, random_state=0).split(rows, truth):
        if name == "adaboost":
            stump = DecisionTreeClassifier(max_depth=1, max_features="sqrt")
            model = AdaBoostClassifier(stump, random_state=0).fit(rows[known], truth[known])
        else:
            model = fit_classifier(name, rows[known], truth[known])
        scores[unseen] = classifier_scores(model, rows[unseen])
    return scores


METHODS = {
    "Plain forest": partial(unsupervised, IsolationForest()),
    "Subspace forest, as published": partial(unsupervised, SubspaceForest(published=True)),
    "Subspace forest, repaired": partial(unsupervised, SubspaceForest()),
    "The default for rows": partial(unsupervised, make_detector("default")),
    "Subspace forest, as published, each home over its mean": partial(by_shape, SubspaceForest(published=True)),
    "kNN, with labels": partial(cross_validated, "knn"),
    "SVM, with labels": partial(cross_validated, "svm"),
    "AdaBoost, with labels": partial(cross_validated, "adaboost"),
}


def figures(truth, scores):
    called = np.argsort(np.argsort(-scores, kind="stable")) < truth.sum()
    return roc_auc_score(truth, scores), f1_score(truth, called), accuracy_score(truth, called)


def thinned(rows, truth, share):
    """With tampered homes dropped until they are this share."""
    kept = (truth == 0) | (truth.cumsum() <= share / (1 - share) * (truth == 0).sum() + 1)
    return rows[kept], truth[kept]


def rivals(cases):
    print(f"| Method | AUC | F1 | Accuracy | {' | '.join(f'AUC at {share:.0%}' for share in SHARES[:-1])} |")
    for name, method in METHODS.items():
        found = []
        for share in SHARES:
            parts = [thinned(*case, share) for case in cases]
            found.append(np.mean([figures(truth, method(rows, truth)) for rows, truth in parts], axis=0))
        cells = [*found[-1], *(at_share[0] for at_share in found[:-1])]
        print(f"| {name} | {' | '.join(f'{cell:.3f}' for cell in cells)} |", flush=True)


def sweeps(cases):
    def auc(rows, truth, weights, **settings):
        forests = (grow_trees(rows, seed=seed, weights=weights, **settings) for seed in range(3))
        return np.mean([roc_auc_score(truth, forest.score(rows)) for forest in forests])

    def chosen(rows, bins=12):
        return DensitySubspaceSelector(n_bins=bins, published=True).fit(rows).weights_

    usual = [(rows, truth, chosen(rows)) for rows, truth in cases]
    for setting, values in SWEEPS.items():
        found = (
            [auc(rows, truth, chosen(rows, value)) for rows, truth in cases]
            if setting == "bins"
            else [auc(*case, **{setting: value}) for case in usual]
            for value in values
        )
        cells = ", ".join(f"{value}: {np.mean(aucs):.3f}" for value, aucs in zip(values, found, strict=True))
        print(f"AUC of the published forest by {setting}: {cells}", flush=True)


if __name__ == "__main__":
    given = arguments(__doc__).parse_args()
    cases = list(fleets(given.data, given.quick))
    print(f"{len(cases)} fleets of {len(cases[0][0]):,} homes x {cases[0][0].shape[1]:,} readings")
    rivals(cases)
    sweeps(cases)
