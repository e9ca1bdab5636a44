"""Say why verdicts lifted an entity: the way in which it most resembles the confirmed cases."""

import numpy as np

from oddfleet.detectors.isolation_trees import column_medians
from oddfleet.fleet.reasons.clauses.context import Likeness
from oddfleet.fleet.reasons.record import channel_of
from oddfleet.fleet.reasons.stored import reasons_in
from oddfleet.fleet.run import Run
from oddfleet.learning.verdicts import Taught
from oddfleet.parallel import map_chunks

LEADING_SHARE = 0.1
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


def likeness_reasons(run: Run, taught: Taught) -> dict[str, str]:
    """For the leading entities that likeness to the confirmed has lifted."""
    if not taught.say:
        return {}
    scores = run.scores[run.pool]
    gain = (scores - run.blind["score"].to_numpy()[run.pool]) / taught.tail.scale
    leading = (scores >= run.cut) | (run.model.tail.p_values(scores) <= LEADING_SHARE)
    rows = np.flatnonzero(leading & (gain > 0))
    ordinary = [reason.ordinary for reason in reasons_in(run.blind[run.pool[rows]], run.phrases)]
    rows = rows[np.array(ordinary, bool) | (gain[rows] > LIFTED)]
    marked = map_chunks(lambda part: taught.parts(run.features[rows[part]]).argmax(axis=1), len(rows), 256)
    return _worded(run, rows, np.concatenate([rows[:0], *marked]))


def published_reasons(run: Run, selected: np.ndarray) -> dict[str, str]:
    """For the predicted cases: the selected feature in which each lies farthest out, on the confirmed cases' side."""
    features = run.features[:, selected].astype(float)
    away = np.nan_to_num(features - column_medians(features))
    away /= away.std(axis=0) + 1e-12
    confirmed = [run.labels.get(entity) == 1 for entity in run.blind["entity"].gather(run.pool)]
    rows = np.flatnonzero((run.scores[run.pool] >= run.cut) & (run.blind["start"].is_not_null().to_numpy()[run.pool]))
    leaning = away[rows] * np.sign(typical := away[confirmed].mean(axis=0))
    marked = (leaning * np.abs(typical)).argmax(axis=1)
    clear = leaning[np.arange(len(rows)), marked] > CLEARLY
    return _worded(run, rows, np.where(clear, selected[marked], -1))


def _worded(run: Run, rows: np.ndarray, marked: np.ndarray) -> dict[str, str]:
    """`rows` are positions in the pool, and `marked` a column for each, or -1 if no single one tells."""
    blind, worded = run.blind[run.pool[rows]], {}
    for entity, reason, column in zip(blind["entity"], reasons_in(blind, run.phrases), marked.tolist(), strict=True):
        likeness = Likeness("", confirmed=True) if run.labels.get(entity) == 1 else _likeness(run, column)
        worded[entity] = reason.adding(likeness).words(run.phrases)
    return worded


def _likeness(run: Run, at: int) -> Likeness:
    observer = run.model.observer
    column = observer.columns[at]
    signal = column.signal
    if at < 0 or signal < 0:
        return Likeness("")
    ratio = observer.plan.signals[signal].kind == "ratio"
    name = observer.plan.signals[signal if ratio else channel_of(observer.plan, signal)].name
    return Likeness(name, f'"{column.measure}"' if column.block == "custom" else _ASPECTS.get(column.hypothesis, ""))
