"""The published method on a scanned fleet."""

from dataclasses import replace

import numpy as np

from oddfleet.fleet.probability import unlabelled_chances
from oddfleet.fleet.run import Run
from oddfleet.learning.chances import Chances, are_enough, calibrated
from oddfleet.learning.folds import stratified_folds
from oddfleet.learning.saved_classifier import SavedClassifier

PUBLISHED_CUT = float(np.nextafter(0.5, 1))
FOLDS = 3


def hypothesis_columns(run: Run) -> np.ndarray:
    """The positions of the features that the published method sees."""
    return run.model.observer.positions("catalogue", "custom")


def learn_published(
    run: Run, labels: np.ndarray, keys: np.ndarray, classifier: str
) -> tuple[SavedClassifier, tuple[str, ...]]:
    """From a label (or NaN) and a key for each entity of the pool. Also tells what each step did."""
    from oddfleet.learning.published import Published, fit_published

    columns, scored = hypothesis_columns(run), np.flatnonzero(~np.isnan(run.scores[run.pool]))
    features, labels, keys = run.features[np.ix_(scored, columns)].astype(float), labels[scored], keys[scored]
    settings = Published(classifier=classifier, seed=run.model.seed)
    model = fit_published(features, labels, keys, settings)
    (rows, spread), scores, chances = model.taught_on, model.scores(features), None
    if are_enough(labels):
        folds = stratified_folds(labels, keys, FOLDS)
        for held in (folds == fold for fold in range(FOLDS)):
            scores[held] = fit_published(features, np.where(held, np.nan, labels), keys, settings).scores(
                features[held]
            )
        chances = calibrated(scores, scores, labels)
    selected = columns[model.selected]
    saved = SavedClassifier(classifier, settings.seed, selected, run.features[np.ix_(scored[rows], selected)], spread)
    return replace(saved, chances=chances or _scaled(run, scores)), model.notes


def published_scores(run: Run, saved: SavedClassifier) -> np.ndarray:
    scores, scored = np.where(np.isnan(run.scores), np.nan, 0.0), ~np.isnan(run.scores[run.pool])
    if scored.any():
        scores[run.pool[scored]] = saved.scores(run.features[scored])
    return scores


def _scaled(run: Run, scores: np.ndarray) -> Chances | None:
    """The scan's estimated share of cases, dealt out in proportion to the classifier's scores, which overstate it."""
    if not (unlabelled := unlabelled_chances(run)):
        return None
    scale = min(1, unlabelled.share / max(scores.mean(), 1e-9))
    return Chances(np.array([0.0, 1.0]), np.array([0.0, scale]), float(scale * scores.mean()), np.zeros(2))
