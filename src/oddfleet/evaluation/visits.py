"""The first thing that an analyst asks: of so many visits, how many would find a case?"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.evaluation.metrics import share_interval
from oddfleet.fleet.run import Run

VISITS = 20
"""How many are asked about, by default."""
TRUST = 12
"""The scan's own estimate is as sure as one from so many inspected leads."""


@dataclass(frozen=True)
class Hits:
    """What visits to the leading entities that have no verdict would find."""

    visits: int
    hits: float | None
    """None if nothing can tell."""
    low: int
    high: int
    basis: str

    def __str__(self) -> str:
        if self.hits is None:
            return f"These labels cannot tell how many of {self.visits:,} visits would be hits: {self.basis}."
        told = f"About {self.hits:,.0f} of {self.visits:,} visits would be hits ({self.low:,} to {self.high:,})"
        return f"{told}, {self.basis}."


def expected_hits(run: Run, k: int | None) -> Hits:
    """The sum of their probabilities. Its range narrows with the labels that lie as high in the ranking."""
    ranking, chances = run.ranking.sort("rank"), run.chances
    judged = ranking["entity"].is_in(list(run.labels))
    if not (unknown := ranking.filter(~judged, pl.col("score").is_not_null())).height or chances is None:
        return Hits(k or VISITS, None, 0, k or VISITS, "no entity with a score is left to visit")
    top = unknown.head(k or VISITS)
    visits, share = len(top), float(top["probability"].to_numpy().mean())
    leading = "going down the ranking" if not run.labels else "going down the entities that have no verdict"
    if chances.labels:
        behind = max(1, chances.labels * visits / len(unknown))
        basis = f"{leading}, by {chances.labels:,} held-out labels"
    elif run.labels and chances.guessed(top["score"].to_numpy()) > 0.5:
        basis = (
            "they are too few, or too selected, to show how common cases are, and the leading entities do not stand "
            "out by themselves. Add the results of all inspections, the cleared ones too"
        )
        return Hits(visits, None, 0, visits, basis)
    else:
        behind = TRUST + int(judged.head(top["rank"][-1]).sum())
        untested = "which too few labels check" if run.labels else "if what stands out is misbehaviour"
        basis = f"{leading}, by the scan's own estimate, {untested}"
    # The visits are a draw of their own, beside the doubt about their share.
    low, high = share_interval(share, 1 / (1 / behind + 1 / visits))
    return Hits(visits, share * visits, int(np.floor(low * visits + 0.5)), int(np.ceil(high * visits - 0.5)), basis)
