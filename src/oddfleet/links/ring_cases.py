"""Rings -> their dates and totals, their members' rows, and the table of rings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.fleet.measures.observer import see
from oddfleet.fleet.periods import marks_of
from oddfleet.fleet.reasons.clauses import PARTS, Kind
from oddfleet.fleet.reasons.clauses.levels import Level
from oddfleet.fleet.reasons.clauses.links import Doubted, InRing
from oddfleet.fleet.reasons.expectation import expectation_of
from oddfleet.fleet.reasons.phrases import listed
from oddfleet.fleet.reasons.record import Record
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import apply
from oddfleet.links.leads import Lead, Period, asked_about, scored, with_leads
from oddfleet.links.readings import departures, edges_of, panels_of
from oddfleet.links.rings import POSSIBLE, Ring
from oddfleet.links.ties import Ties


def with_rings(run: Run, rings: Sequence[Ring], ties: Ties) -> Run:
    hints, rings = list(_hints(run, rings)), [ring for ring in rings if len(ring.rows)]
    dated = [
        (ring, span)
        for ring, span in zip(rings, _spans(run, rings), strict=True)
        if asked_about(run, span[1], ring.direction)
    ]
    rings = [ring for ring, _ in dated]
    sets = pl.DataFrame(
        [(number, row) for number, ring in enumerate(rings, 1) for row in ring.rows.tolist()],
        {"set": pl.Int64, "row": pl.Int64},
        orient="row",
    )
    run, shared = _without_their_cohorts(run, np.sort(sets["row"].to_numpy())), ties.among(sets)
    named = {number: _tie(own, len(rings[number - 1].rows)) for (number,), own in shared.group_by("set")}
    periods, leads, table = _periods(run, dated), [], []
    names = run.model.observer.plan.signals
    for number, (ring, (start, stop)) in enumerate(dated, 1):
        clause = InRing("", number, len(ring.rows) - 1, tie := named.get(number, "links through others"), start)
        for row, score in zip(ring.rows.tolist(), scored(run, ring.rows, ring.odds), strict=True):
            leads.append(Lead(row, clause, score, None if _tells_it(run, row) else periods[row]))
        change = f"{names[ring.signal].name} {'up' if ring.direction > 0 else 'down'}"
        table.append((number, len(ring.rows), tie, change, start, stop - 1, round(ring.evidence, 2)))
    run = with_leads(run, leads + hints)
    own = {lead.row for lead in leads if lead.period is None and not _overlaps(run, lead.row, periods[lead.row])}
    shortfalls = [
        _shortfall(periods[row]) if row in own else run.blind["shortfall"][row] for row in sets["row"].to_list()
    ]
    members = sets.with_columns(
        entity=run.blind["entity"].gather(sets["row"]), shortfall=pl.Series(shortfalls, dtype=pl.Float64)
    )
    linked = replace(
        run.linked,
        rings=_table(run, table, members),
        members=members.join(shared, on=["set", "row"], how="left", maintain_order="left_right").select(
            pl.col("set").alias("ring"), "entity", "shortfall", "link", "value"
        ),
    )
    return replace(run, linked=linked)


def _hints(run: Run, rings: Sequence[Ring]) -> Iterator[Lead]:
    """One for each entity that may be in a ring, and is not known to be."""
    members, edges = {row for ring in rings for row in ring.rows.tolist()}, edges_of(run)
    best: dict[int, tuple[float, int]] = {}
    for ring in (ring for ring in rings if asked_about(run, edges[ring.stop], ring.direction)):
        for row, odds in zip(ring.suspects.tolist(), ring.faint.tolist(), strict=True):
            if row not in members and odds > best.get(row, (POSSIBLE,))[0]:
                best[row] = odds, edges[ring.start]
    for row, (odds, start) in best.items():
        doubt = Doubted("", f"have changed with linked entities around {run.phrases.dates[start]}")
        if (score := float(scored(run, row, min(odds, -0.01)))) > run.scores[row]:
            yield Lead(row, doubt, score)


def _table(run: Run, rows: Sequence[tuple[object, ...]], members: pl.DataFrame) -> pl.DataFrame:
    schema = {
        "ring": pl.Int64,
        "size": pl.Int64,
        "links": pl.String,
        "change": pl.String,
        "start": pl.Int64,
        "end": pl.Int64,
        "evidence": pl.Float64,
    }
    rings = pl.DataFrame(rows, schema, orient="row")
    start, end = run.phrases.starts[rings["start"].to_numpy()], run.phrases.ends[rings["end"].to_numpy()]
    total = pl.sum("shortfall") if run.model.observer.plan.additive[0] else pl.mean("shortfall")
    sums = members.group_by(ring="set").agg(total.round(4), members=pl.col("entity").str.join(", "))
    return rings.with_columns(start=pl.Series(start), end=pl.Series(end)).join(sums, on="ring", maintain_order="left")


def _tie(shared: pl.DataFrame, size: int) -> str:
    """The value that all of them have, or else the few that hold them together."""
    values = shared.unique(["link", "value"], maintain_order=True)
    values = whole if len(whole := values.filter(sharing=size)) else values
    return listed([f"{link} {value}" for link, value in values["link", "value"].head(3).rows()])


def _spans(run: Run, rings: Sequence[Ring]) -> list[tuple[int, int]]:
    """Each ring's start and stop to the step, from its members' departures around the edges that were found."""
    edges, ring_of = edges_of(run), {row: at for at, ring in enumerate(rings) for row in ring.rows.tolist()}
    rows, (sums, counts) = iter(sorted(ring_of)), np.zeros((2, len(rings), edges[-1] + 1))
    for panel in panels_of(run, np.array(sorted(ring_of), int)):
        for departure in departures(run, panel):
            at = ring_of[next(rows)]
            sums[at, 1:] += np.nan_to_num(departure[rings[at].signal]).cumsum() * rings[at].direction
            counts[at, 1:] += (~np.isnan(departure[rings[at].signal])).cumsum()

    def exact(at: int, edge: int, sign: int) -> int:
        if edge == len(edges) - 1:
            return int(edges[-1])
        first, low, high, last = edges[np.clip(edge + np.array([-4, -1, 1, 4]), 0, len(edges) - 1)]
        steps, total, count = np.arange(max(low, 1), min(high + 1, edges[-1])), sums[at], counts[at]
        before, after = np.maximum(count[steps] - count[first], 1), np.maximum(count[last] - count[steps], 1)
        gap = (total[last] - total[steps]) / after - (total[steps] - total[first]) / before
        return int(steps[(sign * gap * np.sqrt(before * after)).argmax()])

    spans = [(exact(at, ring.start, 1), exact(at, ring.stop, -1)) for at, ring in enumerate(rings)]
    return [(start, max(stop, start + 1)) for start, stop in spans]


def _periods(run: Run, dated: Sequence[tuple[Ring, tuple[int, int]]]) -> dict[int, Period]:
    observer, periods = run.model.observer, {}
    about = {row: (ring.signal, span) for ring, span in dated for row in ring.rows.tolist()}
    rows = iter(sorted(about))
    for panel in panels_of(run, np.array(sorted(about), int)):
        seen = see(observer.plan, observer.floor, run.course, panel, run.model.peers.named_groups(panel))
        record = Record.of(observer.plan, panel, seen.signals, seen.knee, seen.baseline)
        for at, row in zip(range(len(panel)), rows, strict=False):
            signal, span = about[row]
            expectation = expectation_of(record.take(at), inside := marks_of([span], record.steps))
            levels = [Level(*expectation.level(signal, inside), when=[span]), Level(*expectation.level(0, inside))]
            expected, observed = (float(steps.sum()) for steps in expectation.main_steps(inside))
            periods[row] = Period(
                *span, expected if expectation.founded else None, observed, levels[: 1 + (signal > 0)]
            )
    return periods


def _shortfall(period: Period) -> float | None:
    return None if period.expected is None else period.expected - period.observed


def _tells_it(run: Run, row: int) -> bool:
    """An entity that is flagged on its own readings keeps its own account of them."""
    return bool(run.scores[row] >= run.cut and run.blind["start"][row] is not None)


def _overlaps(run: Run, row: int, period: Period) -> bool:
    start, end = (
        run.phrases.starts.searchsorted(run.blind[edge][row : row + 1].to_numpy()[0]) for edge in ("start", "end")
    )
    return bool(
        min(end + 1, period.stop) - max(start, period.start)
        > (max(end + 1, period.stop) - min(start, period.start)) / 2
    )


def _without_their_cohorts(run: Run, members: np.ndarray) -> Run:
    """A cohort that is mostly in rings was no event. Its entities are scored again without it."""
    observer, cohorts, inside = run.model.observer, run.course.cohorts, np.zeros(len(run.course.cohorts.members) + 1)
    for panel in panels_of(run, members) if cohorts.members else ():
        own = see(observer.plan, observer.floor, run.course, panel, run.model.peers.named_groups(panel)).baseline.cohort
        inside += np.bincount(own + 1, minlength=len(inside))
    kept = np.flatnonzero(
        inside[1:] * min(len(run.model.peers.entities) / len(run.blind), 1) <= np.array(cohorts.members) / 2
    )
    if len(kept) == len(cohorts.members):
        return run
    cohorts = replace(cohorts, patterns=cohorts.patterns[kept], members=tuple(cohorts.members[at] for at in kept))
    course, blind = replace(run.course, cohorts=cohorts), run.blind
    for panel in panels_of(run, blind[PARTS].str.contains(f'["{Kind.SHARED}"', literal=True).arg_true().to_numpy()):
        blind = blind.update(apply(run.model, course, panel, run.since).frame, on="entity", include_nulls=True)
    return replace(run, course=course, blind=blind, scores=blind["score"].to_numpy())
