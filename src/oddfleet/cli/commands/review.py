"""`oddfleet review`."""

import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from oddfleet.cli.printing import say
from oddfleet.cli.reading import with_options
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_FILES = "Without the page"


@with_options(FileOptions)
def review(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A scan's output folder.")] = Path("oddfleet-out"),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    import_labels: Annotated[
        Path | None,
        typer.Option(help="Record this label file, or filled-in list, as verdicts.", rich_help_panel=_FILES),
    ] = None,
    export_labels: Annotated[
        Path | None, typer.Option(help="Write the verdicts to this label file.", rich_help_panel=_FILES)
    ] = None,
    visits: Annotated[
        int | None, typer.Option(help="Write this many next cases as a dated workbook.", rich_help_panel=_FILES)
    ] = None,
    assign: Annotated[
        bool, typer.Option("--assign", help="Mark the workbook's cases as assigned.", rich_help_panel=_FILES)
    ] = False,
    **reading: Any,
) -> None:
    """Confirm, clear or assign a scan's cases in your browser. The ranking learns from each verdict."""
    from oddfleet.api import review as api

    if assign and visits is None:
        raise InputError("--assign marks the cases of a list: give --visits too")
    if import_labels:
        say(*api.import_labels(folder, import_labels, **reading))
    if export_labels:
        say(
            f"Wrote {export_labels}, with the verdicts on {api.export_labels(folder, export_labels):,} of the entities."
        )
    if visits is not None:
        say(f"Wrote {api.export_visits(folder, visits, assign=assign)}.")
    if import_labels or export_labels or visits is not None:
        return
    with api.review(folder, port=port, browser=False) as server:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"Reviewing {folder}. Each verdict is saved at once; Ctrl-C stops. Keep this address private:", server.url)
        if browser:
            server.open_browser()
        server.wait()
