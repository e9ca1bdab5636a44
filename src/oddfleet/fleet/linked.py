"""What a run keeps of its links, and how verdicts spread along them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

CHANCE = 0.05
"""Confirmed cases must share a link more often than would happen once in so many fleets, or it spreads nothing."""
MOST_GAIN = 4.0


@dataclass(frozen=True)
class Linked:
    ties: pl.DataFrame | None = None
    """entity, link (a column's name) and group (a number), for every group that is no hub."""
    rings: pl.DataFrame | None = None
    """A row for each ring, the strongest first; and in `members`, one for each of its entities and links."""
    members: pl.DataFrame | None = None
    balances: pl.DataFrame | None = None
    """A row for each parent, the largest loss first."""

    gains: pl.DataFrame | None = None
    """The `gain` that links made to the score of each `entity` that they moved."""

    def gain_of(self, entity: str) -> float:
        return 0.0 if self.gains is None else float(self.gains.filter(entity=entity)["gain"].sum())

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Those that stand beside the ranking."""
        return {name: table for name in ("rings", "balances") if (table := getattr(self, name)) is not None}


def spread_verdicts(ties: pl.DataFrame, labels: Mapping[str, int], size: int) -> pl.DataFrame:
    """The unjudged `entity` rows that gain log odds from a confirmed `mate`, by their strongest `link`: the `gain`.

    A link counts as far as confirmed cases share it beyond chance, and as cleared mates do not speak against it.
    """
    from scipy.stats import poisson

    verdict = pl.col("entity").replace_strict(labels, default=None, return_dtype=pl.Int8)
    rate, confirmed = max(sum(labels.values()) - 1, 1) / max(size - 1, 1), pl.col("label") == 1
    ties = ties.with_columns(label=verdict)
    groups = (
        ties.group_by("link", "group")
        .agg(
            size=pl.len(),
            confirmed=confirmed.sum(),
            cleared=(pl.col("label") == 0).sum(),
            mate=pl.col("entity").filter(confirmed).min(),
        )
        .filter(pl.col("confirmed") > 0)
    )
    links = groups.group_by("link").agg(
        found=(pl.col("confirmed") - 1).sum(),
        due=(pl.col("confirmed") * (pl.col("size") - 1)).sum() * rate / 2,
        against=pl.col("cleared").sum(),
    )
    found, due, against = (links[name].to_numpy().astype(float) for name in ("found", "due", "against"))
    lift = np.log((found + 0.2) / (due + 0.2) * (found + 1) / (found + against + 1)).clip(0, MOST_GAIN)
    links = links.select("link", lift=pl.Series(lift * (poisson.sf(found - 1, due) < CHANCE)))
    gain = pl.col("lift") * pl.col("confirmed") / (pl.col("confirmed") + pl.col("cleared"))
    gains = ties.filter(pl.col("label").is_null()).join(groups.join(links, on="link"), on=["link", "group"])
    gains = gains.select("entity", "link", "mate", gain=gain).filter(pl.col("gain") > 0)
    return gains.sort("entity", "gain", "link", "mate").unique("entity", keep="last", maintain_order=True)
