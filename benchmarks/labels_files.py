"""Each fleet with its own label file, and with every second entity labelled: average precision, and calibration."""

from timing import arguments  # isort: skip

import numpy as np
import polars as pl
from labels_fleets import Known, labelled_fleets, print_table, ranked
from sklearn.metrics import average_precision_score

from oddfleet.fleet.verdicts import with_verdicts


def cells(fleet, labels):
    """Without -> with, on the entities that have no label; and the largest error of a fifth's mean probability."""
    run = with_verdicts(fleet.run, dict(labels.select("entity", pl.col("label").cast(int)).rows()))
    rest = ~run.blind["entity"].is_in(list(run.labels)).to_numpy()
    cases, before, after = fleet.cases[rest], ranked(fleet.run)[rest], ranked(run)[rest]
    fifths = np.array_split(np.argsort(after, kind="stable"), 5)
    error = max(abs(run.chances.of(after[fifth]).mean() - cases[fifth].mean()) for fifth in fifths)
    return f"{average_precision_score(cases, before):.3f} → {average_precision_score(cases, after):.3f}", f"{error:.3f}"


def row(name, readings, truth, options):
    fleet, half = Known.of(readings, truth), truth.gather_every(2)
    few = half[:40] if options.quick else pl.read_csv(readings.with_name("labels.csv"), infer_schema=False)
    return name, *cells(fleet, few), *cells(fleet, half)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    rows = (row(name, *data, options) for name, data in labelled_fleets(options).items())
    print_table(["Fleet", "Label file", "Calibration error", "Half labelled", "Calibration error"], rows)
