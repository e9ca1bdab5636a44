"""The isolation forest and the neighbour detectors beside their peers: fit and score, with equal results."""

from timing import THREADS, arguments, compare, side_by_side

# isort: split
import numpy as np
from coniferest.isoforest import IsolationForest as Coniferest
from sklearn import ensemble, neighbors
from sklearn.metrics import roc_auc_score

from oddfleet.detectors import IsolationForest, LocalOutlierFactor, NeighbourDistance

NEIGHBOURS = 20


def with_odd_rows(count, width):
    """Gaussian rows, one in a hundred of them half as wide again."""
    is_odd = np.arange(count) % 100 == 0
    return np.random.default_rng(0).normal(size=(count, width)) * np.where(is_odd, 1.5, 1)[:, None], is_odd


def forests(count):
    import isotree

    rows, is_odd = with_odd_rows(count, 20)
    plain = {"ndim": 1, "sample_size": 256, "ntrees": 100, "missing_action": "fail", "nthreads": THREADS}
    peers = {
        "coniferest": lambda: -Coniferest(n_trees=100, n_jobs=THREADS, random_seed=0).fit(rows).score_samples(rows),
        "isotree": lambda: isotree.IsolationForest(**plain).fit(rows).predict(rows),
        "scikit-learn": lambda: -ensemble.IsolationForest(n_jobs=THREADS, random_state=0).fit(rows).score_samples(rows),
    }
    IsolationForest().fit(rows[:1000])
    (ours, scores), *others = side_by_side(lambda: IsolationForest().fit(rows).training_scores_, *peers.values())
    auc = roc_auc_score(is_odd, scores)
    for name, (theirs, scores) in zip(peers, others, strict=True):
        their_auc = roc_auc_score(is_odd, scores)
        assert auc > their_auc - 0.03, (auc, their_auc)
        compare(f"Forest, {count:,} x 20 (AUC {auc:.3f} and {their_auc:.3f})", ours, name, theirs)


def neighbour_detectors(count):
    rows = with_odd_rows(count, 30)[0]
    search = neighbors.NearestNeighbors(n_neighbors=NEIGHBOURS, n_jobs=THREADS)
    factor = neighbors.LocalOutlierFactor(NEIGHBOURS, n_jobs=THREADS)
    NeighbourDistance().fit(rows[:1000])
    for task, kind, peer in (
        ("kNN", NeighbourDistance, lambda: search.fit(rows).kneighbors()[0][:, -1]),
        ("LOF", LocalOutlierFactor, lambda: -factor.fit(rows).negative_outlier_factor_),
    ):
        (ours, scores), (theirs, their_scores) = side_by_side(
            lambda kind=kind: kind(NEIGHBOURS, scale=False).fit(rows).training_scores_, peer
        )
        np.testing.assert_allclose(scores, their_scores, rtol=1e-8)
        compare(f"Exact {task}, {count:,} x 30", ours, "scikit-learn", theirs)


if __name__ == "__main__":
    quick = arguments(__doc__).parse_args().quick
    forests(50_000 if quick else 1_000_000)
    neighbour_detectors(3000 if quick else 50_000)
