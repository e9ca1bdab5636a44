"""What a visit is worth: the probability of a case, times the units at stake, times their price."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from oddfleet.data.notes import listed, quoted
from oddfleet.errors import InputError
from oddfleet.fleet.ranking import RECOVERY, attributes_of, site_name

Price = float | str


def checked_price(value: Price | None, visit_cost: float | None, sort: str) -> Price | None:
    """A number, if `value` is one in any spelling that Python reads; else the name of a column."""
    if value is None:
        if visit_cost is not None or sort == "recovery":
            option = "--sort recovery" if visit_cost is None else "--visit-cost"
            raise InputError(f"{option} needs --value: the price of a unit, or the column of the sites that has it")
        return None
    if visit_cost is not None and not 0 <= visit_cost < math.inf:
        raise InputError(f"--visit-cost is what one visit costs: give 0 or more, not {visit_cost}")
    try:
        price = float(value)
    except ValueError:
        return str(value).strip()
    if not 0 < price < math.inf:
        raise InputError(f"--value is the price of a unit: give a number above 0, not {value}")
    return price


def prices_in(attributes: pl.DataFrame, value: Price) -> float | pl.Series:
    if not isinstance(value, str):
        return value
    wanted = value.casefold(), site_name(value).casefold()
    column = next((column for column in attributes.iter_columns() if column.name.casefold() in wanted), None)
    if column is None:
        raise InputError(
            f"--value {quoted(value)} is neither a number, such as 0.25, nor a column with one value for each entity; "
            f"those are: {listed(attributes.columns) or 'none'}"
        )
    prices = column.cast(pl.Float64, strict=False).fill_nan(None)
    if len(odd := column.filter(prices.is_null() & (not column.dtype.is_numeric()) | (prices < 0)).drop_nulls()):
        raise InputError(f"--value: column {quoted(column.name)} has {quoted(str(odd[0]))}, which is no price")
    return prices


def with_recovery(scored: pl.DataFrame, settings: Mapping[str, Any]) -> pl.DataFrame:
    """Before the visit's cost. An excess is at stake only in a scan for rises. Null where a part is not known."""
    if (value := settings.get("value")) is None:
        return scored
    at_stake = pl.col("shortfall").fill_nan(None) * (-1 if settings.get("direction") == "high" else 1)
    recovery = pl.col("probability") * at_stake.clip(0).abs() * prices_in(attributes_of(scored), value)
    return scored.with_columns(recovery.round(2).alias(RECOVERY))
