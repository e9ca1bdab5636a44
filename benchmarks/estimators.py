"""Each row detector's time to fit and score; and, where a peer has the same method, the speed-up over it.

Peers are timed only at sizes at which both sides fit on every row: on more, most of ours fit on a sample. The rows are
heavy-tailed, correlated clusters.
"""

from timing import THREADS, arguments, side_by_side  # isort: skip

import warnings
from functools import partial

import numpy as np
from pyod.models import cblof, hbos, iforest, knn, lof, ocsvm, pca
from scipy import stats

from oddfleet.detectors import make_detector


def rows(count, width):
    rng = np.random.default_rng(7)
    centres = rng.normal(0, 3, (6, width))[rng.integers(6, size=count)]
    return centres + rng.standard_t(5, (count, width)) @ rng.normal(0, 0.4, (width, width))


def quartiles(values):
    low, high = np.quantile(values, [0.25, 0.75], axis=0)
    return (np.maximum(low - values, values - high) / (high - low)).max(axis=1)


PEERS = {
    "forest": ("PyOD IForest", lambda values: iforest.IForest(n_jobs=THREADS).fit(values)),
    "knn": ("PyOD KNN", lambda values: knn.KNN(n_neighbors=20, n_jobs=THREADS).fit(values)),
    "lof": ("PyOD LOF", lambda values: lof.LOF(n_jobs=THREADS).fit(values)),
    "kmeans": ("PyOD CBLOF", lambda values: cblof.CBLOF(random_state=0).fit(values)),
    "histogram": ("PyOD HBOS", lambda values: hbos.HBOS().fit(values)),
    "pca": ("PyOD PCA", lambda values: pca.PCA().fit(values)),
    "svm": ("PyOD OCSVM", lambda values: ocsvm.OCSVM().fit(values)),
    "zscore": ("scipy.stats.zscore", lambda values: np.abs(stats.zscore(values)).max(axis=1)),
    "iqr": ("numpy.quantile", quartiles),
}
ALONE = "default", "subspace-forest", "attribute-sampling", "bayesian-network", "gaussian", "autoencoder"


def line(name, whole, large):
    peer, *theirs = PEERS.get(name, [""])
    sides, cells = [make_detector(name).fit, *theirs], []
    for side in sides:
        side(whole[0])
    for values in whole:
        (ours, _), *others = side_by_side(*(partial(side, values) for side in sides))
        cells += [f"{ours:.3f} s", "".join(f"{seconds / ours:.1f}x" for seconds, _ in others)]
    [(ours, _)] = side_by_side(partial(sides[0], large))
    print(f"| `{name}` | {peer} |", " | ".join(cells), f"| {ours:.3f} s |", flush=True)


def main():
    parser = arguments(__doc__)
    parser.add_argument("names", nargs="*", help="only these")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    whole, large = [rows(1000, 8), rows(4000, 25)], rows(5000 if options.quick else 200_000, 25)
    print(f"| Detector | Peer | 1,000 x 8 | Speed-up | 4,000 x 25 | Speed-up | {len(large):,} x 25 |")
    print("|---" * 7 + "|")
    for name in options.names or (*PEERS, *ALONE):
        line(name, whole, large)


if __name__ == "__main__":
    main()
