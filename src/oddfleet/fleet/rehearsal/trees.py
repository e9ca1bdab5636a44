"""Rehearsal: trees that tell a fleet's entities from tampered copies of them.

Each family of schemes has trees of its own, which give a log likelihood ratio; the families are then mixed. Entities
are split into folds, and each is scored by trees that saw neither it nor its copies.
"""

from dataclasses import dataclass

import numpy as np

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
    families: tuple[str, ...]
    log_shares: np.ndarray
    """How likely each family is, before any reading is seen."""
    trees: tuple[tuple[BoostedTrees, ...], ...]
    """Folds x families."""

    def explain(self, features: np.ndarray, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log likelihood ratio of tampered to honest, and each feature's part in it."""
        odds, parts = np.empty(len(features)), np.empty(features.shape)
        for at, by_family in enumerate(self.trees):
            rows = fold == at
            each, shares = zip(*(trees.explain(features[rows]) for trees in by_family), strict=True)
            weighed = np.array(each) + self.log_shares[:, None]
            odds[rows] = total = np.logaddexp.reduce(weighed, axis=0)
            parts[rows] = sum(np.exp(one - total)[:, None] * share for one, share in zip(weighed, shares, strict=True))
        return odds, parts


@dataclass(frozen=True)
class Stage:
    """The rows to learn from: the sample as it is, then honest variants of it, then tampered copies."""

    size: int
    """How many entities the sample has."""
    features: np.ndarray
    columns: np.ndarray
    """Those that the trees see."""
    custom: np.ndarray
    """Which of those the user added. One alone among hundreds would seldom be tried."""
    binned: Binned
    source: np.ndarray
    fold: np.ndarray
    honest_weight: np.ndarray
    family: np.ndarray
    """The name of each tampered row's family; empty for honest rows."""

    @classmethod
    def of(
        cls,
        features: np.ndarray,
        fold: np.ndarray,
        stories: Copies,
        copies: Copies,
        family: np.ndarray,
        columns: np.ndarray,
        custom: np.ndarray,
        seed: int,
    ) -> "Stage":
        size = len(features)
        blurred, twins = _blur(features, np.random.default_rng(seed))
        rows = np.vstack([features, blurred, stories.features, copies.features])
        source = np.concatenate([np.arange(size), twins, stories.source, copies.source])
        weight = np.zeros(len(rows))
        weight[: size + len(twins)] = MASS / (size + len(twins))
        weight[size + len(twins) :][: len(stories.source)] = STORY_SHARE * MASS / max(len(stories.source), 1)
        names = np.concatenate([np.full(len(rows) - len(family), ""), family])
        return cls(size, rows, columns, custom, Binned.of(rows[:, columns]), source, fold[source], weight, names)

    def grow(self, fold: int, tampered: np.ndarray, trust: np.ndarray, trees: int, seed: int) -> BoostedTrees:
        """Trees that tell the `tampered` rows from the honest ones, blind to one fold."""
        weight = (self.honest_weight + tampered * TAMPERED_SHARE * MASS / tampered.sum()) * trust[self.source]
        if (weight[self.fold != fold] > 0).any():  # In a fleet of two or three, all may share a fold.
            weight *= self.fold != fold
        start = np.full(len(weight), np.log(TAMPERED_SHARE))
        return boost(
            self.binned, tampered, weight, trees=trees, depth=3, rate=0.18, feature_share=0.1, damping=20, start=start,
            favoured=self.custom, seed=seed * FOLDS + fold,
        )  # fmt: skip


def rehearse(stage: Stage, oddness: np.ndarray, nudge: np.ndarray, seed: int) -> Rehearsal:
    """`oddness` is how outlying each sampled entity is, and `nudge` what that adds to each row's log-odds."""
    trust = _trust(stage, oddness, nudge, seed)
    families, counts = np.unique(stage.family[stage.family != ""], return_counts=True)
    jobs = [(fold, family) for fold in range(FOLDS) for family in families]
    grown = map_threads(lambda job: stage.grow(job[0], stage.family == job[1], trust, TREES, seed), jobs)
    trees = tuple(tuple(grown[fold * len(families) :][: len(families)]) for fold in range(FOLDS))
    return Rehearsal(tuple(map(str, families)), np.log(counts / counts.sum()), trees)


def _trust(stage: Stage, oddness: np.ndarray, nudge: np.ndarray, seed: int) -> np.ndarray:
    """0 for the sampled entities that are probably real cheats, and 1 for the others.

    Left in, cheats teach the trees that cheating is honest. Quick trial runs find them. The first does without the
    most outlying entities, or many cheats of one kind would vouch for each other. Each run then counts the entities
    that score like the clearer half of the copies: there are about twice as many cheats, less those due to chance.
    """
    tampered = stage.family != ""
    odds, suspects = oddness, 0.8 * MOST_SUSPECTS

    def trusted() -> np.ndarray:
        return 1.0 * (odds[: stage.size] <= np.quantile(odds[: stage.size], 1 - np.clip(suspects, 0, MOST_SUSPECTS)))

    def try_fold(fold: int) -> np.ndarray:
        trees = stage.grow(fold, tampered, trusted(), TRIAL_TREES, seed)
        return trees.log_odds(stage.features[np.ix_(stage.fold == fold, stage.columns)])

    for _ in range(TRIALS):
        by_fold, odds = map_threads(try_fold, range(FOLDS)), nudge.copy()
        odds[np.argsort(stage.fold, kind="stable")] += np.concatenate(by_fold)
        own, bar = odds[: stage.size], np.quantile(odds[tampered], 0.45, keepdims=True)
        suspects = float(np.mean(own > bar) - 0.5 * Tail.of_log_odds(own).p_values(bar)[0]) / 0.55
    return trusted()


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
