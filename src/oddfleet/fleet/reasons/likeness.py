"""Say why verdicts lifted an entity: the feature in which it most resembles the confirmed cases."""

import numpy as np

from oddfleet.detectors.isolation_trees import column_medians
from oddfleet.fleet.run import Run
from oddfleet.learning.verdicts import Taught
from oddfleet.parallel import map_chunks

LEADING_SHARE = 0.1
LIFTED = 1.5
"""The gain in log-odds from which likeness is named beside a reason that the entity already has."""
CLEARLY = 0.5
"""The standard deviations from the median at which a feature is worth naming."""
_ORDINARY = "nothing unusual"


def likeness_reasons(run: Run, taught: Taught) -> dict[str, str]:
    """For the leading entities that likeness to the confirmed has lifted."""
    if not taught.say:
        return {}
    scores = run.scores[run.pool]
    gain = (scores - run.blind["score"].to_numpy()[run.pool]) / taught.tail.scale
    ordinary = run.blind["reason"].str.starts_with(_ORDINARY).to_numpy()[run.pool]
    leading = (scores >= run.cut) | (run.model.tail.p_values(scores) <= LEADING_SHARE)
    rows = np.flatnonzero(leading & (gain > np.where(ordinary, 0, LIFTED)))
    marked = map_chunks(lambda part: taught.parts(run.features[rows[part]]).argmax(axis=1), len(rows), 256)
    return _worded(run, rows, np.concatenate([rows[:0], *marked]), taught.space.middle)


def published_reasons(run: Run, selected: np.ndarray) -> dict[str, str]:
    """For the predicted cases: the selected feature in which each lies farthest out, on the confirmed cases' side."""
    features = run.features[:, selected].astype(float)
    middle = np.zeros(run.features.shape[1])
    middle[selected] = column_medians(features)
    away = np.nan_to_num(features - middle[selected])
    away /= away.std(axis=0) + 1e-12
    confirmed = [run.labels.get(entity) == 1 for entity in run.blind["entity"].gather(run.pool)]
    rows = np.flatnonzero((run.scores[run.pool] >= run.cut) & (run.blind["start"].is_not_null().to_numpy()[run.pool]))
    leaning = away[rows] * np.sign(typical := away[confirmed].mean(axis=0))
    marked = (leaning * np.abs(typical)).argmax(axis=1)
    clear = leaning[np.arange(len(rows)), marked] > CLEARLY
    return _worded(run, rows, np.where(clear, selected[marked], -1), middle)


def _worded(run: Run, rows: np.ndarray, marked: np.ndarray, middle: np.ndarray) -> dict[str, str]:
    """`rows` are positions in the pool, and `marked` a column for each, or -1 if no single one tells."""
    names, usual = [column.name.replace("_", " ") for column in run.model.observer.columns], list(map(_number, middle))
    entities, blind = run.blind[run.pool[rows]].select("entity", "reason")
    reasons = {}
    for entity, reason, at, value in zip(entities, blind, marked, run.features[rows, marked].tolist(), strict=True):
        likeness = "like the confirmed cases"
        if run.labels.get(entity) == 1:
            likeness = "a confirmed case"
        elif at >= 0 and value == value and (shown := _number(value)) != usual[at]:
            likeness += f' in "{names[at]}" ({shown}, against {usual[at]} for most)'
        is_ordinary = reason.startswith(_ORDINARY)
        reasons[entity] = likeness + reason.removeprefix(_ORDINARY) if is_ordinary else f"{reason}; {likeness}"
    return reasons


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4) + 0:.3g}"
