"""What a scan, a scoring or an update gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from oddfleet.data.files.writing import FORMATS, write_frame
from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.report.fleet import check_cases, render_fleet
from oddfleet.report.page import in_notebook
from oddfleet.store.daily import Given, add_given, set_aside
from oddfleet.store.folder import Change, Folder, changing
from oddfleet.store.runs import add_run


@dataclass(frozen=True, repr=False)
class ScanResult:
    run: Run
    given: Mapping[str, int] = field(default_factory=dict)
    """The labels that were passed in, as opposed to the folder's verdicts."""
    written: tuple[Path, ...] = ()

    @property
    def ranking(self) -> pl.DataFrame:
        """A row for each entity, the strangest first."""
        return self.run.ranking

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read, found and done."""
        return self.run.notes

    def save(self, out: Folder, format: str = "csv", cases: int | None = None) -> list[Path]:
        """Write the ranking, the report, the model and the readings into the folder `out`; return the main paths."""
        check_output(format, cases)
        with changing(out) as change:
            return list(saved_into(change, self, format, cases).written)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.ranking['flagged'].sum():,} of {len(self.ranking):,} entities flagged>"

    def _repr_html_(self) -> str:
        return in_notebook(render_fleet(self.run))


def check_output(format: str, cases: int | None) -> None:
    check_cases(cases)
    if format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")


def draft_run(change: Change, run: Run, format: str, cases: int | None) -> None:
    change.export(f"ranking.{format}", partial(write_frame, run.ranking))
    change.export("report.html", lambda path: path.write_bytes(render_fleet(run, cases=cases).encode()))
    add_run(run, change)


def saved_into(change: Change, result: ScanResult, format: str, cases: int | None) -> ScanResult:
    """Commit the result as the start of a new history."""
    run = result.run
    draft_run(change, run, format, cases)
    add_given(Given.now(result.given, change.folder), change)
    if kept := set_aside(change):
        run = replace(run, notes=(*run.notes, f"The history that this folder held is kept in {kept}."))
    change.commit()
    for name in (f"changes.{kind}" for kind in FORMATS):
        if kept and (change.folder / name).exists():
            (change.folder / name).replace(kept / name)
    return replace(result, run=run, written=tuple(change.folder / name for name in change.exports))
