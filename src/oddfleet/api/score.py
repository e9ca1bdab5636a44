"""A saved model, applied to other entities or other days."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from oddfleet.api.result import ScanResult, check_output, saved_into
from oddfleet.api.scan import files_of, position_of, settings_of
from oddfleet.data.known.sites import Known
from oddfleet.data.layout.settled import Layout
from oddfleet.data.options import FileOptions, ReadOptions, flag
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.engines.fleet import sample_from, score_fleet
from oddfleet.engines.memory import HeldFleet
from oddfleet.engines.opening import detached, open_fleet
from oddfleet.engines.survey import Settled
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.baseline.timeline import FEWEST_STEPS
from oddfleet.fleet.model import FleetModel, course
from oddfleet.fleet.ranking import check_order
from oddfleet.fleet.verdicts import with_taught
from oddfleet.learning.calibration import check_rate
from oddfleet.store.folder import Folder, State, changing, read_state
from oddfleet.store.history import known_of, layout_of
from oddfleet.store.models import SavedModel, load_model

FEW = 200
"""Fewer entities than this, and than half of the model's sample, show neither a course nor a cut of their own."""
OPENING = (*(option.name for option in fields(FileOptions)), "sites", "exempt")
"""The reading options that may differ from the scan's. It has settled the others."""


@dataclass(frozen=True, repr=False)
class Model:
    """What a scan learnt. `oddfleet.load` gives it."""

    folder: Path
    saved: SavedModel
    layout: Layout | None
    known: Known

    def score(
        self,
        data: Any,
        *,
        out: Folder | None = None,
        format: str = "csv",
        cases: int | None = None,
        since: Any = None,
        top: int | None = None,
        sort: str | None = None,
        fdr: float | None = None,
        engine: str = "auto",
        master: str | None = None,
        progress: Callable[[str], None] = lambda step: None,
        **reading: Any,
    ) -> ScanResult:
        """Rank these entities with the model as it is. Options left out are those of the scan."""
        saved, model = self.saved, self.saved.model
        asked = settings_of(since=since and str(since), top=top, sort=sort, fdr=fdr)
        settings = {**saved.settings, **{name: value for name, value in asked.items() if value is not None}}
        settings |= settings_of(files=files_of(data), model=self.folder)
        check_order(settings["top"], settings["sort"])
        check_rate(settings["fdr"])
        check_output(format, cases)
        if out is not None and Path(out).resolve() == self.folder.resolve():
            raise InputError(f"{out}: it holds the model's own scan; give another --out, or use `oddfleet update`")
        options, layout = reading_as_before(saved, self.layout, reading)
        settled = Settled(layout, self.known)
        with (
            nullcontext() if out is None else changing(out) as change,
            open_fleet(data, options, engine, master, settled, change.place if change else None, progress) as fleet,
        ):
            few = len(fleet.entities) < min(FEW, len(model.peers.entities) / 2)
            if few and isinstance(fleet, HeldFleet):
                fleet = fleet.on(_known_calendar(saved.calendar, fleet.calendar))
            check_horizon(model, fleet.calendar)
            sample, recent = sample_from(fleet, model.seed), position_of(settings["since"], fleet.calendar, options)
            run = score_fleet(fleet, sample, model, course_for(saved, sample), recent, settings, (), progress)
            run = with_taught(run, saved.taught) if saved.taught else run
            notes = [f"Scored with the model in {self.folder}, fitted up to {model.calendar.times[-1]}."]
            if few:
                # The stored cut, moved as far as another rate moves any cut on this tail.
                cut = saved.cut + model.tail.scale * float(np.log(saved.settings["fdr"] / settings["fdr"]))
                run = replace(run, cut=cut)
                if not np.isin(fleet.calendar.times, saved.calendar.times).all():
                    notes.append("The model knows no peers for these dates, so these few entities are each other's.")
            result = ScanResult(detached(replace(run, notes=(*fleet.notes, *notes))))
            progress("Writing")
            return saved_into(change, result, format, cases) if change else result

    def __repr__(self) -> str:
        return f"<Model of {', '.join(self.saved.model.channels)}, from {self.folder}>"


def load(folder: Folder, *, features: Sequence[CustomFeature] = ()) -> Model:
    """The model that a scan saved in its output folder. Custom `features` are never saved: pass them again."""
    return read_state(folder, lambda state: model_of(state, features))


def score(folder: Folder, data: Any, *, features: Sequence[CustomFeature] = (), **options: Any) -> ScanResult:
    """Rank other entities, or other days, with a saved model. `options` are those of `Model.score`."""
    return load(folder, features=features).score(data, **options)


def model_of(state: State, features: Sequence[CustomFeature]) -> Model:
    saved = load_model(state, features)
    settings = saved.settings
    if settings.get("detector") or settings.get("classifier") or settings.get("method") == "published":
        raise InputError(
            f"{state.folder}: only the default method's model is saved; scan without --detector, --method and "
            "--classifier to use it again"
        )
    return Model(state.folder, saved, layout_of(state), known_of(state))


def reading_as_before(
    saved: SavedModel, layout: Layout | None, reading: dict[str, Any]
) -> tuple[ReadOptions, Layout | None]:
    """The scan's ways of opening files, and its layout, but for what `reading` says."""
    given = {name: value for name, value in reading.items() if value is not None}
    if layout and (settled := [name for name in given if name not in OPENING]):
        raise InputError(f"{flag(settled[0])} was settled by the scan; leave it out, or scan again")
    earlier = {option.name: saved.settings.get(option.name) for option in fields(FileOptions)}
    options = ReadOptions(**(earlier | given))
    if layout is None:
        return options, None
    written = {name: given[name] for name in ("decimal", "date_order", "date_format", "timezone") if name in given}
    return options, replace(layout, shape=replace(layout.shape, **written))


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


def _known_calendar(known: Calendar, own: Calendar) -> Calendar:
    """A few entities may lack the fleet's first days, or its last few. That must not change their scores."""
    if not np.isin(own.times, known.times).all():
        return own
    stop = int(np.searchsorted(known.times, own.times[-1])) + 1
    return known if len(known) - stop <= 7 * known.per_day else Calendar(known.times[:stop], known.seconds)
