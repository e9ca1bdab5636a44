"""`oddfleet update`."""

from typing import Annotated, Any, Literal

import typer

from oddfleet.cli.printing import progress
from oddfleet.cli.ranking_options import Cases, Exempt, Files, Json, Scanned, Sites
from oddfleet.cli.reading import with_options
from oddfleet.cli.summary import print_json, show_update, update_summary_of
from oddfleet.data.options import FileOptions

NEW_FLAGS = 10


@with_options(FileOptions)
def update(
    folder: Scanned,
    files: Files,
    horizon: Annotated[int | None, typer.Option(help="The days to rank on, from now on; at first a year.")] = None,
    refit: Annotated[Literal["auto", "always", "never"], typer.Option(help="When to fit the model again.")] = "auto",
    format: Annotated[
        Literal["csv", "xlsx", "parquet", "json"] | None, typer.Option(help="The format; the last one if left out.")
    ] = None,
    cases: Cases = None,
    repeats: Annotated[Literal["last"] | None, typer.Option(help="Let receipt lines replace a stored step.")] = None,
    sites: Sites = None,
    exempt: Exempt = None,
    json: Json = False,
    fail_on_new: Annotated[bool, typer.Option("--fail-on-new", help="Exit with 10 if any is newly flagged.")] = False,
    **reading: Any,
) -> None:
    """Add readings to a scan's folder, rank again, and say who is newly flagged, still flagged or recovered."""
    from oddfleet.api.update import update as update_fleet

    with progress() as step:
        result = update_fleet(
            folder, files, horizon=horizon, refit=refit, format=format, cases=cases, repeats=repeats, sites=sites,
            exempt=exempt, progress=step, **reading,
        )  # fmt: skip
    if json:
        print_json(update_summary_of(result))
    else:
        show_update(result)
    if fail_on_new and len(result.newly_flagged):
        raise typer.Exit(NEW_FLAGS)
