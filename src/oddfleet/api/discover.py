"""Formulas that tell confirmed cases from other entities where the built-in measures do not."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from oddfleet.api.scan import scan
from oddfleet.data.notes import worded
from oddfleet.errors import InputError
from oddfleet.fleet.discovering import discover_in
from oddfleet.fleet.verdicts import without_verdict_notes
from oddfleet.store.results import Placed, write_results

_SCHEMA = {"formula": pl.String, "signal": pl.String, "cases": pl.String, "meaning": pl.String, "z": pl.Float64}
_HEADING = "# Formulas for `oddfleet scan --formulas`: one a line."


@dataclass(frozen=True)
class Discoveries:
    table: pl.DataFrame
    """A row per formula: its `signal`, whether `cases` are higher or lower, its `meaning`, and its held-out `z`."""
    notes: tuple[str, ...]

    @property
    def formulas(self) -> list[str]:
        """For `scan(formulas=...)`."""
        return self.table["formula"].to_list()

    @property
    def lines(self) -> list[str]:
        """Each formula, and below it what it means."""
        told = "{formula}\n    # In {signal}, cases are {cases} in {meaning} (z = {z:.1f} on held-out folds)."
        rows = self.table.with_columns(pl.col("signal").str.replace_all(r"[\s\p{Cc}]", " ")).iter_rows(named=True)
        return [line for row in rows for line in told.format(**row).splitlines()]

    def save(self, out: str | os.PathLike[str]) -> list[Path]:
        """Write `formulas.txt` into the folder `out`, and return its path."""
        return list(self.write(out).paths)

    def write(self, out: str | os.PathLike[str]) -> Placed:
        return write_results(out, "features", {"formulas.txt": "\n".join([_HEADING, *self.lines, ""])})


def discover_formulas(
    data: Any, labels: Any, *, progress: Callable[[str], None] = lambda step: None, **scanning: Any
) -> Discoveries:
    """Search formulas over each entity's series, and keep the few that add to the scan on held-out folds.

    `scanning` takes the options of `scan`, such as `id` and `seed`. With `formulas`, only what adds to those is kept.
    """
    if labels is None:
        raise InputError("--discover learns from confirmed cases: give --labels")
    run = scan(data, labels, progress=progress, **scanning).run
    found, note = discover_in(run, progress)
    signals = run.model.observer.plan.signals
    rows = [
        (str(one.formula), signals[one.signal].name, "higher" if one.higher else "lower", one.formula.meaning, one.z)
        for one in found
    ]
    return Discoveries(pl.DataFrame(rows, _SCHEMA, orient="row"), (*worded(without_verdict_notes(run.notes)), note))
