"""Repeated stratified cross-validation, scored on true labels only.

A method is any function `(features, labels, keys) -> (scores, predicted)`. It gets every entity's row, in the
trial's order, and the labels with the test fold's turned to NaN, so that it cannot tell them from unknowns. It
returns a score and a yes or no for every entity, of which only the test fold's are read. All that looks at labels,
such as spreading and selection, must happen inside it. Evidence that needs no label (rehearsal, outlyingness) can be
computed once and closed over, or passed as columns. Folds run side by side on threads, and a repeat's folds are
pooled, so scores should be on one scale from fold to fold.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from oddfleet.errors import InputError
from oddfleet.evaluation.metrics import curve_table, metric_table
from oddfleet.learning.folds import stratified_folds
from oddfleet.learning.spreading import checked_labels
from oddfleet.parallel import map_threads


class Prediction(NamedTuple):
    """What a method returns. A plain pair will do."""

    scores: np.ndarray
    """Higher is stranger. NaN, for an entity that cannot be scored, ranks last."""
    predicted: np.ndarray
    details: Mapping[str, float] | None = None
    """Figures about the fit, such as the number of features, to be averaged over the folds."""


Method = Callable[[np.ndarray, np.ndarray, np.ndarray], Prediction | tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Trial:
    """The data and folds that all compared methods share. Made by `make_trial`."""

    features: np.ndarray
    labels: np.ndarray
    """What methods may learn from: 1, 0 or NaN. Unknowns stay NaN here even when they are scored as negative."""
    keys: np.ndarray
    truth: np.ndarray
    """What is scored: 1, 0, or NaN for an entity that is not."""
    folds: np.ndarray
    """Repeats x entities: each one's test fold, or -1."""
    k: int
    """For precision at k."""
    unknown_as_negative: bool
    notes: tuple[str, ...]
    """How the figures are made. Show these beside them."""

    @property
    def scored(self) -> np.ndarray:
        return ~np.isnan(self.truth)

    @property
    def cases(self) -> np.ndarray:
        """For each scored entity, whether it is a confirmed case."""
        return self.truth[self.scored] == 1

    def tests(self) -> list[tuple[int, np.ndarray]]:
        """Each test fold's repeat, and a mask of its entities."""
        return [(repeat, row == fold) for repeat, row in enumerate(self.folds) for fold in range(row.max() + 1)]

    def hiding(self, test: np.ndarray) -> np.ndarray:
        return np.where(test, np.nan, self.labels)


@dataclass(frozen=True)
class Validation:
    """One method's held-out results."""

    trial: Trial
    scores: np.ndarray
    """Repeats x scored entities."""
    predicted: np.ndarray
    details: dict[str, float]
    leading: np.ndarray | None = None
    """If some entities are not scored: how far each scored one, when held out, is in the whole fleet's top k."""

    def metrics(self) -> pl.DataFrame:
        return metric_table(self.trial.cases, self.scores, self.predicted, self.trial.k, self.leading)

    def curves(self) -> pl.DataFrame:
        return curve_table(self.trial.cases, self.scores)


def make_trial(
    features: np.ndarray,
    labels: np.ndarray,
    keys: np.ndarray,
    *,
    folds: int = 5,
    repeats: int = 3,
    k: int | None = None,
    unknown_as_negative: bool | None = None,
) -> Trial:
    """Deal the folds, from `keys` (`hashing.id_keys` of the entities and a seed).

    Unknowns are scored as negative if asked, or by default if there are fewer cleared entities than folds. There are
    never more folds than members of a class. `k` defaults to the number of confirmed cases.
    """
    labels = checked_labels(labels, len(features))
    if folds < 2 or repeats < 1 or (k is not None and k < 1):
        raise InputError("Cross-validation needs at least 2 folds, 1 repeat, and a k of 1 or more.")
    confirmed, cleared, unknown = int((labels == 1).sum()), int((labels == 0).sum()), int(np.isnan(labels).sum())
    unknown_as_negative = bool(unknown and (cleared < folds if unknown_as_negative is None else unknown_as_negative))
    truth = np.nan_to_num(labels) if unknown_as_negative else labels
    others = int((truth == 0).sum())
    if min(confirmed, others) < 2:
        raise InputError(
            f"Cross-validation needs at least 2 confirmed cases and 2 others, not {confirmed} and {others}: add labels."
        )
    folds, k = min(folds, confirmed, others), min(k or confirmed, len(labels))
    notes = [
        f"{folds}-fold cross-validation, {repeats} time{'s' * (repeats > 1)}, on {confirmed:,} confirmed and "
        f"{cleared:,} cleared entities. Precision at k is of those in the fleet's top {k:,}. Intervals are 95%."
    ]
    if unknown_as_negative:
        notes.append(f"The {unknown:,} unknown entities count as negative: a case among them scores as a false alarm.")
    elif unknown:
        notes.append(
            f"The {unknown:,} unknown entities are not scored. Cases are {confirmed / (confirmed + others):.0%} of the "
            "labelled: where they are rarer in the fleet, precision there will be lower."
        )
    dealt = np.array([stratified_folds(truth, keys, folds, repeat) for repeat in range(repeats)])
    return Trial(features, labels, keys, truth, dealt, k, unknown_as_negative, tuple(notes))


def cross_validate(trial: Trial, method: Method) -> Validation:
    tests = trial.tests()
    scores, predicted = np.zeros(trial.folds.shape), np.zeros(trial.folds.shape, bool)
    leading = np.zeros(trial.folds.shape)

    def run(fold: tuple[int, np.ndarray]) -> Mapping[str, float]:
        repeat, test = fold
        result = Prediction(*method(trial.features, trial.hiding(test), trial.keys))
        scores[repeat, test], predicted[repeat, test] = result.scores[test], result.predicted[test]
        leading[repeat, test] = _leading(result.scores, np.isnan(trial.hiding(test)), trial.k)[test]
        return result.details or {}

    details = map_threads(run, tests)
    scores[np.isnan(scores)] = -np.inf
    means = {name: float(np.mean([fold[name] for fold in details])) for name in details[0]}
    some = None if trial.scored.all() else leading[:, trial.scored]
    return Validation(trial, scores[:, trial.scored], predicted[:, trial.scored], means, some)


def _leading(scores: np.ndarray, unseen: np.ndarray, k: int) -> np.ndarray:
    """How far each entity is in the top k. Those that taught the method are no rivals, and take their part of k."""
    scores = np.where(np.isnan(scores), -np.inf, scores)
    ordered = np.sort(-scores[unseen])
    above, through = np.searchsorted(ordered, -scores), np.searchsorted(ordered, -scores, "right")
    return np.clip((k * unseen.mean() - above) / np.maximum(through - above, 1), 0, 1)
