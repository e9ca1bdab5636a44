"""A stored panel -> the panel that is judged: with its context set apart, its moves marked, and its restarts."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells.text import as_text
from oddfleet.data.known.moves import own_moves
from oddfleet.data.known.sites import Known
from oddfleet.data.layout.ids import match_ids
from oddfleet.data.layout.settled import ENTITY, Layout
from oddfleet.data.layout.steps import Step
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.panel.span import first_slot


def in_circumstances(panel: Panel, layout: Layout | None, known: Known) -> Panel:
    if layout is None or not len(panel):
        return panel
    context, steps = [], len(panel.calendar)
    if layout.context:
        own = np.array([name not in layout.context for name in panel.channels])
        context.append(panel.values[:, ~own])
        panel = replace(
            panel,
            channels=layout.judged,
            values=np.ascontiguousarray(panel.values[:, own]),
            additive=tuple(np.array(panel.additive)[own].tolist()),
            opening=None if panel.opening is None else panel.opening[:, own],
        )
    if known.context is not None:
        context += [_context(rows, panel, layout.step) for rows in known.context.partition_by("name", "by")]
    if context:
        panel = replace(panel, context=np.concatenate(context, axis=1, dtype=np.float32))
    ids = pl.Series(panel.entities, dtype=pl.String)
    if known.moves is not None and len(
        moves := placed(own_moves(known.moves, layout), ids, panel.calendar, layout.step)
    ):
        moved = np.zeros((len(panel), steps), bool)
        moved[moves["row"].to_numpy(), moves["at"].to_numpy()] = True
        panel = replace(panel, moved=moved)
    if known.restarts is not None and len(restarts := placed(known.restarts, ids, panel.calendar, layout.step)):
        since = np.zeros(len(panel), int)
        np.maximum.at(since, restarts["row"].to_numpy(), restarts["at"].to_numpy())
        earlier = np.arange(steps) < since[:, None]
        panel = replace(panel, exempt=earlier if panel.exempt is None else earlier | panel.exempt)
    return panel


def placed(
    dated: pl.DataFrame, entities: pl.Series, calendar: Calendar, step: Step, within: bool = True
) -> pl.DataFrame:
    """The rows of these entities, with each one's `row` among them and the position `at` which `from` falls.

    `within` keeps only those that have some of the calendar before them and some after.
    """
    at = step.slots(dated["from"].to_numpy()) - first_slot(calendar, step)
    rows = dated.with_columns(row=pl.Series(match_ids(dated[ENTITY], entities)[0]), at=pl.Series(at))
    return rows.filter(pl.col("row") >= 0, pl.col("at").is_between(1, len(calendar) - 1) | (not within))


def _context(rows: pl.DataFrame, panel: Panel, step: Step) -> np.ndarray:
    """Entities x 1 x time: the mean in each step. A value that comes more seldom holds until the next is due."""
    by, steps, sites = rows["by"][0], len(panel.calendar), rows["site"].unique().sort()
    if by == "entity" or by in panel.attributes:
        own = pl.Series(panel.entities, dtype=pl.String) if by == "entity" else as_text(panel.attributes[by])
        place = match_ids(own, sites)[0]
    else:
        place = np.full(len(panel), -1 if by else 0)
    wanted, place = np.unique(place, return_inverse=True)
    site, slot = sites.search_sorted(rows["site"]).to_numpy(), step.slots(rows["tick"].to_numpy())
    gaps = np.diff(slot)[np.diff(site.astype(int)) == 0]
    slot, holds = slot - first_slot(panel.calendar, step), max(1, np.median(gaps)) if len(gaps) else 1
    kept = np.isin(site, wanted) & (slot >= 0) & (slot < steps)
    cells = np.searchsorted(wanted, site[kept]) * steps + slot[kept]
    total, count = (
        np.bincount(cells, weights, len(wanted) * steps).reshape(-1, steps)
        for weights in (rows["value"].to_numpy()[kept], None)
    )
    latest = np.maximum.accumulate(np.where(count > 0, np.arange(steps), 0), axis=1)
    means = np.take_along_axis(total / np.where(count > 0, count, np.nan), latest, axis=1)
    return np.where(np.arange(steps) - latest < holds, means, np.nan)[place, None]
