"""Daily use: add readings to a scan's folder, rank again, and say what changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from oddfleet.api.result import ScanResult, check_output, draft_run
from oddfleet.api.scan import position_of
from oddfleet.api.score import Model, check_horizon, course_for, model_of, reading_as_before
from oddfleet.daily.drift import Drift, Reference, find_drift, why_refit
from oddfleet.daily.ledger import NEW, RECOVERED, STILL, Before, first_ledger, follow
from oddfleet.daily.onsets import learn_onsets
from oddfleet.daily.watch import Look
from oddfleet.data.files.writing import write_frame
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.readings import Readings, read_readings
from oddfleet.engines.disk import StoredFleet
from oddfleet.engines.fleet import sample_from, score_fleet
from oddfleet.engines.survey import read_known
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.model import FleetModel, fit
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.fleet.run import Run
from oddfleet.store.appending import Added, add_readings
from oddfleet.store.daily import Daily, add_daily, add_given, daily_of, given_of
from oddfleet.store.folder import Folder, State, changing
from oddfleet.store.history import History, at_own_step
from oddfleet.store.models import SavedModel
from oddfleet.store.runs import run_of

REFITS = ("auto", "always", "never")
YEAR, FEWEST_STEPS = 365, 36
"""The default horizon is the longest of the scan's, a year, and this many steps."""


@dataclass(frozen=True, repr=False, kw_only=True)
class UpdateResult(ScanResult):
    changes: pl.DataFrame
    """entity, change, first_flagged, and the main columns of the ranking."""
    added: Added
    drift: Drift
    refitted: str | None
    """Why the model was fitted again, if it was."""

    @property
    def newly_flagged(self) -> pl.DataFrame:
        return self.changes.filter(change=NEW)

    @property
    def still_flagged(self) -> pl.DataFrame:
        return self.changes.filter(change=STILL)

    @property
    def recovered(self) -> pl.DataFrame:
        return self.changes.filter(change=RECOVERED)


def update(
    folder: Folder,
    data: Any,
    *,
    horizon: int | None = None,
    refit: str = "auto",
    format: str | None = None,
    cases: int | None = None,
    repeats: str | None = None,
    schemes: Sequence[Scheme] = SCHEMES,
    features: Sequence[CustomFeature] = (),
    progress: Callable[[str], None] = lambda step: None,
    **reading: Any,
) -> UpdateResult:
    """Add readings to the history in a scan's output folder, and rank the latest `horizon` days of it.

    The folder changes all at once or not at all. A scan's own `schemes` and `features` must be passed again.
    """
    check_output(format or "csv", cases)
    if refit not in REFITS or repeats not in (None, "last"):
        raise InputError(f"--refit must be one of {', '.join(REFITS)}, and --repeats can only be last")
    State.of(folder)  # Refuse a folder that holds no scan before anything is made in it.
    with changing(folder) as change:
        state = State.of(folder)
        stored, history = model_of(state, features), History.load(state)
        saved, notes = stored.saved, list[str]()
        daily, ledger = (earlier := daily_of(state)) or _first_daily(run_of(state, features))
        _check_updatable(stored, history, schemes)
        progress("Reading")
        readings = _read(stored, history, data, reading, repeats)
        notes += readings.notes[1:]
        history, added, touched = add_readings(history, readings, notes)
        daily = daily if horizon is None else replace(daily, horizon=_readings_in(horizon, saved.calendar))
        fleet = StoredFleet(history, _latest(history, daily.horizon), ())
        times, given = fleet.calendar.times, given_of(state)
        check_horizon(saved.model, fleet.calendar)
        since = position_of(saved.settings["since"], fleet.calendar, reading_as_before(saved, None, {})[0])
        sample, judged = sample_from(fleet, saved.model.seed), given.with_verdicts(folder)
        scoring = partial(
            score_fleet, fleet, sample, since=since, settings=saved.settings, judged=judged, progress=progress
        )

        run = scoring(saved.model, course_for(saved, sample))
        drift = find_drift(saved.model, daily.reference, _reference(run))
        due = "it was asked for" if refit == "always" else why_refit(saved.model, times, drift)
        notes += [str(added), f"Horizon: {times[0]} to {times[-1]}.", *([str(drift)] if drift.detected else [])]
        if refitted := due if refit != "never" else None:
            progress("Fitting the model again")
            del run
            model = _fit_again(saved, sample, schemes)
            run = scoring(model, model.course)
            daily = replace(daily, reference=_reference(run), onsets=None)
        if due:
            notes.append(f"Fitted the model again: {due}." if refitted else f"A refit is due: {due}.")
        if daily.onsets is None:
            progress("Rehearsing the first weeks of schemes")
            daily = replace(daily, onsets=learn_onsets(run.model, run.course, sample, schemes))

        look = Look(run, sample, daily.onsets, saved.calendar.times[-1], touched)
        run, ledger, changes = follow(look, Before(ledger, state.frame("scores"), saved.calendar), judged)
        run = replace(run, notes=(*notes, *run.notes))
        progress("Writing")
        format = format or next((name[8:] for name in state.exports if name.startswith("ranking.")), "csv")
        change.export(f"changes.{format}", partial(write_frame, changes))
        change.add_frame("ledger", ledger)
        if not refitted:
            change.keep(state, "model")
        if earlier and daily is earlier[0]:
            change.keep(state, "daily")
        else:
            add_daily(daily, change)
        add_given(given, change)
        draft_run(change, run, format, cases)
        change.commit()
    written = tuple(change.folder / name for name in change.exports)
    return UpdateResult(run, given.labels, written, changes=changes, added=added, drift=drift, refitted=refitted)


def _check_updatable(stored: Model, history: History, schemes: Sequence[Scheme]) -> None:
    if not history.contents.complete or stored.layout is None:
        raise InputError(
            f"{stored.folder}: its readings stayed on Spark; use `oddfleet score --engine spark` on the horizon"
        )
    names = stored.saved.settings.get("schemes") or [scheme.name for scheme in SCHEMES]
    if missing := [name for name in names if name not in {scheme.name for scheme in schemes}]:
        raise InputError(f"{stored.folder}: the scan rehearsed the scheme {missing[0]!r}; pass its `schemes=` again")


def _read(stored: Model, history: History, data: Any, reading: dict[str, Any], repeats: str | None) -> Readings:
    options, layout = reading_as_before(stored.saved, stored.layout, reading)
    assert layout is not None
    readings = read_readings(data, replace(options, sites=None, exempt=None), at_own_step(layout))
    everyone = pl.concat([history.index["entity"], readings.frame["entity"].unique().cast(pl.String)]).unique().sort()
    known = read_known(options, everyone, layout, notes := list(readings.notes))
    return replace(readings, layout=replace(layout, repeats=repeats or layout.repeats), known=known, notes=tuple(notes))


def _first_daily(scan: Run) -> tuple[Daily, pl.DataFrame]:
    horizon = max(len(scan.calendar), _readings_in(YEAR, scan.calendar), FEWEST_STEPS)
    return Daily(horizon, _reference(scan), None), first_ledger(scan)


def _readings_in(days: int, calendar: Calendar) -> int:
    if days < 1:
        raise InputError(f"--horizon is how many days to rank on: give 1 or more, not {days}")
    return max(1, round(days / calendar.days_per_step))


def _latest(history: History, horizon: int) -> Calendar:
    """The horizon, from its first day with a reading to the last, as a file of its readings would give it."""
    calendar = history.contents.calendar
    days = np.flatnonzero(history.contents.filled.reshape(-1, calendar.per_day).any(axis=1))
    start = days[-1] + 1 - max(1, horizon // calendar.per_day)
    start = days[days >= start][0] if start > 0 else 0  # A dial's first day has a row, but no reading.
    return Calendar(calendar.times[start * calendar.per_day : (days[-1] + 1) * calendar.per_day], calendar.seconds)


def _reference(run: Run) -> Reference:
    return Reference.of(run.blind[run.pool], run.features, run.model.seed)


def _fit_again(saved: SavedModel, sample: Panel, schemes: Sequence[Scheme]) -> FleetModel:
    model, settings = saved.model, saved.settings
    features, group = model.observer.custom, model.peers.column
    return fit(
        sample, group=group, direction=settings["direction"], schemes=schemes, features=features, seed=model.seed
    )
