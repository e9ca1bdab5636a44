"""`oddfleet table`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oddfleet.cli.printing import progress, say, show_table
from oddfleet.cli.reading import with_options
from oddfleet.data.options import FileOptions
from oddfleet.detectors import DETECTORS

SHOWN = 10
_LABELS = "A column of the table, or a file of ids (or row positions) with 1 for confirmed and 0 for cleared."


@with_options(FileOptions)
def table(
    files: Annotated[list[str], typer.Argument(help="The table, a database URL, or - for standard input.")],
    train: Annotated[str | None, typer.Option(help="A table of rows known to be normal.")] = None,
    labels: Annotated[str | None, typer.Option(help=_LABELS)] = None,
    detector: Annotated[str, typer.Option(help=f"One of {', '.join(DETECTORS)}, rules.")] = "default",
    classifier: Annotated[str | None, typer.Option(help="Learn from the labels alone, with svm, neural, ...")] = None,
    rules: Annotated[Path | None, typer.Option(help="A text file with a rule a line: amount > 500 and ...")] = None,
    trees: Annotated[str | None, typer.Option(help="Generalisation trees, for attribute-sampling.")] = None,
    id: Annotated[str | None, typer.Option(help="Columns to carry along and not score, with commas.")] = None,
    values: Annotated[str | None, typer.Option(help="Score only these columns, with commas.")] = None,
    ignore: Annotated[str | None, typer.Option(help="Columns to leave out, with commas.")] = None,
    categorical: Annotated[str | None, typer.Option(help="Columns of numbers that are codes, with commas.")] = None,
    top: Annotated[int | None, typer.Option(help="Flag this many rows, however strong the evidence.")] = None,
    fdr: Annotated[float, typer.Option(help="The share of flags that may be false.")] = 0.05,
    out: Annotated[Path, typer.Option(help="The folder for the ranking and the report.")] = Path("oddfleet-out"),
    format: Annotated[Literal["csv", "xlsx", "parquet", "json"], typer.Option(help="The ranking's format.")] = "csv",
    seed: Annotated[int, typer.Option(help="Fixes every sample.")] = 0,
    **reading: Any,
) -> None:
    """Find the odd rows of a table."""
    from oddfleet.api.table import scan_table

    method = {"detector": detector, "classifier": classifier, "rules": rules, "trees": trees}
    columns = {"id": id, "values": values, "ignore": ignore, "categorical": categorical}
    settings: dict[str, Any] = {"top": top, "fdr": fdr, "seed": seed, **method, **columns, **reading}
    with progress() as step:
        step("Reading and scoring")
        result = scan_table(files, train, labels, **settings)
        step("Writing")
        placed = result.write(out, format)
    ranking = result.ranking
    count = ranking["flagged"].sum()
    say(
        *result.notes, f"Flagged: {count:,} of {len(ranking):,} rows." if count else "No row is flagged. The strangest:"
    )
    line = ["line"] if "line" in ranking and "line" not in result.ids else []
    names = ["rank", "row", *line, *result.ids[:1], "flagged", "reason"]
    shown = ranking[names].head(SHOWN).rows()
    show_table(names, ((*cells, "yes" if flagged else "", reason) for *cells, flagged, reason in shown))
    say(*placed.notes, f"Wrote {', '.join(map(str, placed.paths))}.")
