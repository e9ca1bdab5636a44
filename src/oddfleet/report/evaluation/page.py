"""The page of `oddfleet evaluate`. Its tables are plain text first, so that the command prints the same."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from oddfleet.report.page import compact, render_page

FEATURES_SHOWN = 15
CURVE_POINTS = 501
METRICS = {
    "roc_auc": "ROC-AUC",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "precision_at_k": "Precision at k",
}
_COMPARED = {
    "approaches": ("Approaches", "The first three are simple rules; supervised has no spreading or selection."),
    "selectors": ("Feature selectors", "The published method, with each selector in turn."),
    "classifiers": ("Classifiers", "The published method, with each classifier in turn."),
    "thresholds": ("Selector thresholds", "The published method, with one threshold moved at a time."),
}
_SHORT = {"ROC-AUC": "AUC", "Average precision": "AP", "Precision at k": "P@k"}
_IN_TOP = "In brackets: the share that is flagged or would rank in the fleet's top 5%."
_LOSSES = {"roc_auc_loss": "AUC lost", "average_precision_loss": "AP lost"}


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    """Shown small, on the page alone."""
    shade: float = 0.0
    brief: str = ""
    """What the command prints after the text, in place of the aside."""


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    about: str
    headers: list[str]
    rows: list[list[Cell]]
    printed: bool = True
    """Whether the command prints it too."""
    key: str = ""
    """What the cells' `brief` means."""

    @property
    def texts(self) -> list[list[str]]:
        return [[f"{cell.text} {cell.aside}".strip() for cell in row] for row in self.rows]


def evaluation_page(
    tables: Mapping[str, pl.DataFrame],
    curves: pl.DataFrame | None,
    notes: Sequence[str],
    scan_notes: Sequence[str],
    unit: str,
    source: str,
    schemes: Mapping[str, str],
    answer: str = "",
) -> str:
    """`source` names the readings and their dates, and `schemes` tells what each planted scheme does."""
    plots = {} if curves is None else _plots(curves)
    sections = list(sections_of(tables, unit, schemes))
    lists = [{**asdict(section), "sorts": section.name not in ("metrics", "limits")} for section in sections]
    return render_page(
        "evaluation/evaluation.html",
        title="What the scan would catch" if curves is None else "How well the scan finds your confirmed cases",
        data={"x": compact(np.linspace(0, 100, CURVE_POINTS)), "plots": plots, "sections": lists},
        scripts=["evaluation/evaluation.js"],
        styles=["evaluation/evaluation.css"],
        lead=f"{answer} {lead_of(tables, unit)}".strip(),
        source=source,
        sections=sections,
        plotted=list(plots),
        notes=notes,
        scan_notes=scan_notes,
    )


def lead_of(tables: Mapping[str, pl.DataFrame], unit: str) -> str:
    return _limits_lead(tables["limits"], unit) if "limits" in tables else _metrics_lead(tables["metrics"])


def sections_of(tables: Mapping[str, pl.DataFrame], unit: str, schemes: Mapping[str, str]) -> Iterator[Section]:
    for name, table in tables.items():
        if name == "metrics":
            yield _metrics(table)
        elif name in _COMPARED:
            yield _compared(name, table)
        elif name == "limits":
            for (scheme,), rows in table.group_by("scheme", maintain_order=True):
                sizes = rows.with_columns(pl.format("{}%", (100 * pl.col("size")).round().cast(int)).alias("By"))
                yield _caught(name, f"Share flagged: {scheme}", sizes, "By", unit, {})
        elif name == "schemes":
            title = "Share flagged: the rehearsed schemes, at sizes from slight to gross"
            yield _caught(name, title, table.rename({"scheme": "Scheme"}), "Scheme", unit, schemes)
        elif name == "stability":
            rows_ = [
                [Cell(feature), Cell(f"{share:.0%}")] for feature, share in table.head(FEATURES_SHOWN).rows() if share
            ]
            about = "The features that the published method selects most often when the labels are resampled."
            yield Section(name, "Stability", about, ["Feature", "Selected"], rows_)
        elif name in ("hypotheses", "features"):
            yield _importance(name, table)


def _metrics(table: pl.DataFrame) -> Section:
    methods = table.to_dicts()
    rows = [
        [Cell(title), *(Cell(_figure(row, metric, f" ({_interval(row, metric)})")) for row in methods)]
        for metric, title in METRICS.items()
    ]
    about = (
        "ROC-AUC, average precision and precision at k judge the order; the others judge the flags. Precision is the "
        "share of the flagged that are cases, and recall the share of the cases that are flagged."
    )
    return Section("metrics", "On labels that it had not seen", about, ["", *table["method"]], rows)


def _compared(name: str, table: pl.DataFrame) -> Section:
    rows = [
        [
            Cell(row["method"]),
            *(Cell(_figure(row, metric), _interval(row, metric)) for metric in METRICS),
            Cell(
                "" if row["features"] is None else f"{row['features']:.0f}",
                f"none passed in {row['fell_back']:.0%} of folds" if row["fell_back"] else "",
                brief="*" if row["fell_back"] else "",
            ),
        ]
        for row in table.to_dicts()
    ]
    title, about = _COMPARED[name]
    about += " The best row is flattered by having been picked; rows whose intervals overlap may not differ."
    headers = ["Method", *METRICS.values(), "Features"]
    key = "* In some folds no feature passed selection, and all were used." if table["fell_back"].sum() else ""
    return Section(name, title, about, [_SHORT.get(header, header) for header in headers], rows, key=key)


def _importance(name: str, table: pl.DataFrame) -> Section:
    kind = table.columns[0]
    rows = [
        [Cell(row[kind]), *(Cell(f"{round(row[loss], 3) + 0:.3f}") for loss in _LOSSES)]
        for row in table.head(FEATURES_SHOWN).to_dicts()
    ]
    about = f"What the published method loses without each {kind}. Near or below 0, it does as well without."
    return Section(name, f"Importance by {kind}", about, [kind.capitalize(), *_LOSSES.values()], rows)


def _caught(name: str, title: str, table: pl.DataFrame, by: str, unit: str, about: Mapping[str, str]) -> Section:
    def cell(flagged: float | None, top: float) -> Cell:
        if flagged is None:
            return Cell("no change")
        return Cell(f"{flagged:.0%}", f"{top:.0%} in top", flagged, f" ({top:.0%})")

    rows = [
        [Cell(str(key), about.get(str(key), "")), *(cell(*shares) for shares in group.select("flagged", "top").rows())]
        for (key,), group in table.group_by(by, maintain_order=True)
    ]
    lengths = [f"for {length} {unit}" for length in table["length"].unique(maintain_order=True)]
    return Section(name, title, "", [by, *lengths], rows, name == "limits", _IN_TOP)


def _figure(row: Mapping[str, Any], metric: str, beside: str = "") -> str:
    return f"{row[metric]:.2f}{beside}" if row[metric] == row[metric] else "cannot tell"


def _interval(row: Mapping[str, Any], metric: str) -> str:
    return f"{row[f'{metric}_low']:.2f} to {row[f'{metric}_high']:.2f}"


def _metrics_lead(table: pl.DataFrame) -> str:
    taught, blind = table.to_dicts()
    flags = f"flags {taught['recall']:.0%} of the confirmed cases" if taught["recall"] else "flags no confirmed case"
    return (
        f"With each label hidden in turn, the {taught['method']} method {flags}. Its average precision is "
        f"{taught['average_precision']:.2f}, against {blind['average_precision']:.2f} without labels; 1 is perfect."
    )


def _limits_lead(table: pl.DataFrame, unit: str) -> str:
    scheme = table["scheme"][0]

    def least(outcome: str) -> str:
        caught = table.filter(pl.col("scheme") == scheme, pl.col(outcome) >= 0.5).sort("size", "length")
        return f"from {caught['size'][0]:.0%} for {caught['length'][0]} {unit}" if len(caught) else "at no size tried"

    return (
        f"With {scheme}, at least half of the entities tried are flagged {least('flagged')}, and flagged or in the "
        f"top 5% of the ranking {least('top')}."
    )


def _plots(curves: pl.DataFrame) -> dict[str, list[dict[str, Any]]]:
    """Each method's curves, in per cent, on one grid of x."""
    grid = np.linspace(0, 1, CURVE_POINTS)
    plots: dict[str, list[dict[str, Any]]] = {}
    for (table, method), points in curves.filter(pl.col("table") != "thresholds").group_by(
        "table", "method", maintain_order=True
    ):
        alarms, recall, precision = points.select("false_positive_rate", "recall", "precision").to_numpy().T
        roc = np.r_[0, np.interp(grid[1:], alarms, recall)]
        lines = {"roc": compact(100 * roc, 3), "pr": compact(100 * precision[np.searchsorted(recall, grid)], 3)}
        plots.setdefault(str(table), []).append({"label": method, **lines})
    return plots
