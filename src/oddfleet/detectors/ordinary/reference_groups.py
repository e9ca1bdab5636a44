"""How far a row is from its nearest match in each of many small groups of reference rows.

The mean over the groups behaves like a smooth k-th neighbour distance, at a fixed cost per row.
"""

from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.ordinary.coordinates import Points
from oddfleet.parallel import kernel

GROUPS = 64
_BLOCK = 8


@dataclass(frozen=True)
class ReferenceGroups:
    """Weighted numbers, levels and squared rarities of the references. Reference i belongs to group i % GROUPS."""

    by_row: tuple[np.ndarray, ...]
    by_column: tuple[np.ndarray, ...]
    weights: np.ndarray
    """For the numeric columns, then the categorical ones."""

    def match(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Each row's mean distance, and its nearest reference in each group.

        A missing number adds no distance. One exact copy in a group is passed over: a row is not its own neighbour.
        """
        return _match(*_weighted(points, self.weights), *self.by_column)

    def gaps(self, points: Points, matches: np.ndarray) -> np.ndarray:
        """rows x columns: the squared distance to the matches that each column accounts for."""
        gaps = np.nan_to_num(_gaps(*_weighted(points, self.weights), *self.by_row, matches), copy=False)
        return np.delete(gaps, slice(points.numbers.shape[1], self.by_row[0].shape[1]), axis=1)


def group_references(points: Points, drawn: np.ndarray, weights: np.ndarray) -> ReferenceGroups:
    numbers, levels, squares = _weighted(points, weights)
    by_row = np.nan_to_num(numbers, copy=False)[drawn], levels[drawn], squares[drawn]
    return ReferenceGroups(by_row, tuple(np.ascontiguousarray(part.T) for part in by_row), weights)


def _weighted(points: Points, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = points.numbers.shape[1]
    numbers = np.zeros((len(points), -(-count // 4) * 4), np.float32)
    np.multiply(points.numbers, weights[:count], out=numbers[:, :count], casting="same_kind")
    squares = np.ascontiguousarray((points.rarities * weights[count:]) ** 2, np.float32)
    return numbers, np.ascontiguousarray(points.levels), squares


@kernel(reorder=True)
def _match(
    numbers: np.ndarray,
    levels: np.ndarray,
    rarities: np.ndarray,
    their_numbers: np.ndarray,
    their_levels: np.ndarray,
    their_rarities: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    references = their_numbers.shape[1]
    distances, matches = np.empty(len(numbers)), np.empty((len(numbers), GROUPS), np.int32)
    squares, best, copies = (
        np.empty((_BLOCK, references), np.float32),
        np.empty(GROUPS, np.float32),
        np.empty(GROUPS, np.int32),
    )
    zero, far = np.float32(0), np.float32(1e30)
    for first in range(0, len(numbers), _BLOCK):
        size = min(_BLOCK, len(numbers) - first)
        for slot in range(size):
            for other in range(references):
                squares[slot, other] = zero
        # A few columns of the references stay in the cache while a block of rows meets them.
        for quad in range(len(their_numbers) // 4):
            i = 4 * quad
            for slot in range(size):
                row = first + slot
                a, b, c, d = numbers[row, i], numbers[row, i + 1], numbers[row, i + 2], numbers[row, i + 3]
                for other in range(references):
                    w = a - their_numbers[i, other] if a == a else zero
                    x = b - their_numbers[i + 1, other] if b == b else zero
                    y = c - their_numbers[i + 2, other] if c == c else zero
                    z = d - their_numbers[i + 3, other] if d == d else zero
                    squares[slot, other] += w * w + x * x + y * y + z * z
        for column in range(len(their_levels)):
            for slot in range(size):
                level, rarity = levels[first + slot, column], rarities[first + slot, column]
                for other in range(references):
                    apart = rarity + their_rarities[column, other]
                    squares[slot, other] += apart if level != their_levels[column, other] else zero
        for slot in range(size):
            found = matches[first + slot]
            for group in range(GROUPS):
                best[group], copies[group], found[group] = far, 0, group
            for member in range(references // GROUPS):
                for group in range(GROUPS):
                    other = member * GROUPS + group
                    square, least, seen, match = squares[slot, other], best[group], copies[group], found[group]
                    closer = (square < least) & ((square > zero) | (seen > 0))
                    best[group], found[group] = square if closer else least, other if closer else match
                    copies[group] = seen + (square == zero)
            total = 0.0
            for group in range(GROUPS):
                total += np.sqrt(best[group]) if best[group] < far else 0.0
            distances[first + slot] = total / GROUPS
    return distances, matches


@kernel(reorder=True)
def _gaps(
    numbers: np.ndarray,
    levels: np.ndarray,
    rarities: np.ndarray,
    their_numbers: np.ndarray,
    their_levels: np.ndarray,
    their_rarities: np.ndarray,
    matches: np.ndarray,
) -> np.ndarray:
    count = numbers.shape[1]
    gaps = np.zeros((len(numbers), count + levels.shape[1]), np.float32)
    for row in range(len(numbers)):
        of_numbers, of_levels = gaps[row, :count], gaps[row, count:]
        for other in matches[row]:
            for column in range(count):
                of_numbers[column] += (numbers[row, column] - their_numbers[other, column]) ** 2
            for column in range(levels.shape[1]):
                if levels[row, column] != their_levels[other, column]:
                    of_levels[column] += rarities[row, column] + their_rarities[other, column]
    return gaps
