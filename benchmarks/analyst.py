"""A simulated analyst inspects the top unjudged entity, 60 times: true cases found, beside coniferest's PineForest.

Both learn after each verdict. PineForest has its default settings, and gets the features with medians in their gaps.
"""

from timing import THREADS, arguments  # isort: skip

import numpy as np
import pandas as pd
import tsfresh_peer
from coniferest.label import Label
from coniferest.pineforest import PineForest
from labels_fleets import Known, kind_of, labelled_fleets, print_table, ranked

from oddfleet.learning.classifiers import make_scaler

INSPECTIONS = 60


def found(cases, scores_given):
    """`scores_given` takes the labels so far, NaN where there is none."""
    labels = np.full(len(cases), np.nan)
    for _ in range(INSPECTIONS):
        inspected = np.argmax(np.where(np.isnan(labels), scores_given(labels), -np.inf))
        labels[inspected] = cases[inspected]
    return int(np.nansum(labels))


def pine_forest(features):
    features, forest = make_scaler().fit_transform(features.astype(float)), PineForest(n_jobs=THREADS, random_seed=0)

    def scores_given(labels):
        judged = labels == labels
        forest.fit_known(features, features[judged], np.where(labels[judged] == 1, Label.ANOMALY, Label.REGULAR))
        return -forest.score_samples(features)

    return scores_given


def tsfresh_features(run):
    """Of each channel, with a closed day as zero."""
    values = np.nan_to_num(run.readings_of(run.blind["entity"].to_list()).values)
    tables = [tsfresh_peer.extract(tsfresh_peer.long_frame(channel), 1) for channel in values.swapaxes(0, 1)]
    return pd.concat(tables, axis=1).replace([np.inf, -np.inf], np.nan).to_numpy()


def row(name, fleet):
    peers = [fleet.run.features, *([tsfresh_features(fleet.run)] if kind_of(name) == "tills" else [])]
    analysts = [lambda labels: ranked(fleet.run), fleet.scores, *map(pine_forest, peers)]
    return [name, int(fleet.cases.sum()), *(found(fleet.cases, analyst) for analyst in analysts), ""][:6]


if __name__ == "__main__":
    rows = [row(name, Known.of(*data)) for name, data in labelled_fleets(arguments(__doc__).parse_args()).items()]
    peers = "PineForest, our features", "PineForest, tsfresh"
    print_table(["Fleet", "Cases", "Fixed ranking", "Learning from verdicts", *peers], rows)
    cases, _, ours, _, theirs = np.mean([figures for name, *figures in rows if kind_of(name) == "tills"], axis=0)
    print(
        f"On tills oddfleet misses {cases - ours:.1f} cases on average, and PineForest on tsfresh {cases - theirs:.1f}."
    )
