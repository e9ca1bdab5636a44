"""Spreadsheets as grids of text cells."""

import re
import zipfile
from dataclasses import replace
from io import BytesIO
from typing import Any

import polars as pl

from oddfleet.data.cells.words import folded
from oddfleet.data.files import limits
from oddfleet.data.files.grid import Cells, numbered, to_cells
from oddfleet.data.files.header import find_header
from oddfleet.data.files.sources import Source
from oddfleet.data.notes import first_line, listed, noted, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError


def read_workbook(source: Source, options: FileOptions) -> dict[str, Cells]:
    """The sheets to use, by name: the one asked for, or else the only one that holds a sizeable table."""
    import fastexcel

    try:
        book = fastexcel.read_excel(_checked(source))
        names = _asked_for(book.sheet_names, options.sheet)
        grids = {name: _grid(book, name, options) for name in names}
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(
            f"cannot be read as a workbook ({first_line(error)}); save it again, with no password"
        ) from error
    sizes = {name: sum(column.count() for column in grid) for name, grid in grids.items()}
    if not any(sizes.values()):
        raise InputError("the sheet is empty; choose another with --sheet, or export it again")
    largest = max(sizes, key=lambda name: sizes[name])
    sheets = {
        name: to_cells(grid, find_header(grid, options), numbered(grid.height))
        for name, grid in grids.items()
        if sizes[name]
    }
    if options.sheet is not None or len(sheets) == 1:
        return sheets
    rivals = [
        name
        for name, cells in sheets.items()
        if (sizes[name] > sizes[largest] / 3 and cells.frame.width > 1)
        or cells.frame.columns == sheets[largest].frame.columns
    ]
    if len(rivals) > 1:
        raise InputError(f"the sheets {listed(rivals)} all hold tables; choose with --sheet NAME, or --sheet all")
    wording = "Read the sheet {sheet:quoted}, not {others:listed}; --sheet overrides that."
    note = noted("sheet", wording, sheet=largest, others=[name for name in sheets if name != largest])
    return {largest: replace(sheets[largest], notes=(note, *sheets[largest].notes))}


def _asked_for(names: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return names
    alike = [name for name in names if name == sheet] or [name for name in names if folded(name) == folded(str(sheet))]
    if alike and isinstance(sheet, str):
        return alike[:1]
    if sheet == "all":
        return names
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return [names[int(sheet) - 1]]
    raise InputError(f"no sheet {quoted(sheet)}; give --sheet one of {listed(names, 12)}")


def _checked(source: Source) -> bytes:
    """The workbook, with the errors of newer Excels (#SPILL!, #CALC!) turned into one that calamine knows."""
    content = source.read()
    if not zipfile.is_zipfile(BytesIO(content)):
        return content
    with zipfile.ZipFile(BytesIO(content)) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), source.size)
        mended: dict[str, bytes] = {}
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                _check_extent(sheet := archive.read(name))
                sheet, errors = re.subn(rb"v>#(?!N/A<)[A-Z_]+!?</", b"v>#N/A</", sheet)
                mended |= {name: sheet} if errors else {}
        if not mended:
            return content
        with zipfile.ZipFile(copy := BytesIO(), "w") as again:
            for name in archive.namelist():
                again.writestr(name, mended.get(name) or archive.read(name))
    return copy.getvalue()


def _check_extent(sheet: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell in the far corner would take all memory."""
    cells = pl.Series([sheet.decode(errors="replace")])
    places = cells.str.extract_all(r' r="[A-Z]{1,3}\d+"[^>/]*>').explode().drop_nulls()
    rows = places.str.extract(r"(\d+)").cast(pl.Int64, strict=False).max() or 0
    letters = max(places.str.extract(r"([A-Z]+)").unique(), key=lambda text: (len(text), text), default="")
    columns = sum(26**power * (ord(letter) - 64) for power, letter in enumerate(reversed(letters)))
    if rows * columns > limits.SHEET_CELLS:  # type: ignore[operator]
        raise InputError(
            f"a sheet reaches to cell {letters}{rows!s}, past the limit of {limits.SHEET_CELLS:,} cells; "
            "delete stray cells, or save it as CSV"
        )


def _grid(book: Any, name: str, options: FileOptions) -> pl.DataFrame:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width or (sheet.visible != "visible" and options.sheet in (None, "all")):
        return pl.DataFrame()
    # As text, numbers come rounded to nine decimals: their values need a second reading.
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    texts = sheet.to_polars()
    text, number = pl.col("text"), pl.col("number")
    rounded = text.cast(pl.Float64, strict=False)
    # A time of day is a moment of day zero, which is 1904-01-01 in a workbook from an old Mac.
    clock = pl.when(text.str.starts_with("1904-01-0")).then(
        text.str.replace("1904-01-01", "1899-12-31").str.replace("1904-01-02", "1900-01-01")
    )
    moment = clock.otherwise(text).str.strip_suffix(" 00:00:00")
    cells = pl.DataFrame({"text": _stacked(texts), "number": _stacked(numbers)}).select(
        pl.when((rounded != number) & ((rounded - number).abs() < 1e-8))
        .then(number.cast(pl.String))
        .otherwise(moment.str.replace(r"^(1899-12-3[01]|1900-01-01)$", "$1 00:00:00"))
    )
    column = cells.to_series()
    doubtful = column.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$")
    if doubtful.any() and (options.decimal == "," or column.str.contains(r"^[\d. -]+,\d+$").any()):
        # Among text with decimal commas, a true number's point must not pass for a thousands mark. Only numbers
        # can be read as moments.
        true = _stacked(
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="datetime").to_polars()
        ).is_not_null()
        column = (column + "0").zip_with((doubtful & true).fill_null(False), column)
    return pl.DataFrame({str(place): column.slice(place * texts.height, texts.height) for place in range(texts.width)})


def _stacked(frame: pl.DataFrame) -> pl.Series:
    return pl.concat([column.alias("") for column in frame], rechunk=True)
