"""Each public estimator beside its nearest peer, fitted on a small and on a large input and scoring it.

The rows are heavy-tailed, correlated clusters, and the series are random walks with a weekly rhythm.
"""

from timing import THREADS, arguments, timed  # isort: skip

import warnings

import numpy as np
from dtaidistance import dtw
from hmmlearn.hmm import GaussianHMM
from pyod.models import cblof, hbos, iforest, knn, lof, mcd, ocsvm, pca
from scipy import stats
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPRegressor

from oddfleet.detectors import make_detector
from oddfleet.selection import DensitySubspaceSelector
from oddfleet.series.whole import make_whole_series_detector

SLOW_PEERS = 20_000
"""Peers that are worse than linear get at most so many rows, and their time is scaled up as if they were linear."""


def rows(count, width):
    rng = np.random.default_rng(7)
    centres = rng.normal(0, 3, (6, width))[rng.integers(6, size=count)]
    return centres + rng.standard_t(5, (count, width)) @ rng.normal(0, 0.4, (width, width))


def walks(count, steps):
    rng = np.random.default_rng(7)
    return rng.normal(size=(count, steps)).cumsum(axis=1) + 3 * np.sin(2 * np.pi * np.arange(steps) / 7)


def autoencoder(values):
    scaled = stats.zscore(values)
    return MLPRegressor(hidden_layer_sizes=(32, 4, 32), max_iter=20).fit(scaled, scaled).predict(scaled)


def quartiles(values):
    low, high = np.quantile(values, [0.25, 0.75], axis=0)
    return (np.maximum(low - values, values - high) / (high - low)).max(axis=1)


def hidden_markov(series):
    model = GaussianHMM(4, n_iter=20, implementation="scaling", random_state=0)
    model.fit(stats.zscore(series, axis=1).reshape(-1, 1), [series.shape[1]] * len(series))
    return [model.score(stats.zscore(one)[:, None]) for one in series]


FOREST = "PyOD IForest", lambda values: iforest.IForest(n_jobs=THREADS).fit(values), None
ROW_PEERS = {
    "default": FOREST,
    "forest": FOREST,
    "subspace-forest": FOREST,
    "attribute-sampling": FOREST,
    "bayesian-network": FOREST,
    "knn": ("PyOD KNN", lambda values: knn.KNN(n_neighbors=20, n_jobs=THREADS).fit(values), SLOW_PEERS),
    "lof": ("PyOD LOF", lambda values: lof.LOF(n_jobs=THREADS).fit(values), SLOW_PEERS),
    "kmeans": ("PyOD CBLOF", lambda values: cblof.CBLOF(random_state=0).fit(values), None),
    "gaussian": ("PyOD MCD", lambda values: mcd.MCD().fit(values), SLOW_PEERS),
    "histogram": ("PyOD HBOS", lambda values: hbos.HBOS().fit(values), None),
    "pca": ("PyOD PCA", lambda values: pca.PCA().fit(values), None),
    "svm": ("PyOD OCSVM", lambda values: ocsvm.OCSVM().fit(values), SLOW_PEERS // 2),
    "autoencoder": ("MLPRegressor", autoencoder, SLOW_PEERS),
    "zscore": ("scipy.stats.zscore", lambda values: np.abs(stats.zscore(values)).max(axis=1), None),
    "iqr": ("numpy.quantile", quartiles, None),
}
SERIES_PEERS = {
    "euclidean-neighbour": (
        "NearestNeighbors",
        lambda series: NearestNeighbors().fit(stats.zscore(series, 1)).kneighbors(),
        None,
    ),
    "dtw-neighbour": ("dtaidistance", lambda series: dtw.distance_matrix_fast(stats.zscore(series, 1), window=21), 400),
    "hmm": ("hmmlearn", hidden_markov, 400),
}


def line(name, ours, peer, theirs, most, inputs):
    cells = []
    for values in inputs:
        repeats, part = 3 if len(values) < 5000 else 1, values[:most]
        seconds = timed(lambda: ours(values), repeats)[0]  # noqa: B023
        other = timed(lambda: theirs(part), repeats)[0] * len(values) / len(part)  # noqa: B023
        cells.append(f"{seconds:.3f} s | {'over ' * (len(part) < len(values))}{other / seconds:.1f}x")
    print(f"| `{name}` | {peer} |", " | ".join(cells), "|", flush=True)


def main():
    parser = arguments(__doc__)
    parser.add_argument("names", nargs="*", help="only these")
    options = parser.parse_args()
    share = 50 if options.quick else 1
    warnings.simplefilter("ignore")
    tables, fleets = [rows(1000, 8), rows(200_000 // share, 25)], [walks(100, 100), walks(3000 // share, 200)]
    jobs = [(name, make_detector(name).fit, *peer, tables) for name, peer in ROW_PEERS.items()]
    jobs.append(("DensitySubspaceSelector", DensitySubspaceSelector().fit, *FOREST, tables))
    jobs += [(name, make_whole_series_detector(name, 0).fit, *peer, fleets) for name, peer in SERIES_PEERS.items()]
    print("| Estimator | Peer | Small | Speed-up | Large | Speed-up |\n" + "|---" * 6 + "|")
    for job in jobs:
        if job[0] in options.names or not options.names:
            line(*job)


if __name__ == "__main__":
    main()
