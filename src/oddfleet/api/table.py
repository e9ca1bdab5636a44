"""Which rows are odd?"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.files.databases.addresses import check_query
from oddfleet.data.notes import naming, worded
from oddfleet.data.options import FileOptions, Names
from oddfleet.detectors import DETECTORS
from oddfleet.errors import InputError
from oddfleet.learning.calibration import check_rate
from oddfleet.learning.classifiers import check_classifier
from oddfleet.parallel import check_process
from oddfleet.store.results import Placed, write_results
from oddfleet.table import modes
from oddfleet.table.encoding import encode
from oddfleet.table.reading import check_trained, label_column, read_rules, read_trees, row_labels, stacked
from oddfleet.table.roles import find_roles
from oddfleet.table.run import TableRun, describe, rank_rows
from oddfleet.table.scorers import Method
from oddfleet.table.source import read_source

FEWEST_ROWS = 3
FEWEST_NORMAL_ROWS = 10


@dataclass(frozen=True)
class TableScan:
    ranking: pl.DataFrame
    """The strangest first: row (its position, from 0), rank, score, flagged, reason; then `p_value` if there were
    known-normal rows, `label` if there were labels, the table's id columns, and each row's `file` and `line` if it
    came from one."""
    notes: tuple[str, ...]
    """What was read and found."""
    _run: TableRun = field(repr=False)

    @property
    def ids(self) -> tuple[str, ...]:
        """The ranking's columns that were carried over from the table."""
        return self._run.ids

    def to_html(self) -> str:
        """The report, as one page that needs no network."""
        from oddfleet.report.table import render_table

        return render_table(self._run)

    def save(self, out: str | os.PathLike[str], format: str = "csv") -> list[Path]:
        """Write the ranking and `report.html` into the folder `out`, and return their paths.

        A file there that is not an earlier result of a table's scan is left alone, and the result takes another name.
        """
        return list(self.write(out, format).paths)

    def write(self, out: str | os.PathLike[str], format: str = "csv") -> Placed:
        """As `save`, with notes on the files that were in the way."""
        return write_results(out, "table", {f"ranking.{format}": self.ranking, "report.html": self.to_html()})

    def _repr_html_(self) -> str:
        from oddfleet.report.page import in_notebook

        return in_notebook(self.to_html())


def scan_table(
    data: Any,
    train: Any = None,
    labels: Any = None,
    *,
    detector: str = "default",
    classifier: str | None = None,
    rules: Any = None,
    trees: Any = None,
    id: Names = None,
    values: Names = None,
    ignore: Names = None,
    categorical: Names = None,
    top: int | None = None,
    fdr: float = 0.05,
    seed: int = 0,
    **reading: Any,
) -> TableScan:
    """Rank the rows of a table, the strangest first, with a reason for each.

    `data` and `train` (rows known to be normal) are paths, lists of paths or tables. `labels` is a column's name, a
    1, 0 or null for each row, or a file, table, dict or list of ids (of positions, if the table has no id column).
    `rules` is a list or file of rules, and `trees` a file or table of generalisation trees. `reading` takes the
    options of `FileOptions`, such as `sheet`. docs/tables.md has the details.

    >>> found = scan_table({"amount": [12, 14, 11, 13, 900, 12, 15, 13], "till": list("abababab")}).ranking
    >>> found["row"][0], found["reason"][0][:23]
    (4, 'amount is 900, expected')
    """
    check_process()
    detector = "rules" if rules is not None and detector == "default" else detector
    _check_choices(detector, train, labels, classifier, rules, trees)
    _check_numbers(top, fdr, seed)
    options = FileOptions(**reading)
    check_query(data, options.query)
    table, normal = read_source(data, options), None if train is None else read_source(train, options)
    frame, answers = table.frame, label_column(labels, table.frame)
    if normal is None and len(frame) < FEWEST_ROWS:
        raise InputError(
            f"{table.name}: too few rows to compare; give {FEWEST_ROWS} or more, or normal ones as --train"
        )
    with naming(table.name):
        aside = [*words.find_columns(frame.columns, ignore, "--ignore"), *([answers] if answers else [])]
    if normal is not None:
        if len(normal.frame) < FEWEST_NORMAL_ROWS:
            raise InputError(f"{normal.name}: too few rows for --train; give {FEWEST_NORMAL_ROWS} or more")
        frame = stacked(table, normal)
    with naming(table.name):
        roles = find_roles(frame, id, values, aside, categorical)
    if normal is not None:
        check_trained(frame, roles.scored, table, normal)
    # New rows are later than the known-normal ones, and that is no oddity.
    encoded, count = encode(frame, roles, dated=normal is None), len(table.frame)
    known = None if labels is None else row_labels(labels, table.frame, roles.ids, options)
    verdicts = None if known is None else known.values
    lineages = None if trees is None else read_trees(trees, encoded.columns, options)
    method = None if detector == "default" else Method(detector, seed, lineages)
    needs_cases = classifier or detector == "rules" or (method and method.learns_weights)
    if verdicts is not None and needs_cases and not 0 < (verdicts == 1).sum() < count:
        raise InputError("these --labels teach nothing: confirm at least one row, and not every row")

    if detector == "rules":
        scored = modes.by_rules(encoded, [] if rules is None else read_rules(rules), verdicts, seed)
    elif verdicts is not None:
        scored = modes.from_labels(encoded, verdicts, method, classifier, fdr, seed)
    elif normal is not None:
        scored = modes.against_normal(encoded, count, method, fdr, seed)
    else:
        scored = modes.unlabelled(encoded, method, fdr, seed)

    notes = [*table.notes, *(f"{normal.name}: {note}" for note in normal.notes)] if normal else [*table.notes]
    notes += [describe(encoded, count), *roles.notes, *encoded.notes, *worded(known.notes if known else ())]
    notes += scored.notes if top is None else [f"Flagged are the first {top:,} rows, however strong the evidence."]
    run = rank_rows(table, encoded, scored, roles.ids, verdicts, top, worded(notes))
    return TableScan(run.ranking, run.notes, run)


def _check_choices(detector: str, train: Any, labels: Any, classifier: str | None, rules: Any, trees: Any) -> None:
    faults = (
        (
            detector not in (*DETECTORS, "rules"),
            f"there is no detector {detector!r}; give --detector one of {', '.join(DETECTORS)}, rules",
        ),
        (train is not None and labels is not None, "give --train or --labels, not both"),
        (classifier and labels is None, "--classifier learns from labelled rows; give them with --labels"),
        (classifier and detector != "default", "a --classifier takes the place of a --detector or --rules; give one"),
        (rules is not None and detector != "rules", "--rules take the place of a --detector; give one of the two"),
        (detector == "rules" and train is not None, "rules make no use of --train; leave it out"),
        (detector == "rules" and rules is None and labels is None, "--detector rules needs --rules or --labels"),
        (
            trees is not None and not detector.startswith("attribute-sampling"),
            "--trees are used by --detector attribute-sampling alone; choose it, or leave them out",
        ),
    )
    for is_fault, message in faults:
        if is_fault:
            raise InputError(message)
    if classifier:
        check_classifier(classifier)


def _check_numbers(top: int | None, fdr: float, seed: int) -> None:
    check_rate(fdr)
    if top is not None and top < 0:
        raise InputError(f"--top is a number of rows, so it cannot be {top}")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be between 0 and {2**32 - 1}, not {seed}")
