"""A saved model, applied to other entities or other days."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from oddfleet.api.result import ScanResult, check_output, saved_into, scanning_into, sent_to
from oddfleet.daily.fitting import check_horizon, course_for
from oddfleet.daily.opening import model_of
from oddfleet.daily.settings import (
    check_reusable,
    files_of,
    position_of,
    reading_as_before,
    settings_of,
    with_side_tables,
)
from oddfleet.data.files.databases import Destination
from oddfleet.data.known.sites import Known
from oddfleet.data.layout.settled import Layout
from oddfleet.data.panel.calendar import Calendar
from oddfleet.engines.fleet import sample_from, score_fleet
from oddfleet.engines.memory import HeldFleet
from oddfleet.engines.opening import detached, open_fleet
from oddfleet.engines.survey import Settled
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.probability import with_chances
from oddfleet.fleet.ranking import check_order
from oddfleet.fleet.recovery import checked_price
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.fleet.verdicts import is_published, with_taught
from oddfleet.learning.calibration import check_rate
from oddfleet.parallel import check_process
from oddfleet.store.disk import Folder
from oddfleet.store.findings import heading_of
from oddfleet.store.folder import read_state
from oddfleet.store.history import known_of, layout_of
from oddfleet.store.models import SavedModel
from oddfleet.store.state import State

FEW = 200
"""Fewer entities than this, and than half of the model's sample, show neither a course nor a cut of their own."""


@dataclass(frozen=True, repr=False)
class Model:
    """What a scan learnt. `oddfleet.load` gives it."""

    folder: Path
    saved: SavedModel
    layout: Layout | None
    known: Known
    notes: tuple[str, ...] = ()
    """That it was fitted again, if another version of oddfleet made the folder."""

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
        value: float | str | None = None,
        visit_cost: float | None = None,
        engine: str = "auto",
        master: str | None = None,
        write_table: str | None = None,
        progress: Callable[[str], None] = lambda step: None,
        **reading: Any,
    ) -> ScanResult:
        """Rank these entities with the model as it is. Options left out are those of the scan."""
        check_process()
        saved, model = self.saved, self.saved.model
        asked = settings_of(since=since and str(since), top=top, sort=sort, fdr=fdr, value=value, visit_cost=visit_cost)
        settings = {**saved.settings, **{name: given for name, given in asked.items() if given is not None}}
        settings |= settings_of(files=files_of(data), model=self.folder)
        check_order(settings["top"], settings["sort"])
        check_rate(settings["fdr"])
        settings["value"] = checked_price(settings.get("value"), settings.get("visit_cost"), settings["sort"])
        check_output(format, cases)
        if out is not None and Path(out).resolve() == self.folder.resolve():
            raise InputError(f"{out}: it holds the model's own scan; give another --out, or use `oddfleet update`")
        options, layout = reading_as_before(saved.settings, self.layout, with_side_tables(reading, data))
        target = Destination.of(write_table, data) if write_table else None
        settled = Settled(layout, self.known)
        with (
            scanning_into(out) as change,
            open_fleet(data, options, engine, master, settled, change.place if change else None, progress) as fleet,
        ):
            few = len(fleet.entities) < min(FEW, len(model.peers.entities) / 2)
            if few and isinstance(fleet, HeldFleet):
                fleet = fleet.on(_known_calendar(saved.calendar, fleet.calendar))
            check_horizon(model, fleet.calendar)
            sample, recent = sample_from(fleet, model.seed), position_of(settings["since"], fleet.calendar, options)
            run = score_fleet(fleet, sample, model, course_for(saved, sample), recent, settings, (), progress)
            run = with_taught(replace(run, notes=()), saved.taught)
            notes = [*self.notes, f"Scored with the model in {self.folder}, fitted up to {model.calendar.times[-1]}."]
            if few:
                # The stored cut, moved as far as another rate moves any cut on this tail.
                cut = saved.cut + model.tail.scale * float(np.log(saved.settings["fdr"] / settings["fdr"]))
                run = with_chances(run if is_published(settings) else replace(run, cut=cut), saved.chances)
                if not np.isin(fleet.calendar.times, saved.calendar.times).all():
                    notes.append("The model knows no peers for these dates, so these few entities are each other's.")
            result = ScanResult(detached(replace(run, notes=(*fleet.notes, *notes, *run.notes))), ids=fleet.ids)
            progress("Writing")
            result = saved_into(change, result, format, cases) if change else result
        return sent_to(target, result)

    def __repr__(self) -> str:
        return f"<Model of {', '.join(self.saved.model.channels)}, from {self.folder}>"


def load(folder: Folder, *, features: Sequence[CustomFeature] = (), schemes: Sequence[Scheme] = SCHEMES) -> Model:
    """The model that a scan saved in its output folder. Custom `features` are never saved: pass them again.

    A model from another version of oddfleet is fitted again from the folder's readings, and then needs the scan's own
    `schemes` too. The folder stays as it is.
    """

    def read(state: State) -> Model:
        check_reusable(folder, heading_of(state)[0])
        saved, notes = model_of(state, features, schemes)
        return Model(state.folder, saved, layout_of(state), known_of(state), notes)

    check_process()
    return read_state(folder, read)


def score(
    folder: Folder,
    data: Any,
    *,
    features: Sequence[CustomFeature] = (),
    schemes: Sequence[Scheme] = SCHEMES,
    **options: Any,
) -> ScanResult:
    """Rank other entities, or other days, with a saved model. `options` are those of `Model.score`."""
    return load(folder, features=features, schemes=schemes).score(data, **options)


def _known_calendar(known: Calendar, own: Calendar) -> Calendar:
    """A few entities may lack the fleet's first days, or its last few. That must not change their scores."""
    if not np.isin(own.times, known.times).all():
        return own
    stop = int(np.searchsorted(known.times, own.times[-1])) + 1
    return known if len(known) - stop <= 7 * known.per_day else Calendar(known.times[:stop], known.seconds)
