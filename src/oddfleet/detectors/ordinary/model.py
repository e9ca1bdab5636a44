"""The default model for rows: how far is this row from the ordinary ones? No scikit-learn here.

Odd rows hide one another when they are among the rows that a model learns from. So the ordinary rows are picked first,
by a forest and then by their distance to its pick. Two measures are taken against those alone: the distance to the
nearest of them, and broken relations between columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from oddfleet.detectors.isolation_trees import column_medians, grow_trees
from oddfleet.detectors.ordinary.coordinates import Coordinates, Points, fit_coordinates
from oddfleet.detectors.ordinary.reference_groups import GROUPS, ReferenceGroups, group_references
from oddfleet.detectors.ordinary.regression import fit_category_effects
from oddfleet.detectors.ordinary.relations import Breaches, Relations, common_categories, fit_relations, members_of
from oddfleet.detectors.sampling import sample_rows, uniforms
from oddfleet.parallel import map_chunks

_SAMPLE = 4096
_SAMPLE_CELLS = 1 << 22
_GROUP_SIZE = 48
_ORDINARY_SHARES = (0.4, 0.6, 0.8)
"""Nobody knows how many rows are odd, so the groups take turns among three guesses."""
_SUSPECT_SHARE = 0.05
_FAR = 4
_DERIVED = 0.01
"""A total that is rightly worked out is large because its price or its quantity is: those are blamed."""
_WITNESSES = 15
"""The expected value is taken from this many of a row's matches."""
_CHUNK_CELLS = 1 << 17


@dataclass(frozen=True)
class Blame:
    """For each row, the columns that account for most of its score, the first most. Arrays of rows x causes."""

    columns: np.ndarray
    weights: np.ndarray
    """The part of the score that each accounts for."""
    expected: np.ndarray
    """What ordinary rows that are otherwise like it have there: a number, or a category's code."""


@dataclass(frozen=True)
class OrdinaryRows:
    coordinates: Coordinates
    groups: ReferenceGroups
    references: np.ndarray
    """The groups' rows as they were given."""
    relations: Relations
    typical_distance: float
    distance_spread: float

    def score(self, rows: np.ndarray) -> np.ndarray:
        """About 0 for a typical row; the unit is the mean deviation of the training rows' distances."""

        def assess(part: slice) -> np.ndarray:
            points = self.coordinates.place(rows[part])
            return self._remoteness(self.groups.match(points)[0]) + _damped(self.relations.breaches(rows[part], points))

        # Matrix products round by a row's place in its batch, which must not part equal rows.
        return np.concatenate(map_chunks(assess, len(rows), _chunk_size(rows))).round(10)

    def blame(self, rows: np.ndarray, causes: int) -> Blame:
        """Up to `causes` columns for each row."""
        shape = len(rows), min(causes, rows.shape[1])
        blame = Blame(np.empty(shape, np.int32), np.empty(shape), np.empty(shape))

        def assess(part: slice) -> None:
            points = self.coordinates.place(rows[part])
            distances, matches = self.groups.match(points)
            remoteness, worst = self._remoteness(distances), self.relations.breaches(rows[part], points)
            breach = _damped(worst)
            gaps = self.groups.gaps(points, matches)
            gaps[:, self.relations.derived] *= _DERIVED
            parts = _shares(gaps) * np.maximum(remoteness, 0.1)[:, None]
            breached = np.flatnonzero(breach)
            # The relation's prediction is told where the relation, not the distance, gave the value away.
            worst.expected[breached[breach[breached] < parts[breached, worst.places[breached]]]] = np.nan
            parts[breached, worst.places[breached]] += breach[breached]
            chosen, blame.weights[part] = _largest(parts, shape[1])
            # A far value pulls the matches its own way, so the stranger rows are matched again without the blamed.
            far = np.flatnonzero(remoteness + breach > _FAR)
            matches[far] = self.groups.match(points[far].without(chosen[far, :2]))[1]
            blame.columns[part], expected = self._among_matches(chosen, matches)
            is_predicted = (chosen == worst.places[:, None]) & ~np.isnan(worst.expected[:, None])
            blame.expected[part] = np.where(is_predicted, worst.expected[:, None], expected)

        map_chunks(assess, len(rows), _chunk_size(rows))
        return blame

    def _remoteness(self, distances: np.ndarray) -> np.ndarray:
        return (distances - self.typical_distance) / self.distance_spread

    def _among_matches(self, chosen: np.ndarray, matches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The table's columns for these coordinates, and the matches' median or commonest value in each."""
        columns = np.concatenate([self.coordinates.numeric, self.coordinates.categorical])[chosen]
        theirs = np.sort(self.references[matches[:, None, :_WITNESSES], columns[:, :, None]], axis=2)
        expected, is_category = _middle(theirs), chosen >= len(self.coordinates.numeric)
        expected[is_category] = _commonest(theirs[is_category])
        return columns, expected


def fit_ordinary_rows(
    rows: np.ndarray,
    categorical: Sequence[int] = (),
    seed: int = 0,
    all_normal: bool = False,
    times: Sequence[int] = (),
) -> OrdinaryRows:
    """Learn from a bounded sample. `all_normal` says that no row is odd, so that none is left out.

    The columns of `times` count only beyond their usual range: the first days are no stranger than the others.
    """
    sample = rows[sample_rows(rows, int(np.clip(_SAMPLE_CELLS // rows.shape[1], 512, _SAMPLE)), seed)]
    coordinates = fit_coordinates(rows, sample, categorical, times)
    points = coordinates.place(sample)
    pools, weights = [np.arange(len(sample))], np.ones(rows.shape[1])
    if not all_normal:
        pools, weights = _ordinary_pools(points, seed)
    drawn = _draw_groups(pools, len(sample), seed)
    groups = group_references(points, drawn, weights)
    distances = _distances(groups, points)
    typical = float(np.median(distances))
    spread = float(np.abs(distances - typical).mean())
    relations = fit_relations(sample, points, coordinates, distances <= np.quantile(distances, 0.99))
    return OrdinaryRows(coordinates, groups, sample[drawn], relations, typical, spread if spread > 1e-6 else 0.1)


def _chunk_size(rows: np.ndarray) -> int:
    return int(np.clip(_CHUNK_CELLS // rows.shape[1], 256, 8192))


def _damped(worst: Breaches) -> np.ndarray:
    """The far end of a fitted tail is a guess."""
    return 6 * np.log1p(worst.surprises / 6)


def _ordinary_pools(points: Points, seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """The rows to draw references from, and a weight for each column."""
    # Categories alone set no row aside: all the rows of a rare one would go, and it would look as if never seen.
    has_numbers = np.nan_to_num(points.numbers).any()
    pools = [np.arange(len(points))]
    if has_numbers:
        numbers = _within_categories(points)
        by_forest = _ranks(grow_trees(numbers, 200, 1024, seed).score(numbers))
        pools = _lowest(by_forest)
    even = np.ones(points.numbers.shape[1] + points.levels.shape[1])
    by_distance = _ranks(_distances(group_references(points, _draw_groups(pools, len(points), seed), even), points))
    suspects = by_distance >= len(points) - max(4, round(_SUSPECT_SHARE * len(points)))
    weights = _column_weights(points[pools[len(pools) // 2]], points[suspects])
    # A forest cuts along the axes and favours the middle of each; the distance follows the rows' own shape.
    return (_lowest(by_forest + by_distance) if has_numbers else pools), weights


def _ranks(scores: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(scores, kind="stable"))


def _lowest(ranks: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(ranks, kind="stable")
    return [order[: max(round(share * len(order)), 4)] for share in _ORDINARY_SHARES]


def _within_categories(points: Points) -> np.ndarray:
    """The numbers, less what their row's categories account for: a laptop's price is not odd for being a laptop's."""
    members = members_of(points, common_categories(points))
    if not members.size:
        return points.numbers
    effects = fit_category_effects(points.numbers, members)
    return np.where(
        effects.explains(points.numbers, members), effects.residuals(points.numbers, members), points.numbers
    )


def _draw_groups(pools: list[np.ndarray], count: int, seed: int) -> np.ndarray:
    size = min(_GROUP_SIZE, max(len(pools[0]) // 2, 2))
    luck = uniforms(GROUPS * count, seed, salt=2).reshape(GROUPS, count)
    members = [pool[np.argsort(keys[pool])[:size]] for keys, pool in zip(luck, cycle(pools))]
    return np.stack(members, axis=1).ravel()


def _distances(groups: ReferenceGroups, points: Points) -> np.ndarray:
    return np.concatenate(map_chunks(lambda part: groups.match(points[part])[0], len(points), 512))


def _column_weights(ordinary: Points, suspects: Points) -> np.ndarray:
    """Stress the columns in which the strangest rows depart more than ordinary ones do; the others are noise."""
    medians = column_medians(ordinary.numbers)
    modes = np.array([np.bincount(levels).argmax() for levels in ordinary.levels.T])

    def departure(points: Points) -> np.ndarray:
        numbers = np.abs(np.nan_to_num(points.numbers - medians)).mean(axis=0) + 0.1
        return np.concatenate([numbers, (points.rarities * (points.levels != modes)).mean(axis=0) + 0.02])

    return np.sqrt(departure(suspects) / departure(ordinary))


def _shares(parts: np.ndarray) -> np.ndarray:
    return parts / np.maximum(parts.sum(axis=1, keepdims=True), 1e-30)


def _largest(parts: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(len(parts))
    places, values = np.empty((len(parts), count), np.int64), np.empty((len(parts), count))
    for turn in range(count):
        places[:, turn] = parts.argmax(axis=1)
        values[:, turn] = parts[rows, places[:, turn]]
        parts[rows, places[:, turn]] = -1
    return places, values


def _middle(ordered: np.ndarray) -> np.ndarray:
    present = (~np.isnan(ordered)).sum(axis=-1, keepdims=True)
    return np.take_along_axis(ordered, np.maximum(present - 1, 0) // 2, axis=-1)[..., 0]


def _commonest(codes: np.ndarray) -> np.ndarray:
    votes = (codes[:, :, None] == codes[:, None, :]).sum(axis=2)
    return codes[np.arange(len(codes)), votes.argmax(axis=1)]
