"""ROC-AUC and average precision of each whole-series detector, fitted without labels on each set of series."""

from timing import arguments, timed  # isort: split

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

from oddfleet.series.whole import WHOLE_SERIES_DETECTORS, make_whole_series_detector


def measure(name, frames):
    figures = []
    for frame in frames:
        scores = make_whole_series_detector(name).fit(frame.drop("label").to_numpy()).training_scores_
        figures.append((roc_auc_score(frame["label"], scores), average_precision_score(frame["label"], scores)))
    return np.mean(figures, axis=0)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    frames = [pl.read_parquet(path) for path in sorted((options.data / "whole_series").glob("*.parquet"))]
    if options.quick:
        frames = [frame.gather_every(8) for frame in frames]
    print(f"{len(frames)} sets; chance AP {np.mean([frame['label'].mean() for frame in frames]):.3f}")
    for name in WHOLE_SERIES_DETECTORS:
        seconds, (auc, precision) = timed(lambda name=name: measure(name, frames))
        print(f"{name:20} AUC {auc:.3f}  AP {precision:.3f}  {seconds:.1f} s", flush=True)
