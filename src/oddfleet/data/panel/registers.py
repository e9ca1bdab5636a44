"""Running totals, such as meter dials and error counters, as what was added since the reading before."""

import numpy as np
import polars as pl

_BINARY_TOPS = np.array([2.0**8, 2.0**16, 2.0**24, 2.0**31, 2.0**32])
_LEAST_MOVES = 8
# How many times an entity's high usual step a step may be, for a rollover or a reset to explain a fall.
_PLAUSIBLE = 5


def is_register(entities: np.ndarray, values: np.ndarray) -> bool:
    """Does it only rise, but for falls most of the way to zero? Rows are in order of entity and time."""
    known = ~np.isnan(values)
    entities, values = entities[known], values[known]
    same = entities[1:] == entities[:-1]
    before, after = values[:-1][same], values[1:][same]
    rises, falls = np.count_nonzero(after > before), np.count_nonzero(after < before)
    slips = np.count_nonzero((after < before) & (after > 0.5 * before))
    if rises < _LEAST_MOVES or slips > 0.02 * rises or falls > rises / 3:
        return False
    # A counter that is often reset waits where it is between its moves; an amount goes back to zero.
    waits = np.count_nonzero((after == before) & (after > 0))
    return bool(falls <= rises / 9 or waits > 2 * rises)


def increments(entities: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each reading less the one before, and where it fell. Rows are in order of entity and time, with no NaN.

    A fall is a rollover or a reset if that gives a plausible step. Otherwise it, and the jump back from a lone false
    reading, are absent.
    """
    before = np.r_[np.nan, np.where(entities[1:] == entities[:-1], values[:-1], np.nan)][: len(values)]
    steps = values - before
    fell = np.flatnonzero(steps < 0)
    if len(fell):
        rises = pl.DataFrame({"entity": entities, "step": steps}).filter(
            pl.col("step") > 0, pl.col("step").is_not_nan()
        )
        usual = rises.group_by("entity").agg(pl.col("step").quantile(0.9, "lower"))
        high = np.zeros(int(entities.max()) + 1)
        high[usual["entity"].to_numpy()] = _PLAUSIBLE * usual["step"].to_numpy()
        limit, old, new = high[entities[fell]], before[fell], values[fell]
        decimal_top = 10 ** (np.floor(np.log10(np.maximum(old, 1))) + 1)
        binary_top = _BINARY_TOPS[np.minimum(np.searchsorted(_BINARY_TOPS, old, "right"), len(_BINARY_TOPS) - 1)]
        top = np.where(
            (binary_top > old) & (binary_top < decimal_top) & (binary_top - old + new <= limit), binary_top, decimal_top
        )
        rolled = (top - old + new <= limit) & (top >= 256) & (new >= 0)
        following = np.r_[steps, np.nan][fell + 1]
        false_low = (following > limit) & (new + following >= old)
        climb = np.r_[np.nan, steps][fell]
        false_high = (climb > limit) & (new >= old - climb)
        reset = (new <= limit) & (new >= 0) & (new <= 0.5 * old)
        steps[fell] = np.select([false_low | false_high, rolled, reset], [np.nan, top - old + new, new], np.nan)
        steps[fell[false_low] + 1] = np.nan
        steps[fell[false_high] - 1] = np.nan
    # Subtraction leaves noise in the last digits, which would hide the readings' true precision.
    scale = 10.0 ** (13 - np.ceil(np.log10(np.maximum(np.fmax(np.abs(values), np.abs(before)), 1e-9))))
    return np.round(steps * scale) / scale, fell
