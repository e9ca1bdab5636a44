"""The one way in: a run, as its entities' own readings scored it -> the run with all that links add."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.known.circumstances import placed
from oddfleet.data.known.moves import own_moves
from oddfleet.data.known.sites import Known
from oddfleet.data.layout.settled import Layout
from oddfleet.data.notes import Note, noted
from oddfleet.data.panel.array import Panel
from oddfleet.fleet.linked import Linked
from oddfleet.fleet.run import Run
from oddfleet.links.balances import with_balances
from oddfleet.links.handovers import handover_leads, shifts
from oddfleet.links.leads import with_leads
from oddfleet.links.moves import move_leads, restart_leads, succession_leads
from oddfleet.links.readings import Outlines, edges_of, panels_of
from oddfleet.links.ring_cases import with_rings
from oddfleet.links.rings import RingSearch, worth_reading
from oddfleet.links.ties import Ties, stays_of

FEWEST_STRETCHES = 6


def with_links(run: Run, sample: Panel, layout: Layout | None, known: Known) -> Run:
    """The cut stays where it is: what links show of some entities is no reason to flag others."""
    if layout is None:
        return run
    entities, calendar, own = run.blind["entity"], run.calendar, run.scores
    moves = None if known.moves is None else placed(known.moves, entities, calendar, layout.step, within=False)
    if layout.parent and known.totals is not None:
        run = with_balances(run, stays_of(run, layout.parent, moves, "--parent"), known.totals, layout.step)
    if moves is not None:
        made = own_moves(moves, layout).filter(pl.col("at").is_between(1, len(calendar) - 1))
        run = with_leads(run, list(move_leads(run, made)))
    if layout.links:
        run = _with_groups(run, sample, ties := Ties.of(run, layout.links, moves))
        run = with_leads(run, list(succession_leads(run, ties)))
    if known.restarts is not None:
        run = with_leads(run, restart_leads(run, placed(known.restarts, entities, calendar, layout.step)))
    if run.scores is own:
        return run
    gains = pl.DataFrame({"entity": entities, "gain": np.nan_to_num(run.scores - own)}).filter(pl.col("gain") != 0)
    return replace(run, linked=replace(run.linked, gains=gains))


def _with_groups(run: Run, sample: Panel, ties: Ties) -> Run:
    everyone, rings, handovers = ties.with_chains(), [], []
    members = worth_reading(run, everyone)
    if len(rows := np.unique(members["row"].to_numpy())) and len(edges_of(run)) > FEWEST_STRETCHES:
        usual, sampled = (
            Outlines.of(run, iter([sample])),
            run.blind["entity"].search_sorted(pl.Series(sample.entities, dtype=pl.String)).to_numpy(),
        )
        whole = len(sample) == len(run.blind)
        outlines = (
            Outlines(usual.moves[rows], usual.turnover[rows]) if whole else Outlines.of(run, panels_of(run, rows))
        )
        groups = dict(everyone.group_by("link").agg(pl.col("group").n_unique()).rows())
        rings = RingSearch(run, rows, outlines, sampled, usual).rings(members, groups)
        if run.model.observer.plan.additive[0]:
            handovers = [shifts(outlines.turnover, usual.turnover)]
    tied = ties.members.select(pl.Series("entity", run.blind["entity"].gather(ties.members["row"])), "link", "group")
    run = with_rings(replace(run, linked=replace(run.linked, ties=tied)), rings, ties)
    run = with_leads(run, [lead for found in handovers for lead in handover_leads(run, ties, rows, found)])
    return replace(run, notes=(*run.notes, *_notes(run.linked, ties)))


def _notes(linked: Linked, ties: Ties) -> list[Note]:
    assert linked.rings is not None
    wording = "Links: {rings:#ring} among {groups:#group} of {entities:#entity}."
    counts = {"groups": ties.members["group"].n_unique(), "entities": ties.members["row"].n_unique()}
    notes = [noted("rings", wording, rings=len(linked.rings), **counts)]
    if len(ties.hubs):
        wording = "Too many entities share {hubs:#value} for a ring, such as {link} {value:quoted} with {size:,}."
        notes.append(noted("hubs", wording, hubs=len(ties.hubs), **ties.hubs.row(0, named=True)))
    return notes
