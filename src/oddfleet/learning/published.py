"""The pipeline of "Formation of a feature space for the anomaly detection problems in the behavior of objects with
the use of data streams", as written: spread the labels, select features, classify.

    model = fit_published(features, labels, keys, Published(classifier="forest"))
    scores = model.scores(features)  # Above 0.5 is a predicted case.

`labels` are 1, 0 or NaN, and `keys` come from `hashing.id_keys`. The classifier learns from spread labels, which are
guesses made from the same features: judge it only on true labels that it never saw, as `evaluation` does.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from oddfleet.errors import InputError
from oddfleet.hashing import mix, stable_sample
from oddfleet.learning.classifiers import check_classifier, classifier_scores, fit_classifier, make_scaler
from oddfleet.learning.spreading import checked_labels, neighbour_graph, spread_labels
from oddfleet.selection.combined import CombinedSelector
from oddfleet.selection.rivals import INNER_FOLDS, RIVALS, make_selector

NEGATIVES_PER_CASE = 5
MOST_UNKNOWNS = 20_000
# Folds are dealt by small salts of the same keys; these draws must have nothing to do with them.
_NEGATIVES_SALT, _SAMPLE_SALT = 1 << 40, 1 << 41


@dataclass(frozen=True)
class Published:
    """The pipeline's settings. The defaults are the paper's, where it gives any."""

    classifier: str = "forest"
    selector: str = "combined"
    selection: Mapping[str, Any] = field(default_factory=dict)
    """Thresholds, and `keep`, as for `CombinedSelector`."""
    spread: bool = True
    neighbours: int = 7
    alpha: float = 0.2
    seed: int = 0


@dataclass(frozen=True)
class PublishedModel:
    selector: Any
    """A fitted scikit-learn transformer. By default a `CombinedSelector`, whose `record` explains its choice."""
    classifier: Any
    selected: np.ndarray
    """The columns of the features that the classifier depends on: all of them after PCA."""
    fell_back: bool
    """The selector kept nothing, or had too few labels to run, so every feature that varies is used."""
    notes: tuple[str, ...]
    taught_on: tuple[np.ndarray, np.ndarray]
    """The rows that the classifier learnt from, and their labels after spreading."""

    def scores(self, features: np.ndarray) -> np.ndarray:
        return classifier_scores(self.classifier, self.selector.transform(features))


def fit_published(
    features: np.ndarray, labels: np.ndarray, keys: np.ndarray, settings: Published | None = None
) -> PublishedModel:
    """Fit on the labelled entities and up to `MOST_UNKNOWNS` others. The order of the rows does not matter."""
    settings = settings or Published()
    check_classifier(settings.classifier)
    labels = checked_labels(labels, len(features))
    if not (labels == 1).any():
        raise InputError("The published method needs at least one confirmed case: label one with 1.")
    unknown = np.flatnonzero(np.isnan(labels))
    sample = unknown[stable_sample(mix(keys[unknown], _SAMPLE_SALT + settings.seed), MOST_UNKNOWNS)]
    rows = np.concatenate([np.flatnonzero(~np.isnan(labels)), sample])
    rows = rows[np.argsort(keys[rows], kind="stable")]
    features, labels, notes = features[rows], labels[rows], []

    if not (labels == 0).any():
        labels = with_drawn_negatives(labels, keys[rows], settings.seed)
        notes.append(f"No entity is cleared, so {(labels == 0).sum():,} unknown ones were drawn to stand for ordinary.")
    if settings.spread and np.isnan(labels).any():
        graph = neighbour_graph(make_scaler().fit_transform(features), settings.neighbours)
        labels = spread_labels(graph, labels, settings.alpha).labels
        notes.append(f"After spreading, {(labels == 1).sum():,} count as cases and {(labels == 0).sum():,} do not.")
    rows, features, labels = (one[~np.isnan(labels)] for one in (rows, features, labels))

    selector, selected, fell_back = _select(features, labels, settings)
    if fell_back:
        notes.append(f"Selection ({settings.selector}) found no feature, so all {len(selected)} that vary are used.")
    else:
        notes.append(f"Selection ({settings.selector}) kept {len(selected)} of {features.shape[1]} features.")
    classifier = fit_classifier(settings.classifier, selector.transform(features), labels, settings.seed)
    return PublishedModel(selector, classifier, selected, fell_back, tuple(notes), (rows, labels))


def with_drawn_negatives(labels: np.ndarray, keys: np.ndarray, seed: int = 0) -> np.ndarray:
    """The labels, with 0 for `NEGATIVES_PER_CASE` unknowns for each confirmed case, but at most half of them."""
    unknown = np.flatnonzero(np.isnan(labels))
    if not len(unknown):
        raise InputError("Every entity is a confirmed case: add entities that are cleared or unknown.")
    size = min(NEGATIVES_PER_CASE * int((labels == 1).sum()), (len(unknown) + 1) // 2)
    drawn = labels.copy()
    drawn[unknown[stable_sample(mix(keys[unknown], _NEGATIVES_SALT + seed), size)]] = 0
    return drawn


def _select(features: np.ndarray, labels: np.ndarray, settings: Published) -> tuple[Any, np.ndarray, bool]:
    selector = make_selector(settings.selector, settings.seed, **settings.selection)
    everything = CombinedSelector(()).fit(features, labels)
    varying = everything.get_support(indices=True)
    if not len(varying):
        raise InputError("No feature differs between the entities, so there is nothing to learn: check the readings.")
    if settings.selector not in RIVALS:
        return selector.fit(features, labels), selector.get_support(indices=True), selector.fell_back_
    if settings.selector == "pca":
        return make_pipeline(make_scaler(), selector).fit(features), varying, False
    # The other rivals cross-validate, so each of their folds needs both classes.
    if len(varying) > 1 and min(labels.sum(), (1 - labels).sum()) >= INNER_FOLDS:
        pipeline = make_pipeline(make_scaler(), selector).fit(features, labels)
        columns = np.arange(features.shape[1]).astype(str)
        if len(selected := pipeline.get_feature_names_out(columns).astype(int)):
            return pipeline, selected, False
    return everything, varying, True
