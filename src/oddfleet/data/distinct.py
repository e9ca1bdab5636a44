"""A column as its distinct values and a code per row, so that slow work is done once per value."""

import numpy as np
import polars as pl

_LOOKUP_SIZE = 1 << 24


def distinct(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct values, and each row's place among them. A null is a value, and comes last."""
    values = column.unique().sort(nulls_last=True)
    known = values.drop_nulls()
    if known.is_empty():
        return values, np.zeros(len(column), np.uint32)
    if column.dtype == pl.String:
        codes = column.cast(pl.Enum(known)).to_physical().cast(pl.UInt32)
        return values, codes.fill_null(len(known)).to_numpy()
    physical = column.to_physical()
    if physical.dtype.is_integer() and physical.dtype not in (pl.UInt64, pl.Int128) and not column.has_nulls():
        numbers = known.to_physical().to_numpy().astype(np.int64)
        low = int(numbers.min()) if numbers.min() < 0 or numbers.max() >= _LOOKUP_SIZE else 0
        stride = max(1, int(np.gcd.reduce(numbers - low))) if low else 1
        if (size := (int(numbers.max()) - low) // stride + 1) <= _LOOKUP_SIZE:
            lookup = np.zeros(size, np.uint32)
            lookup[(numbers - low) // stride] = np.arange(len(numbers))
            rows = physical.to_numpy()
            return values, lookup[(rows.astype(np.int64, copy=False) - low) // stride if low else rows]
    places = pl.int_range(len(values), dtype=pl.UInt32, eager=True)
    return values, physical.replace_strict(values.to_physical(), places).to_numpy()


def spread(column: pl.Series, size: int) -> pl.Series:
    """About `size` values from all along a column, without nulls."""
    picked = column.gather_every(max(1, len(column) // size) | 1).drop_nulls()
    return picked if len(picked) >= min(size // 4, len(column)) else column.drop_nulls().head(size)


def combined(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """One number for each pair of codes; `size` bounds the second."""
    pairs = np.multiply(first, size, dtype=np.int64)
    pairs += second
    return pairs


def any_repeated(keys: np.ndarray, size: int) -> bool:
    """Does a key, from `range(size)`, come twice?"""
    if (keys[1:] > keys[:-1]).all():
        return False
    if size > 16 * len(keys):
        return pl.Series(keys).n_unique() < len(keys)
    seen = np.zeros(size, bool)
    seen[keys] = True
    return bool(np.count_nonzero(seen) < len(keys))


def ordered_sums(groups: np.ndarray, values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's sum and count, without NaN. Adding in order of size makes even the last bit ignore row order."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    groups = groups[order]
    return np.bincount(groups, values[order], size).astype(float, copy=False), np.bincount(groups, minlength=size)
