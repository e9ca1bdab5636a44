"""`oddfleet score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from oddfleet.cli.printing import progress
from oddfleet.cli.ranking_options import (
    Cases,
    Context,
    Engine,
    Exempt,
    Files,
    Format,
    Json,
    Master,
    Out,
    Restarts,
    Scanned,
    Since,
    Sites,
    Sort,
    Top,
    Totals,
    Value,
    VisitCost,
    WriteTable,
)
from oddfleet.cli.reading import with_options
from oddfleet.cli.summary import print_json, show_scan, summary_of
from oddfleet.data.options import FileOptions


@with_options(FileOptions)
def score(
    folder: Scanned,
    files: Files,
    out: Out = Path("oddfleet-scored"),
    format: Format = "csv",
    cases: Cases = None,
    since: Since = None,
    top: Top = None,
    sort: Annotated[Sort | None, typer.Option(help="The order of the rows.")] = None,
    fdr: Annotated[float | None, typer.Option(help="The share of flags that may be false.")] = None,
    value: Value = None,
    visit_cost: VisitCost = None,
    sites: Sites = None,
    exempt: Exempt = None,
    restarts: Restarts = None,
    totals: Totals = None,
    context: Context = None,
    write_table: WriteTable = None,
    json: Json = False,
    engine: Engine = "auto",
    master: Master = None,
    **reading: Any,
) -> None:
    """Rank other entities, or other days, with a scan's saved model. Options left out are the scan's."""
    from oddfleet.api.score import score as score_fleet

    with progress() as step:
        result = score_fleet(
            folder, files, out=out, format=format, cases=cases, since=since, top=top, sort=sort, fdr=fdr, sites=sites,
            exempt=exempt, restarts=restarts, totals=totals, context=context, engine=engine, master=master,
            write_table=write_table, value=value, visit_cost=visit_cost, progress=step, **reading,
        )  # fmt: skip
    if json:
        print_json(summary_of(result))
    else:
        show_scan(result)
