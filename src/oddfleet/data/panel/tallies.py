"""Receipt lines as two summaries of bounded size: goods by entity and step, and habits by entity, hour and operator.

Every figure is a sum, so the summaries of any parts of the lines merge into that of the whole; but for what lies
across a cut, as a receipt may, and for the names that the bounds have dropped.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells.distinct import distinct
from oddfleet.data.cells.times import DAY_TICKS, to_ticks
from oddfleet.data.layout.settled import Layout

MOST_GOODS, MOST_OPERATORS = 64, 16
"""For one entity and step. The rest are added up in rows that have no name."""
STEP = ("entity", "slot")
GOODS = ("lines", "amount", "items")
COUNTS = ("lines", "sold", "voids", "refunds", "discounts", "receipts", "gaps", "round", "near_limit")
"""Lines of any kind; sold, voided, refunded and discounted lines; receipts with a sale; and of the receipts, those
after a gap in the numbers, with a round total, or with one just under a round limit."""
_NEAR = 0.97
_KEYS = {"entity": pl.String, "slot": pl.Int64}
_GOODS = {**_KEYS, "product": pl.String, "lines": pl.UInt32, "amount": pl.Float32, "items": pl.Float32}
_HABITS = {**_KEYS, "hour": pl.UInt8, "operator": pl.String, **dict.fromkeys(COUNTS, pl.UInt32)}


@dataclass(frozen=True)
class Tallies:
    """Lazy, so that a panel can carry more of them than fit in memory. They may hold other entities too."""

    goods: pl.LazyFrame
    """entity, slot, product and `GOODS`, of the lines that were sold."""
    habits: pl.LazyFrame
    """entity, slot, hour, operator and `COUNTS`."""
    layout: Layout

    def of(self, entities: Sequence[str]) -> "Tallies":
        wanted = pl.col("entity").is_in(pl.Series(entities, dtype=pl.String).implode())
        return replace(self, goods=self.goods.filter(wanted), habits=self.habits.filter(wanted))

    def without(self, steps: pl.DataFrame) -> "Tallies":
        """`steps` has an entity and a slot in each row."""
        goods, habits = (part.join(steps.lazy(), on=STEP, how="anti") for part in (self.goods, self.habits))
        return replace(self, goods=goods, habits=habits)

    @classmethod
    def none(cls, layout: Layout) -> "Tallies":
        return cls(pl.LazyFrame(schema=_GOODS), pl.LazyFrame(schema=_HABITS), layout)

    @classmethod
    def merged(cls, parts: Sequence["Tallies"]) -> "Tallies":
        goods = pl.concat(part.goods for part in parts).group_by(*STEP, "product").agg(pl.sum(*GOODS))
        return _bounded(goods.collect(), pl.concat(part.habits for part in parts).collect(), parts[0].layout)


def is_tallied(layout: Layout) -> bool:
    return layout.lines is not None and layout.lines.tallied


def tally(lines: pl.DataFrame, layout: Layout) -> Tallies:
    """Of typed lines."""
    ticks = to_ticks(lines["time"])
    hour = ticks % DAY_TICKS * 24 // DAY_TICKS if layout.step.dated else np.zeros(len(ticks))
    blank = {"product": pl.lit(None, pl.String), "operator": pl.lit(None, pl.String)}
    lines = lines.with_columns(
        slot=layout.step.slots(ticks),
        hour=hour.astype(np.uint8),
        sold=~pl.col("refunded") & ~pl.col("voided") & pl.col("amount").is_not_null(),
        **{name: value for name, value in blank.items() if name not in lines},
    )
    sold = lines.lazy().filter("sold", pl.col("product").is_not_null())
    goods = sold.group_by(*STEP, "product").agg(pl.len().alias("lines"), pl.sum("amount", "items"))
    keys = *STEP, "hour", "operator"
    by_line = lines.group_by(keys).agg(
        lines=pl.len(), sold=pl.sum("sold"), voids=pl.sum("voided"), refunds=pl.sum("refunded"),
        discounts=(pl.col("discounted") & pl.col("sold")).sum(),
    )  # fmt: skip
    by_receipt = _receipts(lines).group_by(keys).agg(pl.sum(*COUNTS[5:])).collect()
    return _bounded(goods.collect(), pl.concat([by_line, by_receipt], how="diagonal"), layout)


def _receipts(lines: pl.DataFrame) -> pl.LazyFrame:
    """A row for each receipt. A voided one keeps its number, and so leaves no gap."""
    total, rows = pl.col("amount") * pl.col("sold"), lines.lazy()
    if "receipt" in lines:
        names, codes = distinct(lines["receipt"])
        numbers = names.cast(pl.String).str.extract(r"(\d{1,18})\D*$").cast(pl.Int64, strict=False)
        receipts = rows.with_columns(receipt=codes, total=total).group_by(*STEP, "receipt")
        rows = receipts.agg(pl.min("hour", "operator"), pl.sum("total"), pl.max("sold"))
        rows = rows.with_columns(number=pl.lit(numbers).gather("receipt")).sort(*STEP, "number", "receipt")
        follows = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in STEP)
        rows = rows.with_columns(gaps=(follows & (pl.col("number").diff() > 1)).fill_null(False))
    else:
        rows = rows.with_columns(total=total, gaps=False)
    # Round figures go in halves of the leading digit: 10, 15, 20 and so on to 100, 150, 200.
    total = pl.col("total").round(2)
    halves = total / (pl.lit(10.0).pow(total.log10().floor()) / 2)
    exact = (halves - halves.round()).abs() < 1e-9
    return rows.with_columns(
        receipts="sold", round=(total >= 10) & exact, near_limit=(total >= 10) & ~exact & (halves >= _near(halves))
    )


def _near(halves: pl.Expr) -> pl.Expr:
    limit = halves.ceil()
    return pl.max_horizontal(_NEAR * limit, limit - 0.2)


def _bounded(goods: pl.DataFrame, habits: pl.DataFrame, layout: Layout) -> Tallies:
    goods = goods.with_columns(pl.col("amount", "items").cast(pl.Float64).round(6))
    if len(dropped := _beyond(goods, "product", MOST_GOODS, ["lines", "amount"])):
        rest = goods[dropped].group_by(STEP).agg(pl.sum(*GOODS))
        goods = pl.concat([goods.filter(~np.isin(np.arange(len(goods)), dropped, kind="table")), rest], how="diagonal")
    if habits["operator"].n_unique() > MOST_OPERATORS:
        operators = habits.group_by(*STEP, "operator").agg(pl.sum("lines"))
        if len(dropped := _beyond(operators, "operator", MOST_OPERATORS, ["lines"])):
            rare = operators[dropped].select(*STEP, "operator", rare=True)
            habits = habits.join(rare, on=[*STEP, "operator"], how="left")
            habits = habits.with_columns(operator=pl.when(pl.col("rare").is_null()).then("operator"))
    habits = habits.group_by(*STEP, "hour", "operator").agg(pl.sum(*COUNTS))
    return Tallies(_kept(goods, _GOODS), _kept(habits, _HABITS), layout)


def _kept(rows: pl.DataFrame, schema: dict[str, Any]) -> pl.LazyFrame:
    """An entity's rows lie together, so that a file gives them without being read whole."""
    return rows.sort("entity").lazy().select(pl.col(name).cast(kind) for name, kind in schema.items())


def _beyond(rows: pl.DataFrame, name: str, most: int, weights: list[str]) -> np.ndarray:
    """The rows of crowded steps that have no name, or are not among the `most` that weigh most."""
    crowded = rows.with_row_index().filter(pl.len().over(STEP) > most)
    order = [*STEP, pl.col(name).is_not_null(), *weights, name]
    crowded = crowded.sort(order, descending=[False, False, *[True] * (1 + len(weights)), False])
    return crowded.filter(pl.int_range(pl.len()).over(STEP) >= most)["index"].to_numpy()
