"""Mixed rows as small whole numbers, for the methods that count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.isolation_trees import column_medians
from oddfleet.detectors.ordinary.coordinates import places
from oddfleet.detectors.sampling import column_spans
from oddfleet.selection.information import equal_bins


@dataclass(frozen=True)
class ColumnBins:
    """Numbers fall in equal bins, and a missing one in its median's. Categories have one more code, for unseen ones."""

    count: int
    spans: tuple[np.ndarray, np.ndarray]
    medians: np.ndarray
    categories: dict[int, np.ndarray]
    sizes: np.ndarray
    """The number of codes in each column."""

    def codes(self, rows: np.ndarray) -> np.ndarray:
        codes = equal_bins(np.where(np.isnan(rows), self.medians, rows), *self.spans, self.count)
        for column, categories in self.categories.items():
            codes[:, column] = places(categories, rows[:, column])
        return codes


def fit_bins(
    sample: np.ndarray, count: int, categorical: Sequence[int], most_categories: int | None = None
) -> ColumnBins:
    """Categories past the commonest `most_categories` share the code of the unseen ones."""
    categories, sizes = {}, np.full(sample.shape[1], count)
    for column in categorical:
        codes, counts = np.unique(sample[:, column], return_counts=True)
        categories[column] = np.sort(codes[np.argsort(-counts, kind="stable")[:most_categories]])
        sizes[column] = len(categories[column]) + 1
    return ColumnBins(count, column_spans(sample), column_medians(sample[:4096]), categories, sizes)
