"""The options that `scan`, `score` and `update` share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Files = Annotated[
    list[str], typer.Argument(help="The readings: files, folders, a database's URL, or - for standard input.")
]
Scanned = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a scan.")]
Out = Annotated[Path, typer.Option(help="The folder for the results.")]
Format = Annotated[Literal["csv", "xlsx", "parquet", "json"], typer.Option(help="The ranking's format.")]
Cases = Annotated[int | None, typer.Option(help="How many entities the report holds; 100 if left out.")]
Since = Annotated[str | None, typer.Option(help="Report only periods that reach this date or later.")]
Top = Annotated[int | None, typer.Option(help="Flag this many entities, however strong the evidence.")]
WriteTable = Annotated[str | None, typer.Option(help="Also put the ranking into this table: NAME, or URL#NAME.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the summary.")]
Engine = Annotated[
    Literal["auto", "memory", "disk", "spark"],
    typer.Option(help="Where the readings lie meanwhile. auto takes disk for large files.", rich_help_panel="Scale"),
]
Master = Annotated[str | None, typer.Option(help="The Spark master's URL.", rich_help_panel="Scale")]
Sites = Annotated[str | None, typer.Option(help="A table of attributes by id, in place of the scan's.")]
Exempt = Annotated[str | None, typer.Option(help="A table of known events, in place of the scan's.")]
Sort = Literal["score", "shortfall", "recovery"]
Value = Annotated[
    str | None,
    typer.Option(help="The price of a unit of the main channel, or its column in the sites.", rich_help_panel="Money"),
]
VisitCost = Annotated[float | None, typer.Option(help="What one visit costs.", rich_help_panel="Money")]
Attributes = Annotated[bool, typer.Option(help="With labels, learn from the entities' attributes too.")]
Formulas = Annotated[Path | None, typer.Option(help="The formulas.txt of `oddfleet features --discover`.")]
Restarts = Annotated[str | None, typer.Option(help="A table of restarts, in place of the scan's.")]
Totals = Annotated[str | None, typer.Option(help="The parents' readings for these dates.")]
Context = Annotated[str | None, typer.Option(help="The file of context for these dates.")]
