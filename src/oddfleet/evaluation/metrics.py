"""Metrics with 95% intervals, and curves.

Scores and predictions come as repeats x entities. A metric is its mean over the repeats. Repeats reuse the same
entities, so they do not narrow the interval: its width comes from the number of entities behind the figure. These are
score intervals, which stay wide on ten cases out of ten, where a bootstrap would claim certainty.
"""

import numpy as np
import polars as pl
from scipy.optimize import brentq

METRICS = ("roc_auc", "average_precision", "accuracy", "precision", "recall", "f1", "precision_at_k")
_Z = 1.959964


def point_metrics(
    truth: np.ndarray, scores: np.ndarray, predicted: np.ndarray, k: int | None = None
) -> dict[str, float]:
    """The `METRICS` of one set of scores, for a boolean `truth` with both classes.

    `k` defaults to the number of cases. Ties at the k-th place count by their share of cases. Precision is 0 when
    nothing is predicted.
    """
    _, found, taken = _steps(truth, scores)
    cases, hits = found[-1], (truth & predicted).sum()
    k = _budget(truth, k)
    values = (
        np.trapezoid(found, taken - found) / (cases * (len(truth) - cases)),
        (np.diff(found) * found[1:] / taken[1:]).sum() / cases,
        (truth == predicted).mean(),
        hits / max(1, predicted.sum()),
        hits / cases,
        2 * hits / (cases + predicted.sum()),
        np.interp(k, taken, found) / k,
    )
    return {name: float(value) for name, value in zip(METRICS, values, strict=True)}


def metric_table(truth: np.ndarray, scores: np.ndarray, predicted: np.ndarray, k: int | None = None) -> pl.DataFrame:
    """A row for each of `METRICS`: metric, value, low, high."""
    repeats = [point_metrics(truth, *repeat, k) for repeat in zip(scores, predicted, strict=True)]
    value = {name: float(np.mean([repeat[name] for repeat in repeats])) for name in METRICS}
    cases = int(truth.sum())
    behind = {
        "average_precision": cases,
        "accuracy": len(truth),
        "precision": predicted.sum(axis=1).mean(),
        "recall": cases,
        "precision_at_k": _budget(truth, k),
    }
    bounds = {name: _share_interval(value[name], count) for name, count in behind.items()}
    bounds["roc_auc"] = _auc_interval(value["roc_auc"], cases, len(truth) - cases)
    # F1 is 2J / (1 + J), where J is a plain share: the hits among the entities that are cases or predicted.
    low, high = _share_interval(value["f1"] / (2 - value["f1"]), (truth | predicted).sum(axis=1).mean())
    bounds["f1"] = 2 * low / (1 + low), 2 * high / (1 + high)
    rows = [(name, value[name], *bounds[name]) for name in METRICS]
    return pl.DataFrame(rows, schema=["metric", "value", "low", "high"], orient="row")


def curve_table(truth: np.ndarray, scores: np.ndarray) -> pl.DataFrame:
    """The ROC and precision-recall curves of all repeats pooled: threshold, false_positive_rate, recall, precision.

    The first row is the origin. Rows inside a stretch of non-cases are left out, since they change neither plot:
    join the ROC points with lines, and hold each precision back to the previous recall.
    """
    thresholds, found, taken = _steps(np.tile(truth, len(scores)), scores.ravel())
    rises = np.diff(found) > 0
    corners = np.r_[True, rises] | np.r_[rises, True]
    table = {
        "threshold": thresholds,
        "false_positive_rate": (taken - found) / (taken - found)[-1],
        "recall": found / found[-1],
        "precision": np.r_[found[1] / taken[1], found[1:] / taken[1:]],
    }
    return pl.DataFrame(table).filter(corners)


def _budget(truth: np.ndarray, k: int | None) -> int:
    return int(truth.sum()) if k is None else min(k, len(truth))


def _steps(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score from infinity down, with the number of cases and of entities that score at least that."""
    levels, level = np.unique(-scores, return_inverse=True)
    found, taken = np.bincount(level, truth).cumsum(), np.bincount(level).cumsum()
    return np.r_[np.inf, -levels], np.r_[0.0, found], np.r_[0.0, taken]


def _share_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's interval."""
    if not count:
        return 0.0, 1.0
    centre = (share * count + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * np.sqrt(share * (1 - share) * count + _Z**2 / 4) / (count + _Z**2)
    return float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1))


def _auc_interval(auc: float, cases: int, others: int) -> tuple[float, float]:
    """The true values from which `auc` is no surprise, by Hanley and McNeil's variance averaged over both classes."""

    def surprise(true: float) -> float:
        shape = 1 + ((cases + others) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        return abs(auc - true) - _Z * np.sqrt(true * (1 - true) * shape / (cases * others))

    hair = 1e-14
    low = brentq(surprise, 0, auc - hair) if auc > 2 * hair else 0.0
    high = brentq(surprise, auc + hair, 1) if auc < 1 - 2 * hair else 1.0
    return low, high
