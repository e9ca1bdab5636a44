"""Opening a folder, whichever version of oddfleet made it. Nothing here writes to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.daily.fitting import fit_as_set, ranked_as_set
from oddfleet.daily.settings import not_passed, position_of, reading_as_before
from oddfleet.data.notes import worded
from oddfleet.data.panel.array import Panel
from oddfleet.engines.disk import StoredFleet
from oddfleet.engines.fleet import sample_from, sample_ids, score_fleet
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.baseline.peers import FEWEST_PEERS
from oddfleet.fleet.model import course
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.fleet.run import Run
from oddfleet.fleet.watched import WatchedRun
from oddfleet.store.disk import Folder
from oddfleet.store.findings import Findings, findings_of, heading_of
from oddfleet.store.folder import read_state
from oddfleet.store.history import History
from oddfleet.store.models import OutdatedError, SavedModel, load_model
from oddfleet.store.runs import run_of
from oddfleet.store.state import State, has_state
from oddfleet.verdicts.kept import KeptVerdicts
from oddfleet.verdicts.standing import standing

OUTDATED = "another version of oddfleet made the saved one"
REFITTED = f"Fitted the model again from the folder's readings: {OUTDATED}. Verdicts and flag dates are kept."


@dataclass(frozen=True)
class Opened:
    """A run and its findings, from one and the same state."""

    state: State
    run: Run
    findings: Findings


def open_folder(folder: Folder) -> Opened:
    return read_state(folder, lambda state: Opened(state, run_in(state), findings_of(state)))


def open_run(folder: Folder) -> Run:
    return read_state(folder, run_in)


def run_in(state: State) -> Run:
    try:
        return run_of(state)
    except OutdatedError:
        return _refitted(state, (), SCHEMES)


def model_of(
    state: State, features: Sequence[CustomFeature], schemes: Sequence[Scheme]
) -> tuple[SavedModel, tuple[str, ...]]:
    """The model to score with, and what there is to tell about it."""
    try:
        return load_model(state, features), ()
    except OutdatedError:
        run = _refitted(state, features, schemes)
        return SavedModel.of(run), worded(run.notes[len(heading_of(state)[1]) :])


def _refitted(state: State, features: Sequence[CustomFeature], schemes: Sequence[Scheme]) -> Run:
    findings, history = findings_of(state), History.load(state)
    settings, kept, notes = findings.settings, KeptVerdicts.of(state, state.folder), [REFITTED]
    if lacking := [*not_passed(settings, "features", features), *not_passed(settings, "schemes", schemes)]:
        notes.append(f"It was fitted without the scan's own {', '.join(lacking)}; `oddfleet.update` can be given them.")
    fleet, everyone = StoredFleet(history, findings.calendar, ()), findings.ranking["entity"].sort().to_numpy()
    sample = fleet(sample_ids(everyone, fleet.channels, fleet.calendar, settings["seed"]))
    try:
        model = fit_as_set(_origins_sample(findings, len(everyone)) or sample, settings, schemes, features)
    except InputError as error:
        raise InputError(f"{state.folder}: its model must be fitted again, but the readings are {error}") from error
    since = position_of(settings["since"], fleet.calendar, reading_as_before(settings, None, {})[0])
    run = score_fleet(fleet, sample, model, course(model, sample), since, settings, kept.entities(fleet.entities))
    if len(others := findings.ranking.join(run.blind, on="entity", how="anti")):
        run = _with_others(run, others)
        notes.append(f"{len(others):,} entities whose readings stayed on Spark keep their rows, and rank as ordinary.")
    held = standing(run, kept.verdicts, findings.flags if findings.horizon else None)
    run = ranked_as_set(replace(held.run, notes=()), held.labels)
    run = replace(run, notes=(*findings.notes, *notes, *run.notes))
    # A flag that the old model raised stays up, whatever the new one makes of it.
    raised = set() if findings.horizon else set(run.ranking.filter("flagged")["entity"])
    if not findings.horizon and raised >= set(findings.flags):
        return run
    return WatchedRun.of(run, raised.union(findings.flags))


def _origins_sample(findings: Findings, size: int) -> Panel | None:
    """A folder that `score` wrote may hold a single entity. Its model's own folder, if still there, has the fleet."""
    if size >= FEWEST_PEERS or not (origin := findings.settings.get("model")) or not has_state(origin):
        return None

    def read(state: State) -> Panel:
        return sample_from(StoredFleet(History.load(state), heading_of(state)[2], ()), findings.settings["seed"])

    return read_state(origin, read)


def _with_others(run: Run, others: pl.DataFrame) -> Run:
    """Their scores are on the old model's scale, where they did not lead."""
    ordinary = pl.col("score").clip(upper_bound=float(np.nanmedian(run.scores)))
    others = others.select(name for name in run.blind.columns if name in others).with_columns(ordinary)
    blind = pl.concat([run.blind, others], how="diagonal_relaxed").sort("entity")
    pool = blind["entity"].search_sorted(run.blind["entity"].gather(run.pool)).to_numpy().astype(int)
    return replace(run, blind=blind, pool=pool, scores=blind["score"].to_numpy())
