"""The matrix profile, all-pairs DTW and Baum-Welch, beside stumpy, dtaidistance, hmmlearn and any pyscamp."""

from copy import deepcopy
from functools import partial
from importlib.util import find_spec

from timing import THREADS, arguments, compare, side_by_side  # isort: split

import numpy as np

from oddfleet.series.dtw import dtw_matrix
from oddfleet.series.hmm import Discrete, Gaussian, HiddenMarkovModel, train_hmm
from oddfleet.series.matrix_profile import matrix_profile

WINDOW, BAND, DAYS, STATES, SYMBOLS, ITERATIONS = 100, 30, 365, 4, 8, 20


def profile(random, quick):
    import stumpy

    series = random.normal(size=5_000 if quick else 50_000).cumsum()
    task = f"matrix profile of {len(series):,} points"
    matrix_profile(series[:500], WINDOW)
    stumpy.stump(series[:500], WINDOW)
    oddfleet = partial(matrix_profile, series, WINDOW)
    (ours, found), (theirs, expected) = side_by_side(oddfleet, lambda: stumpy.stump(series, WINDOW))
    np.testing.assert_allclose(found.distance, expected[:, 0].astype(float), atol=1e-7)
    compare(task, ours, "stumpy", theirs)
    if find_spec("pyscamp"):
        import pyscamp

        (ours, _), (theirs, expected) = side_by_side(
            oddfleet, partial(pyscamp.selfjoin, series, WINDOW, threads=THREADS)
        )
        # pyscamp returns single precision, and also compares windows exactly a quarter of their length apart.
        alike = matrix_profile(series, WINDOW, exclusion=WINDOW // 4 - 1)
        np.testing.assert_allclose(alike.distance, expected[0], atol=1e-3)
        compare(task, ours, "pyscamp", theirs)


def warping(random, quick):
    from dtaidistance import dtw

    series = random.normal(size=(40 if quick else 400, DAYS)).cumsum(axis=1)
    dtw_matrix(series[:2], band=BAND)
    (ours, found), (theirs, expected) = side_by_side(
        lambda: dtw_matrix(series, band=BAND),
        # Its window counts the diagonal too.
        lambda: dtw.distance_matrix_fast(series, window=BAND + 1, parallel=THREADS > 1),
    )
    np.testing.assert_allclose(found, expected, atol=1e-9)
    compare(f"all-pairs DTW of {len(series)} x {DAYS}, band {BAND}", ours, "dtaidistance", theirs)


def baum_welch(random, quick, kind):
    from hmmlearn import hmm

    hidden = (random.random((50 if quick else 500, DAYS)) < 0.1).cumsum(axis=1) % STATES
    start, transitions = np.full(STATES, 1 / STATES), random.dirichlet(np.full(STATES, 5), STATES)
    options = {"n_iter": ITERATIONS, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
    if kind == "gaussian":
        readings = 2 * hidden + random.normal(size=hidden.shape)
        emissions = Gaussian(np.arange(STATES, dtype=float)[:, None], np.ones((STATES, 1)))
        peer = hmm.GaussianHMM(STATES, covars_prior=0, **options)
        peer.means_, peer.covars_ = emissions.means, emissions.variances
    else:
        readings = (2 * hidden + random.integers(3, size=hidden.shape)) % SYMBOLS
        emissions = Discrete(random.dirichlet(np.full(SYMBOLS, 5), STATES))
        peer = hmm.CategoricalHMM(STATES, **options)
        peer.emissionprob_ = emissions.chances
    peer.startprob_, peer.transmat_ = start, transitions
    initial, stacked = HiddenMarkovModel(start, transitions, emissions), (readings.reshape(-1, 1), [DAYS] * len(hidden))
    train_hmm(readings[:2], initial=initial, iterations=1)
    (ours, model), (theirs, fitted) = side_by_side(
        lambda: train_hmm(readings, initial=initial, iterations=ITERATIONS, tolerance=-np.inf),
        lambda: deepcopy(peer).fit(*stacked),
    )
    np.testing.assert_allclose(model.transitions, fitted.transmat_, atol=1e-7)
    np.testing.assert_allclose(model.log_likelihood(readings), fitted.score(*stacked), rtol=1e-8)
    compare(f"{kind} Baum-Welch on {len(hidden)} x {DAYS}, {ITERATIONS} rounds", ours, "hmmlearn", theirs)


if __name__ == "__main__":
    quick = arguments(__doc__).parse_args().quick
    random = np.random.default_rng(0)
    baum_welch(random, quick, "gaussian")
    baum_welch(random, quick, "discrete")
    warping(random, quick)
    profile(random, quick)
