"""`oddfleet update`."""

import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from oddfleet.cli.printing import progress
from oddfleet.cli.ranking_options import Cases, Context, Exempt, Json, Restarts, Scanned, Sites, Totals, WriteTable
from oddfleet.cli.reading import with_options
from oddfleet.cli.summary import print_json, show_update, update_summary_of
from oddfleet.data.options import FileOptions

if TYPE_CHECKING:
    from oddfleet.api.update import UpdateResult

NEW_FLAGS = 10


@with_options(FileOptions)
def update(
    folder: Scanned,
    files: Annotated[
        list[str] | None, typer.Argument(help="The new readings: files, folders, a URL, or - for standard input.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(help="The days to rank on, from now on; at first a year.")] = None,
    refit: Annotated[Literal["auto", "always", "never"], typer.Option(help="When to fit the model again.")] = "auto",
    format: Annotated[
        Literal["csv", "xlsx", "parquet", "json"] | None, typer.Option(help="The format; the last one if left out.")
    ] = None,
    cases: Cases = None,
    repeats: Annotated[
        Literal["sum", "mean", "first", "last"] | None,
        typer.Option(help="As for scan. Doubtful sales add to a stored step (sum), or replace it (last)."),
    ] = None,
    accept: Annotated[
        list[str] | None, typer.Option(help="Store a feed despite its ids, dates, columns, units or rewrites.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and store nothing.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last update; up to seven in a row.")] = False,
    sites: Sites = None,
    exempt: Exempt = None,
    restarts: Restarts = None,
    totals: Totals = None,
    context: Context = None,
    write_table: WriteTable = None,
    json: Json = False,
    fail_on_new: Annotated[bool, typer.Option("--fail-on-new", help="Exit with 10 if any is newly flagged.")] = False,
    **reading: Any,
) -> None:
    """Add readings to a scan's folder, rank again, and say who is newly flagged, still flagged or recovered."""
    from oddfleet.api.update import update as update_fleet
    from oddfleet.store.disk import writing_to

    with ExitStack() as working:

        def tell(result: "UpdateResult") -> None:
            working.close()
            with writing_to("standard output"):
                print_json(update_summary_of(result)) if json else show_update(result)
                sys.stdout.flush()

        result = update_fleet(
            folder, files or None, horizon=horizon, refit=refit, format=format, cases=cases, repeats=repeats,
            accept=accept, dry_run=dry_run, undo=undo, sites=sites, exempt=exempt, restarts=restarts,
            totals=totals, context=context, tell=tell,
            write_table=write_table, progress=working.enter_context(progress()), **reading,
        )  # fmt: skip
    if fail_on_new and len(result.newly_flagged):
        raise typer.Exit(NEW_FLAGS)
