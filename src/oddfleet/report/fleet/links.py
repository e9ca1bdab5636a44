"""A run's rings and balances, as plain data."""

from typing import Any

import polars as pl

from oddfleet.fleet.run import Run

MOST_RINGS, MOST_PARENTS = 40, 60


def links_of(run: Run) -> dict[str, Any]:
    rings, members, balances = run.linked.rings, run.linked.members, run.linked.balances
    found: dict[str, Any] = {}
    if rings is not None and members is not None:
        shown = [_ring(run, ring, members.filter(ring=ring["ring"])) for ring in rings.head(MOST_RINGS).to_dicts()]
        found["rings"] = {"count": len(rings), "shown": shown}
    if balances is not None:
        notable = balances.filter((pl.col("finding") != "balances") | (pl.col("mismapped") != ""))
        shown = [row | {"since": _named(run, row["since"])} for row in notable.head(MOST_PARENTS).to_dicts()]
        sums = balances.select("total", "technical", "explained", "unexplained").sum().row(0, named=True)
        found["balances"] = {"count": len(balances), "notable": len(notable), "shown": shown, **sums}
    return found


def _ring(run: Run, ring: dict[str, Any], rows: pl.DataFrame) -> dict[str, Any]:
    """Each member's `ties` are places among the ring's."""
    ties = rows["link", "value"].drop_nulls().unique(maintain_order=True).with_row_index("tie")
    members = rows.join(ties, on=["link", "value"], how="left", maintain_order="left")
    members = members.group_by("entity", maintain_order=True).agg(
        pl.first("shortfall"), ties=pl.col("tie").drop_nulls()
    )
    return ring | {
        "start": _named(run, ring["start"]),
        "end": _named(run, ring["end"]),
        "ties": ties["link", "value"].rows(),
        "members": members.sort(pl.col("ties").list.mean(), maintain_order=True).to_dicts(),
    }


def _named(run: Run, time: Any) -> str | None:
    if time is None:
        return None
    return run.phrases.last_dates[int(run.phrases.starts.searchsorted(pl.Series([time]).to_numpy()[0], "right")) - 1]
