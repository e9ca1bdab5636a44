"""The saved model: all that is needed to score other entities, as JSON and plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from oddfleet import __version__
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.model import FleetModel
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import apply
from oddfleet.learning.verdicts import Taught
from oddfleet.store.codec import Arrays, decode, encode, field_kinds
from oddfleet.store.folder import Change, State, checking

_LATEST = ("course", "calendar", "taught", "cut", "blind_cut", "settings")
LEARNT = ("model", *_LATEST)
"""The fields of a run that hold for other data too. All but the model change with each update."""


@dataclass(frozen=True)
class SavedModel:
    model: FleetModel
    course: Course
    """The peers' course on `calendar`, the latest horizon."""
    calendar: Calendar
    taught: Taught | None
    cut: float
    blind_cut: float | None
    settings: Mapping[str, Any]


def save_model(run: Run, change: Change) -> None:
    """A model that the change has kept is not written again."""
    if "model.json" not in change.parts:
        stored, arrays = _encoded(run, ["model"])
        change.add_document(
            "model", {"written_by": __version__, "features": _feature_names(run.model), **stored}, arrays
        )
    change.add_document("latest", *_encoded(run, _LATEST))


def _encoded(run: Run, names: Sequence[str]) -> tuple[dict[str, Any], Arrays]:
    arrays: Arrays = {}
    return {name: encode(getattr(run, name), field_kinds(Run)[name], arrays) for name in names}, arrays


def load_model(state: State, features: Sequence[CustomFeature] | None) -> SavedModel:
    """`features` are the scan's custom features. With None they are left blank, which serves all but scoring."""
    (stored, arrays), (latest, latest_arrays) = state.document("model"), state.document("latest")
    given = {feature.name: feature.function for feature in features or ()}

    def function(name: str) -> Any:
        if features is not None and name not in given:
            raise InputError(f"{state.folder}: the model uses the custom feature {name!r}; pass it in `features=`")
        return given.get(name, _blank)

    with checking(state.part("model.json")):
        saved = SavedModel(
            decode(stored["model"], FleetModel, arrays, function),
            **{name: decode(latest[name], field_kinds(Run)[name], latest_arrays) for name in _LATEST},
        )
        if stored["features"] != _feature_names(saved.model):
            raise InputError(
                f"{state.folder}: saved by oddfleet {stored['written_by']}, with other features; scan again"
            )
        _check_course(saved.model, saved.model.course, saved.model.calendar)
        _check_course(saved.model, saved.course, saved.calendar)
        _try_scoring(saved)
    return saved


def _check_course(model: FleetModel, course: Course, calendar: Calendar) -> None:
    """Kernels do not check bounds, so the arrays that reach them must fit each other."""
    observer, plan = model.observer, model.observer.plan
    groups, patterns = len(course.groups), course.patterns.shape[1]
    signals, steps = len(plan.signals), len(calendar) // plan.timeline.stride
    shapes = (
        (observer.floor, (signals,)),
        (observer.wander, (len(observer.streams),)),
        (plan.fleet_day, (len(model.channels), plan.timeline.stride)),
        (course.fleet, (signals, steps)),
        (course.groups, (groups, signals, steps)),
        (course.marks, (signals, groups, steps)),
        (course.patterns, (signals, patterns, steps)),
        (course.quick_patterns, (signals, patterns, steps)),
    )
    if any(array.shape != shape for array, shape in shapes) or not 1 <= plan.timeline.rhythm <= steps:
        raise ValueError("its arrays do not fit each other")


def _try_scoring(saved: SavedModel) -> None:
    model, entities = saved.model, np.array(list("abcdefgh"), object)
    values = np.random.default_rng(0).uniform(1, 2, (len(entities), len(model.channels), len(saved.calendar)))
    attributes = pl.DataFrame({} if model.peers.column is None else {model.peers.column: entities})
    panel = Panel(entities, model.channels, saved.calendar, values, model.observer.plan.additive, attributes)
    trial = apply(model, saved.course, panel)
    scores = trial.frame["score"].to_numpy()
    if np.isnan(saved.taught.scores(trial.features, scores) if saved.taught else scores).any():
        raise ValueError("it gives no scores")


def _feature_names(model: FleetModel) -> list[str]:
    return [column.name for column in model.observer.columns]


def _blank(series: np.ndarray) -> np.ndarray:
    return np.full(len(series), np.nan)
