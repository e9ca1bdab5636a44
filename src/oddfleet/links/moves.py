"""What declared moves and restarts tell: who moves often, and who takes a flagged entity's place."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddfleet.fleet.reasons.clauses.links import Moved, Restarted, Succeeds
from oddfleet.fleet.reasons.status import STOPPED
from oddfleet.fleet.run import Run
from oddfleet.links.leads import Lead, asked_about, raised
from oddfleet.links.readings import panels_of
from oddfleet.links.ties import Ties

AGAIN, AGAIN_WEIGHT = 0.1, 100
"""The chance that an honest entity which has moved moves again, and how many of the fleet's moves that outweighs."""
SUCCESSION = 3.0
"""The log odds of taking a flagged entity's place."""
OVERLAP_DAYS = 14


def restart_leads(run: Run, restarts: pl.DataFrame) -> list[Lead]:
    stride = run.model.observer.plan.timeline.stride
    latest = restarts.sort("row", "from", "cause").unique("row", keep="last", maintain_order=True)
    return [Lead(row, Restarted("", cause, at // stride)) for row, at, cause in latest["row", "at", "cause"].rows()]


def move_leads(run: Run, moves: pl.DataFrame) -> Iterator[Lead]:
    """`moves` are those within the calendar. The first is no evidence; each further one is, as far as it is rare."""
    stride = run.model.observer.plan.timeline.stride
    told = moves.with_columns(change=pl.format("{} from {} to {}", "column", "old", "new")).sort("row", "at", "column")
    movers = told.group_by("row", maintain_order=True).agg(
        pl.col("at").n_unique().alias("times"),
        pl.last("at"),
        pl.col("change").filter(pl.col("at") == pl.max("at")).str.join(" and "),
    )
    # Only first and second moves show the chance, so that those who move all the time do not pass for usual.
    again = (len(movers.filter(pl.col("times") > 1)) + AGAIN * AGAIN_WEIGHT) / (len(movers) + AGAIN_WEIGHT)
    for row, times, at, change in movers.rows():
        counts = times > 1 and asked_about(run, at // stride + 1, 0) and not np.isnan(run.scores[row])
        score = raised(run, row, (times - 1) * -np.log(again)) if counts else None
        yield Lead(row, Moved("", times, change, at // stride), score)


def succession_leads(run: Run, ties: Ties) -> Iterator[Lead]:
    """A place is left by a move or by stopping, and taken by a move or by beginning to work."""
    timeline, steps = run.model.observer.plan.timeline, len(run.calendar)
    flagged = ties.stays.filter(pl.col("row").is_in(np.flatnonzero(run.scores >= run.cut)))
    rows = run.blind[flagged["row"]]
    last = np.where(rows["status"] == STOPPED, run.calendar.times.searchsorted(rows["last_seen"].to_numpy()), steps)
    left = flagged.select("group", other="row", left=pl.min_horizontal("stop", pl.Series(last))).filter(
        pl.col("left") < steps
    )
    came = ties.stays.join(left, on="group", how="semi")
    heirs = np.unique(came["row"].to_numpy())
    firsts = [first for panel in panels_of(run, heirs) for first in (np.abs(panel.values[:, 0]) > 0).argmax(axis=1)]
    # The calendar's first days may be holidays.
    born = np.where(np.array(firsts) * run.calendar.days_per_step > 7, firsts, 0).astype(int)
    came = came.with_columns(came=pl.max_horizontal("start", pl.Series(born[heirs.searchsorted(came["row"])])))
    came = came.filter(pl.col("came").is_between(1, steps - 1)).join(left, on="group")
    overlap = OVERLAP_DAYS / run.calendar.days_per_step
    came = came.filter(pl.col("row") != pl.col("other"), pl.col("came") >= pl.col("left") - overlap)
    came = came.sort("row", "came", "left", "other", "group").unique("row", keep="last", maintain_order=True)
    for row, other, link, value, at in came["row", "other", "link", "value", "came"].rows():
        clause = Succeeds("", run.blind["entity"][other], f"{link} {value}", at // timeline.stride)
        yield Lead(row, clause, None if np.isnan(run.scores[row]) else raised(run, row, SUCCESSION))
