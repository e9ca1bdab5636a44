"""Scanned fleets with their truth, draws of labels, and Markdown tables, for the benchmarks of verdicts."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import oddfleet
from oddfleet.fleet.run import Run
from oddfleet.fleet.simulation import simulate_tills
from oddfleet.fleet.verdicts import with_verdicts


@dataclass(frozen=True)
class Known:
    """A scan without labels; and for each row of `run.blind`, whether it is a case, and of which scheme."""

    run: Run
    cases: np.ndarray
    schemes: np.ndarray

    @classmethod
    def of(cls, readings, truth, **options):
        run = oddfleet.scan(readings, **options).run
        truth = run.blind.select("entity").join(truth, on="entity", how="left", maintain_order="left")
        schemes = truth["scheme"].fill_null("").to_numpy() if "scheme" in truth else np.full(len(truth), "")
        return cls(run, truth["label"].cast(int).to_numpy() == 1, schemes)

    def drawn(self, confirmed, cleared, rng):
        """Labels for so many cases and others, at random; NaN for the rest."""
        labels = np.full(len(self.cases), np.nan)
        for label, count in (1, confirmed), (0, cleared):
            labels[rng.permutation(np.flatnonzero(self.cases == label))[:count]] = label
        return labels

    def verdicts(self, labels):
        judged = np.flatnonzero(labels == labels)
        return dict(zip(self.run.blind["entity"].gather(judged), map(int, labels[judged]), strict=True))

    def scores(self, labels, **method):
        return ranked(with_verdicts(self.run, self.verdicts(labels), **method))

    def precisions(self, labels, **method):
        """Average precision on the entities that have no label: without the labels, and with them."""
        unknown = np.isnan(labels)
        both = ranked(self.run), self.scores(labels, **method)
        return [average_precision_score(self.cases[unknown], scores[unknown]) for scores in both]


def ranked(run):
    return np.nan_to_num(run.scores, nan=-1e9)


def labelled_fleets(options):
    """Name -> (readings, truth), for each fleet that has cases. With --quick, one small simulated fleet."""
    if options.quick:
        fleet = simulate_tills(300, 120, rented=0.1)
        return {"tills_0": (fleet.readings, fleet.truth)}
    folders = sorted(path.parent for path in (options.data / "fleets").glob("*/labels.csv"))
    if not folders:
        raise SystemExit(f"no labelled fleets in {options.data}: give --data, or --quick")
    return {at.name: (at / "data.parquet", pl.read_csv(at / "truth.csv", infer_schema=False)) for at in folders}


def kind_of(name):
    return name.rsplit("_", 1)[0]


def print_table(headers, rows):
    print("| " + " | ".join(headers) + " |\n" + "|---" * len(headers) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
