"""`oddfleet scan`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oddfleet.cli.printing import progress
from oddfleet.cli.ranking_options import (
    Attributes,
    Cases,
    Engine,
    Files,
    Format,
    Formulas,
    Json,
    Master,
    Out,
    Since,
    Sort,
    Top,
    Value,
    VisitCost,
    WriteTable,
)
from oddfleet.cli.reading import with_options
from oddfleet.cli.summary import print_json, show_scan, summary_of
from oddfleet.data.options import ReadOptions


@with_options(ReadOptions)
def scan(
    files: Files,
    out: Out = Path("oddfleet-out"),
    labels: Annotated[str | None, typer.Option(help="Known cases: ids, with 1 confirmed or 0 cleared.")] = None,
    format: Format = "csv",
    cases: Cases = None,
    direction: Annotated[Literal["both", "low", "high"], typer.Option(help="Which readings matter.")] = "both",
    since: Since = None,
    top: Top = None,
    sort: Annotated[Sort, typer.Option(help="The order of the rows.")] = "score",
    fdr: Annotated[float, typer.Option(help="The share of flags that may be false.")] = 0.1,
    method: Annotated[Literal["default", "published"], typer.Option(help="How to learn from labels.")] = "default",
    classifier: Annotated[str | None, typer.Option(help="The published method's classifier.")] = None,
    detector: Annotated[str | None, typer.Option(help="Score with this one detector, not the default.")] = None,
    attributes: Attributes = True,
    formulas: Formulas = None,
    value: Value = None,
    visit_cost: VisitCost = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed of samples and draws.")] = 0,
    write_table: WriteTable = None,
    json: Json = False,
    engine: Engine = "auto",
    master: Master = None,
    **reading: Any,
) -> None:
    """Rank a fleet: which entities misbehave, why, and since when."""
    from oddfleet.api.scan import scan as scan_fleet

    with progress() as step:
        result = scan_fleet(
            files, labels, out=out, format=format, cases=cases, direction=direction, since=since, top=top, sort=sort,
            fdr=fdr, method=method, classifier=classifier, detector=detector, seed=seed, engine=engine, master=master,
            write_table=write_table, attributes=attributes, value=value, visit_cost=visit_cost, formulas=formulas,
            progress=step, **reading,
        )  # fmt: skip
    if json:
        print_json(summary_of(result))
    else:
        show_scan(result)
