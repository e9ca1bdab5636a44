"""The committee beside the likeness blend: who it learns from, and how much of the ranking it has earned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from oddfleet.learning.calibration import chance_of
from oddfleet.learning.committee.attributes import Attribute, learn_attributes
from oddfleet.learning.committee.members import Committee, convene
from oddfleet.learning.folds import stratified_folds

FEWEST_CASES = 5
"""Fewer confirmed cases cannot both teach a classifier and test it."""
FOLDS = 4
UNKNOWNS, UNKNOWNS_WEIGHT = 600, 200
"""So many unknown rows show what is ordinary, together worth so many cleared ones, unless the confirmed need more."""
SUSPECT = 0.15
"""The share of the unknown rows, those most like cases, that no member is taught to take for ordinary."""
WEIGHTS = np.linspace(0, 1, 11)
SLOPES = np.array([0.3, 0.5, 0.8, 1.2, 2, 3])
"""How fast the odds of a case may rise with a score that means something, per standard deviation."""
HALF_AT = {True: 15, False: 2}
"""With so many confirmed cases, half the weight is the most plausible for the committee: by whether the prior has
leads, and so something to lose."""
FEW_LEADS = 0.01
"""A smaller share of leads is little to lose, and `SETBACK` guards it."""
IN_DOUBT = 8
"""That the labels have nothing to do with the features is as plausible as all those slopes together. Where the prior
has no leads to lose, that doubt fades from so many confirmed cases on."""
SETBACK = 0.5
"""In standard deviations: once, and again for each lead that was cleared."""
_SALT = 1 << 46


@dataclass(frozen=True)
class Joined:
    committee: Committee
    attributes: tuple[Attribute, ...]
    weight: float
    """From 0 to 1, beside the blend's."""
    usual: np.ndarray
    """The mean and the spread of the blend's scores, and of the prior."""
    leading: float
    """The prior's leads start here."""
    setback: float
    """How far the committee may lower one."""

    def columns(self, points: np.ndarray, evidence: np.ndarray, attributes: pl.DataFrame | None) -> np.ndarray:
        """What the committee sees. Without `attributes`, they are neutral."""
        own = [np.zeros(len(points)) if attributes is None else one.of(attributes) for one in self.attributes]
        return _columns(points, evidence, self.usual, own)

    def mixed(self, blended: np.ndarray, opinions: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """The committee knows only the kinds of case that it was shown, so it may not bury the prior's leads."""
        blended = (blended - self.usual[0, 0]) / self.usual[1, 0]
        mixed = (1 - self.weight) * blended + self.weight * opinions
        return np.where(evidence >= self.leading, np.maximum(mixed, blended - self.setback), mixed)


class Lesson(NamedTuple):
    """The `pupils`."""

    points: np.ndarray
    evidence: np.ndarray
    attributes: pl.DataFrame | None
    blended: np.ndarray
    """The blend's scores, held out."""
    labels: np.ndarray
    keys: np.ndarray


def pupils(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of rows in a random order: all that have a label, and the first unknown ones. Also the weight of each."""
    cases, cleared, unknown = (labels == 1).sum(), (labels == 0).sum(), np.flatnonzero(np.isnan(labels))
    worth = max(min(UNKNOWNS_WEIGHT, max(cleared, 3 * cases)), 3 * cases - cleared)
    unknown = unknown[: max(UNKNOWNS, worth)]
    rows = np.r_[np.flatnonzero(labels == labels), unknown]
    return rows, np.where(np.isnan(labels[rows]), min(1, worth / max(len(unknown), 1)), 1.0)


def join(
    lesson: Lesson, weight: np.ndarray, stands_for: np.ndarray, leading: float, favoured: Sequence[int] = ()
) -> tuple[Joined, np.ndarray]:
    """Also gives the committee's held-out opinions of the lesson's rows."""
    points, evidence, attributes, blended, labels, keys = lesson
    target, unknown, taught = np.nan_to_num(labels), np.isnan(labels), weight.copy()
    if unknown.sum() > FEWEST_CASES:
        taught[unknown & (blended > np.quantile(blended[unknown], 1 - SUSPECT))] = 0
    both = np.column_stack([blended, np.arcsinh(evidence / 2)])
    mean = np.average(both, axis=0, weights=stands_for)
    usual = np.array([mean, np.sqrt(np.average((both - mean) ** 2, axis=0, weights=stands_for)) + 1e-6])
    kinds = np.where(unknown, -1 - (taught == 0), labels)
    learnt: tuple[Attribute, ...] = ()
    own = np.zeros((len(points), 0))
    if attributes is not None:
        learnt, own = learn_attributes(attributes, target, taught, stratified_folds(kinds, keys, 10, _SALT))
    folds = stratified_folds(kinds, keys, FOLDS, _SALT + 1)
    columns = _columns(points, evidence, usual, list(own.T))
    special = np.r_[np.isin(np.arange(points.shape[1]), favoured), np.ones(1 + len(learnt), bool)]
    committee, opinions = convene(columns, target, taught, folds, special, stands_for)
    # An unknown lead is probably a case, and must not count against the score that found it.
    leads = evidence >= leading
    has_leads = bool(np.average(leads, weights=stands_for) > FEW_LEADS)
    earned = _earned(
        (blended - usual[0, 0]) / usual[1, 0],
        opinions,
        target,
        np.where(unknown & leads, 0.05 * weight, weight),
        has_leads,
    )
    return Joined(committee, learnt, earned, usual, leading, SETBACK * (1 + (labels[leads] == 0).sum())), opinions


def _columns(points: np.ndarray, evidence: np.ndarray, usual: np.ndarray, own: list[np.ndarray]) -> np.ndarray:
    extra = np.column_stack([(np.arcsinh(evidence / 2) - usual[0, 1]) / usual[1, 1], *own])
    return np.hstack([points, extra], dtype=np.float32)


def _earned(
    blended: np.ndarray, opinions: np.ndarray, target: np.ndarray, weight: np.ndarray, has_leads: bool
) -> float:
    """The mean of all weights, each by how well its mix foretells the held-out labels."""
    cases, share = weight @ target, np.average(target, weights=weight)

    def fit(odds: np.ndarray) -> np.ndarray:
        """The log likelihood at the best intercept, since labels are seldom a fair sample."""
        odds = odds - np.average(odds, axis=1, weights=weight)[:, None] + np.log(share / (1 - share))
        for _ in range(5):
            chance = chance_of(odds)
            odds = odds + np.clip((cases - chance @ weight) / (chance * (1 - chance) @ weight + 1e-9), -2, 2)[:, None]
        chance = 0.02 * share + 0.98 * chance_of(odds)  # Some labels are wrong.
        return np.log(np.where(target == 1, chance, 1 - chance)) @ weight

    # Ranks count, not the length of a tail.
    mixes = (2 * np.arcsinh(((1 - part) * blended + part * opinions) / 2) for part in WEIGHTS)
    fits = np.array([np.logaddexp.reduce(fit(SLOPES[:, None] * mix / (mix.std() + 1e-9))) for mix in mixes]) - np.log(
        len(SLOPES)
    )
    doubt = 1.0 if has_leads else min(1.0, IN_DOUBT / cases) ** 2
    plausible = np.exp(-(((WEIGHTS - cases / (cases + HALF_AT[has_leads])) / 0.25) ** 2) / 2)
    fits = np.r_[fits + np.log(plausible / plausible.sum()), fit(np.zeros((1, len(target)))) + np.log(doubt)]
    return float(np.exp(fits - np.logaddexp.reduce(fits))[:-1] @ WEIGHTS)
