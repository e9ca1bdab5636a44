"""The network's forward pass. training/networks.py is its twin in PyTorch.

Every product is taken for one series or one entity at a time, so no result depends on what else is in the batch.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from oddfleet.parallel import kernel

DILATIONS = (1, 2, 4, 8, 1)


@dataclass(frozen=True)
class NetworkOutput:
    """What the network makes of some entities."""

    odds: np.ndarray
    """The log-odds of tampering."""
    embedding: np.ndarray
    credit: np.ndarray
    """Entities x series: each series' share in that."""
    marks: np.ndarray
    """Entities x steps: the log-odds that the step is tampered with, if any is."""


@cache
def shipped(name: str) -> dict[str, np.ndarray]:
    """Weights that come with the package."""
    with (files(__package__) / f"{name}.npz").open("rb") as file, np.load(file) as arrays:
        return {key: np.ascontiguousarray(array.T) for key, array in arrays.items()}


def read(by_step: np.ndarray, by_series: np.ndarray, block: int) -> NetworkOutput:
    """The inputs are those of `network_inputs`."""
    weights = shipped("weights")

    def layer(name: str, x: np.ndarray) -> np.ndarray:
        out = x @ weights[f"{name}.weight"]
        if (bias := weights.get(f"{name}.bias")) is not None:
            out += bias
        return out

    entities, series = by_series.shape[:2]
    steps = layer("step", by_step.reshape(-1, *by_step.shape[2:]).swapaxes(1, 2))
    steps = np.maximum(steps, 0, out=steps).reshape(entities * series, -1, block, steps.shape[2])
    x = layer("block", _mean_and_maximum(steps)) + layer("series", by_series.reshape(entities * series, 1, -1))
    width = x.shape[2]
    for at, apart in enumerate(DILATIONS):
        around = np.zeros((*x.shape[:2], 3 * width), np.float32)
        around[:, apart:, :width], around[:, :-apart, 2 * width :] = x[:, :-apart], x[:, apart:]
        around[:, :, width : 2 * width] = x
        x += _leaky(layer(f"body.near.{at}", around) + layer(f"body.whole.{at}", _mean_and_maximum(x[:, None])))
    focused = _softmax(layer("focus", x)).swapaxes(1, 2) @ x
    summary = _leaky(layer("summary", np.concatenate([focused, x.mean(1, keepdims=True), x[:, -1:]], 2)))
    summary = summary.reshape(entities, series, -1)
    credit = _softmax(layer("credit", summary)).swapaxes(1, 2)
    count = np.full((entities, 1, 1), np.log(series), np.float32)
    embedding = _leaky(layer("entity", np.concatenate([credit @ summary, summary.mean(1, keepdims=True), count], 2)))
    mark = layer("mark", x)
    marks = np.einsum("nbsw,nbw->nbs", steps, mark[:, :, 1:]) / 4 + mark[:, :, :1]
    marks = credit @ marks.reshape(entities, series, -1)
    return NetworkOutput(layer("verdict", embedding)[:, 0, 0], embedding[:, 0], credit[:, 0], marks[:, 0])


@kernel
def _mean_and_maximum(x: np.ndarray) -> np.ndarray:
    """Over the third of four axes, side by side. NumPy is slow along so short an axis."""
    count, width = x.shape[2:]
    out = np.empty((*x.shape[:2], 2 * width), np.float32)
    total, most = np.empty(width, np.float32), np.empty(width, np.float32)
    for series in range(x.shape[0]):
        for block in range(x.shape[1]):
            for at in range(width):
                total[at] = most[at] = x[series, block, 0, at]
            for step in range(1, count):
                for at in range(width):
                    value = x[series, block, step, at]
                    total[at] += value
                    most[at] = value if value > most[at] else most[at]
            for at in range(width):
                out[series, block, at], out[series, block, width + at] = total[at] / np.float32(count), most[at]
    return out


def _leaky(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0.1 * x)


def _softmax(x: np.ndarray) -> np.ndarray:
    """Over the second axis."""
    grown = np.exp(x - x.max(1, keepdims=True))
    return grown / grown.sum(1, keepdims=True)
