"""The main job: which entities misbehave, why, and since when."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.calendar import Calendar
from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_panel
from oddfleet.data.times import parse_times
from oddfleet.data.writing import write_frame
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.detecting import check_detector, with_detector
from oddfleet.fleet.library import SCHEMES
from oddfleet.fleet.model import fit
from oddfleet.fleet.ranking import check_order, with_attributes
from oddfleet.fleet.run import Run
from oddfleet.fleet.schemes import Scheme
from oddfleet.fleet.scoring import apply
from oddfleet.learning.calibration import check_rate


@dataclass(frozen=True)
class ScanResult:
    run: Run

    @property
    def ranking(self) -> pl.DataFrame:
        """A row for each entity, the strangest first."""
        return self.run.ranking

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read, found and done."""
        return self.run.notes

    def save(self, out: str | os.PathLike[str], format: str = "csv") -> list[Path]:
        """Write the results into the folder `out`, and return their paths."""
        path = Path(out) / f"ranking.{format}"
        write_frame(self.ranking, path)
        return [path]


def scan(
    data: Any,
    labels: Any = None,
    *,
    direction: str = "both",
    since: Any = None,
    top: int | None = None,
    sort: str = "score",
    fdr: float = 0.15,
    detector: str | None = None,
    schemes: Sequence[Scheme] = SCHEMES,
    features: Sequence[CustomFeature] = (),
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
    **reading: Any,
) -> ScanResult:
    """Rank a fleet's entities by how strongly their readings suggest misbehaviour.

    `data` is a path, a list of paths, or a pandas, polars or Arrow table; `reading` takes the options of `ReadOptions`.
    A flag is a lead for an inspection, not a finding of guilt.
    """
    check_order(top, sort)
    check_rate(fdr)
    if detector:
        check_detector(detector)
    options = ReadOptions(**reading)
    progress("Reading")
    panel = read_panel(data, options)
    recent = position_of(since, panel.calendar, options)
    progress("Learning what is ordinary, and rehearsing schemes")
    model = fit(panel, group=options.group, direction=direction, schemes=schemes, features=features, seed=seed)
    progress(f"Scoring {len(panel):,} entities")
    scored = apply(model, model.course, panel, recent)
    scores = scored.frame["score"].to_numpy()
    run = Run(
        model=model,
        course=model.course,
        calendar=panel.calendar,
        since=recent,
        blind=with_attributes(scored.frame, panel.attributes),
        pool=np.arange(len(panel)),
        features=scored.features,
        drivers=scored.drivers,
        scores=scores,
        cut=model.tail.cut(scores, fdr),
        settings={
            "direction": direction,
            "since": since and str(since),
            "top": top,
            "sort": sort,
            "fdr": fdr,
            "seed": seed,
        },
        notes=(*panel.notes, *model.notes),
        readings_of=lambda entities: panel.take(np.unique(np.searchsorted(panel.entities, np.array(entities, object)))),
    )
    return ScanResult(with_detector(run, detector) if detector else run)


def position_of(since: Any, calendar: Calendar, options: ReadOptions) -> int:
    """Where `since`, a date or a step's number, falls on the calendar."""
    if since is None:
        return 0
    text = str(since).strip()
    if calendar.dated:
        parsed = parse_times(pl.Series("--since", [text]), options)
        time = parsed.to_numpy()[0] if parsed is not None and parsed.dtype.is_temporal() else None
    else:
        time = int(text) if text.isdecimal() else None
    if time is None or time > calendar.times[-1]:
        kind = "a date" if calendar.dated else "a step"
        raise InputError(f"--since must be {kind} up to the last reading, {calendar.times[-1]}, not {text!r}")
    return max(0, int(np.searchsorted(calendar.times, time, side="right")) - 1)
