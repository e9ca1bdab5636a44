"""Learn from 1 verdict or 100,000, on any feature matrix, on top of a score that needed none.

    taught = learn_verdicts(features, prior, labels, keys)
    scores = taught.scores(features, prior)  # Or of any other rows, on the prior's scale.

Features may be NaN. `labels` are 1 confirmed, 0 cleared or NaN unknown, and `keys` come from `hashing`. Likeness to
the confirmed is blended with the prior (`blending`), and from five cases on, classifiers join in (`committee`). Each
moves the scores only as far as it foretells labels that it has not seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.hashing import mix, stable_sample
from oddfleet.learning.blending import Blends, choose_recipe
from oddfleet.learning.calibration import TAIL_SHARE, Tail, chance_of
from oddfleet.learning.chances import Chances, calibrated, estimated
from oddfleet.learning.committee.joining import FEWEST_CASES, Joined, Lesson, join, pupils
from oddfleet.learning.folds import stratified_folds
from oddfleet.learning.likeness import Likeness, Space
from oddfleet.parallel import map_chunks

SAMPLE_SIZE = 2500
MOST_LEADS = 500
MOST_VERDICTS = 1000
"""Of each kind, for likeness: more add nothing to a mean. The committee learns from all."""
SURVEYED = 20_000
"""Unknown rows enough to show how the scores are distributed."""
FEWEST_UNSCORED = 30
LEAST_WEIGHT = 0.03
FOLDS = 5
CHUNK_CELLS = 400_000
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
    likeness_weight: float
    """From 0 to 1, beside the prior's."""
    joined: Joined | None = None
    ladder: np.ndarray | None = None
    """Mixed scores, and the blend's scores of the same rank: the committee reorders rows, and makes no flags."""
    chances: Chances | None = None
    stand_in: float = np.nan
    """The prior of rows that have none, if enough of them had labels."""

    @property
    def weights(self) -> tuple[float, float]:
        """Of likeness and of the committee. The prior has the rest."""
        joined = self.joined.weight if self.joined else 0.0
        return (1 - joined) * self.likeness_weight, joined

    def scores(self, features: np.ndarray, prior: np.ndarray, attributes: pl.DataFrame | None = None) -> np.ndarray:
        """On the prior's scale: ordinary rows keep its tail, and so its cut. NaN where the prior is NaN."""
        return self.finished(*self.judgements(features, prior, attributes))

    def judgements(self, features: np.ndarray, prior: np.ndarray, attributes: pl.DataFrame | None) -> np.ndarray:
        """The blend's scores, the committee's opinions, and the prior's evidence."""

        def judge(rows: slice) -> np.ndarray:
            points, evidence = self.space.place(features[rows]), self._evidence(prior[rows])
            with np.errstate(invalid="ignore"):
                blended = self.blended((_views(self.likeness, points, evidence) - self.usual[0]) / self.usual[1])
            if not self.joined:
                return np.array([blended, blended, evidence])
            columns = self.joined.columns(points, evidence, None if attributes is None else attributes[rows])
            return np.array([blended, self.joined.committee.opinions(columns), evidence])

        return np.hstack([np.zeros((3, 0)), *map_chunks(judge, len(features), _chunk(features))])

    def blended(self, views: np.ndarray) -> np.ndarray:
        return self.blend.scores(views)[:, 0] + self.offset

    def finished(self, blended: np.ndarray, opinions: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        if self.joined and self.ladder is not None:
            mixed = self.joined.mixed(blended, opinions, evidence)
            blended = np.interp(mixed, *self.ladder) + mixed - np.clip(mixed, self.ladder[0, 0], self.ladder[0, -1])
        return self.tail.anchor + self.tail.scale * blended

    def discounts(self, features: np.ndarray) -> np.ndarray:
        """How far each row's score is lowered for being like a cleared lead: 0 or less."""
        return self.tail.scale * self.likeness.views(self.space.place(features))[:, 3]

    def parts(self, features: np.ndarray, prior: np.ndarray, attributes: pl.DataFrame | None = None) -> np.ndarray:
        """What each feature added to each row's score, about; then the prior and each attribute, with a committee."""
        points, weights = self.space.place(features), self.blend.weights[1:, 0] / self.usual[1, 1:4]
        parts = points * self.likeness.directions(points, weights)
        if not (joined := self.joined):
            return parts
        own = joined.weight * joined.committee.parts(joined.columns(points, self._evidence(prior), attributes))
        own[:, : parts.shape[1]] += (1 - joined.weight) * parts / joined.usual[1, 0]
        return own

    def _evidence(self, prior: np.ndarray) -> np.ndarray:
        return _evidence(np.where(prior == -np.inf, self.stand_in, prior), self.tail)


def learn_verdicts(
    features: np.ndarray,
    prior: np.ndarray,
    labels: np.ndarray,
    keys: np.ndarray,
    tail: Tail | None = None,
    attributes: pl.DataFrame | None = None,
    favoured: Sequence[int] = (),
) -> Taught:
    """`tail` is that of the ordinary rows' prior; by default it is fitted. `favoured` features are likely to matter.

    Rows with a NaN prior take no part. Nor do those at minus infinity, which the prior could not judge, until
    `FEWEST_UNSCORED` of them have labels.
    """
    enough = np.isfinite(labels[prior == -np.inf]).sum() >= FEWEST_UNSCORED and np.isfinite(prior).any()
    stand_in = float(prior[np.isfinite(prior)].min()) if enough else np.nan
    prior = np.where(prior == -np.inf, stand_in, prior)
    scored, keys = np.flatnonzero(prior == prior), mix(keys, _SALT)
    scored = scored[stable_sample(keys[scored], len(scored))]
    given = tail or Tail.of(prior[scored])
    tail = Tail(float(np.quantile(prior[scored], 1 - TAIL_SHARE)), given.scale)
    leading = float(_evidence(np.array(given.cut(prior, 0.15)), tail))
    taught, liked, unseen = _learn_likeness(features, prior, labels, keys, scored, tail)
    unknown = np.isnan(labels[scored])
    surveyed = scored[: np.searchsorted(np.cumsum(unknown), SURVEYED, "right")]
    rows = np.r_[surveyed, (rest := scored[len(surveyed) :])[labels[rest] == labels[rest]]]
    held = np.full((3, len(prior)), np.nan)
    held[:, rows] = taught.judgements(features[rows], prior[rows], None)
    held[0, liked] = unseen
    if (labels[scored] == 1).sum() >= FEWEST_CASES and (labels[scored] != 1).sum() >= FEWEST_CASES:
        some, weight = pupils(labels[rows])
        some, guessed = rows[some], np.isnan(labels[rows[some]])
        stands_for = np.where(guessed, unknown.sum() / max(guessed.sum(), 1), 1)
        points, own = taught.space.place(features[some]), None if attributes is None else attributes[some]
        lesson = Lesson(points, _evidence(prior[some], tail), own, held[0, some], labels[some], keys[some])
        joined, opinions = join(lesson, weight, stands_for, leading, favoured)
        if joined.weight >= LEAST_WEIGHT:
            taught, others = replace(taught, joined=joined), np.setdiff1d(surveyed, some)
            own = None if attributes is None else attributes[others]
            held[1, others], held[1, some] = taught.judgements(features[others], prior[others], own)[1], opinions
            taught = replace(taught, ladder=_ladder(joined.mixed(*held[:, surveyed]), held[0, surveyed]))
    scores, fair = taught.finished(*held[:, rows]), slice(len(surveyed))
    chances = calibrated(scores[fair], scores, labels[rows]) or estimated(
        scores[fair], given, None, scores, labels[rows]
    )
    return replace(taught, chances=chances, stand_in=stand_in)


def _learn_likeness(
    features: np.ndarray, prior: np.ndarray, labels: np.ndarray, keys: np.ndarray, scored: np.ndarray, tail: Tail
) -> tuple[Taught, np.ndarray, np.ndarray]:
    """Also the labelled rows that it learnt from, and their scores when held out."""
    rows, sampled, stands_for = _reference(prior, labels, scored)
    cut = float(_evidence(np.array(tail.cut(prior, 0.15)), tail))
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
    taught = Taught(space, likeness, usual, blend, tail, float(before - after), float(1 - recipe[0]))
    return taught, rows[labels == labels], taught.blended(unseen[labels == labels])


def _ladder(mixed: np.ndarray, blended: np.ndarray) -> np.ndarray:
    """Finest at the top. Each rung is a little higher than the last, so that the mixed order is kept whole."""
    places = np.unique(np.r_[1 - np.geomspace(1 / len(mixed), 1, 80), np.linspace(0, 1, 21)])
    rungs, first = np.unique(np.quantile(mixed, places), return_index=True)
    return np.array([rungs, np.quantile(blended, places[first]) + 1e-3 * (rungs - np.quantile(mixed, 1 - TAIL_SHARE))])


def _chunk(features: np.ndarray) -> int:
    return max(64, CHUNK_CELLS // features.shape[1])


def _reference(prior: np.ndarray, labels: np.ndarray, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the `scored` rows, which are in a random order: a fair sample, the prior's leads and the judged.

    Also whether each is in the fair sample, and how many rows it stands for.
    """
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
