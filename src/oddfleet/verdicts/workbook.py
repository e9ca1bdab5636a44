"""A visit list as a sheet that prints well and can come back filled in."""

import textwrap
from collections.abc import Sequence
from datetime import date
from io import BytesIO
from typing import Any

import polars as pl

from oddfleet.data.cells.words import folded
from oddfleet.fleet.run import Run
from oddfleet.store.verdicts import CLEARED, CONFIRMED, Verdict
from oddfleet.verdicts import stamps
from oddfleet.verdicts.queue import CASE, site_columns
from oddfleet.verdicts.seen import RECOVERY, has_recovery

STRONG, FILLER = "strong", "weak: only fills the budget"
PAYS = "pays for the visit"
_WIDTHS = {"rank": 7, "evidence": 16, "reason": 52, "ongoing": 9, "label": 11, "note": 32, "earlier notes": 32}
_LINE_POINTS, _HIGHEST_ROW = 15, 409
_AMOUNTS = ("expected", "observed", "shortfall", RECOVERY)


def workbook_of(run: Run, rows: pl.DataFrame, visits: Sequence[Verdict]) -> bytes:
    """`rows` are the queue's. The columns `recovered`, `label` and `note` are left for the inspector."""
    import xlsxwriter

    columns, content = _columns(run, rows, visits), BytesIO()
    unpaid = columns[PAYS].index_of("no") if PAYS in columns else None
    with xlsxwriter.Workbook(content, {"in_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet(f"Visits {date.today()}")
        header = book.add_format({"bold": True, "text_wrap": True, "bottom": 1, "valign": "top"})
        for place, (name, column) in enumerate(columns.items()):
            hidden = name == stamps.COLUMN
            look = {"text_wrap": not hidden, "valign": "top", "num_format": _number_format(column)}
            plain, ruled = book.add_format(look), book.add_format(look | {"top": 5})
            sheet.set_column(place, place, _width(name, column), plain, {"hidden": hidden})
            sheet.write_string(0, place, name, header)
            for row, cell in enumerate(column.fill_nan(None) if column.dtype.is_float() else column):
                _write(sheet, row + 1, place, cell, column.dtype, ruled if row == unpaid else plain)
        for row, lines in enumerate(_lines(columns)):
            sheet.set_row(row, min(_LINE_POINTS * lines + 4, _HIGHEST_ROW))
        label = list(columns).index("label")
        sheet.data_validation(1, label, len(rows), label, {"validate": "list", "source": [CONFIRMED, CLEARED]})
        sheet.freeze_panes(1, 2)
        sheet.repeat_rows(0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.hide_gridlines(0)
        sheet.set_header("&L&A&RA flag is a lead for an inspection, not a finding of guilt.")
    return content.getvalue()


def _columns(run: Run, rows: pl.DataFrame, visits: Sequence[Verdict]) -> dict[str, pl.Series]:
    main, empty = run.model.channels[0], pl.repeat(None, len(rows), eager=True)
    # With --top, a flag says nothing of the evidence, so the cut decides.
    strong = (rows["score"] >= run.cut).fill_null(False) if run.settings["top"] else rows["flagged"]
    own = {
        "evidence": strong.replace_strict({True: STRONG, False: FILLER}),
        **{name: rows[name] for name in ("reason", "start", "end")},
        "ongoing": _yes_or_no(rows["ongoing"]),
        f"expected {main}": rows["expected"],
        f"observed {main}": rows["observed"],
        f"{main} at stake": rows["shortfall"],
    }
    if has_recovery(rows):
        own["expected recovery"] = rows[RECOVERY]
        if (cost := run.settings.get("visit_cost")) is not None:
            own[PAYS] = _yes_or_no(rows[RECOVERY].fill_nan(None).fill_null(0) > float(cost))
    if (notes := rows[CASE].struct["notes"]).count():
        own["earlier notes"] = notes
    if visits[0].inspector:
        own["inspector"] = pl.Series([visit.inspector for visit in visits])
    own |= {stamps.COLUMN: pl.Series(map(stamps.stamp_of, visits)), "recovered": empty, "label": empty, "note": empty}
    columns = {"rank": rows["rank"], "entity": rows["entity"]}
    for name in site_columns(rows):
        header = name  # A site's column must not pass for the inspector's when the workbook is imported.
        while header in columns or folded(header) in map(folded, (*own, "entity", "verdict")):
            header = f"site {header}"
        columns[header] = rows.get_column(name)
    return columns | own


def _write(sheet: Any, row: int, place: int, cell: Any, kind: pl.DataType, style: Any) -> None:
    if cell is None:
        sheet.write_blank(row, place, None, style)
    elif kind.is_numeric() or kind in (pl.Date, pl.Datetime):
        sheet.write(row, place, cell, style)
    else:  # A text cell is never run as a formula.
        sheet.write_string(row, place, str(cell), style)


def _width(name: str, column: pl.Series) -> int:
    return _WIDTHS.get(name, 17 if column.dtype == pl.Datetime else 13)


def _lines(columns: dict[str, pl.Series]) -> list[int]:
    """For the header and each row. LibreOffice does not fit rows to wrapped text, and an inspector needs room."""

    def wrapped(name: str, column: pl.Series) -> list[int]:
        texts = [name, *(column.fill_null("") if column.dtype == pl.String else [""] * len(column))]
        width = _width(name, column) - 2
        return [sum(len(textwrap.wrap(line, width)) or 1 for line in text.splitlines()) for text in texts]

    shown = (wrapped(name, column) for name, column in columns.items() if name != stamps.COLUMN)
    return [max(2, *lines) for lines in zip(*shown, strict=True)]


def _yes_or_no(column: pl.Series) -> pl.Series:
    return column.replace_strict({True: "yes", False: "no"})


def _number_format(column: pl.Series) -> str:
    if column.dtype in (pl.Date, pl.Datetime):
        return "yyyy-mm-dd" if column.dtype == pl.Date else "yyyy-mm-dd hh:mm"
    if column.name in _AMOUNTS and column.dtype.is_numeric():
        return "#,##0" if (column.abs() >= 100).any() else "#,##0.00"
    return "General"
