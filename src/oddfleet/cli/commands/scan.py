"""`oddfleet scan`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oddfleet.cli.printing import progress
from oddfleet.cli.reading import with_options
from oddfleet.cli.summary import show_scan
from oddfleet.data.options import ReadOptions


@with_options(ReadOptions)
def scan(
    files: Annotated[list[Path], typer.Argument(help="The fleet's readings: files, folders, or - for standard input.")],
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("oddfleet-out"),
    format: Annotated[Literal["csv", "xlsx", "parquet", "json"], typer.Option(help="The ranking's format.")] = "csv",
    direction: Annotated[Literal["both", "low", "high"], typer.Option(help="Which readings matter.")] = "both",
    since: Annotated[str | None, typer.Option(help="Report only periods that reach this date or later.")] = None,
    top: Annotated[int | None, typer.Option(help="Flag this many entities, however strong the evidence.")] = None,
    sort: Annotated[Literal["score", "shortfall"], typer.Option(help="The order of the flagged.")] = "score",
    fdr: Annotated[float, typer.Option(help="The share of flags that may be false.")] = 0.15,
    detector: Annotated[str | None, typer.Option(help="Score with this one detector, not the default.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed of samples and draws.")] = 0,
    **reading: Any,
) -> None:
    """Rank a fleet: which entities misbehave, why, and since when."""
    from oddfleet.api.scan import scan as scan_fleet

    with progress() as step:
        result = scan_fleet(
            files, direction=direction, since=since, top=top, sort=sort, fdr=fdr, detector=detector, seed=seed,
            progress=step, **reading,
        )  # fmt: skip
        step("Writing")
        written = result.save(out, format)
    show_scan(result, written)
