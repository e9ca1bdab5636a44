"""What every engine offers, and the one way in which any of them is scored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import polars as pl

from oddfleet.data.known.sites import Known
from oddfleet.data.layout.settled import Layout
from oddfleet.data.notes import Note
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.model import FleetModel, sample_of, shared_changes
from oddfleet.fleet.ranking import with_attributes
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import NO_EVIDENCE, apply
from oddfleet.hashing import id_keys, stable_sample
from oddfleet.links.linking import with_links

POOL = 100_000
"""Features are kept for this many leading entities, and for a sample and those with verdicts."""
POOLED_SAMPLE = 5000


@dataclass(frozen=True)
class ScoredPart:
    """Some whole entities, scored. `features` and `drivers` are those of the rows `kept`."""

    frame: pl.DataFrame
    kept: np.ndarray
    features: np.ndarray
    drivers: np.ndarray

    def keeping(self, floor: float, always: pl.Series) -> "ScoredPart":
        rows = self.frame[self.kept]
        stay = ((rows["score"].fill_null(-np.inf) >= floor) | rows["entity"].is_in(always.implode())).to_numpy()
        if stay.all():
            return self
        return ScoredPart(self.frame, self.kept[stay], self.features[stay], self.drivers[stay])


class Fleet(Protocol):
    """A fleet's readings, wherever they lie. Called with ids, it gives their panel: it is a run's `readings_of`."""

    calendar: Calendar
    channels: tuple[str, ...]
    entities: np.ndarray
    notes: tuple[Note, ...]
    known: Known
    ids: dict[str, bool]
    """The input's own id columns, and whether a dataframe of it may hold them as numbers."""
    encoding: str | None
    """Of the text files that were not Unicode, which its labels are likely to share."""

    @property
    def layout(self) -> Layout | None: ...

    def __call__(self, entities: Sequence[str]) -> Panel: ...

    def map(self, function: Callable[[Panel], ScoredPart]) -> Iterator[ScoredPart]:
        """The function's result on each partition."""


def sample_ids(entities: np.ndarray, channels: tuple[str, ...], calendar: Calendar, seed: int) -> list[str]:
    """The entities that `fit` and `course` would take from the whole fleet."""
    return list(sample_of(Panel(entities, channels, calendar, np.empty((len(entities), 0, 0)), ()), seed).entities)


def sample_from(fleet: Fleet, seed: int) -> Panel:
    return fleet(sample_ids(fleet.entities, fleet.channels, fleet.calendar, seed))


def score_fleet(
    fleet: Fleet,
    sample: Panel,
    model: FleetModel,
    course: Course,
    since: int,
    settings: Mapping[str, Any],
    judged: Iterable[str] = (),
    progress: Callable[[str], None] = lambda step: None,
) -> Run:
    """Score every entity, before any verdict. `judged` are the entities whose features verdicts will need."""
    size, floor, always = len(fleet.entities), -np.inf, pl.Series(list(judged), dtype=pl.String)
    if size > POOL:
        drawn = fleet.entities[stable_sample(id_keys(fleet.entities, model.seed), POOLED_SAMPLE)]
        always = pl.concat([always, pl.Series(drawn, dtype=pl.String)])
    if size > 3 * POOL:  # The sample shows which scores cannot lead, so their features need never leave a partition.
        known = apply(model, course, sample, since).frame["score"].fill_null(-np.inf).to_numpy()
        floor = float(np.quantile(known, 1 - 3 * POOL / size, method="lower"))
    parts: list[ScoredPart] = []
    done, leading, least = 0, np.empty(0), -np.inf
    progress(f"Scoring {size:,} entities")
    for part in fleet.map(partial(_score_part, model, course, since, floor, always)):
        parts.append(part.keeping(least, always) if least > -np.inf else part)
        progress(f"Scored {(done := done + len(part.frame)):,} of {size:,} entities")
        leading = np.concatenate([leading, part.frame.filter(pl.col("score") > least)["score"].to_numpy()])
        if len(leading) > 1.2 * POOL:  # Ever rarer as `least` rises, so going through all parts is not quadratic.
            leading = np.sort(leading)[-POOL:]
            least = leading[0]
            for at in range(len(parts)):
                parts[at] = parts[at].keeping(least, always)
    blind, pool, features, drivers = _joined(parts, always)
    scores = blind["score"].to_numpy()
    cut = model.tail.cut(scores, settings["fdr"])
    notes: tuple[Note | str, ...] = (*fleet.notes, *model.notes)
    run = Run(
        model=model, course=course, calendar=fleet.calendar, since=since, blind=blind, pool=pool, features=features,
        drivers=drivers, scores=scores, cut=cut, settings=settings, notes=notes, readings_of=fleet,
    )  # fmt: skip
    run = with_links(run, sample, fleet.layout, fleet.known)
    return replace(run, notes=(*run.notes, *shared_changes(model, run.course, fleet.calendar, size)))


def _score_part(
    model: FleetModel, course: Course, since: int, floor: float, always: pl.Series, panel: Panel
) -> ScoredPart:
    """The pure function that every engine maps over its partitions."""
    scored = apply(model, course, panel, since)
    part = ScoredPart(
        with_attributes(scored.frame, panel.attributes), np.arange(len(panel)), scored.features, scored.drivers
    )
    # Most of a fleet can tie on the score that means no evidence. Keeping them all would undo the bound.
    return part.keeping(max(floor, np.nextafter(NO_EVIDENCE, 0)) if floor > -np.inf else floor, always)


def _joined(parts: list[ScoredPart], always: pl.Series) -> tuple[pl.DataFrame, np.ndarray, np.ndarray, np.ndarray]:
    """All rows by id; the pool's positions, features and drivers. Each part is let go once it has been copied."""
    frame = pl.concat((part.frame for part in parts), how="diagonal_relaxed")
    starts = np.cumsum([0, *(len(part.frame) for part in parts)])
    order = frame["entity"].arg_sort().to_numpy()
    place, frame = np.argsort(order), frame[order]
    offered = np.zeros(len(frame), bool)
    for start, part in zip(starts, parts, strict=False):
        offered[place[start + part.kept]] = True
    pooled = frame["entity"].is_in(always.implode()).to_numpy(writable=True)
    pooled[np.argsort(-frame["score"].fill_null(-np.inf).to_numpy(), kind="stable")[:POOL]] = True
    pool = np.flatnonzero(pooled := pooled & offered)
    features, drivers = (np.empty((len(pool), a.shape[1]), a.dtype) for a in (parts[0].features, parts[0].drivers))
    while parts:
        part = parts.pop()
        rows = place[starts[len(parts)] + part.kept]
        target = np.searchsorted(pool, rows[stay := pooled[rows]])
        features[target], drivers[target] = part.features[stay], part.drivers[stay]
    return frame, pool, features, drivers
