"""What each update changes in the ledger of flags and settled periods. Its columns are in `store.findings`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.daily.watch import Watch, with_flags
from oddfleet.fleet.reasons.status import ACTIVE, STOPPED
from oddfleet.fleet.run import Run
from oddfleet.fleet.verdicts import is_published, with_verdicts
from oddfleet.store import verdicts
from oddfleet.store.findings import CHANGES, CLEARED, GONE, NEW, RECOVERED, SILENT, STILL, Findings, as_ledger, last_day
from oddfleet.store.verdicts import Verdict
from oddfleet.verdicts.standing import Standing

_SHOWN = ("rank", "score", "status", "reason", "start", "end", "ongoing", "last_seen", "shortfall")
_SEEN = ("until", "period_start", "period_end", "last_seen")


def follow(
    watch: Watch, before: Findings, held: Standing, untold: Sequence[str]
) -> tuple[Run, pl.DataFrame, pl.DataFrame]:
    """The run with its verdicts and flags, the next ledger, and the changes. `untold` flags count as new again."""
    run = watch.run
    ledger = _with_clearances(before, held)
    settled = ledger.drop("raised_by").drop_nulls("settled").join(run.blind, on="entity", how="semi").sort("entity")
    # The daily rules need the default score's scale.
    plain = "top" if run.settings["top"] else "the published method" if is_published(run.settings) else None
    decided = [watch.recheck(settled)] if len(settled) and not plain else []
    returned = {entity for rows in decided for entity in rows.filter("raised")["entity"]}
    labels = {entity: label for entity, label in held.labels.items() if label or entity not in returned}
    run = with_verdicts(run, labels)
    rows = run.blind[:, : run.blind.columns.index("shortfall") + 1].with_columns(
        score=pl.Series(run.scores).fill_nan(None)
    )
    rows = rows.join(ledger.drop("raised_by"), on="entity", how="left", maintain_order="left")
    if plain:
        top = run.ranking.filter("flagged")["entity"].implode()
        decisions = rows.with_columns(raised=pl.col("entity").is_in(top), over=False, raised_by=pl.lit(plain))
    else:
        undecided = replace(watch, run=run).decide(rows.filter(pl.col("settled").is_null()))
        decisions = pl.concat([*decided, undecided], how="diagonal_relaxed")
        run = with_flags(run, decisions)
    after = _after(decisions, ledger, last_day(run.calendar, run.blind["last_seen"].dtype))
    return run, after, _changes(run, before, after, [*held.overtaken], untold)


def _after(decisions: pl.DataFrame, ledger: pl.DataFrame, today: pl.Expr) -> pl.DataFrame:
    raised, over = pl.col("raised"), pl.col("over")
    new, rule = raised & ~pl.col("flagged").fill_null(False), pl.col("raised_by")
    after = decisions.join(ledger.select("entity", earlier_rule="raised_by"), on="entity", how="left").with_columns(
        flagged=raised,
        first_flagged=pl.when(new).then(today).otherwise("first_flagged"),
        raised_by=pl.when(new).then(rule).otherwise("earlier_rule"),
        returned=raised & pl.col("clearance").is_not_null(),
        below=pl.when(~over).then("below"),
        settled=pl.when(over).then(today).otherwise("settled"),
        settled_start=pl.when(over).then("start").otherwise("settled_start"),
        settled_end=pl.when(over).then("end").otherwise("settled_end"),
        lasting=pl.col("lasting").fill_null(False) & ~over,
    )
    absent = ledger.join(after, on="entity", how="anti").with_columns(flagged=False)
    remembered = pl.any_horizontal(pl.col("first_flagged", "below", "clearance").is_not_null())
    return pl.concat([as_ledger(after, ledger["below"].dtype), absent]).filter(remembered).sort("entity")


def _with_clearances(before: Findings, held: Standing) -> pl.DataFrame:
    """A new clearance settles the period that the analyst saw. Withdrawing it brings the flag back."""
    times, entity = before.ledger["below"].dtype, pl.col("entity")
    cleared = [v for v in (*held.judged.values(), *held.overtaken.values()) if v.action == verdicts.CLEARED]
    seen = pl.DataFrame(
        [
            pl.Series("entity", [verdict.entity for verdict in cleared], pl.String),
            pl.Series("id", [verdict.id for verdict in cleared], pl.Int64),
            *(_times(name, cleared, times) for name in _SEEN),
        ]
    )
    shown = before.ranking.select("entity", "start", "end", "ongoing")
    ledger = before.ledger.join(seen, on="entity", how="full", coalesce=True).join(shown, on="entity", how="left")
    moved = pl.col("id").ne_missing(pl.col("clearance")) & entity.is_in(held.run.blind["entity"].implode())
    new, withdrawn = moved & pl.col("id").is_not_null(), moved & pl.col("id").is_null()
    # A verdict of schema 1 did not keep its period, but no update has come between it and the last ranking.
    kept, was_up = pl.col("until").is_not_null(), pl.col("flagged").fill_null(False)
    start = pl.when(kept).then("period_start").when(was_up).then("start")
    lasting = pl.when(kept).then(pl.col("period_end") >= pl.col("last_seen")).otherwise("ongoing")

    def settle(name: str, value: Any) -> pl.Expr:
        return pl.when(new).then(value).when(~withdrawn).then(name).alias(name)

    lowered = moved & ~entity.is_in(list(held.overtaken))
    ledger = ledger.with_columns(
        settle("settled", pl.coalesce("until", last_day(before.calendar, times))),
        settle("settled_start", start),
        settle("settled_end", pl.when(start.is_not_null()).then(pl.when(kept).then("period_end").otherwise("end"))),
        settle("lasting", lasting & start.is_not_null()),
        flagged=pl.when(lowered).then(withdrawn & pl.col("first_flagged").is_not_null()).otherwise("flagged"),
        below=pl.when(~moved).then("below"),
        clearance=pl.when(moved).then("id").otherwise("clearance"),
    )
    return as_ledger(ledger, times)


def _times(name: str, cleared: Sequence[Verdict], kind: pl.DataType) -> pl.Series:
    texts = [getattr(verdict, name) for verdict in cleared]
    if kind.is_temporal():
        return pl.Series(name, np.array(texts, "M8[us]")).cast(kind)
    return pl.Series(name, texts, pl.String).cast(kind, strict=False)


def _changes(
    run: Run, before: Findings, after: pl.DataFrame, overtaken: list[str], untold: Sequence[str]
) -> pl.DataFrame:
    earlier = before.ledger.select("entity", was="flagged", earlier_clearance="clearance")
    rows = (
        run.ranking.select("entity", *_SHOWN)
        .join(before.ranking.select("entity", earlier_status="status"), on="entity", how="left")
        .join(after.join(earlier, on="entity", how="left"), on="entity", how="full", coalesce=True)
    )
    judged = pl.col("clearance").ne_missing(pl.col("earlier_clearance")) & pl.col("clearance").is_not_null()
    judged &= ~pl.col("entity").is_in(overtaken)
    again = pl.col("entity").is_in(list(untold))
    change = (
        pl.when(pl.col("flagged") & pl.col("was") & ~judged & ~again)
        .then(pl.lit(STILL))
        .when("flagged")
        .then(pl.lit(NEW))
        .when(pl.col("was") & judged)
        .then(pl.lit(CLEARED))
        .when(pl.col("was") & pl.col("status").is_null())
        .then(pl.lit(GONE))
        .when("was")
        .then(pl.lit(RECOVERED))
        .when((pl.col("status") == STOPPED) & ((pl.col("earlier_status") == ACTIVE) | again))
        .then(pl.lit(SILENT))
    )
    rows = rows.select("entity", change.alias("change"), "first_flagged", *_SHOWN, "raised_by", "returned")
    return rows.drop_nulls("change").sort(pl.col("change").cast(pl.Enum(CHANGES)), "rank", "entity", nulls_last=True)
