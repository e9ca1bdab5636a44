"""A column as its distinct values and a code per row, so that slow work is done once per value."""

import numpy as np
import polars as pl

_LOOKUP_SIZE = 1 << 24
_BLOCK = 1 << 17


def blocks(length: int) -> list[slice]:
    """Work on long columns goes block by block: fresh memory for whole copies costs more than the work itself."""
    return [slice(start, start + _BLOCK) for start in range(0, length, _BLOCK)]


def distinct(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct values, and each row's place among them. A null is a value, and comes last."""
    values = column.unique().sort(nulls_last=True)
    known = values.drop_nulls()
    if known.is_empty():
        return values, np.zeros(len(column), np.uint32)
    if column.dtype == pl.String:
        return values, column.cast(pl.Enum(known)).to_physical().cast(pl.UInt32).fill_null(len(known)).to_numpy()
    physical = column.to_physical()
    if physical.dtype.is_integer() and physical.dtype not in (pl.UInt64, pl.Int128) and not column.has_nulls():
        numbers = known.to_physical().to_numpy().astype(np.int64)
        low = int(numbers.min()) if numbers.min() < 0 or numbers.max() >= _LOOKUP_SIZE else 0
        stride = max(1, int(np.gcd.reduce(numbers - low))) if low else 1
        if (size := (int(numbers.max()) - low) // stride + 1) <= _LOOKUP_SIZE:
            lookup = np.zeros(size, np.uint16 if len(numbers) < 1 << 16 else np.uint32)
            lookup[(numbers - low) // stride] = np.arange(len(numbers))
            codes = np.empty(len(column), lookup.dtype)
            for block in blocks(len(column)):
                rows = physical[block].to_numpy().astype(np.int64, copy=False)
                lookup.take((rows - low) // stride if low else rows, out=codes[block], mode="clip")
            return values, codes
    places = pl.int_range(len(values), dtype=pl.UInt32, eager=True)
    return values, physical.replace_strict(values.to_physical(), places).to_numpy()


def spread(column: pl.Series, size: int) -> pl.Series:
    """About `size` values from all along a column, without nulls."""
    if len(column) <= size:
        return column.drop_nulls()
    picked = column.gather_every(max(1, len(column) // size) | 1).drop_nulls()
    return picked if len(picked) >= min(size // 4, len(column)) else column.drop_nulls().head(size)


def share(found: pl.Series) -> float:
    """The share of a boolean column's values that are true; 0 if it has none."""
    return float(found.sum()) / max(1, found.count())


def combined(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """One number for each pair of codes; `size` bounds the second."""
    pairs = np.multiply(first, size, dtype=np.int64)
    pairs += second
    return pairs


def any_repeated(first: np.ndarray, second: np.ndarray, size: int) -> bool:
    """Does a pair of codes come twice? `size` bounds the second."""
    pairs = (int(first.max(initial=0)) + 1) * size
    if pairs > 16 * len(first):
        return pl.Series(combined(first, second, size)).n_unique() < len(first)
    seen = np.zeros(pairs, bool)
    for block in blocks(len(first)):
        seen[combined(first[block], second[block], size)] = True
    return bool(np.count_nonzero(seen) < len(first))


def ordered_sums(groups: np.ndarray, values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's sum and count, without NaN. Adding in order of size makes even the last bit ignore row order."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    groups = groups[order]
    return np.bincount(groups, values[order], size).astype(float, copy=False), np.bincount(groups, minlength=size)
