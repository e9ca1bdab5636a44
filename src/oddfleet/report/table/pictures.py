"""Where a blamed cell stands among its column's values, as plain data for a small picture."""

from typing import Any

import numpy as np

from oddfleet.detectors.columns import TableColumn

BARS = 30
COMMONEST = 3
"""The categories that are named besides the seen and the expected one."""


class Categories:
    def __init__(self, values: np.ndarray, column: TableColumn) -> None:
        self.column, self.missing = column, len(column.categories)
        self.counts = np.bincount(np.nan_to_num(values, nan=self.missing).astype(int), minlength=self.missing + 1)
        self.commonest = [code for code in np.argsort(-self.counts, kind="stable")[:COMMONEST] if self.counts[code]]

    def picture(self, seen: float, expected: float) -> dict[str, Any]:
        marks = {int(expected): "expected"} if expected == expected else {}
        marks[int(seen) if seen == seen else self.missing] = "seen"
        codes = np.array(sorted({*self.commonest, *marks}, key=lambda code: (-self.counts[code], code)))
        names = self.column.texts(np.where(codes == self.missing, np.nan, codes))
        return {
            "name": self.column.name,
            "categories": [(name, self.counts[code], marks.get(code)) for name, code in zip(names, codes, strict=True)],
            "others": np.count_nonzero(self.counts) - np.count_nonzero(self.counts[codes]),
        }


class Histogram:
    def __init__(self, values: np.ndarray, column: TableColumn) -> None:
        present, self.column = values[~np.isnan(values)], column
        self.low, self.high = (float(present.min()), float(present.max())) if len(present) else (0.0, 0.0)
        self.logged = column.kind == "number" and self.low > 0 and self.high > 20 * np.median(present)
        self.counts = np.bincount(self._bar(present), minlength=BARS)

    def picture(self, seen: float, expected: float) -> dict[str, Any]:
        marks = {"seen": seen, "expected": expected}
        return {
            "name": self.column.name,
            "logged": self.logged,
            "counts": self.counts,
            "ends": self.column.texts(np.array([self.low, self.high]), 3).to_list(),
            "marks": {mark: self._bar(np.array(value)) for mark, value in marks.items() if value == value},
        }

    def _bar(self, values: np.ndarray) -> np.ndarray:
        scale = np.log if self.logged else np.asarray
        low, high, along = scale(self.low), scale(self.high), scale(values.clip(self.low, self.high))
        return ((along - low) / (high - low or 1) * BARS).clip(0, BARS - 1).astype(int)


def spread_of(values: np.ndarray, column: TableColumn) -> Categories | Histogram:
    return Categories(values, column) if column.categories else Histogram(values, column)
