"""Groups of rows that are strange together, and that the table itself names: wholesale orders, or buying two."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oddfleet.data.notes import quoted
from oddfleet.table.blame import Explainer, explainer
from oddfleet.table.causes import Cause, InGroup
from oddfleet.table.encoding import Encoded
from oddfleet.table.model import RowEvidence, fit_table

_FEWEST_ROWS = 8
_LEAST_SHARE = 0.005
_MOST_GROUPS = 8
_FLAGGED = 0.03
_BEYOND = 3
_FEW_MORE = 3
_STRANGE, _EXCUSED = 2, 3
"""In scales of the ordinary tail, above its anchor: where a group is strange, and the most that being in it scores."""


@dataclass(frozen=True)
class _Group:
    rows: np.ndarray
    place: int
    value: str


def judge_groups_apart(
    table: Encoded, evidence: RowEvidence, fdr: float, seed: int
) -> tuple[np.ndarray, Explainer, list[str]]:
    """The scores, their explainer, and notes.

    A group's rows stay above the ordinary ones, since a whole group can be wrong. Only one that is odd within its
    group can earn a flag.
    """
    tail, scores, notes = evidence.tail, evidence.scores.copy(), []
    heights = (scores - tail.anchor) / tail.scale
    explainers, explained_by = [explainer(table, evidence)], np.zeros(len(table), int)
    for group in _named_groups(table, heights > _STRANGE, scores >= tail.cut(scores, fdr)):
        rows, apart = group.rows, table[group.rows]
        own = fit_table(apart, seed).assess(apart)
        excused = heights[rows] / (1 + heights[rows].clip(0) / _EXCUSED)
        # No row is stranger in its group than in the table.
        within = (own.scores - own.tail.anchor) / max(own.tail.scale, tail.scale)
        within = np.minimum(within, heights[rows])
        # One wild row sets the scale of a small group, and would hide behind it.
        within = np.maximum(within, heights[rows] - _BEYOND * np.quantile(heights[rows], 0.8))
        lowered = tail.anchor + tail.scale * np.maximum(excused, within)
        scores[rows] = np.maximum(lowered, evidence.breaches[rows])
        explained_by[rows] = np.where(evidence.breaches[rows] < lowered, len(explainers), 0)
        explainers.append(_explainer_within(group, explainer(apart, own), within > excused))
        name = quoted(table.columns[group.place].name)
        notes.append(f"Judged apart, as a kind of their own: {len(rows):,} rows where {name} is {group.value}.")

    def explain(rows: np.ndarray) -> list[tuple[Cause, ...]]:
        found: dict[int, tuple[Cause, ...]] = {}
        for number in np.unique(explained_by[rows]):
            own = rows[explained_by[rows] == number]
            found |= zip(own.tolist(), explainers[number](own), strict=True)
        return [found[row] for row in rows.tolist()]

    return scores.round(9), explain, notes


def _explainer_within(group: _Group, explain: Explainer, is_odd: np.ndarray) -> Explainer:
    def within(rows: np.ndarray) -> list[tuple[Cause, ...]]:
        members = np.searchsorted(group.rows, rows)
        causes = iter(explain(members[is_odd[members]]))
        return [next(causes) if odd else (InGroup(group.place, len(group.rows)),) for odd in is_odd[members]]

    return within


def _named_groups(table: Encoded, strange: np.ndarray, flagged: np.ndarray) -> list[_Group]:
    """Groups, the largest first, in which most rows are `strange` and some `flagged`. No row is in two."""
    fewest, found, free = max(_FEWEST_ROWS, _LEAST_SHARE * len(table)), [], np.ones(len(table), bool)
    if not flagged.any():
        return []
    for group in sorted(_candidates(table, strange, fewest), key=lambda group: -len(group.rows)):
        rows = group.rows[free[group.rows]]
        if len(rows) >= fewest and strange[rows].mean() > 0.5 and flagged[rows].mean() > _FLAGGED:
            found.append(_Group(rows, group.place, group.value))
            free[rows] = False
    return found[:_MOST_GROUPS]


def _candidates(table: Encoded, strange: np.ndarray, fewest: float) -> Iterator[_Group]:
    theirs = table.rows[strange]
    for place, column in enumerate(table.columns):
        if column.kind == "category":
            codes = table.groupings[column.name] + 1
            sizes = np.bincount(codes)
            for code in np.flatnonzero((sizes >= fewest) & (np.bincount(codes, strange) > sizes / 2)):
                value = quoted(column.categories[code - 1]) if code else "missing"
                yield _Group(np.flatnonzero(codes == code), place, value)
        elif column.kind == "number" and not np.nan_to_num(theirs[:, place] % 1).any():
            # A count that is nearly always 1, and now and then a few more.
            values = table.rows[:, place]
            more = np.flatnonzero(values > 1)
            if len(more) and (values == 1).mean() > 0.5 and np.median(values[more]) <= 1 + _FEW_MORE:
                yield _Group(more, place, "above 1")
