"""Turnover that leaves one entity as it appears on a linked one."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddfleet.fleet.reasons.clauses.links import Handover
from oddfleet.fleet.run import Run
from oddfleet.links.leads import Lead, asked_about, raised
from oddfleet.links.readings import edges_of
from oddfleet.links.ties import Ties

LEAST_SHARE, CLEAR, FEWEST_STRETCHES = 0.15, 8.0, 2
"""A shift in turnover is at least this share of its higher level, and has this t statistic."""
ALIKE = 0.35
"""How far the logs of the amounts that leave and appear may differ."""
CHANCE, MOST_GAIN = 0.02, 6.0


def shifts(turnover: np.ndarray, usual: np.ndarray) -> pl.DataFrame:
    """For the entities `at` which one clear shift tells most of their turnover: its `edge`, and what they `gained`."""
    course = np.nan_to_num(
        usual / np.where((size := np.nan_to_num(usual).mean(axis=1, keepdims=True)) > 0, size, np.nan), nan=1
    )
    level = turnover / np.maximum(np.median(course, axis=0), 0.1)
    there, level = level == level, np.nan_to_num(level).astype(float)
    count, total = there.cumsum(axis=1), level.cumsum(axis=1)
    later = count[:, -1:] - count
    before, after = total / np.maximum(count, 1), (total[:, -1:] - total) / np.maximum(later, 1)
    told = (
        (after - before) ** 2
        * count
        * later
        / np.maximum(count + later, 1)
        * (np.minimum(count, later) >= FEWEST_STRETCHES)
    )
    best = np.arange(len(level)), told.argmax(axis=1)
    left = (level**2).sum(axis=1) - total[:, -1] ** 2 / np.maximum(count[:, -1], 1) - told[best]
    gained = after[best] - before[best]
    clear = (told[best] * (count[:, -1] - 2) > CLEAR**2 * np.maximum(left, 0)) & (told[best] > 0)
    clear &= np.abs(gained) > LEAST_SHARE * np.maximum(before[best], after[best])
    return pl.DataFrame({"at": best[0], "edge": best[1] + 1, "gained": gained}).filter(clear)


def handover_leads(run: Run, ties: Ties, rows: np.ndarray, found: pl.DataFrame) -> Iterator[Lead]:
    """`found` are the `shifts` of these rows. Pairs count only if the links hold more of them than chance would."""
    from scipy.stats import poisson

    found = found.with_columns(row=pl.Series(rows[found["at"].to_numpy()]), size=pl.col("gained").abs().log())
    stays = ties.stays.unique(["group", "row"]).with_columns(mates=pl.len().over("group") - 1)
    rises, falls = found.filter(pl.col("gained") > 0), stays.join(found.filter(pl.col("gained") < 0), on="row")
    pairs = falls.join(stays.select("group", "row").join(rises, on="row"), on="group", suffix=" to").filter(
        (pl.col("edge") - pl.col("edge to")).abs() <= 1, (pl.col("size") - pl.col("size to")).abs() <= ALIKE
    )
    pairs = pairs.sort((pl.col("size") - pl.col("size to")).abs(), "row", "row to", "group")
    pairs = pairs.unique("row", keep="first", maintain_order=True).unique("row to", keep="first", maintain_order=True)
    # Edges lie so far apart on this line that one search counts the rises which match a fall.
    line, wanted = (frame["edge"].to_numpy() * 1000 + frame["size"].to_numpy() for frame in (rises, falls))
    near = np.sort(line).searchsorted(wanted[:, None, None] + np.array([[-1000], [0], [1000]]) + [-ALIKE, ALIKE])
    due = float(np.diff(near).sum(axis=(1, 2)) @ falls["mates"].to_numpy()) / len(rows)
    if pairs.is_empty() or poisson.sf(len(pairs) - 1, due) > CHANCE:
        return
    # Where it is common, as when tills are replaced, it says little.
    gain, edges = min(np.log(len(run.blind) / (2 * len(pairs))) + 1, MOST_GAIN), edges_of(run)
    for pair in pairs.iter_rows(named=True):
        for own, other in (("", " to"), (" to", "")):
            row, gained, step = pair[f"row{own}"], pair[f"gained{own}"], int(edges[pair[f"edge{own}"]])
            if asked_about(run, edges[-1], int(np.sign(gained))):
                name, tie = run.blind["entity"][pair[f"row{other}"]], f"{pair['link']} {pair['value']}"
                yield Lead(row, Handover(run.model.channels[0], name, tie, gained, step), raised(run, row, gain))
