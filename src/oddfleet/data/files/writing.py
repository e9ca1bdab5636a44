"""Output files: whole or absent, and with users' text kept as text."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

import polars as pl

from oddfleet.errors import InputError

FORMATS = ("csv", "xlsx", "parquet", "json")
SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_575, 16_384, 32_767

# Text that a spreadsheet would run. Apostrophes before it count too, so that escaping can be undone exactly.
_FORMULA = r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"


def escaped(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^({_FORMULA})", "'${1}")


def unescaped(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^'({_FORMULA})", "${1}")


def write_text(text: str, path: str | os.PathLike[str]) -> None:
    with _replacing(Path(path)) as draft:
        draft.write_bytes(text.encode())


def write_frame(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV, xlsx, Parquet or JSON (an array of rows), by the path's suffix."""
    path = Path(path)
    kind = path.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(f"{path}: cannot write {kind!r}; --format is one of {', '.join(FORMATS)}")
    frame = frame.cast({pl.Categorical: pl.String, pl.Enum: pl.String}) if kind != "parquet" else frame
    with _replacing(path) as draft, draft.open("wb") as file:
        if kind == "csv":
            _formula_safe(frame).write_csv(file, datetime_format=_time_format(frame))
        elif kind == "xlsx":
            file.write(_workbook(frame, path))
        elif kind == "parquet":
            frame.write_parquet(file)
        else:
            frame.write_json(file)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Yield a path beside the target, which takes the target's place only once it is complete."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(f"{path}: cannot be written ({cause}); close it, free some space or change --out") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _time_format(frame: pl.DataFrame) -> str:
    """A space and no needless fraction, so that spreadsheets take it for a time."""
    zoned = any(getattr(dtype, "time_zone", None) for dtype in frame.dtypes)
    naive = any(dtype == pl.Datetime and not getattr(dtype, "time_zone", None) for dtype in frame.dtypes)
    return "%Y-%m-%d %H:%M:%S%.f" + ("%:z" if zoned and not naive else "")


def _formula_safe(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.with_columns(escaped(column) for column in frame if column.dtype == pl.String)
    return frame.rename(dict(zip(frame.columns, escaped(pl.Series(frame.columns, dtype=pl.String)), strict=True)))


def _workbook(frame: pl.DataFrame, path: Path) -> bytes:
    """Text is written as text cells, which are never run, so it needs no apostrophe."""
    import xlsxwriter

    longest = max((column.str.len_chars().max() or 0 for column in frame if column.dtype == pl.String), default=0)
    if frame.height > SHEET_ROWS or frame.width > SHEET_COLUMNS or longest > SHEET_CELL:  # type: ignore[operator]
        raise InputError(f"{path}: too many rows, columns or letters in a cell for a sheet; use --format csv")
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        day, moment = (book.add_format({"num_format": style}) for style in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        for place, column in enumerate(frame):
            sheet.write_string(0, place, column.name, bold)
            sheet.set_column(place, place, 19 if column.dtype == pl.Datetime else max(12, len(column.name) + 2))
            if column.dtype.is_numeric() and not column.dtype.is_float() and _has_long_numbers(column):
                column = column.cast(pl.String)
            if column.dtype.is_float():
                column = column.set(~column.is_finite().fill_null(True), None)
            for row, cell in enumerate(column, 1):
                if cell is None:
                    continue
                if column.dtype in (pl.Date, pl.Datetime):
                    sheet.write_datetime(row, place, cell, day if column.dtype == pl.Date else moment)
                elif column.dtype == pl.Boolean:
                    sheet.write_boolean(row, place, cell)
                elif column.dtype.is_numeric():
                    sheet.write_number(row, place, cell)
                else:
                    sheet.write_string(row, place, str(cell))
    return content.getvalue()


def _has_long_numbers(column: pl.Series) -> bool:
    """A sheet keeps 15 digits of a number, so longer ids go in as text."""
    return bool((column.cast(pl.Float64).abs() >= 1e15).any())
