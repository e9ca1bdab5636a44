"""`oddfleet review`."""

import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from oddfleet.cli.printing import say
from oddfleet.cli.reading import with_options
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_LABELS, _VISITS = "Label files, without the page", "Visit lists, without the page"


def _option(panel: str, help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False)


@with_options(FileOptions)
def review(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A scan's output folder.")] = Path("oddfleet-out"),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    reviewer: Annotated[str | None, typer.Option(help="Who takes the actions; by default the login name.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Withdraw the latest verdict, import or assignment.")] = False,
    import_labels: Annotated[Path | None, _option(_LABELS, "Record this label file, or filled-in list.")] = None,
    dry_run: Annotated[bool, _option(_LABELS, "Only show what the import would do.", "--dry-run")] = False,
    yes: Annotated[bool, _option(_LABELS, "Import without asking, also on a terminal.", "--yes")] = False,
    overrule: Annotated[bool, _option(_LABELS, "Count rows again that were recorded before.", "--overrule")] = False,
    export_labels: Annotated[Path | None, _option(_LABELS, "Write the verdicts to this label file.")] = None,
    visits: Annotated[int | None, _option(_VISITS, "Write this many next cases as a dated workbook.")] = None,
    assign: Annotated[bool, _option(_VISITS, "Mark the workbook's cases as assigned.", "--assign")] = False,
    inspector: Annotated[list[str] | None, _option(_VISITS, "Assign them to this name. Repeat for several.")] = None,
    search: Annotated[str, _option(_VISITS, "Only the cases that this search finds.")] = "",
    where: Annotated[list[str] | None, _option(_VISITS, "Only the sites with COLUMN=VALUE.")] = None,
    **reading: Any,
) -> None:
    """Confirm, clear or assign a scan's cases in your browser. The ranking learns from each verdict."""
    from oddfleet.api import review as api

    if visits is None and (assign or inspector or search or where):
        raise InputError("--assign, --inspector, --search and --where shape a visit list: give --visits too")
    if (dry_run or overrule) and not import_labels:
        raise InputError("--dry-run and --overrule shape an import: give --import-labels too")
    if dry_run and (undo or export_labels or visits is not None):
        raise InputError("--dry-run tries an import alone: leave out --undo, --export-labels and --visits")
    chosen = {"search": search, "where": dict(map(_pair, where or ())), "reviewer": reviewer}
    if undo:
        say(api.undo_last(folder, reviewer=reviewer))
    if import_labels:
        approve = _ask if not yes and sys.stdin.isatty() and str(import_labels) != "-" else None
        options: dict[str, Any] = {"dry_run": dry_run, "overrule": overrule, "reviewer": reviewer, "approve": approve}
        say(*api.import_labels(folder, import_labels, **options, **reading))
    if export_labels:
        count = api.export_labels(folder, export_labels)
        say(f"Wrote {export_labels}, with the verdicts on {count:,} of the entities.")
    if visits is not None and inspector:
        say(*(f"Wrote {path}." for path in api.deal_visits(folder, visits, inspector, **chosen)))
    elif visits is not None:
        say(f"Wrote {api.export_visits(folder, visits, assign=assign, **chosen)}.")
    if undo or import_labels or export_labels or visits is not None:
        return
    with api.review(folder, port=port, browser=False, reviewer=reviewer) as server:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"Reviewing {folder}. Each verdict is saved at once; Ctrl-C stops. Keep this address private:", server.url)
        if browser:
            server.open_browser()
        server.wait()


def _ask(plan: Sequence[str]) -> bool:
    say(*plan)
    return typer.confirm("Record these?")


def _pair(text: str) -> tuple[str, str]:
    column, _, value = text.partition("=")
    if not value:
        raise InputError(f"--where takes COLUMN=VALUE, not {text!r}")
    return column, value
