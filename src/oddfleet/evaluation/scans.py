"""A scanned fleet as a trial: its own methods, and the published comparisons on its hypothesis features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.evaluation import comparisons
from oddfleet.evaluation.importance import feature_importance, hypothesis_importance
from oddfleet.evaluation.methods import published_method
from oddfleet.evaluation.stability import STEADY, bootstrap_stability
from oddfleet.evaluation.validation import Method, Trial, make_trial
from oddfleet.fleet.published import hypothesis_columns
from oddfleet.fleet.run import Run
from oddfleet.fleet.verdicts import pool_keys, pool_labels, scores_from
from oddfleet.learning.published import Published

BLIND = "without labels"
_FLATTERED = "If the cases were found by inspecting a scan's own leads, these figures flatter it."


@dataclass(frozen=True)
class Examination:
    tables: dict[str, pl.DataFrame]
    curves: pl.DataFrame
    """`Comparison.curves`, after the name of the `table` that each belongs to."""
    notes: tuple[str, ...]


def trial_of(
    run: Run, folds: int = 5, repeats: int = 3, k: int | None = None, unknown_as_negative: bool | None = None
) -> Trial:
    """On the pool and `run.labels`. Its features are those that the published method sees."""
    labels = pool_labels(run)
    features = run.features[:, hypothesis_columns(run)].astype(float)
    return make_trial(
        features, labels, pool_keys(run), folds=folds, repeats=repeats, k=k, unknown_as_negative=unknown_as_negative
    )


def default_method(run: Run) -> Method:
    """What `scan --labels` does. It sees all of the run's features, not the trial's; a predicted case is a flag."""

    def method(features: np.ndarray, labels: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, cut = scores_from(run, labels, keys)
        return scores[run.pool], scores[run.pool] >= cut

    return method


def blind_method(run: Run) -> Method:
    """What `scan` does with no labels."""
    scores, cut = run.blind["score"].to_numpy()[run.pool], run.cut if run.blind_cut is None else run.blind_cut
    return lambda features, labels, keys: (scores, scores >= cut)


def examine(
    run: Run,
    trial: Trial,
    method: str,
    settings: Published,
    wanted: Sequence[str],
    rounds: int,
    progress: Callable[[str], None],
) -> Examination:
    """The table "metrics", of the method beside the scan without labels; then the comparisons that are `wanted`."""
    own = {"default": default_method(run), "published": published_method(settings), BLIND: blind_method(run)}
    groups = {
        "metrics": {name: own[name] for name in (method, BLIND)},
        "approaches": {**comparisons.approach_methods(settings), BLIND: own[BLIND], "default": own["default"]},
        "selectors": comparisons.selector_methods(settings),
        "classifiers": comparisons.classifier_methods(settings),
        "thresholds": comparisons.threshold_methods(settings),
    }
    tables, curves, notes = {}, [], [*trial.notes, _FLATTERED]
    if len(run.pool) < len(run.blind):
        notes.append(f"Only the {len(run.pool):,} entities whose features are kept, mostly leading ones, take part.")
    for name in (name for name in groups if name == "metrics" or name in wanted):
        compared = comparisons.compare(trial, groups[name], lambda one: progress(f"Cross-validating: {one}"))
        tables[name] = compared.table
        curves.append(compared.curves().select(pl.lit(name).alias("table"), pl.all()))
    columns = [run.model.observer.columns[at] for at in hypothesis_columns(run)]
    names, hypotheses = [column.name for column in columns], [column.hypothesis for column in columns]
    if "stability" in wanted:
        progress(f"Resampling the labels {rounds} times")
        stability = bootstrap_stability(trial, names, settings, rounds)
        tables |= {"stability": stability.features, "bootstrap": stability.rounds}
        notes.append(
            f"In {rounds} bootstrap rounds, selection kept {stability.rounds['features'].to_numpy().mean():.1f} "
            f"features on average, and {(stability.features['selected'] > STEADY).sum()} in over {STEADY:.0%} of them."
        )
    if "importance" in wanted:
        progress("Withholding each hypothesis and each feature")
        tables["hypotheses"] = hypothesis_importance(trial, hypotheses, own["published"])
        tables["features"] = feature_importance(trial, names, hypotheses, settings)
    return Examination(tables, pl.concat(curves), tuple(notes))
