"""Does the published pipeline choose the same features when its labels are resampled?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.errors import InputError
from oddfleet.evaluation.metrics import point_metrics
from oddfleet.evaluation.validation import Trial
from oddfleet.hashing import mix
from oddfleet.learning.published import Published, fit_published
from oddfleet.parallel import map_threads

STEADY = 0.9
_SALT = 1 << 42


@dataclass(frozen=True)
class Stability:
    features: pl.DataFrame
    """feature, and the share of rounds in which it was `selected`; the steadiest first."""
    rounds: pl.DataFrame
    """A row per round: the number of `features` selected, and the metrics on the entities that it left out."""
    steady_share: float
    """The features selected in over 90% of rounds, as a share of the mean number selected; at most 1."""


def bootstrap_stability(
    trial: Trial, names: Sequence[str], settings: Published | None = None, rounds: int = 100, share: float = 0.8
) -> Stability:
    """In each round, draw `share` of each class with replacement, hide the other labels, and fit the pipeline.

    An entity drawn twice is labelled once. A round in which selection fell back counts as selecting nothing.
    """
    if rounds < 1 or not 0 < share < 1:
        raise InputError("The bootstrap needs at least 1 round, and a share between 0 and 1.")
    order = np.argsort(trial.keys, kind="stable")
    classes = [order[trial.truth[order] == label] for label in (0, 1)]

    def run(number: int) -> tuple[np.ndarray, dict[str, float]]:
        test = trial.scored
        for members in classes:
            draws = mix(trial.keys[members[: max(1, int(share * len(members)))]], _SALT + number)
            test[members[draws % np.uint64(len(members))]] = False
        model = fit_published(trial.features, trial.hiding(test), trial.keys, settings)
        selected = np.isin(np.arange(len(names)), model.selected) & (not model.fell_back)
        scores = model.scores(trial.features[test])
        return selected, {
            "features": int(selected.sum()),
            **point_metrics(trial.truth[test] == 1, scores, scores > 0.5),
        }

    choices, figures = zip(*map_threads(run, range(rounds)), strict=True)
    often = np.mean(choices, axis=0)
    features = pl.DataFrame({"feature": list(names), "selected": often})
    steady = min(1.0, float((often > STEADY).sum() / often.sum())) if often.any() else 0.0
    return Stability(features.sort("selected", descending=True, maintain_order=True), pl.DataFrame(figures), steady)
