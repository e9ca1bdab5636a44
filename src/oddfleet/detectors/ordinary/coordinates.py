"""Mixed rows on one scale, on which distances between them mean something."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from oddfleet.detectors.isolation_trees import column_medians

_CATEGORY_STEP = 0.35
"""Two common categories are about half a spread apart: a number can be far off, a category only different."""
_BEYOND_USUAL = 3
"""A time has a sharp edge, as opening hours do, so a little beyond it is much."""
_LOW_SHARES = np.array([NormalDist().cdf(depth) for depth in np.arange(-3, 0.1, 0.5)])


@dataclass(frozen=True)
class Points:
    """Rows in common coordinates."""

    numbers: np.ndarray
    """rows x numeric columns: signed spreads from the median. NaN is missing."""
    levels: np.ndarray
    """int32, rows x categorical columns: each category's place in its column; the last place is for unseen ones."""
    rarities: np.ndarray
    """rows x categorical columns: how far each category stands from any other."""

    def __getitem__(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.numbers[rows], self.levels[rows], self.rarities[rows])

    def __len__(self) -> int:
        return len(self.numbers)

    def without(self, places: np.ndarray) -> "Points":
        """With these columns of each row unknown. Places count the numeric columns, then the categorical ones."""
        count = self.numbers.shape[1]
        hidden = np.zeros((len(self), count + self.levels.shape[1]), bool)
        np.put_along_axis(hidden, places, True, axis=1)
        numbers = np.where(hidden[:, :count], np.nan, self.numbers)
        return Points(numbers, np.where(hidden[:, count:], np.int32(-1), self.levels), self.rarities)


@dataclass(frozen=True)
class Coordinates:
    numeric: np.ndarray
    """Positions of the numeric columns."""
    categorical: np.ndarray
    medians: np.ndarray
    spreads: np.ndarray
    knees: np.ndarray
    """How many spreads from its median each column's scale turns from linear to logarithmic."""
    low_ends: tuple[tuple[np.ndarray, np.ndarray], ...]
    """For each numeric column, a few values up to its median, and how far down a bell curve their ranks lie."""
    usual_times: dict[int, tuple[float, float]]
    """For the numeric columns that hold times, the range within which all are alike."""
    categories: tuple[np.ndarray, ...]
    """For each categorical column, its codes, sorted; NaN is a category of its own."""
    rarities: tuple[np.ndarray, ...]
    tail_shares: tuple[np.ndarray, ...]
    """For each category, the share of the rows whose category is at least as rare."""

    def place(self, rows: np.ndarray) -> Points:
        values = self.numbers_of(rows)
        numbers = values - self.medians
        for column, usual in self.usual_times.items():
            numbers[:, column] = _BEYOND_USUAL * (values[:, column] - values[:, column].clip(*usual))
        with np.errstate(over="ignore"):
            numbers /= self.spreads * self.knees
        np.arcsinh(numbers.clip(-1e30, 1e30, out=numbers), out=numbers)
        numbers *= self.knees
        # Amounts pile up against zero, so the least of them is hardly a spread below the median. Its rank tells more.
        for column, (ends, depths) in enumerate(self.low_ends):
            if column not in self.usual_times:
                own = numbers[:, column]
                np.minimum(own, np.interp(values[:, column], ends, depths, right=np.inf), out=own)
        shape = len(rows), len(self.categorical)
        levels, rarities = np.empty(shape, np.int32), np.empty(shape)
        for index, column in enumerate(self.categorical):
            levels[:, index] = places(self.categories[index], rows[:, column])
            rarities[:, index] = self.rarities[index][levels[:, index]]
        return Points(numbers, levels, rarities)

    def numbers_of(self, rows: np.ndarray) -> np.ndarray:
        return rows.take(self.numeric, axis=1) if len(self.categorical) else rows


def fit_coordinates(
    rows: np.ndarray, sample: np.ndarray, categorical: Sequence[int], times: Sequence[int]
) -> Coordinates:
    """Medians and spreads come from the sample; how rare a category is, from all the rows."""
    chosen = np.unique(np.asarray(categorical, np.int64))
    numeric = np.setdiff1d(np.arange(rows.shape[1]), chosen)
    numbers = sample.take(numeric, axis=1)
    medians = column_medians(numbers)
    spreads, knees = _scales(numbers, medians)
    if (flat := spreads == 0).any():
        spreads[flat], knees[flat] = _scales(rows[:, numeric[flat]], medians[flat])
    spreads = np.where(spreads > 0, spreads, least_spread(medians))
    counted = [np.unique(rows[:, column], return_counts=True) for column in chosen]
    categories = tuple(codes for codes, _ in counted)
    rarities, tail_shares = (tuple(of(counts) for _, counts in counted) for of in (_rarities, _tail_shares))
    low_ends = tuple(map(_low_end, np.sort(numbers, axis=0).T))
    usual = {int(column): _usual_range(numbers[:, column]) for column in np.flatnonzero(np.isin(numeric, times))}
    return Coordinates(numeric, chosen, medians, spreads, knees, low_ends, usual, categories, rarities, tail_shares)


def least_spread(centres: np.ndarray) -> np.ndarray:
    """What stands in for the spread of a column that never varied: small, so that any later change is odd."""
    return 1e-3 * np.where(centres != 0, np.abs(centres), 1.0)


def places(categories: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each code's place among sorted categories, or one past the last if it is not there."""
    found = np.searchsorted(categories, codes).clip(max=len(categories) - 1)
    same = (categories[found] == codes) | (np.isnan(codes) & np.isnan(categories[found]))
    return np.where(same, found, len(categories))


def _scales(numbers: np.ndarray, medians: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's spread (0 if it is constant) and knee, from the rows that depart from its median at all.

    The plain median deviation is 0 in a column of mostly zeros, and the standard deviation follows the very rows
    that are sought.
    """
    departures = np.abs(numbers - medians)
    present = np.maximum((~np.isnan(departures)).sum(axis=0), 1)
    departures[departures == 0] = np.nan
    departing = (~np.isnan(departures)).sum(axis=0)
    departures.sort(axis=0)
    middle, high = (departures[(share * departing).astype(int), np.arange(len(medians))] for share in (0.5, 0.85))
    # A bell curve has high / middle = 2.1 and stays nearly linear, so that a far value counts in full. A column with
    # a long tail of its own is squeezed, so that it cannot drown the others.
    knees = np.clip(4 * (2.2 * middle / high) ** 4, 0.5, 4)
    return np.nan_to_num(1.48 * middle * (departing / present) ** 0.25), np.nan_to_num(knees, nan=4)


def _usual_range(values: np.ndarray) -> tuple[float, float]:
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < 3:
        return -np.inf, np.inf
    edge = 1 + len(ordered) // 50
    low, high = ordered[edge], ordered[-1 - edge]
    return low - (high - low) / 10, high + (high - low) / 10


def _low_end(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ordered = ordered[~np.isnan(ordered)]
    if not len(ordered):
        return np.zeros(1), np.zeros(1)
    ends = np.unique(ordered[(_LOW_SHARES * (len(ordered) - 1)).astype(int)])
    ranks = (ordered.searchsorted(ends) + ordered.searchsorted(ends, "right")) / (2 * len(ordered))
    depths = np.array([NormalDist().inv_cdf(rank) for rank in ranks])
    return ends, depths - depths[-1]


def _rarities(counts: np.ndarray) -> np.ndarray:
    # Measured against the typical row's category: in a column of a thousand customers, no customer is rare.
    typical = (counts**2.0).sum() / counts.sum()
    return _CATEGORY_STEP * (typical / np.append(counts, 0.5)) ** 0.25


def _tail_shares(counts: np.ndarray) -> np.ndarray:
    ordered = np.sort(counts)
    # An unseen category is about as likely as the next one to be seen once.
    unseen = (counts == 1).sum() + 0.5
    return np.append(ordered.cumsum()[np.searchsorted(ordered, counts, "right") - 1], unseen) / counts.sum()
