"""`oddfleet features`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oddfleet.cli.printing import progress, say
from oddfleet.cli.reading import with_options
from oddfleet.data.options import ReadOptions


@with_options(ReadOptions)
def features(
    files: Annotated[list[Path], typer.Argument(help="The fleet's readings.")],
    out: Annotated[Path, typer.Option(help="The folder for the features and their catalogue.")] = Path("oddfleet-out"),
    format: Annotated[Literal["csv", "xlsx", "parquet", "json"], typer.Option(help="The files' format.")] = "csv",
    **reading: Any,
) -> None:
    """Export each entity's hypothesis features, for your own models."""
    from oddfleet.api.features import extract_features

    with progress() as step:
        step("Reading and computing features")
        result = extract_features(files, **reading)
        step("Writing")
        table, catalogue = result.save(out, format)
    say(*result.notes, f"{len(result.catalogue):,} features of {len(result.table):,} entities are in {table}.")
    say(f"{catalogue} says what each means. An empty cell is a feature that is undefined for that entity.")
