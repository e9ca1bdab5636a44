"""`oddfleet evaluate`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oddfleet.cli.printing import progress, say, show_table
from oddfleet.cli.ranking_options import Attributes, Formulas
from oddfleet.cli.reading import with_options
from oddfleet.data.options import ReadOptions

_LABELS = "Ids with 1 for confirmed and 0 for cleared. Without it, schemes are planted in the fleet."
_COMPARE = "all, or some of approaches, selectors, classifiers, thresholds, stability, importance, with commas."
_UNKNOWNS = "Score unlabelled entities as negative? auto: only if fewer are cleared than there are folds."


@with_options(ReadOptions)
def evaluate(
    files: Annotated[list[Path], typer.Argument(help="The fleet's readings: files, folders, or - for standard input.")],
    labels: Annotated[Path | None, typer.Option(help=_LABELS)] = None,
    method: Annotated[Literal["default", "published"], typer.Option(help="How labels are learnt from.")] = "default",
    classifier: Annotated[str | None, typer.Option(help="The published method with svm, forest, ...")] = None,
    keep: Annotated[int | None, typer.Option(help="The published method, selecting this many features.")] = None,
    detector: Annotated[str | None, typer.Option(help="Score with this one detector, not the default.")] = None,
    attributes: Attributes = True,
    formulas: Formulas = None,
    compare: Annotated[str, typer.Option(help=_COMPARE, show_default=False)] = "",
    folds: Annotated[int, typer.Option(help="Folds of the cross-validation.")] = 5,
    repeats: Annotated[int, typer.Option(help="How often the folds are dealt again.")] = 3,
    k: Annotated[int | None, typer.Option(help="How many visits you can make; 20 if left out.")] = None,
    unknowns: Annotated[Literal["auto", "negative", "ignore"], typer.Option(help=_UNKNOWNS)] = "auto",
    rounds: Annotated[int, typer.Option(help="Bootstrap rounds, for --compare stability.")] = 100,
    direction: Annotated[Literal["both", "low", "high"], typer.Option(help="Which readings matter.")] = "both",
    since: Annotated[str | None, typer.Option(help="Count only periods that reach this date or later.")] = None,
    fdr: Annotated[float, typer.Option(help="The share of flags that may be false.")] = 0.1,
    out: Annotated[Path, typer.Option(help="The folder for the page and the tables.")] = Path("oddfleet-out"),
    format: Annotated[Literal["csv", "xlsx", "parquet", "json"], typer.Option(help="The tables' format.")] = "csv",
    seed: Annotated[int, typer.Option(min=0, help="The seed of samples, folds and draws.")] = 0,
    **reading: Any,
) -> None:
    """Measure the scan on your labels, or show what size of tampering it would catch."""
    from oddfleet.api.evaluate import evaluate as evaluate_fleet
    from oddfleet.report.evaluation import lead_of, sections_of

    with progress() as step:
        result = evaluate_fleet(
            files, labels, method=method, classifier=classifier, keep=keep, compare=compare, folds=folds,
            repeats=repeats, k=k, unknowns=unknowns, rounds=rounds, direction=direction, since=since, fdr=fdr,
            detector=detector, attributes=attributes, formulas=formulas, seed=seed, progress=step, **reading,
        )  # fmt: skip
        step("Writing")
        page, *tables = (placed := result.write(out, format)).paths
    say(str(result.hits), "", *result.scan_notes, *result.notes)
    sections = [section for section in sections_of(result.tables, result.unit, result.schemes) if section.printed]
    for section in sections:
        say("", section.title)
        show_table(section.headers, ([cell.text + cell.brief for cell in row] for row in section.rows))
    say(*dict.fromkeys(section.key for section in sections if section.key))
    say("", lead_of(result.tables, result.unit), *placed.notes, f"Wrote {page}, and {len(tables)} tables beside it.")
