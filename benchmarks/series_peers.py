"""What an analyst would assemble for a series: a z-score, stumpy, or an outlier detector on sliding windows.

Each takes steps x channels, the length of the training stretch, and a window. With no such stretch it learns from all
steps, and with no window it takes one cycle.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest

from oddfleet.series.period import choose_window, find_period

MOST_WINDOWS = 5000
LONGEST_WINDOW = 300


def scaled(values):
    """By each channel's range: some channels hardly move in the training stretch, so their spread there is no scale."""
    span = np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
    return np.nan_to_num((values - np.nanmean(values, axis=0)) / np.where(span > 0, span, 1))


def one_cycle(values, train):
    """As oddfleet's own detectors choose it."""
    known = values[: train or None, 0]
    return min(choose_window(find_period(known), len(known)), LONGEST_WINDOW)


def z_score(values, train, window):
    known = values[: train or None]
    return np.nan_to_num(np.abs(values - np.nanmean(known, axis=0)) / (np.nanstd(known, axis=0) + 1e-9)).max(axis=1)


def by_step(scores, window):
    """The mean score of the windows that hold each step."""
    return np.convolve(scores, np.ones(window)) / np.convolve(np.ones(len(scores)), np.ones(window))


def on_windows(score):
    def peer(values, train, window):
        values = scaled(values)
        window = window or one_cycle(values, train)
        windows = sliding_window_view(values, window, axis=0).reshape(len(values) - window + 1, -1)
        known = windows[: train - window + 1] if train else windows
        return by_step(score(known[:: -(-len(known) // MOST_WINDOWS)], windows), window)

    return peer


def rebuilding_error(known, windows):
    model = PCA(min(10, known.shape[1] // 2), random_state=0).fit(known)
    return np.linalg.norm(windows - model.inverse_transform(model.transform(windows)), axis=1)


def discords(values, train, window):
    import stumpy

    values = scaled(values)
    window = window or one_cycle(values, train)
    profiles = [
        stumpy.stump(series, window, series[:train] if train else None, ignore_trivial=not train).P_
        for series in np.ascontiguousarray(values.T)
    ]
    return by_step(np.mean(profiles, axis=0), window)


PEERS = {
    "peer-zscore": z_score,
    "peer-pca": on_windows(rebuilding_error),
    "peer-kmeans": on_windows(lambda known, rest: KMeans(20, random_state=0).fit(known).transform(rest).min(axis=1)),
    "peer-forest": on_windows(lambda known, rest: -IsolationForest(random_state=0).fit(known).score_samples(rest)),
    "peer-stumpy": discords,
}
