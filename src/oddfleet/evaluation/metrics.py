"""Metrics with 95% intervals, and curves.

Scores and predictions come as repeats x entities. A metric is its mean over the repeats. Repeats reuse the same
entities, so they do not narrow the interval: its width comes from the number of entities behind the figure. These are
score intervals, which stay wide on ten cases out of ten, where a bootstrap would claim certainty.
"""

import numpy as np
import polars as pl

METRICS = ("roc_auc", "average_precision", "accuracy", "precision", "recall", "f1", "precision_at_k")
_Z = 1.959964


def point_metrics(
    truth: np.ndarray, scores: np.ndarray, predicted: np.ndarray, k: int | None = None
) -> dict[str, float]:
    """The `METRICS` of one set of scores, for a boolean `truth` with both classes.

    `k` defaults to the number of cases. Ties at the k-th place count by their share of cases. Precision is 0 when
    nothing is predicted.
    """
    from sklearn import metrics

    ranks, k = _ranks(scores)[1], _budget(truth, k)
    others, found, _ = metrics.roc_curve(truth, ranks)
    found, others = found * truth.sum(), others * (~truth).sum()
    values = (
        metrics.roc_auc_score(truth, ranks),
        metrics.average_precision_score(truth, ranks),
        metrics.accuracy_score(truth, predicted),
        *metrics.precision_recall_fscore_support(truth, predicted, average="binary", zero_division=0)[:3],
        np.interp(k, (found + others).round(), found.round()) / k,
    )
    return {name: float(value) for name, value in zip(METRICS, values, strict=True)}


def metric_table(
    truth: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    k: int | None = None,
    leading: np.ndarray | None = None,
) -> pl.DataFrame:
    """A row for each of `METRICS`: metric, value, low, high.

    Where these entities are only some of a fleet, `leading` tells how far each is among that fleet's top k, from 0 to
    1. Precision at k is then theirs, or NaN if there is none.
    """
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
    if leading is not None:
        behind["precision_at_k"] = count = leading.sum() / len(leading)
        value["precision_at_k"] = float(leading[:, truth].sum() / leading.sum()) if count else np.nan
    bounds = {name: share_interval(value[name], count) for name, count in behind.items()}
    bounds["roc_auc"] = _auc_interval(value["roc_auc"], cases, len(truth) - cases)
    # F1 is 2J / (1 + J), where J is a plain share: the hits among the entities that are cases or predicted.
    low, high = share_interval(value["f1"] / (2 - value["f1"]), (truth | predicted).sum(axis=1).mean())
    bounds["f1"] = 2 * low / (1 + low), 2 * high / (1 + high)
    rows = [(name, value[name], *bounds[name]) for name in METRICS]
    return pl.DataFrame(rows, schema=["metric", "value", "low", "high"], orient="row")


def curve_table(truth: np.ndarray, scores: np.ndarray) -> pl.DataFrame:
    """The ROC and precision-recall curves of all repeats pooled: threshold, false_positive_rate, recall, precision.

    The first row is the origin. Rows inside a stretch of non-cases are left out, since they change neither plot:
    join the ROC points with lines, and hold each precision back to the previous recall.
    """
    from sklearn import metrics

    truth, (levels, ranks) = np.tile(truth, len(scores)), _ranks(scores.ravel())
    false_positive_rate, recall, _ = metrics.roc_curve(truth, ranks, drop_intermediate=False)
    precision = metrics.precision_recall_curve(truth, ranks)[0][-2::-1]
    rises = np.diff(recall) > 0
    corners = np.r_[True, rises] | np.r_[rises, True]
    table = {
        "threshold": np.r_[np.inf, levels],
        "false_positive_rate": false_positive_rate,
        "recall": recall,
        "precision": np.r_[precision[0], precision],
    }
    return pl.DataFrame(table).filter(corners)


def _budget(truth: np.ndarray, k: int | None) -> int:
    return int(truth.sum()) if k is None else min(k, len(truth))


def _ranks(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct scores from the highest down, and finite numbers in the scores' order. No score counts as lowest."""
    levels, places = np.unique(-scores, return_inverse=True)
    return -levels, -places


def share_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's interval."""
    if not count:
        return 0.0, 1.0
    centre = (share * count + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * np.sqrt(share * (1 - share) * count + _Z**2 / 4) / (count + _Z**2)
    return float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1))


def _auc_interval(auc: float, cases: int, others: int) -> tuple[float, float]:
    """The true values from which `auc` is no surprise, by Hanley and McNeil's variance averaged over both classes."""
    from scipy.optimize import brentq

    def surprise(true: float) -> float:
        shape = 1 + ((cases + others) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        return abs(auc - true) - _Z * np.sqrt(true * (1 - true) * shape / (cases * others))

    hair = 1e-14
    low = brentq(surprise, 0, auc - hair) if auc > 2 * hair else 0.0
    high = brentq(surprise, auc + hair, 1) if auc < 1 - 2 * hair else 1.0
    return low, high
