"""Hidden Markov models, trained by Baum-Welch on any number of sequences.

A sequence is an array of steps, or of steps x channels, in which NaN is a missing reading. Models are immutable:
training returns a new one.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from oddfleet.errors import InputError
from oddfleet.parallel import map_threads
from oddfleet.series.forward_backward import backward, forward

LEAST_CHANCE = 1e-12  # Nothing is impossible, so that what training never saw still has a finite likelihood.
LEAST_VARIANCE = 1e-4  # Of the channel's own, so that no state collapses onto one repeated value.
_LANES = 64


@dataclass(frozen=True)
class Gaussian:
    """Independent normal channels. `means` and `variances` are states x channels."""

    means: np.ndarray
    variances: np.ndarray
    least_variance: np.ndarray | float = 1e-12

    @classmethod
    def spread_over(cls, readings: np.ndarray, states: int) -> "Gaussian":
        """A start without chance: the means of equal slices of the readings, along their main direction."""
        complete = np.where(np.isnan(readings), np.nanmean(readings, axis=0), readings)
        variance = np.maximum(complete.var(axis=0), (1e-6 * complete.mean(axis=0)) ** 2)
        variance[variance == 0] = 1.0
        standard = (complete - complete.mean(axis=0)) / np.sqrt(variance)
        order = np.argsort(standard @ np.linalg.eigh(standard.T @ standard)[1][:, -1], kind="stable")
        slices = np.array_split(np.resize(order, max(len(order), states)), states)
        means = np.array([complete[rows].mean(axis=0) for rows in slices])
        return cls(means, np.tile(variance, (states, 1)), LEAST_VARIANCE * variance)

    def likelihoods(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """Each reading's likelihood in each state, relative to its best state, and the log of that best."""
        if len(block) != self.means.shape[1]:
            raise InputError(f"the model has {self.means.shape[1]} channels and the readings {len(block)}")
        logs: Any = None
        for readings, means, variances in zip(block, self.means.T, self.variances.T, strict=True):
            term = np.square(readings - means[:, None, None])
            term *= -0.5 / variances[:, None, None]
            term -= 0.5 * np.log(2 * np.pi * variances[:, None, None])
            np.copyto(term, 0.0, where=np.isnan(readings))
            logs = term if logs is None else logs + term
        best = logs.max(axis=0)
        logs -= best
        return np.exp(logs, out=logs), best

    def tally(self, block: np.ndarray, belief: np.ndarray) -> np.ndarray:
        """Weighted counts, sums and squares, taken about the middle of the means to keep their precision."""
        centred = block.reshape(len(block), -1) - self.means.mean(axis=0)[:, None]
        present = ~np.isnan(centred)
        centred[~present] = 0.0
        weights = belief.reshape(len(belief), -1)
        return np.array([np.einsum("sr,cr->sc", weights, power) for power in (present * 1.0, centred, centred**2)])

    def refit(self, tally: np.ndarray) -> "Gaussian":
        used = tally[0] > LEAST_CHANCE
        shift, square = tally[1:] / np.where(used, tally[0], 1.0)
        return Gaussian(
            np.where(used, self.means.mean(axis=0) + shift, self.means),
            np.where(used, np.maximum(square - shift**2, self.least_variance), self.variances),
            self.least_variance,
        )


@dataclass(frozen=True)
class Discrete:
    """One channel of symbols 0, 1, 2, ... `chances` is states x symbols."""

    chances: np.ndarray

    @classmethod
    def spread_over(cls, readings: np.ndarray, states: int) -> "Discrete":
        """A start without chance: each state leans towards an equal slice of the sorted symbols."""
        symbols = np.sort(_symbols(readings.T[:, ~np.isnan(readings[:, 0])], None))
        counts = np.array([np.bincount(part, minlength=symbols[-1] + 1) for part in np.array_split(symbols, states)])
        return cls(_shares(counts + counts.mean(axis=0)))

    def likelihoods(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        states, known = self.chances.shape
        table = np.column_stack([self.chances, np.full(states, LEAST_CHANCE), np.ones(states)])
        return table.take(_symbols(block, known), axis=1), 0.0

    def tally(self, block: np.ndarray, belief: np.ndarray) -> np.ndarray:
        known = self.chances.shape[1]
        symbols = _symbols(block, known).ravel()
        return np.array([np.bincount(symbols, weights.ravel(), known)[:known] for weights in belief])

    def refit(self, tally: np.ndarray) -> "Discrete":
        return Discrete(_shares(tally))


EMISSIONS: dict[str, Callable[[np.ndarray, int], Gaussian | Discrete]] = {
    "gaussian": Gaussian.spread_over,
    "discrete": Discrete.spread_over,
}


@dataclass(frozen=True)
class HiddenMarkovModel:
    """The chance of each first state, of each move (from x to), and what each state emits."""

    start: np.ndarray
    transitions: np.ndarray
    emissions: Gaussian | Discrete

    def step_scores(self, sequences: Iterable[np.ndarray]) -> list[np.ndarray]:
        """Minus the log likelihood of each reading, given those before it. Higher is stranger; NaN where missing."""
        scores = {}
        blocks = _blocks(_checked(sequences))
        for block, surprise in zip(blocks, map_threads(self._surprise, blocks), strict=True):
            surprise[np.isnan(block.readings).all(axis=0)] = np.nan
            for lane, (position, length) in enumerate(zip(block.positions, block.lengths, strict=True)):
                scores[position] = surprise[:length, lane]
        return [scores[position] for position in range(len(scores))]

    def series_scores(self, sequences: Iterable[np.ndarray]) -> np.ndarray:
        """The mean step score of each sequence; NaN for one with no reading."""
        steps = self.step_scores(sequences)
        return np.array([np.nan if np.isnan(scores).all() else np.nanmean(scores) for scores in steps])

    def log_likelihood(self, sequences: Iterable[np.ndarray]) -> float:
        return -float(sum(np.nansum(scores) for scores in self.step_scores(sequences)))

    def _surprise(self, block: "_Block") -> np.ndarray:
        emitted, log_factor = self.emissions.likelihoods(block.readings)
        return -np.log(forward(emitted, _shares(self.start), _shares(self.transitions))[1]) - log_factor


def train_hmm(
    sequences: Iterable[np.ndarray],
    states: int = 4,
    *,
    emissions: str = "gaussian",
    initial: HiddenMarkovModel | None = None,
    iterations: int = 50,
    tolerance: float = 1e-4,
) -> HiddenMarkovModel:
    """Run Baum-Welch until the log likelihood per step gains less than `tolerance`.

    `initial` is a model to start from, in place of `states` and `emissions`. Like any such climb, it ends at a local
    best.
    """
    sequences = _checked(sequences)
    model = initial or _first_guess(sequences, states, emissions)
    blocks, steps, reached = _blocks(sequences), sum(map(len, sequences)), -np.inf
    for _ in range(iterations if steps else 0):
        parts = map_threads(partial(_expect, model), blocks)
        log_likelihood, starts, moves, tally = (np.sum(terms, axis=0) for terms in zip(*parts, strict=True))
        model = HiddenMarkovModel(_shares(starts), _shares(moves), model.emissions.refit(tally))
        if log_likelihood - reached < tolerance * steps:
            break
        reached = log_likelihood
    return model


@dataclass(frozen=True)
class _Block:
    """Sequences of similar length, as channels x steps x sequences, padded with NaN."""

    readings: np.ndarray
    lengths: np.ndarray
    positions: list[int]


def _checked(sequences: Iterable[np.ndarray]) -> list[np.ndarray]:
    arrays = [np.asarray(sequence, float) for sequence in sequences]
    arrays = [array[:, None] if array.ndim == 1 else array for array in arrays]
    if any(array.ndim != 2 or array.shape[1] != arrays[0].shape[1] for array in arrays):
        raise InputError("pass a list of sequences, each an array of steps or of steps x the same channels")
    return arrays


def _blocks(sequences: Sequence[np.ndarray]) -> list[_Block]:
    groups: list[list[int]] = []
    for position in sorted(range(len(sequences)), key=lambda position: -len(sequences[position])):
        if not groups or len(groups[-1]) == _LANES or 2 * len(sequences[position]) < len(sequences[groups[-1][0]]):
            groups.append([])
        groups[-1].append(position)
    blocks = []
    for group in groups:
        lengths = np.array([len(sequences[position]) for position in group])
        readings = np.full((sequences[0].shape[1], max(lengths[0], 1), len(group)), np.nan)
        for lane, position in enumerate(group):
            readings[:, : lengths[lane], lane] = sequences[position].T
        readings[np.isinf(readings)] = np.nan
        blocks.append(_Block(readings, lengths, group))
    return blocks


def _first_guess(sequences: Sequence[np.ndarray], states: int, emissions: str) -> HiddenMarkovModel:
    if emissions not in EMISSIONS or states < 1:
        raise InputError(f"a hidden Markov model needs one state or more, and {' or '.join(EMISSIONS)} emissions")
    readings = np.concatenate(sequences) if sequences else np.empty((0, 1))
    readings[np.isinf(readings)] = np.nan
    if np.isnan(readings).all(axis=0).any():
        raise InputError("a hidden Markov model needs at least one reading in every channel")
    sticky = _shares(np.eye(states) + 1 / states)
    return HiddenMarkovModel(np.full(states, 1 / states), sticky, EMISSIONS[emissions](readings, states))


def _expect(model: HiddenMarkovModel, block: _Block) -> tuple[Any, ...]:
    emitted, log_factor = model.emissions.likelihoods(block.readings)
    transitions = _shares(model.transitions)
    belief, likelihood = forward(emitted, _shares(model.start), transitions)
    moves = backward(emitted, belief, likelihood, transitions, block.lengths).sum(axis=2) * transitions
    log_likelihood = np.log(likelihood).sum() + np.sum(log_factor)
    return (
        log_likelihood,
        (belief[:, 0] * (block.lengths > 0)).sum(axis=1),
        moves,
        model.emissions.tally(block.readings, belief),
    )


def _symbols(block: np.ndarray, known: int | None) -> np.ndarray:
    """The one channel as integers, with `known` for a symbol never seen and `known + 1` for a missing one."""
    values = block[0]
    if len(block) > 1 or (values < 0).any() or (np.floor(values) < values).any():
        raise InputError("discrete emissions take one channel of whole numbers from 0: use gaussian ones for others")
    if known is not None:
        values = np.fmin(np.minimum(values, known), known + 1)
    return values.astype(np.int64)


def _shares(counts: np.ndarray) -> np.ndarray:
    shares = np.maximum(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300), LEAST_CHANCE)
    return shares / shares.sum(axis=-1, keepdims=True)
