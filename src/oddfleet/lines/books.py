"""A panel's tallies as one book for each entity: plain arrays, in order of time."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
import polars as pl

from oddfleet.data.cells.distinct import distinct
from oddfleet.data.cells.text import as_text, tidied
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.span import first_slot
from oddfleet.data.panel.tallies import COUNTS, Tallies
from oddfleet.lines.kinds import Kinds
from oddfleet.lines.terms import terms_of

BATCH_ROWS = 2_000_000
"""Rows of tallies that are in memory at once."""


@dataclass(frozen=True)
class Goods:
    """A row for each step and product."""

    step: np.ndarray
    product: np.ndarray
    """A place in the book's `products`."""
    terms: np.ndarray
    lines: np.ndarray
    amount: np.ndarray
    items: np.ndarray

    def __len__(self) -> int:
        return len(self.step)

    def take(self, rows: np.ndarray | slice) -> "Goods":
        return Goods(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Shifts:
    """A row for each step, hour and operator."""

    step: np.ndarray
    hour: np.ndarray
    operator: np.ndarray
    """A place in the book's `operators`, or -1."""
    counts: np.ndarray
    """Rows x `COUNTS`."""

    def __len__(self) -> int:
        return len(self.step)

    def count(self, name: str) -> np.ndarray:
        return self.counts[:, COUNTS.index(name)]


@dataclass(frozen=True)
class Book:
    entity: str
    trade: str | None
    goods: Goods
    shifts: Shifts
    products: pl.Series
    operators: pl.Series


@dataclass(frozen=True)
class Reading:
    """How tallies become books."""

    stride: int
    """The calendar's times in a step."""
    trade: str | None = None
    """The attribute that holds it."""
    kinds: Kinds | None = None

    def terms(self, names: pl.Series) -> np.ndarray:
        terms = terms_of(names)
        if self.kinds:
            terms[:, -1] = self.kinds.of(names)
        return terms

    def batches(self, panel: Panel) -> Iterator[list[Book]]:
        """The books of the panel's entities, in its order. Exempt steps are left out."""
        batch = np.cumsum(sizes_of(panel)) // BATCH_ROWS
        for start, stop in pairwise([*np.unique(batch, return_index=True)[1], len(panel)]):
            yield self.books(panel.take(slice(start, stop)))

    def books(self, panel: Panel) -> list[Book]:
        tallies = _tallies(panel)
        (goods, products), (shifts, operators) = (
            self._rows(panel, rows, name) for rows, name in ((tallies.goods, "product"), (tallies.habits, "operator"))
        )
        terms, trades = self.terms(products), self._trades(panel)
        step, product, lines, amount, items = (
            goods[name].to_numpy() for name in ("step", "code", "lines", "amount", "items")
        )
        operator = np.where(shifts["code"].to_numpy() < operators.count(), shifts["code"].cast(pl.Int32), -1)
        shift = shifts["step"].to_numpy(), shifts["hour"].to_numpy(), operator
        counts = shifts.select(pl.col(COUNTS).cast(pl.Float32)).to_numpy(order="c")
        sold, worked = (np.searchsorted(rows["row"].to_numpy(), np.arange(len(panel) + 1)) for rows in (goods, shifts))
        books = []
        for at, entity in enumerate(panel.entities):
            own, hours = slice(*sold[at : at + 2]), slice(*worked[at : at + 2])
            its_goods = Goods(step[own], product[own], terms[product[own]], lines[own], amount[own], items[own])
            its_shifts = Shifts(*(column[hours] for column in (*shift, counts)))
            books.append(Book(entity, trades[at], its_goods, its_shifts, products, operators))
        return books

    def _rows(self, panel: Panel, rows: pl.LazyFrame, name: str) -> tuple[pl.DataFrame, pl.Series]:
        """With each entity's `row` in the panel, its `step`, and the `code` of the name among the distinct ones."""
        time = pl.col("slot") - first_slot(panel.calendar, _tallies(panel).layout.step)
        row = pl.col("entity").cast(pl.Enum(panel.entities.tolist())).to_physical().cast(pl.Int64)
        frame = rows.filter(time.is_between(0, len(panel.calendar) - 1)).with_columns(row=row, time=time)
        found = frame.drop("entity", "slot").collect()
        if panel.exempt is not None:
            found = found.filter(~panel.exempt[found["row"].to_numpy(), found["time"].to_numpy()])
        names, codes = distinct(found[name])
        found = found.drop(name).with_columns(code=codes.astype(np.int64), step=pl.col("time") // self.stride)
        within = pl.col("row") * len(panel.calendar) + pl.col("time")
        within = within * 24 + pl.col("hour") if "hour" in found else within
        return found.sort(within * len(names) + pl.col("code")), names

    def _trades(self, panel: Panel) -> list[str | None]:
        if self.trade is None or self.trade not in panel.attributes:
            return [None] * len(panel)
        return [trade or None for trade in tidied(as_text(panel.attributes[self.trade])).str.to_lowercase()]


def sizes_of(panel: Panel) -> np.ndarray:
    """How many rows of tallies each entity has."""
    tallies = _tallies(panel)
    rows = pl.concat(part.select("entity") for part in (tallies.goods, tallies.habits))
    sizes = dict(rows.group_by("entity").len().collect(engine="streaming").iter_rows())
    return np.array([sizes.get(entity, 0) for entity in panel.entities], np.int64)


def _tallies(panel: Panel) -> Tallies:
    assert panel.tallies is not None
    return panel.tallies.of(panel.entities.tolist())
