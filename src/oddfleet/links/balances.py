"""Parents' totals against their meters: who hides use, whose drop is real, and what each parent loses."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.layout.ids import match_ids
from oddfleet.data.layout.steps import Step
from oddfleet.data.notes import quoted
from oddfleet.errors import InputError
from oddfleet.fleet.periods import within
from oddfleet.fleet.reasons.clauses.links import Balanced, Doubted, Hides, Mismapped
from oddfleet.fleet.reasons.phrases import amount
from oddfleet.fleet.reasons.status import STOPPED
from oddfleet.fleet.run import Run
from oddfleet.links.balance_sheet import balance_notes, balance_sheet
from oddfleet.links.feeders import Meters, Totals
from oddfleet.links.leads import Lead, Period, asked_about, scored, with_leads
from oddfleet.links.losses import ENOUGH
from oddfleet.links.network import Balance, Network
from oddfleet.links.readings import batch_size

HONEST = -2.0
"""The log likelihood ratio from which a balance speaks for a meter."""
NOTABLE = 0.1
MOST_METERS = 5000
"""A wrongly mapped meter's parent is sought among so many meters' parents, those nearest by name."""


def with_balances(run: Run, stays: pl.DataFrame, totals: pl.DataFrame, step: Step) -> Run:
    if not run.model.observer.plan.additive[0]:
        raise InputError(
            f"--parent needs readings that add up, and {quoted(run.model.channels[0])} is an average; see --sum"
        )
    sites = totals["site"].unique().sort()
    stays = stays.filter(pl.col("start") < pl.col("stop"))
    place = match_ids(stays["value"], sites)[0]
    lacking = stays.filter(place < 0)["value"].unique().sort()
    stays = stays.filter(place >= 0).with_columns(parent=sites.gather(place[place >= 0])).sort("parent", "row")
    if stays.is_empty():
        example = f", such as {quoted(lacking[0])}" if len(lacking) else ""
        raise InputError(f"--totals has none of the parents{example}; it names them as in {quoted(sites.first())}")
    leads: list[Lead] = []
    rows: list[dict[str, Any]] = []
    batch = pl.int_range(pl.len()).min().over("parent") // min(batch_size(run), MOST_METERS)
    for some in stays.with_columns(batch=batch).partition_by("batch"):
        members, network = _network(run, some, totals, step)
        enough = _enough(network, len(members), len(stays))
        for parent, balance in network.balances.items():
            rows.append(_row(run, parent, members[balance.meters], balance, enough))
            leads += _leads(run, parent, members[balance.meters], balance, enough)
        leads += [Lead(int(members[meter]), Mismapped("", *parents)) for meter, parents in network.mismapped.items()]
    table = balance_sheet(run, rows, leads)
    notes = balance_notes(table, lacking, stays["parent"].n_unique(), leads)
    run = with_leads(run, _with_losses(leads, table))
    return replace(run, linked=replace(run.linked, balances=table), notes=(*run.notes, *notes))


def _network(run: Run, stays: pl.DataFrame, totals: pl.DataFrame, step: Step) -> tuple[np.ndarray, Network]:
    members, at = np.unique(stays["row"].to_numpy(), return_inverse=True)
    rows, calendar, stride = run.blind[members], run.calendar, run.model.observer.plan.timeline.stride
    readings, stopped = run.readings_of(rows["entity"].to_list()).values[:, 0], (rows["status"] == STOPPED).to_numpy()
    start, end, last = (
        run.phrases.starts.searchsorted(rows[edge].to_numpy(), "right") for edge in ("start", "end", "last_seen")
    )
    odd = (run.model.tail.p_values(run.scores[members]) < NOTABLE) & rows["start"].is_not_null().to_numpy()
    periods = within((start - 1) * stride, end * stride, len(calendar)) & odd[:, None]
    periods |= (np.arange(len(calendar)) >= last[:, None] * stride) & stopped[:, None]
    first, stop = (
        totals["site"].search_sorted(stays["parent"][0]),
        totals["site"].search_sorted(stays["parent"][-1], "right"),
    )
    own = {site: Totals.of(some, calendar, step) for (site,), some in totals[first:stop].group_by("site")}
    meters = Meters.of(readings, periods, stopped, calendar.per_day)
    _check_units(meters, stays := stays.with_columns(at=at), own)
    return members, Network.solved(meters, stays, own, calendar.per_day)


def _check_units(meters: Meters, stays: pl.DataFrame, totals: dict[str, Totals]) -> None:
    ratios = []
    for (parent,), own in stays.group_by("parent"):
        if (metered := totals[parent].summed(meters.use[own["at"].unique()].sum(axis=0)).sum()) > 0:
            ratios.append(totals[parent].values.sum() / metered)
    if ratios and not 0.6 < (ratio := float(np.median(ratios))) < 3.5:
        raise InputError(
            f"--totals are {amount(ratio, 2)} times the sum of their meters; give them in the readings' unit, and "
            "give the readings of all their meters"
        )


def _span(run: Run, balance: Balance, start: int, stop: int) -> tuple[int, int]:
    stride = run.model.observer.plan.timeline.stride
    return int(balance.totals.start[start]) // stride, -(-int(balance.totals.stop[stop - 1]) // stride)


def _enough(network: Network, size: int, everyone: int) -> float:
    """The evidence that accuses a meter. It takes more where no others are seen to hide anything."""
    sure = sum((balance.losses.evidence > np.log(everyone) + ENOUGH).sum() for balance in network.balances.values())
    return max(ENOUGH, 2 - float(np.log(sure / size + 0.1 / everyone)))


def _accused(balance: Balance, enough: float) -> list[int]:
    return [
        at
        for at in balance.losses.hidden
        if balance.losses.evidence[at] > enough and balance.losses.amounts[at].sum() > 0
    ]


def _leads(run: Run, parent: str, rows: np.ndarray, balance: Balance, enough: float) -> Iterator[Lead]:
    losses, tail, accused = balance.losses, run.model.tail, _accused(balance, enough)
    for at, (row, evidence) in enumerate(zip(rows.tolist(), losses.evidence.tolist(), strict=True)):
        score = float(run.scores[row])
        if at in accused:
            term = losses.hidden[at]
            span, hidden = _span(run, balance, term.start, term.stop), float(losses.amounts[at].sum())
            shown = float(balance.feeder.meters[at, term.start : term.stop].sum())
            clause = Hides(run.model.channels[0], parent, 0, 0, hidden, shown, when=[span])
            if asked_about(run, span[1], -1):
                odds = 4 * np.log1p((evidence - enough) / 4)
                yield Lead(row, clause, float(scored(run, row, odds)), Period(*span, shown + hidden, shown))
        elif (evidence < HONEST or (losses.real_drops[at] and evidence < -HONEST)) and score > tail.anchor:
            told = (
                Balanced("", parent, bool(losses.real_drops[at])) if tail.p_values(run.scores[row]) < NOTABLE else None
            )
            yield Lead(row, told, tail.anchor - np.log1p(max(-evidence, -HONEST)))
        elif evidence > 0 and asked_about(run, len(run.calendar), -1):
            doubt = Doubted("", f"explain some of the loss of {parent}") if evidence > -HONEST else None
            yield Lead(row, doubt, float(scored(run, row, min(evidence - enough, -0.01))))


def _row(run: Run, parent: str, rows: np.ndarray, balance: Balance, enough: float) -> dict[str, Any]:
    losses, accused, total = balance.losses, _accused(balance, enough), float(balance.feeder.total.sum())
    starts = [term.start for term in (*losses.unmetered, *(losses.hidden[at] for at in accused))]
    return {
        "parent": parent,
        "meters": len(rows) - len(losses.strays),
        "total": total,
        "metered": float(np.delete(balance.feeder.meters, losses.strays, axis=0).sum()),
        "explained": float(losses.amounts[accused].sum()),
        "unexplained": max(float(losses.amounts.sum() - losses.amounts[accused].sum()) + losses.unmetered_amount, 0.0),
        "since": _span(run, balance, min(starts), min(starts) + 1)[0] if starts else None,
        "suspects": sorted(
            ((float(losses.amounts[at].sum()), run.blind["entity"][int(rows[at])]) for at in accused), reverse=True
        ),
    }


def _with_losses(leads: list[Lead], table: pl.DataFrame) -> list[Lead]:
    """A parent's loss is known only once all have shown what is technical."""
    lost = {parent: {"lost": lost, "share": share} for parent, lost, share in table["parent", "lost", "share"].rows()}
    return [
        replace(lead, clause=replace(lead.clause, **lost[lead.clause.parent]))
        if isinstance(lead.clause, Hides)
        else lead
        for lead in leads
    ]
