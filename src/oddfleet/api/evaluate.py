"""How good is the scan on this fleet? By cross-validation on labels, or else by planting schemes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from oddfleet.api.scan import scan
from oddfleet.data.files.writing import FORMATS
from oddfleet.data.notes import counted, listed, worded
from oddfleet.errors import InputError
from oddfleet.evaluation.planting import detection_limits
from oddfleet.evaluation.visits import Hits, expected_hits
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Scheme
from oddfleet.fleet.run import Run
from oddfleet.fleet.verdicts import check_method, with_verdicts, without_verdict_notes
from oddfleet.parallel import check_process
from oddfleet.store.results import Placed, write_results

COMPARISONS = ("approaches", "selectors", "classifiers", "thresholds", "stability", "importance")
UNKNOWNS = {"auto": None, "negative": True, "ignore": False}


@dataclass(frozen=True)
class EvaluationResult:
    tables: Mapping[str, pl.DataFrame]
    """With labels, "metrics" and the comparisons asked for. Without, "limits" and "schemes"."""
    curves: pl.DataFrame | None
    """ROC and precision-recall points: table, method, threshold, false_positive_rate, recall, precision."""
    notes: tuple[str, ...]
    """How the figures were made. Show these beside them."""
    scan_notes: tuple[str, ...]
    unit: str = "steps"
    """What the `length` of planted tampering counts."""
    source: str = ""
    """Which readings were evaluated, and their dates."""
    schemes: Mapping[str, str] = field(default_factory=dict)
    """What each planted scheme does, by its name."""
    hits: Hits | None = None
    """How many of `k` visits would find a case. As text, it is the answer in a sentence."""

    @property
    def metrics(self) -> pl.DataFrame:
        """The main table: "metrics", or with no labels "limits"."""
        return next(iter(self.tables.values()))

    def to_html(self) -> str:
        from oddfleet.report.evaluation import evaluation_page

        return evaluation_page(
            self.tables,
            self.curves,
            self.notes,
            self.scan_notes,
            self.unit,
            self.source,
            self.schemes,
            str(self.hits or ""),
        )

    def save(self, out: str | os.PathLike[str], format: str = "csv") -> list[Path]:
        """Write the page and each table into the folder `out`, beside any scan's files, and return their paths."""
        return list(self.write(out, format).paths)

    def write(self, out: str | os.PathLike[str], format: str = "csv") -> Placed:
        """As `save`, with notes on the files that were in the way."""
        frames = {**self.tables, **({} if self.curves is None else {"curves": self.curves})}
        tables = {f"evaluation-{name}.{format}": frame for name, frame in frames.items()}
        return write_results(out, "evaluate", {"evaluation.html": self.to_html(), **tables})

    def _repr_html_(self) -> str:
        from oddfleet.report.page import in_notebook

        return in_notebook(self.to_html())


def evaluate(
    data: Any,
    labels: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    format: str = "csv",
    method: str = "default",
    classifier: str | None = None,
    keep: int | None = None,
    compare: str | Sequence[str] = (),
    folds: int = 5,
    repeats: int = 3,
    k: int | None = None,
    unknowns: str = "auto",
    rounds: int = 100,
    schemes: Sequence[Scheme] = SCHEMES,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
    **scanning: Any,
) -> EvaluationResult:
    """Measure a scan on labels that it has not seen; with no `labels`, on tampering planted in the fleet.

    `compare` names any of `COMPARISONS`, or "all". `classifier` and `keep`, the number of features to select, imply
    the published method. `scanning` takes the other options of `scan`, such as `direction`, `fdr` and `id`.
    `k` is the number of visits that `hits` answers for. With `out`, the page and the tables are saved there.
    """
    check_process()
    check_method(method, classifier)
    wanted = _comparisons(compare)
    method = "published" if classifier or keep is not None else method
    if unknowns not in UNKNOWNS:
        raise InputError(f"--unknowns must be one of {', '.join(UNKNOWNS)}, not {unknowns!r}")
    if format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    counts = {"folds": (folds, 2), "repeats": (repeats, 1), "k": (k, 1), "keep": (keep, 1), "rounds": (rounds, 1)}
    for name, (count, least) in counts.items():
        if count is not None and count < least:
            raise InputError(f"--{name} must be {least} or more, not {count}")
    if scanning.get("top") is not None:
        raise InputError("evaluate judges the flags of strong evidence: for a fixed budget give k, not top")
    if labels is None and (wanted or method != "default" or scanning.get("detector")):
        raise InputError("methods are compared on labels: give --labels, or leave the method and --compare out")
    run = scan(data, labels, schemes=schemes, seed=seed, progress=progress, **scanning).run
    schemes = [scheme for scheme in schemes if isinstance(scheme, Scheme)] or SCHEMES  # Lines are not planted.
    if labels is None:
        limits = detection_limits(run, schemes, progress)
        tables = {"limits": limits.sizes, "schemes": limits.schemes}
        result = EvaluationResult(
            tables,
            None,
            limits.notes,
            worded(run.notes),
            limits.unit,
            schemes={scheme.name: scheme.about for scheme in schemes},
        )
    else:
        from oddfleet.evaluation.scans import examine, trial_of
        from oddfleet.learning.published import Published

        trial = trial_of(run, folds, repeats, k, UNKNOWNS[unknowns])
        settings = Published(classifier or "forest", selection={} if keep is None else {"keep": keep}, seed=seed)
        found = examine(run, trial, method, settings, wanted, rounds, progress)
        result = EvaluationResult(found.tables, found.curves, found.notes, worded(without_verdict_notes(run.notes)))
    ranked = run if method == "default" else with_verdicts(run, run.labels, method, classifier)
    result = replace(result, source=_source(run), hits=expected_hits(ranked, k))
    if out is not None:
        progress("Writing")
        result.save(out, format)
    return result


def _source(run: Run) -> str:
    files, dates = run.settings.get("files") or [], run.phrases.dates
    names = listed([Path(file).name for file in files]) if files else "A table given in Python"
    return f"{names}: {counted(len(run.blind), 'entity')}, from {dates[0]} to {dates[-1]}."


def _comparisons(compare: str | Sequence[str]) -> list[str]:
    names = ",".join([compare] if isinstance(compare, str) else compare).replace(",", " ").lower().split()
    if wrong := [name for name in names if name not in (*COMPARISONS, "all")]:
        raise InputError(f"--compare takes all, or some of {', '.join(COMPARISONS)}; not {wrong[0]!r}")
    return [name for name in COMPARISONS if name in names or "all" in names]
