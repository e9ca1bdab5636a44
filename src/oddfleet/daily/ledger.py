"""The ledger of flags and settled periods, and what each update changes in it.

A row for each entity that has been flagged or cleared, or is above the cut: `flagged`, `first_flagged`, `below` (when
it was last under the cut), `clearance` (the verdict's id) and, once a period is dealt with, `settled` (when),
`settled_start`, `settled_end` and `lasting` (it was still going on).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from oddfleet.daily.watch import HOLD, Look, with_flags
from oddfleet.data.panel.calendar import Calendar
from oddfleet.fleet.reasons.status import ACTIVE, STOPPED
from oddfleet.fleet.run import Run
from oddfleet.fleet.verdicts import with_verdicts

NEW, STILL, RECOVERED, CLEARED, SILENT, GONE = CHANGES = (
    "newly flagged", "still flagged", "recovered", "cleared", "silent", "gone",
)  # fmt: skip
_SETTLED = ("settled", "settled_start", "settled_end")
_COLUMNS = ("entity", "flagged", "first_flagged", "below", "clearance", *_SETTLED, "lasting")
_SHOWN = ("rank", "score", "status", "reason", "start", "end", "ongoing", "last_seen", "shortfall")


@dataclass(frozen=True)
class Before:
    """The state that an update starts from."""

    ledger: pl.DataFrame
    blind: pl.DataFrame
    calendar: Calendar


def first_ledger(scan: Run) -> pl.DataFrame:
    """A scan's flags date from its last day."""
    never = pl.lit(None, scan.blind["last_seen"].dtype)
    return scan.ranking.filter("flagged").select(
        "entity", "flagged", first_flagged=_last_day(scan.calendar, scan.blind), clearance=pl.lit(None, pl.Int64),
        **dict.fromkeys(("below", *_SETTLED), never), lasting=False,
    ).select(_COLUMNS)  # fmt: skip


def follow(look: Look, before: Before, judged: Mapping[str, tuple[int, int]]) -> tuple[Run, pl.DataFrame, pl.DataFrame]:
    """The run with its verdicts and flags, the next ledger, and the changes. `judged` has labels and verdicts' ids."""
    run = look.run
    ledger = _with_clearances(before, {entity: id for entity, (label, id) in judged.items() if not label}, run)
    settled = ledger.drop_nulls("settled").join(run.blind, on="entity", how="semi").sort("entity")
    decided = [look.recheck(settled)] if len(settled) and not run.settings["top"] else []
    returned = {entity for rows in decided for entity in rows.filter("raised")["entity"]}
    labels = {entity: label for entity, (label, _) in judged.items() if label or entity not in returned}
    run = with_verdicts(run, labels) if labels else run
    rows = run.blind[:, : run.blind.columns.index("shortfall") + 1].with_columns(
        score=pl.Series(run.scores).fill_nan(None)
    )
    rows = rows.join(ledger, on="entity", how="left", maintain_order="left")
    if run.settings["top"]:
        top = run.ranking.filter("flagged")["entity"].implode()
        decisions = rows.with_columns(raised=pl.col("entity").is_in(top), over=False)
    else:
        decisions = pl.concat([*decided, replace(look, run=run).decide(rows.filter(pl.col("settled").is_null()))])
        run = with_flags(run, decisions)
    today, raised, over = _last_day(run.calendar, run.blind), pl.col("raised"), pl.col("over")
    after = decisions.with_columns(
        flagged=raised,
        first_flagged=pl.when(raised & ~pl.col("flagged").fill_null(False)).then(today).otherwise("first_flagged"),
        below=pl.when(~over).then("below"),
        settled=pl.when(over).then(today).otherwise("settled"),
        settled_start=pl.when(over).then("start").otherwise("settled_start"),
        settled_end=pl.when(over).then("end").otherwise("settled_end"),
        lasting=pl.col("lasting").fill_null(False) & ~over,
    ).select(_COLUMNS)
    absent = ledger.join(after, on="entity", how="anti").with_columns(flagged=False)
    remembered = pl.any_horizontal(pl.col("first_flagged", "below", "clearance").is_not_null())
    after = pl.concat([after, absent]).filter(remembered)
    return run, after.sort("entity"), _changes(run, before, after)


def _with_clearances(before: Before, cleared: Mapping[str, int], run: Run) -> pl.DataFrame:
    """A new clearance settles the period that the analyst saw. Withdrawing it brings the flag back."""
    verdicts = pl.DataFrame(
        [list(cleared), list(cleared.values())], {"entity": pl.String, "id": pl.Int64}, orient="col"
    )
    seen = before.blind.select("entity", "score", "start", "end", "ongoing")
    ledger = before.ledger.join(verdicts, on="entity", how="full", coalesce=True).join(seen, on="entity", how="left")
    odd = pl.Series(run.model.tail.p_values(ledger["score"].to_numpy()) <= HOLD) | ledger["flagged"].fill_null(False)
    moved = pl.col("id").ne_missing(pl.col("clearance"))
    new, withdrawn = moved & pl.col("id").is_not_null(), moved & pl.col("id").is_null()

    def settle(name: str, value: Any) -> pl.Expr:
        return pl.when(new).then(value).when(~withdrawn).then(name).alias(name)

    return ledger.with_columns(
        settle("settled", _last_day(before.calendar, before.blind)),
        settle("settled_start", pl.when(odd).then("start")),
        settle("settled_end", pl.when(odd).then("end")),
        settle("lasting", pl.col("ongoing") & odd).fill_null(False),
        flagged=pl.when(moved).then(withdrawn & pl.col("first_flagged").is_not_null()).otherwise("flagged"),
        below=pl.when(~moved).then("below"),
        clearance="id",
    ).select(_COLUMNS)


def _changes(run: Run, before: Before, after: pl.DataFrame) -> pl.DataFrame:
    earlier = before.ledger.select("entity", was="flagged", earlier_clearance="clearance")
    rows = (
        run.ranking.select("entity", *_SHOWN)
        .join(before.blind.select("entity", earlier_status="status"), on="entity", how="left")
        .join(after.join(earlier, on="entity", how="left"), on="entity", how="full", coalesce=True)
    )
    judged = pl.col("clearance").ne_missing(pl.col("earlier_clearance")) & pl.col("clearance").is_not_null()
    change = (
        pl.when(pl.col("flagged") & pl.col("was") & ~judged)
        .then(pl.lit(STILL))
        .when("flagged")
        .then(pl.lit(NEW))
        .when(pl.col("was") & judged)
        .then(pl.lit(CLEARED))
        .when(pl.col("was") & pl.col("status").is_null())
        .then(pl.lit(GONE))
        .when("was")
        .then(pl.lit(RECOVERED))
        .when((pl.col("status") == STOPPED) & (pl.col("earlier_status") == ACTIVE))
        .then(pl.lit(SILENT))
    )
    rows = rows.select("entity", change.alias("change"), "first_flagged", *_SHOWN).drop_nulls("change")
    return rows.sort(pl.col("change").cast(pl.Enum(CHANGES)), "rank", "entity", nulls_last=True)


def _last_day(calendar: Calendar, blind: pl.DataFrame) -> pl.Expr:
    return pl.lit(calendar.times[-1].item()).cast(blind["last_seen"].dtype)
