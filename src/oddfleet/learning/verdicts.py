"""Learn from verdicts on any feature matrix, on top of a score that needed none.

    taught = learn_verdicts(features, prior, labels, keys)
    scores = taught.scores(features, prior)  # Or of any other rows, on the prior's scale.

Features may be NaN. `labels` are 1 confirmed, 0 cleared or NaN unknown, and `keys` come from `hashing`. Unknown is
never taken for cleared. Verdicts move the scores only as far as they predict one another: see `blending`.
"""

from dataclasses import dataclass

import numpy as np

from oddfleet.hashing import mix, stable_sample
from oddfleet.learning.blending import Blends, chance_of, choose_recipe
from oddfleet.learning.calibration import TAIL_SHARE, Tail
from oddfleet.learning.folds import stratified_folds
from oddfleet.learning.likeness import Likeness, Space
from oddfleet.parallel import map_chunks

SAMPLE_SIZE = 2500
MOST_LEADS = 500
MOST_VERDICTS = 1000
"""Of each kind. More add time, and nothing to a mean."""
FOLDS = 5
CHUNK_CELLS = 100_000
# `evaluation` deals its folds by small salts of the same keys.
_SALT = 1 << 44


@dataclass(frozen=True)
class Taught:
    """What verdicts taught, as plain arrays and numbers."""

    space: Space
    likeness: Likeness
    usual: np.ndarray
    """The middle and the spread of each view."""
    blend: Blends
    tail: Tail
    """The prior's own scale."""
    offset: float
    say: float
    """From 0 to 1: the weight of likeness to the confirmed, beside the prior's."""

    def scores(self, features: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """On the prior's scale: ordinary rows keep its tail, and so its cut. NaN where the prior is NaN."""

        def score(rows: slice) -> np.ndarray:
            views = _views(self.likeness, self.space.place(features[rows]), _evidence(prior[rows], self.tail))
            with np.errstate(invalid="ignore"):
                return self.blend.scores((views - self.usual[0]) / self.usual[1])[:, 0]

        parts = map_chunks(score, len(features), max(64, CHUNK_CELLS // features.shape[1]))
        return self.tail.anchor + self.tail.scale * (np.concatenate([[], *parts]) + self.offset)

    def parts(self, features: np.ndarray) -> np.ndarray:
        """Rows x features: what each added to the likeness to the confirmed cases."""
        points, weights = self.space.place(features), self.blend.weights[1:, 0] / self.usual[1, 1:4]
        return points * self.likeness.directions(points, weights)


def learn_verdicts(
    features: np.ndarray, prior: np.ndarray, labels: np.ndarray, keys: np.ndarray, tail: Tail | None = None
) -> Taught:
    """`tail` is that of the ordinary rows' prior; by default it is fitted. Rows with a NaN prior take no part."""
    scored = prior[prior == prior]
    tail = tail or Tail.of(scored)
    rows, sampled, stands_for = _reference(prior, labels, mix(keys, _SALT))
    tail = Tail(float(np.quantile(scored, 1 - TAIL_SHARE)), tail.scale)
    cut = float(_evidence(np.array(tail.cut(scored, 0.15)), tail))
    labels, evidence, space = labels[rows], _evidence(prior[rows], tail), Space.of(features[rows[sampled]])
    points = space.place(features[rows])

    def learn(labels: np.ndarray) -> tuple[Likeness, np.ndarray, np.ndarray]:
        likeness = Likeness.of(space, points, labels, chance_of(evidence - 3))
        views = _views(likeness, points, evidence)
        usual = _usual(views[sampled & (labels != 1)] if (sampled & (labels != 1)).any() else views)
        return likeness, usual, (views - usual[0]) / usual[1]

    folds = stratified_folds(np.nan_to_num(labels, nan=-1), keys[rows], FOLDS, _SALT + 1)
    unseen = np.empty((len(rows), 5))
    for fold in np.unique(folds):
        unseen[folds == fold] = learn(np.where(folds == fold, np.nan, labels))[2][folds == fold]
    recipe = choose_recipe(unseen, labels, sampled, stands_for, cut) if (labels == 1).any() else np.eye(5)[0]
    likeness, usual, views = learn(labels)
    blend = Blends.of(recipe[None], views[sampled])
    before, after = (np.quantile(one[sampled], 1 - TAIL_SHARE) for one in (evidence, blend.scores(views)))
    return Taught(space, likeness, usual, blend, tail, float(before - after), float(1 - recipe[0]))


def _reference(prior: np.ndarray, labels: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows to learn from, in the keys' order: a fair sample, the prior's leads and the judged.

    Also whether each is in the fair sample, and how many rows it stands for.
    """
    scored = np.flatnonzero(prior == prior)
    scored = scored[stable_sample(keys[scored], len(scored))]
    sampled, kind = np.arange(len(scored)) < SAMPLE_SIZE, np.nan_to_num(labels[scored], nan=2).astype(int)
    leads = np.argsort(-prior[scored].round(9), kind="stable")[:MOST_LEADS]
    kind[leads[kind[leads] == 2]] = 3
    chosen = sampled | (kind == 3)
    for label in (0, 1):
        chosen[np.flatnonzero(kind == label)[:MOST_VERDICTS]] = True
    stands_for = np.bincount(kind)[kind[chosen]] / np.bincount(kind[chosen])[kind[chosen]]
    return scored[chosen], sampled[chosen], stands_for


def _evidence(prior: np.ndarray, tail: Tail) -> np.ndarray:
    return (prior - tail.anchor) / tail.scale


def _views(likeness: Likeness, points: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    return np.column_stack([evidence, likeness.views(points)])


def _usual(views: np.ndarray) -> np.ndarray:
    """The prior and the discount are log-odds already, and stay as they are."""
    low, middle, high = np.quantile(views[:, 1:4], [0.16, 0.5, 0.84], axis=0)
    spread = np.maximum((high - low) / 2, views[:, 1:4].std(axis=0) / 2)
    return np.array([[0, *middle, 0], [1, *np.where(spread > 1e-9, spread, 1), 1]])
