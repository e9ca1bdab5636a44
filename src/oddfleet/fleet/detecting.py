"""Score a fleet with one named detector in place of the default evidence."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.detectors import DETECTORS, make_detector
from oddfleet.errors import InputError
from oddfleet.fleet.reasons.clauses import PARTS
from oddfleet.fleet.reasons.status import ACTIVE, STOPPED
from oddfleet.fleet.reasons.stored import reasons_in
from oddfleet.fleet.run import Run
from oddfleet.hashing import id_keys, stable_sample
from oddfleet.learning.calibration import Tail
from oddfleet.series.whole import WHOLE_SERIES_DETECTORS, make_whole_series_detector

FITTED = 5000


def check_detector(name: str) -> None:
    if name not in (names := (*DETECTORS, *WHOLE_SERIES_DETECTORS)):
        raise InputError(f"there is no detector {name!r}; give --detector one of {', '.join(names)}")


def with_detector(run: Run, name: str) -> Run:
    """Row detectors see the features; whole-series detectors see the main channel, step by step."""
    if len(run.pool) < len(run.blind):
        raise InputError(f"--detector takes fleets of up to {len(run.pool):,} entities: scan a part, or leave it out")
    seed, entities = run.model.seed, run.blind["entity"].to_numpy()
    judged = run.blind["status"].is_in([ACTIVE, STOPPED]).to_numpy()
    if name in DETECTORS:
        detector, rows = make_detector(name, seed), run.features[judged].astype(float)
    else:
        main = run.readings_of(entities[judged].tolist()).values[:, 0]
        steps = run.model.observer.plan.timeline.by_step(main)
        with np.errstate(invalid="ignore"):
            detector, rows = make_whole_series_detector(name, seed), np.nansum(steps, -1) / (steps == steps).sum(-1)
    fitted = stable_sample(id_keys(entities[judged], seed), FITTED)
    found, others = np.empty(len(rows)), np.setdiff1d(np.arange(len(rows)), fitted)
    found[fitted] = detector.fit(rows[fitted]).training_scores_
    if len(others):
        found[others] = detector.anomaly_score(rows[others])
    scores = np.where(np.isnan(run.scores), np.nan, np.nanmin(found))
    scores[judged] = found
    # Distances have long tails even among ordinary entities, so the tail is fitted to their logs.
    known = found[found == found]
    base, unit = np.median(known), np.subtract(*np.quantile(known, [0.8, 0.2])) or 1.0
    squeezed = np.arcsinh((known - base) / unit)
    cut = base + unit * np.sinh(min(Tail.of(squeezed).cut(squeezed, run.settings["fdr"]), 100))
    reasons = [replace(reason, ordinary=False) for reason in reasons_in(run.blind, run.phrases)]
    blind = run.blind.with_columns(
        pl.Series("score", scores).fill_nan(None),
        pl.Series("reason", [reason.words(run.phrases) for reason in reasons]),
        pl.Series(PARTS, [reason.to_json() for reason in reasons]),
    )
    note = f"Scores come from the {name} detector. Reasons give each entity's largest change, which it may not weigh."
    return replace(run, blind=blind, scores=scores, cut=float(cut), notes=(*run.notes, note))
