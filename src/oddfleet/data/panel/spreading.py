"""Amounts that cover a stretch of time, as on a bill or between two readings of a dial, shared among its steps."""

import numpy as np
import polars as pl

from oddfleet.data.cells.distinct import blocks
from oddfleet.data.cells.times import DAY_TICKS
from oddfleet.data.layout.settled import Layout

_DECIMALS = 6
_LONG_GAP = 4
"""Shorter ones are common on a poor line, and setting their days aside would leave little to judge."""


def shared_out(
    entities: np.ndarray, since: np.ndarray, until: np.ndarray, amounts: np.ndarray, starts: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """`count` entities x steps: each step's part of the amounts, and the share of its time that they cover.

    `starts` has the first tick of each step, and of the one after. Rows are in order of entity and time.
    A part is never a round number, if only by its last bit, so that `is_spread` knows it in a stored history too.
    """
    length = len(starts) - 1
    sums, covered = np.zeros(count * length), np.zeros(count * length)
    parts = np.zeros(count * length, bool)
    for block in blocks(len(amounts)):
        begin, end = since[block], until[block]
        first = np.maximum(np.searchsorted(starts, begin, "right") - 1, 0)
        sizes = np.maximum(np.minimum(np.searchsorted(starts, end), length) - first, 0)
        row = np.repeat(np.arange(len(sizes)), sizes)
        step = first[row] + np.arange(len(row)) - (np.cumsum(sizes) - sizes)[row]
        overlap = np.minimum(end[row], starts[step + 1]) - np.maximum(begin[row], starts[step])
        cells = entities[block][row].astype(np.int64) * length + step
        np.add.at(sums, cells, amounts[block][row] * (overlap / (end - begin)[row]))
        np.add.at(covered, cells, overlap)
        parts[cells[sizes[row] > 1]] = True
    sums = np.where(parts & (sums == sums.round(_DECIMALS)) & (sums != 0), np.nextafter(sums, np.inf), sums)
    return sums.reshape(count, length), covered.reshape(count, length) / np.diff(starts)


def is_part(values: np.ndarray) -> np.ndarray:
    """Of amounts that were shared out: those that are not one whole reading."""
    return np.asarray(values != values.round(_DECIMALS))


def is_spread(values: np.ndarray, least: int = 2) -> np.ndarray:
    """Along the last axis of a dial's use: at `least` so many equal parts of one difference. Repeats are not."""
    count = max(values.shape[-1] - least + 1, 0)
    begins, spread = is_part(values[..., :count]), np.zeros(values.shape, bool)
    for later in range(1, least):
        begins &= np.isclose(values[..., later : later + count], values[..., :count], 1e-12, 0)
    for later in range(least):
        spread[..., later : later + count] |= begins
    return spread


def with_gaps_exempt(exempt: np.ndarray | None, values: np.ndarray, layout: Layout) -> np.ndarray | None:
    """Where dials are read at every step, a gap's even parts would look like a stuck meter, so they are no evidence."""
    if (
        not layout.cumulative[0]
        or layout.reading_step is None
        or not (gaps := is_spread(values[:, 0], _LONG_GAP)).any()
    ):
        return exempt
    return gaps if exempt is None else gaps | exempt


def through_the_day(ticks: np.ndarray, dated: bool) -> np.ndarray:
    """When the periods end that end at these times: a bare date or a step's number includes its day or step."""
    return ticks + (DAY_TICKS * (not (ticks % DAY_TICKS).any()) if dated else 1)


def bill_starts(entities: np.ndarray, until: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """Each bill runs from the row before, even an empty one. An entity's first is as long as its others usually are."""
    frame = pl.DataFrame({"entity": entities, "until": until, "empty": np.isnan(amounts)})
    gap = pl.col("until").diff().over("entity")
    # An empty row on the day after a bill only says that the next one follows it at once.
    follows = (pl.col("empty") & (gap <= DAY_TICKS)).fill_null(False)
    frame = frame.with_columns(gap=gap + pl.when(follows).then(gap).otherwise(0).shift(fill_value=0))
    usual = pl.col("gap").filter(~pl.col("empty")).median().over("entity").fill_null(30 * DAY_TICKS)
    return frame.select(pl.col("until") - pl.col("gap").fill_null(usual.cast(pl.Int64))).to_series().to_numpy()
