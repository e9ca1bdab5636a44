"""Combined selection against a loop of scipy.stats calls, and label spreading against scikit-learn's."""

from timing import THREADS, arguments, compare, side_by_side  # isort: skip

import sys
from pathlib import Path

import numpy as np
from sklearn.neighbors import kneighbors_graph
from sklearn.semi_supervised import LabelSpreading

from oddfleet.learning.spreading import neighbour_graph, spread_labels
from oddfleet.selection import CombinedSelector

sys.path.append(str(Path(__file__).parents[1] / "tests" / "selection"))
from slow_selection import labelled_features, slow_selection  # noqa: E402


def selection(count, cases):
    """The loop tests only the features that passed the stage before, as the selector does."""
    features, labels = labelled_features(count, 200, cases)
    CombinedSelector().fit(features, labels)
    (ours, selector), (theirs, chosen) = side_by_side(
        lambda: CombinedSelector().fit(features, labels), lambda: slow_selection(features, labels)
    )
    assert selector.get_support(indices=True).tolist() == chosen
    compare(f"Selection of {len(chosen)} from {count:,} x 200, {cases} cases", ours, "scipy.stats", theirs)


def spreading(count, width):
    """scikit-learn links 7 neighbours one way, oddfleet both ways. Equality is checked with both on the latter."""
    random = np.random.default_rng(0)
    kinds = random.integers(0, 20, count)
    features = random.normal(0, 1, (20, width))[kinds] + random.normal(0, 1, (count, width))
    labels = np.where(np.arange(count) < 200, kinds < 2, np.nan)
    coded = np.nan_to_num(labels, nan=-1)

    def both_ways(rows, _):
        links = kneighbors_graph(rows, 7)
        return links.maximum(links.T)

    few = slice(3000)
    peer = LabelSpreading(both_ways, tol=1e-12, max_iter=200)
    expected = peer.fit(features[few], coded[few]).label_distributions_[:, 1]
    spread = spread_labels(neighbour_graph(features[few]), labels[few])
    near = spread.mass.sum(axis=1) > 1e-8  # scikit-learn stops before the faintest traces have settled.
    assert near.mean() > 0.95
    np.testing.assert_allclose(spread.scores[near], expected[near], atol=1e-5)

    (ours, _), (theirs, _) = side_by_side(
        lambda: spread_labels(neighbour_graph(features), labels),
        lambda: LabelSpreading("knn", n_jobs=THREADS).fit(features, coded),
    )
    compare(f"Spreading on {count:,} x {width}", ours, "scikit-learn", theirs)


if __name__ == "__main__":
    quick = arguments(__doc__).parse_args().quick
    for cases in 40, 785:  # The paper's cases, before and after spreading.
        selection(2200, cases)
    for width in 8, 28, 96:
        spreading(3000 if quick else 50_000, width)
