"""Each flag's date and rule, and what the last update changed."""

import polars as pl

from oddfleet.store import findings as stored
from oddfleet.store.findings import Findings

NEW, RETURNED, RECOVERED = "new", "returned", "recovered"
_BY_SCAN = "The scan flagged it for its score then. Updates keep the flag while it stays unusual."
_BY_TOP = "It is flagged because it ranks within --top."
_UNRECORDED = "Updates keep it flagged. The rule that raised the flag was not recorded."
_UNFLAGGED = "In daily use, flags follow the updates' rules and not the score alone."


def flags_of(findings: Findings) -> pl.DataFrame:
    """For every entity: `first_flagged`, `news`, and in `rule` a sentence where the scan's cut does not decide."""
    rows = findings.ranking.select("entity").join(findings.ledger, "entity", "left", maintain_order="left")
    flagged, raised_by = pl.col("flagged").fill_null(False), pl.col("raised_by")

    def changed(change: str) -> pl.Expr:
        ids = [] if findings.changes is None else findings.changes.filter(change=change)["entity"].to_list()
        return pl.col("entity").is_in(ids)

    news = (
        pl.when(flagged & pl.col("returned")).then(pl.lit(RETURNED))
        .when(changed(stored.NEW)).then(pl.lit(NEW))
        .when(changed(stored.RECOVERED)).then(pl.lit(RECOVERED))
    )  # fmt: skip
    rule = (
        pl.when(findings.settings.get("top") is not None).then(pl.when(flagged).then(pl.lit(_BY_TOP)))
        .when(findings.horizon is None).then(None)
        .when(~flagged).then(pl.lit(_UNFLAGGED))
        .when(raised_by == stored.BY_SCAN).then(pl.lit(_BY_SCAN))
        .otherwise(pl.format("An update flagged it by this rule: {}.", raised_by).fill_null(_UNRECORDED))
    )  # fmt: skip
    return rows.select("entity", "first_flagged", news=news, rule=rule)
