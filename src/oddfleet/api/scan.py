"""The main job: which entities misbehave, why, and since when."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.api.result import ScanResult, check_output, saved_into
from oddfleet.data.cells.times import parse_times
from oddfleet.data.known.labels import read_labels
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.calendar import Calendar
from oddfleet.engines.fleet import Fleet, sample_from, score_fleet
from oddfleet.engines.opening import detached, open_fleet
from oddfleet.engines.survey import Settled
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.detecting import check_detector, with_detector
from oddfleet.fleet.model import fit
from oddfleet.fleet.ranking import check_order
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.fleet.verdicts import check_method, with_verdicts
from oddfleet.learning.calibration import check_rate
from oddfleet.store.folder import Folder, changing
from oddfleet.store.verdicts import stored_labels

__all__ = ["ScanResult", "scan"]


def scan(
    data: Any,
    labels: Any = None,
    *,
    out: Folder | None = None,
    format: str = "csv",
    cases: int | None = None,
    direction: str = "both",
    since: Any = None,
    top: int | None = None,
    sort: str = "score",
    fdr: float = 0.1,
    method: str = "default",
    classifier: str | None = None,
    detector: str | None = None,
    schemes: Sequence[Scheme] = SCHEMES,
    features: Sequence[CustomFeature] = (),
    seed: int = 0,
    engine: str = "auto",
    master: str | None = None,
    progress: Callable[[str], None] = lambda step: None,
    **reading: Any,
) -> ScanResult:
    """Rank a fleet's entities by how strongly their readings suggest misbehaviour.

    `data` is a path, a list of paths, or a pandas, polars, Arrow or Spark table; `reading` takes the options of
    `ReadOptions`. With `out`, the folder's verdicts are used, and the results and the model are saved there.
    A flag is a lead for an inspection, not a finding of guilt.
    """
    check_order(top, sort)
    check_rate(fdr)
    check_method(method, classifier)
    check_output(format, cases)
    if detector:
        check_detector(detector)
    options = ReadOptions(**reading)
    settings = settings_of(
        files=files_of(data), labels=labels, direction=direction, since=since and str(since), top=top, sort=sort,
        fdr=fdr, method=method, classifier=classifier, detector=detector, seed=seed, **vars(options),
        schemes=None if tuple(schemes) == tuple(SCHEMES) else [scheme.name for scheme in schemes],
        features=[feature.name for feature in features],
    )  # fmt: skip
    with (
        nullcontext() if out is None else changing(out) as change,
        open_fleet(data, options, engine, master, Settled(), change.place if change else None, progress) as fleet,
    ):
        recent, (given, noted) = position_of(since, fleet.calendar, options), labels_of(labels, fleet, options)
        judged = given if out is None else stored_labels(out) | given
        progress("Learning what is ordinary, and rehearsing schemes")
        sample = sample_from(fleet, seed)
        model = fit(sample, group=options.group, direction=direction, schemes=schemes, features=features, seed=seed)
        run = score_fleet(fleet, sample, model, model.course, recent, settings, judged, progress)
        if len(judged) > len(given):
            noted += (f"{out}: using {len(judged) - len(given):,} verdicts from its review.",)
        run = replace(run, notes=(*run.notes, *noted))
        run = with_detector(run, detector) if detector else run
        if judged or method != "default" or classifier:
            run = with_verdicts(run, judged, method, classifier)
        result = ScanResult(detached(run), given)
        progress("Writing")
        return saved_into(change, result, format, cases) if change else result


def settings_of(**options: Any) -> dict[str, Any]:
    """Options as JSON values. A table stands as its type's name."""

    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike | np.generic):
            return value.item() if isinstance(value, np.generic) else os.fspath(value)
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if hasattr(value, "total_seconds"):
            return f"{int(value.total_seconds())}s"
        return value if value is None or isinstance(value, str | int | float) else f"<{type(value).__name__}>"

    listed = isinstance(options.get("labels"), list | tuple)
    return {name: plain(value) for name, value in options.items()} | ({"labels": "<list>"} if listed else {})


def files_of(data: Any) -> list[Any]:
    return [
        item for item in (data if isinstance(data, list | tuple) else [data]) if isinstance(item, str | os.PathLike)
    ]


def labels_of(labels: Any, fleet: Fleet, options: ReadOptions) -> tuple[dict[str, int], tuple[str, ...]]:
    if labels is None:
        return {}, ()
    read = read_labels(labels, fleet.entities, options)
    known = np.flatnonzero(read.values == read.values)
    return {fleet.entities[at]: int(read.values[at]) for at in known}, read.notes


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
