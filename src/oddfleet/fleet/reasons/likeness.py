"""Why verdicts lifted an entity: the reading, or the attribute, in which it most resembles the confirmed cases."""

import numpy as np
import polars as pl

from oddfleet.detectors.isolation_trees import column_medians
from oddfleet.fleet.reasons.clauses.attributes import RaisedByAttribute
from oddfleet.fleet.reasons.clauses.context import LikeConfirmed
from oddfleet.fleet.reasons.record import channel_of
from oddfleet.fleet.reasons.stored import reasons_in
from oddfleet.fleet.run import Run
from oddfleet.learning.saved_classifier import SavedClassifier
from oddfleet.learning.verdicts import Taught

LEADING_SHARE, RAISED_SHARE = 0.1, 0.25
"""The parts of the ranking in which likeness is named, and in which an attribute is."""
RAISED, RISEN = 0.25, 1.3
"""An attribute is named if, with neutral ones, the score would be so much lower, or the rank so many times worse."""
LONGEST, _AT_ONCE = 60, 500
LIFTED = 1.5
"""The gain in log-odds from which likeness is named beside a reason that the entity already has."""
CLEARLY = 0.5
"""The standard deviations from the median at which a feature is worth naming."""
_ASPECTS = {
    "level": "the level",
    "whole history": "the whole history",
    "level and spread": "the level and range",
    "spread": "the steadiness",
    "following peers": "the ups and downs",
    "rhythm": "the rhythm",
    "daily shape": "the daily pattern",
    "runs": "the long highs and lows",
    "concentration": "the peaks",
    "two modes": "the switching between two levels",
    "idleness": "the zeros and gaps",
    "made-up readings": "the repeated or round readings",
}
"""By a feature's hypothesis, what it looks at."""


def likeness_reasons(run: Run, taught: Taught, prior: np.ndarray, attributes: pl.DataFrame | None) -> dict[str, str]:
    """For the leading entities that verdicts have lifted. `prior` and `attributes` are the pool's."""
    if not any(taught.weights):
        return {}
    scores, scale, count = run.scores[run.pool], taught.tail.scale, run.features.shape[1]
    leading = (scores >= run.cut) | (scores >= np.nanquantile(run.scores, 1 - LEADING_SHARE))
    judged = np.isfinite(np.where(prior == -np.inf, taught.stand_in, prior))
    rows = np.flatnonzero(judged & (leading | (scores > np.nanquantile(run.scores, 1 - RAISED_SHARE))))
    features, names = run.features[rows], [one.name for one in taught.joined.attributes] if taught.joined else []
    own = attributes[rows] if attributes is not None and set(names) & set(attributes.columns) else None
    plain = scores[rows] if own is None else np.minimum(taught.scores(features, prior[rows]), scores[rows])
    ordered = np.sort(-run.scores)
    rank, plain_rank = (np.searchsorted(ordered, -one) + 1 for one in (scores[rows], plain))
    raised = (scores[rows] - plain > RAISED * scale) | (plain_rank > RISEN * rank + 2)
    raised |= (plain < run.cut) & (scores[rows] >= run.cut)
    gain, reasons = (plain - prior[rows]) / scale, reasons_in(run.blind[run.pool[rows]], run.phrases)
    lifted = leading[rows] & (gain > np.where([reason.ordinary for reason in reasons], RAISED * raised, LIFTED))
    lifted &= ~raised | np.isfinite(gain)
    told, worded = np.flatnonzero(lifted | raised), {}
    for some in np.split(told, range(_AT_ONCE, len(told), _AT_ONCE)):
        parts = taught.parts(features[some], prior[rows[some]], None if own is None else own[some])
        for at, entity, part in zip(
            some.tolist(), run.blind["entity"].gather(run.pool[rows[some]]), parts, strict=True
        ):
            reason = reasons[at]
            if run.labels.get(entity) == 1:
                reason = reason.adding(LikeConfirmed("", confirmed=True))
            elif lifted[at]:
                reason = reason.adding(_likeness(run, int(part[:count].argmax())))
            if raised[at] and own is not None and run.labels.get(entity) != 1:
                name = max(
                    (name for name in names if name in own), key=lambda name: part[count + 1 + names.index(name)]
                )
                value = own.get_column(name)[at]
                reason = reason.adding(RaisedByAttribute("", name, None if value is None else str(value)[:LONGEST]))
            worded[entity] = reason.words(run.phrases)
    return worded


def published_reasons(run: Run, saved: SavedClassifier) -> dict[str, str]:
    """For the predicted cases: the selected feature in which each lies farthest out, on the cases' side."""
    middle = column_medians(known := saved.features.astype(float))
    spread = (known := np.nan_to_num(known - middle)).std(axis=0) + 1e-12
    typical = (known[saved.labels == 1].mean(axis=0) - known[saved.labels == 0].mean(axis=0)) / spread
    rows = np.flatnonzero((run.scores[run.pool] >= run.cut) & (run.blind["start"].is_not_null().to_numpy()[run.pool]))
    leaning = np.nan_to_num(run.features[np.ix_(rows, saved.columns)] - middle) / spread * np.sign(typical)
    marked = (leaning * np.abs(typical)).argmax(axis=1)
    marked = np.where(leaning[np.arange(len(rows)), marked] > CLEARLY, saved.columns[marked], -1)
    blind, worded = run.blind[run.pool[rows]], {}
    for entity, reason, column in zip(blind["entity"], reasons_in(blind, run.phrases), marked.tolist(), strict=True):
        likeness = LikeConfirmed("", confirmed=True) if run.labels.get(entity) == 1 else _likeness(run, column)
        worded[entity] = reason.adding(likeness).words(run.phrases)
    return worded


def _likeness(run: Run, at: int) -> LikeConfirmed:
    observer = run.model.observer
    column = observer.columns[at]
    signal = column.signal
    if at < 0 or signal < 0:
        return LikeConfirmed("")
    ratio = observer.plan.signals[signal].kind == "ratio"
    name = observer.plan.signals[signal if ratio else channel_of(observer.plan, signal)].name
    return LikeConfirmed(
        name, f'"{column.measure}"' if column.block == "custom" else _ASPECTS.get(column.hypothesis, "")
    )
