"""The saved model, and all else that only its own recipe understands.

None of it is worth a migration: what no longer fits the code is `OutdatedError`, and is fitted again from the readings.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.model import RECIPE, FleetModel
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import apply
from oddfleet.learning.chances import Chances
from oddfleet.learning.saved_classifier import SavedClassifier
from oddfleet.learning.verdicts import Taught
from oddfleet.store.codec import Tables, decode, encode, field_kinds
from oddfleet.store.findings import heading_of
from oddfleet.store.folder import Change
from oddfleet.store.state import State

Fitted = TypeVar("Fitted")


class OutdatedError(InputError):
    """The folder's model was made by another recipe. The rest of the folder holds."""


@dataclass(frozen=True)
class SavedModel:
    """The fields of a run that hold for other data too. All but the model change with each update."""

    model: FleetModel
    course: Course
    """The peers' course on `calendar`, the latest horizon."""
    calendar: Calendar
    taught: Taught | SavedClassifier | None
    chances: Chances | None
    cut: float
    blind_cut: float | None
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, run: Run) -> "SavedModel":
        return cls(**{name: getattr(run, name) for name in _FIELDS})


_FIELDS = list(field_kinds(SavedModel))
_LATEST = [name for name in _FIELDS if name not in ("model", "calendar", "settings")]


def add_model(run: Run, change: Change) -> None:
    """A model that the change has kept is not written again."""
    if "model.json" not in change.parts:
        stored, tables = encoded(run, ["model"])
        change.add_document("model", {"recipe": run.model.recipe, **stored}, tables)
    change.add_document("latest", *encoded(run, _LATEST))


def load_model(state: State, features: Sequence[CustomFeature] | None) -> SavedModel:
    """`features` are the scan's custom features. With None they are left blank, which serves all but scoring."""
    (stored, tables), (latest, latest_tables) = state.document("model"), state.document("latest")
    settings, _, calendar, _ = heading_of(state)
    given = {feature.name: feature.function for feature in features or ()}
    if features is not None and (missing := [name for name in settings["features"] if name not in given]):
        raise InputError(f"{state.folder}: the model uses the custom feature {missing[0]!r}; pass it in `features=`")
    with outdating(state):
        if stored.get("recipe") != RECIPE:
            raise ValueError("its recipe differs")
        model = decode(stored["model"], FleetModel, tables, lambda name: given.get(name, _blank))
        learnt = {name: decode(latest[name], field_kinds(Run)[name], latest_tables) for name in _LATEST}
        saved = SavedModel(model, calendar=calendar, settings=settings, **learnt)
        _check_course(model, model.course, model.calendar)
        _check_course(model, saved.course, saved.calendar)
        _try_scoring(saved)
    return saved


def add_fitted(part: str, value: Any, change: Change) -> None:
    """Store a frozen dataclass that was fitted beside the model."""
    tables: Tables = {}
    change.add_document(part, encode(value, type(value), tables), tables)


def load_fitted(state: State, part: str, kind: type[Fitted]) -> Fitted:
    stored, tables = state.document(part)
    with outdating(state):
        return decode(stored, kind, tables)


def encoded(run: Run, names: Sequence[str]) -> tuple[dict[str, Any], Tables]:
    tables: Tables = {}
    own: type = type(run)
    return {name: encode(getattr(run, name), field_kinds(own)[name], tables) for name in names}, tables


@contextmanager
def outdating(state: State) -> Iterator[None]:
    """The files' checksums are right by now, so whatever fails was written by other code."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise OutdatedError(f"{state.folder}: another version of oddfleet made its model ({error})") from error


def _check_course(model: FleetModel, course: Course, calendar: Calendar) -> None:
    """Kernels do not check bounds, so the arrays that reach them must fit each other."""
    observer, plan = model.observer, model.observer.plan
    groups, patterns = len(course.groups), course.patterns.shape[1]
    signals, steps = len(plan.signals), len(calendar) // plan.timeline.stride
    shapes = (
        (observer.floor, (signals,)),
        (course.cohorts.patterns, (len(course.cohorts.members), signals, steps)),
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
    if np.isnan(saved.taught.scores(trial.features, scores) if isinstance(saved.taught, Taught) else scores).any():
        raise ValueError("it gives no scores")


def _blank(series: np.ndarray) -> np.ndarray:
    return np.full(len(series), np.nan)
