"""The readings that the second pass asks for, a bounded batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.cohorts import Cohorts
from oddfleet.fleet.measures.observer import chunk_size, see
from oddfleet.fleet.model import SAMPLE_CELLS
from oddfleet.fleet.run import Run
from oddfleet.links.together import block_edges, block_moves
from oddfleet.parallel import map_chunks

MOST_SIGNALS = 6


def batch_size(run: Run) -> int:
    return max(1, SAMPLE_CELLS // (len(run.model.channels) * len(run.calendar)))


def panels_of(run: Run, rows: np.ndarray) -> Iterator[Panel]:
    """Of these rising rows of the run."""
    for start in range(0, len(rows), size := batch_size(run)):
        yield run.readings_of(run.blind["entity"].gather(rows[start : start + size]).to_list())


def edges_of(run: Run) -> np.ndarray:
    return block_edges(len(run.phrases.starts), run.model.observer.plan.timeline.rhythm)


def departures(run: Run, panel: Panel) -> np.ndarray:
    """Of the first channels and ratios. A change that a cohort shares stays in: the cohort may be a ring."""
    observer, course = run.model.observer, replace(run.course, cohorts=Cohorts.none(*run.course.fleet.shape))
    baseline = see(observer.plan, observer.floor, course, panel, run.model.peers.named_groups(panel)).baseline
    return baseline.departure[:, : min(len(observer.plan.additive) + len(observer.plan.ratios), MOST_SIGNALS)]


@dataclass(frozen=True)
class Outlines:
    """Entities in a few numbers each."""

    moves: np.ndarray
    """Entities x signals x edges: how its departure changed from one stretch to the next."""
    turnover: np.ndarray
    """Entities x stretches: the main channel's mean on a step, with absence as none; NaN where steps are exempt."""

    @classmethod
    def of(cls, run: Run, panels: Iterator[Panel]) -> "Outlines":
        edges, stride = edges_of(run), run.model.observer.plan.timeline.stride

        def outline(whole: Panel, rows: slice) -> tuple[np.ndarray, np.ndarray]:
            panel = whole.take(rows)
            main = np.nan_to_num(panel.values[:, 0])
            main = main if panel.exempt is None else np.where(panel.exempt, np.nan, main)
            turnover = np.add.reduceat(main, edges[:-1] * stride, axis=1) / np.diff(edges)
            return block_moves(departures(run, panel), edges), turnover.astype(np.float32)

        parts = []
        for panel in panels:
            parts += map_chunks(partial(outline, panel), len(panel), chunk_size(panel))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
