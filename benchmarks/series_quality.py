"""Average precision of the series detectors on each labelled collection, and how well their events match the labels.

An event and a labelled stretch match if they come within ten steps of each other. The rules for events were
chosen on the first half of each collection (its series 1, 3, 5, ...).
"""

from timing import arguments  # isort: split

import numpy as np
import polars as pl
from series_peers import PEERS
from sklearn.metrics import average_precision_score

from oddfleet import scan_series
from oddfleet.series.gaps import runs

SLACK = 10


def matches(these, those):
    """How many stretches of `these` come near one of `those`."""
    return sum(those[max(start - SLACK, 0) : stop + SLACK].any() for start, stop in runs(these))


def measure(frame, train, detector):
    result = scan_series(frame.drop("label"), train, detector=detector)
    odd, found = frame["label"].to_numpy()[train:] > 0, np.zeros(len(frame) - train, bool)
    for start, end in result.events.select("start", "end").rows():
        found |= frame["time"][train:].is_between(start, end).to_numpy()
    return {
        "ap": average_precision_score(odd, result.scores["score"][train:].fill_null(strategy="min")),
        "stretches": len(runs(odd)),
        "found": matches(odd, found),
        "events": len(runs(found)),
        "right": matches(found, odd),
    }


def print_peer(name, labelled, window):
    precisions = {}
    for case, frame, train in labelled:
        scores = PEERS[name](frame.drop("time", "label").to_numpy().astype(float), train, window)
        precisions.setdefault(case, []).append(average_precision_score(frame["label"][train:] > 0, scores[train:]))
    print(
        f"{name}: AP", ", ".join(f"{case} {np.mean(precisions[case]):.3f}" for case in sorted(precisions)), flush=True
    )


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--detector", nargs="+", default=["default"], help=f"ours, or {', '.join(PEERS)}")
    parser.add_argument("--window", type=int, help="of the peers; by default one cycle")
    parser.add_argument("--only", nargs="+", help="these collections")
    parser.add_argument("--half", type=int, choices=(1, 2), help="every other series of each collection")
    options = parser.parse_args()
    index = pl.read_csv(options.data / "series" / "index.csv")
    if options.half:
        index = index.filter(pl.int_range(pl.len()).over("collection") % 2 == options.half - 1)
    labelled = [
        (case, pl.read_parquet(options.data / "series" / case / f"{name}.parquet"), train)
        for case, name, train in index.gather_every(30 if options.quick else 1).rows()
        if not options.only or case in options.only
    ]
    for detector in options.detector:
        if detector in PEERS:
            print_peer(detector, labelled, options.window)
            continue
        figures = pl.DataFrame({"case": case, **measure(frame, train, detector)} for case, frame, train in labelled)
        by_case = figures.group_by("case").agg(pl.mean("ap"), pl.exclude("ap").sum()).sort("case")
        means = by_case.select("ap", pl.col("right") / pl.col("events"), pl.col("found") / pl.col("stretches")).mean()
        print("{}: mean AP {:.3f}; of events, precision {:.3f} and recall {:.3f}".format(detector, *means.row(0)))
        for case, precision, stretches, found, events, right in by_case.rows():
            print(f"  {case:5} AP {precision:.3f}, {found} of {stretches} found, {right} of {events} events right")
