"""The main job: which entities misbehave, why, and since when."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from oddfleet.api.result import ScanResult, check_output, saved_into, scanning_into, sent_to
from oddfleet.daily.fitting import fit_as_set, ranked_as_set
from oddfleet.daily.settings import files_of, position_of, settings_of, with_side_tables
from oddfleet.data.files.databases import Destination, beside
from oddfleet.data.known.labels import read_labels
from oddfleet.data.options import ReadOptions
from oddfleet.engines.fleet import sample_from, score_fleet
from oddfleet.engines.opening import detached, open_fleet
from oddfleet.engines.survey import Settled
from oddfleet.features.custom import CustomFeature
from oddfleet.features.formula_files import Formulas, read_formulas
from oddfleet.fleet.detecting import check_detector
from oddfleet.fleet.ranking import check_order
from oddfleet.fleet.recovery import checked_price, prices_in
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.fleet.verdicts import check_method
from oddfleet.learning.calibration import check_rate
from oddfleet.parallel import check_process
from oddfleet.store.disk import Folder
from oddfleet.verdicts.importing import plan_import
from oddfleet.verdicts.kept import KeptVerdicts
from oddfleet.verdicts.standing import standing

__all__ = ["ScanResult", "scan"]


def scan(
    data: Any,
    labels: Any = None,
    *,
    out: Folder | None = None,
    format: str = "csv",
    cases: int | None = None,
    direction: str = "both",
    since: Any = None,
    top: int | None = None,
    sort: str = "score",
    fdr: float = 0.1,
    method: str = "default",
    classifier: str | None = None,
    detector: str | None = None,
    attributes: bool = True,
    value: float | str | None = None,
    visit_cost: float | None = None,
    schemes: Sequence[Scheme] = SCHEMES,
    features: Sequence[CustomFeature] = (),
    formulas: Formulas | None = None,
    seed: int = 0,
    engine: str = "auto",
    master: str | None = None,
    write_table: str | None = None,
    progress: Callable[[str], None] = lambda step: None,
    **reading: Any,
) -> ScanResult:
    """Rank a fleet's entities by how strongly their readings suggest misbehaviour.

    `data` is a path, a list of paths, a database's URL, or a pandas, polars, Arrow or Spark table; `reading` takes the
    options of `ReadOptions`.
    With labels, the entities' `attributes` count too. `value` is the price of a unit, or the column that has it.
    `formulas` are those of `discover_formulas`, or their file.
    With `out`, the folder's verdicts are used, and the results and the model are saved there.
    A flag is a lead for an inspection, not a finding of guilt.
    """
    check_process()
    check_order(top, sort)
    check_rate(fdr)
    value = checked_price(value, visit_cost, sort)
    check_method(method, classifier)
    check_output(format, cases)
    if detector:
        check_detector(detector)
    options, labels = ReadOptions(**with_side_tables(reading, data)), beside(labels, data)
    target = Destination.of(write_table, data) if write_table else None
    settings = settings_of(
        files=files_of(data), labels=labels, direction=direction, since=since and str(since), top=top, sort=sort,
        fdr=fdr, method=method, classifier=classifier, detector=detector, seed=seed, **vars(options),
        attributes=None if attributes else False, value=value, visit_cost=visit_cost,
        schemes=None if tuple(schemes) == tuple(SCHEMES) else [scheme.name for scheme in schemes],
        features=[feature.name for feature in features], formulas=read_formulas(formulas),
    )  # fmt: skip
    with (
        scanning_into(out) as change,
        open_fleet(data, options, engine, master, Settled(), change.place if change else None, progress) as fleet,
    ):
        recent, kept = (
            position_of(since, fleet.calendar, options),
            KeptVerdicts.of(change.before if change else None, out),
        )
        as_read = replace(options, encoding=options.encoding or fleet.encoding)
        given = None if labels is None else read_labels(labels, fleet.entities, as_read)
        judged = kept.entities(fleet.entities).union(fleet.entities[given.values == given.values] if given else ())
        progress("Learning what is ordinary, and rehearsing schemes")
        sample = sample_from(fleet, seed)
        prices_in(sample.attributes, value or 0)
        model = fit_as_set(sample, settings, schemes, features)
        run = score_fleet(fleet, sample, model, model.course, recent, settings, judged, progress)
        held = standing(run, kept.verdicts)
        plan = given and plan_import(held, given, labels)
        notes = (*run.notes, *held.notes, *(plan.notes if plan else ()))
        held = plan.held if plan else held
        run = detached(ranked_as_set(replace(held.run, notes=notes), held.labels))
        result = ScanResult(run, plan.verdicts if plan else (), ids=fleet.ids)
        progress("Writing")
        result = saved_into(change, result, format, cases, kept, held.overtaken) if change else result
    return sent_to(target, result)
