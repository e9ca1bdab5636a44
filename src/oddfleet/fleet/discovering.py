"""Discovery on a scanned fleet: which entities, signals and held-out scores the search is given."""

from collections.abc import Callable

import numpy as np

from oddfleet.errors import InputError
from oddfleet.features.formulas import READINGS, SOURCES, VERSUS_PEERS
from oddfleet.fleet.measures.observer import chunk_size, see
from oddfleet.fleet.run import Run
from oddfleet.fleet.verdicts import pool_keys, pool_labels, scores_from
from oddfleet.hashing import stable_sample
from oddfleet.learning.discovery import FOLDS, Discovery, discover
from oddfleet.learning.folds import stratified_folds

FEWEST_CASES, MOST_CASES = 8, 1000
OTHERS, OTHERS_PER_CASE = 500, 4
MOST_SIGNALS = 8
CELLS = 500_000
"""Readings of one signal that a formula is tried on, about, where there are labels to spare."""


def discover_in(run: Run, progress: Callable[[str], None]) -> tuple[list[Discovery], str]:
    """What adds to the run's measures, and a note on the search. Unknown entities make up for too few cleared."""
    labels, keys, model = pool_labels(run), pool_keys(run), run.model
    order = stable_sample(keys, len(keys))
    order = order[~np.isnan(run.blind["score"].to_numpy()[run.pool[order]])]
    cases, cleared, unknown = (order[np.nan_to_num(labels[order], nan=2) == kind] for kind in (1, 0, 2))
    steps = len(run.calendar) // model.observer.plan.timeline.stride
    cases = cases[: int(np.clip(CELLS / steps / (1 + OTHERS_PER_CASE), 200, MOST_CASES))]
    others = np.r_[cleared, unknown][: max(OTHERS, OTHERS_PER_CASE * len(cases))]
    if min(len(cases), len(others)) < FEWEST_CASES:
        raise InputError(
            f"--discover needs at least {FEWEST_CASES} confirmed cases and as many others, with enough history; "
            f"there are {len(cases)} and {len(others)}"
        )
    rows = np.sort(np.r_[cases, others])
    target, known = (labels[rows] == 1).astype(float), np.empty(len(rows))
    folds = stratified_folds(target, keys[rows], FOLDS)
    progress("Measuring what the built-in features show")
    for held in (folds == fold for fold in range(FOLDS)):
        hidden = labels.copy()
        hidden[rows[held]] = np.nan
        known[held] = scores_from(run, hidden, keys)[0][run.pool[rows[held]]]
    found, tried = discover(_signals(run, run.pool[rows]), target, known, folds, model.seed, progress)
    return found, f"Tried {tried:,} formulas on {len(cases):,} confirmed cases and {len(others):,} other entities."


def _signals(run: Run, rows: np.ndarray) -> list[dict[str, np.ndarray]]:
    panel, observer, parts = run.readings_of(run.blind["entity"].gather(rows).to_list()), run.model.observer, []
    for start in range(0, len(panel), size := chunk_size(panel)):
        some = panel.take(slice(start, start + size))
        seen = see(observer.plan, observer.floor, run.course, some, run.model.peers.named_groups(some))
        described = seen.described[:MOST_SIGNALS]
        parts.append(
            [{READINGS: seen.with_zeros(at), VERSUS_PEERS: seen.baseline.departure[:, at]} for at in described]
        )
    return [{name: np.vstack([part[name] for part in own]) for name in SOURCES} for own in zip(*parts, strict=True)]
