"""`oddfleet features`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oddfleet.cli.printing import progress, say
from oddfleet.cli.reading import with_options
from oddfleet.data.options import ReadOptions
from oddfleet.errors import InputError

_DISCOVER = "Search formulas that tell the confirmed cases apart, and save them for `scan --formulas`."


@with_options(ReadOptions)
def features(
    files: Annotated[list[Path], typer.Argument(help="The fleet's readings.")],
    out: Annotated[Path, typer.Option(help="The folder for the features and their catalogue.")] = Path("oddfleet-out"),
    format: Annotated[Literal["csv", "xlsx", "parquet", "json"], typer.Option(help="The files' format.")] = "csv",
    discover: Annotated[bool, typer.Option("--discover", help=_DISCOVER)] = False,
    labels: Annotated[str | None, typer.Option(help="For --discover: ids, with 1 confirmed or 0 cleared.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the search.")] = 0,
    **reading: Any,
) -> None:
    """Export each entity's hypothesis features, for your own models; or discover new ones from labels."""
    from oddfleet.api.features import extract_features

    if discover:
        return _discover(files, labels, out, seed, reading)
    if labels is not None:
        raise InputError("the built-in features need no labels: add --discover, or leave --labels out")
    with progress() as step:
        step("Reading and computing features")
        result = extract_features(files, **reading)
        step("Writing")
        table, catalogue = (placed := result.write(out, format)).paths
    say(*result.notes, *placed.notes)
    say(f"{len(result.catalogue):,} features of {len(result.table):,} entities are in {table}.")
    say(f"{catalogue} says what each means. An empty cell is a feature that is undefined for that entity.")


def _discover(files: list[Path], labels: str | None, out: Path, seed: int, reading: dict[str, Any]) -> None:
    from oddfleet.api.discover import discover_formulas

    with progress() as step:
        found = discover_formulas(files, labels, seed=seed, progress=step, **reading)
    say(*found.notes, "")
    if not found.formulas:
        return say("No formula adds to the built-in measures on held-out folds. Nothing was written.")
    placed = found.write(out)
    say(*found.lines, "", *placed.notes, f"To use them, scan with --labels and --formulas {placed.paths[0]}")
