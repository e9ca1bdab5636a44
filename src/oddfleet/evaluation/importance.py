"""What is lost on held-out labels when a feature, or a whole hypothesis, is withheld.

Both tables have the columns `roc_auc_loss`, `average_precision_loss` and `accuracy_loss`, and are sorted by the
first. A loss near or below 0 means that the method does as well without: perhaps because a near copy stands in.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.evaluation.metrics import point_metrics
from oddfleet.evaluation.validation import Method, Trial, cross_validate
from oddfleet.hashing import mix
from oddfleet.learning.published import Published, fit_published
from oddfleet.parallel import map_threads

_LOSSES = ("roc_auc", "average_precision", "accuracy")
_SALT = 1 << 43


def hypothesis_importance(trial: Trial, hypotheses: Sequence[str], method: Method) -> pl.DataFrame:
    """Cross-validate `method` again without each hypothesis' columns. `hypotheses` has an entry per column.

    Any grouping will do, of two groups or more: with the features' names, this refits without each feature.
    """

    def quality(features: np.ndarray) -> np.ndarray:
        result = cross_validate(replace(trial, features=features), method)
        return _quality(trial, result.scores, result.predicted)

    groups, whole = list(dict.fromkeys(hypotheses)), quality(trial.features)
    losses = [whole - quality(trial.features[:, np.asarray(hypotheses) != group]) for group in groups]
    return _ranked(pl.DataFrame({"hypothesis": groups}), np.array(losses))


def feature_importance(
    trial: Trial, names: Sequence[str], hypotheses: Sequence[str], settings: Published | None = None
) -> pl.DataFrame:
    """The published pipeline's loss when each feature is withheld from its fitted model, which needs no refit.

    Each held-out entity gets the value of another, drawn from the whole fleet. `selected` is the share of folds whose
    model used the feature.
    """
    # The last row of each repeat is for the scores with nothing withheld.
    scores = np.zeros((len(trial.folds), len(names) + 1, int(trial.scored.sum())))
    fleet = np.argsort(trial.keys, kind="stable")

    def run(fold: tuple[int, np.ndarray]) -> np.ndarray:
        repeat, test = fold
        model = fit_published(trial.features, trial.hiding(test), trial.keys, settings)
        rows, places = trial.features[test], test[trial.scored]
        donors = trial.features[fleet[mix(trial.keys[test], _SALT + repeat) % np.uint64(len(fleet))]]
        scores[repeat][:, places] = model.scores(rows)
        # In batches, since a call to a forest costs the same for one small fold as for many.
        for batch in np.array_split(model.selected, min(len(model.selected), 1 + rows.size * len(names) // 4_000_000)):
            changed = np.where((batch[:, None] == np.arange(len(names)))[:, None], donors, rows)
            scores[repeat][np.ix_(batch, places)] = model.scores(np.vstack(changed)).reshape(len(batch), -1)
        return np.isin(np.arange(len(names)), model.selected)

    selected = np.mean(map_threads(run, trial.tests()), axis=0)
    quality = np.array([_quality(trial, withheld, withheld > 0.5) for withheld in scores.swapaxes(0, 1)])
    table = pl.DataFrame({"feature": list(names), "hypothesis": list(hypotheses), "selected": selected})
    return _ranked(table, quality[-1] - quality[:-1])


def _quality(trial: Trial, scores: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    repeats = [point_metrics(trial.cases, *repeat) for repeat in zip(scores, predicted, strict=True)]
    return np.mean([[repeat[name] for name in _LOSSES] for repeat in repeats], axis=0)


def _ranked(table: pl.DataFrame, losses: np.ndarray) -> pl.DataFrame:
    columns = (pl.Series(f"{name}_loss", loss) for name, loss in zip(_LOSSES, losses.T, strict=True))
    return table.with_columns(columns).sort("roc_auc_loss", descending=True, maintain_order=True)
