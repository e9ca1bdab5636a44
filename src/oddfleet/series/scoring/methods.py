"""The detectors of `oddfleet series`, by name."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from oddfleet.detectors import DETECTORS
from oddfleet.errors import InputError
from oddfleet.series.channel import Channel, View
from oddfleet.series.events.stretches import ANY_CHANNEL
from oddfleet.series.gaps import sound_windows
from oddfleet.series.hmm import Discrete, train_hmm
from oddfleet.series.matrix_profile import matrix_profile
from oddfleet.series.period import DEFAULT_WINDOW, choose_window
from oddfleet.series.scoring.alarms import Detection, alarms_of
from oddfleet.series.scoring.default import find_oddities, over_channels, stuck_alarms
from oddfleet.series.scoring.forecasts import FORECASTS
from oddfleet.series.scoring.likeness import spread_out
from oddfleet.series.scoring.views import least_difference, residual_view, view_limit
from oddfleet.series.scoring.windows import classifier_view, detector_view

_PROFILES = {"matrix-profile": "correlation", "matrix-profile-euclidean": "euclidean"}
_MODELS = {"hmm": "gaussian", "hmm-discrete": "discrete"}
_ON_ROWS = {"ensemble" if name == "default" else name: name for name in DETECTORS}
SERIES_DETECTORS = ("default", *_PROFILES, *FORECASTS, *_MODELS, *_ON_ROWS)
WINDOWED = (*_PROFILES, *_ON_ROWS)

MOST_PAIRS = 10**11
_STATES, _SYMBOLS, _PIECE, _PIECES = 8, 20, 256, 256


def common_window(channels: Sequence[Channel], detector: str) -> int:
    """For the period that most channels have, but short enough to fit between the gaps.

    A long cycle would drown a brief fault, and all the sooner where windows are averaged down to rows. Correlation
    needs it all the same: a small part of a cycle, once standardised, is mostly noise.
    """
    longest = {"correlation": np.inf, "euclidean": 512}.get(_PROFILES.get(detector, ""), DEFAULT_WINDOW)
    periods = sorted(channel.period for channel in channels if channel.period and channel.period <= longest)
    period = periods[len(periods) // 2] if 2 * len(periods) >= len(channels) else None
    window = choose_window(period, channels[0].train or len(channels[0]))
    missing = np.any([channel.missing for channel in channels], axis=0)
    while window > 8 and 2 * sound_windows(missing, window).sum() < np.sum(~missing):
        window //= 2
    return window


def run_detector(name: str, channels: Sequence[Channel], window: int, seed: int) -> Detection:
    if name == "default":
        return find_oddities(channels, seed)
    if name in _ON_ROWS:
        return _joint(channels, detector_view(channels, _ON_ROWS[name], window, seed))
    if name in _PROFILES:
        looks = [[_profile_view(channel, _PROFILES[name], window) for channel in channels]]
    else:
        looks = _error_views(name, channels, seed)
    length, train = len(channels[0]), channels[0].train
    scores = looks[0][0].by_step(length) if len(channels) == 1 else over_channels(looks[0], length, train)
    return Detection(scores, [alarm for views in looks for alarm in alarms_of(views, train)] + stuck_alarms(channels))


def run_classifier(name: str, channels: Sequence[Channel], window: int, labels: np.ndarray, seed: int) -> Detection:
    return _joint(channels, classifier_view(channels, name, window, labels, seed))


def _joint(channels: Sequence[Channel], view: View) -> Detection:
    channel = ANY_CHANNEL if len(channels) > 1 else 0
    alarms = [replace(alarm, channel=channel) for alarm in alarms_of([view], channels[0].train)]
    return Detection(view.by_step(len(channels[0])), alarms + stuck_alarms(channels))


def _error_views(name: str, channels: Sequence[Channel], seed: int) -> list[list[View]]:
    """Single errors, and runs of them. Fitted waves drift away from any stretch, so theirs go by the whole series."""
    measure = FORECASTS.get(name) or (lambda channel: _surprises(channel, _MODELS[name], seed))
    pairs = [(replace(each, train=0) if name == "spectral" else each, measure(each)) for each in channels]
    windows = (1, 16) if len(channels[0]) >= 64 else (1,)
    return [[residual_view(channel, name, errors, window, 1) for channel, errors in pairs] for window in windows]


def _profile_view(channel: Channel, distance: str, window: int) -> View:
    """Root mean square distances: to the training stretch if there is one, and else to the series' other windows."""
    values, train = channel.values, channel.train
    if len(values) * (train or len(values) // 2) > MOST_PAIRS:
        raise InputError(
            f"an exact matrix profile of {len(values):,} steps would compare over {MOST_PAIRS:.0e} pairs of windows; "
            "give a shorter --train, or use the default detector"
        )
    if train and train < 3 * window:
        raise InputError(f"the training stretch must hold three windows of {window}; give a shorter --window")
    sound = sound_windows(channel.missing, window)
    # Long bridges serve as no match either. Windows quieter than a fiftieth of the spread count as idle.
    values = np.where(channel.missing & ~np.convolve(sound, np.ones(window)).astype(bool), np.nan, values)
    profile = partial(matrix_profile, distance=distance, noise=0.02)
    oddness = profile(values[: train or None], window, exclusion=window - 1).distance
    if train:
        later = profile(values[len(oddness) :], window, values[:train]).distance
        oddness = np.concatenate([oddness, later])
    starts, oddness = np.arange(len(oddness)), np.where(sound, oddness / np.sqrt(window), np.nan)
    limit = view_limit(channel, window, starts, oddness, train >= 12 * window)
    least = least_difference(channel, "shape" if distance == "correlation" else "course", window)
    return View("profile", window, starts, oddness, max(1.1 * limit, least))


def _surprises(channel: Channel, emissions: str, seed: int) -> np.ndarray:
    """Each step's surprise under a hidden Markov model, as a normal deviate: the root of twice its excess."""
    readings, ordinary = np.where(channel.missing, np.nan, channel.values), channel.train or len(channel)
    low, high = np.nanquantile(readings[:ordinary], [0.005, 0.995])
    margin = max(high - low, 1e-3) / 3
    wild = (readings < low - margin) | (readings > high + margin)  # These would get a state of their own.
    if emissions == "discrete":
        readings = np.clip(np.floor((readings - low + margin) / (5 * margin) * _SYMBOLS), 0, _SYMBOLS - 1)
    tame = np.where(wild, np.nan, readings)[:ordinary]
    pieces = [tame[start : start + _PIECE] for start in spread_out(np.arange(0, ordinary, _PIECE), _PIECES, seed)]
    model = train_hmm(pieces, min(_STATES, ordinary // 50 + 2), emissions=emissions)
    if isinstance(model.emissions, Discrete):  # Symbols are ranges, so one that was not seen is as rare as it is far.
        apart = np.abs(np.arange(model.emissions.chances.shape[1])[:, None] - np.arange(_SYMBOLS))
        blurred = model.emissions.chances @ 0.02**apart
        model = replace(model, emissions=Discrete(blurred / blurred.sum(axis=1, keepdims=True)))
    surprise = model.step_scores([readings])[0]
    return np.sqrt(2 * (surprise - np.nanmin(surprise)))
