"""Fitting and ranking as a folder's settings ask, for a scan and for every refit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from oddfleet.daily.settings import Settings
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.features.formula_files import features_of
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.baseline.timeline import FEWEST_STEPS
from oddfleet.fleet.detecting import with_detector
from oddfleet.fleet.model import FleetModel, course, fit
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.fleet.run import Run
from oddfleet.fleet.verdicts import with_verdicts
from oddfleet.store.models import SavedModel


def fit_as_set(
    sample: Panel, settings: Settings, schemes: Sequence[Scheme], features: Sequence[CustomFeature]
) -> FleetModel:
    group, direction, seed = settings["group"], settings["direction"], settings["seed"]
    features = [*features, *features_of(settings.get("formulas") or ())]
    return fit(sample, group=group, direction=direction, schemes=schemes, features=features, seed=seed)


def ranked_as_set(run: Run, labels: Mapping[str, int]) -> Run:
    """A run from `score_fleet`, with its named detector's scores and what the labels teach."""
    run = with_detector(run, detector) if (detector := run.settings["detector"]) else run
    return with_verdicts(run, labels)


def check_horizon(model: FleetModel, calendar: Calendar) -> None:
    timeline = model.observer.plan.timeline
    if (steps := len(calendar) // timeline.stride) < (fewest := max(FEWEST_STEPS, 2 * timeline.rhythm)):
        raise InputError(
            f"too short to score: {steps} steps, and the model needs {fewest}. Give the earlier readings too, or add "
            "these to them with `oddfleet update`"
        )


def course_for(saved: SavedModel, sample: Panel) -> Course:
    """A few entities are held against the latest stored course, which updates carry beyond the fit's dates."""
    return course(replace(saved.model, calendar=saved.calendar, course=saved.course), sample)
