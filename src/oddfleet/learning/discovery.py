"""Search formulas for what the built-in measures miss, by genetic programming, and test the search on held-out folds.

A formula's fitness is the score test of adding its ranks to a logistic model of the held-out scores. Thousands are
tried, so the best fitness proves nothing. What is tested is the search: it runs without each fold, and its champions
must foretell the labels of the folds that they never saw.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from oddfleet.features.formulas import JOINS, OPERATORS, SOURCES, STATISTICS, STEPS, Formula
from oddfleet.learning.calibration import chance_of
from oddfleet.parallel import map_threads

MOST_FORMULAS, FOLDS = 3, 4
SIGNIFICANT = 3.3
"""The held-out z from which a search has found something. Chance gives it about once in 1,000 searches."""
GENERATIONS, CHILDREN, PARENTS = 5, 60, 12
SEEDS = 600
"""Random formulas in the first generation, beside every plain statistic of every signal."""
LARGEST, PRICE = 9, 0.25
"""The most operators and sources in a formula, and what each costs in z."""
Candidate = tuple[int, Formula]
"""A formula, and the signal that it is computed on."""


@dataclass(frozen=True)
class Discovery:
    signal: int
    formula: Formula
    higher: bool
    """Whether cases have the higher values."""
    z: float
    """Of the search's held-out test."""


def discover(
    signals: Sequence[Mapping[str, np.ndarray]],
    target: np.ndarray,
    known: np.ndarray,
    folds: np.ndarray,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[list[Discovery], int]:
    """The formulas that add to the held-out scores `known`, and how many were tried.

    Each signal has its `SOURCES`, as rows x steps. `target` is 1 or 0.
    """
    rng, search, found = np.random.default_rng(seed), _Search(signals), list[Discovery]()
    plain = [Formula(name, (Formula(source),), number) for name, number in _choices(STATISTICS) for source in SOURCES]
    first = [(at, formula) for at in range(len(signals)) for formula in plain]
    first += [(int(rng.integers(len(signals))), _random(rng)) for _ in range(SEEDS)]
    given = np.column_stack([np.ones(len(target)), _ranks(known), np.maximum(_ranks(known), 0) ** 2])
    while len(found) < MOST_FORMULAS:
        held, test = np.zeros(len(target)), _Test.of(given, target)
        for fold in range(FOLDS):
            progress(f"Searching for formula {len(found) + 1}, without fold {fold + 1} of {FOLDS}")
            seen = _Test.of(given, target, folds != fold)
            ranks = search.ranks(search.evolve(first, seen, rng))
            held[folds == fold] = (ranks * np.sign(seen.z(ranks)))[folds == fold]
        if (z := float(test.z(held))) < SIGNIFICANT:
            break
        ranks = search.ranks(best := search.evolve(list(search.tried), test, rng))
        found.append(Discovery(*best, bool(test.z(ranks) > 0), z))
        given = np.column_stack([given, ranks, np.maximum(ranks * np.sign(test.z(ranks)), 0) ** 2])
    return found, len(search.tried)


@dataclass(frozen=True)
class _Test:
    """Rao's score test of one more column in a logistic regression."""

    error: np.ndarray
    root: np.ndarray
    """Of each row's variance."""
    basis: np.ndarray

    @classmethod
    def of(cls, given: np.ndarray, target: np.ndarray, seen: np.ndarray | bool = True) -> "_Test":
        slopes, ridge = np.zeros(given.shape[1]), 0.1 * np.eye(given.shape[1])
        for _ in range(20):
            chance = chance_of(given @ slopes)
            error, variance = seen * (target - chance), seen * chance * (1 - chance)
            step = np.linalg.solve(given.T * variance @ given + ridge, given.T @ error - ridge @ slopes)
            slopes += step / max(1, np.abs(step).max())
        # The larger of the model's variance and the observed keeps a few surprising cases from proving anything.
        root = np.sqrt(np.maximum(variance, (variance + error**2) / 2))
        return cls(error, root, np.linalg.qr(given * root[:, None])[0])

    def z(self, ranks: np.ndarray) -> np.ndarray:
        new = (weighted := ranks * self.root) - weighted @ self.basis @ self.basis.T
        return new @ (self.error / (self.root + 1e-12)) / np.sqrt((new**2).sum(axis=-1) + 1)


@dataclass
class _Search:
    signals: Sequence[Mapping[str, np.ndarray]]
    tried: dict[Candidate, np.ndarray] = field(default_factory=dict)
    """Values owe nothing to labels, so all folds share them. Each fold breeds only from its own population."""

    def ranks(self, candidate: Candidate) -> np.ndarray:
        if (ranks := self.tried.get(candidate)) is None:
            ranks = _ranks(candidate[1].of(self.signals[candidate[0]])).astype(np.float16)
        return ranks.astype(float)

    def evolve(self, first: Sequence[Candidate], test: _Test, rng: np.random.Generator) -> Candidate:
        fitness, young = dict[Candidate, float](), list(first)
        for _ in range(GENERATIONS + 1):
            young = [one for one in dict.fromkeys(young) if one not in fitness and one[1].size <= LARGEST]
            for one, ranks in zip(young, map_threads(self.ranks, young), strict=True):
                self.tried[one] = ranks.astype(np.float16)
                fitness[one] = abs(float(test.z(ranks))) - PRICE * one[1].size
            parents = sorted(fitness, key=fitness.__getitem__, reverse=True)[:PARENTS]
            pairs = (rng.random((CHILDREN, 2)) ** 2 * len(parents)).astype(int)
            young = [(parents[one][0], _child(parents[one][1], parents[other][1], rng)) for one, other in pairs]
        return parents[0]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Normal scores. Ties share theirs, and an undefined value is the median."""
    from scipy.special import ndtri

    ordered = np.sort(values[values == values])
    places = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") + 1) / (2 * len(ordered) + 2)
    return np.where(values == values, ndtri(places), 0)


def _choices(kinds: Mapping[str, object]) -> Iterator[tuple[str, float | None]]:
    for name in kinds:
        yield from ((name, number) for number in OPERATORS[name].numbers or [None])


def _drawn(names: Sequence[str], operands: tuple[Formula, ...], rng: np.random.Generator) -> Formula:
    """Short lags are drawn most often."""
    numbers = OPERATORS[name := names[int(rng.integers(len(names)))]].numbers
    place = rng.random() ** (2.5 if len(numbers) > 10 else 1)
    return Formula(name, operands, numbers[int(place * len(numbers))] if numbers else None)


def _random(rng: np.random.Generator) -> Formula:
    series = Formula(SOURCES[rng.integers(len(SOURCES))])
    for _ in range(1 + (rng.random() < 0.3)):
        series = _drawn([*STEPS], (series,), rng)
    return _drawn([*STATISTICS], (series,), rng)


def _child(formula: Formula, mate: Formula, rng: np.random.Generator) -> Formula:
    """A mutant, or a cross: the two joined, or one's statistic of the other's series."""
    if formula.operator in JOINS or mate.operator in JOINS or (draw := rng.random()) > 0.2:
        return _mutant(formula, rng)
    return _drawn([*JOINS], (formula, mate), rng) if draw < 0.12 else replace(formula, operands=mate.operands)


def _mutant(formula: Formula, rng: np.random.Generator) -> Formula:
    name, operands, draw = formula.operator, formula.operands, rng.random()
    if operands and rng.random() > 1 / formula.size:
        at = rng.integers(len(operands))
        return replace(formula, operands=(*operands[:at], _mutant(operands[at], rng), *operands[at + 1 :]))
    if name in SOURCES:
        return Formula(SOURCES[name == SOURCES[0]]) if draw < 0.25 else _drawn([*STEPS], (formula,), rng)
    if name in JOINS or (name in STEPS and draw < 0.25):
        return operands[rng.integers(len(operands))]
    if name in STEPS and draw < 0.55:
        return _drawn([*STEPS], (formula,), rng)
    return _drawn([name] if draw > 0.7 else [*(STEPS if name in STEPS else STATISTICS)], operands, rng)
