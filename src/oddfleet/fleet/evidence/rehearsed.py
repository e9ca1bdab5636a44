"""Rehearsal as evidence: trees that tell a fleet's entities from tampered copies of them.

They start from the network's verdict, and correct it for this fleet. Each family of schemes has trees of its own,
which give a log likelihood ratio; the families are then mixed. Entities are split into folds, and each is scored by
trees that saw neither it nor its copies.
"""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.evidence.source import Weighed
from oddfleet.fleet.rehearsal.copies import Copies
from oddfleet.learning.boosting import Binned, BoostedTrees, boost
from oddfleet.learning.calibration import Tail
from oddfleet.parallel import map_threads

FOLDS = 4
MASS = 2500.0
"""The total weight of the honest side, whatever the fleet's size, so that the trees' damping means the same."""
TAMPERED_SHARE = 0.3
STORY_SHARE = 0.02
FEWEST_HONEST = 400
TREES = 130
TRIALS = 3
TRIAL_TREES = 50
MOST_SUSPECTS = 0.15


@dataclass(frozen=True)
class Rehearsal:
    columns: np.ndarray
    lead: np.ndarray
    """For each column, its weight in the log-odds that the trees start from."""
    log_shares: np.ndarray
    """How likely each family is, before any reading is seen."""
    trees: tuple[tuple[BoostedTrees, ...], ...]
    """Folds x families."""

    @classmethod
    def fit(cls, lessons: "Lessons", suspicion: np.ndarray) -> "Rehearsal":
        """`suspicion` is a first guess at which sampled entities are real cheats."""
        trust = trusted(lessons, suspicion)
        families, counts = np.unique(lessons.family[lessons.tampered], return_counts=True)
        jobs = [(fold, family) for fold in range(FOLDS) for family in families]
        grown = map_threads(lambda job: lessons.grow(job[0], lessons.family == job[1], trust, TREES), jobs)
        trees = tuple(tuple(grown[fold * len(families) :][: len(families)]) for fold in range(FOLDS))
        return cls(lessons.columns, lessons.lead, np.log(counts / counts.sum()), trees)

    def weigh(self, features: np.ndarray, fold: np.ndarray) -> Weighed:
        features = features[:, self.columns]
        parts = _led(features, self.lead)
        odds = parts.sum(axis=1)
        for at, by_family in enumerate(self.trees):
            rows = fold == at
            each, shares = zip(*(trees.explain(features[rows]) for trees in by_family), strict=True)
            weighed = np.array(each) + self.log_shares[:, None]
            total = np.logaddexp.reduce(weighed, axis=0)
            odds[rows] += total
            parts[rows] += sum(np.exp(one - total)[:, None] * share for one, share in zip(weighed, shares, strict=True))
        return Weighed(odds, np.zeros(len(odds)), self.columns, parts)


@dataclass(frozen=True)
class Lessons:
    """The rows to learn from: the sample as it is, then honest variants of it, then tampered copies."""

    size: int
    """How many entities the sample has."""
    columns: np.ndarray
    lead: np.ndarray
    favoured: np.ndarray
    """The columns of small blocks, such as the user's. A few among hundreds would seldom be tried together."""
    features: np.ndarray
    binned: Binned
    start: np.ndarray
    source: np.ndarray
    fold: np.ndarray
    honest_weight: np.ndarray
    family: np.ndarray
    """The name of each tampered row's family; empty for honest rows."""
    seed: int

    @classmethod
    def of(
        cls,
        features: np.ndarray,
        fold: np.ndarray,
        stories: Copies,
        copies: Copies,
        columns: np.ndarray,
        lead: np.ndarray,
        favoured: np.ndarray,
        seed: int,
    ) -> "Lessons":
        """`lead` and `favoured` are given for all the features."""
        size, own = len(features), features[:, columns]
        blurred, twins = _blur(own, np.random.default_rng(seed))
        rows = np.vstack([own, blurred, stories.features[:, columns], copies.features[:, columns]])
        source = np.concatenate([np.arange(size), twins, stories.source, copies.source])
        weight = np.zeros(len(rows))
        weight[: size + len(twins)] = MASS / (size + len(twins))
        weight[size + len(twins) :][: len(stories.source)] = STORY_SHARE * MASS / max(len(stories.source), 1)
        family = np.concatenate([np.full(len(rows) - len(copies.family), ""), copies.family])
        return cls(
            size, columns, lead[columns], favoured[columns], rows, Binned.of(rows),
            _led(rows, lead[columns]).sum(axis=1), source, fold[source], weight, family, seed,
        )  # fmt: skip

    @property
    def tampered(self) -> np.ndarray:
        return self.family != ""

    def grow(self, fold: int, tampered: np.ndarray, trust: np.ndarray, trees: int) -> BoostedTrees:
        """Trees that tell the `tampered` rows from the honest ones, blind to one fold."""
        weight = (self.honest_weight + tampered * TAMPERED_SHARE * MASS / tampered.sum()) * trust[self.source]
        if (weight[self.fold != fold] > 0).any():  # In a fleet of two or three, all may share a fold.
            weight *= self.fold != fold
        return boost(
            self.binned, tampered, weight, trees=trees, depth=3, rate=0.18, feature_share=0.1, damping=20,
            start=self.start + np.log(TAMPERED_SHARE), favoured=self.favoured, seed=self.seed * FOLDS + fold,
        )  # fmt: skip


def trusted(lessons: Lessons, suspicion: np.ndarray) -> np.ndarray:
    """0 for the sampled entities that are probably real cheats, and 1 for the others.

    Left in, cheats teach the trees that cheating is honest. Quick trial runs find them. The first does without the
    most suspect entities, or many cheats of one kind would vouch for each other. Each run then counts the entities
    that score like the clearer half of the copies: there are about twice as many cheats, less those due to chance.
    """
    tampered, suspects = lessons.tampered, 0.8 * MOST_SUSPECTS

    def trust() -> np.ndarray:
        return 1.0 * (suspicion <= np.quantile(suspicion, 1 - np.clip(suspects, 0, MOST_SUSPECTS)))

    def try_fold(fold: int) -> np.ndarray:
        return lessons.grow(fold, tampered, trust(), TRIAL_TREES).log_odds(lessons.features[lessons.fold == fold])

    for _ in range(TRIALS):
        odds = lessons.start.copy()
        odds[np.argsort(lessons.fold, kind="stable")] += np.concatenate(map_threads(try_fold, range(FOLDS)))
        suspicion, clear = odds[: lessons.size], np.quantile(odds[tampered], 0.45, keepdims=True)
        suspects = float(np.mean(suspicion > clear) - 0.5 * Tail.of_log_odds(suspicion).p_values(clear)[0]) / 0.55
    return trust()


def _led(features: np.ndarray, lead: np.ndarray) -> np.ndarray:
    parts, used = np.zeros(features.shape), np.flatnonzero(lead)
    parts[:, used] = features[:, used] * lead[used]
    return parts


def _blur(features: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Noisy twins of a small sample, and whose they are.

    Without them, trees put each threshold just past the few honest entities that they saw, and accuse the next one.
    """
    twins = np.repeat(np.arange(len(features)), FEWEST_HONEST // len(features) + 2 * (len(features) < FEWEST_HONEST))
    filled = np.nan_to_num(features)
    low, middle, high = np.quantile(filled, [0.2, 0.5, 0.8], axis=0)
    width = 1.2 * len(features) ** -0.25
    stretch = np.exp(0.5 * width * rng.standard_normal((len(twins), 1)))
    noise = width * 0.6 * (high - low) * rng.standard_normal((len(twins), features.shape[1]))
    return (middle + stretch * (features[twins] - middle) + noise).astype(np.float32), twins
