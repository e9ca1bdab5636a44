"""What a scan, a scoring or an update gives, and how it is put into a folder."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from oddfleet.data.files.databases import Destination
from oddfleet.data.files.frames import to_pandas
from oddfleet.data.files.writing import FORMATS
from oddfleet.data.notes import worded
from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.report.fleet import check_cases, render_fleet
from oddfleet.report.page import in_notebook
from oddfleet.store import verdicts
from oddfleet.store.disk import Folder
from oddfleet.store.earlier import check_ours, retire_results, set_aside
from oddfleet.store.findings import Findings
from oddfleet.store.folder import Change, changing
from oddfleet.store.results import Placed
from oddfleet.store.runs import add_run
from oddfleet.store.verdicts import Verdict
from oddfleet.verdicts.flags import flags_of
from oddfleet.verdicts.kept import KeptVerdicts


@dataclass(frozen=True, repr=False)
class ScanResult:
    run: Run
    given: Sequence[Verdict] = ()
    """The labels that were passed in, as verdicts for a folder to keep."""
    written: tuple[Path, ...] = ()
    ids: Mapping[str, bool] = field(default_factory=dict)
    """The input's id columns, and whether each may hold numbers."""

    @property
    def ranking(self) -> pl.DataFrame:
        """A row for each entity, the strangest first."""
        return self.run.ranking

    @property
    def rings(self) -> pl.DataFrame | None:
        """With `link`: a row for each ring, with its members, shared date and total shortfall."""
        return self.run.linked.rings

    @property
    def balances(self) -> pl.DataFrame | None:
        """With `parent`: a row for each, with its losses and the meters that explain them."""
        return self.run.linked.balances

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read, found and done."""
        return worded(self.run.notes)

    def to_pandas(self) -> Any:
        """The ranking with the input's own id columns, so that `frame.merge(result.to_pandas(), on="till")` works."""
        return to_pandas(self.ranking, self.ids)

    def save(self, out: Folder, format: str = "csv", cases: int | None = None) -> list[Path]:
        """Write the ranking, the report, the model and the readings into the folder `out`; return the main paths."""
        check_output(format, cases)
        with scanning_into(out) as change:
            assert change
            kept = KeptVerdicts.of(change.before, out)
            known = {(v.entity, v.action, v.note, v.readings) for v in kept.verdicts if not v.undone}
            new = [v for v in self.given if (v.entity, v.action, v.note, v.readings) not in known]
            return list(saved_into(change, replace(self, given=new), format, cases, kept).written)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.ranking['flagged'].sum():,} of {len(self.ranking):,} entities flagged>"

    def _repr_html_(self) -> str:
        return in_notebook(render_fleet(self.run))


Result = TypeVar("Result", bound=ScanResult)


def check_output(format: str, cases: int | None) -> None:
    check_cases(cases)
    if format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")


@contextmanager
def scanning_into(out: Folder | None) -> Iterator[Change | None]:
    if out is None:
        yield None
        return
    with changing(out) as change:
        check_ours(change)
        yield change


def draft_results(change: Change, run: Run, findings: Findings, format: str, cases: int | None) -> None:
    if findings.changes is not None:
        change.export(f"changes.{format}", findings.changes)
    change.export(f"ranking.{format}", run.ranking)
    for name, table in run.linked.tables.items():
        change.export(f"{name}.{format}", table)
    change.export("report.html", render_fleet(run, cases=cases, flags=flags_of(findings)))


def saved_into(
    change: Change,
    result: ScanResult,
    format: str,
    cases: int | None,
    kept: KeptVerdicts | None = None,
    returned: Collection[str] = (),
) -> ScanResult:
    """Commit the result as the start of a new history. The `returned` entities were cleared before."""
    findings = Findings.of_scan(result.run, returned)
    draft_results(change, result.run, findings, format, cases)
    add_run(result.run, change, findings)
    (kept or KeptVerdicts.of(change.before, change.folder)).save(change.folder)
    earlier = set_aside(change, result.run)
    verdicts.record(change.folder, result.given)
    placed = change.commit()
    retire_results(change.folder, earlier, change.exports)
    return committed(result, placed, *([f"The history that this folder held is kept in {earlier}."] if earlier else []))


def committed(result: Result, placed: Placed, *notes: Any) -> Result:
    return replace(_noted(result, *placed.notes, *notes), written=placed.paths)


def sent_to(table: Destination | None, result: Result) -> Result:
    if table is None:
        return result
    table.write(result.ranking)
    return _noted(result, f"Wrote the ranking to {table}.")


def _noted(result: Result, *notes: Any) -> Result:
    return replace(result, run=replace(result.run, notes=(*result.run.notes, *notes))) if notes else result
