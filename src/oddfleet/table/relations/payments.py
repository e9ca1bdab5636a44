"""Rows that are one payment: made twice, or split to stay under a limit. This needs a date, a party and an amount."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.detectors.sampling import sample_rows
from oddfleet.table.causes import CellCause, Departures, Repeated, Split
from oddfleet.table.encoding import Encoded
from oddfleet.table.relations.amounts import amount_places

_WEEK, _MONTH = 7, 28
"""Repeats within a week are suspect. Those up to a month apart show how often an amount recurs by chance."""
_UNSEEN = 0.35
"""How often it is taken to, where it did at most once."""
_SPLIT_DAYS = 2
_LIMITS = np.array([1, 2, 2.5, 3, 5, 10])
_JUST_UNDER = 0.8
_LARGE = 0.8
"""Limits are sought above this quantile of the amounts."""
_SAME = "party", "amount"


@dataclass(frozen=True)
class _Payments:
    frame: pl.DataFrame
    """row, day, party, amount."""
    place: int
    party: str


def payment_departures(table: Encoded) -> Iterator[Departures]:
    for payments in _payments(table):
        # A repeat is worth a look even where luck could explain it. Two large payments in a row are not.
        for find, kind, telling in ((_repeats, Repeated, 1), (_splits, Split, 0.25)):
            found = find(payments.frame).filter(pl.col("chance") < telling)
            # What so many rows do is how this table is kept: a line for each item, or for each instalment.
            if 0 < len(found) <= max(10, len(table) / 50):
                yield _departures(found, kind, payments, len(table))


def _payments(table: Encoded) -> Iterator[_Payments]:
    dates = [place for place in table.as_given if table.columns[place].kind in ("date", "moment")]
    if not (dates and table.groupings and (amounts := amount_places(table, sample_rows(table.rows, 2048, 0)))):
        return
    aspects = {column.name for column in table.columns if column.part_of}
    # A receipt's or an order's number groups the lines of one honest purchase.
    names = [name for name in table.groupings if name not in aspects and name not in words.RECEIPT]
    if not names:
        return
    # The party is what tells most rows apart. Rows that agree in all else too are less often a coincidence.
    party = max(names, key=lambda name: table.groupings[name].max())
    alike = pl.DataFrame([table.groupings[name] for name in names]).hash_rows().rank("dense").to_numpy()
    paid = table.rows[:, amounts[0]] * np.sign(np.nansum(np.sign(table.rows[:, amounts[0]])))
    for parties in (table.groupings[party], np.where(table.groupings[party] < 0, -1, alike.astype(int)))[: len(names)]:
        columns = {"day": np.floor(table.rows[:, min(dates)]), "party": parties, "amount": paid}
        frame = pl.DataFrame(columns).with_row_index("row").drop_nans()
        if len(frame := frame.filter(pl.col("party") >= 0, pl.col("amount") > 0)):
            yield _Payments(frame, amounts[0], party)


def _runs(frame: pl.DataFrame, same: tuple[str, str], days: int) -> pl.DataFrame:
    """With each row's `gap` since the last that is the `same`, and a number for each `run` of gaps up to `days`."""
    follows = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in same)
    frame = frame.sort(*same, "day").with_columns(gap=pl.when(follows).then(pl.col("day").diff()))
    return frame.with_columns(run=(pl.col("gap") > days).fill_null(True).cum_sum())


def _summed_up(runs: pl.DataFrame, *kept: str) -> pl.DataFrame:
    days = pl.max("day") - pl.min("day")
    return runs.filter(pl.len().over("run") > 1).group_by("run").agg("row", pl.first(*kept), days=days, size=pl.len())


def _repeats(frame: pl.DataFrame) -> pl.DataFrame:
    """`chance` is how many such runs the table would have by luck."""
    frame = frame.with_columns(usage=pl.len().over("amount"))
    same_party = float(((frame["party"].unique_counts() / len(frame)) ** 2).sum())
    span, frame = np.ptp(frame["day"].to_numpy()) + 1, frame.filter(pl.col("usage") > 1)
    runs = _runs(frame, _SAME, _WEEK - 1).with_columns(recurs=pl.col("gap").is_between(_WEEK, _MONTH - 1))
    found = _summed_up(runs.filter(~pl.col("recurs").any().over(_SAME)), "usage").filter(pl.col("size") <= 3)
    # A round sum recurs more often than 4,817.23: a run is compared with amounts that are no commoner than its own.
    usage, days = found["usage"].to_numpy(), found["days"].to_numpy() + 1
    recurring = np.searchsorted(np.sort(runs.filter("recurs")["usage"].to_numpy()), usage, "right")
    usages = np.sort(frame["usage"].to_numpy())
    twins = np.cumsum(usages - 1.0)[np.searchsorted(usages, usage, "right") - 1] / 2
    chance = days * np.maximum(np.maximum(recurring - 1, _UNSEEN) / (_MONTH - _WEEK), twins * same_party / span)
    return found.with_columns(chance=chance)


def _splits(frame: pl.DataFrame) -> pl.DataFrame:
    """`chance` is how many such runs the table would have by luck, given how often the party is paid, and how much."""
    amounts = frame["amount"].to_numpy()
    units = 10.0 ** np.floor(np.log10(amounts))
    limits = units * _LIMITS[np.searchsorted(_LIMITS, amounts / units, "right").clip(max=len(_LIMITS) - 1)]
    near = pl.col("amount") >= _JUST_UNDER * pl.col("limit")
    near &= pl.col("limit") > pl.col("amount").quantile(_LARGE)
    frame = frame.with_columns(limit=limits).sort("party", "day").with_columns(near=near)
    follows = pl.when(pl.col("party") == pl.col("party").shift()).then(pl.col("day").diff() <= _SPLIT_DAYS)
    frame = frame.with_columns(soon=follows, paid=pl.len().over("party")).with_columns(
        soon=pl.sum("soon").over("party"), usual=pl.mean("soon"), span=pl.max("day") - pl.min("day") + 1
    )
    frame = frame.filter("near").with_columns(alike=pl.len().over("party", "limit"))
    found = _summed_up(_runs(frame, ("party", "limit"), _SPLIT_DAYS), "limit", "paid", "soon", "usual", "alike", "span")
    size, paid, soon, usual, alike, span = (
        pl.col(name).cast(pl.Float64) for name in ("size", "paid", "soon", "usual", "alike", "span")
    )
    # Leaving the run out: the chance that the party's next payment is both as soon and as near to the limit.
    is_soon = (soon - size + 1 + 2 * usual) / (paid - size + 2)
    is_near = (alike - size + 0.5) / (paid - size + 1)
    step = pl.max_horizontal(is_soon * is_near, (alike - size + 1) * (pl.col("days") + 1) / span).clip(0, 1)
    as_large = len(frame) - np.searchsorted(np.sort(frame["limit"].to_numpy()), found["limit"].to_numpy())
    return found.with_columns(chance=step ** (size - 1) * pl.Series(as_large))


def _departures(found: pl.DataFrame, kind: type[Repeated | Split], payments: _Payments, count: int) -> Departures:
    surprises = np.zeros(count)
    run_of: dict[int, dict[str, Any]] = {}
    for run in found.iter_rows(named=True):
        surprises[run["row"]] = np.log(count / run["size"] / max(run["chance"], 1e-9))
        run_of |= dict.fromkeys(run["row"], run)

    def cause(row: int) -> CellCause:
        run = run_of[row]
        terms = payments.place, payments.party, tuple(sorted(set(run["row"]) - {row})), int(run["days"])
        return Split(*terms, run["limit"]) if kind is Split else Repeated(*terms)

    return Departures(surprises, cause)
