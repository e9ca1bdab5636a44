"""Row detectors and classifiers on sliding windows.

Overlapping windows are near copies, so a model that had seen one would find its neighbours ordinary. The series is cut
into blocks of time, and each block is scored by a model that saw none of its readings.
"""

from collections.abc import Callable, Sequence

import numpy as np

from oddfleet.errors import InputError
from oddfleet.series.channel import Channel, View, window_starts
from oddfleet.series.gaps import sound_windows, window_counts
from oddfleet.series.scoring.likeness import FEATURES, course, spread_out
from oddfleet.series.scoring.views import view_limit

FITTED_WINDOWS = 4096
_FOLDS, _BLOCKS = 3, 6
_MOST_FEATURES = 256
_BATCH = 1 << 15

Score = Callable[[np.ndarray], np.ndarray]


def delay_vectors(channels: Sequence[Channel], window: int) -> Callable[[np.ndarray], np.ndarray]:
    """A function from starts to rows: each channel's window, averaged down if it is long or channels are many."""
    features = min(FEATURES, max(_MOST_FEATURES // len(channels), 1))
    courses = [course(channel.values, window, None, features) for channel in channels]
    return lambda starts: np.hstack([describe(starts) for describe in courses])


def detector_view(channels: Sequence[Channel], name: str, window: int, seed: int) -> View:
    from oddfleet.detectors import make_detector

    rows, first = delay_vectors(channels, window), channels[0]
    ordinary = np.arange((first.train or len(first)) - window + 1)

    def learn(unseen: np.ndarray) -> Score:
        detector = make_detector(name, seed).fit(rows(spread_out(unseen, FITTED_WINDOWS, seed)))
        return lambda starts: detector.anomaly_score(rows(starts))

    starts, oddness = _cross_fitted(channels, window, ordinary, learn)
    oddness = oddness - np.nanquantile(oddness, 0.01)  # Detectors differ in where their scores begin.
    limit = view_limit(first, window, starts, oddness, first.train >= 24 * window)
    return View("windows", window, starts, oddness, max(1.1 * limit, 1e-9))  # Idle readings have no noise.


def classifier_view(channels: Sequence[Channel], name: str, window: int, labels: np.ndarray, seed: int) -> View:
    """`labels` holds 1, 0 or NaN for each step. Unlabelled windows stand in for ordinary ones if too few are known."""
    from oddfleet.learning.classifiers import classifier_scores, fit_classifier

    rows, odd = delay_vectors(channels, window), window_counts(labels == 1, window)
    # A window is an example if it holds about as much of a labelled stretch as any window near it does.
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(odd, window), 2 * window + 1)
    touching = np.flatnonzero(odd)
    positives = spread_out(touching, FITTED_WINDOWS, seed)
    positives = positives[4 * odd[positives] >= 3 * nearby[positives].max(axis=1)]
    cleared = np.flatnonzero(window_counts(labels == 0, window) == window)
    ordinary = cleared if len(cleared) >= 8 * window else np.flatnonzero(odd == 0)

    def learn(unseen: np.ndarray) -> Score:
        negatives = spread_out(unseen, min(FITTED_WINDOWS, max(1024, 4 * len(positives))), seed)
        known = np.concatenate([np.resize(positives, max(len(positives), len(negatives) // 4)), negatives])
        model = fit_classifier(name, rows(known), np.arange(len(known)) < len(known) - len(negatives), seed)
        return lambda starts: classifier_scores(model, rows(starts))

    return View("labels", window, *_cross_fitted(channels, window, ordinary, learn), 0.5)


def _cross_fitted(
    channels: Sequence[Channel], window: int, ordinary: np.ndarray, learn: Callable[[np.ndarray], Score]
) -> tuple[np.ndarray, np.ndarray]:
    length = len(channels[0])
    sound = sound_windows(np.any([channel.missing for channel in channels], axis=0), window)
    ordinary, starts = ordinary[sound[ordinary]], window_starts(length, window)
    if len(ordinary) < 3 * window:
        raise InputError(f"too few ordinary readings without gaps for windows of {window}; give a shorter --window")
    block = max((ordinary[-1] - ordinary[0]) // _BLOCKS + 1, 2 * window)
    fold_at, oddness = (np.arange(len(sound)) - ordinary[0]) // block % _FOLDS, np.full(len(starts), np.nan)
    for fold in range(_FOLDS):
        overlapping = window_counts(np.pad(fold_at == fold, window - 1), 2 * window - 1) > 0
        unseen, own = ordinary[~overlapping[ordinary]], np.flatnonzero((fold_at[starts] == fold) & sound[starts])
        if len(own):
            score = learn(unseen if len(unseen) >= 8 else ordinary)
            for batch in np.split(own, np.arange(_BATCH, len(own), _BATCH)):
                oddness[batch] = score(starts[batch])
    return starts, oddness
