"""What the disk and Spark have in common: a table of raw rows that is never held whole."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np
import polars as pl

from oddfleet.data.files.frames import flat
from oddfleet.data.files.table import Table

COUNT = "\0rows"
FILE = "\x1ffile"
"""Each row's place among the input's files."""
T = TypeVar("T")


@dataclass(frozen=True)
class Origin:
    """Where raw rows come from. With it, any of them become the table that the ordinary reader would have given."""

    like: Table
    stems: tuple[str, ...] = ()

    def table(self, rows: pl.DataFrame) -> Table:
        parts: tuple[tuple[str, int], ...] = ()
        if FILE in rows:
            rows = rows if rows[FILE].is_sorted() else rows.sort(FILE, maintain_order=True)
            sizes = np.bincount(rows[FILE].to_numpy(), minlength=len(self.stems))
            parts, rows = tuple(zip(self.stems, sizes.tolist(), strict=True)), rows.drop(FILE)
        return replace(self.like, frame=flat(rows).frame, notes=(), parts=parts)


class LargeTable(Protocol):
    origin: Origin

    def glimpse(self) -> pl.DataFrame:
        """Some thousands of rows, from all over the table."""

    def counts(self, columns: Sequence[str], filled: Sequence[str] = ()) -> pl.DataFrame:
        """The distinct values of `columns`, and in COUNT their numbers of rows: of those with any of `filled`."""

    def rows_of(self, ids: pl.DataFrame) -> pl.DataFrame:
        """The rows whose id columns have these values."""

    def map(self, function: Callable[[pl.DataFrame], T]) -> Iterable[T]:
        """The function's result on each batch of rows, cut anywhere."""
