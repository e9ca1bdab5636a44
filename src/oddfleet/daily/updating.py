"""An update: take in the feed, score the horizon, refit if that is due, and follow the flags.

The steps share nothing but what they return. Only scoring reads the whole horizon: `Appended.touched` says whose
readings changed and since when, and `Carried` goes from one update to the next.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from oddfleet.daily.drift import Drift, Reference, find_drift, why_refit
from oddfleet.daily.feed.taking import Feed, take_in
from oddfleet.daily.fitting import check_horizon, course_for, fit_as_set
from oddfleet.daily.horizon import AwaitingFleet, horizon_of, latest
from oddfleet.daily.ledger import follow
from oddfleet.daily.opening import OUTDATED
from oddfleet.daily.settings import check_reusable, not_passed, position_of, reading_as_before
from oddfleet.daily.watch import Watch
from oddfleet.data.layout.settled import Layout
from oddfleet.engines.fleet import sample_from, score_fleet
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.fleet.run import Run
from oddfleet.store.appending import Added
from oddfleet.store.findings import NEW, SILENT, Findings, findings_of
from oddfleet.store.folder import Change
from oddfleet.store.history import History, keeps_rows
from oddfleet.store.models import OutdatedError, SavedModel, add_fitted, load_fitted, load_model
from oddfleet.store.runs import add_run, run_of
from oddfleet.store.sales import is_of_sales
from oddfleet.store.state import State
from oddfleet.verdicts.kept import KeptVerdicts
from oddfleet.verdicts.standing import standing


@dataclass(frozen=True)
class Refitting:
    when: str
    schemes: Sequence[Scheme]
    features: Sequence[CustomFeature]


@dataclass(frozen=True)
class Carried:
    """What one update hands to the next beside the model. It goes out of date with it."""

    reference: Reference


@dataclass(frozen=True)
class Updated:
    """An update that is worked out, and not yet stored."""

    run: Run
    findings: Findings
    added: Added
    drift: Drift
    refitted: str | None
    carried: Carried
    kept: KeptVerdicts
    ids: dict[str, bool]

    def add_to(self, change: Change) -> None:
        if change.before and not self.refitted:
            change.keep(change.before, "model")
        add_fitted("carried", self.carried, change)
        add_run(self.run, change, self.findings)
        self.kept.save(change.folder)


def updated(
    state: State, history: History, feed: Feed, days: int | None, refitting: Refitting, progress: Callable[[str], None]
) -> Updated:
    before = findings_of(state)
    settings, history = before.settings, _updatable(state, history, before, refitting)
    horizon = before.horizon if days is None and before.horizon else horizon_of(days, before.calendar)
    fitted, kept = _fitted(state, refitting.features), KeptVerdicts.of(state, state.folder)
    progress("Reading")
    appended, notes, ids = take_in(feed, history, settings)
    fleet = AwaitingFleet(appended.history, latest(appended.history, horizon, appended.unfinished), ())
    times, previous = fleet.calendar.times, before.calendar.times[-1]
    notes += [*fleet.find_wait(sample_from(fleet, settings["seed"]), previous), f"Horizon: {times[0]} to {times[-1]}."]
    since = position_of(settings["since"], fleet.calendar, reading_as_before(settings, None, {})[0])
    sample, judged = sample_from(fleet, settings["seed"]), kept.entities(fleet.entities)
    scoring = partial(score_fleet, fleet, sample, since=since, settings=settings, judged=judged, progress=progress)

    drift, due, refitted = Drift(False, ()), OUTDATED, not fitted or refitting.when == "always"
    if fitted:
        saved, carried = fitted
        check_horizon(saved.model, fleet.calendar)
        run = scoring(saved.model, course_for(saved, sample))
        drift = find_drift(saved.model, carried.reference, _reference(run))
        due = "it was asked for" if refitted else why_refit(saved.model, times, drift) or ""
        refitted = bool(due) and refitting.when != "never"
        notes += [str(drift)] if drift.detected else []
        if refitted:
            del run  # Two runs' features need not be in memory at once.
    if refitted:
        progress("Fitting the model again")
        model = fit_as_set(sample, settings, refitting.schemes, refitting.features)
        run = scoring(model, model.course)
        carried = Carried(_reference(run))
    if due:
        notes.append(
            f"Fitted the model again: {due}. Verdicts and flag dates are kept."
            if refitted
            else f"A refit is due: {due}."
        )

    held = standing(fleet.with_statuses(run, before.ranking), kept.verdicts, before.flags)
    watch = Watch(held.run, sample, previous, appended.touched)
    run, ledger, changes = follow(watch, before, held, _untold(state, before))
    run = replace(run, notes=(*notes, *run.notes))
    findings = Findings(settings, run.notes, run.calendar, run.ranking, ledger, changes, horizon)
    return Updated(run, findings, appended.added, drift, due if refitted else None, carried, kept, ids)


def _updatable(state: State, history: History, before: Findings, refitting: Refitting) -> History:
    check_reusable(state.folder, before.settings)
    for option, kind in (("schemes", "rehearsed the scheme"), ("features", "used the custom feature")):
        if missing := not_passed(before.settings, option, getattr(refitting, option)):
            raise InputError(f"{state.folder}: the scan {kind} {missing[0]!r}; pass its `{option}=` again")
    # A small fleet's readings all come back from Spark.
    if not (layout := history.layout) or not (
        history.contents.complete or (len(history.index) == len(before.ranking) and not _needs_rows(layout))
    ):
        raise InputError(
            f"{state.folder}: its readings stayed on Spark; use `oddfleet score --engine spark` on the horizon"
        )
    return replace(history, contents=replace(history.contents, complete=True))


def _needs_rows(layout: Layout) -> bool:
    return keeps_rows(layout) or is_of_sales(layout)


def _fitted(state: State, features: Sequence[CustomFeature]) -> tuple[SavedModel, Carried] | None:
    try:
        if state.has("carried"):
            return load_model(state, features), load_fitted(state, "carried", Carried)
        return SavedModel.of(scan := run_of(state, features)), Carried(_reference(scan))
    except OutdatedError:
        return None


def _untold(state: State, before: Findings) -> list[str]:
    """The last update's alerts, if it was stored but never reached its caller."""
    if before.changes is None or not state.is_untold:
        return []
    return before.changes.filter(before.changes["change"].is_in([NEW, SILENT]))["entity"].to_list()


def _reference(run: Run) -> Reference:
    return Reference.of(run.blind[run.pool], run.features, run.model.seed)
