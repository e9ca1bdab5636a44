"""This week's list: the next cases to inspect, as a dated workbook that can come back filled in."""

from contextlib import suppress
from datetime import date
from io import BytesIO
from pathlib import Path

import polars as pl
import xlsxwriter

from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.review.queue import OPEN, as_seen, queue_of, site_columns
from oddfleet.store import verdicts
from oddfleet.store.verdicts import ASSIGNED, CLEARED, CONFIRMED, Verdict

MOST_VISITS = 10_000
STRONG, FILLER = "strong", "weak: only fills the budget"
_WIDTHS = {"rank": 7, "evidence": 16, "reason": 52, "ongoing": 9, "label": 11, "note": 32}


def write_visits(run: Run, folder: Path, count: int, assign: bool = False) -> Path:
    """Write the next `count` cases that are neither judged nor assigned, skipped ones too, into the folder."""
    if not 1 <= count <= MOST_VISITS:
        raise InputError(f"--visits is how many cases to list: give 1 to {MOST_VISITS:,}, not {count}")
    visits = queue_of(run, folder).filter(OPEN).head(count)
    if visits.is_empty():
        raise InputError(f"{folder}: every case is judged or assigned, so there is nothing to visit")
    path, copy = folder / f"visits-{date.today()}.xlsx", 1
    while path.exists():  # An earlier list of the same day may have been filled in.
        path = folder / f"visits-{date.today()}-{(copy := copy + 1)}.xlsx"
    try:
        path.write_bytes(_workbook(run, visits))
    except OSError as error:
        with suppress(OSError):
            path.unlink()
        raise InputError(
            f"{path}: cannot be written ({error.strerror}); check its folder's space and rights"
        ) from error
    if assign:
        note, rows = f"Listed in {path.name}", visits.select("entity", "end", "last_seen").rows()
        verdicts.record(folder, (Verdict(id, ASSIGNED, note, as_seen(end), as_seen(seen)) for id, end, seen in rows))
    return path


def _workbook(run: Run, visits: pl.DataFrame) -> bytes:
    """One sheet, laid out to be printed. Its `label` and `note` columns are left for the inspector."""
    main, empty = run.model.channels[0], pl.repeat(None, len(visits), eager=True)
    # With --top, a flag says nothing of the evidence, so the cut decides.
    strong = (visits["score"] >= run.cut).fill_null(False)
    columns = [
        ("rank", visits["rank"]),
        ("entity", visits["entity"]),
        *((_site_header(name), visits[name]) for name in site_columns(visits)),
        ("evidence", strong.replace_strict({True: STRONG, False: FILLER})),
        *((name, visits[name]) for name in ("reason", "start", "end")),
        ("ongoing", visits["ongoing"].replace_strict({True: "yes", False: "no"})),
        (f"expected {main}", visits["expected"]),
        (f"observed {main}", visits["observed"]),
        (f"{main} at stake", visits["shortfall"]),
        ("label", empty),
        ("note", empty),
    ]
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet(f"Visits {date.today()}")
        header = book.add_format({"bold": True, "text_wrap": True, "bottom": 1, "valign": "top"})
        for place, (name, column) in enumerate(columns):
            number = _number_format(column, is_amount=column.name in ("expected", "observed", "shortfall"))
            style = book.add_format({"text_wrap": True, "valign": "top", "num_format": number})
            sheet.set_column(place, place, _WIDTHS.get(name, 17 if column.dtype == pl.Datetime else 13), style)
            sheet.write_string(0, place, name, header)
            is_text = not (column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime))
            for row, cell in enumerate(column.fill_nan(None) if column.dtype.is_float() else column, 1):
                if cell is not None:  # A text cell is never run as a formula.
                    sheet.write_string(row, place, str(cell)) if is_text else sheet.write(row, place, cell)
        choices = {"validate": "list", "source": [CONFIRMED, CLEARED]}
        sheet.data_validation(1, len(columns) - 2, len(visits), len(columns) - 2, choices)
        sheet.freeze_panes(1, 2)
        sheet.repeat_rows(0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.hide_gridlines(0)
        sheet.set_header("&L&A&RA flag is a lead for an inspection, not a finding of guilt.")
    return content.getvalue()


def _site_header(name: str) -> str:
    """A site's own column must not pass for the inspector's when the workbook is imported."""
    return f"site {name}" if name.strip().casefold() in ("entity", "evidence", "label", "verdict", "note") else name


def _number_format(column: pl.Series, is_amount: bool) -> str:
    if column.dtype in (pl.Date, pl.Datetime):
        return "yyyy-mm-dd" if column.dtype == pl.Date else "yyyy-mm-dd hh:mm"
    if is_amount:
        return "#,##0" if (column.abs() >= 100).any() else "#,##0.00"
    return "General"
