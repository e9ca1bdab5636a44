"""Scores -> the ranked, flagged list."""

import polars as pl

from oddfleet.errors import InputError
from oddfleet.fleet.reasons.clauses import PARTS

COLUMNS = (
    "entity", "rank", "score", "flagged", "status", "reason", "start", "end", "ongoing", "last_seen", "expected",
    "observed", "shortfall", "probability",
)  # fmt: skip
RECOVERY = "expected_recovery"
"""It follows the `COLUMNS` where a price is given."""
OURS = (*COLUMNS, RECOVERY, "known", PARTS)
"""No attribute has one of these names."""
HAS_GROUNDS = pl.col("start").is_not_null() | (pl.col("probability") >= 0.25).fill_null(False)
"""It has a period to look into, or labels make it a likely case without one."""
SORTS = ("score", "shortfall", "recovery")


def check_order(top: int | None, sort: str) -> None:
    if sort not in SORTS:
        raise InputError(f"--sort must be one of {', '.join(SORTS)}, not {sort!r}")
    if top is not None and top < 1:
        raise InputError(f"--top is how many entities to flag: give 1 or more, not {top}")


def rank(scored: pl.DataFrame, cut: float, top: int | None = None, sort: str = "score") -> pl.DataFrame:
    """Flag the scores from `cut` up, or else the `top` few. `rank` follows the score, however the rows are sorted."""
    ranked = scored.sort("score", "entity", descending=[True, False], nulls_last=True)
    ranked = ranked.with_columns(rank=pl.int_range(1, pl.len() + 1))
    strong = pl.col("score") >= cut if top is None else (pl.col("rank") <= top) & HAS_GROUNDS
    first = [*COLUMNS, *([RECOVERY] if RECOVERY in ranked.columns else [])]
    ranked = ranked.with_columns(flagged=strong.fill_null(False)).select(*first, pl.exclude(*first, PARTS))
    if sort == "recovery":
        return ranked.sort(RECOVERY, "rank", descending=[True, False], nulls_last=True)
    if sort == "shortfall":
        at_stake = pl.when("flagged").then("shortfall")
        return ranked.sort("flagged", at_stake, "rank", descending=[True, True, False], nulls_last=True)
    return ranked


def with_attributes(scored: pl.DataFrame, attributes: pl.DataFrame) -> pl.DataFrame:
    """Carry the entities' static columns along. One that has a name of ours is renamed."""
    return scored.hstack(attributes.rename(site_name))


def site_name(name: str) -> str:
    return f"site {name}" if name in OURS else name


def attributes_of(scored: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column for column in scored.iter_columns() if column.name not in OURS])
