"""Ways of describing a window, so that it can be compared with the windows at other times.

Each takes a complete channel in units of its spread. Long windows are averaged down to a fixed number of features, so
the cost of a comparison does not grow with their length.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.sampling import uniforms
from oddfleet.series.scoring.nearest_windows import WindowSample

FEATURES = 32
_BATCH = 1 << 14

Describe = Callable[[np.ndarray], np.ndarray]


def running_mean(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of each whole window."""
    totals = np.concatenate([[0.0], np.cumsum(values)])
    return (totals[window:] - totals[:-window]) / window


def spread_out(starts: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Up to `size` of `starts`, one from each equal stretch. An even stride could lock on to the period."""
    if len(starts) <= size:
        return starts
    edges = np.arange(size + 1) * len(starts) // size
    return starts[edges[:-1] + (uniforms(size, seed) * np.diff(edges)).astype(int)]


def course(values: np.ndarray, window: int, activity: np.ndarray | None, features: int = FEATURES) -> Describe:
    """The readings as they are."""
    features = min(window, features)
    width = -(-window // features)
    smooth, offsets = running_mean(values, width), np.linspace(0, window - width, features).round().astype(int)
    return lambda starts: smooth[starts[:, None] + offsets]


def swing(values: np.ndarray, window: int, activity: np.ndarray) -> Describe:
    """The readings about their own mean, whatever the level."""
    describe = course(values, window, activity)

    def centred(starts: np.ndarray) -> np.ndarray:
        features = describe(starts)
        return features - features.mean(axis=1, keepdims=True)

    return centred


def shape(values: np.ndarray, window: int, activity: np.ndarray) -> Describe:
    """The swing at unit size. Idle windows stay small, instead of having their noise blown up."""
    describe = swing(values, window, activity)

    def sized(starts: np.ndarray) -> np.ndarray:
        features = describe(starts)
        return features / np.sqrt(np.mean(features**2, axis=1, keepdims=True) + (0.1 * activity[0]) ** 2)

    return sized


def texture(values: np.ndarray, window: int, activity: np.ndarray) -> Describe:
    """The logs of how much the readings vary, move and turn."""
    features = np.log(liveliness(values, window) + 0.1 * activity)
    return lambda starts: features[starts]


def liveliness(values: np.ndarray, window: int) -> np.ndarray:
    """Each window's standard deviation, mean step and mean change of step."""
    variance = running_mean(values**2, window) - running_mean(values, window) ** 2
    moves = [running_mean(np.abs(np.diff(values, order)), window - order) for order in (1, 2)]
    return np.maximum(np.column_stack([np.sqrt(np.maximum(variance, 0)), *moves]), 0)


ASPECTS = {"course": course, "swing": swing, "shape": shape, "texture": texture}


@dataclass(frozen=True)
class WindowAspect:
    """One aspect of the windows of one length, and a sample of them to compare others with.

    `jitter` is how much being one step late changes a lively window: a cycle need not last a whole number of steps.
    """

    aspect: str
    window: int
    activity: np.ndarray
    reference: WindowSample
    jitter: float

    @classmethod
    def learn(
        cls, aspect: str, window: int, values: np.ndarray, starts: np.ndarray, period: int | None, seed: int
    ) -> "WindowAspect":
        """Long windows are scored at a stride, which pays for a larger sample."""
        size = 2048 if aspect == "texture" else min(16_384, 2048 * max(1, window // 16))
        sample = spread_out(starts, size, seed)
        activity = liveliness(values, window)[sample].mean(axis=0) + 1e-3
        describe, some = ASPECTS[aspect](values, window, activity), spread_out(sample, 512, seed)
        late = np.mean((describe(some) - describe(np.maximum(some - 1, 0))) ** 2, axis=1)
        jitter = float(np.sqrt(np.quantile(late, 0.9)))
        parts = len(starts) // (3 * (period or 1))  # Each must hold every phase of the cycle.
        return cls(aspect, window, activity, WindowSample.of(describe(sample), sample, parts), jitter)

    def distances(self, values: np.ndarray, starts: np.ndarray, origin: int = 0) -> np.ndarray:
        """How unlike the sample each window is. `origin` is where `values` begins, counted as in `learn`."""
        describe = ASPECTS[self.aspect](values, self.window, self.activity)
        batches = np.split(starts, np.arange(_BATCH, len(starts), _BATCH))
        return np.concatenate([self.reference.distances(describe(at), at + origin, self.window) for at in batches])
